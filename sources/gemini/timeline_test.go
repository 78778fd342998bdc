package gemini

import (
	"strings"
	"testing"

	"interlock/cmd/testrig/told"
	"interlock/model/activity"
	"interlock/sources/gemini/internal/chat"
)

func TestADaysWorkBecomesATimeline(t *testing.T) {
	timeline := chat.Format().Read(newScope().Cache, "testdata/session-day.jsonl", activity.Request{Entries: 100}, func([]string) []string { return nil })
	told.Want(t, timeline.Entries, `
		prompt from you
		shell echo one: ok
		shell exit 3: failed
		shell rm x: refused by a deny rule
		shell echo nohook: refused by a hook
		nope: failed
		read_file nope: failed
		end of the turn: done
		prompt from you
		shell echo stophook: refused by a hook
		end stopped by a hook: interrupted
		prompt from you
		shell echo $$ >/home/alex/p1.pid; until [ -e /home/alex/p1 ]; do sleep 0.05; done: interrupted
		end stopped by you: interrupted
		prompt from you
		end stopped by you: interrupted
		prompt from you
		shell true: ok
		end stopped by an API error 400: failed
		prompt from you
		invoke_agent generalist: ok
		end of the turn: done
		prompt from you
		shell sleep 6: ok
		end of the turn: done
		prompt from you
		shell echo again: ok
		end of the turn: done`)
	if s, _ := read(t, recorded(t, "session-day")...); s.BackgroundAt.IsZero() || s.Progress.State != activity.Done || s.Progress.Calls != 1 {
		t.Errorf("got %+v", s.Progress)
	}
}

func TestTheTextOfAReplyDoesNotEndATurnThatGoesOnWithCalls(t *testing.T) {
	lines := recorded(t, "session-day")
	s, _ := read(t, lines[0], lines[2], strings.Replace(lines[3], `"content":""`, `"content":"I will."`, 1), lines[4])
	if turn := s.Progress; turn.State != activity.Running || turn.Calls != 1 || !turn.StartedAt.Equal(turn.TypedAt) {
		t.Errorf("got %+v", turn)
	}
}
