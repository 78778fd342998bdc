package activity

import (
	"slices"
	"time"

	"interlock/model/guard"
)

// MostEntries bounds a timeline.
const MostEntries = 5000

// EntryKind is what an Entry is about.
type EntryKind string

// The kinds of entry.
const (
	PromptEntry EntryKind = "prompt"
	PushEntry   EntryKind = "push"
	CallEntry   EntryKind = "call"
	EndEntry    EntryKind = "end"
	// ActionEntry is something that was done to the session, by interlock or by its agent.
	ActionEntry EntryKind = "action"
)

// The actions of an agent.
const (
	CompactAction = "compact"
	ClearAction   = "clear"
)

// Entry is one line of a timeline.
type Entry struct {
	Time    time.Time `json:"time"`
	Kind    EntryKind `json:"kind"`
	ID      string    `json:"id,omitempty"`
	Tool    string    `json:"tool,omitempty"`
	Command string    `json:"command,omitempty"`
	// Action is an action of the agent's, or a verb of the audit log.
	Action  string  `json:"action,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	// DurationMS is how long a call or a turn has taken.
	DurationMS int64 `json:"duration_ms,omitempty"`
	// By is who gave a prompt, refused a call or a push, stopped a turn or took an action.
	By Actor `json:"by,omitempty"`
	// Route and From are how a push came, and the name that its sender claimed.
	Route guard.RouteName `json:"route,omitempty"`
	From  string          `json:"from,omitempty"`
	// APIStatus is the HTTP status with which a turn has failed.
	APIStatus int  `json:"api_status,omitempty"`
	Subagent  bool `json:"subagent,omitempty"`
}

// Request says how much of a timeline is wanted: the last Entries, but none from before Since.
type Request struct {
	Entries int
	Since   time.Time
}

// Timeline is the end of a session's history, oldest first. The zero value is ready.
type Timeline struct {
	Entries []Entry `json:"entries"`
	// HasEarlier is set if entries were left out only because no more were asked for.
	HasEarlier bool `json:"has_earlier,omitempty"`
	// Notes say in sentences why entries may be missing.
	Notes []string `json:"notes,omitempty"`

	// Subagents are those that its events have named.
	Subagents []string `json:"-"`
	progress  Progress
}

// Note adds a reason why entries may be missing, once.
func (t *Timeline) Note(sentence string) {
	if !slices.Contains(t.Notes, sentence) {
		t.Notes = append(t.Notes, sentence)
	}
}

// Take folds in the next event of one transcript.
func (t *Timeline) Take(e Event) {
	switch e.Kind {
	case Spoke:
		if e.beginsTurn(t.progress.State == Running) {
			t.Interrupt("")
		}
		t.Entries = append(t.Entries, speechEntry(e))
	case CallBegan:
		t.takeBackEnd()
		t.Entries = append(t.Entries, Entry{Time: e.At, Kind: CallEntry, ID: e.Call.ID, Tool: e.Call.Tool, Command: e.Call.Command, Outcome: Running})
	case CallEnded, CallReplaced:
		t.endCall(e)
	case TurnEnded:
		t.takeBackEnd()
		t.endTurn(e)
	case Compacted:
		t.Entries = append(t.Entries, Entry{Time: e.At, Kind: ActionEntry, Action: CompactAction})
	case Cleared:
		t.Entries = append(t.Entries, Entry{Time: e.At, Kind: ActionEntry, Action: ClearAction})
	case Unreadable:
		t.Note("Some lines of its transcript are cut short or of an unknown shape, and were left out.")
	}
	if e.Subagent != "" && !slices.Contains(t.Subagents, e.Subagent) {
		t.Subagents = append(t.Subagents, e.Subagent)
	}
	t.progress.Take(e)
}

func speechEntry(e Event) Entry {
	entry := Entry{Time: e.At, Kind: PromptEntry, Outcome: e.Outcome, By: ByUnknown}
	switch e.Speech.Kind {
	case guard.Typed:
		entry.By = ByPerson
	case guard.OwnWork:
		entry.By = BySession
	case guard.Pushed:
		entry.Kind, entry.Route, entry.From, entry.By = PushEntry, e.Speech.Push.Route, e.Speech.Push.From, e.By
	default:
	}
	return entry
}

// takeBackEnd removes the end of a turn that has gone on after all.
func (t *Timeline) takeBackEnd() {
	if last := len(t.Entries) - 1; last >= 0 && t.Entries[last].Kind == EndEntry {
		t.Entries = t.Entries[:last]
	}
}

func (t *Timeline) endCall(e Event) {
	for i := len(t.Entries) - 1; i >= 0; i-- {
		switch call := &t.Entries[i]; {
		case call.Kind != CallEntry || call.ID != e.Call.ID:
			continue
		case e.Kind == CallReplaced:
			t.Entries = slices.Delete(t.Entries, i, i+1)
		case call.Outcome != Refused && e.Outcome != Running:
			call.Outcome, call.By, call.DurationMS = e.Outcome, e.By, max(e.At.Sub(call.Time).Milliseconds(), 0)
		}
		return
	}
}

// endTurn leaves the calls of a finished turn running, since they may be in the background.
func (t *Timeline) endTurn(e Event) {
	end := Entry{Time: e.At, Kind: EndEntry, Outcome: e.Outcome, By: e.By, APIStatus: e.Error.Status}
	if began := t.progress.StartedAt; slices.ContainsFunc(t.Entries, func(e Entry) bool { return e.Kind != CallEntry && e.Time.Equal(began) }) {
		end.DurationMS = max(e.At.Sub(began).Milliseconds(), 0)
	}
	if e.Outcome != Done {
		for _, call := range t.progress.Open {
			t.endCall(Event{Call: call, At: call.At, Outcome: Interrupted})
		}
	}
	t.Entries = append(t.Entries, end)
}

// Interrupt ends the turn that runs, if one does, at its latest event.
func (t *Timeline) Interrupt(by Actor) {
	if t.progress.State == Running {
		t.Take(Event{Kind: TurnEnded, At: t.progress.ChangedAt, Outcome: Interrupted, By: by})
	}
}

// Stop is for a session that is known to be at work no longer, and to run no command,
// whatever its transcript has left open.
func (t *Timeline) Stop(by Actor) {
	for i := range t.Entries {
		e := &t.Entries[i]
		if e.Subagent {
			t.progress.ChangedAt = Later(t.progress.ChangedAt, e.Time)
		}
		if e.Outcome == Running {
			e.Outcome = Interrupted
		}
	}
	t.Interrupt(by)
}

// AddLogged adds an entry of the audit log. A push that the guard has refused replaces the
// transcript's own note of that, which does not know by whom.
func (t *Timeline) AddLogged(logged Entry) {
	t.Entries = append(slices.DeleteFunc(t.Entries, func(e Entry) bool {
		return logged.Kind == PushEntry && e.Kind == PushEntry && e.By == ByHook && e.Route == logged.Route && e.Time.Sub(logged.Time).Abs() < 5*time.Second
	}), logged)
}

// ChangedAt is the time of its latest event.
func (t *Timeline) ChangedAt() time.Time { return t.progress.ChangedAt }

// Covers reports whether it goes back as far as was asked for.
func (t *Timeline) Covers(want Request) bool {
	return len(t.Entries) > want.Entries || (len(t.Entries) > 0 && t.Entries[0].Time.Before(want.Since))
}

// AddSubagent adds the calls of a subagent's timeline.
func (t *Timeline) AddSubagent(subagent Timeline) {
	for _, e := range subagent.Entries {
		if e.Kind == CallEntry {
			e.Subagent = true
			t.Entries = append(t.Entries, e)
		}
	}
	for _, note := range subagent.Notes {
		t.Note(note)
	}
}

// Cut orders the entries by their time, and keeps those that were asked for.
func (t *Timeline) Cut(want Request) {
	t.Entries = slices.DeleteFunc(t.Entries, func(e Entry) bool { return e.Time.Before(want.Since) })
	slices.SortStableFunc(t.Entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	if extra := len(t.Entries) - want.Entries; extra > 0 {
		t.Entries, t.HasEarlier = t.Entries[extra:], true
	}
}
