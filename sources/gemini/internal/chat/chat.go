// Package chat reads Gemini CLI's transcripts. They are private conversations: it keeps
// the state and the times of events, never what was said. The exceptions are the
// commands of the latest calls, and the first line of an API error.
package chat

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/history"
	"interlock/sources/internal/tail"
	"interlock/sources/internal/toolinput"
)

// The events whose firing a transcript shows.
const (
	BeforeAgent = "BeforeAgent"
	BeforeTool  = "BeforeTool"
	AfterTool   = "AfterTool"
)

// ShellTool is the tool that runs commands.
const ShellTool = "run_shell_command"

const keptFailures, keptEndedCalls = 32, 256

// NewFiles follows no transcript yet. Its anchor is the prompt with which each turn begins.
func NewFiles() *tail.Files[*Summary] {
	beginsTurn := func(line []byte) bool {
		return gjson.GetBytes(line, "type").Str == "user" && isPrompt(gjson.GetBytes(line, "content"))
	}
	return &tail.Files[*Summary]{New: func() *Summary { return &Summary{} }, Anchor: tail.Anchor{Marks: []string{`"user"`}, Is: beginsTurn}}
}

// Format is how a timeline is read.
func Format() history.Format {
	return history.OfSummary(func(emit func(activity.Event)) *Summary { return &Summary{onEvent: emit} })
}

// Summary is what is kept of one transcript.
type Summary struct {
	// Fault says why the state cannot be told. The next message that can be understood ends it.
	Fault     string
	hasHeader bool
	badHeader bool

	// Progress is the sum of its events. onEvent, if set, gets each of them.
	Progress activity.Progress
	onEvent  func(activity.Event)
	// endedCalls are the ids of the latest calls to end, since a reply is written again and again.
	endedCalls []string
	// blockReason is the digest of the reason for which a hook has just blocked the agent.
	blockReason string
	// BackgroundAt is when a command was last left to run in the background.
	BackgroundAt time.Time
	// CancelledAt is when the person last stopped a turn.
	CancelledAt time.Time
	Model       string
	// LastActive is the time of the latest prompt, reply or result.
	LastActive time.Time

	// Ledger has the firings, and the refusals that no warning has named a hook for.
	Ledger   verdict.Ledger
	Failures []Failure
}

// Failure is the warning that some hooks of one firing have failed.
type Failure struct {
	verdict.Topic
	At time.Time
	// Names has their names or commands, with ", " between them.
	Names string
	// Refusal is the reason with which the tool was then blocked, if it was.
	Refusal string
}

// Clone gives a copy that later lines leave alone.
func (s *Summary) Clone() *Summary {
	c := *s
	c.Ledger, c.Failures, c.Progress, c.endedCalls = *s.Ledger.Clone(), slices.Clone(s.Failures), s.Progress.Clone(), nil
	return &c
}

// Take reads one line.
func (s *Summary) Take(line []byte) {
	if !s.hasHeader {
		s.hasHeader, s.badHeader = true, gjson.GetBytes(line, "sessionId").Str == ""
	} else if !bytes.HasPrefix(line, []byte(`{"$`)) { // An operation changes the history, and not the state.
		s.takeMessage(gjson.ParseBytes(line), len(line) >= tail.LongestLine)
	}
	if s.badHeader {
		s.Fault = "its first line does not describe the session"
	}
}

func (s *Summary) takeMessage(message gjson.Result, isCut bool) {
	at, _ := time.Parse(time.RFC3339Nano, message.Get("timestamp").Str)
	switch kind := message.Get("type").Str; kind {
	case "user":
		s.LastActive = activity.Later(s.LastActive, at)
		s.takePrompt(message.Get("content"), at)
	case "gemini":
		s.LastActive = activity.Later(s.LastActive, at)
		s.takeReply(message, at, isCut)
	case "error":
		if report := message.Get("content").Str; s.Progress.State == activity.Running || strings.HasPrefix(report, "[API Error") {
			s.emit(activity.Event{Kind: activity.TurnEnded, At: at, Outcome: activity.Failed, Error: history.APIError(0, report)})
		}
	case "info", "warning":
		s.takeNotice(message.Get("content").Str, at)
	case "":
		if !message.Get("sessionId").Exists() {
			s.fail("it has a line of no known shape")
		}
	default:
		s.fail(fmt.Sprintf("it has a message of the unknown type %q", text.Cut(kind, 64)))
	}
}

func (s *Summary) emit(e activity.Event) {
	s.Fault = ""
	s.Progress.Take(e)
	if s.onEvent != nil {
		s.onEvent(e)
	}
}

func (s *Summary) fail(why string) {
	s.emit(activity.Event{Kind: activity.Unreadable})
	s.Fault = why
}

// isPrompt is false for what Gemini CLI itself adds under the person's name: its
// opening, the results of tools, and the output of the person's own shell commands.
func isPrompt(content gjson.Result) bool {
	first := content.Get("0.text").Str + content.Str
	return !content.Get("0.functionResponse").Exists() && !strings.HasPrefix(first, "<session_context>") && !strings.HasPrefix(first, "I ran the following shell command:")
}

func (s *Summary) takePrompt(content gjson.Result, at time.Time) {
	// A hook that keeps a turn from ending has its reason recorded as a prompt.
	isHooks := s.blockReason != "" && s.blockReason == model.Digest(strings.TrimSpace(content.Get("0.text").Str))
	s.blockReason = ""
	if isHooks {
		s.emit(activity.Event{Kind: activity.StopBlocked, At: at})
		s.emit(activity.Event{Kind: activity.Spoke, At: at, Speech: guard.Speech{Kind: guard.OwnWork}})
	} else if isPrompt(content) {
		s.emit(activity.Event{Kind: activity.Spoke, At: at, Speech: guard.Speech{Kind: guard.Typed}})
		s.Ledger.Fire(verdict.Firing{Topic: verdict.Topic{Event: BeforeAgent}, Began: at, At: at, Over: true})
	}
}

// takeReply takes a reply without calls for the end of the turn. The text of a reply is
// recorded before its calls, which then take that back.
func (s *Summary) takeReply(message gjson.Result, at time.Time, isCut bool) {
	if name := message.Get("model").Str; name != "" {
		s.Model = strings.Clone(text.Cut(name, 64))
	}
	calls := message.Get("toolCalls").Array()
	if len(calls) == 0 && message.Get("content").Str != "" && !isCut {
		s.emit(activity.Event{Kind: activity.Replied, At: at})
		s.emit(activity.Event{Kind: activity.TurnEnded, At: at, Outcome: activity.Done})
	}
	for i, call := range calls {
		id := cmp.Or(call.Get("id").Str, fmt.Sprint(message.Get("id").Str, at.UnixNano(), i))
		s.takeCall(activity.Call{ID: strings.Clone(text.Cut(id, 256)), Tool: strings.Clone(text.Cut(call.Get("name").Str, 128)), At: at}, call, isCut)
	}
}

func (s *Summary) takeCall(call activity.Call, record gjson.Result, isCut bool) {
	// A call of a cancelled turn is written once more after that.
	isOpen := s.Progress.Find(call.ID) >= 0
	if !isOpen && (slices.Contains(s.endedCalls, call.ID) || (!call.At.IsZero() && !call.At.After(s.CancelledAt))) {
		return
	}
	if !isOpen {
		call.Input = toolinput.Describe(record.Get("args"))
		s.emit(activity.Event{Kind: activity.CallBegan, At: call.At, Call: call})
	}
	end := activity.Event{Kind: activity.CallEnded, Call: call}
	end.At, _ = time.Parse(time.RFC3339Nano, record.Get("timestamp").Str)
	switch status, response := record.Get("status").Str, record.Get("result.0.functionResponse.response"); status {
	case "scheduled", "validating", "awaiting_approval", "executing":
		return
	case "success":
		end.Outcome = s.takeSuccess(call, response.Get("output").Str, end.At)
		if call.Tool != "complete_task" { // A subagent only hands in its result with that.
			end.Proof = activity.RanAfterHook
		}
	case "error":
		end.Outcome, end.By = s.takeError(call, response.Get("error").Str, end.At)
	case "cancelled":
		end.Outcome, end.By = activity.Interrupted, activity.ByPerson
		if strings.Contains(response.Get("error").Str, "User denied execution") {
			end.Outcome = activity.Refused
		}
	default:
		if !isCut {
			s.fail(fmt.Sprintf("a tool call has the unknown status %q", text.Cut(status, 64)))
		}
		return
	}
	s.endedCalls = append(s.endedCalls[max(len(s.endedCalls)+1-keptEndedCalls, 0):], call.ID)
	s.emit(end)
}

// takeSuccess finds a command's exit status, which stands only in the last lines of its output.
func (s *Summary) takeSuccess(call activity.Call, output string, ended time.Time) activity.Outcome {
	s.Ledger.Fire(verdict.Firing{Topic: verdict.Topic{Event: BeforeTool, Subject: call.Tool}, Began: call.At, At: call.At, Over: true})
	s.Ledger.Fire(verdict.Firing{Topic: verdict.Topic{Event: AfterTool, Subject: call.Tool}, Began: call.At, At: ended, Over: true})
	if call.Tool != ShellTool {
		return activity.OK
	}
	lines := strings.Split(strings.TrimSuffix(output[max(len(output)-512, 0):], "\n</untrusted_context>"), "\n")
	for _, line := range slices.Backward(lines) {
		switch label, _, _ := strings.Cut(line, ": "); label {
		case "Exit Code", "Signal":
			return activity.Failed
		case "Background PIDs", "Command moved to background (PID":
			s.BackgroundAt = ended
		case "Process Group PGID":
		default:
			return activity.OK
		}
	}
	return activity.OK
}

func (s *Summary) takeError(call activity.Call, report string, ended time.Time) (activity.Outcome, activity.Actor) {
	switch reason, blocked := strings.CutPrefix(report, "Tool execution blocked: "); {
	case blocked:
		s.takeRefusal(verdict.Topic{Event: BeforeTool, Subject: call.Tool}, reason, call.At, ended)
		return activity.Refused, history.HookOrGuard(reason)
	case strings.HasPrefix(report, "Agent execution stopped by hook"):
		return activity.Refused, activity.ByHook
	case strings.HasPrefix(report, "Tool execution denied by policy"):
		return activity.Refused, activity.ByRule
	}
	return activity.Failed, ""
}

// takeRefusal files a blocked call under the hook that has just failed, or under none.
func (s *Summary) takeRefusal(topic verdict.Topic, reason string, began, ended time.Time) {
	reason = strings.Clone(reason[:min(len(reason), 2048)])
	last := len(s.Failures) - 1
	switch {
	case history.HookOrGuard(reason) == activity.ByGuard:
	case last >= 0 && s.Failures[last].Event == BeforeTool && !s.Failures[last].At.Before(began):
		s.Failures[last].Refusal = reason
	default:
		s.Ledger.Add("", verdict.Refused(topic, ended, reason))
	}
}

func (s *Summary) takeNotice(notice string, at time.Time) {
	stop := activity.Event{Kind: activity.TurnEnded, At: at, Outcome: activity.Interrupted}
	if strings.HasPrefix(notice, "Request cancelled") || strings.HasPrefix(notice, "User cancelled") {
		stop.By = activity.ByPerson
	} else if strings.HasPrefix(notice, "Agent execution stopped") {
		stop.By = activity.ByHook
	}
	if stop.By != "" {
		s.emit(stop)
		s.CancelledAt = at
	}
	if reason, isBlock := strings.CutPrefix(notice, "Agent execution blocked: "); isBlock {
		s.blockReason = model.Digest(strings.TrimSpace(reason))
	}
	rest, isFailure := strings.CutPrefix(notice, "Hook(s) [")
	end := strings.LastIndex(rest, "] failed for event ")
	if !isFailure || end < 0 {
		return
	}
	event, _, _ := strings.Cut(rest[end+len("] failed for event "):], ".")
	failure := Failure{Topic: verdict.Topic{Event: strings.Clone(text.Cut(event, 64))}, At: at, Names: strings.Clone(rest[:min(end, 16<<10)])}
	if event == BeforeTool || event == AfterTool {
		call, _ := s.Progress.Latest()
		failure.Subject = call.Tool
	}
	s.Failures = append(s.Failures[max(len(s.Failures)+1-keptFailures, 0):], failure)
}
