package procs

import (
	"os"

	"golang.org/x/sys/unix"

	"interlock/model/consent"
)

func all() (found []consent.Process, err error) {
	list, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for i := range list {
		if p := fromKinfo(&list[i]); p.Life == consent.LifeRunning {
			found = append(found, p)
		}
	}
	return found, err
}

// macOS tells these only through a C library.

func kernelListsChildren() bool          { return false }
func threads(int) []string               { return nil }
func childrenOfThread(int, string) []int { return nil }
func openFile(int, int) string           { return "" }
func filesBeingWritten(int) []string     { return nil }
