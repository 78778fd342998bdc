package tui

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/text"
	"interlock/theme"
)

var sessionColumns = []column{
	{title: "SESSION", least: 10},
	{title: "AGENT", spare: 3, roomy: true, keptFrom: splitFrom, quiet: true},
	{title: "PROJECT", least: 11, most: 28, spare: 1, withBranch: true},
	{title: "STATE", spills: true},
	{title: "DOING", least: 16, command: true, quiet: true},
	{title: "MODE", quiet: true},
	{title: "PUSHES"},
	{title: "OWNER", least: 6, spareWord: true},
	{title: "HOOKS", least: 12, quiet: true},
	{title: "MODEL", spare: 5, roomy: true, quiet: true},
	{title: "ACTIVE", spare: 4, roomy: true, quiet: true},
	{title: "GUARD", spare: 6, roomy: true, quiet: true},
	{title: "TMUX", spare: 7, roomy: true, quiet: true},
	{title: "PID", spare: 8, roomy: true, quiet: true},
	{title: "STARTED", spare: 9, roomy: true, quiet: true},
}

// sessionRow words one session: here for the table, and in sessiondetails.go for the pane.
type sessionRow struct {
	hostScene
	s *model.Session
}

func (r sessionRow) row() row {
	s := r.s
	stateCell, pushesCell, hooksCell := r.stateCell(s.State()), r.pushesCell(), hookWords{r.hostScene}.sessionCell(s)
	name, mode := plain(s.Name), muted(text.Cut(s.Mode, 12))
	keywords, pid := s.Cwd+" "+s.Repository+" "+s.Mode, ""
	if s.NeedsYou() {
		name.tone, keywords = theme.Strong, keywords+" waiting"
	}
	if s.Turn.Failing() {
		keywords += " failing"
	}
	if s.Risky() {
		keywords += " risky"
	}
	if s.SkipsApprovals {
		mode = r.cell(s.Unasked())
	}
	if s.PID > 0 {
		pid = strconv.Itoa(s.PID)
	}
	worst := r.worstCell(stateCell, pushesCell, hooksCell)
	if !r.wide { // The mark of the mode has no column of its own.
		if s.Unasked().Mood != model.MoodPlain && s.Turn.State != activity.Running && !s.Background { // A command needs the room more.
			stateCell = r.stateCell(append(s.State(), s.Unasked()))
		}
		mode = span{}
	}
	place := middle
	if s.Ended() {
		place = last
	}
	return row{
		id: s.ID + " " + s.Identity, name: s.Name, worst: worst, place: place, explain: r.explain,
		keywords: keywords, ids: []string{s.ID}, target: s.Target(), session: s, problems: r.bySession[s.ID],
		cells: []span{
			name, muted(s.Agent), r.projectCell(), stateCell, r.doingCell(), mode, pushesCell, r.ownerCell(), hooksCell,
			muted(strings.TrimPrefix(s.Model, s.Agent+"-")), muted(age(s.LastActive, r.now)), muted(string(s.Guard)),
			muted(s.Tmux), muted(pid), muted(age(s.StartedAt, r.now)),
		},
	}
}

// worstCell is the one thing that a narrow screen says of the session.
func (r sessionRow) worstCell(stateCell, pushesCell, hooksCell span) span {
	s, worst := r.s, pushesCell
	switch {
	case s.NeedsYou() || s.Halt != "" || s.Frozen+s.Leftovers > 0 || s.Turn.Failing() || (s.Unseen && !s.Risky() && hooksCell.tone < theme.Bad && pushesCell.tone < theme.Bad):
		worst = stateCell
		worst.tone = max(worst.tone, pushesCell.tone)
	case s.Risky():
		worst = r.cell(s.Unasked())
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

// projectCell is the name of the folder, or of a worktree's repository, and then the branch.
func (r sessionRow) projectCell() span {
	folder := r.tilde(cmp.Or(r.s.Repository, r.s.Cwd))
	if folder != "" {
		folder = path.Base(folder)
	}
	return muted(folder + " " + r.s.Branch)
}

// pushesCell loses its red once the session's problems are silenced, unless it is risky.
func (r sessionRow) pushesCell() span {
	cell, problems := r.cell(r.s.PushState(r.snap.Problems).At(r.now)), r.bySession[r.s.ID]
	switch {
	case r.s.Risky():
		cell.tone = theme.Bad
	case r.s.SelfArmed, cell.tone == theme.Bad && len(problems) > 0 && r.silenced[problems[0]]: // The silenced ones come last.
		cell.tone = theme.Warn
	}
	return cell
}

func (r sessionRow) ownerCell() span {
	switch r.s.OwnerState() {
	case consent.Alive:
		return state(r.glyphs.Yes, "alive", theme.Good)
	case consent.Dead:
		return state(r.glyphs.No, "dead", theme.Muted)
	}
	return state(r.glyphs.Doubt, "unknown", theme.Warn)
}

// stateCell joins phrases. It has the age of the first, the glyph of the first that
// warns, and the colour of the most alarming.
func (r sessionRow) stateCell(phrases []model.Phrase) span {
	if len(phrases) == 0 {
		return muted(r.glyphs.None)
	}
	all := phrases[0]
	if !r.old() {
		all.Words += r.withAge(" %s", all.Since)
	}
	tone := r.cell(all).tone
	for _, p := range phrases[1:] {
		all.Words += ", " + p.Words
		if tone < theme.Warn && p.Mood != model.MoodPlain {
			all.Mood = p.Mood
		}
		tone = max(tone, r.cell(p).tone)
	}
	return span{r.cell(all).text, tone}
}
