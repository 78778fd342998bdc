package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/theme"
)

// question holds an Action, with the identities that were on screen, until the
// operator confirms it.
type question struct {
	action model.Action
	text   []line
	// yes is the key that confirms.
	yes string
}

func (c *console) ask(a model.Action, title, effect string) {
	c.question = &question{a, []line{say(theme.Warn, title), say(theme.Plain, effect)}, "y"}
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
	return c.send(q.action)
}

// answered is the end of an Action.
type answered struct {
	action model.Action
	result model.Result
}

// send hands an Action to the backend. Actions run in the order of their keys,
// so a disarm is never overtaken by the arm before it.
func (c *console) send(a model.Action) tea.Cmd {
	l := c.list()
	if r := l.selected(); r != nil && a.Verb == model.Reap {
		l.leaving = r.id
	}
	if len(a.Targets) > 0 {
		clear(l.marks)
	}
	c.message = say(theme.Muted, "Working...")
	return c.queue.add(func() tea.Msg { return answered{a, c.backend.Do(a)} })
}

// report words a result. The first failure is told in full.
func (c *console) report(a model.Action, res model.Result) line {
	failed := slices.DeleteFunc(slices.Clone(res.Outcomes), model.Outcome.OK)
	glyph, tone, words := c.theme.Yes, theme.Good, ""
	switch total := len(res.Outcomes); {
	case len(failed) > 0:
		glyph, tone, words = c.theme.No, theme.Bad, failed[0].Message
		if total > 1 {
			words = fmt.Sprintf("%s: %d of %d failed. %s", a.Verb, len(failed), total, words)
		}
	case a.Verb == model.Lockdown:
		words = "locked down. The Log view lists what was disarmed and cleared."
	case total <= 2:
		var all []string
		for _, o := range res.Outcomes {
			all = append(all, o.Message)
		}
		words = strings.Join(all, "; ")
	default:
		words = fmt.Sprintf("%s: all %d done. The Log view lists them.", a.Verb, total)
	}
	if len(res.Warnings) > 0 {
		tone, words = max(tone, theme.Warn), words+" ("+res.Warnings[0]+")"
	}
	if a.Verb == model.Pause && tone == theme.Good && len(c.gate().Recorders) == 0 {
		words += ". No recorder is attached: " + attachHint
	}
	return line{{glyph + " ", tone}, {c.tildes(words), tone}}
}
