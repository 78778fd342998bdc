package rollout

// This file turns the records of turns and calls into events.

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/history"
	"interlock/sources/internal/toolinput"
)

const (
	// shellTool is what hooks call the tool that transcripts know as exec_command.
	shellTool = "Bash"
	// scriptTool runs a script in code mode. The ids of the calls that it makes begin with scriptLead.
	scriptTool, scriptLead = "exec", "exec-"
	blockLead              = "Command blocked by PreToolUse hook: "
	keptBackground         = 16
)

// script is the latest one of code mode.
type script struct {
	began time.Time
	// hasCalled is set once a call of it is on record. typesText is set if it sends text to an
	// open shell, of which nothing but its own source tells.
	hasCalled, typesText bool
}

var textForShell = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`tools\.write_stdin\([^)]*?\bchars["']?\s*:\s*("[^"]|'[^']|\x60[^\x60])`)
})

// Format is how a timeline is read.
func Format() history.Format {
	return history.OfSummary(func(emit func(activity.Event)) *Summary { return &Summary{onEvent: emit} })
}

func (s *Summary) emit(e activity.Event) {
	s.Progress.Take(e)
	if s.onEvent != nil {
		s.onEvent(e)
	}
}

// isOwn is false for a turn that counts only once something has reached the model in it. A
// shell escape, a compaction and a refused push are all recorded as turns.
func (t Turn) isOwn() bool { return t.Kind == guard.Typed || t.Kind == guard.OwnWork }

func (s *Summary) announceTurn(outcome activity.Outcome) {
	e := activity.Event{Kind: activity.Spoke, At: s.Turn.Began, Speech: guard.Speech{Kind: s.Turn.Kind, Push: s.Turn.Push}, Outcome: outcome}
	if outcome == activity.Refused {
		e.By = activity.ByHook
	}
	s.emit(e)
}

func (s *Summary) takeCompletion(payload gjson.Result) {
	end := activity.Event{Kind: activity.TurnEnded, At: s.Since, Outcome: activity.Done}
	// A hook that refuses a prompt leaves a turn with nothing in it.
	isEmpty := s.Turn.ID != "" && s.Turn.Prompts == 0 && payload.Get("last_agent_message").Type != gjson.String
	switch failure := payload.Get("error"); {
	case failure.IsObject():
		status := failure.Get("codex_error_info.*.http_status_code").Int()
		end.Outcome, end.Error = activity.Failed, history.APIError(int(status), failure.Get("message").Str)
	case isEmpty && s.Turn.Kind == guard.Pushed:
		s.announceTurn(activity.Refused)
		return
	case s.Progress.State != activity.Running && s.Turn.ID != "":
		return
	case isEmpty && s.Turn.Kind == guard.Typed && s.Progress.Calls == 0:
		end.Outcome, end.By = activity.Interrupted, activity.ByHook
	}
	s.emit(end)
}

func (s *Summary) takeAbortion(reason string) {
	end := activity.Event{Kind: activity.TurnEnded, At: s.Since, Outcome: activity.Interrupted}
	if reason == "interrupted" {
		end.By = activity.ByPerson
	}
	if s.Progress.State == activity.Running || s.Turn.ID == "" {
		s.emit(end)
	}
}

// takeCall knows the three kinds of call. A function's arguments are JSON within a string.
func (s *Summary) takeCall(payload gjson.Result, at time.Time) {
	call := activity.Call{ID: keep(payload.Get("call_id").Str), Tool: keep(payload.Get("name").Str)}
	switch arguments, action := payload.Get("arguments"), payload.Get("action"); {
	case arguments.Exists():
		call.Input = toolinput.Describe(gjson.Parse(arguments.String()))
	case action.Exists():
		call.Tool, call.Input = shellTool, toolinput.Describe(action)
	case call.Tool == "apply_patch":
		call.Input = toolinput.Patch(payload.Get("input").Str)
	default:
		call.Input = toolinput.Command(payload.Get("input").Str)
	}
	switch {
	case call.Tool == "exec_command":
		call.Tool = shellTool
	case call.Tool == scriptTool:
		source := payload.Get("input").Str
		s.script = script{began: at, typesText: strings.Contains(source, "write_stdin") && textForShell().MatchString(source)}
	case call.Tool == "wait", call.Tool == "write_stdin" && call.Command == "":
		return // It only asks after a command that runs.
	}
	s.emit(activity.Event{Kind: activity.CallBegan, At: at, Call: call})
}

// takeWebSearch reads a call that the service itself has run.
func (s *Summary) takeWebSearch(line []byte) {
	at := timeOf(line)
	call := activity.Call{ID: "search-" + at.String(), Tool: "web_search", Input: toolinput.Describe(gjson.GetBytes(line, "payload.action"))}
	s.emit(activity.Event{Kind: activity.CallBegan, At: at, Call: call})
	s.emit(activity.Event{Kind: activity.CallEnded, At: at, Call: call, Outcome: activity.OK, Proof: activity.RanWithoutHook})
}

// takeHookPrompt reads what a hook has told the model. Its run is named EVENT:NUMBER:FILE.
func (s *Summary) takeHookPrompt(line []byte) {
	if run := strings.SplitN(gjson.GetBytes(line, "payload.item.fragments.0.hookRunId").Str, ":", 3); len(run) == 3 && run[0] == "stop" {
		s.emit(activity.Event{Kind: activity.StopBlocked, At: timeOf(line), HookFile: keep(run[2])})
	}
}

// itemTools are the items that tell the true end of a call, each with the name of its tool.
var itemTools = map[string]string{
	"CommandExecution": shellTool, "FileChange": "apply_patch", "ImageView": "view_image", "McpToolCall": "", "CollabAgentToolCall": "",
}

// takeTrueEnd reads a completed item, which is all that is recorded of a script's calls.
func (s *Summary) takeTrueEnd(kind string, line []byte) {
	tool, isCall := itemTools[kind]
	if !isCall {
		return
	}
	item := gjson.GetBytes(line, "payload.item")
	end := activity.Event{Kind: activity.CallEnded, At: timeOf(line), Call: activity.Call{ID: keep(item.Get("id").Str)}, Outcome: activity.OK, Proof: activity.RanAfterHook}
	switch item.Get("status").Str {
	case "failed":
		end.Outcome = activity.Failed
	case "declined":
		end.Outcome, end.By, end.Proof = activity.Refused, activity.ByPerson, 0
	}
	if at := s.Progress.Find(end.Call.ID); at >= 0 && end.Outcome != activity.Refused {
		s.noteHooksRan(s.Progress.Open[at])
	}
	if strings.HasPrefix(end.Call.ID, scriptLead) && (s.Busy || s.Turn.ID == "") {
		began := activity.Event{Kind: activity.CallBegan, At: end.At, Call: end.Call}
		if ms := gjson.GetBytes(line, "payload.started_at_ms").Int(); ms > 0 {
			began.At = time.UnixMilli(ms).UTC()
		}
		began.Call.Tool, began.Call.Input = cmp.Or(tool, keep(item.Get("tool").Str)), inputOf(item)
		s.script.hasCalled = true
		if s.script.began.Before(began.At) {
			end.Call.At = s.script.began // Its hook has run before its start.
		}
		s.emit(began)
	}
	end.Subagent = keep(item.Get("receiver_thread_ids.0").Str)
	s.Background = slices.DeleteFunc(slices.Clone(s.Background), func(id string) bool { return id == end.Call.ID })
	s.emit(end)
}

func inputOf(item gjson.Result) activity.Input {
	var paths []string
	for _, path := range item.Get("changes.@keys").Array() {
		paths = append(paths, path.Str)
	}
	if len(paths) > 0 {
		return toolinput.Command(strings.Join(paths, " "))
	}
	return activity.Input{Command: toolinput.Describe(item).Command}
}

// takeOutput ends a call that no item has ended. Codex records no status for it, so this
// goes by the words with which its outputs begin.
func (s *Summary) takeOutput(call activity.Call, output gjson.Result, at time.Time) {
	said := output.Str
	if output.IsArray() {
		said = output.Get("0.text").Str
	}
	header, _, _ := strings.Cut(said, "Output:")
	reason, isBlocked := strings.CutPrefix(said, blockLead)
	if strings.HasPrefix(said, "Script failed") {
		_, reason, isBlocked = strings.Cut(output.Get("@reverse.0.text").Str, "Script error:\n"+blockLead)
	}
	end := activity.Event{Kind: activity.CallEnded, At: at, Call: call, Outcome: activity.OK}
	switch {
	case isBlocked:
		end.Outcome, end.By = activity.Refused, history.HookOrGuard(reason)
	case strings.HasSuffix(header, "aborted by user"):
		end.Outcome, end.By = activity.Interrupted, activity.ByPerson
	case strings.Contains(header, "Process running with"), strings.HasPrefix(said, "Script running"):
		end.Outcome = activity.Running
	case strings.Contains(header, `Rejected(`):
		end.Outcome, end.By = activity.Refused, activity.ByRule
	case isFailure(header):
		end.Outcome = activity.Failed
	}
	if call.Tool == scriptTool && (end.Outcome == activity.Running || (end.Outcome == activity.OK && s.script.hasCalled)) {
		end.Kind = activity.CallReplaced
	}
	if end.Outcome == activity.Running || end.Outcome == activity.Interrupted || strings.Contains(output.Raw, `session_id\":`) {
		s.Background = append(slices.Clip(s.Background[max(len(s.Background)+1-keptBackground, 0):]), call.ID)
	}
	hasRun := strings.HasPrefix(said, "Chunk ID:")
	if isBlocked || hasRun {
		s.noteHooksRan(call)
	}
	switch {
	case hasRun && call.Tool == shellTool:
		end.Proof = activity.RanAfterHook
	case hasRun, call.Tool == scriptTool && s.script.typesText && strings.HasPrefix(said, "Script completed"):
		end.Proof = activity.RanWithoutHook
	}
	if end.By == activity.ByHook && call.Tool == shellTool {
		run := verdict.Refused(verdict.Topic{Event: verdict.PreToolUse, Subject: call.Tool}, at, reason)
		run.Firing = call.ID
		s.Ledger.Add("", run)
	}
	s.emit(end)
}

func isFailure(header string) bool {
	if _, status, exited := strings.Cut(header, "Process exited with code "); exited {
		return !strings.HasPrefix(status, "0")
	}
	first, rest, _ := strings.Cut(header, " ")
	return text.IsOneOf("unsupported unable failed invalid", first) || strings.HasPrefix(rest, "failed") || strings.HasPrefix(rest, "verification failed")
}

// noteHooksRan notes that the hooks before a command have run.
func (s *Summary) noteHooksRan(call activity.Call) {
	if call.Tool == shellTool {
		topic := verdict.Topic{Event: verdict.PreToolUse, Subject: call.Tool}
		s.Ledger.Fire(verdict.Firing{Topic: topic, ID: call.ID, Began: call.At, At: call.At, Over: true})
	}
}
