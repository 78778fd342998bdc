// Package chat reads Gemini CLI's transcripts. They are private conversations: it keeps
// the state and the times of events, never what was said. The one exception is the
// command of a call that has no result yet.
package chat

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/tail"
	"interlock/sources/internal/toolinput"
)

// The events whose firing a transcript shows.
const (
	BeforeAgent = "BeforeAgent"
	BeforeTool  = "BeforeTool"
	AfterTool   = "AfterTool"
)

const keptFailures = 32

// NewFiles follows no transcript yet.
func NewFiles() *tail.Files[*Summary] {
	isMessage := func(line []byte) bool { return text.IsOneOf("user gemini", gjson.GetBytes(line, "type").Str) }
	return &tail.Files[*Summary]{New: func() *Summary { return &Summary{} }, Anchor: tail.Anchor{Marks: []string{`"timestamp"`}, Is: isMessage}}
}

// Summary is what is kept of one transcript.
type Summary struct {
	// Fault says why the state cannot be told. The next message that can be understood ends it.
	Fault     string
	hasHeader bool
	badHeader bool

	// Busy is set while a turn runs, and Since is when it began or ended. Failed is set if
	// it ended in an error.
	Busy, Failed bool
	Since        time.Time
	// Tool is the one that runs, or that waits for approval, since ToolSince. Command
	// is what it was asked to do.
	Tool, Command string
	ToolSince     time.Time
	// CancelledAt is when the person last stopped a turn.
	CancelledAt time.Time
	Model       string
	// LastActive is the time of the latest prompt, reply or result.
	LastActive time.Time

	// Ledger has the firings, and the refusals that no warning has named a hook for.
	Ledger   verdict.Ledger
	Failures []Failure
	// turnBegan is when the latest prompt was sent.
	turnBegan time.Time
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
	c.Ledger, c.Failures = *s.Ledger.Clone(), slices.Clone(s.Failures)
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
		s.LastActive = later(s.LastActive, at)
		s.takePrompt(message.Get("content"), at)
	case "gemini":
		s.LastActive = later(s.LastActive, at)
		s.takeReply(message, at, isCut)
	case "error":
		if s.Busy || strings.HasPrefix(message.Get("content").Str, "[API Error") {
			s.rest(at)
			s.Failed = true
		}
	case "info", "warning":
		s.takeNotice(message.Get("content").Str, at)
	case "":
		if !message.Get("sessionId").Exists() {
			s.Fault = "it has a line of no known shape"
		}
	default:
		s.Fault = fmt.Sprintf("it has a message of the unknown type %q", text.Cut(kind, 64))
	}
}

func (s *Summary) rest(at time.Time) {
	s.Busy, s.Failed, s.Since, s.Tool, s.Command, s.Fault = false, false, at, "", "", ""
}

// takePrompt passes over what Gemini CLI itself adds under the person's name: its
// opening, the results of tools, and the output of the person's own shell commands.
func (s *Summary) takePrompt(content gjson.Result, at time.Time) {
	first := content.Get("0.text").Str + content.Str
	if content.Get("0.functionResponse").Exists() || strings.HasPrefix(first, "<session_context>") || strings.HasPrefix(first, "I ran the following shell command:") {
		return
	}
	s.rest(at)
	s.Busy, s.turnBegan = true, at
	s.Ledger.Fire(verdict.Firing{Topic: verdict.Topic{Event: BeforeAgent}, Began: at, At: at, Over: true})
}

func (s *Summary) takeReply(message gjson.Result, at time.Time, isCut bool) {
	if model := message.Get("model").Str; model != "" {
		s.Model = strings.Clone(text.Cut(model, 64))
	}
	calls := message.Get("toolCalls").Array()
	if len(calls) == 0 {
		if message.Get("content").Str != "" && !isCut {
			s.rest(at)
		}
		return
	}
	if !s.Busy && at.After(s.CancelledAt) { // The text of a reply is recorded before its tool calls.
		s.Busy, s.Failed, s.Since = true, false, later(s.turnBegan, s.CancelledAt)
	}
	s.Tool, s.Command, s.Fault = "", "", ""
	for _, call := range slices.Backward(calls) {
		s.takeCall(call, at, isCut)
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (s *Summary) takeCall(call gjson.Result, began time.Time, isCut bool) {
	tool := strings.Clone(text.Cut(call.Get("name").Str, 128))
	ended, _ := time.Parse(time.RFC3339Nano, call.Get("timestamp").Str)
	before := verdict.Topic{Event: BeforeTool, Subject: tool}
	switch status := call.Get("status").Str; status {
	case "scheduled", "validating", "awaiting_approval", "executing":
		s.Tool, s.Command, s.ToolSince = tool, toolinput.Describe(call.Get("args")), began
	case "success":
		s.Ledger.Fire(verdict.Firing{Topic: before, Began: began, At: began, Over: true})
		s.Ledger.Fire(verdict.Firing{Topic: verdict.Topic{Event: AfterTool, Subject: tool}, Began: began, At: ended, Over: true})
	case "error":
		if reason, blocked := strings.CutPrefix(call.Get("result.0.functionResponse.response.error").Str, "Tool execution blocked: "); blocked {
			s.takeRefusal(before, reason, began, ended)
		}
	case "cancelled":
	default:
		if !isCut {
			s.Fault = fmt.Sprintf("a tool call has the unknown status %q", text.Cut(status, 64))
		}
	}
}

// takeRefusal files a blocked call under the hook that has just failed, or under none.
func (s *Summary) takeRefusal(topic verdict.Topic, reason string, began, ended time.Time) {
	reason = strings.Clone(reason[:min(len(reason), 2048)])
	last := len(s.Failures) - 1
	switch {
	case strings.HasPrefix(reason, guard.RefusalText):
	case last >= 0 && s.Failures[last].Event == BeforeTool && !s.Failures[last].At.Before(began):
		s.Failures[last].Refusal = reason
	default:
		s.Ledger.Add("", verdict.Refused(topic, ended, reason))
	}
}

func (s *Summary) takeNotice(notice string, at time.Time) {
	if strings.HasPrefix(notice, "Request cancelled") || strings.HasPrefix(notice, "User cancelled") || strings.HasPrefix(notice, "Agent execution stopped") {
		s.rest(at)
		s.CancelledAt = at
	}
	rest, isFailure := strings.CutPrefix(notice, "Hook(s) [")
	end := strings.LastIndex(rest, "] failed for event ")
	if !isFailure || end < 0 {
		return
	}
	event, _, _ := strings.Cut(rest[end+len("] failed for event "):], ".")
	failure := Failure{Topic: verdict.Topic{Event: strings.Clone(text.Cut(event, 64))}, At: at, Names: strings.Clone(rest[:min(end, 16<<10)])}
	if event == BeforeTool || event == AfterTool {
		failure.Subject = s.Tool
	}
	s.Failures = append(s.Failures[max(len(s.Failures)+1-keptFailures, 0):], failure)
}
