package gemini

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/sources/gemini/internal/chat"
	"interlock/sources/internal/startup"
)

// sessionID is that of the recorded session.
const sessionID = "467e2574-7e4e-4835-ace2-48acc9b0aafd"

// recorded gives the lines of a file that was recorded from the real Gemini CLI.
func recorded(t *testing.T, name string) []string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(string(data)))
}

func write(t *testing.T, path string, lines ...string) string {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // The write reports a failure.
	if err := os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func newAgent(t *testing.T) *Agent { return New(t.TempDir(), func(string) string { return "" }) }
func newScope() *core.Scope        { return &core.Scope{Cache: evidence.New(&evidence.Reads{}, time.Now())} }

func read(t *testing.T, lines ...string) (record *chat.Summary, whyNot string) {
	t.Helper()
	return newAgent(t).record(newScope(), &consent.Registration{SessionID: sessionID, Transcript: write(t, t.TempDir()+"/t.jsonl", lines...)})
}

func TestTheStateFollowsTheTranscript(t *testing.T) {
	for name, steps := range map[string]map[int]string{
		"session-basic":        {2: "idle", 4: "busy", 6: "idle", 10: "busy", 12: "busy run_shell_command touch a.txt", 14: "busy", 16: "idle"},
		"session-cancel-error": {6: "busy run_shell_command touch z", 8: "idle", 12: "busy", 14: "idle", 22: "failed", 25: "failed"},
	} {
		for lines, want := range steps {
			s, whyNot := read(t, recorded(t, name)[:lines]...)
			if s == nil {
				t.Fatalf("%s, after %d lines: %s", name, lines, whyNot)
			}
			got := "idle"
			if call, outcome := s.Progress.Latest(); outcome == activity.Running {
				got = "busy " + call.Tool + " " + call.Command
			} else if s.Progress.State == activity.Running {
				got = "busy"
			} else if s.Progress.State == activity.Failed {
				got = "failed"
			}
			if got != want {
				t.Errorf("%s, after %d lines: it is %q, want %q", name, lines, got, want)
			}
		}
	}
}

func TestAnErrorFromBeforeTheProcessIsNotItsOwn(t *testing.T) {
	s, _ := read(t, recorded(t, "session-cancel-error")...)
	for started, want := range map[time.Duration]bool{-time.Minute: true, time.Minute: false} {
		var activity core.Activity
		newAgent(t).describeState(newScope(), &activity, &consent.Registration{StartedAt: s.Progress.EndedAt.Add(started).UnixMilli()}, s)
		if activity.Status != "idle" || activity.APIError != want || activity.Model != "gemini-2.5-flash" {
			t.Errorf("started %v after it: got %+v", started, activity)
		}
	}
}

func TestAHooksFailuresAreKeptWithTheirRefusal(t *testing.T) {
	s, _ := read(t, recorded(t, "session-hooks")...)
	var got []string
	for _, f := range s.Failures {
		got = append(got, f.Event+"|"+f.Subject+"|"+f.Names+"|"+f.Refusal)
	}
	const hook = "BeforeTool|run_shell_command|~/hooks/m.sh BeforeTool|"
	if !slices.Equal(got, []string{hook, hook + "no"}) {
		t.Errorf("got %q", got)
	}
}

func TestWhatCannotBeUnderstoodLeavesTheStateUnknown(t *testing.T) {
	lines := recorded(t, "session-basic")
	for want, transcript := range map[string][]string{
		"first line":     lines[1:],
		"no known shape": {lines[0], "{}\n"},
		"unknown type":   {lines[0], strings.Replace(lines[5], `"gemini"`, `"novel"`, 1)},
		"unknown status": {lines[0], strings.Replace(lines[11], "scheduled", "novel", 1)},
	} {
		if s, whyNot := read(t, transcript...); s != nil || !strings.Contains(whyNot, want) {
			t.Errorf("got %q, want %q", whyNot, want)
		}
	}
}

func TestOnlyALaterCancellationEndsAWait(t *testing.T) {
	a, lines := newAgent(t), recorded(t, "session-cancel-error")
	call, began := guard.Call{Transcript: write(t, t.TempDir()+"/t.jsonl", lines[:6]...)}, time.Date(2026, 12, 25, 8, 14, 9, 0, time.UTC)
	if a.WasCancelled(call, began) {
		t.Error("it is cancelled too early")
	}
	write(t, call.Transcript, lines[:8]...)
	if !a.WasCancelled(call, began) || a.WasCancelled(call, began.Add(5*time.Second)) {
		t.Error("the cancellation is missed, or counts for a later call")
	}
}

func TestAHooksInputSaysWhetherItAsksOrAnnouncesATool(t *testing.T) {
	a, inputs := newAgent(t), recorded(t, "hook-stdin")
	for i, want := range []string{"BeforeAgent false false", "BeforeTool true false", "Notification false true"} {
		call := a.ReadCall(strings.NewReader(inputs[i]))
		if got := fmt.Sprintf("%s %t %t", call.Event, call.BeforeTool, call.AsksPerson); got != want || call.Conversation != sessionID || !a.RanHook([]byte(inputs[i])) {
			t.Errorf("got %+v, want %s", call, want)
		}
	}
	if a.ReadCall(strings.NewReader(inputs[0][:40])).Fault == "" || a.RanHook([]byte(`{"session_id": "another agent's"}`)) {
		t.Error("a foreign input is taken for good")
	}
}

func TestARefusalIsADenialAtAnyEvent(t *testing.T) {
	told := fmt.Sprintf(`"systemMessage":%q}`, guard.NoticeLead+"why")
	for answer, want := range map[guard.Answer]string{
		{}:                              "",
		{ToPerson: "why"}:               "{" + told,
		{Refuse: true, ToPerson: "why"}: `{"decision":"deny","reason":"` + guard.RefusalText + `",` + told,
	} {
		for _, atPrompt := range []bool{false, true} {
			var out strings.Builder
			if err := newAgent(t).WriteAnswer(&out, atPrompt, answer); err != nil || strings.TrimSpace(out.String()) != want {
				t.Errorf("got %s, want %s", &out, want)
			}
		}
	}
}

func TestAResumedSessionsTranscriptIsFoundByItsID(t *testing.T) {
	dir := t.TempDir()
	want := write(t, dir+"/session-2026-12-25T08-08-467e2574.jsonl")
	write(t, dir+"/session-2026-12-25T08-14-e7d7ccc4.jsonl")
	if got := findTranscript(newScope(), &guard.Tie{Conversation: sessionID, Transcript: dir + "/session-2026-12-25T08-16-467e2574.jsonl"}); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAFolderIsTrustedByItsLongestRule(t *testing.T) {
	rules, err := readTrust("testdata/trustedFolders.json")
	if err != nil {
		t.Fatal(err)
	}
	rules["/home/alex/proj1/vendor"], rules["/srv/one"] = "DO_NOT_TRUST", "TRUST_PARENT"
	for dir, want := range map[string]bool{
		"/home/alex/proj1": true, "/home/alex/proj1/src": true, "/srv/two": true,
		"/home/alex/proj1/vendor/x": false, "/home/alex/proj10": false, "/home/alex/other": false,
	} {
		if strings.HasPrefix(rules.levelOf(newScope(), dir), "TRUST_") != want {
			t.Errorf("%s: want %t", dir, want)
		}
	}
}

func TestACommandLineTellsASessionAndItsMode(t *testing.T) {
	for line, want := range map[string]string{
		"node --max-old-space-size=1 /usr/bin/gemini":       "session",
		"node /x/@google/gemini-cli/dist/index.js -y":       "session yolo",
		"gemini --approval-mode plan":                       "session plan",
		"node gemini.js --approval-mode=auto_edit --resume": "session auto_edit",
		"node /usr/bin/gemini mcp list":                     "tool",
		"node /usr/bin/gemini -m x --version":               "tool",
		"node server.js gemini":                             "other",
	} {
		args, _ := ownArguments(strings.Fields(line))
		l := launch{Process: startup.Process{Args: args}}
		got := strings.TrimSpace("session " + l.approvalMode())
		if args == nil {
			got = "other"
		} else if l.isTool() {
			got = "tool"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
