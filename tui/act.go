package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/text"
	"interlock/theme"
)

// question holds an Action, with the identities that were on screen, until the
// operator confirms it.
type question struct {
	// parts are the action, split by host.
	parts []model.Action
	text  []line
	// yes is the key that confirms.
	yes string
}

func (c *console) ask(a model.Action, title, effect string) {
	c.question = &question{c.route(a), []line{say(theme.Warn, title), say(theme.Plain, effect)}, "y"}
	c.pager = nil
}

// answer takes any key but the one as no.
func (c *console) answer() tea.Cmd {
	q := c.question
	c.question = nil
	if strings.ToLower(c.pressed) != q.yes {
		c.message = say(theme.Muted, "Cancelled. Nothing was changed.")
		return nil
	}
	return c.dispatch(q.parts)
}

// request is an action under way, with the answers so far.
type request struct {
	verb    model.Verb
	waiting int // hosts
	result  model.Result
}

// answered is one host's answer to a request.
type answered struct {
	*request
	host   string
	result model.Result
}

func (c *console) send(a model.Action) tea.Cmd { return c.dispatch(c.route(a)) }

// dispatch hands actions to the backend. The queue keeps their order where it
// matters, so a disarm is never overtaken by the arm before it.
func (c *console) dispatch(parts []model.Action) tea.Cmd {
	l, e := c.list(), &request{waiting: len(parts)}
	var cmds []tea.Cmd
	for _, a := range parts {
		if r := l.selected(); r != nil && a.Verb == model.Reap {
			l.leaving = r.id
		}
		e.verb = a.Verb
		if len(a.Targets) > 0 {
			clear(l.marks)
		}
		cmds = append(cmds, c.queue.add(a, func() tea.Msg { return answered{e, a.Host, c.backend.Do(a)} }))
	}
	c.message = say(theme.Muted, "Working...")
	return tea.Batch(cmds...)
}

func (c *console) hear(a answered) {
	e := a.request
	for _, o := range a.result.Outcomes {
		if a.host != "" && !strings.Contains(o.Message, a.host) {
			o.Message = a.host + ": " + o.Message
		}
		e.result.Add(o)
	}
	e.result.Warnings = append(e.result.Warnings, a.result.Warnings...)
	e.waiting--
	c.message = c.report(e)
}

// report words a request's result. The first failure is told in full, and every
// host that did not answer is named.
func (c *console) report(e *request) line {
	res := e.result
	failed := slices.DeleteFunc(slices.Clone(res.Outcomes), model.Outcome.OK)
	var unreached, messages []string
	for _, o := range res.Outcomes {
		messages = append(messages, o.Message)
		if o.Code == model.CodeUnreachable || o.Code == model.CodeUnknown {
			unreached = append(unreached, o.Target)
		}
	}
	glyph, tone, words := c.theme.Yes, theme.Good, ""
	switch total := len(res.Outcomes); {
	case len(failed) > 0:
		glyph, tone, words = c.theme.No, theme.Bad, failed[0].Message
		if len(unreached) > 1 || (len(unreached) == 1 && failed[0].Target != unreached[0]) {
			words = "No answer from " + strings.Join(unreached, ", ") + ". " + words
		}
		if total > 1 {
			words = fmt.Sprintf("%s: %d of %d failed. %s", e.verb, len(failed), total, words)
		}
	case e.waiting > 0:
		return say(theme.Muted, "Working... waiting for "+text.Count(e.waiting, "host"))
	case e.verb == model.Lockdown:
		words = "locked down. The Log view lists what was disarmed and cleared."
	case total <= 2:
		words = strings.Join(messages, "; ")
	default:
		words = fmt.Sprintf("%s: all %d done. The Log view lists them.", e.verb, total)
	}
	if len(res.Warnings) > 0 {
		tone, words = max(tone, theme.Warn), words+" ("+res.Warnings[0]+")"
	}
	if e.verb == model.Pause && tone == theme.Good && len(c.gate().Recorders) == 0 {
		words += ". No recorder is attached: " + attachHint
	}
	return line{{glyph + " ", tone}, {c.tildes(words), tone}}
}

// jumped is the end of a jump to a tmux pane.
type jumped struct {
	words string
	err   error
}

func (c *console) jumpToPane() tea.Cmd {
	session := *c.list().selected().session
	return func() tea.Msg {
		words, err := c.jump(session)
		return jumped{words, err}
	}
}

func (c *console) whyNoJump() string {
	switch r := c.list().selected(); {
	case r == nil || r.session == nil || r.session.Tmux == "":
		return "No session that runs in tmux is selected."
	case r.host.link.Name != "" || c.jump == nil:
		return "Its pane, " + r.session.Tmux + ", is not on this machine."
	}
	return ""
}
