package child

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// executable still works after an upgrade has replaced the file.
func executable() (string, error) { return "/proc/self/exe", nil }

// adopt makes the guardian the parent of orphaned descendants, so that it can
// wait for them, and has the command die should the guardian be killed.
func adopt() *syscall.SysProcAttr {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
