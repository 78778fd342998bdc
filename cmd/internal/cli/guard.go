package cli

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/guardhook"
	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/sources/procs"
)

// guardHook runs `guard hook AGENT HOOK`, before any command is set up, because
// every tool call waits for it. Exit status 2 is what blocks a tool.
func guardHook(agent, hook string) int {
	procs.SkipProbes()
	growStack(false)
	getenv := func(name string) string {
		if name == "HOME" { // An agent that has found the guard with an empty HOME has looked in the account's.
			return procs.HomeOr(os.Getenv(name))
		}
		return os.Getenv(name)
	}
	place, err := wire.Find(getenv)
	if err == nil {
		err = guardhook.Run(place.WorldWithoutCwd(), place.WorkingDir, agent, guard.Hook(hook), os.Stdin, os.Stdout)
	}
	if err == nil {
		return exitYes
	}
	fmt.Fprintln(os.Stderr, "interlock:", text.Clean(err.Error()))
	if guard.Hook(hook) == guard.AtPrompt || guard.Hook(hook) == guard.AtNews {
		return exitYes
	}
	return exitUsage
}

// growStack has the stack grow to the guard's size in one step, while it is nearly empty. Otherwise
// it is copied several times from deep within encoding/json. Only touch, which is never set, keeps the
// compiler from dropping the frame.
//
//go:noinline
func growStack(touch bool) byte {
	if !touch {
		return 0
	}
	var frame [24 << 10]byte
	return frame[len(os.Args)]
}

func (a *app) guardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "guard", Short: "Install, remove or check the hook that enforces a disarm and a halt", Args: cobra.NoArgs,
		Long: `The guard is interlock's own hook in an agent's settings. With it, a session that
is not armed takes instructions only from its own keyboard, and any session can be
halted. Without it, any other session or script of yours can push to any session.`,
		RunE: func(*cobra.Command, []string) error { return usage("say install, uninstall or status") },
	}
	cmd.AddCommand(
		a.guardChange(model.InstallGuard, "install", "Add the guard to the agents' user settings",
			`Add the guard's hooks to the user settings of each agent that is set up here. A
session that is not armed then takes instructions only from its own keyboard: its
monitors and teammates stop reaching it until it is armed.

Some agents take the hooks up only once you have trusted them, or after a restart.
The command says what each one needs.`),
		a.guardChange(model.UninstallGuard, "uninstall", "Remove the guard, and leave the settings as they were",
			"Remove the guard's hooks. This is refused while a halt or a lockdown stands."),
		a.guardStatusCommand())
	return cmd
}

func (a *app) guardChange(verb model.Verb, use, short, long string) *cobra.Command {
	action := model.Action{Verb: verb}
	cmd := &cobra.Command{
		Use: use, Short: short, Long: long, Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error {
			var agents []string
			place, _ := a.place(false) // The agents have their names in any home.
			for _, driver := range place.Drivers() {
				agents = append(agents, driver.Name)
			}
			for _, name := range action.Agents {
				if !slices.Contains(agents, name) {
					return usage("--agent must be one of %s, not %q", text.List(agents), name)
				}
			}
			return a.act(action)
		}),
	}
	cmd.Flags().StringArrayVar(&action.Agents, "agent", nil, "only for this `AGENT`, by the name that status shows (repeatable)")
	cmd.Flags().BoolVar(&action.DryRun, "dry-run", false, "only say what would change")
	return a.withHosts(actOn, cmd)
}

func (a *app) guardStatusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Say where the guard is installed, and whether it is at work in each session", Args: cobra.NoArgs,
		Long: `Say where the guard is installed, and whether it is at work in each session. The
exit status is 1 if it is not installed, is not trusted yet, or is broken anywhere.`,
		RunE: a.look(reach{remote.Once, false}, func(local wire.Local) error {
			if !a.printGuardStatus(local.Snapshot()) {
				return exit(exitNo)
			}
			return nil
		}),
	}
}

func (a *app) printGuardStatus(s model.Snapshot) (works bool) {
	works = len(s.Guards) > 0
	if !works {
		fmt.Fprintln(a.out, "No agent is set up here.")
	}
	for _, g := range s.Guards {
		file := text.Tilde(g.File, s.Home)
		switch {
		case g.Fault != "":
			fmt.Fprintf(a.out, "%s: BROKEN in %s: %s\n", g.Agent, file, g.Fault)
		case g.Untrusted != "":
			fmt.Fprintf(a.out, "%s: installed in %s, but OFF: %s\n", g.Agent, file, g.Untrusted)
		case g.Installed:
			fmt.Fprintf(a.out, "%s: installed in %s, and runs %s\n", g.Agent, file, text.Tilde(g.Binary, s.Home))
		default:
			fmt.Fprintf(a.out, "%s: not installed. `interlock guard install` adds it to %s\n", g.Agent, file)
		}
		works = works && g.Installed && g.Fault == "" && g.Untrusted == ""
	}
	rows := [][]string{{"SESSION", "GUARD", "PUSHES", "WHY"}}
	for _, session := range s.Sessions {
		if session.Lives && !session.Starting {
			rows = append(rows, []string{session.Name, string(session.Guard), session.PushPhraseByRoute(s.Problems).At(time.Now()).Words, session.GuardReason})
			works = works && session.Guard != guard.Broken
		}
	}
	if len(rows) > 1 {
		fmt.Fprintln(a.out)
		printTable(a.out, rows)
	}
	return works
}

func (a *app) haltCommand() *cobra.Command {
	action := &model.Action{Verb: model.Halt}
	cmd := a.sessionCommand(action, "halt [SESSION... | --all] [--now]", "Make sessions wait at their next tool call",
		`Make sessions wait at their next tool call, until resume. Nothing is lost. This
needs the guard: the halt is always written, and the exit status is 1 if the guard
is off or broken, or if what the session has done shows that the halt does not hold.

With --now, the commands that their tools are running are frozen too, detached ones
included. The exit status is 1 if one cannot be. The agent's own time-outs run on,
and may kill a frozen command.`)
	cmd.Flags().BoolVar(&action.All, "all", false, "every live session")
	cmd.Flags().BoolVar(&action.Freeze, "now", false, "also freeze the commands that are running")
	return cmd
}

func (a *app) unhaltCommand() *cobra.Command {
	action := &model.Action{Verb: model.Unhalt}
	cmd := a.sessionCommand(action, "resume [SESSION... | --all]", "Let halted sessions go on",
		`Let halted sessions go on, and thaw their frozen commands. A call that waits is
judged by the consent in force now. This is refused during a lockdown. For capture,
see `+"`interlock capture resume`.")
	cmd.Flags().BoolVar(&action.All, "all", false, "every halted session")
	return cmd
}
