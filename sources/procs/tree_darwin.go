package procs

import (
	"os"

	"golang.org/x/sys/unix"

	"interlock/model/consent"
)

func all() ([]consent.Process, error) {
	return running(unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid()))
}

func everybodys() ([]consent.Process, error) {
	return running(unix.SysctlKinfoProcSlice("kern.proc.all"))
}

func isOwn(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && int(info.Eproc.Pcred.P_ruid) == os.Getuid()
}

func running(list []unix.KinfoProc, err error) ([]consent.Process, error) {
	var found []consent.Process
	for i := range list {
		if p := fromKinfo(&list[i]); p.Life == consent.LifeRunning {
			found = append(found, p)
		}
	}
	return found, err
}

// macOS lists no process's children, so these are never asked.

func threads(int) []string               { return nil }
func childrenOfThread(int, string) []int { return nil }
