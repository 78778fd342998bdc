package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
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
		slices.SortStableFunc(hooks, worstFirst)
	}
	return index
}

func worstFirst(a, b *model.Hook) int { return cmp.Compare(b.Urgency(), a.Urgency()) }

func hooksView() view {
	return view{
		area: model.AreaHooks, title: "Hooks",
		columns: []column{
			{title: "SESSION", least: 8},
			{title: "HOOK", least: 14},
			{title: "EVENT", least: 12, spare: 1},
			{title: "RESULT", least: 14},
			{title: "EXIT", spare: 3},
			{title: "TOOK", spare: 4},
			{title: "RECENT", spare: 2},
			{title: "REASON", least: 20, spare: 5},
		},
		orders: []string{"urgency", "session", "newest"},
		rows:   (*console).hookRows,
		empty: func(*console) []line {
			return []line{
				say(theme.Strong, "No live session has hooks."), nil,
				say(theme.Plain, "Claude Code's hooks appear here with no set-up. To see those of Codex or Gemini CLI, "+
					"put `interlock hook run --` before their commands."),
			}
		},
	}
}

func (c *console) hookRows(order int) []row {
	// A failing hook is a row here, and needs no banner.
	rows := c.banners(func(p *model.Problem) bool { return p.Area == model.AreaHooks && p.Code != model.HookFailing.Code })
	hooks := make([]*model.Hook, len(c.snap.Hooks))
	for i := range hooks {
		hooks[i] = &c.snap.Hooks[i]
	}
	slices.SortStableFunc(hooks, []func(a, b *model.Hook) int{
		worstFirst,
		func(a, b *model.Hook) int { return cmp.Compare(a.SessionName, b.SessionName) },
		func(a, b *model.Hook) int { return b.At.Compare(a.At) },
	}[order])
	for _, h := range hooks {
		result := c.resultCell(h)
		r := row{
			id: strings.Join([]string{h.Session, h.Subject(), h.Command}, "\n"), name: h.Name + " " + h.SessionName, worst: result,
			keywords: h.Session + " " + h.Command, explain: func() explanation { return c.explainHook(h) },
			cells: []span{
				plain(h.SessionName), plain(h.Name), muted(h.Event), result,
				muted(cmp.Or(exitStatus(h), c.theme.None)), muted(cmp.Or(took(h), c.theme.None)), plain(c.strip(h)), muted(c.tildes(h.Reason)),
			},
		}
		if p := c.hookProblem(h); p != nil {
			r.problems = []*model.Problem{p}
		}
		rows = append(rows, r)
	}
	return rows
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

func exitStatus(h *model.Hook) string {
	if h.Exit == nil {
		return ""
	}
	return strconv.Itoa(*h.Exit)
}

func took(h *model.Hook) string {
	d := time.Duration(h.DurationMS) * time.Millisecond
	if d == 0 {
		return ""
	}
	if d > time.Second {
		d = d.Round(100 * time.Millisecond)
	}
	return d.String()
}

func (c *console) hookLine(h *model.Hook) line {
	where := h.Name
	if h.Event != "" {
		where += " (" + h.Event + ")"
	}
	return line{c.resultCell(h), plain(" " + where + ": " + c.tildes(cmp.Or(h.Reason, "no reason given")))}
}

func (c *console) explainHook(h *model.Hook) (e explanation) {
	result := c.resultCell(h)
	e.add(say(result.tone, c.hookLine(h).String()))
	advice := meaning(h)
	if p := c.hookProblem(h); p != nil {
		advice += " " + c.ackHint(p)
	}
	e.add(say(theme.Plain, advice))
	if h.Said.Count > 1 {
		e.add(say(theme.Warn, "Its output held "+text.Count(h.Said.Count, "verdict")+"."))
	}
	yes := map[bool]string{true: "yes", false: "no"}
	e.note("Session", h.SessionName)
	e.note("Result", string(h.Verdict))
	e.note("When", clock(h.At))
	e.note("Exit", exitStatus(h))
	e.note("Took", took(h))
	e.note("Detail", h.Said.Detail)
	e.note("Recent", c.strip(h))
	e.note("Command", h.Command)
	e.note("Matcher", h.Matcher)
	e.note("Declared", c.tilde(h.File))
	e.note("Wrapped", yes[h.Wrapped])
	e.note("Owes", yes[h.Owes])
	return e
}

// meaning says what a result stands for, and what to do about it.
func meaning(h *model.Hook) string {
	if h.Quiet() {
		return "It owes no verdict, so it counts as neither healthy nor failing."
	}
	return cmp.Or(map[verdict.Word]string{
		verdict.Healthy:      "Its own check passed, and it exited 0.",
		verdict.CannotJudge:  "It has no evidence either way, which is often routine.",
		verdict.Pending:      "It is too early to tell, or its runs cannot be seen.",
		verdict.Blocked:      "Exit 2 is how a hook refuses an action. A shell also exits 2 on a syntax error.",
		verdict.Mute:         "The hook says that this session will receive nothing.",
		verdict.Unwakeable:   "The hook says that this session is bound to a dead process.",
		verdict.Unverifiable: "The hook cannot check from this host that the session lives.",
		verdict.Failed:       "The agent carried on without it. Check its command.",
		verdict.Timeout:      "The agent stopped it and carried on. Speed it up, or raise its timeout.",
		verdict.Missing:      "It owes a verdict and none came. Check its command, and that the agent was not started with --bare or --safe-mode.",
	}[h.Verdict], "interlock does not know this word, so it does not count as healthy.")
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
	hooks := c.hooks[s.ID]
	shown := 0
	for ; shown < min(len(hooks), most) && !hooks[shown].Quiet(); shown++ {
		e.add(c.hookLine(hooks[shown]))
	}
	if rest := len(hooks) - shown; rest > 0 && shown > 0 {
		e.add(say(theme.Muted, "Press 3 for "+text.Count(rest, "more hook")+"."))
	}
}
