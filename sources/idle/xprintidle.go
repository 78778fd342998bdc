package idle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"interlock/model/gate"
	"interlock/sources/logind"
)

// Xprintidle asks the X server of the desktop session.
func Xprintidle(ctx context.Context, getenv func(string) string, desktop logind.Desktop) (time.Duration, error) {
	// Under XWayland it sees only X clients' input.
	if desktop.ID == "" || desktop.Type == "wayland" || desktop.Type == "mir" {
		return 0, gate.Unavailable
	}
	for _, display := range displays(getenv, desktop) {
		for _, authority := range authorities(getenv) {
			idleFor, err := runXprintidle(ctx, "DISPLAY="+display, "XAUTHORITY="+authority)
			if !errors.Is(err, gate.Unavailable) || ctx.Err() != nil {
				return idleFor, err
			}
		}
	}
	return 0, gate.Unavailable
}

// displays are the candidates. Over ssh our own DISPLAY is the far end's.
func displays(getenv func(string) string, desktop logind.Desktop) []string {
	list := []string{desktop.Display}
	if getenv("SSH_CONNECTION") == "" {
		list = []string{getenv("DISPLAY"), desktop.Display}
	}
	if desktop.Display == "" { // GDM does not tell logind, but runs the server as the user
		sockets, _ := filepath.Glob("/tmp/.X11-unix/X*")
		for _, socket := range sockets {
			var st syscall.Stat_t
			if syscall.Stat(socket, &st) == nil && int(st.Uid) == os.Getuid() {
				list = append(list, ":"+filepath.Base(socket)[1:])
			}
		}
	}
	return slices.Compact(slices.DeleteFunc(list, func(d string) bool { return !strings.HasPrefix(d, ":") }))
}

// authorities are the cookie files: our own, and where GDM and SDDM keep theirs.
func authorities(getenv func(string) string) []string {
	list := []string{cmp.Or(getenv("XAUTHORITY"), filepath.Join(getenv("HOME"), ".Xauthority"))}
	dir := cmp.Or(getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()))
	for _, pattern := range []string{"gdm/Xauthority", "xauth_*"} {
		found, _ := filepath.Glob(filepath.Join(dir, pattern))
		list = append(list, found...)
	}
	return list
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
