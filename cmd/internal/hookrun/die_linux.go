package hookrun

import "syscall"

// dieWithUs passes on SIGKILL, which cannot be caught.
func dieWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
