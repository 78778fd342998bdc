package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/text"
)

// sessionCommand makes a command that applies action to the sessions it names.
func (a *app) sessionCommand(action *model.Action, use, short, long string) *cobra.Command {
	return a.withHosts(actOn, &cobra.Command{
		Use: use, Short: short, Long: long,
		ValidArgsFunction: a.complete(sessionNames),
		RunE: a.run(func(cmd *cobra.Command, args []string) error {
			switch {
			case action.All && len(args) > 0:
				return usage("give either --all or sessions, not both")
			case action.Force && len(args) == 0:
				return usage("--force needs the session whose file is to be removed")
			case cmd.Flags().Changed("pid") && action.PID <= 0:
				return usage("--pid must be above zero")
			}
			action.Targets = targets(args)
			return a.act(*action)
		}),
	})
}

// sessionNames offers a name only if the shell would take it as plain text.
func sessionNames(local wire.Local) (names []string) {
	for _, session := range local.Sessions() {
		for _, name := range []string{session.Name, session.ID} {
			if text.ShellWord(name) == name && !strings.HasPrefix(name, "-") {
				names = append(names, name+"\t"+string(session.Consent))
				break
			}
		}
	}
	return names
}

const pidHelp = "bind a headless session's file to this process"

func (a *app) armCommand() *cobra.Command {
	action := &model.Action{Verb: model.Arm}
	cmd := a.sessionCommand(action, "arm [SESSION...]", "Let sessions accept pushed instructions",
		`Let sessions accept pushed instructions, until they are disarmed or end. A session
without proof of life is refused. To let in less, or for a while, use allow.`)
	cmd.Flags().IntVar(&action.PID, "pid", 0, pidHelp)
	pointToAllow(cmd)
	return cmd
}

func (a *app) disarmCommand() *cobra.Command {
	action := &model.Action{Verb: model.Disarm}
	cmd := a.sessionCommand(action, "disarm [SESSION... | --all]", "Withdraw your consent to pushed instructions",
		`Withdraw your consent to pushed instructions, until the sessions end or are armed
again, even where auto_arm is on. The agents keep running.

That stops pad. Other sessions, scripts, monitors and teammates are stopped only by
the guard. A warning names each route that is left open, and how to close it.`)
	cmd.Flags().BoolVar(&action.All, "all", false, "every live session, armed or not")
	cmd.Flags().IntVar(&action.PID, "pid", 0, pidHelp)
	return cmd
}

func (a *app) resetCommand() *cobra.Command {
	return a.sessionCommand(&model.Action{Verb: model.Reset}, "reset [SESSION...]",
		"Remove an arm or disarm, so that auto_arm decides again", "")
}

func (a *app) reapCommand() *cobra.Command {
	action := &model.Action{Verb: model.Reap}
	cmd := a.sessionCommand(action, "reap [--force | --processes] [SESSION...]", "Remove stale arm files, or end leftover processes",
		`Remove stale arm files, pad's records of ended sessions and old temporary files.
Thaw and remove the halts of ended sessions too. With sessions named, only their
arm files and halts. The agents' own files are never touched, and no process is ended.

With --processes it does none of that, and ends the processes that ended sessions
have left: by SIGTERM, and after 5 s by SIGKILL. ps lists them, and says which are spared.`)
	processes := cmd.Flags().Bool("processes", false, "end the leftover processes")
	cmd.PreRun = func(*cobra.Command, []string) {
		if *processes {
			action.Verb = model.ReapProcesses
		}
	}
	cmd.Flags().BoolVar(&action.DryRun, "dry-run", false, "only say what would be removed or ended")
	cmd.Flags().BoolVar(&action.Force, "force", false, "also remove the named session's file if it is unreadable")
	cmd.MarkFlagsMutuallyExclusive("force", "processes")
	return cmd
}

func (a *app) shouldArmCommand() *cobra.Command {
	return &cobra.Command{
		Use: "should-arm", Short: "Exit 0 if the calling session is armed, silently", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error {
			if local, err := a.localForHook(); err == nil && local.ShouldArm() {
				return nil
			}
			return exit(exitNo)
		}),
	}
}

func (a *app) firstConnectCommand() *cobra.Command {
	return &cobra.Command{
		Use: "first-connect", Short: "Print first-connect once a session, and reconnect after", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error { return a.act(model.Action{Verb: model.FirstConnect}) }),
	}
}
