package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/remote"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/config"
	"interlock/model/core"
)

// act sends an action to the core of each host at once, and prints what became
// of it. Only a lockdown goes to the configured hosts unasked.
func (a *app) act(action model.Action) error {
	r := reach{remote.ActOnly, action.Verb.Has(model.ForEveryHost)}
	local, answers, done, err := a.ask(action, r)
	if err != nil {
		return err
	}
	defer done()
	status := exitYes
	for _, answer := range answers {
		status = max(status, a.report(hostPrefix(answer.host, len(answers) > 1), answer.result()))
	}
	if action.Verb == model.ReleaseLockdown && len(a.hosts) == 0 {
		// A lockdown names this in its own result, with the sessions that it may have missed.
		if _, err := local.LoadConfig(); !config.IsComplete(err) {
			a.warn("hosts may have been missed: %v", err)
			status = max(status, exitNo)
		}
	}
	return exit(status)
}

// hostPrefix names the host that a line is about, unless this machine alone was asked.
func hostPrefix(host string, several bool) string {
	if host == "" && !several {
		return ""
	}
	return cmp.Or(host, config.Local) + ": "
}

// ackHost silences a problem with a host here, where it is seen.
func (a *app) ackHost(action model.Action) error {
	if _, host, named := strings.Cut(action.Targets[0].Name, ":"); named {
		a.hosts = []string{host}
	}
	local, _, done, err := a.open(core.Options{Via: model.ViaCLI}, reach{remote.ActOnly, true})
	if err != nil {
		return err
	}
	defer done()
	return exit(a.report("", local.Do(action)))
}

func (a *app) report(prefix string, res model.Result) (status int) {
	for _, warning := range res.Warnings {
		a.warn("%swarning: %s", prefix, warning)
	}
	for _, o := range res.Outcomes {
		if o.OK() {
			fmt.Fprintln(a.out, prefix+o.Message)
			continue
		}
		a.warn("%s%s", prefix, o.Message)
		for _, candidate := range o.Candidates {
			fmt.Fprintln(a.errOut, "  "+candidate)
		}
		status = max(status, exitNo)
		if o.Code == model.CodeUsage {
			status = exitUsage
		}
	}
	return status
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
func (a *app) complete(names func(wire.Local) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		local, err := a.localForHook()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return names(local), cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) ackCommand() *cobra.Command {
	action := model.Action{Verb: model.Acknowledge}
	cmd := &cobra.Command{
		Use:   "ack PROBLEM",
		Short: "Silence a problem until it changes",
		Long: `Silence a problem until it changes. PROBLEM is its id, as status prints it, or a
unique prefix such as its code. An ack turns nothing healthy.
With done:ID, refused:ID or died:ID it marks that of the session with this ID as seen.`,
		Args: cobra.ExactArgs(1),
		ValidArgsFunction: a.complete(func(local wire.Local) (codes []string) {
			for _, p := range local.Snapshot().Problems {
				codes = append(codes, p.Code+"\t"+p.Message)
			}
			return codes
		}),
		RunE: a.run(func(cmd *cobra.Command, args []string) error {
			if err := positive(cmd, "for", action.For); err != nil {
				return err
			}
			action.Targets = targets(args)
			if len(a.hosts) == 0 && strings.HasPrefix(args[0], "host-") {
				return a.ackHost(action)
			}
			return a.act(action)
		}),
	}
	cmd.Flags().DurationVar(&action.For, "for", 0, "end the silence after this long, such as 30m")
	return a.withHosts(actOn, cmd)
}
