// Package freezer stops processes and lets them go on.
package freezer

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"interlock/cmd/internal/child"
	"interlock/model/guard"
	"interlock/sources/procs"
)

// Signals is a core.Freezer that uses SIGSTOP and SIGCONT.
type Signals struct{ procs.System }

// Stop freezes the process.
func (s Signals) Stop(p guard.Process) error { return s.signal(p, syscall.SIGSTOP) }

// Continue thaws the process.
func (s Signals) Continue(p guard.Process) error { return s.signal(p, syscall.SIGCONT) }

func (Signals) signal(p guard.Process, sig syscall.Signal) error {
	err := child.SignalIf(p.PID, sig, p.Is)
	if err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("pid %d cannot be signalled: %w", p.PID, err)
	}
	return nil
}
