// Package cli is the command line. It parses arguments and prints; the core
// decides.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/child"
	"interlock/cmd/internal/lock"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/text"
)

// Exit statuses.
const (
	exitYes   = 0
	exitNo    = 1
	exitUsage = 2
)

// exit ends a command with a status, when all has been said.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// usageError is a mistake on the command line that cobra cannot see.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// app is what the commands share.
type app struct {
	out, errOut io.Writer
	// access is what --read-only says.
	access core.Options
	hosts  []string
	// started is set once the arguments have been accepted.
	started bool
	// signals gets those that end the command, once untilSignal has been called.
	signals chan<- os.Signal
	// afterConsole, if set, is the last thing that a console does.
	afterConsole atomic.Pointer[func()]
}

// Main runs one command and returns its exit status.
func Main(args []string) int {
	switch {
	case len(args) == 0:
	case args[0] == child.GuardianArg:
		return child.Guardian(args[1:])
	case args[0] == child.SweepArg:
		return child.Sweep()
	case args[0] == lock.WatchArg:
		return lock.Watch(args[1:], closeGateForLock)
	case args[0] == lock.StartArg:
		return lock.Start(args[1:])
	case len(args) == 4 && args[0] == "guard" && args[1] == "hook":
		return guardHook(args[2], args[3])
	}
	a := &app{out: os.Stdout, errOut: os.Stderr}
	root := a.root()
	if len(args) > 1 && args[0] == "hook" && args[1] == "run" { // Every wrapped hook would pay for building the other commands.
		root.AddCommand(a.hookCommand())
	} else {
		a.withCommands(root)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if status, ok := errors.AsType[exit](err); ok || err == nil {
		return int(status)
	}
	for line := range strings.Lines("interlock: " + strings.TrimSpace(err.Error())) {
		fmt.Fprintln(a.errOut, text.Clean(strings.TrimSuffix(line, "\n")))
	}
	if _, misuse := errors.AsType[usageError](err); misuse || !a.started {
		fmt.Fprintf(a.errOut, "Run `%s --help` for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitNo
}

// Commands is the whole command tree, for the generated reference.
func Commands() *cobra.Command {
	a := new(app)
	return a.withCommands(a.root())
}

// root has no commands below it yet.
func (a *app) root() *cobra.Command {
	var demo bool
	root := &cobra.Command{
		Use:   "interlock",
		Short: "See and control what your coding agents are permitted",
		Long: `With no command, interlock opens the live console. If standard output is not a
terminal it prints the status instead.

Instructions can be pushed into a session by other sessions, scripts, monitors and
servers such as pad. Armed means that you allow that. A disarm stops pad. The other
routes stay open until ` + "`interlock guard install`" + `, which also lets you halt a session.

SESSION is an id, a unique prefix of one, a name or a pid, and HOST:SESSION is one on
a configured host. Left out, it is the calling session.
Exit status: 0 yes or done, 1 no or failed, 2 bad usage.`,
		Version: version(), SilenceErrors: true, SilenceUsage: true,
		RunE: a.run(func(*cobra.Command, []string) error {
			if demo {
				return a.demo()
			}
			return a.console()
		}),
	}
	a.withHosts(alsoShow, root).Flags().BoolVar(&demo, "demo", false, "show a scratch home with made-up agents; nothing of yours is touched")
	root.PersistentFlags().BoolVar(&a.access.ReadOnly, "read-only", false, "refuse every change")
	return root
}

func (a *app) withCommands(root *cobra.Command) *cobra.Command {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Look", a.statusCommand(), a.watchCommand(), a.timelineCommand(), a.psCommand(), a.logCommand(), a.ackCommand())
	group("Consent", a.armCommand(), a.allowCommand(), a.disarmCommand(), a.resetCommand(), a.reapCommand())
	group("Guard", a.guardCommand(), a.haltCommand(), a.unhaltCommand(), a.stepCommand(), a.denyCommand(), a.killCommand())
	group("Capture", a.captureCommand(), a.lockCommand(), a.daemonCommand(), a.lockdownCommand())
	group("For hooks and monitors", a.shouldArmCommand(), a.firstConnectCommand(), a.whileArmedCommand(), a.hookCommand())
	group("Approval tokens", a.tokenCommand())
	root.AddCommand(a.doctorCommand(), a.configCommand(), a.versionCommand(), a.serveCommand(), a.visitCommand())
	return root
}

type runFunc = func(cmd *cobra.Command, args []string) error

// run marks the point from which an error is a failure and no longer bad usage.
func (a *app) run(f runFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		a.started = true
		return f(cmd, args)
	}
}

// place finds the user's files. keepsCopies is unset for the commands that are run all the
// time, by hooks and by the shell's completion.
func (a *app) place(keepsCopies bool) (wire.Place, error) {
	place, err := wire.Find(wire.Getenv)
	place.Access, place.KeepsCopies = a.access, keepsCopies
	return place, err
}

// local opens this machine's core for a command that the operator gives.
func (a *app) local() (wire.Local, error) { return openAt(a.place(true)) }

// localForHook is local for a command that is run all the time.
func (a *app) localForHook() (wire.Local, error) { return openAt(a.place(false)) }

func openAt(place wire.Place, err error) (wire.Local, error) {
	if err != nil {
		return wire.Local{}, err
	}
	return place.Open(core.Options{Via: via(model.ViaCLI)}), nil
}

// via names ssh as the door whenever that is how the operator got here.
func via(otherwise model.Via) model.Via {
	if os.Getenv("SSH_CONNECTION") != "" {
		return model.ViaSSH
	}
	return otherwise
}

func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.errOut, "interlock:", text.Clean(fmt.Sprintf(format, args...)))
}
