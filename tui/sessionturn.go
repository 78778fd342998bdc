package tui

// This file words what a session is doing, for its row and for its explanation.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/theme"
)

// recentCalls is how many of its latest calls a session's explanation lists.
const recentCalls = 5

// callWords is a command as it is, and for any other tool its name before its path.
func callWords(tool, command string) string {
	name := model.ShortToolName(tool)
	if command != "" && (name == "Bash" || name == "shell") {
		return command
	}
	return strings.TrimSpace(name + " " + command)
}

// inProject shortens a path that lies in the session's folder.
func (r sessionRow) inProject(command string) string {
	return cmp.Or(strings.TrimPrefix(command, r.s.Cwd+"/"), command)
}

// callSpan marks a call that has ended with its outcome, so that it cannot pass for one that runs.
func (r sessionRow) callSpan(tool, command string, outcome activity.Outcome) span {
	phrase := model.OutcomePhrase(outcome)
	phrase.Words = callWords(tool, command)
	if phrase.Words != command {
		phrase.Words = callWords(tool, r.inProject(command))
	}
	cell := r.cell(phrase)
	if outcome == activity.OK {
		cell.tone = theme.Muted
	}
	return cell
}

func (r sessionRow) doingCell() span {
	s, turn := r.s, r.s.Turn
	switch latest := turn.Details; {
	case s.Starting:
		return muted(s.WaitingFor)
	case s.Leftovers > 0:
		return span{fmt.Sprint(s.Leftovers, " left: ", model.NameProcesses(r.snap.LeftoversOf(s))), theme.Warn}
	case s.Waiting() && s.Command != "":
		return span{r.inProject(s.Command), theme.Strong}
	case len(s.HeldCalls()) > 0:
		return r.heldCell()
	case turn.State == activity.Failed && latest.Error != (activity.APIError{}):
		return span{errorWords(latest.Error), theme.Warn}
	case s.Waiting() && latest.Tool == "":
		return muted(s.WaitingFor)
	case turn.State == activity.Running && latest.Tool == "":
		return muted("thinking")
	case turn.State == activity.Running, turn.State == activity.Interrupted && latest.Tool != "":
		return r.callSpan(latest.Tool, latest.Command, latest.Outcome)
	case turn.State == activity.Done:
		return muted(turnWords(turn))
	}
	return span{}
}

func errorWords(e activity.APIError) string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprint(e.Status, " ", e.Message)
}

// turnWords sums up a turn that has ended.
func turnWords(turn activity.Turn) string {
	words := text.Count(turn.Calls, "call")
	if turn.Calls == 0 {
		words = "a reply"
	}
	if took := turn.EndedAt.Sub(turn.StartedAt); !turn.StartedAt.IsZero() && took >= time.Second {
		words += " in " + model.Duration(took)
	}
	return words
}

// explainNeed says why the session will not go on, and what to do about that.
func (r sessionRow) explainNeed(e *explanation) {
	s, need := r.s, r.s.Need()
	if need.Reason == "" || need.Reason == model.NeedHeld {
		return
	}
	words, step := s.Name+" "+need.Sentence, ""
	switch failure := s.Turn.Details.Error; {
	case need.Reason == model.NeedAPIError && failure != (activity.APIError{}):
		words = strings.TrimSpace(s.Name + " has stopped on " + model.APIErrorWords(failure.Status) + ". " + failure.Advice())
	case need.Reason == model.NeedRefused || need.Reason == model.NeedDied:
		step = "Press x to clear this."
	case !need.Since.IsZero():
		words += r.withAge(" It has waited for %s.", need.Since)
	}
	e.say(theme.Warn, words)
	if why := whyNoVisit(r.scene, r.host, s); why == "" {
		e.suggest("Press t to go there.")
	} else if s.Lives && step == "" {
		defer e.say(theme.Muted, why) // What it asks comes first.
	}
	e.suggest(step)
	if s.Waiting() {
		e.quote(s.Command)
	} else if need.Reason == model.NeedAPIError {
		e.quote(s.Turn.Details.Error.Message)
	}
}

// explainTurn says how the latest turn stands, and lists its last calls.
func (r sessionRow) explainTurn(e *explanation) {
	s, turn, latest := r.s, r.s.Turn, r.s.Turn.Details
	since, ago := r.withAge(" for %s", turn.StartedAt), r.withAge(" %s ago", turn.EndedAt)
	switch {
	case turn.State == "" || turn.State == activity.Failed || s.Waiting():
	case turn.Failing():
		e.say(theme.Warn, fmt.Sprintf("%s has been at work%s, and its last %d calls have failed.", s.Name, since, turn.FailuresInARow))
	case turn.State == activity.Running && !s.NeedsYou() && s.Halt != guard.Halted:
		e.say(theme.Plain, fmt.Sprintf("%s has been at work%s, with %s so far.", s.Name, since, text.Count(turn.Calls, "call")))
	case turn.State == activity.Done:
		e.say(theme.Plain, s.Name+" finished its turn"+ago+", after "+turnWords(turn)+".")
		if s.Unseen && !s.NeedsYou() {
			e.suggest("Press x to mark it as seen.")
		}
	case turn.State == activity.Interrupted && turn.StoppedBy != activity.ByDeath:
		e.say(theme.Plain, "Its turn was stopped"+model.ByWhom(turn.StoppedBy)+ago+", before it was done.")
	}
	isUnfinished := turn.Tool != "" || (turn.StoppedBy == activity.ByDeath && latest.Outcome == activity.Interrupted)
	if isUnfinished && len(e.paragraphs) > 0 && !s.Waiting() && s.Held == nil {
		e.quote(callWords(latest.Tool, latest.Command))
	}
	if s.Background && s.Halt == "" && s.Frozen == 0 {
		e.say(theme.Plain, "A command that it has started still runs in the background.")
	}
	r.explainRecentCalls(e, isUnfinished)
}

// explainRecentCalls leaves out the call that is quoted above.
func (r sessionRow) explainRecentCalls(e *explanation, oneIsQuoted bool) {
	if r.recent.target != r.targetOf(r.s) {
		return
	}
	var calls []line
	latest := r.s.Turn.Details
	for _, entry := range slices.Backward(r.recent.timeline.Entries) {
		switch {
		case entry.Kind != activity.CallEntry || len(calls) == recentCalls:
		case oneIsQuoted && entry.Outcome == latest.Outcome && entry.Command == latest.Command:
			oneIsQuoted = false
		default:
			calls = slices.Insert(calls, 0, line{muted(entry.Time.Local().Format("15:04 ")), r.callSpan(entry.Tool, entry.Command, entry.Outcome)})
		}
	}
	if len(calls) > 0 {
		e.paragraphs = append(e.paragraphs, paragraph{calls: calls})
	}
}

// isSuccessorOf reports whether a row, which may be nil, is what a session has become under another id:
// by dying, by having its dialog answered, or by moving to the background.
func isSuccessorOf(row, session *model.Session) bool {
	switch {
	case row == nil:
		return false
	case row.Needs == model.NeedDied:
		return row.AgentSession != "" && row.AgentSession == session.AgentSession
	case session.Starting:
		return row.Lives && (row.PID == session.PID || row.TerminalPID == session.PID)
	}
	return row.MovedFromPID != 0 && row.MovedFromPID == session.PID
}
