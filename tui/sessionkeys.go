package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/text"
)

func sessionKeys() []binding {
	const area = model.AreaSessions
	return []binding{
		{
			Binding: keys("a", "arm: accept pushed instructions (asks first)", "a"), hint: "arm", area: area, acts: true,
			why: needsSession, run: do((*console).askArm),
		},
		{
			Binding: keys("d", "disarm: withdraw your consent to pushed instructions", "d"), hint: "disarm", area: area, acts: true,
			why: needsSession,
			run: func(c *console) tea.Cmd { return c.send(c.actionOnChosen(model.Disarm)) },
		},
		{
			Binding: keys("D", "disarm every session, on every host", "D"), area: area, acts: true,
			run: func(c *console) tea.Cmd { return c.send(model.Action{Verb: model.Disarm, All: true}) },
		},
		{
			Binding: keys("u", "remove the override, so that auto_arm decides (asks first)", "u"), area: area, acts: true,
			why: needsSession, run: do((*console).askReset),
		},
		{
			Binding: keys("r", "reap a stale arm file, or an unreadable one (asks first)", "r"), hint: "reap", area: area, acts: true,
			why: func(c *console) string {
				if r := c.list().selected(); r != nil && r.fold {
					return ""
				}
				return unless(len(c.reapable()) > 0, "Only a stale or unreadable arm file can be reaped.")
			},
			run: (*console).reap,
		},
		{
			Binding: keys("R", "reap all stale files (asks first)", "R"), area: area, acts: true,
			run: do((*console).askReapAll),
		},
		{
			Binding: keys("t", "jump to the session's tmux pane", "t"), hint: "tmux", area: area,
			why: (*console).whyNoJump, run: (*console).jumpToPane,
		},
	}
}

func needsSession(c *console) string {
	return unless(len(c.chosenSessions()) > 0, "No session is selected.")
}

func (c *console) chosenSessions() []*row {
	return slices.DeleteFunc(c.list().chosen(), func(r *row) bool { return r.session == nil })
}

func (c *console) reapable() []*row {
	return slices.DeleteFunc(c.chosenSessions(), func(r *row) bool { return !r.session.Stale && !unreadable(r) })
}

func unreadable(r *row) bool { return r.session.Consent == consent.Unreadable }

func (c *console) actionOnChosen(verb model.Verb) model.Action {
	return actionOn(verb, c.chosenSessions())
}

func actionOn(verb model.Verb, rows []*row) model.Action {
	a := model.Action{Verb: verb}
	for _, r := range rows {
		a.Targets = append(a.Targets, r.target)
	}
	return a
}

// names says which rows a question is about.
func names(rows []*row, noun string) string {
	if len(rows) == 1 {
		return rows[0].name
	}
	var some []string
	for _, r := range rows[:min(len(rows), 5)] {
		some = append(some, r.name)
	}
	if len(rows) > len(some) {
		some = append(some, "...")
	}
	return fmt.Sprintf("%s (%s)", text.Count(len(rows), noun), strings.Join(some, ", "))
}

func (c *console) askArm() {
	rows := c.chosenSessions()
	effect := "They will accept pushed instructions until you disarm them or they end."
	if len(rows) == 1 {
		effect = "It will accept pushed instructions in " + c.tilde(rows[0].session.Cwd) + " until you disarm it or it ends."
	}
	c.ask(actionOn(model.Arm, rows), "Arm "+names(rows, "session")+"?", effect)
}

func (c *console) askReset() {
	rows := c.chosenSessions()
	c.ask(actionOn(model.Reset, rows), "Remove the override of "+names(rows, "session")+"?", autoArmEffect(rows))
}

func autoArmEffect(rows []*row) string {
	if slices.ContainsFunc(rows, func(r *row) bool { return r.session.AutoArm || r.session.Cwd == "" || len(r.problems) > 0 }) {
		return "Where auto_arm is on, this arms the session."
	}
	return "auto_arm is off there, so this arms nothing."
}

func (c *console) reap() tea.Cmd {
	rows := c.reapable()
	a := actionOn(model.Reap, rows)
	switch {
	case len(rows) == 0:
		c.askReapAll()
	case slices.ContainsFunc(rows, unreadable):
		a.Force = true
		c.ask(a, "Remove the arm file of "+names(rows, "session")+"?", "An unreadable file may be a disarm. "+autoArmEffect(rows))
	default:
		return c.send(a)
	}
	return nil
}

func (c *console) askReapAll() {
	c.ask(model.Action{Verb: model.Reap}, "Reap "+text.Count(c.total(func(h *host) int { return h.totals.Stale }), "stale file")+c.everywhere()+"?",
		"pad's records and the halts of ended sessions go too, and old temporary files. Unreadable files, and files in force, are kept.")
}
