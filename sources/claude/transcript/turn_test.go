package transcript

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"interlock/model/guard"
)

func recorded(t *testing.T, names ...string) (text string) {
	t.Helper()
	for _, name := range names {
		data, err := os.ReadFile("testdata/pushes/" + name + ".jsonl")
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	return text
}

func readTurn(t *testing.T, path, text string, r *guard.Reading) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadTurn(path, r); err != nil {
		t.Fatal(err)
	}
}

func TestRecordedOriginsAreUnderstood(t *testing.T) {
	for name, want := range map[string]guard.Push{
		"typed": {}, "print-mode": {}, "scheduled": {}, "own-task-finished": {}, "blocked-by-hook": {}, "clear": {}, "tool-call": {},
		"pushed-by-script":  {Route: guard.Peers},
		"pushed-by-session": {Route: guard.Peers, From: "sender"},
		"pushed-mid-turn":   {Route: guard.Peers, From: "sender"},
		"monitor":           {Route: guard.Monitors, From: "plugin watch"},
		"teammate":          {Route: guard.Team, From: "mate"},
	} {
		plain := recorded(t, "typed", name)
		for _, text := range []string{plain, "\xef\xbb\xbf" + strings.ReplaceAll(plain, "\n", "\r\n")} {
			var r guard.Reading
			path := filepath.Join(t.TempDir(), "t.jsonl")
			readTurn(t, path, text, &r)
			got := r.Turn.Push
			if got.Route != want.Route || got.From != want.From || r.Turn.Doubts > 0 || got.At.IsZero() != (want.Route == "") {
				t.Errorf("%s: got %+v, want %+v", name, r.Turn, want)
			}
			if ledger, _ := new(Source).Follow([]string{path}, nil); ledger.LastPush != got {
				t.Errorf("%s: the console sees %+v, and the guard %+v", name, ledger.LastPush, got)
			}
		}
	}
}

func TestWhatCannotBeUnderstoodIsADoubt(t *testing.T) {
	for _, line := range []string{
		`{"type":"user","origin":{"kind":"new"},"message":{"content":"x"}}`,
		`{"type":"user","turnOrigin":"new","message":{"content":"x"}}`,
		`{"type":"user","message":{"content":"no origin"}}`,
		`{"type":"user","origin":{"kind":"task-notification"},"message":{"content":"<task-notification><summary>x <tool-use-id>1</tool-use-id>"}}`,
		`{"type":"user","origin":{"kind":"task-notification","producer":"session-task"},"message":{"content":"<task-notification><task-id>1</task-id><summary>A new kind of event"}}`,
		`{"type":"user","origin":{},"turnOrigin":"human","message":{"content":"x"}}`,
		`{"type":"attachment","attachment":{"type":"queued_command","prompt":"x"}}`,
		`{"type":"attachment","attachment":{"type":"queued_command","prompt":"x","isMeta":true}}`,
		`{"type":"user","origin":{"kind":"human"},"message":{"cont`,
		`{"type":"user","origin":{"kind":"human"},,}`,
		"\x00\x00\x00",
	} {
		var r guard.Reading
		if readTurn(t, filepath.Join(t.TempDir(), "t.jsonl"), recorded(t, "typed")+line+"\n", &r); r.Turn.Speaker() != guard.Untold {
			t.Errorf("%s: got %+v", line, r.Turn)
		}
	}
}

// The search backwards and the reading in pieces must agree with one pass forwards.
func TestAReadingDoesNotDependOnWhereItBegan(t *testing.T) {
	random, path := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "t.jsonl")
	names := []string{"typed", "print-mode", "pushed-by-script", "pushed-mid-turn", "scheduled", "teammate", "tool-call"}
	for range 40 {
		var text string
		var stepwise guard.Reading
		for range 8 {
			filler := strings.Repeat("x", random.IntN(128<<10))
			piece := recorded(t, names[random.IntN(len(names))]) + fmt.Sprintf(`{"type":"system","content":"\"human\" %s"}`+"\n", filler)
			readTurn(t, path, text+piece[:random.IntN(len(piece))], &stepwise)
			text += piece
			readTurn(t, path, text, &stepwise)
			var fresh guard.Reading
			if readTurn(t, path, text, &fresh); fresh.Turn != stepwise.Turn || fresh.Offset != int64(len(text)) {
				t.Fatalf("from the end: %+v; step by step: %+v", fresh.Turn, stepwise.Turn)
			}
		}
	}
}

func TestNothingBeforeTheLastTypedPromptIsRead(t *testing.T) {
	before, path := recorded(t, "typed", "tool-call"), filepath.Join(t.TempDir(), "t.jsonl")
	var r guard.Reading
	if readTurn(t, path, before+recorded(t, "typed"), &r); r.Messages != 1 || r.Turn.Speaker() != guard.Person {
		t.Errorf("got %+v", r)
	}
	if readTurn(t, path, recorded(t, "pushed-by-script", "tool-call", "tool-call"), &r); r.Turn.Speaker() != guard.Pusher {
		t.Errorf("a rewritten transcript gives %+v", r)
	}
}

func TestEveryCallOfTheLatestReplyIsFoundWhateverItsInput(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "t.jsonl"), recorded(t, "typed", "tool-call")
	inputs := []string{
		"[" + strings.Repeat("1,", 700_000) + "1]",
		"[" + strings.Repeat(`{"a":["]","\\\"["]},`, 100_000) + "1]",
		"[" + strings.Repeat("["+strings.Repeat("1,", 200_000)+"1],", 5) + "1]",
	}
	inputs = append(inputs, slices.Repeat([]string{"1"}, 100)...)
	for i, input := range inputs {
		text += fmt.Sprintf(`{"message":{"id":"m","content":[{"type":"tool_use","id":"call%d","input":{"rows":%s}}]},"copy":%[2]s,"type":"assistant"}`+"\n", i, input)
	}
	var r guard.Reading
	if readTurn(t, path, text, &r); r.Turn.Speaker() != guard.Person {
		t.Errorf("got %+v", r.Turn)
	}
	for _, i := range []int{0, 1, 2, 3, len(inputs) - 1, len(inputs)} {
		if met, err := ReadTurn(path, &r, fmt.Sprint("call", i)); met != (i < len(inputs)) || err != nil {
			t.Errorf("call %d: got %t and %v", i, met, err)
		}
	}
}

func TestAPushIsHeardInALineOfAnyShape(t *testing.T) {
	line := `{"type":"user","message":{"content":[` + strings.Repeat(`{"type":"text","text":"x"},`, 50_000) + `{}]},"origin":{"kind":"peer"}}` + "\n"
	var r guard.Reading
	if readTurn(t, filepath.Join(t.TempDir(), "t.jsonl"), recorded(t, "typed")+line, &r); r.Turn.Speaker() != guard.Pusher {
		t.Errorf("got %+v", r.Turn)
	}
}

func TestAGapIsARecordWhoseParentIsNowhere(t *testing.T) {
	// Each record is its parent's letter and its own. Those with a capital were typed.
	for story, want := range map[string]bool{
		"-A Ab bc": false, "xA Ab": false, "-A Ab Ac cd be": false, "-A Ab -c cd": false, "-A xb yC Cd": false, "-A Ab bC bd": false,
		"-A xb": true, "-A Ab xc cd": true,
	} {
		var text string
		for link := range strings.FieldsSeq(story) {
			kind := `"type":"assistant"`
			if link[1] < 'a' {
				kind = `"type":"user","origin":{"kind":"human"}`
			}
			text += fmt.Sprintf(`{"parentUuid":%q,%s,"uuid":%q}`+"\n", strings.Trim(link[:1], "-"), kind, link[1:])
		}
		var r guard.Reading
		if readTurn(t, filepath.Join(t.TempDir(), "t.jsonl"), text, &r); HasGap(&r) != want {
			t.Errorf("%s: want %t", story, want)
		}
	}
}
