// Package activity is what sessions do. Each agent's reader turns its transcript into
// Events, and this package folds those into a session's Turn and into its Timeline. It is
// pure. No prompt and no reply ever enters it.
package activity

import (
	"time"

	"interlock/model/guard"
)

// LongestCommand is how many characters of a command are kept.
const LongestCommand = 2000

// Kind is what an Event tells.
type Kind int

// The kinds of event.
const (
	// Spoke begins a turn, unless its Speech was taken into a running one or was Refused.
	Spoke Kind = iota + 1
	CallBegan
	// CallEnded is Running for a command that goes on in the background. It may then come again.
	CallEnded
	// CallReplaced ends a call that has only made other calls, which stand in its place.
	CallReplaced
	// TurnEnded is taken back by a call that follows it, since a hook can make a turn go on.
	TurnEnded
	Compacted
	Cleared
	// Unreadable stands for a line that may have told of any of the above.
	Unreadable
	// Replied is a reply of the model's, unless a call follows that belongs to it.
	Replied
	// StopBlocked tells that a hook has kept the turn from ending.
	StopBlocked
)

// Outcome is how a call or a turn stands.
type Outcome string

// The outcomes. OK and Refused are those of calls, and Done that of a turn.
const (
	Running     Outcome = "running"
	OK          Outcome = "ok"
	Failed      Outcome = "failed"
	Refused     Outcome = "refused"
	Done        Outcome = "done"
	Interrupted Outcome = "interrupted"
)

// Actor is who has begun, refused or stopped something.
type Actor string

// The actors.
const (
	ByPerson Actor = "person"
	// BySession is the session's own schedule, subagent or background command.
	BySession Actor = "session"
	ByHook    Actor = "hook"
	// ByRule is a deny rule or a policy of the agent's.
	ByRule  Actor = "rule"
	ByGuard Actor = "guard"
	// ByDeath has stopped a turn whose process went away.
	ByDeath   Actor = "death"
	ByUnknown Actor = "unknown"
)

// Event is one thing that a transcript records.
type Event struct {
	Kind Kind
	At   time.Time
	// Speech is set for Spoke, and Call for the events of a call. At its end only the ID need be.
	Speech guard.Speech
	Call   Call
	// Outcome is set for an end, and By where it is known who has caused that.
	Outcome Outcome
	By      Actor
	// Proof is set for the end of a call that has run.
	Proof Proof
	// HookFile is set for StopBlocked, if its agent records where that hook is declared.
	HookFile string
	// Error is set for a turn that has failed.
	Error APIError
	// Subagent is the one that a call has started or spoken to, if its agent names that.
	Subagent string
}

// Call is one call of a tool.
type Call struct {
	ID, Tool string
	Input
	At   time.Time
	Line Line
}

// Input is what a tool was asked to do, cleaned and bounded.
type Input struct {
	// Command is its command, path or address.
	Command string
	// Other is the whole input of a tool that has none of those. It may hold a message, so it
	// is shown only while the person is asked to approve it.
	Other string
}

// Line is where a text stands in a transcript, for a reader that fetches it only on demand.
type Line struct {
	Path   string
	Offset int64
	// IsRead is set if the text has been taken from there already.
	IsRead bool
}

// APIError is why a request has failed.
type APIError struct {
	// Status is that of HTTP, or 0. Message is the first line of the error.
	Status  int    `json:"status,omitempty"`
	Message string `json:"message,omitempty"`
	Line    Line   `json:"-"`
}

// Advice says whether to wait or to log in again, where the status tells that.
func (e APIError) Advice() string {
	switch {
	case e.Status == 401 || e.Status == 403:
		return "Log in again there, or check its API key."
	case e.Status == 429:
		return "It has met a limit: wait, and then tell it to go on."
	case e.Status >= 500:
		return "The service is at fault: wait a little, and then tell it to go on."
	case e.Status >= 400:
		return "The request itself was rejected, so waiting will not help."
	}
	return ""
}
