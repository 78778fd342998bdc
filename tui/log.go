package tui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/theme"
)

// logView has a row for each entry at the end of the audit log.
type logView struct{ list }

func newLogView() *logView {
	return &logView{list{
		area: model.AreaLog, title: "Log", orders: []string{"newest", "oldest"},
		ownColumns: []column{
			{title: "TIME"},
			{title: "ACTION"},
			{title: "TARGET", least: 12},
			{title: "BY", spare: 1},
			{title: "OUTCOME"},
			{title: "CODE", least: 10, spare: 2},
		},
	}}
}

func (*logView) rows(h hostScene) []row {
	rows := banners(h, inArea(model.AreaLog))
	for _, e := range h.snap.Log {
		action, target, outcome := e.Action.Words(), cmp.Or(e.Name, h.tilde(e.Target)), outcomeLook(e.Outcome, h.glyphs).on(string(e.Outcome))
		actor, code := e.Actor(), cmp.Or(e.Limit(), wordsForCode(e.Code))
		if sender := e.Sender(); sender != "" {
			code = "from " + sender
		}
		if e.By == model.ViaKeeper {
			actor = "watcher"
		}
		rows = append(rows, row{
			id: fmt.Sprint(e.Time.UnixNano(), e.Target), name: action + " " + target, worst: outcome, at: e.Time,
			keywords: string(e.Action), ids: []string{e.Target},
			cells: []span{muted(clock(e.Time)), plain(action), plain(target), muted(actor), outcome, muted(code)},
			explain: func() (x explanation) {
				x.say(theme.Plain, fmt.Sprintf("%s %s, by %s: %s (%s).", action, target, e.Actor(), e.Outcome, cmp.Or(e.Limit(), e.Code)))
				x.note("Action", string(e.Action))
				x.note("Target", e.Target)
				x.note("Sender", e.Sender())
				x.note("Time", e.Time.Local().Format(time.RFC3339))
				return x
			},
		})
	}
	return rows
}

func (v *logView) arrange(_ scene, rows []row) []row {
	return sortRows(rows, func(a, b *row) int {
		if v.order == 0 {
			return b.at.Compare(a.at)
		}
		return a.at.Compare(b.at)
	})
}

func (*logView) empty(scene) []line {
	return []line{say(theme.Muted, "Nothing has been done yet. Every action is recorded here, whether by console, command line or ssh.")}
}

// recentActions is a heading and the last n entries, for room that the other views leave over.
func recentActions(h *host, n int, g *theme.Glyphs) (lines []line) {
	log := h.snap.Log
	lines = append(lines, say(theme.Muted, " RECENT"))
	for _, e := range slices.Backward(log[max(len(log)-n, 0):]) {
		outcome := outcomeLook(e.Outcome, g)
		lines = append(lines, line{
			muted(" " + e.Time.Local().Format(time.TimeOnly) + " "), {outcome.glyph, outcome.tone}, plain(" " + e.Action.Words() + ": " + cmp.Or(e.Name, h.tilde(e.Target))),
		})
	}
	return lines
}

func outcomeLook(s model.Status, g *theme.Glyphs) look {
	return cmp.Or(map[model.Status]look{
		model.Done:      {g.Yes, theme.Good},
		model.Unchanged: {g.None, theme.Muted},
		model.Refused:   {g.Alert, theme.Warn},
	}[s], look{g.No, theme.Bad})
}
