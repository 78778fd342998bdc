package codex

import (
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig/told"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/sources/internal/startup"
)

func timelineOf(name string) []activity.Entry {
	return timeline(newScope(), &consent.Registration{Transcript: "testdata/" + name + ".jsonl", Profile: "testdata"}, activity.Request{Entries: 100}).Entries
}

func TestADaysWorkBecomesATimeline(t *testing.T) {
	told.Want(t, timelineOf("rollout-day"), `
		prompt from you
		Bash echo one: ok
		Bash exit 3: failed
		Bash rm x: refused by a deny rule
		Bash echo nohook: refused by a hook
		nope: failed
		update_plan: failed
		view_image /nope.png: failed
		Bash apply_patch <<'EOF'⏎*** Begin Patch⏎*** Add File: a.txt⏎+hi⏎*** End Patch⏎EOF: ok
		end of the turn: done
		prompt from you
		Bash echo $$ >/home/alex/p1.pid; until [ -e /home/alex/p1 ]; do sleep 0.05; done: ok
		end stopped by you: interrupted
		prompt from you
		end stopped by you: interrupted
		prompt from you
		Bash true: ok
		end stopped by an API error 400: failed
		prompt from you
		spawn_agent: ok
		end of the turn: done
		prompt from you
		Bash sleep 6; exit 1: failed
		end of the turn: done
		push from the session's queue: refused by a hook
		push from the session's queue
		Bash echo pushed: ok
		end of the turn: done
		compact the conversation was summed up to make room
		prompt from you
		Bash echo $$ >/home/alex/p2.pid; until [ -e /home/alex/p2 ]; do sleep 0.05; done: running`)
}

func TestInCodeModeAScriptsCallsStandInItsPlace(t *testing.T) {
	told.Want(t, timelineOf("rollout-code-mode"), `
		prompt from you
		Bash echo one: ok
		Bash exit 2: failed
		exec text(await tools.exec_command({cmd:"echo nohook"})): refused by a hook
		exec throw 1: failed
		apply_patch /home/alex/src/web/b.txt: ok
		end of the turn: done`)
	lines := recorded(t, "rollout-code-mode")
	for i, line := range lines {
		if strings.Contains(line, `"ctc_5"`) {
			if turn := summarize(t, lines[:i]...).Progress; turn.Calls != 4 || turn.Failures != 3 {
				t.Errorf("got %+v", turn)
			}
		}
	}
}

func TestAShellEscapeOrARefusedPushLeavesTheLastTurnAsItWas(t *testing.T) {
	lines := recorded(t, "rollout-day")
	var ends []time.Time
	for i, line := range lines {
		if strings.Contains(line, `"task_complete"`) {
			ends = append(ends, summarize(t, lines[:i+1]...).Progress.EndedAt)
		}
	}
	// The fifth is the refused push. The shell escape and the compaction follow the sixth.
	if len(ends) != 8 || !ends[4].Equal(ends[3]) || !ends[5].After(ends[4]) || !ends[7].Equal(ends[5]) {
		t.Errorf("the turns end at %v", ends)
	}
}

func TestOnlyATerminalCanSitAtADialog(t *testing.T) {
	for args, want := range map[string]bool{
		"codex": true, "codex|--yolo": true, "codex|resume": true, "codex|mend the login": true,
		"codex|exec|go": false, "codex|app-server": false, "codex|login": false, "codex|--remote|ws://host": false,
	} {
		if got := (launch{Process: startup.Process{Args: strings.Split(args, "|")}}).isTerminal(); got != want {
			t.Errorf("%s: got %t", args, got)
		}
	}
}
