package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"interlock/model/crash"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/child"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/sources/watch"
	"interlock/statefiles/instance"
	"interlock/statefiles/runs"
)

// takesCommand makes cmd treat everything from its first argument on as a
// command line to run.
func takesCommand(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().SetInterspersed(false)
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("give the command to run, after --")
		}
		return nil
	}
	return cmd
}

// runnable fails early for a command that no restart would mend.
func runnable(name string) error {
	if _, err := exec.LookPath(name); err != nil {
		return fmt.Errorf("%s cannot be run: %w", name, errors.Unwrap(err))
	}
	return nil
}

func (a *app) whileArmedCommand() *cobra.Command {
	return takesCommand(&cobra.Command{
		Use:   "while-armed -- CMD...",
		Short: "Run a monitor only while the calling session is armed",
		Long: `Run CMD only while the calling session is armed. It starts when the session is
armed, is restarted with back-off if it exits, and is ended on a disarm, with all
that it has started. while-armed then waits for the next arm, and exits when the
session ends. A session has at most one; a second exits 1. With --read-only
nothing is recorded, so that is not checked.`,
		RunE: a.run(func(_ *cobra.Command, argv []string) error { return a.whileArmed(argv) }),
	})
}

func (a *app) whileArmed(argv []string) error {
	local, err := a.local()
	if err != nil {
		return err
	}
	if err := runnable(argv[0]); err != nil {
		return err
	}
	release, records := func() {}, runs.Store{}
	err = local.Access.Write("record the monitor", func() (err error) {
		records = local.Runs()
		release, err = instance.Claim(local.StateDir, "monitor-"+string(local.CallerKey()))
		if err == nil {
			child.EndLeftovers(records)()
		}
		return err
	})
	switch taken, isTaken := errors.AsType[instance.Taken](err); {
	case isTaken:
		return fmt.Errorf("this session already has a monitor, under pid %d", taken.PID)
	case errors.Is(err, core.ErrReadOnly):
		a.warn("--read-only records nothing, so a second monitor of this session would go unnoticed")
	case err != nil:
		return err
	}
	defer release()

	ctx, stop := a.untilSignal()
	defer stop()
	permit := child.NewPermit()
	ended := make(chan consent.Reason, 1)
	crash.Go(func() {
		defer stop()
		w := watch.New()
		defer w.Close()
		ended <- local.WatchCaller(ctx, w, permit.Set)
	})
	child.Supervise(ctx, permit, child.Job{
		Command: func(context.Context) (child.Command, error) {
			return child.Command{Argv: argv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Runs: records}, nil
		},
		Report: a.monitorNews,
	})
	if reason := <-ended; reason != "" {
		a.warn("the session has ended: %s", reason.Words())
	}
	return nil
}

func (a *app) monitorNews(e child.Event) {
	switch e.Kind {
	case child.Started:
		a.warn("the session is armed; starting the monitor")
	case child.Crashed:
		a.warn("the monitor ended (%v); starting it again in %s", e.Err, e.Delay)
	case child.Withheld:
		a.warn("the session is not armed; waiting")
	case child.Steady:
	}
}
