package cli

import (
	"context"
	"os"

	"github.com/charmbracelet/x/term"

	"interlock/cmd/internal/alert"
	"interlock/cmd/internal/demo"
	"interlock/cmd/internal/editor"
	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/tmux"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/tui"
)

// consoleLogLines is how much of the audit log the Log view shows.
const consoleLogLines = 300

// terminal finds the screen and the keyboard, if there are both.
func terminal() (screen tui.Terminal, ok bool) {
	screen = tui.Terminal{Out: os.Stdout, In: os.Stdin, Environ: os.Environ(), Jump: tmux.Jump}
	screen.Edit = func(file string, line int) tui.Editor { return editor.At(file, line) }
	if !term.IsTerminal(os.Stdout.Fd()) || os.Getenv("TERM") == "dumb" {
		return screen, false
	}
	if term.IsTerminal(os.Stdin.Fd()) {
		return screen, true
	}
	keyboard, err := os.Open("/dev/tty")
	screen.In = keyboard
	return screen, err == nil
}

func (a *app) console() error {
	screen, ok := terminal()
	if !ok {
		return a.status(statusFlags{})
	}
	local, _, done, err := a.open(core.Options{Via: model.ViaConsole, LogLines: consoleLogLines}, reach{remote.Live, true})
	if err != nil {
		return err
	}
	defer done()
	ctx, stop := untilSignal()
	defer stop()
	if a.readOnly {
		return tui.Run(ctx, local, screen)
	}
	local.Role = model.RoleConsole
	return tui.Run(ctx, alerting{local}, screen)
}

// alerting runs on_attention for what a console sees.
type alerting struct{ wire.Local }

func (l alerting) Watch(ctx context.Context, emit func(model.Snapshot)) {
	see, done := alert.Start(ctx, l.Place)
	defer done()
	l.Local.Watch(ctx, func(s model.Snapshot) {
		emit(s)
		see(s)
	})
}

func (a *app) demo() error {
	if len(a.hosts) > 0 {
		return usage("the demo has no hosts")
	}
	ctx, stop := untilSignal()
	defer stop()
	local, end, err := demo.Start(core.Options{Via: model.ViaConsole, ReadOnly: a.readOnly, LogLines: consoleLogLines})
	if err != nil {
		return err
	}
	defer end()
	screen, ok := terminal()
	if !ok {
		printStatus(a.out, local.Snapshot())
		return nil
	}
	screen.Jump = nil // the panes would be the user's own
	return tui.Run(ctx, local, screen)
}
