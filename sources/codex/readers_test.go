package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/verdict"
	"interlock/sources/codex/internal/rollout"
	"interlock/sources/procs"
)

// threadID is that of the recorded thread.
const threadID = "01a2ac40-00f2-7b01-8177-1e639d55c8c6"

// recorded gives the lines of a file that was recorded from the real Codex.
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

func summarize(t *testing.T, lines ...string) *rollout.Summary {
	t.Helper()
	s, err := rollout.NewFiles().Read(write(t, t.TempDir()+"/t.jsonl", lines...))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func newAgent(t *testing.T) *Agent { return New(t.TempDir(), func(string) string { return "" }) }
func newScope() *core.Scope        { return &core.Scope{Cache: evidence.New(&evidence.Reads{}, time.Now())} }

func TestTheStateFollowsTheTranscriptAsItGrows(t *testing.T) {
	lines, files, path := recorded(t, "rollout-tui"), rollout.NewFiles(), t.TempDir()+"/t.jsonl"
	for _, step := range []struct {
		lines int
		want  string
	}{
		{1, "idle"}, {9, "busy"}, {14, "idle"}, {20, "busy Bash: touch a.txt"}, {22, "busy"}, {31, "busy Bash: touch b.txt"}, {35, "idle interrupted"},
	} {
		s, err := files.Read(write(t, path, lines[:step.lines]...))
		if err != nil || s.Fault() != "" || s.Session != threadID || s.Dir != "/home/alex/proj1" {
			t.Fatalf("after %d lines: %+v, %v", step.lines, s, err)
		}
		got := map[bool]string{false: "idle", true: "busy"}[s.Busy] + strings.Repeat(" interrupted", len(s.Interruptions))
		for _, call := range s.Progress.Open {
			got += " " + call.Tool + ": " + call.Command
		}
		if got != step.want {
			t.Errorf("after %d lines it is %q, want %q", step.lines, got, step.want)
		}
	}
}

func TestAFailedRequestLastsUntilTheNextTurn(t *testing.T) {
	lines := recorded(t, "rollout-tui")
	failed := append(slices.Clone(lines[:9]), recorded(t, "rollout-fragments")[1])
	if s := summarize(t, failed...); !s.Failed || s.Busy {
		t.Errorf("got %+v", s)
	}
	if summarize(t, append(failed, lines[15])...).Failed {
		t.Error("it outlasts the next turn's start")
	}
}

func TestOnlyAPushThatReachedTheModelIsTheLastPush(t *testing.T) {
	s := summarize(t, recorded(t, "rollout-pushed")...)
	if got := s.LastPush.At.Format(time.TimeOnly); got != "08:13:20" || s.LastPush.Route != guard.Queue {
		t.Errorf("the last push is %+v", s.LastPush)
	}
	if got := s.UnknownAt.Format(time.TimeOnly); got != "08:13:30" {
		t.Errorf("the turn of unknown origin began at %s", got)
	}
}

func TestABlockedCommandIsARefusalUnlessItIsTheGuards(t *testing.T) {
	text, key := strings.Join(recorded(t, "rollout-yolo-blocked"), ""), verdict.Key{Event: verdict.PreToolUse}
	if runs := summarize(t, text).Ledger.Series[key].Runs; len(runs) != 1 || runs[0].Subject != "Bash" {
		t.Errorf("got %+v", runs)
	}
	if runs := summarize(t, strings.ReplaceAll(text, "hook: disarmed", "hook: "+guard.RefusalText)).Ledger.Series[key].Runs; len(runs) > 0 {
		t.Errorf("the guard's refusal gave %+v", runs)
	}
}

func TestWhatCannotBeUnderstoodIsAFault(t *testing.T) {
	lines := recorded(t, "rollout-tui")
	for want, transcript := range map[string][]string{
		"first line":     lines[1:],
		"no known shape": {lines[0], "{}\n"},
		"unknown event":  {lines[0], strings.Replace(lines[13], "task_complete", "task_paused", 1)},
		"turns begin":    {lines[0], lines[19]},
	} {
		if got := summarize(t, transcript...).Fault(); !strings.Contains(got, want) {
			t.Errorf("the fault is %q, want %q", got, want)
		}
	}
}

func TestTheModeComesFromTheLatestSettings(t *testing.T) {
	asking := strings.Join(recorded(t, "rollout-tui"), "")
	for want, transcript := range map[string]string{
		"on-request false 0":       asking,
		"bypassPermissions true 0": strings.Join(recorded(t, "rollout-yolo-blocked"), ""),
		"never true 0":             strings.ReplaceAll(asking, `"on-request"`, `"never"`),
		" false 1":                 strings.ReplaceAll(asking, `"on-request"`, `"novel"`),
	} {
		var activity core.Activity
		scope := newScope()
		newAgent(t).describeMode(scope, &activity, thread{record: summarize(t, transcript)})
		if got := fmt.Sprintf("%s %t %d", activity.Mode, activity.SkipsApprovals, len(scope.Problems())); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestATurnsOriginIsKnownOnlyForTheLatestTurn(t *testing.T) {
	const typed, queued, unnamed = "01a2ac40-45fb-7613-a933-91807be2cf36", "01a2ac42-fbc9-7c53-8dc1-f5e8140304fa", "01a2ac43-22dd-71a3-91a6-e092bdea41bd"
	tui, pushed := recorded(t, "rollout-tui"), recorded(t, "rollout-pushed")
	long := `{"type":"response_item","payload":{"text":"\"task_started\"` + strings.Repeat("x", 1<<20) + `"}}` + "\n"
	for name, c := range map[string]struct {
		lines []string
		turn  string
		want  guard.SpeechKind
	}{
		"typed":             {tui[:20], typed, guard.Typed},
		"queued":            {pushed[:6], queued, guard.Pushed},
		"queued, and long":  {append(slices.Clone(pushed[:6]), long), queued, guard.Pushed},
		"with no trigger":   {pushed[:18], unnamed, guard.UnknownOrigin},
		"an earlier turn":   {tui, typed, guard.UnknownOrigin},
		"not recorded yet":  {tui[:14], typed, guard.UnknownOrigin},
		"no id on the call": {tui[:1], "", guard.UnknownOrigin},
	} {
		call := guard.Call{TurnID: c.turn, Transcript: write(t, t.TempDir()+"/t.jsonl", c.lines...)}
		if got := newAgent(t).TurnOrigin(call, 0); got.Kind != c.want || got.Root != c.turn {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAHooksInputNamesItsThreadAndTurn(t *testing.T) {
	a := newAgent(t)
	for _, input := range recorded(t, "hook-stdin") {
		call := a.ReadCall(strings.NewReader(input))
		if !a.RanHook([]byte(input)) || call.Fault != "" || call.Conversation != threadID || call.Dir != "/home/alex/proj1" || call.TurnID == "" {
			t.Errorf("got %+v", call)
		}
		for _, bad := range []string{input[:40], strings.Replace(input, threadID, "../x", 1)} {
			if a.ReadCall(strings.NewReader(bad)).Fault == "" {
				t.Errorf("%s is taken for good", bad)
			}
		}
	}
}

func TestAnAnswerNeverAsksAndTellsTheModelNothing(t *testing.T) {
	told := fmt.Sprintf("%q", guard.NoticeLead+"why")
	for _, c := range []struct {
		answer   guard.Answer
		atPrompt bool
		want     string
	}{
		{guard.Answer{}, false, ""},
		{guard.Answer{Ask: true, ToPerson: "why"}, false, `{"systemMessage":` + told + `}`},
		{guard.Answer{Refuse: true, ToPerson: "why"}, true, `{"decision":"block","reason":` + told + `}`},
		{guard.Answer{Refuse: true, ToPerson: "why"}, false, `{"decision":"block","reason":"` + guard.RefusalText + `","systemMessage":` + told + `}`},
	} {
		var out strings.Builder
		if err := newAgent(t).WriteAnswer(&out, c.atPrompt, c.answer); err != nil || strings.TrimSpace(out.String()) != c.want {
			t.Errorf("got %s, want %s", &out, c.want)
		}
	}
}

func TestACallIsHeldForTheGuardsTimeoutOrCodexsOwn(t *testing.T) {
	a := newAgent(t)
	before := a.ToolTimeout()
	content, _ := a.WithGuard(nil, "/bin/interlock")
	write(t, a.DefaultGuardFile(), string(content))
	if after := a.ToolTimeout(); before != 10*time.Minute || after != 7*24*time.Hour {
		t.Errorf("got %v, and then %v", before, after)
	}
}

func TestAThreadHasItsLatestNameAndItsTranscript(t *testing.T) {
	profile := t.TempDir()
	write(t, profile+"/session_index.jsonl", recorded(t, "session_index")...)
	if names := threadNames(newScope(), profile); names[threadID] != "Mock title" || names["01a2ac43-6a2d-7a83-a038-14babef6b33c"] != "api-work" {
		t.Errorf("got %v", names)
	}
	write(t, profile+"/sessions/2026/12/24/rollout-another.jsonl")
	want := write(t, profile+"/sessions/2026/12/24/rollout-"+threadID+".jsonl") // In its own zone it was still the day before.
	if got := findTranscript(newScope(), profile, lock{id: threadID}); got != want {
		t.Errorf("got %q", got)
	}
}

func TestOnlyALockedFileHasAHolder(t *testing.T) {
	if _, err := os.Stat("/proc/locks"); err != nil {
		t.Skip("this system does not tell who holds a lock")
	}
	profile := t.TempDir()
	write(t, lockPath(profile, strings.Replace(threadID, "0", "f", 1)))
	write(t, lockPath(profile, "no-thread"))
	held, err := os.Open(write(t, lockPath(profile, threadID)))
	if err != nil || syscall.Flock(int(held.Fd()), syscall.LOCK_EX) != nil {
		t.Fatal("the lock cannot be taken", err)
	}
	defer held.Close()
	locks, _ := listLocks(filepath.Join(profile, lockFolder))
	for _, candidates := range [][]consent.Process{nil, {procs.System{}.Process(os.Getpid())}} {
		if holders, err := findHolders(locks, candidates); err != nil || len(locks) != 2 || len(holders) != 1 || holders[threadID].PID != os.Getpid() {
			t.Errorf("got %+v of %+v, and %v", holders, locks, err)
		}
	}
}
