// Package freezer stops processes and lets them go on.
package freezer

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"interlock/model/guard"
	"interlock/sources/procs"
)

// Signals is a core.Freezer that uses SIGSTOP and SIGCONT.
type Signals struct{ procs.System }

// Stop freezes the process.
func (s Signals) Stop(p guard.Process) error { return s.signal(p, syscall.SIGSTOP) }

// Continue thaws the process.
func (s Signals) Continue(p guard.Process) error { return s.signal(p, syscall.SIGCONT) }

// signal checks the start time after it has taken a handle on the process, so that
// on Linux no other process can take the pid in between.
func (s Signals) signal(p guard.Process, sig syscall.Signal) error {
	handle, err := os.FindProcess(p.PID)
	if err == nil {
		defer func() { _ = handle.Release() }()
		if p.Is(s.Process(p.PID)) {
			err = handle.Signal(sig)
		}
	}
	if err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("pid %d cannot be signalled: %w", p.PID, err)
	}
	return nil
}
