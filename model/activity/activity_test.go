package activity

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"interlock/model/guard"
)

var start = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

// events reads a script with one word for each second: "typed", "push" and "aside" for speech,
// "+a" for the start of call a and "a=ok" for its end, and an outcome for the end of a turn.
func events(from int, script string) (all []Event) {
	for i, word := range strings.Fields(script) {
		e := Event{Kind: Spoke, At: second(from + i), Speech: guard.Speech{Kind: guard.Typed, MidTurn: word == "aside"}}
		switch id, outcome, ends := strings.Cut(word, "="); {
		case word == "push":
			e.Speech.Kind = guard.Pushed
		case word == "typed" || word == "aside":
		case word == "gap":
			e.Kind = Unreadable
		case word[0] == '+':
			e.Kind, e.Call = CallBegan, Call{ID: word[1:], Tool: word[1:]}
		case ends:
			e.Kind, e.Call.ID, e.Outcome = CallEnded, id, Outcome(outcome)
		default:
			e.Kind, e.Outcome = TurnEnded, Outcome(word)
		}
		all = append(all, e)
	}
	return all
}

func fold(from int, script string) (p Progress) {
	for _, e := range events(from, script) {
		p.Take(e)
	}
	return p
}

func describe(t Turn) string {
	return fmt.Sprintf("%s from %d, runs %q, %d calls, %d failed", t.State, t.StartedAt.Sub(start)/time.Second, t.Tool, t.Calls, t.FailuresInARow)
}

func TestEventsAddUpToATurn(t *testing.T) {
	for script, want := range map[string]string{
		"typed +a":         `running from 0, runs "a", 1 calls, 0 failed`,
		"typed +a +b a=ok": `running from 0, runs "b", 2 calls, 0 failed`,
		"typed +a a=failed +b b=refused +c c=failed":   `running from 0, runs "", 3 calls, 3 failed`,
		"typed +a a=failed +b b=ok":                    `running from 0, runs "", 2 calls, 0 failed`,
		"typed +a a=failed +b b=interrupted":           `running from 0, runs "", 2 calls, 1 failed`,
		"typed +a a=failed done push":                  `running from 4, runs "", 0 calls, 0 failed`,
		"typed +a aside":                               `running from 0, runs "a", 1 calls, 0 failed`,
		"typed +a a=ok done +b":                        `running from 0, runs "b", 2 calls, 0 failed`,
		"typed +a interrupted":                         `interrupted from 0, runs "", 1 calls, 0 failed`,
		"typed +a a=running":                           `running from 0, runs "a", 1 calls, 0 failed`,
		"typed +a a=running a=failed":                  `running from 0, runs "", 1 calls, 1 failed`,
		"typed +a a=running +b b=ok a=failed z=failed": `running from 0, runs "", 2 calls, 0 failed`,
	} {
		if turn, _ := fold(0, script).Turn(Work{}, second(100)); describe(turn) != want {
			t.Errorf("%s: got %s, want %s", script, describe(turn), want)
		}
	}
}

func TestAGapLastsUntilTheNextTurn(t *testing.T) {
	if !fold(0, "typed gap +a done").HasGap || fold(0, "typed gap done typed").HasGap {
		t.Error("a gap is missed, or outlasts its turn")
	}
}

func TestTheAgentsOwnWordWinsOverItsTranscript(t *testing.T) {
	for _, c := range []struct {
		script string
		work   Work
		now    int
		want   string
	}{
		{"typed", Work{Idle: true, Since: second(5)}, 5, `running from 0, runs "", 0 calls, 0 failed`},
		{"typed", Work{Idle: true, Since: second(5)}, 6, `interrupted from 0, runs "", 0 calls, 0 failed`},
		{"typed +a a=ok done", Work{Busy: true, Since: second(0)}, 9, `running from 0, runs "", 1 calls, 0 failed`},
		{"typed +a a=ok done", Work{Busy: true, Since: second(8)}, 9, `running from 8, runs "", 0 calls, 0 failed`},
		{"typed failed", Work{Busy: true, Since: second(0)}, 9, `failed from 0, runs "", 0 calls, 0 failed`},
	} {
		turn, due := fold(0, c.script).Turn(c.work, second(c.now))
		if describe(turn) != c.want || due.IsZero() != (c.now != 5) {
			t.Errorf("%s with %+v: got %s, due at %v", c.script, c.work, describe(turn), due)
		}
	}
}

func TestASubagentsWorkCountsInItsTurnAlone(t *testing.T) {
	for _, c := range []struct {
		own, subagent string
		from          int
		want          string
	}{
		{"typed +agent", "+x x=failed +y", 12, `running from 10, runs "y", 3 calls, 1 failed`},
		{"typed +agent", "+x x=failed done", 12, `running from 10, runs "agent", 2 calls, 0 failed`},
		{"typed +agent", "+x x=failed +y", 0, `running from 10, runs "agent", 1 calls, 0 failed`},
		{"typed +agent interrupted", "+x", 12, `interrupted from 10, runs "", 2 calls, 0 failed`},
		{"typed +agent agent=ok done", "+x", 20, `running from 10, runs "x", 2 calls, 0 failed`},
	} {
		if turn, _ := fold(10, c.own).With(fold(c.from, c.subagent)).Turn(Work{Busy: true, Since: second(10)}, second(30)); describe(turn) != c.want {
			t.Errorf("%s with %s: got %s, want %s", c.own, c.subagent, describe(turn), c.want)
		}
	}
}

func tell(t Timeline) (words string) {
	for _, e := range t.Entries {
		words += fmt.Sprintf(" %s%s:%s:%d", e.Kind, e.Tool, e.Outcome, e.DurationMS/1000)
	}
	return strings.TrimSpace(words)
}

func TestEventsAddUpToATimeline(t *testing.T) {
	for script, want := range map[string]string{
		"typed +a +b b=ok a=failed done":   "prompt::0 calla:failed:3 callb:ok:1 end:done:5",
		"typed +a typed":                   "prompt::0 calla:interrupted:0 end:interrupted:1 prompt::0",
		"typed done +a a=ok done":          "prompt::0 calla:ok:1 end:done:4",
		"typed +a a=running done a=failed": "prompt::0 calla:failed:3 end:done:3",
		"z=ok +a a=ok done":                "calla:ok:1 end:done:0",
	} {
		var timeline Timeline
		for _, e := range events(0, script) {
			timeline.Take(e)
		}
		if got := tell(timeline); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
}

func TestTheRowAndTheTimelineAgreeOnAnyEvents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		script, calls := "typed", 0
		for range random.IntN(30) {
			word := []string{"typed", "push", "aside", "done", "failed", "+", "+", "=ok", "=failed", "=refused"}[random.IntN(10)]
			if word == "+" {
				calls++
				word = fmt.Sprint("+", calls)
			} else if word[0] == '=' {
				word = fmt.Sprint(calls, word)
			}
			script += " " + word
		}
		var timeline Timeline
		for _, e := range events(0, script) {
			timeline.Take(e)
		}
		timeline.Stop(ByDeath)
		progress, listed := fold(0, script), 0
		for _, e := range timeline.Entries {
			if e.Kind == CallEntry && !e.Time.Before(progress.StartedAt) {
				listed++
			}
		}
		if listed != progress.Calls || strings.Contains(tell(timeline), "running") || timeline.Entries[len(timeline.Entries)-1].Kind != EndEntry {
			t.Fatalf("%s: %d calls in the turn, and the timeline %s", script, progress.Calls, tell(timeline))
		}
	}
}

func TestATimelineIsCutToWhatWasAskedFor(t *testing.T) {
	for want, request := range map[string]Request{
		"callb:ok:1 end:done:5 true": {Entries: 2}, "callb:ok:1 end:done:5 false": {Entries: 9, Since: second(3)},
	} {
		var timeline Timeline
		for _, e := range events(0, "typed +a a=ok +b b=ok done") {
			timeline.Take(e)
		}
		covers := timeline.Covers(request)
		timeline.Cut(request)
		if got := fmt.Sprint(tell(timeline), " ", timeline.HasEarlier); got != want || !covers {
			t.Errorf("%+v: got %s", request, got)
		}
	}
}
