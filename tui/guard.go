package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/theme"
)

func guardKeys() []binding {
	const area = model.AreaSessions
	return []binding{
		{
			Binding: keys("h", "halt at the next tool call, or resume (asks first)", "h"), hint: "halt", area: area, acts: true,
			rename: func(c *console) string { return unless(!c.allHalted(), "resume") },
			why:    (*console).whyNoHalt, run: (*console).haltOrResume,
		},
		{
			Binding: keys("H", "halt every session, on every host", "H"), area: area, acts: true,
			run: func(c *console) tea.Cmd { return c.send(model.Action{Verb: model.Halt, All: true}) },
		},
		{
			Binding: keys("I", "install the guard, which enforces a disarm and a halt (asks first)", "I"), area: area, acts: true,
			why: (*console).whyNoInstall, run: do((*console).askInstall),
		},
	}
}

func (c *console) liveChosen() []*row {
	return slices.DeleteFunc(c.chosenSessions(), func(r *row) bool { return !r.session.Lives })
}

// allHalted is false for a mixed choice, so that h then moves toward safety.
func (c *console) allHalted() bool {
	rows := c.liveChosen()
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(r *row) bool { return !r.session.HaltedByName })
}

func (c *console) whyNoHalt() string {
	rows := c.liveChosen()
	if c.allHalted() && rows[0].host.snap.Capture.Blocked(gate.Lockdown) {
		return "No session can be resumed during a lockdown. Press U to release it."
	}
	return unless(len(rows) > 0, "No live session is selected.")
}

func (c *console) haltOrResume() tea.Cmd {
	rows := c.liveChosen()
	if !c.allHalted() {
		return c.send(actionOn(model.Halt, rows))
	}
	c.ask(actionOn(model.Unhalt, rows), "Resume "+names(rows, "session")+"?",
		"A tool call that waits is judged again and goes on. Frozen commands are thawed.")
	return nil
}

// selectedHost is the host of the row under the cursor, or this machine.
func (c *console) selectedHost() *host {
	if r := c.list().selected(); r != nil {
		return r.host
	}
	return c.hosts[0]
}

// lackingGuard lists the settings files in which the guard is missing or broken.
func lackingGuard(h *host) (files []string) {
	for _, g := range h.snap.Guards {
		if !g.Installed || g.Fault != "" {
			files = append(files, text.Tilde(g.File, h.snap.Home))
		}
	}
	return files
}

func (c *console) whyNoInstall() string {
	h := c.selectedHost()
	if len(h.snap.Guards) == 0 {
		return "No agent that can run the guard is set up on " + h.label() + ", or its interlock is too old."
	}
	return unless(len(lackingGuard(h)) > 0, "The guard is installed already.")
}

func (c *console) askInstall() {
	h := c.selectedHost()
	effect := "This adds hooks to " + strings.Join(lackingGuard(h), " and ") + ". " + model.GuardEffect(h.snap.Guards[0].AllowsUnarmed, h.snap.Sessions)
	c.ask(model.Action{Verb: model.InstallGuard}, "Install the guard"+unless(len(c.hosts) == 1, " on "+h.label())+"?", effect)
}

func (c *console) pushesCell(s *model.Session) span {
	g := &c.theme.Glyphs
	gotThrough := slices.ContainsFunc(c.bySession[s.ID], func(p *model.Problem) bool { return p.Code == model.PushGotThrough.Code && !c.acked(p) })
	switch worst, routes := s.Routes().Worst(); {
	case !s.Lives || s.Inbound == nil:
		return span{}
	case gotThrough:
		return state(g.No, "got through", theme.Bad)
	case worst == guard.Closed:
		return state(g.Off, "refused", theme.Good)
	case worst == guard.Open && s.Armed:
		return state(g.On, "open", theme.Live)
	case worst == guard.Open:
		return state(g.Alert, string(routes[0].Route)+" open", theme.Warn)
	case worst == guard.Asks:
		return state(g.Waiting, "asks", theme.Plain)
	}
	return state(g.Doubt, "unknown", theme.Warn)
}

func (c *console) haltCell(s *model.Session) span {
	switch {
	case s.Halt == guard.Halted:
		return state(c.theme.Paused, "halted", theme.Warn)
	case s.Guard == guard.Off || s.Guard == guard.Broken:
		return state(c.theme.No, "not halted", theme.Bad)
	case s.Frozen > 0:
		return state(c.theme.Paused, "frozen", theme.Warn)
	}
	return state(c.theme.Paused, "halting", theme.Warn)
}

func (c *console) explainHalt(e *explanation, s *model.Session) {
	if s.Halt == "" || s.Guard == guard.Off || s.Guard == guard.Broken {
		return // A halt that does not hold is a problem, which says so itself.
	}
	words := s.Name + " is halted, and runs no tool."
	if s.Halt == guard.Pending {
		words = s.Name + " will wait at its next tool call."
	}
	if s.Guard == guard.Unheard {
		words = s.Name + " should wait at its next tool call, but the guard has not been heard from there."
	}
	if s.Frozen > 0 {
		words += " Its running commands are frozen; the agent's own time-outs may kill them."
	}
	if c.snap.Capture.Blocked(gate.Lockdown) {
		e.add(say(theme.Warn, words+" Press U to release the lockdown."))
		return
	}
	e.add(say(theme.Warn, words+" Press h to resume it."))
}

func (c *console) explainPushes(e *explanation, s *model.Session) {
	if s.ArmedBy != "" {
		e.add(say(theme.Warn, "It was armed by "+s.Armer()+", with a command of the agent's."))
	}
	words, tone := "", theme.Plain
	if s.Lives && s.Inbound != nil && !s.Armed {
		sentence, remedy := s.Pushes()
		words = c.tildes(sentence) + map[model.Remedy]string{
			model.ByDisarming: " Press d to close that.", model.ByInstallingGuard: " Press I to install the guard, which closes that.",
		}[remedy]
	}
	if s.Exposed() {
		tone = theme.Warn
	}
	if push := s.LastPush; push != nil {
		words += fmt.Sprintf(" Last push: %s, from %s%s.", clock(push.At), cmp.Or(push.From, push.Route.Sender()), unless(!push.Refused, ", refused"))
	}
	if words != "" {
		e.add(say(tone, strings.TrimSpace(words)))
	}
}

func (c *console) noteRoutes(e *explanation, s *model.Session) {
	if s.Guard != "" {
		e.note("Guard", string(s.Guard)+": "+c.tildes(s.GuardReason))
	}
	for _, r := range s.Routes() {
		senders := unless(len(r.Senders) == 0, " ("+strings.Join(r.Senders, ", ")+")")
		e.note("Route", fmt.Sprintf("%s%s is %s: %s", r.Route, senders, strings.Replace(string(r.State), "asks", "held for you", 1), c.tildes(r.Reason)))
	}
	e.note("Halted", clock(s.HaltedAt))
}
