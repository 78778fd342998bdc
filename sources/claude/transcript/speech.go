package transcript

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model/guard"
	"interlock/model/text"
)

// The tags in which Claude Code wraps what is pushed.
const (
	peerTag     = "<cross-session-message"
	teammateTag = "<teammate-message"
	channelTag  = "<channel "
	noticeTag   = "<task-notification>"
)

// localLeads begin the records of slash commands, shell escapes and interruptions,
// which are written like prompts and have no origin.
var localLeads = []string{"<command-", "<local-command-", "<bash-", "[Request interrupted"}

// maySpeak tells by keys and values, which within a string would have escaped quotes.
func maySpeak(line []byte) bool {
	for _, word := range []string{`"user"`, `"assistant"`, `"queued_command"`, `"teammate_mailbox"`} {
		if bytes.Contains(line, []byte(word)) {
			return true
		}
	}
	return false
}

// speechOf says who addresses the model in one record.
func speechOf(record gjson.Result) (s guard.Speech) {
	switch kind := record.Get("type").Str; {
	case record.Get("isSidechain").Bool():
	case kind == "assistant":
		s.Kind = guard.Reply
	case kind == "user":
		s = userSpeech(record)
	case kind == "attachment":
		s = attachedSpeech(record.Get("attachment"))
	}
	if s.Kind == guard.Pushed {
		if at, err := time.Parse(time.RFC3339, record.Get("timestamp").Str); err == nil && at.Unix() > 0 && at.Year() < 9999 {
			s.Push.At = at.UTC()
		}
	}
	return s
}

func userSpeech(record gjson.Result) guard.Speech {
	content := record.Get("message.content")
	words := textOf(content)
	if origin := record.Get("origin"); origin.Exists() {
		return originSpeech(origin, words)
	}
	isLocal := slices.ContainsFunc(localLeads, func(lead string) bool { return strings.HasPrefix(words, lead) })
	switch turnOrigin := record.Get("turnOrigin").Str; {
	case turnOrigin == "human" || turnOrigin == "sdk":
		return guard.Speech{Kind: guard.Typed}
	case turnOrigin == "scheduled":
		return guard.Speech{Kind: guard.OwnWork}
	case turnOrigin != "":
		return guard.Speech{Kind: guard.UnknownOrigin}
	case content.Get("0.type").Str == "tool_result", record.Get("isCompactSummary").Bool(), isLocal:
		return guard.Speech{}
	case strings.Contains(words, teammateTag):
		return pushed(guard.Team, between(words, `teammate_id="`, `"`))
	case record.Get("isMeta").Bool() && !record.Get("turnPosition").Exists():
		return guard.Speech{} // It is a skill's text, or a hook's feedback.
	}
	return guard.Speech{Kind: guard.UnknownOrigin}
}

func attachedSpeech(attachment gjson.Result) (s guard.Speech) {
	words, origin := textOf(attachment.Get("prompt")), attachment.Get("origin")
	switch kind := attachment.Get("type").Str; {
	case kind == "teammate_mailbox":
		s = pushed(guard.Team, attachment.Get("messages.0.from").Str)
	case kind != "queued_command":
		return s
	case origin.Exists():
		s = originSpeech(origin, words)
	case strings.Contains(words, teammateTag):
		s = pushed(guard.Team, between(words, `teammate_id="`, `"`))
	case attachment.Get("hostsOwnTurn").Bool(): // The caller of print mode has sent it.
		s.Kind = guard.Typed
	default:
		s.Kind = guard.UnknownOrigin
	}
	s.MidTurn = true
	return s
}

func originSpeech(origin gjson.Result, words string) guard.Speech {
	switch origin.Get("kind").Str {
	case "human":
		return guard.Speech{Kind: guard.Typed}
	case "peer":
		return pushed(guard.Peers, origin.Get("name").Str)
	case "channel":
		return pushed(guard.Channels, origin.Get("server").Str)
	case "task-notification":
		if name, isEvent := monitorEvent(words); isEvent {
			return pushed(guard.Monitors, name)
		}
		if origin.Get("runId").Exists() || finishedCall(words) != "" {
			return guard.Speech{Kind: guard.OwnWork}
		}
	}
	return guard.Speech{Kind: guard.UnknownOrigin}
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

// finishedCall is the id of the session's own tool call whose end a notice reports.
func finishedCall(notice string) string {
	header, _, _ := strings.Cut(notice, "<summary>")
	return between(header, "<tool-use-id>", "<")
}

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
