// Package visit works out how to take the operator to a session on this machine: by tmux, by the
// agent's own command, or by the user's go_there. Of a session's foreign text, nothing reaches a
// shell or tmux's parser: it is only ever a whole argument or a variable.
package visit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"interlock/cmd/internal/tmux"
	"interlock/model"
	"interlock/model/core"
	"interlock/sources/procs"
)

// Plan gives the program that shows a session, which needs the terminal for as long as it runs.
// That is nil if the session is in the caller's own tmux server, which has then switched to it.
func Plan(where core.Whereabouts) (*exec.Cmd, error) {
	switch where.Session.Way {
	case model.WayAttach:
		cmd := exec.Command(where.Attach[0], where.Attach[1:]...)
		cmd.Env = append(os.Environ(), "PATH="+strings.Join(searchPath(where.PID), ":"))
		return cmd, nil
	case model.WayTmux:
		// A terminal window that was opened from a pane has inherited the pane's name.
		if cmd, err := toPane(where); err == nil || len(where.GoThere) == 0 {
			return cmd, err
		}
	}
	cmd := exec.Command(where.GoThere[0], where.GoThere[1:]...)
	cmd.Env = append(os.Environ(),
		"INTERLOCK_PID="+strconv.Itoa(where.PID), "INTERLOCK_TTY="+terminalOf(where.PID), "INTERLOCK_DIR="+where.Dir, "INTERLOCK_NAME="+where.Session.Name)
	return cmd, nil
}

func toPane(where core.Whereabouts) (*exec.Cmd, error) {
	s := where.Session
	// Of "name:@window.%pane" only the number is used.
	number, err := strconv.ParseUint(s.Tmux[strings.LastIndexByte(s.Tmux, '%')+1:], 10, 32)
	if err != nil {
		return nil, fmt.Errorf("%q does not name a tmux pane", s.Tmux)
	}
	pane, server := fmt.Sprint("%", number), tmux.Parse(procs.System{}.Getenv(where.PID, "TMUX"))
	server.Program = findProgram("tmux", where.PID)
	answer, err := server.Run("display-message", "-p", "-t", pane, "#{pid} #{pane_pid}")
	if err != nil {
		return nil, fmt.Errorf("the pane of %s cannot be reached. %w", s.Name, err)
	}
	var shell int
	_, _ = fmt.Sscan(strings.Join(answer, " "), &server.PID, &shell)
	switch {
	case !descends(where.PID, shell): // Every server has a pane of that number sooner or later.
		return nil, errors.New(s.Name + " names the tmux pane " + pane + ", but does not run there. To reach its terminal, set go_there in config.toml")
	case server.PID == ownServer().PID:
		_, err := server.Run("switch-client", "-t", pane)
		return nil, err
	}
	argv := server.Argv("attach-session", "-t", pane)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "TMUX=") }) // With it, tmux will not nest.
	return cmd, nil
}

func ownServer() tmux.Server { return tmux.Parse(os.Getenv("TMUX")) }

// Popup gives the tmux server in whose popup this process runs, if it does. A popup's terminal
// is led by a child of the server, as a pane's is, but belongs to no pane.
func Popup() (server tmux.Server, isInPopup bool) {
	server = ownServer()
	leader := procs.System{}.Process(procs.System{}.Process(os.Getpid()).Leader)
	if server.PID == 0 || leader.Parent != server.PID {
		return server, false
	}
	shells, err := server.Run("list-panes", "-a", "-F", "#{pane_pid}")
	return server, err == nil && !slices.Contains(shells, strconv.Itoa(leader.PID))
}

// searchPath is our PATH and then the session's, since a login by ssh often has only a short one.
func searchPath(pid int) []string {
	folders := filepath.SplitList(os.Getenv("PATH") + ":" + procs.System{}.Getenv(pid, "PATH"))
	return slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) })
}

// findProgram gives "" if no folder of the searchPath has it.
func findProgram(name string, pid int) string {
	for _, folder := range searchPath(pid) {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path
		}
	}
	return ""
}

// terminalOf gives the device behind the first of a process's standard streams that is a terminal, or "".
func terminalOf(pid int) string {
	for fd := range 3 {
		if path := (procs.System{}).OpenFile(pid, fd); strings.HasPrefix(path, "/dev/pts/") || strings.HasPrefix(path, "/dev/tty") {
			return path
		}
	}
	return ""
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
