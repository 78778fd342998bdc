package claude

import (
	"slices"
	"time"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/claude/transcript"
)

// Activity takes the status from the registry, and the rest from the transcript.
func (a *Agent) Activity(scope *core.Scope, session *consent.Registration) core.Activity {
	activity := core.Activity{Status: session.Status, WaitingFor: session.WaitingFor}
	if session.StatusAt > 0 && session.Status != "" {
		activity.Since = time.UnixMilli(session.StatusAt)
	}
	read := a.followTranscripts(scope.Apart(), session)
	activity.Model, activity.Branch, activity.LastActive = read.Model, read.Branch, read.LastActive
	if activity.Since.After(activity.LastActive) {
		activity.LastActive = activity.Since
	}

	// What is older than the process belongs to an earlier one, whose conversation it has resumed.
	started := time.UnixMilli(session.StartedAt)
	activity.APIError = session.Status == "idle" && read.FailedAt.After(started)
	if read.ModeAt.After(started) {
		activity.Mode, activity.ModeAt = read.Mode, read.ModeAt
	} else if mode := argumentsOf(scope, session).mode(); mode != "" && read.isComplete() {
		activity.Mode, activity.ModeAt = mode, started
	}
	// In auto mode a classifier answers for the person. acceptEdits still asks before a
	// command, and dontAsk refuses whatever it would have asked about.
	activity.SkipsApprovals = activity.Mode == "bypassPermissions" || activity.Mode == "auto"

	if session.Status == "waiting" {
		calls := slices.DeleteFunc(slices.Clone(read.Waiting), func(call transcript.Call) bool { return call.At.Before(started) })
		describeCall(scope, &activity, calls)
	}
	return activity
}

// describeCall names the call that a waiting session asks about.
func describeCall(scope *core.Scope, activity *core.Activity, calls []transcript.Call) {
	if len(calls) == 0 {
		return
	}
	call := calls[len(calls)-1]
	activity.Tool = call.Tool
	activity.Command, _ = evidence.Unwatched(scope.Cache, call.Path+"#"+call.ID, func(string) (string, error) { return call.Command() })
	if len(calls) > 1 {
		activity.Unknown = append(activity.Unknown, "It may be asking about another call: several of its agents have one that has not started.")
	}
}
