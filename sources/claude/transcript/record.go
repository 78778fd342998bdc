package transcript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"interlock/model/text"
	"interlock/model/verdict"
)

// record is the part of a line that can bear on hooks.
type record struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	Timestamp string `json:"timestamp"`
	ToolUseID string `json:"toolUseID"`
	Sidechain bool   `json:"isSidechain"`
	Meta      bool   `json:"isMeta"`
	Summary   bool   `json:"isCompactSummary"`

	Attachment attachment `json:"attachment"`
	Content    content    `json:"content"`
	Message    struct {
		Content content `json:"content"`
	} `json:"message"`

	// These mark the records that speak for a hook. No prompt can forge them.
	HookInfos []struct {
		Command    string   `json:"command"`
		DurationMS *float64 `json:"durationMs"`
	} `json:"hookInfos"`
	Feedback   notice `json:"hookFeedback"`
	Notice     notice `json:"promptHookNotice"`
	Permission struct {
		Decision string `json:"decision"`
		Source   string `json:"source"`
	} `json:"permissionDecision"`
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
	at    time.Time
	calls map[string]verdict.Firing
}

// isHookRecord tells by keys, which within a string would have escaped quotes.
func isHookRecord(line []byte) bool {
	for _, key := range []string{`"hookEvent":`, `"hookInfos":`, `"hookFeedback":`, `"promptHookNotice":`} {
		if bytes.Contains(line, []byte(key)) {
			return true
		}
	}
	return false
}

func (p *parser) parse(line []byte) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xef\xbb\xbf")))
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
	if at, err := time.Parse(time.RFC3339, r.Timestamp); err == nil && at.Unix() > 0 && at.Year() < 9999 {
		p.at = at.UTC()
		if !r.Sidechain && (p.ledger.First.IsZero() || at.Before(p.ledger.First)) {
			p.ledger.First = p.at
		}
	}
	p.inbound(&r, line)
	switch {
	case r.Attachment.isGuardAtWork():
	case r.Attachment.HookEvent != "" || strings.HasPrefix(r.Attachment.Type, "hook_"):
		p.attachment(&r.Attachment)
	case r.Subtype == "stop_hook_summary":
		p.stopSummary(&r)
	case r.Feedback.Event != "":
		p.blocked(verdict.Topic{Event: name(r.Feedback.Event)}, "", r.Message.Content.first().Text, "feedback:\n")
	case r.Notice.Kind == "blocked":
		notice, _, _ := strings.Cut(r.Content.first().Text, "\nOriginal prompt:")
		p.blocked(verdict.Topic{Event: name(r.Notice.Event)}, "", notice, "hook:\n")
	case r.Type == "assistant":
		p.reply(&r)
	case r.Type == "user":
		p.results(&r)
		p.prompt(&r)
	}
}

// name bounds a foreign identifier, and lets go of the line that held it.
func name(s string) string { return strings.Clone(text.Cut(s, 128)) }

func milliseconds(n float64) time.Duration {
	return time.Duration(max(min(n, 1e9), 0)) * time.Millisecond
}

func (p *parser) attachment(a *attachment) {
	_, subject, _ := strings.Cut(a.HookName, ":")
	run := verdict.Run{
		Topic: verdict.Topic{Event: name(a.HookEvent), Subject: name(subject)}, Firing: name(a.ToolUseID),
		At: p.at, Duration: milliseconds(a.DurationMS), Async: a.Type == "async_hook_response",
	}
	switch a.Type {
	case "hook_system_message", "hook_additional_context", "hook_stopped_continuation", "hook_permission_decision":
		return // what a run asked for, and no run
	case "hook_blocking_error":
		a.Command, a.Stderr, a.ExitCode = a.Blocking.Command, a.Blocking.Error, new(2)
		fallthrough
	case "hook_success", "hook_non_blocking_error", "async_hook_response":
		if a.ExitCode == nil || a.HookEvent == "" {
			p.ledger.Fail(fmt.Sprintf("a %s record has no exit status or no event", a.Type))
			break
		}
		run.Ending, run.Exit, run.Line = verdict.Exited, *a.ExitCode, verdict.Parse(a.Stdout, a.Stderr)
		if a.Type == "hook_non_blocking_error" {
			run.Exit = cmp.Or(run.Exit, 1) // as for output that Claude Code rejects
		}
		if run.Exit != 0 {
			run.Complaint = complaint(strings.TrimPrefix(a.Stderr, "["+a.Command+"]: "))
		}
	case "hook_cancelled":
		// After a tool, a time-out is recorded without any particulars.
		run.Ending = verdict.Cancelled
		if *cmp.Or(a.TimedOut, new(a.Command == "")) {
			run.Ending = verdict.TimedOut
		}
	default:
		p.ledger.Fail(fmt.Sprintf("it holds a hook record of the unknown type %q", name(a.Type)))
	}
	p.ledger.Add(verdict.Label(a.Command), run)
	// A refusal or a cancellation may cut the other hooks short. Stop has its summary.
	if run.Ending == verdict.Exited && run.Exit != 2 && !run.Async && run.Event != verdict.Stop {
		p.ledger.Fire(verdict.Firing{Topic: run.Topic, ID: run.Firing, Began: run.At.Add(-run.Duration), At: run.At})
	}
}

func complaint(stderr string) string {
	stderr = strings.TrimSpace(strings.TrimPrefix(stderr, "Failed with non-blocking status code: "))
	first, _, _ := strings.Cut(stderr, "\n")
	if verdict.Parse(first, "").Given() {
		return ""
	}
	return strings.Clone(text.Cut(first, verdict.ReasonLimit))
}

// stopSummary is the one place where a silent success shows: a hook that has a
// duration here and no record of its own.
func (p *parser) stopSummary(r *record) {
	f := verdict.Firing{Topic: verdict.Topic{Event: verdict.Stop}, ID: name(r.ToolUseID), Began: p.at, At: p.at, Over: true}
	if r.HookInfos == nil {
		p.ledger.Fail("a stop_hook_summary record lists no hooks")
	}
	if r.HookInfos == nil || r.Sidechain {
		return
	}
	for _, info := range r.HookInfos[:min(len(r.HookInfos), verdict.MaxHooks)] {
		key := verdict.Key{Event: verdict.Stop, Label: verdict.Label(info.Command)}
		f.Listed = append(f.Listed, key.Label)
		if info.DurationMS != nil && !p.ledger.Ran(key, f.ID) && !p.justBlocked(key, milliseconds(*info.DurationMS)) {
			p.ledger.Add(key.Label, verdict.Run{
				Topic: f.Topic, Firing: f.ID, At: p.at, Duration: milliseconds(*info.DurationMS), Ending: verdict.Exited,
			})
		}
	}
	p.ledger.Fire(f)
}

// justBlocked reports whether the hook's latest record is a refusal in the very
// firing that is being summed up. A refusal carries no firing's id.
func (p *parser) justBlocked(key verdict.Key, took time.Duration) bool {
	runs := p.ledger.Series[key].Runs
	return len(runs) > 0 && runs[len(runs)-1].Exit == 2 && runs[len(runs)-1].At.After(p.at.Add(-took))
}

// blocked keeps a refusal that is reported as prose: a lead, "[command]: " and
// the hook's stderr. Prose of another form is not kept.
func (p *parser) blocked(topic verdict.Topic, firing, prose, lead string) {
	if isGuardsRefusal(prose, lead) {
		return
	}
	run := verdict.Run{Topic: topic, Firing: firing, At: p.at, Ending: verdict.Exited, Exit: 2}
	_, rest, _ := strings.Cut(prose, lead+"[")
	command, stderr, ok := strings.Cut(rest, "]: ")
	if !ok {
		command = ""
	}
	run.Line, run.Complaint = verdict.Parse("", stderr), complaint(stderr)
	p.ledger.Add(verdict.Label(command), run)
}

func (p *parser) reply(r *record) {
	if p.at.After(p.ledger.Replied) {
		p.ledger.Replied = p.at
	}
	for _, b := range r.Message.Content {
		if b.Type != "tool_use" {
			continue
		}
		if p.calls == nil || len(p.calls) >= maxCalls {
			p.calls = map[string]verdict.Firing{}
		}
		p.calls[name(b.ID)] = verdict.Firing{
			Topic: verdict.Topic{Event: verdict.PreToolUse, Subject: name(b.Name)}, ID: name(b.ID), Began: p.at, At: p.at, Over: true,
		}
	}
}

// results notes what tool calls have fired. One that failed may have fired nothing.
func (p *parser) results(r *record) {
	for _, b := range r.Message.Content {
		call, known := p.calls[b.ToolUseID]
		delete(p.calls, b.ToolUseID)
		switch {
		case b.IsError && r.Permission.Source == "hook" && r.Permission.Decision == "reject":
			prose, topic := b.resultText(), verdict.Topic{Event: verdict.PreToolUse, Subject: call.Subject}
			if rest, ok := strings.CutPrefix(prose, verdict.PreToolUse+":"); ok {
				tool, _, _ := strings.Cut(rest, " ")
				topic.Subject = name(tool)
			}
			p.blocked(topic, name(b.ToolUseID), prose, "hook error: ")
		case known && !b.IsError:
			p.ledger.Fire(call)
			call.Event, call.Began, call.At, call.Over = verdict.PostToolUse, p.at, p.at, false
			p.ledger.Fire(call)
		}
	}
}

// prompt notes that the user has typed one. Slash commands, shell escapes and
// interruptions are written as prompts too, in tags or brackets, and fire nothing.
func (p *parser) prompt(r *record) {
	switch b := r.Message.Content.first(); {
	case r.Sidechain || r.Meta || r.Summary || b.Type != "text":
	case strings.HasPrefix(b.Text, "<command-name>/clear<"):
		p.ledger.Cleared = true
	case !strings.HasPrefix(b.Text, "<") && !strings.HasPrefix(b.Text, "[") && !strings.HasPrefix(b.Text, "/") && !strings.HasPrefix(b.Text, "!"):
		p.ledger.Prompted = cmp.Or(p.ledger.Prompted, p.at)
		p.ledger.Fire(verdict.Firing{Topic: verdict.Topic{Event: verdict.UserPromptSubmit}, Began: p.at, At: p.at})
	}
}
