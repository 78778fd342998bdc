package tui

import (
	"cmp"
	"fmt"

	"interlock/model"
	"interlock/model/text"
	"interlock/theme"
)

// problemsView lists every problem of every host. It has no tab: Enter on the line of
// problems opens it.
type problemsView struct{ list }

func newProblemsView() *problemsView {
	return &problemsView{list{title: "Problems", ownColumns: []column{{title: "ABOUT", spare: 1}, {title: "PROBLEM", least: 40, long: true}}}}
}

func (*problemsView) rows(h hostScene) (rows []row) {
	for _, p := range h.problems {
		r := problemRow(h, p)
		r.name, r.worst, r.target = text.Cut(h.tildes(p.Message), 60), state(h.glyphs.Alert, string(p.Area), r.cells[0].tone), p.Target()
		r.cells, r.banner, r.place = []span{muted(string(p.Area)), r.cells[0]}, false, middle
		if h.silenced[p] {
			r.place = last
		} else if hasNoRow(p) {
			r.place = first
		}
		rows = append(rows, r)
	}
	return rows
}

func (*problemsView) empty(scene) []line {
	return []line{say(theme.Plain, "No problem is left. Press Esc to go back.")}
}

// problemRow is a banner for one problem. A silenced one loses its colour.
func problemRow(h hostScene, p *model.Problem) row {
	banner := state(h.glyphs.Alert, h.tildes(p.Message), theme.Bad)
	if h.silenced[p] {
		banner = state(h.glyphs.Alert, "silenced: "+h.tildes(p.Message), theme.Muted)
	}
	return row{
		id: "problem " + p.ID, banner: true, place: first, cells: []span{banner}, name: p.Code, keywords: p.Code, ids: []string{p.ID},
		problems: []*model.Problem{p},
		explain: func() (e explanation) {
			explainProblem(&e, h, p)
			e.note("Problem", p.ID)
			return e
		},
	}
}

// banners are rows for the problems that wanted picks, to stand above a view's own rows.
func banners(h hostScene, wanted func(*model.Problem) bool) (rows []row) {
	for _, p := range h.problems {
		if wanted(p) {
			rows = append(rows, problemRow(h, p))
		}
	}
	return rows
}

func inArea(area model.Area) func(*model.Problem) bool {
	return func(p *model.Problem) bool { return p.Area == area }
}

// problemsLine stands for all problems in one row, which names the first of them. If all
// are silenced it moves to the end of the table, and if there are none it is left out.
func problemsLine(s scene) []row {
	count, silenced := s.total(func(h *host) int { return len(h.snap.Problems) }), s.total(func(h *host) int { return len(h.snap.Acked) })
	open := func() intent { return cover{newProblemsView()} }
	if count == 0 && silenced == 0 {
		return nil
	}
	if count == 0 {
		return []row{{
			id: "problems", banner: true, place: last, host: s.local(), enter: open,
			cells:   []span{state(s.glyphs.Closed, text.Count(silenced, "silenced problem"), theme.Muted)},
			explain: explainWith("A problem that you have silenced stays so until it changes. Press Enter to list them."),
		}}
	}
	h, p := leadingProblem(s)
	r := problemRow(hostScene{s, h}, p)
	r.host = h
	if h.remote() {
		attribute(&r, s)
	}
	explain := r.explain
	r.id, r.place, r.enter = "problems", pinned, open
	if count > 1 {
		r.aside = muted(fmt.Sprint("and ", count-1, " more"))
	}
	r.explain = func() explanation {
		e := explain()
		e.say(theme.Plain, "Press Enter to list all problems.")
		return e
	}
	return []row{r}
}

// hasNoRow reports whether no session's row shows the problem.
func hasNoRow(p *model.Problem) bool { return p.Session == "" || p.Code == model.DisarmOwed.Code }

// leadingProblem is the first that has no row, or else the first of all.
func leadingProblem(s scene) (leadingHost *host, leading *model.Problem) {
	for _, h := range s.hosts {
		for _, p := range h.problems[:len(h.snap.Problems)] {
			if hasNoRow(p) {
				return h, p
			}
			leadingHost, leading = cmp.Or(leadingHost, h), cmp.Or(leading, p)
		}
	}
	return leadingHost, leading
}

// problemTarget addresses a problem of h.
func (h *host) problemTarget(p *model.Problem) model.Target {
	t := p.Target()
	t.Host = h.link.Name
	return t
}

func explainProblem(e *explanation, h hostScene, p *model.Problem) {
	e.say(theme.Bad, h.tildes(p.Message))
	e.add(say(theme.Plain, p.Advice))
	explainSilence(e, h, p)
}

const silenceStep = "Press x to silence this."

// explainSilence ends the latest paragraph with how to silence p, or for how long it is so.
func explainSilence(e *explanation, h hostScene, p *model.Problem) {
	if !h.silenced[p] {
		e.suggest(silenceStep)
		return
	}
	term := "until it changes"
	if !p.Until.IsZero() {
		term = "for " + model.Minutes(p.Until.Sub(h.now)) + " more"
	}
	e.say(theme.Muted, "Silenced "+term+".")
}

// marksOf addresses what the rows show only until the operator has seen it.
func marksOf(rows []*row) (targets []model.Target) {
	for _, r := range rows {
		if r.session != nil {
			for _, mark := range r.session.Marks() {
				targets = append(targets, r.host.problemTarget(&mark))
			}
		}
	}
	return targets
}

func silenceKey(l *list) binding {
	var targets []model.Target
	for _, r := range l.chosen() {
		for _, p := range r.problems {
			if !r.host.silenced[p] {
				targets = append(targets, r.host.problemTarget(p))
			}
		}
	}
	hint := "silence"
	// A mark goes first and alone, so that no problem is silenced along with a finished turn.
	if marks := marksOf(l.chosen()); len(marks) > 0 {
		targets, hint = marks, "seen"
	}
	return binding{
		Binding: keys("x", "mark a finished turn, a refusal or a death as seen; or silence a problem until it changes", "x"), hint: hint, leads: hint == "seen", acts: true,
		press: func() intent { return send{action: model.Action{Verb: model.Acknowledge, Targets: targets}} },
	}.disabledIf(len(targets) == 0, "No problem is selected.")
}
