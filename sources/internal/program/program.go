// Package program runs a program that a sensor asks, and that may hang or never stop printing.
package program

import (
	"context"
	"io"
	"os/exec"
	"syscall"

	"interlock/model/gate"
)

// Output gives what it prints, which must be under most bytes. An error is a gate.Failure.
func Output(ctx context.Context, most int, env []string, name string, args ...string) ([]byte, error) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.SysProcAttr = env, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return nil, gate.Unavailable
	}
	defer context.AfterFunc(ctx, func() { stdout.Close() })()
	out, _ := io.ReadAll(io.LimitReader(stdout, int64(most)))
	if len(out) == most {
		kill()
	}
	switch err := cmd.Wait(); {
	case len(out) == most:
		return nil, gate.Malformed
	case err != nil:
		return nil, gate.Unavailable
	}
	return out, nil
}
