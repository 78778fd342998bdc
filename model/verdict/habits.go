package verdict

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// Habits is how an agent differs from Claude Code in its treatment of hooks. The
// zero value is Claude Code's.
type Habits struct {
	// Loaded is when the session read its hooks, if it does not read them again when
	// they are edited. Such an agent also leaves no sign of its SessionStart.
	Loaded time.Time
	// Unrecorded says why nothing is known of a hook that is not wrapped.
	Unrecorded string
	// Interruptions are the latest times at which the person stopped a turn, for an
	// agent that then kills its hooks without a signal that the wrapper could record.
	Interruptions []time.Time
}

// Effect is what an agent makes of a hook's exit status and output. The zero value
// leaves that to the rules of Claude Code.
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

// Manners is how an agent runs a hook, as far as the wrapper must know.
type Manners struct {
	// ReadsStderr is set if it takes stderr for the answer when stdout is empty.
	ReadsStderr bool
	// KillsOutright is set if it ends a hook with no signal that could be recorded.
	KillsOutright bool
}

// Heartbeat is how often the wrapper records that a hook still runs, under an agent
// that kills a hook at its time-out without warning.
const Heartbeat = 500 * time.Millisecond

// resultOfEffect is the result of a run whose Effect is known, if that decides it.
func (r Run) resultOfEffect() (word Word, reason string, decided bool) {
	exit := "exit " + strconv.Itoa(r.Exit)
	switch {
	case r.Effect.Ignored != "" && r.Exit == 0:
		return Failed, r.Effect.Ignored, true
	case r.Effect.Ignored != "":
		return Failed, r.explain(exit + ", " + r.Effect.Ignored), true
	case r.Effect.Refuses && r.Exit == 0:
		return Blocked, "denied: " + cmp.Or(r.Complaint, "no reason given"), true
	case r.Effect.Refuses && (r.Accident || r.Exit != 2):
		return Failed, r.explain(exit + ", which the agent took for a refusal"), true
	case r.Effect.Refuses:
		return Blocked, r.explain(exit), true
	case r.Exit != 0:
		return Failed, r.explain(exit), true
	}
	return "", "", false
}

// ending is how a run really ended under an agent with these habits.
func (h Habits) ending(run Run, d Declared) Ending {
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
