package transcript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
)

// record is the part of a line that can bear on hooks, or on the session's state.
type record struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	Timestamp string `json:"timestamp"`
	ToolUseID string `json:"toolUseID"`
	Sidechain bool   `json:"isSidechain"`
	Meta      bool   `json:"isMeta"`
	Summary   bool   `json:"isCompactSummary"`
	// RowSource is "local" for the output of a slash command.
	RowSource string `json:"rowSource"`
	// PromptSource is "queued" for a prompt that was typed at SentAt, while the agent was busy.
	PromptSource string  `json:"promptSource"`
	SentAt       float64 `json:"sentAtMs"`
	Origin       struct {
		Kind string `json:"kind"`
	} `json:"origin"`

	Mode     string `json:"permissionMode"`
	Branch   string `json:"gitBranch"`
	APIError bool   `json:"isApiErrorMessage"`
	// CopiedFrom is set in a reply that has been copied from that conversation.
	CopiedFrom string `json:"requestSessionId"`
	SessionID  string `json:"sessionId"`
	// CallEnded and DenialKind say why a call has not run to its end.
	CallEnded  string `json:"toolCallEnded"`
	DenialKind string `json:"toolDenialKind"`

	Attachment attachment `json:"attachment"`
	Content    content    `json:"content"`
	Message    message    `json:"message"`

	// These mark the records that speak for a hook. No prompt can forge them.
	HookInfos []struct {
		Command    string   `json:"command"`
		DurationMS *float64 `json:"durationMs"`
	} `json:"hookInfos"`
	Feedback   notice     `json:"hookFeedback"`
	Notice     notice     `json:"promptHookNotice"`
	Permission permission `json:"permissionDecision"`

	// speech is who has addressed the model, and finished the end of a task that it tells of.
	speech   guard.Speech
	finished activity.Event
}

type permission struct {
	Decision string `json:"decision"`
	Source   string `json:"source"`
}

type message struct {
	Model      string  `json:"model"`
	Content    content `json:"content"`
	StopReason string  `json:"stop_reason"`
}

type notice struct {
	Kind  string `json:"kind"`
	Event string `json:"event"`
}

type attachment struct {
	Type       string  `json:"type"`
	HookName   string  `json:"hookName"`
	HookEvent  string  `json:"hookEvent"`
	ToolUseID  string  `json:"toolUseID"`
	Command    string  `json:"command"`
	Message    string  `json:"message"`
	Stdout     string  `json:"stdout"`
	Stderr     string  `json:"stderr"`
	ExitCode   *int    `json:"exitCode"`
	DurationMS float64 `json:"durationMs"`
	TimedOut   *bool   `json:"timedOut"`
	Blocking   struct {
		Error   string `json:"blockingError"`
		Command string `json:"command"`
	} `json:"blockingError"`
}

// content is a list of blocks. A bare string is one block of text.
type content []block

type block struct {
	Type      string `json:"type"`
	Text      string `json:"text"`
	ID        string `json:"id"`
	Name      string `json:"name"`
	ToolUseID string `json:"tool_use_id"`
	IsError   bool   `json:"is_error"`
	// Content is decoded only on demand, and one level at a time. Each level
	// would scan all that lies below it again.
	Content json.RawMessage `json:"content"`
}

// UnmarshalJSON never fails: the conversation may have any shape.
func (c *content) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		*c = content{{Type: "text"}}
		_ = json.Unmarshal(data, &(*c)[0].Text)
	} else {
		_ = json.Unmarshal(data, (*[]block)(c))
	}
	return nil
}

func (c content) first() block {
	if len(c) == 0 {
		return block{}
	}
	return c[0]
}

// resultText is the text of a tool's result.
func (b block) resultText() string {
	var inner content
	_ = inner.UnmarshalJSON(b.Content)
	return inner.first().Text
}

// maxCalls bounds the tool calls that wait for their result.
const maxCalls = 256

// parser folds the lines of one file into a ledger.
type parser struct {
	ledger *verdict.Ledger
	// at is the time of the latest line that had one.
	at time.Time
	// commandAt is when the latest slash command was typed.
	commandAt time.Time
	// calls are those without a result, oldest first.
	calls    []Call
	activity Activity
	// hasReplied is set from the end of a reply until the next message, since each block of a reply is a record.
	hasReplied bool
	// progress is the sum of its events. onEvent, if set, gets each of them.
	progress activity.Progress
	onEvent  func(activity.Event)
	// place is that of the line that is being parsed, and line its text if the inputs of its calls are wanted.
	line []byte
	place
	texts *textIndex
}

// isHookRecord tells by keys, which within a string would have escaped quotes.
func isHookRecord(line []byte) bool {
	return holdsAny(line, `"hookEvent":`, `"hookInfos":`, `"hookFeedback":`, `"promptHookNotice":`)
}

// take folds in one line, which it skims if it can.
func (p *parser) take(line []byte, from *lineReader) {
	if from.skimmed.skim(line) {
		p.fold(&from.skimmed)
	} else {
		p.parse(from.brief(line))
	}
}

// parse decodes a line in full.
func (p *parser) parse(line []byte) {
	if len(line) == 0 {
		return
	}
	var r record
	err := json.Unmarshal(line, &r)
	mistyped, isJSON := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case line[0] != '{':
		p.ledger.Fail("it holds a line that is no JSON object")
	case err != nil && isHookRecord(line) && isJSON:
		p.ledger.Fail(fmt.Sprintf("a hook record has an unknown shape: %q holds a JSON %s", mistyped.Field, mistyped.Value))
		r.Attachment.ExitCode = nil
	case err != nil && isHookRecord(line):
		p.ledger.Fail("a hook record is cut short or ill-formed")
	}
	if err != nil && !isJSON || line[0] != '{' {
		p.emit(activity.Event{Kind: activity.Unreadable})
	}
	p.inbound(&r, line)
	p.fold(&r)
}

func (p *parser) fold(r *record) {
	if at, ok := parseTime(r.Timestamp); ok {
		p.at = at.UTC()
		if !r.Sidechain && (p.ledger.First.IsZero() || at.Before(p.ledger.First)) {
			p.ledger.First = p.at
		}
	}
	p.noteActivity(r)
	p.noteEvents(r)
	switch {
	case r.Type == "bridge-session":
		p.ledger.Bridged = p.ledger.Bridged || !r.Sidechain
	case r.Attachment.isGuardAtWork():
	case r.Attachment.HookEvent != "" || strings.HasPrefix(r.Attachment.Type, "hook_"):
		p.attachment(&r.Attachment)
	case r.Subtype == "stop_hook_summary":
		p.stopSummary(r)
	case r.Feedback.Event != "":
		p.blocked(verdict.Topic{Event: name(r.Feedback.Event)}, "", r.Message.Content.first().Text, "feedback:\n")
	case r.Notice.Kind == "blocked":
		notice, _, _ := strings.Cut(r.Content.first().Text, "\nOriginal prompt:")
		p.blocked(verdict.Topic{Event: name(r.Notice.Event)}, "", notice, "hook:\n")
	case r.RowSource == "local" && r.Type == "user" && strings.HasPrefix(r.Message.Content.first().Text, localOutput):
		p.compacted(r.Message.Content.first().Text)
	case r.Subtype == "local_command" && strings.HasPrefix(r.Content.first().Text, compactionBlocked):
		p.blocked(verdict.Topic{Event: preCompact}, "", strings.TrimSuffix(r.Content.first().Text, "</local-command-stderr>"), compactionBlocked)
	case r.Type == "assistant":
		p.reply(r)
	case r.Type == "user":
		p.results(r)
		p.prompt(r)
	}
}

func parseTime(timestamp string) (at time.Time, ok bool) {
	at, err := time.Parse(time.RFC3339, timestamp)
	return at, err == nil && at.Unix() > 0 && at.Year() < 9999
}

// name bounds a foreign identifier, and lets go of the line that held it.
func name(s string) string { return strings.Clone(text.Cut(s, 128)) }

func (p *parser) reply(r *record) {
	if p.at.After(p.ledger.Replied) {
		p.ledger.Replied = p.at
	}
	for _, b := range r.Message.Content {
		if b.Type != "tool_use" {
			continue
		}
		if len(p.calls) >= maxCalls {
			p.calls = slices.Delete(p.calls, 0, 1)
		}
		p.calls = append(p.calls, Call{ID: name(b.ID), Tool: name(b.Name), At: p.at, offset: p.offset, isCopy: p.isCopy(r)})
	}
}

// results notes what tool calls have fired. One that failed may have fired nothing.
func (p *parser) results(r *record) {
	for _, b := range r.Message.Content {
		var call Call
		i := p.findCall(b.ToolUseID)
		if i >= 0 {
			call = p.calls[i]
			p.calls = slices.Delete(p.calls, i, i+1)
		}
		switch {
		case b.IsError && r.Permission.Source == "hook" && r.Permission.Decision == "reject":
			prose, topic := b.resultText(), verdict.Topic{Event: verdict.PreToolUse, Subject: call.Tool}
			if rest, ok := strings.CutPrefix(prose, verdict.PreToolUse+":"); ok {
				tool, _, _ := strings.Cut(rest, " ")
				topic.Subject = name(tool)
			}
			p.blocked(topic, name(b.ToolUseID), prose, "hook error: ")
		case i >= 0 && !b.IsError:
			before, after := verdict.Topic{Event: verdict.PreToolUse, Subject: call.Tool}, verdict.Topic{Event: verdict.PostToolUse, Subject: call.Tool}
			p.ledger.Fire(verdict.Firing{Topic: before, ID: call.ID, Began: call.At, At: call.At, Over: true})
			p.ledger.Fire(verdict.Firing{Topic: after, ID: call.ID, Began: p.at, At: p.at})
		}
	}
}

// prompt notes that the user has typed one. Slash commands, shell escapes and
// interruptions are written as prompts too, in tags or brackets, and fire nothing.
func (p *parser) prompt(r *record) {
	switch b := r.Message.Content.first(); {
	case r.Sidechain || r.Meta || r.Summary || b.Type != "text":
	case strings.HasPrefix(b.Text, "<command-name>"):
		p.commandAt, p.ledger.Cleared = p.at, p.ledger.Cleared || strings.HasPrefix(b.Text, "<command-name>/clear<")
	case !strings.HasPrefix(b.Text, "<") && !strings.HasPrefix(b.Text, "[") && !strings.HasPrefix(b.Text, "/") && !strings.HasPrefix(b.Text, "!"):
		p.ledger.Prompted = cmp.Or(p.ledger.Prompted, p.at)
		typed := p.at
		if r.PromptSource == "queued" { // Its hooks ran when it was typed, and not now.
			typed = time.UnixMilli(int64(r.SentAt)).UTC()
		}
		if typed.Unix() > 0 && !typed.After(p.at) && (r.Origin.Kind == "" || r.Origin.Kind == "human") {
			p.ledger.Fire(verdict.Firing{Topic: verdict.Topic{Event: verdict.UserPromptSubmit}, Began: typed, At: typed})
		}
	}
}
