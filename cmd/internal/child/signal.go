package child

import (
	"errors"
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

// Wait is wait4, which it calls again when a signal has interrupted it.
func Wait(pid, flags int) (ended int, status syscall.WaitStatus, err error) {
	for {
		ended, err = syscall.Wait4(pid, &status, flags, nil)
		if !errors.Is(err, syscall.EINTR) {
			return ended, status, err
		}
	}
}
