package idle

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"interlock/model/gate"
	"interlock/sources/internal/display"
	"interlock/sources/logind"
)

// Xprintidle asks the X server of the desktop session.
func Xprintidle(ctx context.Context, getenv func(string) string, desktop logind.Desktop) (time.Duration, error) {
	for _, name := range display.XDisplays(getenv, desktop) {
		for _, authority := range display.XAuthorities(getenv) {
			idleFor, err := runXprintidle(ctx, "DISPLAY="+name, "XAUTHORITY="+authority)
			if !errors.Is(err, gate.Unavailable) || ctx.Err() != nil {
				return idleFor, err
			}
		}
	}
	return 0, gate.Unavailable
}

func runXprintidle(ctx context.Context, env ...string) (time.Duration, error) {
	const most = 32
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	cmd := exec.CommandContext(ctx, "xprintidle")
	cmd.Env, cmd.SysProcAttr = env, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return 0, gate.Unavailable
	}
	defer context.AfterFunc(ctx, func() { stdout.Close() })()
	out, _ := io.ReadAll(io.LimitReader(stdout, most))
	if len(out) == most {
		kill()
	}
	if err := cmd.Wait(); err != nil && len(out) < most {
		return 0, gate.Unavailable
	}
	ms, err := strconv.ParseUint(strings.TrimSpace(string(out)), 10, 64)
	if err != nil || len(out) == most {
		return 0, gate.Malformed
	}
	return milliseconds(ms)
}
