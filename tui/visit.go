package tui

// This file has the key that takes the operator to a session.

import (
	"cmp"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/text"
	"interlock/theme"
)

// Trip is what is left to do for the operator to be at a session. The zero value is nothing.
type Trip struct {
	// Program, if set, shows the session. The console comes back when it ends.
	Program Editor
	// Quits is set if the console stands in the way, as in a popup.
	Quits bool
}

// trip is a Trip to one session, or the reason why it has failed.
type trip struct {
	Trip
	target model.Target
	name   string
	// said is the report of its success.
	said string
	err  error
}

// visitKey is for a row that may be nil.
func visitKey(s scene, r *row) binding {
	b := binding{
		Binding: keys("t", "go to the session: to its tmux pane, its background job or its terminal, on any host", "t"),
		hint:    "go there", leads: true, disabled: "No session is selected.",
	}
	if r == nil || r.session == nil {
		return b
	}
	b.disabled = whyNoVisit(s, r.host, r.session)
	b.press = func() intent {
		session, t := *r.session, trip{target: r.host.targetOf(r.session), name: r.name}
		return start{inBackground(func() tea.Msg {
			if s.terminal.Visit != nil {
				t.Trip, t.err = s.terminal.Visit(t.target)
			} else {
				t.said, t.err = s.terminal.Jump(session)
			}
			return t
		})}
	}
	return b
}

func whyNoVisit(s scene, h *host, session *model.Session) string {
	switch {
	case h.snap.Demo:
		return "The demo's agents are made up, so there is nowhere to go."
	case h.old():
		return h.label() + " is unreachable."
	case s.terminal.Visit != nil:
		return session.WhyNoWay()
	case s.terminal.Jump == nil || h.remote() || session.Tmux == "":
		return session.Name + " is not known to run in tmux on this machine."
	}
	return ""
}

// takeTrip clears the session's marks once the operator has been there.
func (c *console) takeTrip(t trip) tea.Cmd {
	switch {
	case t.err != nil:
		c.message = tell(theme.Warn, "Could not go to "+t.name+": "+text.Clean(t.err.Error()))
		return nil
	case t.Program != nil:
		return tea.Exec(t.Program, func(err error) tea.Msg {
			return trip{target: t.target, name: t.name, said: "Back from " + t.name + ".", err: err}
		})
	}
	c.message = mention(theme.Plain, cmp.Or(t.said, "Went to "+t.name+"."))
	var cmds []tea.Cmd
	if h, session := c.scene.find(t.target); session != nil && len(session.Marks()) > 0 && !c.scene.readOnly() {
		marks := marksOf([]*row{{host: h, session: session}})
		cmds = append(cmds, c.actions.send(send{action: model.Action{Verb: model.Acknowledge, Targets: marks}, quiet: true}, c.scene))
	}
	if t.Quits {
		cmds = append(cmds, tea.Quit)
	}
	return tea.Batch(cmds...)
}
