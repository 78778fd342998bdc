// Package freezer stops processes, lets them go on, and ends them.
package freezer

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"interlock/cmd/internal/child"
	"interlock/model/guard"
	"interlock/sources/procs"
)

// Signals is a core.Freezer and a core.ProcessTable.
type Signals struct{ procs.Table }

// Stop freezes the process.
func (Signals) Stop(p guard.Process) error { return signal(p, syscall.SIGSTOP) }

// Continue thaws the process.
func (Signals) Continue(p guard.Process) error { return signal(p, syscall.SIGCONT) }

// Terminate also thaws the process, since a stopped one does not handle SIGTERM.
func (Signals) Terminate(p guard.Process) error {
	return cmp.Or(signal(p, syscall.SIGTERM), signal(p, syscall.SIGCONT))
}

// Kill ends the process by force.
func (Signals) Kill(p guard.Process) error { return signal(p, syscall.SIGKILL) }

// AwaitEnd returns when all the processes have ended, or after the time-out.
func (s Signals) AwaitEnd(processes []guard.Process, timeout time.Duration) {
	const every = 10 * time.Millisecond
	runs := func(p guard.Process) bool { return p.Is(s.Process(p.PID)) }
	for deadline := time.Now().Add(timeout); slices.ContainsFunc(processes, runs) && time.Now().Before(deadline); {
		time.Sleep(every)
	}
}

func signal(p guard.Process, sig syscall.Signal) error {
	if err := child.SignalIf(p.PID, sig, p.Is); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}
