package model

import (
	"time"

	"interlock/model/verdict"
)

// The kinds of problem with hooks.
var (
	HookFailing = ProblemKind{"hook-failing", AreaHooks,
		"The Hooks view and `interlock hook list` say where it is declared. This ends when it next runs well."}
	BadHookSettings = ProblemKind{"bad-hook-settings", AreaHooks,
		"Hooks that it declares may not run, and are not checked. Correct the file: it is read again when you save it."}
	BadHookRecord = ProblemKind{"bad-hook-record", AreaHooks,
		"Results may be lacking. Check that the file is readable; if Claude Code is newer than interlock, update interlock."}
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

	SessionName string `json:"session_name"`
	// Reading marks a row that is no hook: the transcript is still being read.
	Reading bool `json:"reading,omitempty"`
	// Overdue marks a row that is no hook: the session's files do not answer.
	Overdue bool `json:"overdue,omitempty"`
	Wrapped bool `json:"wrapped"`
	Owes    bool `json:"owes"`
	// Disabled is set when the settings turn the hook off.
	Disabled bool `json:"disabled,omitempty"`
	// File is where the hook is declared, if that is known.
	File    string `json:"file,omitempty"`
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
}

// Subject is what the hook's failures in all sessions have in common.
func (h *Hook) Subject() string { return h.Event + ":" + h.Name }

// ProblemID names the problem that the hook's failures are folded into.
func (h *Hook) ProblemID() string { return HookFailing.Code + ":" + h.Subject() }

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
