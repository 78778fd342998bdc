// Package tmux asks a tmux server about its panes and clients, and gives it commands.
package tmux

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model/text"
)

// Server is one tmux server. The zero value is the one that a plain `tmux` would reach.
type Server struct {
	Socket string
	PID    int
	// Program is tmux's path, if it is not to be looked for.
	Program string
}

// Parse reads the value of $TMUX: the socket, the server's pid and a session's number.
// The socket's path may have commas of its own.
func Parse(variable string) (s Server) {
	if parts := strings.Split(variable, ","); len(parts) >= 3 {
		s.Socket = strings.Join(parts[:len(parts)-2], ",")
		s.PID, _ = strconv.Atoi(parts[len(parts)-2])
	}
	return s
}

// Argv is the command line that gives the server a command.
func (s Server) Argv(command ...string) []string {
	argv := []string{cmp.Or(s.Program, "tmux")}
	if s.Socket != "" {
		argv = append(argv, "-S", s.Socket)
	}
	return slices.Concat(argv, command)
}

// Run gives the server a command, and returns the lines of its output.
func (s Server) Run(command ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	argv := s.Argv(command...)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.WaitDelay = 100 * time.Millisecond // A server that hangs has been handed our pipe.
	out, err := cmd.CombinedOutput()
	said := strings.TrimSpace(string(out))
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("tmux is not installed")
	case err != nil:
		return nil, errors.New("tmux: " + cmp.Or(text.Cut(said, 200), "it does not answer"))
	}
	return strings.FieldsFunc(said, func(r rune) bool { return r == '\n' }), nil
}
