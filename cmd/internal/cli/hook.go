package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"interlock/cmd/internal/hookrun"
	"interlock/cmd/internal/wire"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/procs"
)

func (a *app) hookCommand() *cobra.Command {
	return parent("hook", "Check, list, wrap and write hooks", a.hookCheckCommand(), a.hookRunCommand(), a.hookListCommand(), &cobra.Command{
		Use: "shell", Short: "Print the helper that a bash or dash hook sources to give its verdict", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.out, hookrun.Shell)
			return err
		}),
	})
}

func (a *app) hookRunCommand() *cobra.Command {
	var name, stream string
	cmd := takesCommand(&cobra.Command{
		Use:   "run [--name N] [--stream stdout|stderr] -- CMD...",
		Short: "Run a hook, and record its start and its result",
		Long: `Run CMD as a hook of any agent that interlock knows. Input, output, signals and
the exit status pass through. The start is recorded first, so a run that is
killed shows as MISSING. If CMD prints no verdict, the run is CANNOT-JUDGE, and a
line says so wherever the agent would not act on it.`,
		RunE: a.run(func(_ *cobra.Command, argv []string) error {
			verdicts := map[string]*os.File{"stdout": os.Stdout, "stderr": os.Stderr}[stream]
			if verdicts == nil {
				return usage("--stream must be stdout or stderr, not %q", stream)
			}
			place, err := a.place(false)
			record := func(r verdict.Record) error {
				if err != nil { // The hook runs all the same.
					return err
				}
				err := place.Access.Write("record a hook's run", func() error { return place.HookRuns().Append(r) })
				if errors.Is(err, core.ErrReadOnly) {
					return nil
				}
				return err
			}
			drivers := place.Drivers()
			agent := wire.CallingAgent(drivers)
			return exit(hookrun.Hook{
				Argv: argv, Name: name, Verdicts: verdicts, Machine: place.Machine, Record: record,
				AgentSession: agent.SessionID, AgentPID: agent.PID, Project: agent.Project,
				Identify: func(input []byte) hookrun.Runner { return identifyRunner(place, drivers, input) },
			}.Run())
		}),
	})
	cmd.Flags().StringVar(&name, "name", "", "what to call the hook (default: its script's file name)")
	cmd.Flags().StringVar(&stream, "stream", "stderr", "where an added verdict goes")
	return cmd
}

// identifyRunner finds the agent that runs a hook, and has its session tied if it needs that.
func identifyRunner(place wire.Place, drivers []core.Driver, input []byte) hookrun.Runner {
	procs.SkipProbes()
	at := slices.IndexFunc(drivers, func(d core.Driver) bool { return d.Hooks.HasRun != nil && d.Hooks.HasRun(input) })
	if at < 0 {
		return hookrun.Runner{}
	}
	hooks := drivers[at].Hooks
	runner, call := hookrun.Runner{EventRules: hooks.Rules, EffectOf: hooks.EffectOf}, hooks.ReadCall(bytes.NewReader(input))
	if session, found := hooks.Session(call); found {
		runner.PID = session.PID
		if hooks.NeedsTies && place.Home != "" {
			// Without a tie the session's state shows as unknown.
			_ = place.OpenWorld(place.WorldWithoutCwd(), core.Options{}).Tie(drivers[at].Name, &session, call, false)
		}
	}
	return runner
}

// hookList is what `hook list --json` prints.
type hookList struct {
	Hooks    []model.Hook    `json:"hooks"`
	Problems []model.Problem `json:"problems"`
}

func (a *app) hookListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the hooks of this directory and of every live session", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error { return a.listHooks(asJSON) }),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "as JSON")
	return a.withHosts(listOf, cmd)
}

func (a *app) listHooks(asJSON bool) error {
	all, err := a.list(model.Action{Verb: model.ListHooks})
	if err != nil {
		return err
	}
	if asJSON {
		merged := all.merged()
		err = writeJSON(a.out, hookList{merged.Hooks, merged.Problems}, "  ")
	} else {
		a.printEach(all, func(l hostListing) {
			if len(l.Hooks) > 0 || len(l.Problems) == 0 {
				printHookList(a.out, l.Hooks, l.Home)
			}
		})
	}
	for _, l := range all.answers {
		for _, p := range l.Problems {
			a.warn("%s%s", hostPrefix(l.host, all.several), p.Message)
			err = cmp.Or[error](err, exit(exitNo))
		}
	}
	return cmp.Or(err, all.failure)
}

func printHookList(w io.Writer, hooks []model.Hook, home string) {
	if len(hooks) == 0 {
		fmt.Fprintln(w, "No hooks are configured for this directory or for a live session.")
		return
	}
	yes := map[bool]string{true: "yes", false: "no"}
	rows := [][]string{{"HOOK", "EVENT", "MATCHER", "DECLARED IN", "WRAPPED", "OWES", "LAST RESULT"}}
	for _, h := range hooks {
		result := string(h.Verdict)
		if !h.At.IsZero() {
			result += " in " + h.SessionName
		}
		rows = append(rows, []string{h.Name, h.Event, h.Matcher, text.Tilde(h.File, home), yes[h.Wrapped], yes[h.Owes], result + ": " + h.Reason})
	}
	printTable(w, rows)
}

// printHookStatus leaves out the ordinary hooks that have nothing to tell.
func printHookStatus(w io.Writer, s model.Snapshot) {
	rows := [][]string{{"SESSION", "HOOK", "EVENT", "RESULT", "REASON"}}
	for _, h := range s.Hooks {
		if !h.Quiet() {
			rows = append(rows, []string{h.SessionName, h.Name, h.Event, string(h.Verdict), h.Reason})
		}
	}
	if len(rows) > 1 {
		fmt.Fprintln(w)
		printTable(w, rows)
	}
}
