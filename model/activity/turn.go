package activity

import (
	"cmp"
	"slices"
	"time"

	"interlock/model/guard"
)

const (
	// FailingFrom is how many failures in a row make a turn a failing one.
	FailingFrom = 3
	// Lag is how long a transcript may lag behind what its agent says elsewhere.
	Lag = time.Second

	mostOpenCalls = 256
)

// Turn is a session's latest turn, with the work of its subagents.
type Turn struct {
	// State is Running, Done, Interrupted or Failed.
	State     Outcome   `json:"state"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Tool is that of the call that runs.
	Tool  string `json:"tool,omitempty"`
	Calls int    `json:"calls,omitempty"`
	// FailuresInARow counts the latest calls that have failed or were refused.
	FailuresInARow int   `json:"failures_in_a_row,omitempty"`
	StoppedBy      Actor `json:"stopped_by,omitempty"`
	// Details are part of the conversation, so only the console gets them.
	Details Details `json:"-"`
}

// Details are the call that runs, or else the latest one, and the error that has ended the turn.
type Details struct {
	Tool    string   `json:"tool,omitempty"`
	Command string   `json:"command,omitempty"`
	Outcome Outcome  `json:"outcome,omitempty"`
	Error   APIError `json:"error,omitzero"`
	// ChangedAt is the time of the latest event.
	ChangedAt time.Time `json:"changed_at,omitzero"`
}

// Failing reports whether it is at work, and its calls keep failing.
func (t Turn) Failing() bool { return t.State == Running && t.FailuresInARow >= FailingFrom }

// Progress is what the events of one transcript add up to. The zero value has had no turn.
type Progress struct {
	State              Outcome
	StartedAt, EndedAt time.Time
	StoppedBy          Actor
	Error              APIError
	Calls, Failures    int
	// Open are the calls that have not ended, oldest first. Last is the latest that has.
	Open        []Call
	Last        Call
	LastOutcome Outcome
	// HasGap is set if a line of this turn could not be read.
	HasGap bool
	// TypedAt is when the person last spoke, and ChangedAt the time of the latest event.
	TypedAt, ChangedAt time.Time
	Conduct            Conduct
}

// Clone gives a copy that later events leave alone.
func (p Progress) Clone() Progress {
	p.Open = slices.Clone(p.Open)
	return p
}

// Find gives the index in Open of a call, or -1.
func (p *Progress) Find(id string) int {
	return slices.IndexFunc(p.Open, func(c Call) bool { return c.ID == id })
}

// Take folds in the next event.
func (p *Progress) Take(e Event) {
	p.ChangedAt = Later(p.ChangedAt, e.At)
	p.Conduct.take(e)
	switch e.Kind {
	case Spoke:
		if e.Speech.Kind == guard.Typed {
			p.TypedAt = e.At
		}
		if e.beginsTurn(p.State == Running) {
			*p = Progress{State: Running, StartedAt: e.At, TypedAt: p.TypedAt, ChangedAt: p.ChangedAt, Conduct: p.Conduct}
		}
	case CallBegan:
		e.Call.At = e.At
		p.State, p.StartedAt, p.EndedAt, p.StoppedBy, p.Error = Running, cmp.Or(p.StartedAt, e.At), time.Time{}, "", APIError{}
		p.Open = append(p.Open[max(len(p.Open)+1-mostOpenCalls, 0):], e.Call)
		p.Calls++
	case CallEnded, CallReplaced:
		p.endCall(e)
	case TurnEnded:
		p.State, p.EndedAt, p.StoppedBy, p.Error, p.Open = e.Outcome, e.At, e.By, e.Error, nil
	case Unreadable:
		p.HasGap = true
	case Compacted, Cleared, Replied, StopBlocked:
	}
}

func (e Event) beginsTurn(oneRuns bool) bool {
	return e.Outcome != Refused && (!e.Speech.MidTurn || !oneRuns)
}

func (p *Progress) endCall(e Event) {
	at := p.Find(e.Call.ID)
	if at >= 0 {
		// A script's call is recorded with the time of its start, and its end has the earlier one.
		p.Conduct.NoteRun(Run{ID: e.Call.ID, Tool: p.Open[at].Tool, At: cmp.Or(e.Call.At, p.Open[at].At), ShownAt: e.At}, e.Proof)
	}
	switch {
	case at >= 0 && e.Kind == CallReplaced:
		p.Open, p.Calls = slices.Delete(p.Open, at, at+1), p.Calls-1
		return
	case at >= 0:
		p.Last = p.Open[at]
		p.Open = slices.Delete(p.Open, at, at+1)
	case e.Call.ID != p.Last.ID || p.LastOutcome != Running:
		return
	}
	p.LastOutcome = e.Outcome
	switch e.Outcome {
	case OK:
		p.Failures = 0
	case Failed, Refused:
		p.Failures++
	default:
	}
}

// With adds the work that a subagent has done since the turn began. A turn is not over
// while one of its subagents is at work, unless it was stopped.
func (p Progress) With(subagent Progress) Progress {
	p.Conduct.NoteRun(subagent.Conduct.Ran, RanWithoutHook)
	p.Conduct.NoteRun(subagent.Conduct.Hooked, RanAfterHook)
	if p.State == "" || subagent.ChangedAt.Before(p.StartedAt) {
		return p
	}
	if !subagent.StartedAt.Before(p.StartedAt) {
		p.Calls += subagent.Calls
	}
	p.ChangedAt = Later(p.ChangedAt, subagent.ChangedAt)
	if subagent.State != Running || (p.State != Running && p.State != Done) {
		return p
	}
	p.Failures = max(p.Failures, subagent.Failures)
	// The call that has started a subagent says less than what the subagent has done since.
	if call, outcome := subagent.Latest(); call.At.After(p.latestAt()) {
		p.Open, p.Last, p.LastOutcome = slices.Clone(subagent.Open), call, outcome
	}
	return p
}

func (p Progress) latestAt() time.Time {
	call, _ := p.Latest()
	return call.At
}

// Latest is the call that runs, or else the one that has ended last. Of the calls of one
// reply, the first runs first.
func (p Progress) Latest() (Call, Outcome) {
	if len(p.Open) > 0 {
		return p.Open[0], Running
	}
	return p.Last, p.LastOutcome
}

// Work is what an agent says of a session outside its transcript. The zero value says nothing.
type Work struct {
	// One of Busy and Idle is set if it is known whether a turn runs. That has been so Since.
	Busy, Idle bool
	Since      time.Time
}

// Turn reconciles the transcript with the agent's own word, which wins: not every end of a
// turn is recorded. due is when the result changes with no event, if it does.
func (p Progress) Turn(work Work, now time.Time) (turn Turn, due time.Time) {
	switch settled := Later(work.Since, p.ChangedAt).Add(Lag); {
	case work.Busy && p.State != Running && !work.Since.Before(Later(p.EndedAt, p.ChangedAt)):
		p = Progress{State: Running, StartedAt: work.Since, ChangedAt: p.ChangedAt} // Its prompt is not on record yet.
	case work.Busy && p.State == Done:
		p.State, p.EndedAt = Running, time.Time{}
	case work.Idle && p.State == Running && now.Before(settled):
		due = settled
	case work.Idle && p.State == Running:
		p.State, p.EndedAt = Interrupted, Later(work.Since, p.ChangedAt)
	}
	call, outcome := p.Latest()
	turn = Turn{
		State: p.State, StartedAt: p.StartedAt, EndedAt: p.EndedAt, Calls: p.Calls, FailuresInARow: p.Failures, StoppedBy: p.StoppedBy,
		Details: Details{Tool: call.Tool, Command: call.Command, Outcome: outcome, Error: p.Error, ChangedAt: p.ChangedAt},
	}
	switch {
	case outcome == Running && p.State == Running:
		turn.Tool = call.Tool
	case outcome == Running && p.State != Done:
		turn.Details.Outcome = Interrupted
	}
	return turn, due
}

// Later is the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
