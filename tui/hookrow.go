package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/theme"
)

// hookWords words the hooks of one host: here for tables, and in hookdetails.go for the pane.
type hookWords struct{ hostScene }

func (w hookWords) row(group declaredHook) row {
	worst := group[0]
	result, reason := w.resultCell(worst), worst.Reason
	if hasOnlyWarning(worst) {
		result, reason = state(w.glyphs.Alert, "warning", theme.Warn), worst.Findings[0].Message
	}
	r := row{
		id: declarationKey(worst), name: worst.Name, worst: result, hook: worst, explain: func() explanation { return w.explain(group) },
		cells: []span{
			plain(worst.Name), muted(worst.Event), result, plain(group.where()), plain(w.strip(worst)), muted(w.declaredIn(worst)), muted(w.tildes(reason)),
		},
	}
	keywords := []string{worst.Command}
	for _, h := range group {
		keywords = append(keywords, h.SessionName)
		r.ids = append(r.ids, h.Session)
		if p := w.hookProblem(h); p != nil && !slices.Contains(r.problems, p) {
			r.problems = append(r.problems, p)
		}
	}
	r.keywords = strings.Join(keywords, " ")
	return r
}

func (w hookWords) declaredIn(h *model.Hook) string {
	if h.Line == 0 {
		return w.tilde(h.File)
	}
	return fmt.Sprint(w.tilde(h.File), ":", h.Line)
}

func (w hookWords) hookProblem(h *model.Hook) *model.Problem {
	if !h.Verdict.Alarming() {
		return nil
	}
	id := h.ProblemID()
	if i := slices.IndexFunc(w.problems, func(p *model.Problem) bool { return p.ID == id }); i >= 0 {
		return w.problems[i]
	}
	return nil
}

func (w hookWords) verdictLook(word verdict.Word) look {
	return cmp.Or(map[verdict.Severity]look{
		verdict.Fine:    {w.glyphs.Yes, theme.Good},
		verdict.Unsure:  {w.glyphs.Doubt, theme.Muted},
		verdict.Refusal: {w.glyphs.Paused, theme.Plain},
		verdict.Warning: {w.glyphs.Alert, theme.Bad},
	}[word.Severity()], look{w.glyphs.No, theme.Bad})
}

func (w hookWords) resultCell(h *model.Hook) span {
	l, word := w.verdictLook(h.Verdict), string(h.Verdict)
	switch p := w.hookProblem(h); {
	case h.Reading:
		word = "reading"
	case h.Overdue:
		word, l.tone = "unknown", theme.Warn
	case h.Disabled:
		l.glyph, word = w.glyphs.Off, "turned off"
	case h.Quiet():
		l.glyph, word = w.glyphs.None, "quiet"
	case p != nil && w.silenced[p]:
		l.tone = theme.Warn
	}
	if h.Verdict == verdict.Unverifiable {
		word = "UNVERIFIABLE"
	}
	return l.on(word)
}

// strip is a glyph for each recent result, the latest last.
func (w hookWords) strip(h *model.Hook) (strip string) {
	for _, word := range h.Recent {
		strip += w.verdictLook(word).glyph
	}
	return strip
}

// sessionCell is the session's worst result.
func (w hookWords) sessionCell(s *model.Session) span {
	hooks := w.hooks[s.ID]
	if len(hooks) == 0 {
		return span{}
	}
	worst, alike, healthy := hooks[0], 0, 0
	for _, h := range hooks {
		if h.Urgency() == worst.Urgency() {
			alike++
		}
		if h.Healthy {
			healthy++
		}
	}
	cell := w.resultCell(worst)
	switch {
	case worst.Verdict.Severity() > verdict.Unsure:
		cell.text += " " + worst.Name
		if alike > 1 {
			cell.text += fmt.Sprint(" +", alike-1)
		}
	case slices.ContainsFunc(hooks, func(h *model.Hook) bool { return h.Overdue }):
		cell = state(w.glyphs.Doubt, "unknown", theme.Warn)
	case slices.ContainsFunc(hooks, func(h *model.Hook) bool { return h.Reading }):
		cell = state(w.glyphs.Doubt, "reading", theme.Muted)
	case worst.Healthy:
		cell = state(w.glyphs.Yes, fmt.Sprint(healthy, " healthy"), theme.Good)
	case worst.Quiet():
		cell = state(w.glyphs.None, fmt.Sprint(alike, " quiet"), theme.Muted)
	case healthy > 0:
		cell.text += fmt.Sprintf(", %d healthy", healthy)
	}
	return cell
}

func (w hookWords) explainSession(e *explanation, s *model.Session) {
	const most = 6
	// Those that are merely quiet or pending are left to the Hooks view.
	telling := slices.DeleteFunc(slices.Clone(w.hooks[s.ID]), func(h *model.Hook) bool { return h.Verdict.Severity() == verdict.Unsure && !h.Overdue })
	for _, h := range telling[:min(len(telling), most)] {
		e.add(w.hookLine(h))
	}
	if len(telling) > most {
		e.say(theme.Muted, "Press 3 for "+text.Count(len(telling)-most, "more hook")+".")
	}
}
