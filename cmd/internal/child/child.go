// Package child runs commands that must never outlive their supervision.
//
// Each runs in a process group led by a guardian, which is this same program.
// The guardian ends the group when the supervisor closes its pipe, dies, or
// stops sending heartbeats. A parent-death signal would miss grandchildren and
// a supervisor that is merely stopped.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"interlock/model/crash"

	"interlock/sources/procs"
)

const (
	// Grace is the time between SIGTERM and SIGKILL.
	Grace = time.Second

	heartbeat = 250 * time.Millisecond
	// silence is how long the guardian goes without a heartbeat.
	silence = time.Second
)

// Command is what to run. A nil stream is the null device.
type Command struct {
	Argv                  []string
	Stdin, Stdout, Stderr *os.File
	// Env is added to our own environment.
	Env []string
	// Gated marks the group as a recorder's, by its guardian's process name.
	Gated bool
}

// ErrUnsupervised says that the guardian ended the group because the supervisor
// had been stopped.
var ErrUnsupervised = errors.New("its supervisor was stopped")

// Run runs a command until it exits or ctx ends, and returns once its whole
// process group is gone. The error is nil for exit status 0.
func Run(ctx context.Context, c Command) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	beatsIn, beats, err := os.Pipe()
	if err != nil {
		return err
	}
	defer beats.Close()
	verdict, verdictOut, err := os.Pipe()
	if err != nil {
		beatsIn.Close()
		return err
	}
	defer verdict.Close()
	guardian, err := startGuardian(c, beatsIn, verdictOut)
	beatsIn.Close()
	verdictOut.Close()
	if err != nil {
		return err
	}

	ended := make(chan []byte, 1)
	crash.Go(func() {
		words, _ := io.ReadAll(verdict)
		ended <- words
	})
	words := beat(ctx, beats, ended)
	// The guardian is not yet reaped, so the group's id cannot have been reused.
	_ = syscall.Kill(-guardian.Process.Pid, syscall.SIGKILL)
	_ = guardian.Wait()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case string(words) == succeeded:
		return nil
	case string(words) == ErrUnsupervised.Error():
		return ErrUnsupervised
	case len(words) == 0:
		return errors.New("its guardian was killed")
	}
	return errors.New(string(words))
}

func startGuardian(c Command, beats, verdict *os.File) (*exec.Cmd, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	name := "interlock-guard"
	if c.Gated {
		name = procs.GuardName
	}
	// A session of its own: the terminal's Ctrl-Z must not stop the guardian.
	cmd := &exec.Cmd{
		Path: self, Args: append([]string{name, GuardArg}, c.Argv...),
		Env:        append(os.Environ(), c.Env...),
		ExtraFiles: []*os.File{beats, verdict}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if c.Stdin != nil {
		cmd.Stdin = c.Stdin
	}
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	if c.Stderr != nil {
		cmd.Stderr = c.Stderr
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("its guardian cannot be started: %w", err)
	}
	return cmd, nil
}

// beat sends heartbeats until the guardian ends, and returns its last words.
func beat(ctx context.Context, beats *os.File, ended <-chan []byte) []byte {
	tick := time.NewTicker(heartbeat)
	defer tick.Stop()
	for {
		select {
		case words := <-ended:
			return words
		case <-tick.C:
			_ = beats.SetWriteDeadline(time.Now().Add(time.Millisecond)) // a stopped guardian must not block us
			_, _ = beats.Write([]byte{0})
		case <-ctx.Done():
			beats.Close()
			select {
			case <-ended:
			case <-time.After(Grace + heartbeat):
			}
			return nil
		}
	}
}
