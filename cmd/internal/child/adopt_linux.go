package child

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// executable still works after an upgrade has replaced the file.
func executable() (string, error) { return "/proc/self/exe", nil }

// adopt makes the guardian the parent of orphaned descendants, so that it can
// wait for them, and has the command die should the guardian be killed. It also
// takes its name from its arguments, which /proc/self/exe does not give it.
func adopt() *syscall.SysProcAttr {
	_ = os.WriteFile("/proc/self/comm", []byte(os.Args[0]), 0)
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
