package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"interlock/model"
)

// act sends an action to the core and prints what became of it.
func (a *app) act(action model.Action) error {
	local, err := a.local()
	if err != nil {
		return err
	}
	return a.report(local.Do(action))
}

func (a *app) report(res model.Result) error {
	for _, warning := range res.Warnings {
		a.warn("warning: %s", warning)
	}
	status := exitYes
	for _, o := range res.Outcomes {
		if o.OK() {
			fmt.Fprintln(a.out, o.Message)
			continue
		}
		a.warn("%s", o.Message)
		for _, candidate := range o.Candidates {
			fmt.Fprintln(a.errOut, "  "+candidate)
		}
		if status = max(status, exitNo); o.Code == model.CodeUsage {
			status = exitUsage
		}
	}
	return exit(status)
}

func targets(names []string) []model.Target {
	list := make([]model.Target, len(names))
	for i, name := range names {
		list[i].Name = name
	}
	return list
}

// positive refuses a time of zero or less, which would silently mean "for ever".
func positive(cmd *cobra.Command, flag string, d time.Duration) error {
	if cmd.Flags().Changed(flag) && d <= 0 {
		return usage("--%s must be above zero, such as 30m or 2h", flag)
	}
	return nil
}

// complete offers names from the current snapshot to the shell.
func (a *app) complete(names func(model.Snapshot) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		local, err := a.local()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return names(local.Snapshot()), cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) ackCommand() *cobra.Command {
	action := model.Action{Verb: model.Acknowledge}
	cmd := &cobra.Command{
		Use:   "ack PROBLEM",
		Short: "Silence a problem until it changes",
		Long: `Silence a problem until it changes. PROBLEM is its id, as status prints it, or a
unique prefix such as its code. An ack turns nothing healthy.`,
		Args: cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(func(s model.Snapshot) (codes []string) {
			for _, p := range s.Problems {
				codes = append(codes, p.Code+"\t"+p.Message)
			}
			return codes
		}),
		RunE: a.run(func(cmd *cobra.Command, args []string) error {
			if err := positive(cmd, "for", action.For); err != nil {
				return err
			}
			action.Targets = targets(args)
			return a.act(action)
		}),
	}
	cmd.Flags().DurationVar(&action.For, "for", 0, "end the silence after this long, such as 30m")
	return cmd
}
