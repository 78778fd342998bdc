package transcript

// This file turns records into events, for a session's row and for its timeline.

import (
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/activity"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/verdict"
	"interlock/sources/internal/file"
	"interlock/sources/internal/history"
	"interlock/sources/internal/tail"
	"interlock/sources/internal/toolinput"
)

// emit gives an event the time of the line that is being parsed, and a call its input if that is wanted.
func (p *parser) emit(e activity.Event) {
	e.At = p.at
	if e.Kind == activity.CallBegan && p.line != nil {
		e.Call.Input, e.Call.Line.IsRead = inputIn(p.line, e.Call.ID), true
	}
	p.progress.Take(e)
	if p.onEvent != nil {
		p.onEvent(e)
	}
}

func (p *parser) endTurn(outcome activity.Outcome, by activity.Actor) {
	p.emit(activity.Event{Kind: activity.TurnEnded, Outcome: outcome, By: by})
}

// noteEvents says in which line the text of a command or an error stands, since a saved summary
// must not have that text.
func (p *parser) noteEvents(r *record) {
	if r.speech.Kind != guard.NoSpeech {
		p.emit(activity.Event{Kind: activity.Spoke, Speech: r.speech})
	}
	if r.finished.Kind != 0 {
		p.emit(r.finished)
	}
	first := r.Message.Content.first()
	p.hasReplied = p.hasReplied && r.Type != "user"
	switch {
	case r.Feedback.Event == verdict.Stop:
		p.emit(activity.Event{Kind: activity.StopBlocked})
	case r.Type == "assistant":
		p.noteReply(r)
	case r.Type == "user" && first.Type == "tool_result":
		for _, b := range r.Message.Content {
			outcome, by := r.outcomeOf(b)
			p.emit(activity.Event{Kind: activity.CallEnded, Call: activity.Call{ID: b.ToolUseID}, Outcome: outcome, By: by, Proof: p.proofOf(r, b)})
		}
	case r.Type == "user" && r.speech.Kind == guard.NoSpeech && strings.HasPrefix(first.Text, "[Request interrupted"):
		p.endTurn(activity.Interrupted, activity.ByPerson)
	case r.Type == "user" && r.speech.Kind == guard.NoSpeech && strings.HasPrefix(first.Text, "<command-name>/clear<"):
		p.emit(activity.Event{Kind: activity.Cleared})
	case r.Attachment.Type == "hook_stopped_continuation":
		p.endTurn(activity.Interrupted, history.HookOrGuard(r.Attachment.Message))
	case r.Subtype == "turn_duration" && p.progress.State == activity.Running:
		p.endTurn(activity.Done, "")
	case r.Subtype == "compact_boundary":
		p.emit(activity.Event{Kind: activity.Compacted})
	case r.Notice.Kind == "blocked" && r.Notice.Event == verdict.UserPromptSubmit && !isGuardsRefusal(r.Content.first().Text, "hook:\n"):
		// The audit log has what the guard has refused, and its sender too.
		p.emit(activity.Event{Kind: activity.Spoke, Speech: guard.Speech{Kind: guard.UnknownOrigin}, Outcome: activity.Refused})
	}
}

func (p *parser) noteReply(r *record) {
	here := activity.Line{Path: p.path, Offset: p.offset}
	for _, b := range r.Message.Content {
		if b.Type == "tool_use" {
			p.emit(activity.Event{Kind: activity.CallBegan, Call: activity.Call{ID: name(b.ID), Tool: name(b.Name), Line: here}})
		}
	}
	switch {
	case r.APIError:
		p.emit(activity.Event{Kind: activity.TurnEnded, Outcome: activity.Failed, Error: activity.APIError{Line: here}})
	case r.Message.StopReason == "end_turn" && r.Message.Model != synthetic:
		if !p.hasReplied && !p.isCopy(r) {
			p.emit(activity.Event{Kind: activity.Replied})
		}
		p.hasReplied = true
		p.endTurn(activity.Done, "")
	}
}

// isCopy knows that the files of subagents are copied as they are.
func (p *parser) isCopy(reply *record) bool {
	return !strings.Contains(p.path, reply.CopiedFrom) || (reply.Sidechain && !strings.Contains(p.path, reply.SessionID))
}

// proofOf goes by the permission, which is decided only after the hooks have run.
func (p *parser) proofOf(r *record, result block) activity.Proof {
	switch at := p.findCall(result.ToolUseID); {
	case at < 0 || p.calls[at].isCopy:
	case r.Permission.Decision == "accept", r.CallEnded == "stopped_during_run":
		return activity.RanAfterHook
	case !result.IsError && r.CallEnded == "" && p.calls[at].Tool != "ToolSearch":
		return activity.RanWithoutHook
	}
	return 0
}

// outcomeOf says how the call of one result has ended.
func (r *record) outcomeOf(result block) (activity.Outcome, activity.Actor) {
	switch decision := r.Permission; {
	case !result.IsError:
		return activity.OK, ""
	case r.CallEnded == "end_unknown":
		return activity.Interrupted, ""
	case strings.HasPrefix(r.CallEnded, "stopped_"):
		return activity.Interrupted, activity.ByPerson
	case r.DenialKind == "user-rejected", decision.Decision == "reject" && strings.HasPrefix(decision.Source, "user"):
		return activity.Refused, activity.ByPerson
	case decision.Decision == "reject" && decision.Source == "hook":
		_, reason, _ := strings.Cut(result.resultText(), "hook error: ")
		return activity.Refused, history.HookOrGuard(reason)
	case decision.Decision == "reject" || r.DenialKind != "":
		return activity.Refused, activity.ByRule
	}
	return activity.Failed, ""
}

// endOfTask is the true end of a call that has run on in the background, if a notice tells of one.
func endOfTask(notice string) (end activity.Event) {
	outcomes := map[string]activity.Outcome{"completed": activity.OK, "failed": activity.Failed, "killed": activity.Interrupted}
	if outcome, known := outcomes[noticeField(notice, "status")]; known {
		end = activity.Event{Kind: activity.CallEnded, Call: activity.Call{ID: finishedCall(notice)}, Outcome: outcome}
	}
	return end
}

func inputIn(line []byte, id string) (input activity.Input) {
	gjson.GetBytes(line, "message.content").ForEach(func(_, block gjson.Result) bool {
		found := block.Get("id").Str == id
		if found {
			input = toolinput.Describe(block.Get("input"))
		}
		return !found
	})
	return input
}

func errorIn(line []byte) activity.APIError {
	return history.APIError(int(gjson.GetBytes(line, "apiErrorStatus").Int()), textOf(gjson.GetBytes(line, "message.content")))
}

func readLine(at activity.Line) ([]byte, error) {
	f, info, err := file.Open(at.Path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	lines := newLineReader()
	lines.long.empties = true
	return lines.LineAt(f, at.Offset, info.Size()), nil
}

// InputOf fetches what a call was asked to do.
func InputOf(cache *evidence.Cache, call activity.Call) (input activity.Input) {
	if call.Line.IsRead {
		return call.Input
	}
	cache.Optional(func() {
		input, _ = evidence.Unwatched(cache, call.Line.Path+"#"+call.ID, func(string) (activity.Input, error) {
			line, err := readLine(call.Line)
			return inputIn(line, call.ID), err
		})
	})
	return input
}

// ErrorOf fetches the status and the message of the error that has ended a turn.
func ErrorOf(cache *evidence.Cache, turn activity.Progress) (failure activity.APIError) {
	cache.Optional(func() {
		failure, _ = evidence.Unwatched(cache, turn.Error.Line.Path+"#"+turn.EndedAt.String(), func(string) (activity.APIError, error) {
			line, err := readLine(turn.Error.Line)
			return errorIn(line), err
		})
	})
	return failure
}

// Timeline reads the end of a transcript, paths[0], and of its subagents'.
func Timeline(cache *evidence.Cache, paths []string, want activity.Request) activity.Timeline {
	if len(paths) == 0 {
		paths = []string{""}
	}
	return history.Format{Open: openForTimeline}.Read(cache, paths[0], want, func([]string) []string { return paths[1:] })
}

func openForTimeline(emit func(activity.Event)) (tail.Reader, func(tail.Line)) {
	lines := newLineReader()
	lines.long.empties, lines.short.keep = true, 1<<10 // A task's notice has its status that far in.
	p := &parser{ledger: &verdict.Ledger{}}
	p.onEvent = func(e activity.Event) {
		switch {
		case e.Kind == activity.TurnEnded && e.Outcome == activity.Failed:
			e.Error = errorIn(p.line)
		case e.Kind == activity.CallEnded && e.Outcome == activity.OK && holdsAny(p.line, `"backgroundTaskId":`):
			e.Outcome = activity.Running // A notice will tell of its end.
		}
		emit(e)
	}
	return lines.Reader, func(line tail.Line) {
		p.line = line.Text
		p.take(line.Text, lines)
	}
}
