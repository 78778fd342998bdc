package verdict

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"interlock/model/text"
)

// The events whose firing can be seen.
const (
	SessionStart     = "SessionStart"
	SessionEnd       = "SessionEnd"
	UserPromptSubmit = "UserPromptSubmit"
	PreToolUse       = "PreToolUse"
	PostToolUse      = "PostToolUse"
	Stop             = "Stop"
)

// Ending is how a run ended. The zero value is a record that cannot be read.
type Ending string

// The endings.
const (
	Exited    Ending = "exited"
	Signalled Ending = "signalled"
	TimedOut  Ending = "timed-out"
	Cancelled Ending = "cancelled"
	Running   Ending = "running"
	// Lost is a start whose wrapper has died.
	Lost Ending = "lost"
)

// Topic is an event with what its matchers are tried on: the tool's name, or
// how the session started.
type Topic struct {
	Event   string `json:"event"`
	Subject string `json:"subject,omitempty"`
}

// Run is one run of a hook.
type Run struct {
	Topic
	// Firing is shared by the runs that one event started, if it is known.
	Firing string `json:"firing,omitempty"`
	// At is the run's end. While no end is known, it is when the run was last seen going.
	At       time.Time     `json:"at"`
	Duration time.Duration `json:"duration_ns,omitempty"`
	Ending   Ending        `json:"ending"`
	Exit     int           `json:"exit"`
	Signal   string        `json:"signal,omitempty"`
	Line     Line          `json:"verdict,omitzero"`
	// Complaint is the line that matters of a failed run's stderr, or the reason
	// for a denial. Stderr is the end of that stream, cleaned, in lines.
	Complaint string `json:"complaint,omitempty"`
	Stderr    string `json:"stderr,omitempty"`
	// Accident is set when exit 2 came from a crash, and not from a decision.
	Accident bool `json:"accident,omitempty"`
	// Denied is set when it exited 0, and refused by printing JSON.
	Denied bool `json:"denied,omitempty"`
	// Unheeded is set when it exited 0 with a denial that no agent takes for one. Complaint says why.
	Unheeded bool `json:"unheeded,omitempty"`
	// Effect is set if the wrapper has applied the agent's own rules to the run.
	Effect Effect `json:"effect,omitzero"`
	// Request is set for a hook that runs no command, such as an HTTP request.
	Request bool `json:"-"`
	// NoStatus is set when the record has no exit status, so that Exit only tells
	// success from failure. Partial is set when it lacks the run's stderr.
	NoStatus bool `json:"-"`
	Partial  bool `json:"-"`
	Async    bool `json:"-"`
}

// Record is a run as the wrapper keeps it.
type Record struct {
	Run
	Session string `json:"session"`
	Name    string `json:"name"`
	// Command is the Fingerprint of the command line.
	Command string `json:"command"`
	// Agent is the pid of the agent that ran the hook, if that is known.
	Agent int `json:"agent,omitempty"`
	// Project is the session's folder, where the agent names it.
	Project string `json:"project,omitempty"`
	// The rest identifies the wrapper's process.
	PID       int    `json:"pid"`
	ProcStart string `json:"proc_start"`
	BootID    string `json:"boot_id"`
	PIDDomain string `json:"pid_domain"`
}

// Refused is a run of which an agent has recorded only that it refused, and why.
func Refused(topic Topic, at time.Time, reason string) Run {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(reason), "\n")
	return Run{Topic: topic, At: at, Ending: Exited, NoStatus: true, Denied: true, Complaint: keep(text.WithoutSecrets(firstLine), ReasonLimit)}
}

func (r Run) began() time.Time { return r.At.Add(-r.Duration) }

// result is the one result of a run. owes says whether it had to give a verdict.
func (h HookRules) result(r Run, owes bool) (Word, string) {
	exit, effect := fmt.Sprint("exit ", r.Exit), r.Effect
	if !effect.Known {
		effect = Effect{}
	}
	switch {
	case r.Ending == Running:
		return Pending, "it is running"
	case r.Ending == Lost:
		return Missing, "it started, and its wrapper died before any result"
	case r.Ending == TimedOut:
		return Timeout, "it ran out of time, and its output was discarded"
	case r.Ending == Cancelled:
		return CannotJudge, "it was cancelled"
	case r.Ending == Signalled:
		return Failed, r.explain("ended by " + r.Signal)
	case r.Ending != Exited:
		return CannotJudge, "its record has an unknown shape"
	case r.NoStatus && r.Exit == 1:
		return Failed, cmp.Or(r.Complaint, "it failed, and no cause is recorded")
	case effect.Ignored != "" && r.Exit == 0:
		return Failed, effect.Ignored
	case effect.Ignored != "":
		return Failed, r.explain(exit + ", " + effect.Ignored)
	case r.Exit == 0 && (effect.Refuses || r.Denied), r.Denied && !effect.Known:
		return Blocked, "denied: " + cmp.Or(r.Complaint, "no reason given")
	case r.Exit == 0 && r.Unheeded && !text.IsOneOf(h.UnblockableEvents, r.Event):
		return Failed, r.Complaint
	case effect.Refuses && (r.Accident || r.Exit != 2):
		return Failed, r.explain(exit + ", which the agent took for a refusal")
	case effect.Refuses:
		return Blocked, r.explain(exit)
	case r.Exit != 0 && (r.Exit != 2 || effect.Known || !h.Exit2Blocks):
		return Failed, r.explain(exit)
	case r.Exit == 2 && text.IsOneOf(h.UnblockableEvents, r.Event):
		return Failed, r.explain("exit 2, though " + r.Event + " cannot be blocked")
	case r.Exit == 2 && r.Accident:
		return Failed, r.explain("it crashed, and the agent took that for a refusal")
	case r.Exit == 2:
		return Blocked, r.explain(exit)
	case r.Line.Given():
		return r.Line.Word, r.Line.Reason
	case owes && !r.Partial:
		return Missing, "it exited 0 without the report that is expected of it"
	}
	return CannotJudge, "it succeeded, and gives no reports"
}

func (r Run) explain(end string) string {
	switch {
	case r.Line.Given() && (r.Line.Word != CannotJudge || r.Complaint == ""):
		return fmt.Sprintf("%s after saying %s: %s", end, r.Line.Word, cmp.Or(r.Line.Reason, "no reason"))
	case r.Complaint != "":
		return end + ": " + r.Complaint
	}
	return end
}
