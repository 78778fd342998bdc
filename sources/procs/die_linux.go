package procs

import "syscall"

// DieWithUs has a child killed when we end, even by SIGKILL. It is tied to the
// thread that forks, and the runtime ends no thread that has not been locked.
func DieWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
