package child

import (
	"os"
	"syscall"
)

// Executable is this program.
func Executable() (string, error) { return os.Executable() }

// Adopt does nothing: on macOS every orphan goes to launchd.
func Adopt() {}

// TakeName does nothing: on macOS a process keeps the name of its file.
func TakeName() {}

// onParentDeath gives nil: macOS has no such signal.
func onParentDeath(syscall.Signal) *syscall.SysProcAttr { return nil }
