package cli

// This file takes the operator from the console to a session.

import (
	"bufio"
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/visit"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/text"
	"interlock/tui"
)

// encodeTarget makes one word of a target that no shell and no tmux can read as anything else.
func encodeTarget(t model.Target) string {
	return hex.EncodeToString([]byte(t.Name + "\n" + t.Identity))
}

func decodeTarget(word string) (t model.Target, err error) {
	data, err := hex.DecodeString(word)
	t.Name, t.Identity, _ = strings.Cut(string(data), "\n")
	return t, err
}

// planVisit is visit.Plan for a session on any host.
func planVisit(local wire.Local, target model.Target) (*exec.Cmd, error) {
	if target.Host != "" {
		return local.Fleet.Visit(target.Host, encodeTarget(target)), nil
	}
	where, err := local.Locate(target)
	if err != nil {
		return nil, err
	}
	return visit.Plan(where)
}

// trip is what the console's key does. A popup is too small to work in, so from there a
// program gets a window of its own.
func (a *app) trip(ctx context.Context, local wire.Local, target model.Target) (tui.Trip, error) {
	program, err := planVisit(local, target)
	if err != nil {
		return tui.Trip{}, err
	}
	server, isInPopup := visit.Popup()
	switch {
	case isInPopup && program != nil:
		self, _ := os.Executable() // Without it, tmux says what is wrong.
		window := []string{"new-window", "-n", "interlock", "--", self, remote.VisitCommand, encodeTarget(target)}
		if target.Host != "" {
			window = append(window, "--host", target.Host)
		}
		if a.access.ReadOnly {
			window = append(window, "--read-only")
		}
		_, err = server.Run(window...)
	case program != nil:
		return tui.Trip{Program: borrower{cmd: program, signals: a.signals, until: ctx}}, nil
	}
	if isInPopup && err == nil {
		// It would stay open unless it was started with -E. Closing it ends this process, so that comes last.
		a.afterConsole.Store(new(func() { _, _ = server.Run("display-popup", "-C") }))
	}
	return tui.Trip{Quits: isInPopup}, err
}

func (a *app) visitCommand() *cobra.Command {
	return a.withHosts(actOn, &cobra.Command{
		Use: remote.VisitCommand + " TARGET", Short: "Show a session on this terminal, for a console elsewhere", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			if err := a.visit(args[0]); err != nil {
				// The console, or the closing of the window, is about to wipe this from the screen.
				fmt.Fprintf(a.errOut, "interlock: %s\nPress Enter to go back.\n", text.Clean(err.Error()))
				_, _ = bufio.NewReader(os.Stdin).ReadString('\n')
				return exit(exitNo)
			}
			return nil
		}),
	})
}

func (a *app) visit(word string) error {
	target, err := decodeTarget(word)
	if err != nil {
		return err
	}
	local, hosts, done, err := a.open(core.Options{Via: model.ViaCLI}, reach{remote.ActOnly, false})
	if err != nil {
		return err
	}
	done() // The visit has an ssh of its own.
	target.Host = hosts[0]
	program, err := planVisit(local, target)
	if program == nil {
		return err
	}
	program.Stdin, program.Stdout = os.Stdin, os.Stdout
	return borrower{cmd: program}.Run()
}
