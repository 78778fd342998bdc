package tui

import (
	"cmp"
	"fmt"
	"slices"

	"interlock/model"
	"interlock/model/text"
	"interlock/theme"
)

// sessionsView has a row for each session.
type sessionsView struct {
	list
	// unfolded is set while the sessions that have ended are listed.
	unfolded bool
}

// The ways to sort sessions.
const (
	byNeed = iota
	byName
	byUrgency
	byProject
	byStart
)

func newSessionsView() *sessionsView {
	return &sessionsView{list: list{
		area: model.AreaSessions, title: "Sessions", ownColumns: sessionColumns,
		orders: []string{byNeed: "need", byName: "name", byUrgency: "urgency", byProject: "project", byStart: "start"},
	}}
}

func (v *sessionsView) rows(h hostScene) []row {
	rows := make([]row, 0, len(h.snap.Sessions)+1)
	if ended := h.snap.Totals().Ended; ended > 0 {
		rows = append(rows, v.foldRow(h, ended))
	}
	for i := range h.snap.Sessions {
		if s := &h.snap.Sessions[i]; !s.Ended() || v.unfolded || v.filter != "" {
			rows = append(rows, sessionRow{h, s}.row())
		}
	}
	return rows
}

func (v *sessionsView) arrange(s scene, rows []row) []row {
	// The first screen answers everything, so its line stands for the other views' problems too.
	return sortRows(append(rows, problemsLine(s)...), v.compare)
}

// compare leaves rows that are alike as they come, which is by host and name.
func (v *sessionsView) compare(a, b *row) int {
	switch v.order {
	case byNeed:
		return compareNeed(a, b)
	case byUrgency:
		return cmp.Or(
			trueFirst(a.session.Risky(), b.session.Risky()), trueFirst(a.worst.tone == theme.Bad, b.worst.tone == theme.Bad),
			compareNeed(a, b), trueFirst(a.session.Armed, b.session.Armed), cmp.Compare(b.worst.tone, a.worst.tone))
	case byProject:
		return cmp.Compare(a.session.Cwd, b.session.Cwd)
	case byStart:
		return b.session.StartedAt.Compare(a.session.StartedAt)
	}
	return 0
}

// compareNeed puts first the rows that call for the operator.
func compareNeed(a, b *row) int {
	if rowCalls(a) && rowCalls(b) {
		return model.CompareNeed(a.session, b.session)
	}
	return trueFirst(rowCalls(a), rowCalls(b))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// rowCalls reports whether a session needs the operator, or has finished unseen. It is false on
// a host that cannot be reached, since nothing shows that this is still so.
func rowCalls(r *row) bool {
	return r.session != nil && (r.session.NeedsYou() || r.session.Unseen) && !r.host.old()
}

// nextWaitingKey works in every view. show brings this one to the screen.
func (v *sessionsView) nextWaitingKey(s scene, onScreen bool, show func()) binding {
	waiting := s.overall.NeedYou + s.overall.Unseen
	there := onScreen && waiting == 1 && v.selected() != nil && rowCalls(v.selected())
	return binding{
		Binding: keys("n", "go to the next session that needs you, or that is done", "n"), hint: "next waiting", leads: true, pointless: there,
		press: change(func() {
			show()
			rebuild(v, s)
			if !v.selectNextWaiting() {
				v.setFilter("")
				v.selectNextWaiting()
			}
		}),
	}.disabledIf(waiting == 0, "No session is waiting for you.")
}

// selectNextWaiting reports whether there is such a session among the rows shown.
func (v *sessionsView) selectNextWaiting() bool {
	for step := range len(v.shown) {
		if at := (v.index + 1 + step) % len(v.shown); rowCalls(&v.shown[at]) {
			v.moveTo(at)
			return true
		}
	}
	return false
}

func (v *sessionsView) foldRow(h hostScene, ended int) row {
	glyph, press := h.glyphs.Closed, "Press Enter to list them."
	if v.unfolded {
		glyph, press = h.glyphs.Open, "Press Enter to hide them."
	}
	return row{
		id: "ended", banner: true, folds: true, place: last, cells: []span{state(glyph, fmt.Sprint(ended, " ended"), theme.Muted)},
		enter: change(func() { v.unfolded, v.current = !v.unfolded, false }),
		explain: func() (e explanation) {
			e.say(theme.Plain, "Sessions that have ended left "+text.Count(ended, "arm file")+" behind. These arm nothing.")
			e.say(theme.Plain, press)
			e.suggest("Press R to clean them all up.")
			return e
		},
	}
}

func (*sessionsView) empty(s scene) []line {
	text := []line{say(theme.Strong, "No agent sessions are running."), say(theme.Plain, "Looked in:")}
	for _, dir := range s.local().snap.Searched {
		text = append(text, line{blank(2), muted(s.local().tilde(dir))})
	}
	agents := cmp.Or(s.listAgents("or", func(a model.AgentName) string { return "`" + a.Command + "`" }), "an agent")
	return slices.Concat(text, []line{
		nil,
		say(theme.Plain, "Start "+agents+" in another terminal and it appears here at once. "+
			"For a profile that is kept in a folder of its own, add that folder to claude_dirs in config.toml. "+
			"`interlock --demo` shows this screen in use."),
		nil, say(theme.Muted, aboutArming),
	})
}
