// Package rollout reads Codex's transcripts. They are private conversations: it keeps
// the state, the settings and the times of events, never what was said. The exceptions are
// the commands of the latest calls, and the first line of an API error.
package rollout

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/tail"
)

const keptInterruptions = 8

// NewFiles follows no transcript yet. Its anchor is the line with which each turn begins.
func NewFiles() *tail.Files[*Summary] {
	beginsTurn := func(line []byte) bool {
		return gjson.GetBytes(line, "type").Str == "event_msg" && gjson.GetBytes(line, "payload.type").Str == "task_started"
	}
	return &tail.Files[*Summary]{New: func() *Summary { return &Summary{} }, Anchor: tail.Anchor{Marks: []string{`"task_started"`}, Is: beginsTurn}}
}

// Summary is what is kept of one transcript.
type Summary struct {
	// Session is the id of the session that the thread belongs to.
	Session, Dir, Version string
	// fault is the latest thing that could not be understood. The next turn ends it.
	fault, headerFault string
	hasHeader          bool
	// isReviewer is set for the thread that /review starts, and review is the latest turn
	// in which this thread was asked for one. Neither records an origin.
	isReviewer bool
	review     string

	Turn Turn
	// Busy is set while Turn runs, and Since is when it began or ended. Failed is set if
	// it ended in an error.
	Busy, Failed bool
	Since        time.Time
	// LastActive is the time of the latest message, call or result.
	LastActive time.Time
	// Progress is the sum of its events. onEvent, if set, gets each of them.
	Progress activity.Progress
	onEvent  func(activity.Event)
	// Background has the ids of the commands that may run on after their calls.
	Background []string
	script     script
	// hasSpoken is set while the reply that is being recorded has text and no call.
	hasSpoken bool
	// Settings were recorded at SettingsAt.
	Settings   Settings
	SettingsAt time.Time

	// LastPush is the latest that reached the model. UnknownAt is when a turn of unknown
	// origin last did.
	LastPush  guard.Push
	UnknownAt time.Time

	Ledger        verdict.Ledger
	Interruptions []time.Time
}

// Turn is one turn of a thread.
type Turn struct {
	ID    string
	Began time.Time
	guard.TurnOrigin
}

// Settings are a thread's, as last recorded.
type Settings struct {
	// Policy says when it asks for approval, Reviewer whom, and Sandbox what confines its tools.
	Policy, Reviewer, Sandbox, Model string
}

// Clone gives a copy that later lines leave alone.
func (s *Summary) Clone() *Summary {
	c := *s
	c.Progress, c.Ledger = s.Progress.Clone(), *s.Ledger.Clone()
	return &c
}

// Fault says why the thread's state cannot be told from its transcript, or is "".
func (s *Summary) Fault() string { return cmp.Or(s.headerFault, s.fault) }

// Take reads one line.
func (s *Summary) Take(line []byte) {
	kind := gjson.GetBytes(line, "type").Str
	if !s.hasHeader {
		s.takeHeader(kind, line)
		return
	}
	switch kind {
	case "":
		s.fault = "it has a line of no known shape"
		s.emit(activity.Event{Kind: activity.Unreadable})
	case "compacted":
		s.emit(activity.Event{Kind: activity.Compacted, At: timeOf(line)})
	case "turn_context":
		s.takeSettings(gjson.GetBytes(line, "payload"), timeOf(line))
	case "event_msg":
		s.takeEvent(gjson.GetBytes(line, "payload.type").Str, line)
	case "response_item":
		s.LastActive = timeOf(line)
		s.takeItem(gjson.GetBytes(line, "payload.type").Str, line)
	}
}

func (s *Summary) takeHeader(kind string, line []byte) {
	field := func(name string) string { return keep(gjson.GetBytes(line, "payload."+name).Str) }
	s.hasHeader, s.Session, s.Version = true, field("session_id"), field("cli_version")
	s.isReviewer = field("source.subagent") == "review"
	if kind != "session_meta" || !filepath.IsAbs(field("cwd")) {
		s.headerFault = "its first line does not describe the thread"
		return
	}
	s.Dir = field("cwd")
}

// keep bounds a string, and lets go of the line that it was cut from.
func keep(s string) string { return strings.Clone(s[:min(len(s), 4096)]) }

func timeOf(line []byte) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, gjson.GetBytes(line, "timestamp").Str)
	return at
}

func (s *Summary) takeSettings(settings gjson.Result, at time.Time) {
	s.SettingsAt = at
	policy := settings.Get("approval_policy")
	if policy.IsObject() { // Such a policy has one key, which names it.
		policy = policy.Get("@keys.0")
	}
	s.Settings = Settings{
		Policy: keep(policy.Str), Reviewer: keep(settings.Get("approvals_reviewer").Str),
		Sandbox: keep(settings.Get("permission_profile.type").Str), Model: keep(settings.Get("model").Str),
	}
	if dir := settings.Get("cwd").Str; filepath.IsAbs(dir) {
		s.Dir = keep(dir)
	}
}

func (s *Summary) takeEvent(event string, line []byte) {
	switch event {
	case "task_started":
		s.Turn, s.Busy, s.Failed, s.Since, s.fault = turnOf(line), true, false, timeOf(line), ""
		if s.Turn.Kind == guard.UnknownOrigin && (s.isReviewer || (s.review != "" && s.review == s.Turn.Root)) {
			s.Turn.Kind = guard.OwnWork
		}
		if s.Turn.isOwn() {
			s.announceTurn("")
		}
	case "task_complete":
		payload := gjson.GetBytes(line, "payload")
		began := s.Since
		s.Busy, s.Failed, s.Since = false, payload.Get("error").IsObject(), timeOf(line)
		s.takeCompletion(payload)
		if s.Turn.Prompts > 0 && s.Turn.Kind != guard.OwnWork && !s.Failed && payload.Get("last_agent_message").Type == gjson.String {
			s.Ledger.Fire(verdict.Firing{Topic: verdict.Topic{Event: verdict.Stop}, Began: began, At: s.Since, Over: true})
		}
	case "turn_aborted":
		s.Busy, s.Failed, s.Since = false, false, timeOf(line)
		s.takeAbortion(gjson.GetBytes(line, "payload.reason").Str)
		s.Interruptions = append(slices.Clip(s.Interruptions[max(len(s.Interruptions)+1-keptInterruptions, 0):]), s.Since)
	case "thread_settings_applied":
		s.takeSettings(gjson.GetBytes(line, "payload.thread_settings"), timeOf(line))
	case "item_completed":
		item := gjson.GetBytes(line, "payload.item.type").Str
		if item == "EnteredReviewMode" {
			s.review = keep(gjson.GetBytes(line, "payload.turn_id").Str)
		}
		if item == "HookPrompt" {
			s.takeHookPrompt(line)
		}
		s.takeInput(item, timeOf(line))
		s.takeTrueEnd(item, line)
	case "token_count": // It follows each reply.
		if s.hasSpoken {
			s.emit(activity.Event{Kind: activity.Replied, At: timeOf(line)})
		}
		s.hasSpoken = false
	case "user_message": // Threads with the older kind of history have this instead.
		s.takeInput("UserMessage", timeOf(line))
	case "turn_diff":
	default:
		if event == "" || strings.HasPrefix(event, "task_") || strings.HasPrefix(event, "turn_") {
			s.fault = fmt.Sprintf("it has the unknown event %q", text.Cut(event, 64))
			s.emit(activity.Event{Kind: activity.Unreadable})
		}
	}
}

func turnOf(line []byte) Turn {
	payload := gjson.GetBytes(line, "payload")
	id := keep(payload.Get("turn_id").Str)
	turn := Turn{id, timeOf(line), guard.TurnOrigin{Kind: guard.UnknownOrigin, Root: cmp.Or(keep(payload.Get("root_turn_id").Str), id)}}
	switch payload.Get("turn_attribution.turn_trigger").Str {
	case "user", "exec":
		turn.Kind = guard.Typed
	case "goal":
		turn.Kind = guard.OwnWork
	case "queue":
		turn.Kind, turn.Push = guard.Pushed, guard.Push{At: turn.Began, Route: guard.Queue}
	}
	return turn
}

// takeInput notes what has been addressed to the model. A message from another thread
// is recorded as the output of a function.
func (s *Summary) takeInput(item string, at time.Time) {
	if item != "UserMessage" && item != "FunctionCallOutput" {
		return
	}
	s.Turn.Prompts++
	if item == "UserMessage" && s.Turn.Kind != guard.OwnWork {
		s.Ledger.Fire(verdict.Firing{Topic: verdict.Topic{Event: verdict.UserPromptSubmit}, Began: s.Since, At: at, Over: true})
	}
	if s.Turn.Prompts == 1 && !s.Turn.isOwn() {
		s.announceTurn("")
	}
	switch {
	case s.Turn.Prompts > 1:
		speech := guard.Speech{Kind: guard.UnknownOrigin, MidTurn: true}
		if item == "UserMessage" {
			speech.Kind = guard.Typed
		}
		s.emit(activity.Event{Kind: activity.Spoke, At: at, Speech: speech})
	case s.Turn.Kind == guard.Pushed:
		s.LastPush = s.Turn.Push
	case s.Turn.Kind == guard.UnknownOrigin:
		s.UnknownAt = s.Since
	}
}

func (s *Summary) takeItem(item string, line []byte) {
	switch item {
	case "function_call", "custom_tool_call", "local_shell_call":
		s.hasSpoken = false
		s.takeCall(gjson.GetBytes(line, "payload"), timeOf(line))
		s.requireTurn()
	case "web_search_call":
		s.takeWebSearch(line)
	case "function_call_output", "custom_tool_call_output":
		if at := s.Progress.Find(gjson.GetBytes(line, "payload.call_id").Str); at >= 0 {
			s.takeOutput(s.Progress.Open[at], gjson.GetBytes(line, "payload.output"), timeOf(line))
		}
	case "message":
		if gjson.GetBytes(line, "payload.role").Str == "assistant" {
			s.hasSpoken = true
			s.requireTurn()
		}
	}
}

// requireTurn is called when the model speaks, which it does only within a turn.
func (s *Summary) requireTurn() {
	if s.Turn.ID == "" {
		s.fault = "it does not record where its turns begin"
	}
}
