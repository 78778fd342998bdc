package cli

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"interlock/model"
)

func (a *app) psCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "ps [SESSION...]", Short: "List the processes that sessions have started",
		Long: `List the processes that sessions have started: their tools' commands, their MCP
servers, what they have detached, and what ended sessions have left. Each has its age,
its state and the TCP ports that it listens on. Arguments are never printed.`,
		ValidArgsFunction: a.complete(sessionNames),
		RunE: a.run(func(_ *cobra.Command, args []string) error {
			all, err := a.list(model.Action{Verb: model.ListProcesses, Targets: targets(args)})
			if err != nil {
				return err
			}
			processes := []model.Process{}
			for _, l := range all.answers {
				for _, p := range l.Problems {
					a.warn("%swarning: processes may be missing: %s", hostPrefix(l.host, all.several), p.Message)
				}
				for _, p := range l.Processes {
					p.Origin, p.Arguments = model.Origin{Host: l.host}, ""
					processes = append(processes, p)
				}
			}
			if asJSON {
				return cmp.Or(writeJSON(a.out, map[string][]model.Process{"processes": processes}, "  "), all.failure)
			}
			a.printEach(all, func(l hostListing) { printProcesses(a.out, l.Listing) })
			return all.failure
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "as JSON")
	return a.withHosts(listOf, cmd)
}

func printProcesses(w io.Writer, l model.Listing) {
	if len(l.Processes) == 0 {
		fmt.Fprintln(w, "No such process is running.")
		return
	}
	rows := [][]string{{"SESSION", "PID", "NAME", "KIND", "AGE", "PORTS", "STATE"}}
	for _, p := range l.Processes {
		age := ""
		if !p.StartedAt.IsZero() {
			age = model.Duration(max(time.Since(p.StartedAt), time.Second).Truncate(time.Second))
		}
		rows = append(rows, []string{p.Whose(l.Home), strconv.Itoa(p.PID), p.Name, string(p.Kind), age, p.PortWords(), p.StateWords()})
	}
	printTable(w, rows)
}

func (a *app) killCommand() *cobra.Command {
	action := &model.Action{Verb: model.Kill}
	cmd := a.sessionCommand(action, "kill SESSION...", "End sessions, with the processes below them",
		`Halt each session, and then end its agent and the processes below it: by SIGTERM, and
after 5 s by SIGKILL. What it has detached becomes a leftover, for reap --processes.
Where one process runs many sessions, only the session's commands are ended.`)
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.Flags().BoolVar(&action.DryRun, "dry-run", false, "only say what would be ended")
	return cmd
}
