package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"interlock/model"
	"interlock/model/activity"
)

func (a *app) timelineCommand() *cobra.Command {
	var flags listFlags
	cmd := &cobra.Command{
		Use: "timeline SESSION", Short: "Print what a session has done, oldest first", Args: cobra.ExactArgs(1),
		Long: `Print what a session has done, oldest first: who began each turn, each tool call with
its command and outcome, how each turn ended, and what interlock did to the session.
It is read from the end of the agent's own transcript, and has no prompt and no reply.
It also works for a session that has died. Standard error says why entries may be missing.`,
		ValidArgsFunction: a.complete(sessionNames),
		RunE: a.run(func(cmd *cobra.Command, args []string) error {
			if err := flags.check(cmd); err != nil {
				return err
			}
			return a.printTimeline(model.Action{Verb: model.ListTimeline, Targets: targets(args), Lines: flags.lines, For: flags.since}, flags.asJSON)
		}),
	}
	flags.add(cmd, 50, fmt.Sprintf("how many of the latest entries; 0 for the most, %d, which is the default with --since", activity.MostEntries))
	return a.withHosts(listOf, cmd)
}

// timelineLine is one line of `timeline --json`.
type timelineLine struct {
	model.Origin
	activity.Entry
}

func (a *app) printTimeline(action model.Action, asJSON bool) error {
	all, err := a.list(action)
	if err != nil {
		return err
	}
	for i := range all.answers {
		l := &all.answers[i]
		l.Timeline = cmp.Or(l.Timeline, &activity.Timeline{})
		if l.Timeline.HasEarlier && action.Lines > activity.MostEntries {
			l.Timeline.Note(fmt.Sprintf("A timeline has at most %d entries, so earlier ones are missing.", activity.MostEntries))
		}
		for _, note := range l.Timeline.Notes {
			a.warn("%swarning: %s", hostPrefix(l.host, all.several), note)
		}
	}
	if !asJSON {
		a.printEach(all, func(l hostListing) { printTimelineTable(a.out, l.Timeline.Entries) })
		return all.failure
	}
	for _, l := range all.answers {
		for _, e := range l.Timeline.Entries {
			if err := writeJSON(a.out, timelineLine{model.Origin{Host: l.host}, e}, ""); err != nil {
				return err
			}
		}
	}
	return all.failure
}

func printTimelineTable(w io.Writer, entries []activity.Entry) {
	if len(entries) == 0 {
		fmt.Fprintln(w, "Nothing is on record.")
		return
	}
	rows := [][]string{{"TIME", "WHAT", "OUTCOME", "TOOK", "DETAIL"}}
	for _, e := range entries {
		l := model.DescribeEntry(e)
		rows = append(rows, []string{e.Time.Local().Format(time.DateTime), l.What, l.Outcome.Words, l.Took, l.Detail})
	}
	printTable(w, rows)
}
