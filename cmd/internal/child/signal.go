package child

import (
	"os"
	"syscall"

	"interlock/model/consent"
	"interlock/sources/procs"
)

// SignalIf signals a process if isMeant accepts it. It takes a handle on the process
// before it asks, so that on Linux no other process can take the pid in between.
func SignalIf(pid int, sig syscall.Signal, isMeant func(consent.Process) bool) error {
	handle, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if !isMeant(procs.System{}.Process(pid)) {
		return nil
	}
	return handle.Signal(sig)
}
