package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/theme"
)

func sessionsView() view {
	return view{
		area: model.AreaSessions, title: "Sessions",
		columns: []column{
			{title: "SESSION", least: 11},
			{title: "PROJECT", least: 10, path: true, spare: 2},
			{title: "CONSENT"},
			{title: "PUSHES", quiet: true},
			{title: "OWNER"},
			{title: "STATE", least: 9, spare: 1},
			{title: "HOOKS", least: 16, quiet: true},
			{title: "AGENT", spare: 3, quiet: true},
			{title: "MODE", spare: 3, quiet: true},
			{title: "PID", spare: 4, roomy: true},
			{title: "TMUX", spare: 5, roomy: true, quiet: true},
			{title: "STARTED", spare: 6, roomy: true, quiet: true},
		},
		orders:  []string{"name", "urgency", "project", "start"},
		rows:    (*console).sessionRows,
		compare: compareSessions,
		empty:   (*console).noSessions,
	}
}

func (c *console) sessionRows(int) []row {
	// The first screen answers everything, so it shows the other views' problems too.
	rows := c.banners(func(p *model.Problem) bool { return p.Session == "" || p.Code == model.DisarmOwed.Code })
	rows = slices.Grow(rows, len(c.snap.Sessions)+1)
	if c.totals.Ended > 0 {
		rows = append(rows, c.foldRow(c.totals.Ended))
	}
	for i := range c.snap.Sessions {
		if s := &c.snap.Sessions[i]; !s.Ended() || c.list().unfolded || c.list().filter != "" {
			rows = append(rows, c.sessionRow(s))
		}
	}
	return rows
}

func compareSessions(order int, a, b *row) int {
	switch order {
	case 1:
		return cmp.Compare(urgency(*b), urgency(*a))
	case 2:
		return cmp.Compare(a.session.Cwd, b.session.Cwd)
	case 3:
		return b.session.StartedAt.Compare(a.session.StartedAt)
	}
	return 0 // by host and name, as they come
}

func urgency(r row) theme.Tone { return r.worst.tone }

func (c *console) sessionRow(s *model.Session) row {
	r := row{
		id: s.ID + " " + s.Identity, name: s.Name, keywords: s.ID + " " + s.Cwd + " " + s.Agent,
		target: s.Target(), session: s, problems: c.bySession[s.ID],
	}
	if s.Ended() {
		r.place = last
	}
	consentCell, ownerCell, stateCell, hooksCell := c.consentCell(s), c.ownerCell(s), c.stateCell(s), c.hooksCell(s)
	if len(r.problems) > 0 && !slices.ContainsFunc(r.problems, func(p *model.Problem) bool { return !c.acked(p) }) {
		consentCell.tone = min(consentCell.tone, theme.Warn)
	}
	pushesCell, pid := c.pushesCell(s), ""
	if s.PID > 0 {
		pid = strconv.Itoa(s.PID)
	}
	r.cells = []span{
		plain(s.Name), muted(c.tilde(s.Cwd)), consentCell, pushesCell, ownerCell, stateCell, hooksCell,
		muted(s.Agent), c.modeCell(s), muted(pid), muted(s.Tmux), muted(clock(s.StartedAt)),
	}
	r.worst = consentCell
	if consentCell.tone < theme.Warn && s.Waiting() {
		r.worst = span{consentCell.text + " " + c.theme.Waiting, theme.Warn}
		if !s.Armed {
			r.worst = stateCell
		}
	}
	if pushesCell.tone == theme.Bad && r.worst.tone < theme.Bad {
		r.worst = pushesCell
	}
	if s.Halt != "" && r.worst.tone < theme.Bad {
		r.worst = stateCell
	}
	if hooksCell.tone == theme.Bad && r.worst.tone < theme.Bad {
		r.worst = hooksCell
		if s.Armed {
			r.worst.text = c.theme.On + " " + hooksCell.text
		}
	}
	r.explain = func() explanation { return c.explainSession(s, r.problems) }
	return r
}

func (c *console) consentCell(s *model.Session) span {
	g := &c.theme.Glyphs
	switch {
	case s.Armed && s.SelfArmed:
		return state(g.On, "self-armed", theme.Warn)
	case s.Armed:
		return state(g.On, string(s.Consent), theme.Live)
	case s.Consent == consent.Unreadable:
		return state(g.Alert, "unreadable", theme.Bad)
	case s.Consent == consent.Undecided:
		return state(g.Doubt, "unknown", theme.Bad)
	case s.Disputed() && s.Stale:
		return state(g.Alert, "stale", theme.Bad)
	case s.Disputed():
		return state(g.Alert, "pad arms it", theme.Bad)
	case s.Stale:
		return state(g.Off, "stale", theme.Muted)
	case s.Consent == consent.Disarmed:
		return state(g.Off, "disarmed", theme.Plain)
	}
	return state(g.Off, string(s.Consent), theme.Muted)
}

func (c *console) ownerCell(s *model.Session) span {
	switch s.Owner {
	case consent.Alive:
		return state(c.theme.Yes, "alive", theme.Good)
	case consent.Dead:
		return state(c.theme.No, "dead", theme.Muted)
	default:
		return state(c.theme.Doubt, "unknown", theme.Warn)
	}
}

func (c *console) stateCell(s *model.Session) span {
	switch {
	case s.Halt == guard.Halted || (s.Halt != "" && !s.Waiting()): // A question to the person still stands.
		return c.haltCell(s)
	case s.Waiting():
		return state(c.theme.Waiting, "waiting", theme.Warn)
	case s.Detached:
		return state(c.theme.Alert, "detached", theme.Warn)
	case s.MayWait:
		return plain(s.Status + "?")
	case s.Status == "busy":
		return plain(s.Status)
	case s.Status == "" && s.Unknown != "":
		return state(c.theme.Doubt, "unknown", theme.Muted)
	}
	return muted(cmp.Or(s.Status, c.theme.None))
}

func (c *console) modeCell(s *model.Session) span {
	if s.SkipsApprovals {
		return state(c.theme.Alert, "never asks", theme.Warn)
	}
	return muted(s.Mode)
}

func (c *console) foldRow(ended int) row {
	glyph := c.theme.Closed
	if c.list().unfolded {
		glyph = c.theme.Open
	}
	return row{
		id: "ended", banner: true, fold: true, place: last, cells: []span{state(glyph, fmt.Sprint(ended, " ended"), theme.Muted)},
		explain: func() explanation {
			return explanation{paragraphs: []line{
				say(theme.Plain, "Sessions that have ended left "+text.Count(ended, "arm file")+" behind. These arm nothing."),
				say(theme.Plain, "Press Enter to list them, or R to reap them all."),
			}}
		},
	}
}

func (c *console) explainSession(s *model.Session, problems []*model.Problem) (e explanation) {
	c.explainHalt(&e, s)
	e.add(say(theme.Plain, s.Why(c.snap.Home)+" "+nextStep(s)))
	c.explainPushes(&e, s)
	for _, p := range problems {
		switch {
		case !slices.Contains([]string{model.UnreadableArmFile.Code, model.StaleFile.Code, model.PadWouldArm.Code}, p.Code):
			c.explainProblem(&e, p)
		case s.Disputed() && s.Consent != consent.Unreadable:
			e.add(say(theme.Bad, "pad, which checks less, would call it armed. "+c.ackHint(p)))
		case c.acked(p):
			e.add(say(theme.Muted, c.ackHint(p)))
		}
	}
	if s.Waiting() {
		e.add(say(theme.Warn, "It waits for you: "+cmp.Or(s.WaitingFor, "input")+"."))
	}
	if s.Detached {
		e.add(say(theme.Warn, "Its terminal has gone. It runs on without one, and still takes queued prompts."))
	}
	if s.Unknown != "" {
		e.add(say(theme.Muted, s.Unknown))
	}
	owner := "Owner: " + string(s.Owner) + ", " + s.OwnerReason.Words()
	if s.PID > 0 {
		owner += fmt.Sprintf(" (pid %d)", s.PID)
	}
	e.add(say(theme.Muted, owner+"."))
	c.explainSessionHooks(&e, s)
	c.explainSessionTokens(&e, s)
	c.noteRoutes(&e, s)
	e.note("Id", s.ID)
	e.note("Agent", s.Agent)
	e.note("Mode", s.Mode)
	e.note("Project", c.tilde(s.Cwd))
	e.note("Socket", c.tilde(s.Socket))
	e.note("Arm file", c.tilde(s.File))
	if s.AutoArmFile != "" {
		e.note("auto_arm", map[bool]string{true: "on", false: "off"}[s.AutoArm]+", by "+c.tilde(s.AutoArmFile))
	}
	if s.Booted {
		e.note("Booted", "its first connection has been made")
	}
	e.note("tmux", s.Tmux)
	e.note("Started", clock(s.StartedAt))
	e.note("Version", s.Version)
	e.note("Chat", s.AgentSession)
	return e
}

func nextStep(s *model.Session) string {
	switch {
	case s.ArmedEarlier:
		return "Press a to arm it too, or d to disarm the directory."
	case s.Armed || s.Consent == consent.Undecided:
		return "Press d to disarm."
	case s.Consent == consent.Unreadable && s.Lives && s.Cwd != "":
		return "Press a or d to replace the file, or r to remove it."
	case s.Consent == consent.Unreadable:
		return "Press r to remove the file."
	case s.Stale:
		return "Press r to reap the file."
	case s.Disputed():
		return "Press d to disarm it for pad too."
	case s.Lives:
		return "Press a to arm."
	}
	return ""
}

func (c *console) noSessions() []line {
	text := []line{say(theme.Strong, "No agent sessions are running."), say(theme.Plain, "Looked in:")}
	for _, dir := range c.snap.Searched {
		text = append(text, line{blank(2), muted(c.tilde(dir))})
	}
	return append(text, nil,
		say(theme.Plain, "Start `claude`, `codex` or `gemini` in another terminal and it appears here at once. "+
			"For a profile with its own CLAUDE_CONFIG_DIR, add that folder to claude_dirs in config.toml. "+
			"`interlock --demo` shows this screen in use."),
		nil, say(theme.Muted, aboutArming))
}

const aboutArming = "Armed means that you let other sessions, scripts and pad push instructions. " +
	"A disarm stops pad; the guard (I) stops the rest, and lets you halt."
