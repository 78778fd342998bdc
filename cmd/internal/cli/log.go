package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"interlock/model"
	"interlock/model/text"
)

// listFlags are those of a command that prints the end of a history.
type listFlags struct {
	lines  int
	since  time.Duration
	asJSON bool
}

func (f *listFlags) add(cmd *cobra.Command, lines int, linesHelp string) {
	cmd.Flags().IntVarP(&f.lines, "lines", "n", lines, linesHelp)
	cmd.Flags().DurationVar(&f.since, "since", 0, "only the entries of this last stretch of time, such as 2h")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "as JSON lines")
}

// check also lifts the default number of lines where only a time is given.
func (f *listFlags) check(cmd *cobra.Command) error {
	if f.lines < 0 {
		return usage("--lines must not be negative")
	}
	if f.lines == 0 || (f.since > 0 && !cmd.Flags().Changed("lines")) {
		f.lines = math.MaxInt
	}
	return positive(cmd, "since", f.since)
}

func (a *app) logCommand() *cobra.Command {
	var flags listFlags
	cmd := &cobra.Command{
		Use: "log [SESSION]", Short: "Print the audit log, oldest first", Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.complete(sessionNames),
		RunE: a.run(func(cmd *cobra.Command, args []string) error {
			if err := flags.check(cmd); err != nil {
				return err
			}
			action := model.Action{Verb: model.ListLog, Lines: flags.lines}
			if len(args) > 0 {
				action.Verb, action.Targets = model.ListSessionLog, targets(args)
			}
			return a.printLog(action, flags)
		}),
	}
	flags.add(cmd, 100, "how many of the latest entries; 0 for all, which is the default with --since")
	return a.withHosts(listOf, cmd)
}

// logLine is one line of `log --json`.
type logLine struct {
	model.Origin
	model.Entry
}

func (a *app) printLog(action model.Action, flags listFlags) error {
	all, err := a.list(action)
	if err != nil {
		return err
	}
	for i := range all.answers {
		l := &all.answers[i]
		l.Log = slices.DeleteFunc(l.Log, func(e model.Entry) bool { return flags.since > 0 && time.Since(e.Time) > flags.since })
	}
	if !flags.asJSON {
		none := "The audit log is empty."
		if flags.since > 0 || len(action.Targets) > 0 {
			none = "The audit log has no such entry."
		}
		a.printEach(all, func(l hostListing) { printEntries(a.out, l.Log, l.Home, none) })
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

func printEntries(w io.Writer, entries []model.Entry, home, none string) {
	if len(entries) == 0 {
		fmt.Fprintln(w, none)
		return
	}
	rows := [][]string{{"TIME", "ACTION", "TARGET", "NAME", "BY", "OUTCOME", "CODE"}}
	for _, e := range entries {
		if sender := e.Sender(); sender != "" {
			e.Code += ", from " + sender
		}
		e.Code = cmp.Or(e.Limit(), e.Code)
		rows = append(rows, []string{
			e.Time.Local().Format(time.DateTime), string(e.Action), text.Tilde(e.Target, home), e.Name, e.Actor(), string(e.Outcome), e.Code,
		})
	}
	printTable(w, rows)
}
