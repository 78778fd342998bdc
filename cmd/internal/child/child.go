// Package child runs commands that must never outlive their supervision.
//
// Each runs under a guardian, which is this same program. The guardian ends all of
// its descendants when the supervisor closes its pipe, dies, or stops sending
// heartbeats. A parent-death signal would miss grandchildren and a supervisor that
// is merely stopped. If both are killed, EndLeftovers finds the rest by its mark.
package child

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"interlock/model/crash"
	"interlock/sources/procs"
	"interlock/statefiles/runs"
)

const (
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
	// Runs is where the command is recorded, and Run says how it is to be ended.
	Runs runs.Store
	Run  runs.Run
}

// ErrUnsupervised says that the guardian ended the command because the supervisor
// had been stopped.
var ErrUnsupervised = errors.New("its supervisor was stopped")

// Run runs a command until it exits or ctx ends, and returns once all of its
// descendants are gone. The error is nil for exit status 0.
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
	record := c.Runs.Begin(c.Run)
	defer record.End()
	guardian, err := startGuardian(c, record, beatsIn, verdictOut)
	beatsIn.Close()
	verdictOut.Close()
	if err != nil {
		return err
	}

	ended := make(chan []byte, 1)
	crash.Go(func() {
		outcome, _ := io.ReadAll(verdict)
		ended <- outcome
	})
	// The guardian is reaped last, so until then its id cannot have been reused.
	group := guardian.Process.Pid
	outcome, cutShort := beat(ctx, record, beats, ended)
	if cutShort {
		outcome = awaitGuardian(group, longestGrace(c.Run), ended)
	}
	if len(outcome) == 0 && !c.Run.MayDetach {
		endMarked(record, group)
	}
	_ = syscall.Kill(-group, syscall.SIGKILL)
	_ = guardian.Wait()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case string(outcome) == succeeded:
		return nil
	case string(outcome) == ErrUnsupervised.Error():
		return ErrUnsupervised
	case len(outcome) == 0:
		return errors.New("its guardian was killed")
	}
	return errors.New(string(outcome))
}

// helper prepares a run of this program that holds a record. It gets a session of
// its own, so that the terminal's Ctrl-Z does not stop it.
func helper(name string, args []string, record *runs.Record) (*exec.Cmd, error) {
	self, err := Executable()
	if err != nil {
		return nil, err
	}
	described, err := json.Marshal(record)
	return &exec.Cmd{
		Path: self, Args: append([]string{name}, args...), Env: append(os.Environ(), recordVariable+"="+string(described)),
		ExtraFiles: []*os.File{record.Held}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, err
}

// inheritRecord is the other end of helper.
func inheritRecord() (*runs.Record, bool) {
	record := new(runs.Record)
	err := json.Unmarshal([]byte(os.Getenv(recordVariable)), record)
	_ = os.Unsetenv(recordVariable)
	var st syscall.Stat_t
	if syscall.Fstat(recordFD, &st) == nil && st.Mode&syscall.S_IFMT == syscall.S_IFREG {
		syscall.CloseOnExec(recordFD)
		record.Held = os.NewFile(recordFD, "record")
	}
	return record, err == nil && record.ID != ""
}

func startGuardian(c Command, record *runs.Record, beats, verdict *os.File) (*exec.Cmd, error) {
	name := "interlock-guard"
	if c.Run.Gated {
		name = procs.GuardianName
	}
	cmd, err := helper(name, append([]string{GuardianArg}, c.Argv...), record)
	if err != nil {
		return nil, err
	}
	cmd.Env, cmd.ExtraFiles = append(cmd.Env, c.Env...), append(cmd.ExtraFiles, beats, verdict)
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

// beat sends heartbeats until the guardian has reported the outcome, or ctx ends.
func beat(ctx context.Context, record *runs.Record, beats *os.File, ended <-chan []byte) (outcome []byte, cutShort bool) {
	tick := time.NewTicker(heartbeat)
	defer tick.Stop()
	for {
		select {
		case outcome := <-ended:
			return outcome, false
		case <-tick.C:
			_ = beats.SetWriteDeadline(time.Now().Add(time.Millisecond)) // A stopped guardian must not block us.
			_, _ = beats.Write([]byte{0})
			record.Keep()
		case <-ctx.Done():
			beats.Close()
			return nil, true
		}
	}
}

// awaitGuardian gives the outcome from a guardian that has been told to end. It
// wakes one that is stopped, and kills one that takes longer than it can need.
func awaitGuardian(pid int, grace time.Duration, ended <-chan []byte) []byte {
	overdue := time.After(grace + defaultGrace + killTimeout + silence)
	for wait := pollEvery; ; wait = heartbeat {
		select {
		case outcome := <-ended:
			return outcome
		case <-time.After(wait):
			_ = syscall.Kill(pid, syscall.SIGCONT)
		case <-overdue:
			_ = syscall.Kill(pid, syscall.SIGKILL)
			return nil
		}
	}
}
