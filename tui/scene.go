package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/gate"
	"interlock/model/text"
	"interlock/theme"
)

// scene is everything that a view may draw from. Views only read it.
type scene struct {
	// hosts has this machine first.
	hosts []*host
	// overall counts the sessions of all hosts. What is old gives no assurance there.
	overall model.Totals
	// loaded is set once the first snapshot has come.
	loaded bool
	glyphs *theme.Glyphs
	// opened is when the console was.
	now, opened time.Time
	// wide is set when there is room to give each fact a column of its own.
	wide bool
	// recent has the latest entries of the selected session's timeline. It is a pointer so that
	// an answer needs no new rows.
	recent *fetched
	// processes are those of the session whose details are open.
	processes *processList
	// terminal knows how to reach a session and an editor.
	terminal Terminal
}

// host is one machine's snapshot, indexed.
type host struct {
	// link is the zero value for this machine.
	link model.Host
	snap model.Snapshot
	// problems has those that need attention, and then the silenced ones.
	problems  []*model.Problem
	bySession map[string][]*model.Problem
	silenced  map[*model.Problem]bool
	hooks     map[string][]*model.Hook
}

// hostScene is the scene as it concerns one host. Rows are made for each host in turn.
type hostScene struct {
	scene
	*host
}

func newHost(link model.Host, s model.Snapshot) *host {
	h := &host{
		link: link, snap: s,
		bySession: map[string][]*model.Problem{}, silenced: map[*model.Problem]bool{},
	}
	h.hooks = indexHooks(&h.snap)
	all := slices.Concat(s.Problems, s.Acked)
	for i := range all {
		p := &all[i]
		h.problems = append(h.problems, p)
		h.silenced[p] = i >= len(s.Problems)
		if p.Session != "" {
			h.bySession[p.Session] = append(h.bySession[p.Session], p)
		}
	}
	return h
}

// withSnapshot is the scene after a snapshot.
func (s scene) withSnapshot(snap model.Snapshot) scene {
	s.hosts, s.overall = []*host{newHost(model.Host{}, snap)}, snap.Merged().Totals()
	for _, link := range snap.Hosts {
		s.hosts = append(s.hosts, newHost(link, *cmp.Or(link.Last, &model.Snapshot{})))
	}
	return s
}

func (s scene) local() *host { return s.hosts[0] }

// hostNamed is that host, or this machine if there is none such.
func (s scene) hostNamed(name string) *host {
	return s.hosts[max(slices.IndexFunc(s.hosts, func(h *host) bool { return h.link.Name == name }), 0)]
}

// find gives a nil session once that has no row any more.
func (s scene) find(target model.Target) (*host, *model.Session) {
	h := s.hostNamed(target.Host)
	if at := slices.IndexFunc(h.snap.Sessions, func(row model.Session) bool { return h.targetOf(&row) == target }); at >= 0 {
		return h, &h.snap.Sessions[at]
	}
	return h, nil
}

func (s scene) readOnly() bool { return s.local().snap.ReadOnly }

func (s scene) hasProblemIn(v view) bool {
	inView := func(p model.Problem) bool { return p.Area == v.table().area }
	return slices.ContainsFunc(s.hosts, func(h *host) bool { return slices.ContainsFunc(h.snap.Problems, inView) })
}

// uses is false for the Tokens view while that has nothing to show. It then has no tab, but keeps its key.
func (s scene) uses(v view) bool {
	return v.table().area != model.AreaTokens || s.hasProblemIn(v) || s.total(func(h *host) int { return len(h.snap.TokenFolders) }) > 0
}

// longestWait is when the session that has needed the operator for longest began to, or zero.
func (s scene) longestWait() (earliest time.Time) {
	for _, h := range s.hosts {
		for i := range h.snap.Sessions {
			if since := h.snap.Sessions[i].Need().Since; !since.IsZero() && (earliest.IsZero() || since.Before(earliest)) {
				earliest = since
			}
		}
	}
	return earliest
}

func (s scene) anyLockdown() bool { return slices.ContainsFunc(s.hosts, (*host).lockedDown) }

// total adds up a count over the hosts.
func (s scene) total(count func(*host) int) (n int) {
	for _, h := range s.hosts {
		n += count(h)
	}
	return n
}

// onEveryHost ends a question that is about every host, if there is more than one.
func (s scene) onEveryHost() string { return s.on(text.Count(len(s.hosts), "host")) }

// onHost ends a question that is about h, if there is more than one host.
func (s scene) onHost(h *host) string { return s.on(h.label()) }

func (s scene) on(where string) string {
	if len(s.hosts) == 1 {
		return ""
	}
	return " on " + where
}

// listAgents names the kinds of agent, with conjunction before the last. It is empty if none is known.
func (s scene) listAgents(conjunction string, name func(model.AgentName) string) string {
	var names []string
	for _, a := range s.local().snap.Agents {
		names = append(names, name(a))
	}
	if last := len(names) - 1; last > 0 {
		return text.List(names[:last]) + " " + conjunction + " " + names[last]
	}
	return text.List(names)
}

// old reports whether the snapshot is only the last that was seen.
func (h *host) old() bool { return h.remote() && h.link.State != model.Connected }

func (h *host) remote() bool { return h.link.Name != "" }

func (h *host) label() string { return cmp.Or(h.link.Name, h.snap.Host) }

func (h *host) lockedDown() bool { return h.snap.Capture.Blocked(gate.Lockdown) }

func (h *host) tilde(path string) string { return text.Tilde(path, h.snap.Home) }

// tildes shortens the paths within a sentence.
func (h *host) tildes(sentence string) string {
	if len(h.snap.Home) < 2 {
		return sentence
	}
	return strings.ReplaceAll(" "+sentence, " "+h.snap.Home+"/", " ~/")[1:]
}

// cell gives a phrase the glyph and the colour of its mood.
func (s scene) cell(p model.Phrase) span {
	g := s.glyphs
	return [...]look{
		model.MoodPlain:   {"", theme.Plain},
		model.MoodQuiet:   {"", theme.Muted},
		model.MoodUntold:  {g.Doubt, theme.Muted},
		model.MoodOff:     {g.Off, theme.Muted},
		model.MoodAsks:    {g.Off, theme.Plain},
		model.MoodClosed:  {g.Off, theme.Good},
		model.MoodGranted: {g.On, theme.Live},
		model.MoodAllowed: {g.Part, theme.Live},
		model.MoodUnsure:  {g.Doubt, theme.Warn},
		model.MoodSuspect: {g.Doubt, theme.Bad},
		model.MoodPaused:  {g.Paused, theme.Warn},
		model.MoodWarning: {g.Alert, theme.Warn},
		model.MoodAlarm:   {g.Alert, theme.Bad},
		model.MoodFailed:  {g.No, theme.Bad},
		model.MoodDone:    {g.Yes, theme.Good},
		model.MoodCalling: {g.Waiting, theme.Calling},
	}[p.Mood].on(p.Words)
}
