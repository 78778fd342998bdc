package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/theme"
)

// hookIndex has each session's hooks, the worst first.
type hookIndex map[string][]*model.Hook

func indexHooks(s *model.Snapshot) hookIndex {
	index := hookIndex{}
	for i := range s.Hooks {
		index[s.Hooks[i].Session] = append(index[s.Hooks[i].Session], &s.Hooks[i])
	}
	for _, hooks := range index {
		slices.SortStableFunc(hooks, func(a, b *model.Hook) int { return cmp.Compare(b.Urgency(), a.Urgency()) })
	}
	return index
}

// worstFirst puts a warning on a declaration just after the results that need attention.
func worstFirst(a, b *model.Hook) int {
	rank := func(h *model.Hook) int {
		if hasOnlyWarning(h) {
			return 2*int(verdict.Warning) - 1
		}
		return 2 * int(h.Urgency())
	}
	return cmp.Compare(rank(b), rank(a))
}

func hasOnlyWarning(h *model.Hook) bool { return len(h.Findings) > 0 && !h.Verdict.Alarming() }

// declaredHook is one hook in every session that has it, the worst and then the latest first.
type declaredHook []*model.Hook

func declarationKey(h *model.Hook) string {
	if h.Reading || h.Overdue {
		return h.Name + "\n" + h.Session
	}
	return strings.Join([]string{h.Subject(), h.File, h.Command}, "\n") // An older host gives no id.
}

func groupByDeclaration(hooks []model.Hook) (groups []declaredHook) {
	indexOf := map[string]int{}
	for i := range hooks {
		key := declarationKey(&hooks[i])
		at, known := indexOf[key]
		if !known {
			at, indexOf[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], &hooks[i])
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *model.Hook) int { return cmp.Or(worstFirst(a, b), b.At.Compare(a.At)) })
	}
	return groups
}

func (d declaredHook) latest() time.Time {
	return slices.MaxFunc(d, func(a, b *model.Hook) int { return a.At.Compare(b.At) }).At
}

// where names the sessions that have the hook's worst result.
func (d declaredHook) where() string {
	alike := 0
	for _, h := range d {
		if h.Verdict == d[0].Verdict {
			alike++
		}
	}
	switch {
	case len(d) == 1:
		return d[0].SessionName
	case alike == len(d):
		return fmt.Sprint("all ", len(d))
	}
	return fmt.Sprintf("%d of %d", alike, len(d))
}

func hooksView() view {
	return view{
		area: model.AreaHooks, title: "Hooks",
		columns: []column{
			{title: "HOOK", least: 14},
			{title: "EVENT", least: 12, spare: 1},
			{title: "RESULT", least: 14},
			{title: "SESSIONS", least: 8},
			{title: "RECENT", spare: 3, quiet: true},
			{title: "DECLARED IN", least: 20, spare: 4, roomy: true, path: true},
			{title: "REASON", least: 16, spare: 2},
		},
		orders: []string{"urgency", "name", "newest"},
		rows:   (*console).hookRows,
		empty: func(*console) []line {
			return []line{
				say(theme.Strong, "No live session has hooks."), nil,
				say(theme.Plain, "The hooks of Claude Code, Codex and Gemini CLI appear here with no set-up. "+
					"To see every run of one, put `interlock hook run --` before its command."),
			}
		},
	}
}

func (c *console) hookRows(order int) []row {
	groups := groupByDeclaration(c.snap.Hooks)
	slices.SortStableFunc(groups, []func(a, b declaredHook) int{
		func(a, b declaredHook) int { return worstFirst(a[0], b[0]) },
		func(a, b declaredHook) int { return cmp.Compare(a[0].Name, b[0].Name) },
		func(a, b declaredHook) int { return b.latest().Compare(a.latest()) },
	}[order])
	rows, hasRow := make([]row, 0, len(groups)), map[*model.Problem]bool{}
	for _, group := range groups {
		r := c.hookRow(group)
		for _, p := range r.problems {
			hasRow[p] = true
		}
		rows = append(rows, r)
	}
	return append(c.banners(func(p *model.Problem) bool { return p.Area == model.AreaHooks && !hasRow[p] }), rows...)
}

func (c *console) hookRow(group declaredHook) row {
	worst := group[0]
	result, reason := c.resultCell(worst), worst.Reason
	if hasOnlyWarning(worst) {
		result, reason = state(c.theme.Alert, "warning", theme.Warn), worst.Findings[0].Message
	}
	r := row{
		id: declarationKey(worst), name: worst.Name, worst: result, hook: worst, explain: func() explanation { return c.explainHook(group) },
		cells: []span{
			plain(worst.Name), muted(worst.Event), result, plain(group.where()), plain(c.strip(worst)), muted(c.declaredIn(worst)), muted(c.tildes(reason)),
		},
	}
	keywords := []string{worst.Command}
	for _, h := range group {
		keywords = append(keywords, h.Session, h.SessionName)
		if p := c.hookProblem(h); p != nil && !slices.Contains(r.problems, p) {
			r.problems = append(r.problems, p)
		}
	}
	r.keywords = strings.Join(keywords, " ")
	return r
}

func (c *console) declaredIn(h *model.Hook) string {
	if h.Line == 0 {
		return c.tilde(h.File)
	}
	return fmt.Sprint(c.tilde(h.File), ":", h.Line)
}

func (c *console) hookProblem(h *model.Hook) *model.Problem {
	if !h.Verdict.Alarming() {
		return nil
	}
	id := h.ProblemID()
	if i := slices.IndexFunc(c.problems, func(p *model.Problem) bool { return p.ID == id }); i >= 0 {
		return c.problems[i]
	}
	return nil
}

func (c *console) verdictGlyph(w verdict.Word) (string, theme.Tone) {
	switch w.Severity() {
	case verdict.Fine:
		return c.theme.Yes, theme.Good
	case verdict.Unsure:
		return c.theme.Doubt, theme.Muted
	case verdict.Refusal:
		return c.theme.Paused, theme.Plain
	case verdict.Warning:
		return c.theme.Alert, theme.Bad
	default:
		return c.theme.No, theme.Bad
	}
}

func (c *console) resultCell(h *model.Hook) span {
	glyph, tone := c.verdictGlyph(h.Verdict)
	word := string(h.Verdict)
	switch p := c.hookProblem(h); {
	case h.Reading:
		word = "reading"
	case h.Overdue:
		word, tone = "unknown", theme.Warn
	case h.Disabled:
		glyph, word = c.theme.Off, "turned off"
	case h.Quiet():
		glyph, word = c.theme.None, "quiet"
	case p != nil && c.acked(p):
		tone = theme.Warn
	}
	if h.Verdict == verdict.Unverifiable {
		word = "UNVERIFIABLE"
	}
	return state(glyph, word, tone)
}

// strip is a glyph for each recent result, the latest last.
func (c *console) strip(h *model.Hook) (strip string) {
	for _, w := range h.Recent {
		glyph, _ := c.verdictGlyph(w)
		strip += glyph
	}
	return strip
}

// hooksCell is the session's worst result.
func (c *console) hooksCell(s *model.Session) span {
	hooks := c.hooks[s.ID]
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
	cell := c.resultCell(worst)
	switch {
	case worst.Verdict.Severity() > verdict.Unsure:
		cell.text += " " + worst.Name
		if alike > 1 {
			cell.text += fmt.Sprint(" +", alike-1)
		}
	case slices.ContainsFunc(hooks, func(h *model.Hook) bool { return h.Overdue }):
		cell = state(c.theme.Doubt, "unknown", theme.Warn)
	case slices.ContainsFunc(hooks, func(h *model.Hook) bool { return h.Reading }):
		cell = state(c.theme.Doubt, "reading", theme.Muted)
	case worst.Healthy:
		cell = state(c.theme.Yes, fmt.Sprint(healthy, " healthy"), theme.Good)
	case worst.Quiet():
		cell = state(c.theme.None, fmt.Sprint(alike, " quiet"), theme.Muted)
	case healthy > 0:
		cell.text += fmt.Sprintf(", %d healthy", healthy)
	}
	return cell
}

func (c *console) explainSessionHooks(e *explanation, s *model.Session) {
	const most = 6
	// Those that are merely quiet or pending are left to the Hooks view.
	telling := slices.DeleteFunc(slices.Clone(c.hooks[s.ID]), func(h *model.Hook) bool { return h.Verdict.Severity() == verdict.Unsure && !h.Overdue })
	for _, h := range telling[:min(len(telling), most)] {
		e.add(c.hookLine(h))
	}
	if len(telling) > most {
		e.add(say(theme.Muted, "Press 3 for "+text.Count(len(telling)-most, "more hook")+"."))
	}
}
