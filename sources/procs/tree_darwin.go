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

func kernelListsChildren() bool               { return false }
func childPIDs(int) (pids []int, listed bool) { return nil, false }
func childrenOfAllThreads(int) []int          { return nil }
func hasThreadsLeft(int) bool                 { return false }
func openFile(int, int) string                { return "" }
func writesToSocket(int) bool                 { return false }
func filesBeingWritten(int) []string          { return nil }
