// Package tmux jumps to the pane in which a session runs.
package tmux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/text"
	"interlock/sources/procs"
)

// Jump shows the session's pane, and says what it did.
func Jump(s model.Session) (string, error) {
	// Of "name:@window.%pane" only the number is used: the name is foreign text.
	number, err := strconv.ParseUint(s.Tmux[strings.LastIndexByte(s.Tmux, '%')+1:], 10, 32)
	if err != nil {
		return "", fmt.Errorf("%q does not name a tmux pane", s.Tmux)
	}
	pane := fmt.Sprint("%", number)
	out, err := run("display-message", "-p", "-t", pane, "#{pane_pid}")
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("tmux is not installed")
	}
	// Every server has a pane of that number sooner or later.
	if shell, _ := strconv.Atoi(out); err != nil || !descends(cmp.Or(s.TerminalPID, s.PID), shell) {
		return "", fmt.Errorf("%s runs in %s, but not under this tmux server", s.Name, s.Tmux)
	}
	if os.Getenv("TMUX") == "" {
		return "outside tmux, run `tmux attach -t " + pane + "` to see " + s.Name, nil
	}
	if out, err := run("switch-client", "-t", pane); err != nil {
		return "", fmt.Errorf("tmux: %s", text.Cut(out, 200))
	}
	return "jumped to " + s.Name, nil
}

func run(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, "tmux", args...).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func descends(pid, ancestor int) bool {
	for range 64 {
		if pid <= 1 || pid == ancestor {
			break
		}
		pid = procs.System{}.Process(pid).Parent
	}
	return pid > 1 && pid == ancestor
}
