package claude

import (
	"cmp"
	"slices"
	"time"

	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/sources/claude/transcript"
)

// Activity takes the status from the registry, and the rest from the transcript.
func (a *Agent) Activity(scope *core.Scope, session *consent.Registration) core.Activity {
	now := core.Activity{Status: session.Status, WaitingFor: session.WaitingFor, AtDialog: session.WaitingFor == dialogOpen}
	if session.Tmux != "" {
		now.Multiplexer = "tmux"
	} else if session.Job == "" { // A background session has only inherited its daemon's variables.
		now.Multiplexer = startOf(scope, session).multiplexer
	}
	if session.StatusAt > 0 && session.Status != "" {
		now.Since = time.UnixMilli(session.StatusAt)
	}
	read := a.followTranscripts(scope.Apart(), session)
	now.Model, now.Branch, now.LastActive = read.Model, read.Branch, activity.Later(read.LastActive, now.Since)
	describeTurn(scope, &now, session, read)

	// What is older than the process belongs to an earlier one, whose conversation it has resumed.
	started := time.UnixMilli(session.StartedAt)
	now.APIError = session.Status == "idle" && read.FailedAt.After(started)
	if read.ModeAt.After(started) {
		now.Mode, now.ModeAt = read.Mode, read.ModeAt
	} else if mode := argumentsOf(scope, session).mode(); mode != "" && read.isComplete() {
		now.Mode, now.ModeAt = mode, started
	}
	// In auto mode a classifier answers for the person. acceptEdits still asks before a
	// command, and dontAsk refuses whatever it would have asked about.
	now.SkipsApprovals = now.Mode == "bypassPermissions" || now.Mode == "auto"

	if session.Status == "waiting" && !now.AtDialog {
		calls := slices.DeleteFunc(slices.Clone(read.Waiting), func(call transcript.Call) bool { return call.At.Before(started) })
		describeCall(scope, &now, calls)
	}
	return now
}

// dialogOpen is what the registry waits for while a menu such as that of /model is open.
const dialogOpen = "dialog open"

// describeTurn fetches the texts that a summary does not keep.
func describeTurn(scope *core.Scope, now *core.Activity, session *consent.Registration, read transcriptsRead) {
	var whyNot string
	now.Loading = read.behind
	switch isAtWork := session.Status == "busy"; {
	case read.Ledger == nil && (isAtWork || session.PromptedAt > 0):
		whyNot = "it has no transcript"
	case read.Ledger == nil:
	case read.Ledger.Unreadable:
		whyNot = cmp.Or(read.Ledger.Fault, "its transcript does not answer")
	case read.Turn.State == "" && read.behind:
		whyNot = "its transcript is still being read"
	case read.Turn.State == "" && isAtWork:
		whyNot = "its transcript records none that interlock can read"
	}
	if whyNot != "" {
		now.Unknown = append(now.Unknown, "Its turn is unknown, because "+whyNot+".")
		return
	}
	turn := read.Turn.Clone()
	latest := &turn.Last
	if len(turn.Open) > 0 {
		latest = &turn.Open[0]
	}
	if latest.ID != "" && (turn.State != activity.Done || session.Status != "idle") {
		latest.Input = transcript.InputOf(scope.Cache, *latest)
	}
	if turn.State == activity.Failed {
		turn.Error = transcript.ErrorOf(scope.Cache, turn)
	}
	now.Turn = &turn
}

// describeCall names the call that a waiting session asks about.
func describeCall(scope *core.Scope, now *core.Activity, calls []transcript.Call) {
	if len(calls) == 0 {
		return
	}
	call := calls[len(calls)-1]
	input := transcript.InputOf(scope.Cache, activity.Call{ID: call.ID, Line: call.Line()})
	now.Tool, now.Command = call.Tool, cmp.Or(input.Command, input.Other)
	if len(calls) > 1 {
		now.Unknown = append(now.Unknown, "It may be asking about another call: several of its agents have one that has not started.")
	}
}

// timeline reads the end of a session's transcripts. After /clear there is a new one.
func timeline(scope *core.Scope, session *consent.Registration, want activity.Request) activity.Timeline {
	return transcript.Timeline(scope.Cache, findTranscripts(scope, session), want)
}
