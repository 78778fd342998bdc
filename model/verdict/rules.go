package verdict

import (
	"cmp"
	"slices"
	"time"
)

// HookRules say how an agent runs and records hooks. The zero value assumes nothing: only
// the wrapper's records count, and a run that leaves no record is never called missing
// unless it is wrapped. Each list is of events with spaces between them.
type HookRules struct {
	// Loaded is when the session read its hooks, if it does not read them again when
	// they are edited. Such an agent also leaves no sign of its SessionStart.
	Loaded time.Time
	// Unrecorded says why nothing is known of a hook that is not wrapped.
	Unrecorded string
	// Interruptions are the latest times at which the person stopped a turn, for an
	// agent that then kills its hooks without a signal that the wrapper could record.
	Interruptions []time.Time
	// CancelSignal is what a hook gets when the person stops a turn.
	CancelSignal string

	// RecordedBy is the agent's name, if its transcript records the runs of hooks. It
	// records none on UnrecordedEvents, and no stderr of a success on NoStderrEvents.
	RecordedBy, UnrecordedEvents, NoStderrEvents string
	// Exit2Blocks is set if exit 2 is a refusal on all but the UnblockableEvents. It counts
	// for a run whose Effect is not known.
	Exit2Blocks       bool
	UnblockableEvents string
}

// Effect is what an agent makes of a hook's exit status and output. The zero value
// leaves that to its HookRules.
type Effect struct {
	// Known is set when the agent's own rules have been applied.
	Known bool `json:"known,omitempty"`
	// Refuses is set when the agent takes the run for a refusal.
	Refuses bool `json:"refuses,omitempty"`
	// Ignored says why the agent did not act on what the hook evidently meant.
	Ignored string `json:"ignored,omitempty"`
}

// Output is what a hook has given its agent.
type Output struct {
	Event          string
	Exit           int
	Stdout, Stderr string
}

// EventRules say how an agent runs the hooks of an event, as far as the wrapper must know.
type EventRules struct {
	// ReadsStderr is set if it takes stderr for the answer when stdout is empty.
	ReadsStderr bool
	// KillsOutright is set if it ends a hook with no signal that could be recorded.
	KillsOutright bool
}

// Heartbeat is how often the wrapper records that a hook still runs, under an agent
// that kills a hook at its time-out without warning.
const Heartbeat = 500 * time.Millisecond

// unrecorded says why a hook that is not wrapped leaves no record, or gives "" if it leaves one.
func (h HookRules) unrecorded() string {
	if h.RecordedBy == "" {
		return cmp.Or(h.Unrecorded, "its agent is not known to record hooks: wrap it to see it")
	}
	return h.Unrecorded
}

// ending is how a run really ended under an agent with these rules.
func (h HookRules) ending(run Run, d Declared) Ending {
	lastSeen := run.At.Add(2 * Heartbeat)
	switch {
	case run.Ending == Lost && slices.ContainsFunc(h.Interruptions, func(at time.Time) bool { return at.After(run.began()) && at.Before(lastSeen) }):
		return Cancelled
	case d.Timeout == 0:
	case run.Ending == Lost && run.Duration > 0 && run.Duration+2*Heartbeat >= d.Timeout:
		return TimedOut
	case run.Ending == Exited && run.Effect.Known && run.Duration >= d.Timeout:
		return TimedOut // The agent has stopped only the shell that ran the wrapper.
	}
	return run.Ending
}
