package transcript

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/guard"
	"interlock/model/text"
)

// The tags in which Claude Code wraps what the person has not typed.
const (
	peerTag     = "<cross-session-message"
	teammateTag = "<teammate-message"
	subagentTag = "<agent-message "
	channelTag  = "<channel "
	noticeTag   = "<task-notification>"
)

var (
	// localLeads begin the records of slash commands, shell escapes and interruptions,
	// which are written like prompts and have no origin.
	localLeads = []string{"<command-", "<local-command-", "<bash-", "[Request interrupted"}
	// receiptLeads begin the agent's word on what became of a message that it has sent.
	receiptLeads = []string{"[Cross-session idle notice]", "[Cross-session delivery notice]"}
)

// maySpeak tells by keys and values, which within a string would have escaped quotes.
func maySpeak(line []byte) bool {
	return holdsAny(line, `"user"`, `"assistant"`, `"queued_command"`, `"teammate_mailbox"`)
}

func holdsAny(line []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(line, []byte(word)) })
}

// speechOf says who addresses the model in one record.
func speechOf(record gjson.Result) (s guard.Speech) {
	switch kind := record.Get("type").Str; {
	case record.Get("isSidechain").Bool():
	case kind == "assistant":
		s.Kind = guard.Reply
	case kind == "attachment" && record.Get("attachment.type").Str == "teammate_mailbox":
		s, s.MidTurn = pushed(guard.Team, record.Get("attachment.messages.0.from").Str), true
	default:
		if in, found := inputOf(record); found {
			s, s.MidTurn = in.speech(), kind == "attachment"
		}
	}
	if s.Kind == guard.Pushed {
		if at, ok := parseTime(record.Get("timestamp").Str); ok {
			s.Push.At = at.UTC()
		}
	}
	return s
}

// inputOf finds nothing in a record that addresses nothing to the model, as a tool's result does not.
func inputOf(record gjson.Result) (in input, found bool) {
	content := record.Get("message.content")
	switch kind := record.Get("type").Str; {
	case kind == "attachment" && record.Get("attachment.type").Str == "queued_command":
		record = record.Get("attachment")
		content = record.Get("prompt")
	case kind != "user", content.Get("0.type").Str == "tool_result" && !record.Get("origin").Exists():
		return in, false
	}
	in = input{record: record, origin: record.Get("origin"), text: textOf(content)}
	if in.origin.Exists() {
		in.kind = cmp.Or(in.origin.Get("kind").Str, "unnamed")
	}
	return in, true
}

func (in input) speech() guard.Speech {
	switch o := originOf(in); {
	case o == nil:
		return guard.Speech{Kind: guard.UnknownOrigin}
	case o.speech != guard.Pushed:
		return guard.Speech{Kind: o.speech}
	case o.sender == nil:
		return pushed(o.route, "")
	default:
		return pushed(o.route, o.sender(in))
	}
}

// monitorEvent recognises a notice that carries a monitor's output. A monitor's
// last output may come with the notice of its end.
func monitorEvent(notice string) (name string, isEvent bool) {
	_, summary, _ := strings.Cut(notice, "<summary>")
	if strings.HasPrefix(summary, "Monitor event:") {
		return between(summary, `"`, `"`), true
	}
	return "", strings.HasSuffix(strings.TrimSpace(notice), "</event>\n</task-notification>")
}

// noticeField reads a field that stands before a notice's summary, where no output of a task is.
func noticeField(notice, name string) string {
	header, _, _ := strings.Cut(notice, "<summary>")
	return between(header, "<"+name+">", "<")
}

// finishedCall is the id of the session's own tool call whose end a notice reports.
func finishedCall(notice string) string { return noticeField(notice, "tool-use-id") }

// LooksPushed recognises a push by its text alone, which a person could type too.
func LooksPushed(prompt string) (push guard.Push, looksSo bool) {
	tag, _, _ := strings.Cut(prompt, ">")
	switch {
	case strings.HasPrefix(prompt, peerTag):
		return pushed(guard.Peers, between(tag, `from-name="`, `"`)).Push, true
	case strings.HasPrefix(prompt, channelTag):
		return pushed(guard.Channels, between(tag, `source="`, `"`)).Push, true
	case strings.HasPrefix(prompt, noticeTag):
		name, isEvent := monitorEvent(prompt)
		return pushed(guard.Monitors, name).Push, isEvent
	}
	return push, false
}

// LooksOwn recognises the session's own work by a prompt's text, where no transcript
// will tell. Claude Code escapes a subagent's tag in what comes through its socket, but
// not a notice's. So the notice of a task counts only if that task has its file of output.
func LooksOwn(prompt string) bool {
	if !strings.HasPrefix(prompt, noticeTag) {
		return input{text: prompt}.begins(append([]string{subagentTag}, receiptLeads...)...)
	}
	if _, isEvent := monitorEvent(prompt); isEvent {
		return false
	}
	task, output := noticeField(prompt, "task-id"), noticeField(prompt, "output-file")
	if task == "" { // A hook's notice and a goal's have their text in a reminder.
		return strings.Contains(prompt, "</task-notification>\n<system-reminder")
	}
	_, err := os.Lstat(output)
	return err == nil && filepath.Base(output) == task+".output"
}

func pushed(route guard.RouteName, from string) guard.Speech {
	return guard.Speech{Kind: guard.Pushed, Push: guard.Push{Route: route, From: strings.Clone(text.Cut(from, 64))}}
}

// textOf is a message's text, or its first block of text.
func textOf(content gjson.Result) string {
	if content.IsArray() {
		return content.Get(`#(type=="text").text`).Str
	}
	return content.Str
}

func between(s, before, after string) string {
	_, rest, _ := strings.Cut(s, before)
	inner, _, closed := strings.Cut(rest, after)
	if !closed {
		return ""
	}
	return inner
}
