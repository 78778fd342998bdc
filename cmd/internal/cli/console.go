package cli

import (
	"os"

	"github.com/charmbracelet/x/term"

	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/tui"
)

// consoleLogLines is how much of the audit log the Log view shows.
const consoleLogLines = 300

func (a *app) console() error {
	if !term.IsTerminal(os.Stdout.Fd()) || os.Getenv("TERM") == "dumb" {
		return a.status(statusFlags{})
	}
	place, err := wire.Find(os.Getenv)
	if err != nil {
		return err
	}
	local := place.Open(core.Options{Via: via(model.ViaConsole), ReadOnly: a.readOnly, LogLines: consoleLogLines})
	if !a.readOnly {
		local.Role = model.RoleConsole
	}
	ctx, stop := untilSignal()
	defer stop()
	screen := tui.Terminal{Out: os.Stdout, In: os.Stdin, Environ: os.Environ()}
	if !term.IsTerminal(os.Stdin.Fd()) {
		keyboard, err := os.Open("/dev/tty")
		if err != nil {
			return a.status(statusFlags{})
		}
		defer keyboard.Close()
		screen.In = keyboard
	}
	return tui.Run(ctx, local, screen)
}
