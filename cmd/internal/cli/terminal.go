package cli

import (
	"context"
	"io"
	"os"

	"github.com/charmbracelet/x/term"

	"interlock/cmd/internal/editor"
	"interlock/cmd/internal/keyboard"
	"interlock/model"
	"interlock/tui"
)

// findKeyboard finds the terminal's input, if there is a screen to go with it.
func findKeyboard() (input *os.File, ok bool) {
	if !term.IsTerminal(os.Stdout.Fd()) || os.Getenv("TERM") == "dumb" {
		return nil, false
	}
	if term.IsTerminal(os.Stdin.Fd()) {
		return os.Stdin, true
	}
	input, err := os.Open("/dev/tty")
	return input, err == nil
}

// runConsole shows the console until the user quits, ctx ends or the terminal goes away.
func (a *app) runConsole(ctx context.Context, backend tui.Backend, input *os.File, visit func(model.Target) (tui.Trip, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	keys, err := keyboard.Open(input, cancel)
	if err != nil {
		return err
	}
	defer keys.Close()
	return tui.Run(ctx, backend, tui.Terminal{
		In: keys, Out: screen{os.Stdout, a.out}, Environ: os.Environ(), Visit: visit,
		Edit: func(file string, line int) tui.Editor {
			cmd := editor.At(file, line)
			cmd.Stderr = os.Stderr // Some editors draw there.
			return borrower{cmd: cmd, signals: a.signals}
		},
	})
}

// screen is the terminal's output. It is written through the command's own writer, so
// that a signal ends the console even behind an ssh link that has stalled.
type screen struct {
	file *os.File
	io.Writer
}

func (s screen) Read(p []byte) (int, error) { return s.file.Read(p) }
func (s screen) Close() error               { return s.file.Close() }
func (s screen) Fd() uintptr                { return s.file.Fd() }

// Lend gives a borrower the terminal itself.
func (s screen) Lend() *os.File { return s.file }
