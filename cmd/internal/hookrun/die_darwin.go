package hookrun

import "syscall"

// dieWithUs does nothing: macOS has no parent-death signal.
func dieWithUs() *syscall.SysProcAttr { return nil }
