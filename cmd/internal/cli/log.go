package cli

import (
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"interlock/model"
	"interlock/model/text"
)

func (a *app) logCommand() *cobra.Command {
	var lines int
	var asJSON bool
	cmd := &cobra.Command{
		Use: "log", Short: "Print the audit log, oldest first", Args: cobra.NoArgs,
		RunE: a.run(func(*cobra.Command, []string) error {
			switch {
			case lines < 0:
				return usage("--lines must not be negative")
			case lines == 0:
				lines = math.MaxInt
			}
			return a.printLog(lines, asJSON)
		}),
	}
	cmd.Flags().IntVarP(&lines, "lines", "n", 100, "how many of the latest entries; 0 for all")
	cmd.Flags().BoolVar(&asJSON, "json", false, "as JSON lines")
	return a.withHosts(listOf, cmd)
}

// logLine is one line of `log --json`.
type logLine struct {
	model.Origin
	model.Entry
}

func (a *app) printLog(lines int, asJSON bool) error {
	all, err := a.list(model.Action{Verb: model.ListLog, Lines: lines})
	if err != nil {
		return err
	}
	if !asJSON {
		a.printEach(all, func(l hostListing) { printEntries(a.out, l.Log, l.Home) })
		return all.failure
	}
	for _, l := range all.answers {
		for _, e := range l.Log {
			if err := writeJSON(a.out, logLine{model.Origin{Host: l.host}, e}, ""); err != nil {
				return err
			}
		}
	}
	return all.failure
}

func printEntries(w io.Writer, entries []model.Entry, home string) {
	if len(entries) == 0 {
		fmt.Fprintln(w, "The audit log is empty.")
		return
	}
	rows := [][]string{{"TIME", "ACTION", "TARGET", "NAME", "BY", "OUTCOME", "CODE"}}
	for _, e := range entries {
		rows = append(rows, []string{
			e.Time.Local().Format(time.DateTime), string(e.Action), text.Tilde(e.Target, home), e.Name, e.Actor(), string(e.Outcome), e.Code,
		})
	}
	printTable(w, rows)
}
