package child

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Executable is this program. It still works after an upgrade has replaced the file.
func Executable() (string, error) { return "/proc/self/exe", nil }

// Adopt makes this process the parent of its orphaned descendants, so that it can
// wait for them.
func Adopt() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// TakeName names this process after its first argument, which /proc/self/exe does not do.
func TakeName() { _ = os.WriteFile("/proc/self/comm", []byte(os.Args[0]), 0) }

// onParentDeath has the kernel signal a command if its guardian is killed.
func onParentDeath(sig syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: sig}
}
