package transcript

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"interlock/model/guard"
)

// stamped is a prompt with an origin that needs an account, a plugin or a long wait to be recorded.
func stamped(origin string) string {
	return `{"type":"user","origin":` + origin + `,"message":{"content":"x"}}`
}

func TestEveryOriginHasItsMeaning(t *testing.T) {
	typed, own, silent, unknown := guard.Speech{Kind: guard.Typed}, guard.Speech{Kind: guard.OwnWork}, guard.Speech{}, guard.Speech{Kind: guard.UnknownOrigin}
	cases := []struct {
		// sample is a file of recorded lines, one of which must fit the row, or else a line.
		row, sample string
		want        guard.Speech
	}{
		{"compaction", "compaction", silent},
		{"compaction", `{"type":"user","isCompactSummary":true,"origin":{"kind":"human"},"message":{"content":"x"}}`, silent},
		{"typed", "typed", typed},
		{"local command that begins a turn", "shell-escape", typed},
		{"caller", "print-mode", typed},
		{"caller's note", "callers-note", own},
		{"caller's synthetic message", "callers-synthetic", own},
		{"voice call", stamped(`{"kind":"voice-call"}`), own},
		{"subagent", "subagent-handback", own},
		{"subagent", "subagent-message", own},
		{"teammate to main", "teammate-to-main", pushed(guard.Team, "mate")},
		{"session or script", "pushed-by-script", pushed(guard.Peers, "")},
		{"session or script", "pushed-by-session", pushed(guard.Peers, "sender")},
		{"session or script", stamped(`{"kind":"peer","senderTaskId":"a1","verifiedPeerPid":7}`), pushed(guard.Peers, "")},
		{"teammate", "teammate", pushed(guard.Team, "mate")},
		{"coordinator", stamped(`{"kind":"coordinator"}`), pushed(guard.Peers, "")},
		{"observer", stamped(`{"kind":"observer"}`), own},
		{"observer's digest", stamped(`{"kind":"observer-activity"}`), own},
		{"channel", stamped(`{"kind":"channel","server":"chat"}`), pushed(guard.Channels, "chat")},
		{"Slack", stamped(`{"kind":"slack-ping"}`), pushed(guard.Channels, "")},
		{"relayed message", stamped(`{"kind":"task-notification","subkind":"peer-send-message","runId":"1"}`), pushed(guard.Peers, "")},
		{"relayed message", stamped(`{"kind":"task-notification","subkind":"projects-relay"}`), pushed(guard.Peers, "")},
		{"external event", stamped(`{"kind":"task-notification","subkind":"external-event"}`), pushed(guard.Channels, "")},
		{"monitor", "monitor", pushed(guard.Monitors, "plugin watch")},
		{"end of a task", "own-task-finished", own},
		{"end of a task", "task-ends-mid-turn", own},
		{"hook that wakes the session", "async-rewake", own},
		{"check-in", "goal-check-in", own},
		{"stored task", stamped(`{"kind":"task-notification","subkind":"scheduled-trigger"}`), own},
		{"continuation", "auto-continuation", own},
		{"schedule", "scheduled", own},
		{"schedule", "wake-up", own},
		{"receipt", "idle-notice", own},
		{"receipt", "delivery-notice", own},
		{"local command", "clear", silent},
		{"local command", "forked-skill-in-print-mode", silent},
		{"skill's text or hook's feedback", "skill-text", silent},
		{"plugin", stamped(`{"kind":"plugin","name":"p","asUser":true}`), unknown},
		{"unclassified", "unclassified-mid-turn", unknown},
	}
	tested := map[string]bool{}
	for _, tc := range cases {
		lines := tc.sample
		if !strings.HasPrefix(lines, "{") {
			lines = recorded(t, tc.sample)
		}
		tested[tc.row] = true
		if !slices.ContainsFunc(strings.Split(lines, "\n"), func(line string) bool {
			in, found := inputOf(gjson.Parse(line))
			return found && originOf(in) != nil && originOf(in).name == tc.row && in.speech() == tc.want
		}) {
			t.Errorf("no line of %s is a %q that means %+v", tc.sample, tc.row, tc.want)
		}
	}
	for _, o := range origins {
		if !tested[o.name] {
			t.Errorf("the origin %q has no test", o.name)
		}
	}
}

func TestASummaryChangesNothingAboutWhoHasSpoken(t *testing.T) {
	for _, turnOrigin := range []string{"human", "sdk", "peer", "task_notification"} {
		summary := strings.Replace(recorded(t, "compaction"), `"turnOrigin":"human"`, `"turnOrigin":"`+turnOrigin+`"`, 1)
		for before, want := range map[string]guard.Speaker{"own-task-finished": guard.Person, "pushed-mid-turn": guard.Pusher} {
			var r guard.Reading
			if readTurn(t, filepath.Join(t.TempDir(), "t.jsonl"), recorded(t, "typed", before)+summary, &r); r.Turn.Speaker() != want {
				t.Errorf("%s, then a summary with %s: got %+v", before, turnOrigin, r.Turn)
			}
		}
	}
}

func TestWithoutATranscriptANoticeCountsOnlyIfItsTaskExists(t *testing.T) {
	output := filepath.Join(t.TempDir(), "b1.output")
	if err := os.WriteFile(output, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	notice := func(task, file, summary string) string {
		return "<task-notification>\n<task-id>" + task + "</task-id>\n<output-file>" + file + "</output-file>\n<summary>" + summary + "</summary>\n</task-notification>"
	}
	textOfSample := func(name string) string { return gjson.Get(recorded(t, name), "message.content").Str }
	for prompt, want := range map[string]bool{
		notice("b1", output, "done"):                true,
		notice("b2", output, "done"):                false,
		notice("b1", "/no/b1.output", "done"):       false,
		notice("b1", output, `Monitor event: "m"`):  false,
		"<task-notification>\n</task-notification>": false,
		textOfSample("async-rewake"):                true,
		textOfSample("goal-check-in"):               true,
		textOfSample("delivery-notice"):             true,
		`<agent-message from="a1">`:                 true,
		`<\agent-message from="a1">`:                false,
		"hello":                                     false,
	} {
		if LooksOwn(prompt) != want {
			t.Errorf("%q: want %t", prompt, want)
		}
	}
}
