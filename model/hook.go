package model

import (
	"fmt"
	"time"

	"interlock/model/verdict"
)

// The kinds of problem with hooks.
var (
	HookFailing = ProblemKind{"hook-failing", AreaHooks,
		"The Hooks view and `interlock hook list` say where it is declared. This ends when it next runs well."}
	HookDead = ProblemKind{"hook-dead", AreaHooks,
		"Correct its declaration or its script: both are read again when you save them. `interlock hook check` lists every such fault."}
	BadHookSettings = ProblemKind{"bad-hook-settings", AreaHooks,
		"Do not rely on the hooks that it declares. Correct the file: it is read again when you save it."}
	BadHookRecord = ProblemKind{"bad-hook-record", AreaHooks,
		"Results may be lacking. Check that the file is readable; if the agent is newer than interlock, update interlock."}
)

// Hook is the latest result of one session, event and hook.
type Hook struct {
	Origin
	// Session is a Session's ID, or else the id that the agent gave its hooks.
	Session string       `json:"session"`
	Name    string       `json:"name"`
	Event   string       `json:"event"`
	Verdict verdict.Word `json:"verdict"`
	Healthy bool         `json:"healthy"`
	Reason  string       `json:"reason"`

	// ID stands for its declaration, and so is the same in every session.
	ID          string `json:"id,omitempty"`
	SessionName string `json:"session_name"`
	// OldName is what the first release called it.
	OldName string `json:"-"`
	// Reading marks a row that is no hook: the transcript is still being read.
	Reading bool `json:"reading,omitempty"`
	// Overdue marks a row that is no hook: the session's files do not answer.
	Overdue bool `json:"overdue,omitempty"`
	Wrapped bool `json:"wrapped"`
	Owes    bool `json:"owes"`
	// Disabled is set when the settings turn the hook off.
	Disabled bool `json:"disabled,omitempty"`
	// File and Line are where the hook is declared, if that is known. For a dead one,
	// Line is that of the fault.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Script  string `json:"script,omitempty"`
	Matcher string `json:"matcher,omitempty"`
	Command string `json:"command,omitempty"`

	// At is the time of the run, or of the event that went unanswered.
	At         time.Time `json:"at,omitzero"`
	Exit       *int      `json:"exit,omitempty"`
	DurationMS int64     `json:"duration_ms,omitempty"`
	// Said is the verdict that the run printed, whatever its result.
	Said verdict.Line `json:"said,omitzero"`
	// Recent are the latest results, oldest first.
	Recent []verdict.Word `json:"recent"`
	// Findings are the faults in its declaration.
	Findings []verdict.Finding `json:"findings,omitempty"`
	// Details are for the console alone.
	Details HookDetails `json:"-"`
}

// HookDetails may hold anything that a hook has printed, and so reach no status, log, alert or metric.
type HookDetails struct {
	// Stderr is the end of that stream in a run that failed.
	Stderr []string `json:"stderr"`
	// File and Script are the Hook's, as they are on the disk and not as they are shown.
	File, Script string `json:"-"`
	// Runs are the latest, oldest first.
	Runs []verdict.Outcome `json:"runs"`
}

// Subject is what the hook's failures in all sessions have in common.
func (h *Hook) Subject() string {
	if h.ID == "" {
		return h.Event + ":" + h.Name
	}
	return h.Event + ":" + h.Name + ":" + h.ID
}

// ProblemID names the problem that the hook's failures are folded into.
func (h *Hook) ProblemID() string {
	switch {
	case h.InIgnoredFile():
		return BadHookSettings.Code + ":" + h.File
	case h.Verdict == verdict.Dead:
		return HookDead.Code + ":" + h.Subject()
	}
	return HookFailing.Code + ":" + h.Subject()
}

// InIgnoredFile reports whether it is dead because the agent rejects its file, which
// is one problem for all the hooks there.
func (h *Hook) InIgnoredFile() bool {
	return len(h.Findings) > 0 && h.Findings[0].Code == verdict.CodeFileIgnored
}

// WhyDead says in full why a dead hook never runs, and where to mend it.
func (h *Hook) WhyDead() string {
	return fmt.Sprintf("%s (%s) never runs: %s (in %s, line %d)", h.Name, h.Event, h.Reason, h.File, h.Line)
}

// Quiet reports whether it is an ordinary hook with nothing to tell.
func (h *Hook) Quiet() bool {
	return !h.Owes && !h.Reading && !h.Overdue && h.Verdict.Severity() == verdict.Unsure
}

// Urgency orders hooks: the higher, the sooner to be shown.
func (h *Hook) Urgency() verdict.Severity {
	if h.Quiet() {
		return 0
	}
	return h.Verdict.Severity()
}
