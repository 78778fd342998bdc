package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/theme"
)

// firstEntries is how much of a timeline is asked for, until the operator scrolls back to its top.
const firstEntries = 100

// timelineView lists what one session has done, oldest first. It has no tab. While the cursor
// is on its last row, it follows the session.
type timelineView struct {
	list
	target model.Target
	name   string
	// session is as it was last seen.
	session model.Session
	// entries is how many are wanted, and latest the last answer.
	entries int
	latest  fetched
}

func timelineKey(r *row) binding {
	return binding{
		Binding: keys("v", "view the session's timeline, which follows it until you scroll back", "v"), hint: "timeline",
		press: func() intent {
			return cover{&timelineView{target: r.host.targetOf(r.session), name: r.name, entries: firstEntries, list: list{
				title: "Timeline", follows: true,
				ownColumns: []column{{title: "TIME"}, {title: "WHAT"}, {title: "DETAIL", least: 20, command: true}, {title: "OUTCOME", least: 12}, {title: "TOOK", spare: 1}},
			}}}
		},
	}.disabledIf(r == nil || r.session == nil, "No session is selected.")
}

// followSession keeps to a session whose id has changed.
func (v *timelineView) followSession(s scene) {
	h, session := s.find(v.target)
	if at := slices.IndexFunc(h.snap.Sessions, func(row model.Session) bool { return isSuccessorOf(&row, &v.session) }); session == nil && at >= 0 {
		session = &h.snap.Sessions[at]
	}
	if session != nil {
		v.target, v.session = h.targetOf(session), *session
	}
}

// take keeps the entries that it has if the answer is a failure.
func (v *timelineView) take(f fetched) {
	if f.failure != "" {
		f.timeline = v.latest.timeline
	}
	v.latest, v.current = f, false
}

// wantEarlier asks for more once the cursor has come to the top.
func (v *timelineView) wantEarlier() {
	if v.latest.entries == v.entries && v.latest.timeline.HasEarlier && v.filter == "" && v.index <= v.pinned() {
		v.entries = min(4*v.entries, activity.MostEntries)
	}
}

func (v *timelineView) rows(h hostScene) (rows []row) {
	if h.link.Name != v.target.Host {
		return nil
	}
	v.followSession(h.scene)
	rows = append(rows, v.heading(h))
	notes := v.latest.timeline.Notes
	if v.latest.failure != "" {
		notes = []string{"The timeline cannot be brought up to date: " + v.latest.failure + "."}
	} else if v.latest.timeline.HasEarlier && v.latest.entries == activity.MostEntries {
		notes = append(slices.Clip(notes), fmt.Sprintf("Only the last %d entries are shown.", activity.MostEntries))
	}
	for _, note := range notes {
		rows = append(rows, row{id: note, banner: true, place: pinned, cells: []span{state(h.glyphs.Alert, note, theme.Warn)}, explain: explainWith(note)})
	}
	_, session := h.find(v.target)
	for _, e := range v.latest.timeline.Entries {
		rows = append(rows, entryRow(h, e, waitOf(session, e)))
	}
	return rows
}

// waitOf says what a call waits for, which its transcript records as running. It is "" for any
// other entry, and session may be nil.
func waitOf(session *model.Session, e activity.Entry) string {
	isEntry := func(call guard.HeldCall) bool {
		return call.ID != "" && (call.ID == e.ID || (e.Command != "" && call.Command == e.Command))
	}
	switch {
	case session == nil || e.Outcome != activity.Running:
	case session.Waiting() && e.Tool == session.Tool && (e.Command == session.Command || e.Command == ""):
		return "asks you"
	case slices.ContainsFunc(session.HeldCalls(), isEntry):
		return string(model.NeedHeld)
	}
	return ""
}

// heading says whose timeline this is, and how that session stands.
func (v *timelineView) heading(h hostScene) row {
	r := row{id: "heading", banner: true, place: pinned, cells: []span{{"Timeline of " + v.name + "  ", theme.Strong}, muted("It has ended.")}, explain: explainWith()}
	if _, session := h.find(v.target); session != nil {
		words := sessionRow{h, session}
		r.cells[1], r.explain = words.stateCell(session.State()), words.explain
	}
	return r
}

// entryRow shows wait, unless that is empty, in place of the entry's outcome.
func entryRow(h hostScene, e activity.Entry, wait string) row {
	words := model.DescribeEntry(e)
	if wait != "" {
		words.Outcome = model.Phrase{Words: wait, Mood: model.MoodCalling}
	}
	what, detail, outcome := span{words.What, theme.Accent}, muted(words.Detail), span{}
	if e.Kind == activity.CallEntry {
		what.tone, detail.tone = theme.Plain, theme.Plain
	}
	if words.Outcome.Words != "" {
		outcome = h.cell(words.Outcome)
	}
	at := e.Time.Local().Format(time.TimeOnly)
	if h.now.Sub(e.Time) > 12*time.Hour {
		at = clock(e.Time)
	}
	return row{
		id: fmt.Sprint(e.Time.UnixNano(), e.Kind, e.ID, e.Action), name: words.What + " " + words.Detail, worst: outcome, keywords: e.Tool,
		cells: []span{muted(at), what, detail, outcome, muted(words.Took)},
		explain: func() (x explanation) {
			lead := words.What + ": " + words.Detail
			if e.Kind == activity.CallEntry {
				lead = map[bool]string{false: "A call of ", true: "A subagent's call of "}[e.Subagent] + e.Tool
			}
			parts := slices.DeleteFunc([]string{lead, clock(e.Time), words.Outcome.Words, words.Took}, func(part string) bool { return part == "" })
			x.say(cmp.Or(outcome.tone, theme.Plain), strings.Join(parts, " "+h.glyphs.Dot+" "))
			x.quote(e.Command)
			return x
		},
	}
}

func (v *timelineView) empty(scene) []line {
	if v.latest.entries == 0 {
		return []line{say(theme.Muted, "Reading...")}
	}
	return []line{say(theme.Muted, "Nothing is on record yet.")}
}

// keys lets the operator stop the session that they are watching, or go there.
func (v *timelineView) keys(s scene) []binding {
	h, session := s.find(v.target)
	if session == nil {
		return nil
	}
	r := &row{name: v.name, host: h, session: session, target: v.target}
	return []binding{haltKey(where([]*row{r}, func(*row) bool { return session.Lives && !session.Starting })), visitKey(s, r)}
}
