package procs

import "syscall"

// DieWithUs does nothing: macOS has no parent-death signal.
func DieWithUs() *syscall.SysProcAttr { return nil }
