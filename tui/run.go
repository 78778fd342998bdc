// Package tui is the console. It draws a Snapshot and sends Actions, and
// touches no file, bus or process.
//
// The console is a thin frame around a model for each view. A view turns a scene, which
// is all that is known just now, into rows and key bindings. A binding changes its own
// view, or returns an intent for the frame to carry out.
package tui

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"interlock/model"
	"interlock/model/crash"
	"interlock/theme"
)

// framesPerSecond delays only a frame that follows close on another. Bubble Tea wakes this often
// for half a second after each one, which is most of what a changing screen costs.
const framesPerSecond = 40

// The terminal keeps a stack of window titles.
const saveTitle, restoreTitle = "\x1b[22;0t", "\x1b[23;0t"

// Backend is a stream of snapshots and a sink for actions.
type Backend interface {
	// Watch calls emit now and after each change, until ctx ends.
	Watch(ctx context.Context, emit func(model.Snapshot))
	Do(model.Action) model.Result
}

// Terminal is where the console runs.
type Terminal struct {
	In      io.Reader
	Out     io.Writer
	Environ []string
	// Visit, if set, takes the operator to a session on any host.
	Visit func(model.Target) (Trip, error)
	// Jump is the earlier form of Visit. It shows a tmux pane on this machine, and says what it did.
	Jump func(model.Session) (string, error)
	// Edit, if set, prepares the operator's editor for a file, at a line unless that is 0.
	Edit func(file string, line int) Editor
}

// Editor is a program that has the terminal while it runs.
type Editor = tea.ExecCommand

// Run shows the console until the operator quits or ctx ends. It restores the terminal,
// and then waits for the actions already asked for. It returns an error if one of those
// fails, or does not answer in time.
func Run(ctx context.Context, backend Backend, term Terminal) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	getenv := tea.EnvMsg(term.Environ).Getenv
	// From the environment alone: detection would run tmux before the first frame.
	profile := colorprofile.Env(term.Environ)
	if getenv("NO_COLOR") != "" {
		profile = min(profile, colorprofile.ASCII)
	}
	c := newConsole(backend, term, theme.New(getenv, profile >= colorprofile.ANSI256))
	program := tea.NewProgram(c, tea.WithInput(term.In), tea.WithOutput(term.Out), tea.WithEnvironment(term.Environ),
		tea.WithColorProfile(profile), tea.WithFPS(framesPerSecond), tea.WithoutSignalHandler())
	var watching sync.Mutex
	c.watch = inBackground(func() tea.Msg {
		watching.Lock()
		defer watching.Unlock()
		send, stop := sendLatest(program)
		defer stop()
		backend.Watch(ctx, send)
		return tea.Quit()
	})
	var crashing atomic.Bool
	defer crash.OnPanic(func() {
		crashing.Store(true)
		program.Kill()
	})()
	_, _ = io.WriteString(term.Out, saveTitle)
	_, err := program.Run()
	_, _ = io.WriteString(term.Out, restoreTitle)
	if crashing.Load() {
		select {} // The panic is about to end the program, and to say why.
	}
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) {
		err = nil // After a hang-up there is no terminal left to fail on.
	}
	err = errors.Join(err, c.message.repeatFailure(term.Out), c.actions.finish(ctx, term.Out))
	cancel()
	watching.Lock() // The backend may have a role to give up.
	defer watching.Unlock()
	return err
}

// inBackground is a command that runs on a goroutine of our own. On one of Bubble Tea's, a panic
// would let the program end before it has said why.
func inBackground(work func() tea.Msg) tea.Cmd {
	return func() tea.Msg {
		done := make(chan tea.Msg, 1)
		crash.Go(func() { done <- work() })
		return <-done
	}
}

// sendLatest passes snapshots on without ever holding up their source. While an editor
// has the terminal the program takes none, and yet alerts must go on.
func sendLatest(program *tea.Program) (send func(model.Snapshot), stop func()) {
	latest := make(chan model.Snapshot, 1)
	crash.Go(func() {
		for s := range latest {
			program.Send(s)
		}
	})
	send = func(s model.Snapshot) {
		select {
		case <-latest:
		default:
		}
		latest <- s
	}
	return send, func() { close(latest) }
}
