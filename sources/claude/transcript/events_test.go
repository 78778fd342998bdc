package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig/told"
	"interlock/model/activity"
	"interlock/model/evidence"
)

func readTimeline(paths ...string) activity.Timeline {
	want := activity.Request{Entries: activity.MostEntries}
	timeline := Timeline(evidence.New(&evidence.Reads{}, time.Now()), paths, want)
	timeline.Cut(want)
	return timeline
}

func TestADaysWorkBecomesATimeline(t *testing.T) {
	told.Want(t, readTimeline("testdata/day.jsonl", "testdata/day-subagent.jsonl").Entries, `
		prompt from you
		Bash echo one: ok
		Bash exit 3: failed
		Bash rm x: refused by a deny rule
		Bash echo nohook: refused by a hook
		Read secret: refused by a deny rule
		Nope: failed
		Bash echo a: ok
		Bash echo b: ok
		end of the turn: done
		prompt from you
		Bash echo stophook: ok
		end stopped by a hook: interrupted
		prompt that did not reach the model: refused by a hook
		prompt from you
		Bash echo $$ >/home/alex/p1.pid; until [ -e /home/alex/p1 ]; do sleep 0.05; done: interrupted
		end stopped by you: interrupted
		prompt from you
		end of the turn: interrupted
		prompt from you
		Bash true: ok
		end stopped by an API error 400: failed
		prompt from you
		Agent general-purpose: ok
		sub:Bash echo sub: ok
		end of the turn: done
		sub:Bash false: failed
		prompt from its own work
		end of the turn: done
		prompt from you
		Bash true: ok
		end of the turn: done
		prompt from you
		Bash sleep 6: ok
		end of the turn: done
		prompt from its own work
		end of the turn: done
		prompt from you
		Write /home/alex/src/api/w: refused by you
		end stopped by you: interrupted
		push from another session or a script
		Bash echo pushed: refused by the guard
		end stopped by the guard: interrupted
		prompt from you
		Monitor sleep 2; echo ev; sleep 100: ok
		end of the turn: done
		prompt from you
		Bash echo full: ok
		compact the conversation was summed up to make room
		end of the turn: done
		prompt from you
		end of the turn: done
		compact the conversation was summed up to make room`)
	told.Want(t, readTimeline("testdata/day-cleared.jsonl").Entries[:2], "clear a new conversation begins\nprompt from you")
}

func TestTheTurnFollowsTheTranscriptAsItGrows(t *testing.T) {
	day, err := os.ReadFile("testdata/day.jsonl")
	must(t, err)
	path, source := filepath.Join(t.TempDir(), "t.jsonl"), &Source{}
	for _, step := range []struct{ upTo, want string }{
		{`"id":"toolu_1_0"`, "running, 1 calls, 0 failures, Bash running"},
		{`"tool_use_id":"toolu_6_0"`, "running, 6 calls, 5 failures, Nope failed"},
		{`"tool_use_id":"toolu_7_1"`, "running, 8 calls, 0 failures, Bash running"},
		{`"durationMs":521`, "done, 8 calls, 0 failures, Bash ok"},
		{`"durationMs":145`, "interrupted by hook, 1 calls, 0 failures, Bash ok"},
		{`"interruptedMessageId"`, "interrupted by person, 1 calls, 0 failures, Bash interrupted"},
		{`"isApiErrorMessage"`, "failed, 1 calls, 0 failures, Bash ok"},
		{`"durationMs":107`, "interrupted by guard, 1 calls, 1 failures, Bash refused"},
	} {
		at := strings.Index(string(day), step.upTo)
		must(t, os.WriteFile(path, day[:at+strings.IndexByte(string(day[at:]), '\n')+1], 0o600))
		summary, _ := source.Summarize([]string{path}, nil)
		turn := summary.Turn
		call, outcome := turn.Latest()
		state := strings.TrimSuffix(fmt.Sprint(turn.State, " by ", turn.StoppedBy), " by ")
		if got := fmt.Sprintf("%s, %d calls, %d failures, %s %s", state, turn.Calls, turn.Failures, call.Tool, outcome); got != step.want {
			t.Errorf("at %s it is %q, want %q", step.upTo, got, step.want)
		}
		if cache := evidence.New(&evidence.Reads{}, time.Now()); turn.State == activity.Failed {
			if got := ErrorOf(cache, turn); got.Status != 400 || got.Message != "mock failure" || InputOf(cache, call).Command != "true" {
				t.Errorf("got %+v after %+v", got, InputOf(cache, call))
			}
		}
	}
}
