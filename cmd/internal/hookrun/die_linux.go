package hookrun

import "syscall"

// dieWithUs passes on SIGKILL, which cannot be caught. It is tied to the thread
// that forks, and the runtime ends no thread that has not been locked.
func dieWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
