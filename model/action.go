package model

import (
	"fmt"
	"slices"
	"time"

	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/model/text"
)

// Action is a request to change something, or to list something. The core checks it
// against fresh evidence before it acts.
type Action struct {
	Verb Verb `json:"verb"`
	// Host, if set, is the remote machine to act on.
	Host string `json:"-"`
	// Targets left empty mean the calling session, where the verb takes sessions.
	Targets []Target       `json:"targets,omitempty"`
	All     bool           `json:"all,omitempty"`
	Force   bool           `json:"force,omitempty"`
	DryRun  bool           `json:"dry_run,omitempty"`
	PID     int            `json:"pid,omitempty"` // the process to bind a headless file to
	For     time.Duration  `json:"for,omitempty"`
	Capture CaptureOptions `json:"capture,omitzero"`
	Token   TokenOptions   `json:"token,omitzero"`
	// Freeze has a halt or a lockdown stop the running commands too.
	Freeze bool `json:"freeze,omitempty"`
	// Calls are the held ones that a step or a denial is meant for. One without a time goes by its
	// id alone. Left empty, it is all that wait.
	Calls []guard.HeldCall `json:"calls,omitempty"`
	// Allow is what an allowance lets in. For is how long it lasts.
	Allow guard.Allowance `json:"allow,omitzero"`
	// Agents are those whose guard is meant. Left empty, it is all that are set up.
	Agents []string `json:"agents,omitempty"`
	// Lines is how many entries of the audit log or of a timeline to list.
	Lines int `json:"lines,omitempty"`
	// WithArguments adds their arguments to the processes that are listed.
	WithArguments bool `json:"with_arguments,omitempty"`
}

// Target names what an Action is about.
type Target struct {
	Name string `json:"name"`
	// Identity, if set, is what the operator saw. The core refuses to grant
	// anything to another.
	Identity string `json:"identity,omitempty"`
	// Host is for the console, which sends each host an Action of its own.
	Host string `json:"-"`
}

// Status is how an action on one target ended.
type Status string

// The ways to end.
const (
	Done      Status = "done"
	Unchanged Status = "unchanged" // it was so already
	Refused   Status = "refused"
	Failed    Status = "failed"
)

// Codes that callers branch on. Other codes are for the log's readers.
const (
	CodeUsage     = "bad-usage"
	CodeAmbiguous = "ambiguous"
	CodeNoneStale = "none-stale"
	CodeNotFound  = "not-found"
)

// Outcome is what became of one target.
type Outcome struct {
	Target  string `json:"target"`
	Name    string `json:"name,omitempty"`
	Status  Status `json:"status"`
	Code    string `json:"code"`
	Message string `json:"message"`
	// Candidates are the things that an ambiguous name could mean.
	Candidates []string `json:"candidates,omitempty"`
}

// Because makes an outcome with this status.
func (s Status) Because(code, format string, args ...any) Outcome {
	return Outcome{Status: s, Code: code, Message: text.Clean(fmt.Sprintf(format, args...))}
}

// On says what the outcome is about.
func (o Outcome) On(target, name string) Outcome {
	o.Target, o.Name = text.Clean(target), text.Clean(name)
	return o
}

// OK reports whether the target is now as was asked.
func (o Outcome) OK() bool { return o.Status == Done || o.Status == Unchanged }

// Unanswered reports whether the target is a host that gave no answer.
func (o Outcome) Unanswered() bool { return o.Code == CodeUnreachable || o.Code == CodeUnknown }

// Result is the answer to an Action.
type Result struct {
	Outcomes []Outcome `json:"outcomes"`
	// Warnings did not stop the action.
	Warnings []string `json:"warnings,omitempty"`
	// HasGuard marks the answer of a remote host whose interlock knows the guard.
	HasGuard bool `json:"has_guard,omitempty"`
	// Listing answers a verb that only looks.
	Listing *Listing `json:"listing,omitempty"`
}

// Add appends outcomes.
func (r *Result) Add(outcomes ...Outcome) { r.Outcomes = append(r.Outcomes, outcomes...) }

// Warn appends a warning.
func (r *Result) Warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, text.Clean(fmt.Sprintf(format, args...)))
}

// OK reports whether there are outcomes and all are good.
func (r Result) OK() bool {
	return len(r.Outcomes) > 0 && !slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return !o.OK() })
}

// Listing is the answer to a verb that only looks.
type Listing struct {
	// Home is the home folder on the host that answered.
	Home         string             `json:"home"`
	Log          []Entry            `json:"log,omitempty"`
	Timeline     *activity.Timeline `json:"timeline,omitempty"`
	Processes    []Process          `json:"processes,omitempty"`
	Hooks        []Hook             `json:"hooks,omitempty"`
	Tokens       []Token            `json:"tokens,omitempty"`
	TokenFolders []TokenFolder      `json:"token_folders,omitempty"`
	// Problems are those that came up while looking.
	Problems []Problem `json:"problems,omitempty"`
}
