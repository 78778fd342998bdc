package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"interlock/model"
	"interlock/model/gate"
)

// parent makes a command that only holds others.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usage("%s needs a command", use) },
	}
	cmd.AddCommand(commands...)
	return cmd
}

func (a *app) captureCommand() *cobra.Command {
	return parent("capture", "Pause, resume and use the capture gate",
		a.withHosts(actOn, a.pauseCommand()), a.withHosts(actOn, a.resumeCommand()),
		a.beginCommand(), a.checkCommand(), a.commitCommand(), a.recordCommand())
}

func (a *app) pauseCommand() *cobra.Command {
	action := model.Action{Verb: model.Pause}
	cmd := &cobra.Command{
		Use: "pause", Short: "Hold capture; once this returns, nothing more is committed", Args: cobra.NoArgs,
		RunE: a.run(func(cmd *cobra.Command, _ []string) error {
			if err := positive(cmd, "for", action.For); err != nil {
				return err
			}
			return a.act(action)
		}),
	}
	cmd.Flags().BoolVar(&action.Capture.Privacy, "privacy", false, "a privacy hold, which a plain resume does not end")
	cmd.Flags().DurationVar(&action.For, "for", 0, "end the hold after this long, such as 30m; never shortens one")
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	action := model.Action{Verb: model.Resume}
	cmd := &cobra.Command{
		Use: "resume", Short: "End a manual hold and an idle pause", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error { return a.act(action) }),
	}
	cmd.Flags().BoolVar(&action.Capture.Privacy, "privacy", false, "end a privacy hold instead")
	cmd.Flags().BoolVar(&action.Capture.AckLock, "ack-lock", false, "release a stuck lock latch instead")
	return cmd
}

// begin returns a ticket, or why the gate is closed and the way out.
func (a *app) begin() (string, error) {
	local, err := a.local()
	if err != nil {
		return "", err
	}
	ticket, status := local.Keeper.Begin()
	if ticket != "" {
		return ticket, nil
	}
	if status.Keeper.State == model.KeeperNone {
		status = local.Capture() // with the holds
	}
	if len(status.BlockedBy) == 0 {
		return "", errors.New("capture is closed: the keeper answered too late")
	}
	words, wayOut := status.Explain(status.BlockedBy[0])
	return "", fmt.Errorf("capture is closed: %s. %s", words, wayOut)
}

func (a *app) beginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "begin", Short: "Print a ticket; exit 1 if the gate is closed", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error {
			ticket, err := a.begin()
			if err == nil {
				_, err = fmt.Fprintln(a.out, ticket)
			}
			return err
		}),
	}
}

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check [TICKET]", Short: "Exit 0 if the gate is open, and the ticket still lives", Args: cobra.MaximumNArgs(1),
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				_, err := a.begin()
				return err
			}
			ticket, err := gate.ParseTicket(args[0])
			if err != nil {
				return usageError{err}
			}
			local, err := a.local()
			if err != nil {
				return err
			}
			if dead, _ := local.Keeper.Commit(ticket, nil); dead != "" {
				return fmt.Errorf("the ticket is dead: %s", dead)
			}
			return nil
		}),
	}
}

func (a *app) commitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "commit TICKET SRC DST",
		Short: "Move SRC to DST; on a dead ticket delete SRC and exit 1",
		Long:  "Move SRC to DST if the ticket still lives. On a dead ticket, delete SRC and exit 1.\nDST is never overwritten.",
		Args:  cobra.ExactArgs(3),
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			from, fromErr := filepath.Abs(args[1])
			to, toErr := filepath.Abs(args[2])
			if err := errors.Join(fromErr, toErr); err != nil {
				return err
			}
			return a.act(model.Action{Verb: model.Commit, Capture: model.CaptureOptions{Ticket: args[0], Moves: []gate.Move{{From: from, To: to}}}})
		}),
	}
}

func (a *app) lockdownCommand() *cobra.Command {
	var release, now bool
	cmd := &cobra.Command{
		Use:   "lockdown",
		Short: "Disarm and halt everything, hold capture and clear active tokens",
		Long: `Disarm every session, hold capture and clear active tokens. Until the lockdown is
released, should-arm says no, nothing can be armed, and the keeper disarms new
sessions. Every session that has the guard is halted, later ones too; a warning
names those that have none. Releasing it arms nothing, and lets sessions go on
unless they were halted by name.

A warning names the commands that still run. With --now those are frozen, until the
lockdown is released.

Without --host, both apply here and on every host in config.toml.`,
		Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error {
			if release {
				return a.act(model.Action{Verb: model.ReleaseLockdown})
			}
			return a.act(model.Action{Verb: model.Lockdown, Freeze: now})
		}),
	}
	cmd.Flags().BoolVar(&release, "release", false, "end the lockdown")
	cmd.Flags().BoolVar(&now, "now", false, "also freeze the commands that are running")
	cmd.MarkFlagsMutuallyExclusive("release", "now")
	return a.withHosts(actOn, cmd)
}
