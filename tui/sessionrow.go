package tui

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/theme"
)

// unaskedMark is the mark of a session that runs tools without approval. In Claude Code's
// auto mode a classifier approves them, and hands a few on to the person.
func unaskedMark(s *model.Session) string {
	if s.Mode == "auto" {
		return "rarely asks"
	}
	return "never asks"
}

func sessionColumns() []column {
	return []column{
		{title: "SESSION", least: 10},
		{title: "AGENT", spare: 3, roomy: true, quiet: true},
		{title: "PROJECT", least: 8, spare: 1, spareWord: true},
		{title: "BRANCH", least: 10, spare: 2, quiet: true},
		{title: "STATE"},
		{title: "MODE", quiet: true},
		{title: "PUSHES"},
		{title: "OWNER"},
		{title: "HOOKS", least: 9, quiet: true},
		{title: "MODEL", spare: 5, roomy: true, quiet: true},
		{title: "ACTIVE", spare: 4, roomy: true, quiet: true},
		{title: "GUARD", spare: 6, roomy: true, quiet: true},
		{title: "TMUX", spare: 7, roomy: true, quiet: true},
		{title: "PID", spare: 8, roomy: true, quiet: true},
		{title: "STARTED", spare: 9, roomy: true, quiet: true},
	}
}

// sessionRow words one session: here for the table, and in sessiondetails.go for the pane.
type sessionRow struct {
	hostScene
	s *model.Session
}

func (r sessionRow) row() row {
	s := r.s
	stateCell, pushesCell, hooksCell := r.stateCell(), r.pushesCell(), hookWords{r.hostScene}.sessionCell(s)
	name, project, branch, mode := plain(s.Name), r.projectCell(), muted(s.Branch), r.modeCell()
	if s.NeedsYou() {
		name.tone = theme.Strong
	}
	worst := r.worstCell(stateCell, pushesCell, hooksCell)
	if r.wide {
		project.text += " " // Its last word is not to be spared.
	} else { // The branch and the mark of the mode have no columns of their own.
		project.text += " " + s.Branch
		if s.SkipsApprovals {
			stateCell = r.withUnaskedMark(stateCell, mode.tone)
		}
		branch, mode = span{}, span{}
	}
	place := middle
	if s.Ended() {
		place = last
	}
	return row{
		id: s.ID + " " + s.Identity, name: s.Name, worst: worst, place: place, explain: r.explain,
		keywords: strings.Join([]string{s.Cwd, s.Mode, unless(!risky(s), "risky"), unless(!s.NeedsYou(), "waiting")}, " "),
		ids:      []string{s.ID}, target: s.Target(), session: s, problems: r.bySession[s.ID],
		cells: []span{
			name, muted(s.Agent), project, branch, stateCell, mode, pushesCell, r.ownerCell(), hooksCell,
			muted(strings.TrimPrefix(s.Model, s.Agent+"-")), muted(shortClock(s.LastActive, r.now)), muted(string(s.Guard)),
			muted(s.Tmux), muted(unless(s.PID <= 0, strconv.Itoa(s.PID))), muted(shortClock(s.StartedAt, r.now)),
		},
	}
}

func (r sessionRow) withUnaskedMark(cell span, tone theme.Tone) span {
	if cell.tone >= theme.Warn { // It has a glyph already.
		return span{cell.text + ", " + unaskedMark(r.s), max(cell.tone, tone)}
	}
	return state(r.glyphs.Alert, strings.TrimPrefix(r.status()+", ", ", ")+unaskedMark(r.s), tone)
}

// worstCell is the one thing that a narrow screen says of the session.
func (r sessionRow) worstCell(stateCell, pushesCell, hooksCell span) span {
	s, worst := r.s, pushesCell
	switch {
	case s.NeedsYou() || s.Halt != "":
		worst = stateCell
		worst.tone = max(worst.tone, pushesCell.tone)
	case risky(s):
		worst = state(r.glyphs.Alert, unaskedMark(r.s), theme.Bad)
	case hooksCell.tone == theme.Bad && pushesCell.tone < theme.Bad:
		worst = hooksCell
	default:
		return worst
	}
	if s.Armed {
		worst.text = r.glyphs.On + " " + worst.text
	}
	return worst
}

// projectCell is the folder's path if that is short and there is room, and else its name.
func (r sessionRow) projectCell() span {
	const longestPath = 24
	short := r.tilde(r.s.Cwd)
	if short != "" && (!r.wide || len(short) > longestPath) {
		short = path.Base(short)
	}
	return muted(short)
}

// pushesCell says whether the operator accepts pushes, and if not, whether they get in all the same.
func (r sessionRow) pushesCell() span {
	s, g := r.s, r.glyphs
	alarm := theme.Bad
	if !slices.ContainsFunc(r.bySession[s.ID], func(p *model.Problem) bool { return !r.silenced[p] }) && len(r.bySession[s.ID]) > 0 {
		alarm = theme.Warn
	}
	gotThrough := func(p *model.Problem) bool { return p.Code == model.PushGotThrough.Code && !r.silenced[p] }
	switch {
	case s.Lives && slices.ContainsFunc(r.bySession[s.ID], gotThrough) && !s.Armed:
		return state(g.No, "got through", theme.Bad)
	case s.Armed:
		return r.armedCell()
	case s.Consent == consent.Unreadable:
		return state(g.Alert, "unreadable", alarm)
	case s.Consent == consent.Undecided:
		return state(g.Doubt, "may be armed", alarm)
	case s.Disputed() && s.Stale:
		return state(g.Alert, "stale", alarm)
	case s.Disputed():
		return state(g.Alert, "looks armed", alarm)
	case s.Lives && s.Inbound != nil:
		return r.routesCell()
	case s.Stale:
		return state(g.Off, "stale", theme.Muted)
	}
	return state(g.Off, string(s.Consent), theme.Muted)
}

func (r sessionRow) armedCell() span {
	cell := state(r.glyphs.On, "armed", theme.Live)
	switch {
	case r.s.SelfArmed:
		cell = state(r.glyphs.On, "self-armed", theme.Warn)
	case r.s.ArmedEarlier:
		cell = state(r.glyphs.On, "folder armed", theme.Live)
	case r.s.Consent == consent.Auto:
		cell = state(r.glyphs.On, "auto-armed", theme.Live)
	}
	if risky(r.s) {
		cell.tone = theme.Bad
	}
	return cell
}

// routesCell is for a live session that is not armed.
func (r sessionRow) routesCell() span {
	g, disarmed, tone := r.glyphs, r.s.Consent == consent.Disarmed, theme.Warn
	if risky(r.s) {
		tone = theme.Bad
	}
	switch worst, _ := r.s.Routes().Worst(); {
	case worst == guard.Closed && disarmed:
		return state(g.Off, "disarmed", theme.Good)
	case worst == guard.Closed:
		return state(g.Off, "refused", theme.Good)
	case worst == guard.Open:
		return state(g.Alert, unless(!disarmed, "disarmed, ")+"open", tone)
	case worst == guard.Asks:
		return state(g.Off, unless(!disarmed, "disarmed, ")+"asks you", theme.Plain)
	case disarmed:
		return state(g.Doubt, "disarmed, unsure", tone)
	}
	return state(g.Doubt, "unknown", tone)
}

func (r sessionRow) ownerCell() span {
	switch {
	case r.s.Owner == consent.Alive, r.s.Lives && r.s.Stale && r.s.Owner == consent.Dead: // What has died is the old arm file's owner.
		return state(r.glyphs.Yes, "alive", theme.Good)
	case r.s.Owner == consent.Dead:
		return state(r.glyphs.No, "dead", theme.Muted)
	}
	return state(r.glyphs.Doubt, "unknown", theme.Warn)
}

func (r sessionRow) stateCell() span {
	s, g := r.s, r.glyphs
	since := unless(r.old(), age(agedSince(s), r.now))
	switch {
	case s.Halt == guard.Halted && s.Waiting():
		return state(g.Waiting, "waiting, halted", theme.Calling)
	case s.Halt == guard.Halted && s.NeedsYou():
		return state(g.Waiting, "API error, halted", theme.Calling)
	case s.Halt == guard.Halted:
		return state(g.Paused, "halted"+since, theme.Warn)
	case s.Waiting() && s.Tool != "": // A question to the person stands, even if a halt is pending.
		return state(g.Waiting, "asks "+shortToolName(s.Tool)+since, theme.Calling)
	case s.Waiting():
		return state(g.Waiting, "waiting"+since, theme.Calling)
	case s.NeedsYou():
		return state(g.Waiting, "API error"+since, theme.Calling)
	case s.Halt != "":
		return r.pendingHaltCell()
	case s.Detached:
		return state(g.Alert, "no terminal", theme.Warn)
	case s.Status == "" && s.Unknown != "":
		return state(g.Doubt, "unknown", theme.Muted)
	case s.Status == "busy":
		return plain(r.status())
	}
	return muted(cmp.Or(s.Status, g.None))
}

// status has a question mark if the session may in fact be waiting.
func (r sessionRow) status() string { return r.s.Status + unless(!r.s.MayWait, "?") }

// shortToolName leaves out the server of an MCP tool, and calls each agent's shell tool by a short name.
func shortToolName(tool string) string {
	if tool == "run_shell_command" || tool == "exec_command" {
		return "shell"
	}
	parts := strings.Split(tool, "__")
	return text.Cut(parts[len(parts)-1], 10)
}

func (r sessionRow) pendingHaltCell() span {
	switch s := r.s; {
	case s.Guard == guard.Off || s.Guard == guard.Broken:
		return state(r.glyphs.No, "not halted", theme.Bad)
	case s.Frozen > 0:
		return state(r.glyphs.Paused, "frozen", theme.Warn)
	}
	return state(r.glyphs.Paused, "halting", theme.Warn)
}

func (r sessionRow) modeCell() span {
	switch {
	case risky(r.s):
		return state(r.glyphs.Alert, unaskedMark(r.s), theme.Bad)
	case r.s.SkipsApprovals:
		return state(r.glyphs.Alert, unaskedMark(r.s), theme.Warn)
	}
	return muted(text.Cut(r.s.Mode, 12))
}
