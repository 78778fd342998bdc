// Package tui is the console. It draws a Snapshot and sends Actions, and
// touches no file, bus or process.
package tui

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"interlock/model"
	"interlock/model/crash"
	"interlock/model/text"
	"interlock/theme"
)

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
	// Jump, if set, shows a session's tmux pane, and says what it did.
	Jump func(model.Session) (string, error)
	// Edit, if set, prepares the operator's editor for a file, at a line unless that is 0.
	Edit func(file string, line int) Editor
}

// Editor is a program that has the terminal while it runs.
type Editor = tea.ExecCommand

func (t Terminal) getenv(name string) string {
	for _, pair := range slices.Backward(t.Environ) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Run shows the console until the operator quits or ctx ends. It restores the
// terminal, and finishes the actions already asked for, before it returns.
func Run(ctx context.Context, backend Backend, term Terminal) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// From the environment alone: detection would run tmux before the first frame.
	profile := colorprofile.Env(term.Environ)
	if term.getenv("NO_COLOR") != "" {
		profile = min(profile, colorprofile.ASCII)
	}
	c := newConsole(backend, theme.New(term.getenv, profile >= colorprofile.ANSI256))
	c.jump, c.edit = term.Jump, term.Edit
	program := tea.NewProgram(c, tea.WithInput(term.In), tea.WithOutput(term.Out), tea.WithEnvironment(term.Environ),
		tea.WithColorProfile(profile), tea.WithFPS(120), tea.WithoutSignalHandler())
	// As a command, so that a panic in it restores the terminal too.
	var watching sync.Mutex
	c.start = func() tea.Msg {
		watching.Lock()
		defer watching.Unlock()
		send, stop := sendLatest(program)
		defer stop()
		backend.Watch(ctx, send)
		return tea.Quit()
	}
	var crashing atomic.Bool
	defer crash.OnPanic(func() {
		crashing.Store(true)
		program.Kill()
	})()
	_, err := program.Run()
	if crashing.Load() {
		select {} // The panic is about to end the program, and to say why.
	}
	c.queue.wait()
	ended := ctx.Err() != nil
	cancel()
	watching.Lock() // the backend may have a role to give up
	defer watching.Unlock()
	if ended && !errors.Is(err, tea.ErrProgramPanic) {
		return nil // after a hang-up there is no terminal left to fail on
	}
	return err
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

// console is the state of the screen.
type console struct {
	backend  Backend
	start    tea.Cmd
	queue    queue
	jump     func(model.Session) (string, error)
	edit     func(file string, line int) Editor
	theme    theme.Theme
	bindings []binding

	// host is the one in view: this machine, except within on.
	*host
	hosts  []*host
	loaded bool

	width, height int
	page          int // rows that a page key moves by
	lists         []*list
	active        int

	pressed   string
	message   line
	question  *question
	filtering bool
	// pager, if set, gives the text that covers the table: details or help.
	pager   func(*console) []line
	offset  int
	helping bool
}

func newConsole(backend Backend, t theme.Theme) *console {
	c := &console{backend: backend, theme: t, bindings: bindings()}
	c.takeHosts(model.Snapshot{})
	for _, v := range views() {
		c.lists = append(c.lists, &list{view: v, columns: v.columns, marks: map[string]bool{}})
	}
	return c
}

func (c *console) list() *list { return c.lists[c.active] }

// Init starts the stream of snapshots.
func (c *console) Init() tea.Cmd { return tea.Batch(c.start, tea.RequestBackgroundColor) }

// Update takes one event.
func (c *console) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case model.Snapshot:
		cmd = c.take(msg)
	case answered:
		c.hear(msg)
	case jumped:
		c.message = say(theme.Plain, msg.words)
		if msg.err != nil {
			c.message = say(theme.Warn, msg.err.Error())
		}
	case editorFailed:
		c.message = say(theme.Warn, "The editor failed: "+text.Clean(msg.Error())+". Check $EDITOR.")
	case tea.KeyPressMsg:
		cmd = c.press(msg)
	case tea.PasteMsg:
		if c.filtering {
			c.setFilter(c.list().filter + msg.Content)
		} else {
			c.message = say(theme.Warn, "Pasted text was ignored. To search for it, press / first.")
		}
	case tea.WindowSizeMsg:
		c.width, c.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		background := theme.Light
		if msg.IsDark() {
			background = theme.Dark
		}
		c.theme = c.theme.Against(background)
	}
	if l := c.list(); !l.current && c.loaded {
		c.rebuild(l)
	}
	return c, cmd
}

// take shows a snapshot, and rings the bell if it has a new problem.
func (c *console) take(s model.Snapshot) tea.Cmd {
	known, opening := c.standing(), !c.loaded
	c.takeHosts(s)
	c.loaded = true
	for _, l := range c.lists {
		l.current = false
	}
	for p := range c.standing() {
		if s.Bell && !opening && !known[p] {
			return tea.Raw("\a")
		}
	}
	return nil
}
