package cli

import (
	"github.com/spf13/cobra"

	"interlock/model"
	"interlock/model/guard"
)

func (a *app) stepCommand() *cobra.Command {
	return a.answerCommand(model.Step, "Let the calls that wait go on, and keep the halt",
		`Let the calls of a halted session that wait just now go on. They are judged as ever,
and the next call waits again. The console and timeline show what they would run.
This is refused during a lockdown.`)
}

func (a *app) denyCommand() *cobra.Command {
	return a.answerCommand(model.Deny, "Refuse the calls that wait, and keep the halt",
		`Refuse the calls of a halted session that wait just now. Its turn goes on, and the
model is told only that the operator refused.`)
}

func (a *app) answerCommand(verb model.Verb, short, long string) *cobra.Command {
	var ids []string
	cmd := &cobra.Command{
		Use: string(verb) + " SESSION [--call ID]", Short: short, Long: long + "\n\nThe exit status is 1 if no such call waits.",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(sessionNames),
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			action := model.Action{Verb: verb, Targets: targets(args)}
			for _, id := range ids {
				if id == "" {
					return usage("--call needs the id of a call, as `interlock status --json` shows it")
				}
				action.Calls = append(action.Calls, guard.HeldCall{ID: id})
			}
			return a.act(action)
		}),
	}
	cmd.Flags().StringArrayVar(&ids, "call", nil, "only the call with this `ID`, as status shows it (repeatable)")
	return a.withHosts(actOn, cmd)
}

func (a *app) allowCommand() *cobra.Command {
	action := &model.Action{Verb: model.Allow}
	cmd := a.sessionCommand(action, "allow [SESSION...] [--from NAME]... [--route ROUTE]... [--for DURATION]", "Let some pushes in, or let them in for a while",
		`Let a session take some pushes without arming it, or take them for a while. Give
at least one of the flags. Only the guard honours this. A disarm, a reset and a
lockdown end it. A push that was refused earlier is not replayed.`)
	cmd.Flags().StringArrayVar(&action.Allow.From, "from", nil, "only from a sender that claims this `NAME` (repeatable)")
	cmd.Flags().DurationVar(&action.For, "for", 0, "end it after this long, such as 30m")
	routes := cmd.Flags().StringArray("route", nil, "only by this `ROUTE`: peers, monitors, team, channels or queue (repeatable)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, route := range *routes {
			action.Allow.Routes = append(action.Allow.Routes, guard.RouteName(route))
		}
		if err := positive(cmd, "for", action.For); err != nil {
			return err
		}
		return model.CheckAllowance(action.Allow, action.For)
	}
	return cmd
}

// pointToAllow makes a command answer the flags of an allowance with the command that takes them.
func pointToAllow(cmd *cobra.Command) {
	flags := []string{"from", "route", "for"}
	for _, flag := range flags {
		cmd.Flags().String(flag, "", "")
		cmd.Flags().Lookup(flag).Hidden = true
	}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, flag := range flags {
			if cmd.Flags().Changed(flag) {
				return usage("an arm lets every push in until it is taken back, so nothing was armed. Use `interlock allow SESSION --%s`", flag)
			}
		}
		return nil
	}
}
