package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/theme"
)

func logView() view {
	return view{
		area: model.AreaLog, title: "Log",
		columns: []column{
			{title: "TIME"},
			{title: "ACTION"},
			{title: "TARGET", least: 12},
			{title: "BY", spare: 1},
			{title: "OUTCOME"},
			{title: "CODE", least: 10, spare: 2},
		},
		orders: []string{"newest", "oldest"},
		rows:   (*console).logRows,
		compare: func(order int, a, b *row) int {
			if order == 0 {
				a, b = b, a
			}
			return a.at.Compare(b.at)
		},
		empty: func(*console) []line {
			return []line{say(theme.Muted, "Nothing has been done yet. Every action is recorded here, whether by console, command line or ssh.")}
		},
	}
}

func (c *console) logRows(int) []row {
	var rows []row
	for _, e := range c.snap.Log {
		target, outcome := cmp.Or(e.Name, e.Target), c.statusCell(e.Outcome)
		rows = append(rows, row{
			id: fmt.Sprint(e.Time.UnixNano(), e.Target), name: string(e.Action) + " " + target, worst: outcome, keywords: e.Target, at: e.Time,
			cells: []span{muted(clock(e.Time)), plain(string(e.Action)), plain(target), muted(e.Actor()), outcome, muted(e.Code)},
			explain: func() (x explanation) {
				x.add(say(theme.Plain, fmt.Sprintf("%s %s, by %s: %s (%s).", e.Action, target, e.Actor(), e.Outcome, e.Code)))
				x.note("Target", e.Target)
				x.note("Time", e.Time.Local().Format(time.RFC3339))
				return x
			},
		})
	}
	return append(c.banners(func(p *model.Problem) bool { return p.Area == model.AreaLog }), rows...)
}

// recentActions is a heading and the last n entries, for room that the other
// views leave over.
func (c *console) recentActions(n int) (lines []line) {
	n = min(n, len(c.snap.Log))
	if n <= 0 || c.list().area == model.AreaLog {
		return nil
	}
	lines = append(lines, say(theme.Muted, " RECENT"))
	for _, e := range slices.Backward(c.snap.Log[len(c.snap.Log)-n:]) {
		outcome := c.statusCell(e.Outcome)
		outcome.text, _, _ = strings.Cut(outcome.text, " ")
		lines = append(lines, line{
			muted(" " + e.Time.Local().Format(time.TimeOnly) + " "), outcome, plain(" " + string(e.Action) + " " + cmp.Or(e.Name, e.Target)),
		})
	}
	return lines
}

func (c *console) statusCell(s model.Status) span {
	switch s {
	case model.Done:
		return state(c.theme.Yes, string(s), theme.Good)
	case model.Unchanged:
		return state(c.theme.None, string(s), theme.Muted)
	case model.Refused:
		return state(c.theme.Alert, string(s), theme.Warn)
	default:
		return state(c.theme.No, string(s), theme.Bad)
	}
}
