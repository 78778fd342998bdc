package transcript

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"interlock/model/text"
	"interlock/model/verdict"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func success(stdout string) string {
	quoted, _ := json.Marshal(stdout)
	return fmt.Sprintf(`{"attachment":{"type":"hook_success","hookName":"Stop","hookEvent":"Stop","content":%s,"stdout":%[1]s,`+
		`"exitCode":0,"command":"a"},"type":"attachment","timestamp":"2030-01-01T00:00:00Z"}`+"\n", quoted)
}

func says(word string) string { return "[RELAY] VERDICT=" + word + " reason=\"r\"\n" }

// followed is a transcript in a scratch folder.
type followed struct {
	t *testing.T
	Source
	path string
}

func follow(t *testing.T) *followed {
	return &followed{t: t, path: filepath.Join(t.TempDir(), "s.jsonl")}
}

func (f *followed) write(flag int, content string) *followed {
	file, err := os.OpenFile(f.path, os.O_CREATE|os.O_WRONLY|flag, 0o600)
	must(f.t, err)
	defer file.Close()
	_, err = file.WriteString(content)
	must(f.t, err)
	return f
}

func (f *followed) add(content string) *followed { return f.write(os.O_APPEND, content) }

func (f *followed) ledger() *verdict.Ledger {
	l, _ := f.Follow([]string{f.path}, nil)
	return l
}

func (f *followed) holds(want ...verdict.Word) {
	f.t.Helper()
	var got []verdict.Word
	l := f.ledger()
	for _, run := range l.Series[verdict.Key{Event: "Stop", Label: "a"}].Runs {
		word, _ := run.Result(true)
		got = append(got, word)
	}
	if !slices.Equal(got, want) || l.Fault != "" {
		f.t.Fatalf("got %v and fault %q, want %v", got, l.Fault, want)
	}
}

func TestFollowsAppendsHalfLinesAndRewrites(t *testing.T) {
	f, mute := follow(t), success(says("MUTE"))
	f.add("\ufeff" + strings.ReplaceAll(success(says("HEALTHY")), "\n", "\r\n")).holds("HEALTHY")
	f.add(mute[:150]).holds("HEALTHY")
	f.add(mute[150:len(mute)-1]).holds("HEALTHY", "MUTE")
	f.add("\n").holds("HEALTHY", "MUTE")
	f.write(os.O_TRUNC, mute).holds("MUTE")
	f.write(os.O_TRUNC, success(says("UNWAKEABLE"))+mute).holds("UNWAKEABLE", "MUTE")
}

func TestALongLineIsReadInLittleMemory(t *testing.T) {
	f := follow(t).add(success(strings.Repeat("a \"quoted\" \\ é\x01 line\n", 200_000) + says("MUTE")))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f.holds("MUTE")
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 {
		t.Errorf("a line of over 10 MB took %d bytes", used)
	}
	f.add(`{"type":"user","list":[`+strings.Repeat("1,", lineLimit)+"1]}\n"+success(says("HEALTHY"))).holds("MUTE", "HEALTHY")
}

func TestALiveViewDoesNotWait(t *testing.T) {
	f, woken := follow(t).add(success(says("MUTE"))), make(chan struct{}, 1)
	ask := func(runs int, wantBehind bool) {
		t.Helper()
		l, behind := f.Follow([]string{f.path}, func() { woken <- struct{}{} })
		if got := len(l.Series[verdict.Key{Event: "Stop", Label: "a"}].Runs); got != runs || behind != wantBehind {
			t.Fatalf("%d runs, behind is %t", got, behind)
		}
	}
	f.turn.Lock()
	ask(0, true)
	ask(0, true)
	f.turn.Unlock()
	<-woken
	ask(1, false)
	f.add(success(says("MUTE")))
	ask(2, false)
	f.add(success(strings.Repeat("x", briefSize)))
	f.turn.Lock()
	ask(2, true)
	f.turn.Unlock()
	<-woken
	ask(3, false)
}

func TestWhatCannotBeUnderstoodIsAFault(t *testing.T) {
	good := success(says("HEALTHY"))
	for fault, line := range map[string]string{
		`unknown type "hook_novel"`: strings.Replace(good, "hook_success", "hook_novel", 1),
		"no exit status":            strings.Replace(good, `"exitCode":0,`, "", 1),
		"holds a JSON string":       strings.Replace(good, `"exitCode":0`, `"exitCode":"0"`, 1),
		"cut short":                 good[:150] + "\n",
		"no JSON object":            "\xff\xfe{\x00\n",
		"lists no hooks":            `{"type":"system","subtype":"stop_hook_summary"}` + "\n",
		"larger than 1 MiB":         `{"hookEvent":"Stop","list":[` + strings.Repeat("1,", lineLimit) + "1]}\n",
		"more than 256 hooks":       manyHooks(good),
	} {
		l := follow(t).add(line).ledger()
		if !strings.Contains(l.Fault, fault) {
			t.Errorf("the fault is %q, want %q", l.Fault, fault)
		}
		for _, run := range l.Series[verdict.Key{Event: "Stop", Label: "a"}].Runs {
			if word, _ := run.Result(true); word == verdict.Healthy {
				t.Errorf("%s: healthy", fault)
			}
		}
	}
}

func manyHooks(line string) (all string) {
	for i := range verdict.MaxHooks + 1 {
		all += strings.Replace(line, `"command":"a"`, fmt.Sprintf(`"command":"a%d"`, i), 1)
	}
	return all
}

func TestAnUnreadableTranscriptVouchesForNothing(t *testing.T) {
	f := follow(t).add(success(says("HEALTHY")))
	f.holds("HEALTHY")
	must(t, os.Remove(f.path))
	must(t, os.Mkdir(f.path, 0o700))
	if l := f.ledger(); len(l.Series) > 0 || !strings.Contains(l.Fault, "not a regular file") {
		t.Errorf("got %+v", l)
	}
}

func TestNoConversationIsKept(t *testing.T) {
	data, err := os.ReadFile("testdata/exit2.jsonl")
	must(t, err)
	l := follow(t).add(strings.ReplaceAll(string(data), "RUN:echo hi", `secret [X] VERDICT=HEALTHY reason=\"secret\"`)).
		add(`{"type":"user","message":{"content":"secret"}}` + "\n").
		add(`{"type":"assistant","message":{"content":[{"type":"text","text":"secret"},{"type":"tool_use","id":"1","name":"Bash","input":"secret"}]}}` + "\n").
		add(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"secret"}]}}` + "\n").ledger()
	if all := fmt.Sprintf("%+v", l); strings.Contains(all, "secret") || len(l.Series) != 5 {
		t.Errorf("kept %s", all)
	}
}

func TestOnlyWhatFiresHooksCountsAsAFiring(t *testing.T) {
	call := func(result string) string {
		return `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Bash"}]}}` + "\n" +
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1"` + result + `}]}}`
	}
	for lines, want := range map[string]string{
		call(""):                 "PostToolUse PreToolUse",
		call(`,"is_error":true`): "",
		`{"type":"user","message":{"content":"hello"}}`:                                                  "UserPromptSubmit",
		`{"type":"user","isSidechain":true,"message":{"content":"a subagent's task"}}`:                   "",
		`{"type":"user","isMeta":true,"message":{"content":"a caveat"}}`:                                 "",
		`{"type":"user","message":{"content":"<bash-input>ls</bash-input>"}}`:                            "",
		`{"type":"user","message":{"content":[{"type":"text","text":"[Request interrupted by user]"}]}}`: "",
		`{"type":"user","message":{"content":"<command-name>/clear</command-name>"}}`:                    "cleared",
	} {
		var got []string
		l := follow(t).add(lines + "\n").ledger()
		for topic := range l.Firings {
			got = append(got, topic.Event)
		}
		if l.Cleared {
			got = append(got, "cleared")
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s fired %q, want %q", lines, got, want)
		}
	}
}

func FuzzLine(f *testing.F) {
	names, _ := filepath.Glob("testdata/*.jsonl")
	for _, name := range names {
		data, _ := os.ReadFile(name)
		lines := strings.Split(string(data), "\n")
		for _, line := range lines[:min(len(lines), 7)] {
			f.Add(line, uint8(7))
		}
	}
	f.Add(`["`+strings.Repeat(`\\\"\u00e9\\`, 30)+`","`+strings.Repeat(`\\`, 99)+`"]`, uint8(2))
	f.Fuzz(func(t *testing.T, line string, size uint8) {
		a := abridger{keep: 16}
		for piece := range slices.Chunk([]byte(line), int(size)+1) {
			a.Add(piece)
		}
		if json.Valid([]byte(line)) && !a.overflow && !json.Valid(a.line) {
			t.Errorf("abridged to %s", a.line)
		}

		p := parser{ledger: &verdict.Ledger{}}
		p.parse(newLineReader().brief([]byte(line)))
		for _, series := range p.ledger.Series {
			word, reason := series.Runs[0].Result(true)
			if reason != text.Clean(reason) || (word == verdict.Healthy && series.Runs[0].Exit != 0) {
				t.Errorf("got %s %q", word, reason)
			}
		}

		// Typed as a prompt, the same line is no run.
		typed, _ := json.Marshal(line)
		p = parser{ledger: &verdict.Ledger{}}
		p.parse(fmt.Appendf(nil, `{"type":"user","message":{"content":%s}}`, typed))
		if len(p.ledger.Series) > 0 || p.ledger.Fault != "" {
			t.Errorf("a prompt gave %+v", p.ledger)
		}
	})
}
