package tui

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/guard"
)

// driven is a console whose commands are run, on the clock of testing/synctest.
type driven struct {
	*console
	t       *testing.T
	answers chan tea.Msg
	// entries are the timeline of every session, and asked the actions so far.
	entries []activity.Entry
	asked   []model.Action
}

func drive(t *testing.T, room size, test func(d *driven)) {
	synctest.Test(t, func(t *testing.T) {
		d := &driven{t: t, answers: make(chan tea.Msg, 100)}
		d.console = testConsole(d.answer, room, model.Snapshot{})
		d.tickAt = time.Time{} // That timer has not been started.
		test(d)
		time.Sleep(time.Hour) // Its timers run out.
	})
}

func (d *driven) answer(a model.Action) model.Result {
	d.asked = append(d.asked, a)
	res := succeed(a)
	if a.Verb == model.ListTimeline {
		timeline := &activity.Timeline{Entries: slices.Clone(d.entries)}
		timeline.Cut(activity.Request{Entries: a.Lines})
		res.Listing = &model.Listing{Timeline: timeline}
	}
	return res
}

// takes gives the console an event, and then all that follows from it at once.
func (d *driven) takes(msg tea.Msg) *driven {
	cmds, isBatch := msg.(tea.BatchMsg)
	if !isBatch {
		_, cmd := d.Update(msg)
		cmds = []tea.Cmd{cmd}
	}
	for _, cmd := range cmds {
		if cmd != nil {
			go func() { d.answers <- cmd() }()
		}
	}
	for synctest.Wait(); len(d.answers) > 0; {
		d.takes(<-d.answers)
	}
	return d
}

func (d *driven) shows(rows ...model.Session) *driven {
	for i := range rows {
		rows[i].ID, rows[i].Lives, rows[i].Owner = rows[i].Name, rows[i].Needs != model.NeedDied, "alive"
		rows[i].Inbound = &guard.Routes{{State: guard.Closed}}
	}
	return d.takes(model.Snapshot{Sessions: rows})
}

func (d *driven) presses(names ...string) *driven {
	for _, name := range names {
		d.takes(keyPress(name))
	}
	return d
}

func (d *driven) sees(patterns ...string) *driven {
	d.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(d.text()) {
			d.t.Errorf("no match of %q in\n%s", pattern, d.text())
		}
	}
	return d
}

func (d *driven) seesNo(patterns ...string) *driven {
	d.t.Helper()
	for _, pattern := range patterns {
		if regexp.MustCompile("(?m)" + pattern).MatchString(d.text()) {
			d.t.Errorf("a match of %q in\n%s", pattern, d.text())
		}
	}
	return d
}

// waits lets time pass, and gives the console what its timers have sent.
func (d *driven) waits(span time.Duration) *driven {
	time.Sleep(span)
	return d.takes(tea.BatchMsg{})
}

// calls adds n calls to the timeline, and gives a session that is at the last of them.
func (d *driven) calls(n int) model.Session {
	for range n {
		d.entries = append(d.entries, activity.Entry{
			Time: time.Now().Add(time.Duration(len(d.entries))), Kind: activity.CallEntry, Tool: "Bash", Command: fmt.Sprint("make ", len(d.entries)), Outcome: activity.Failed,
		})
	}
	latest := activity.Details{Tool: "Bash", Command: d.entries[len(d.entries)-1].Command, Outcome: activity.Failed}
	return model.Session{Name: "api", Status: "busy", Turn: activity.Turn{
		State: activity.Running, StartedAt: time.Now().Add(-6 * time.Minute), Calls: len(d.entries), FailuresInARow: len(d.entries), Details: latest,
	}}
}

func TestARowSaysWhatItDoesAndFromThreeFailuresThatItFails(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		d.shows(d.calls(2)).sees(`api +busy 6m +✗ make 1 `, `^ \d\d:\d\d ✗ make 0 +\d\d:\d\d ✗ make 1`)
		d.shows(d.calls(6)).sees(`api +! busy 6m, 8 failed +✗ make 7 `, "its last 8 calls have failed")
		if len(d.asked) != 1 {
			t.Errorf("at once it has asked %d times", len(d.asked))
		}
		time.Sleep(recentEvery)
		d.takes(nil).sees(`✗ make 5 .*✗ make 6 .*✗ make 7`)
	})
}

func TestRowsGoByNeedAndThenByWhatIsUnseen(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		done := activity.Turn{State: activity.Done, EndedAt: time.Now().Add(-12 * time.Minute)}
		d.shows(model.Session{Name: "a", Status: "idle", Turn: done}, model.Session{Name: "b", Status: "idle", Unseen: true, Turn: done}, model.Session{Name: "c", Needs: model.NeedDied})
		d.sees(`◆ 1 needs you · ✓ 1 done`, `^> +c +◆ died.*\n +b +✓ done 12m.*\n +a +idle`)
		d.presses("n").sees(`^> +b `, "Press x to mark it as seen").presses("x", "n").sees(`^> +c `)
		if i := slices.IndexFunc(d.asked, func(a model.Action) bool { return a.Verb == model.Acknowledge }); i < 0 || d.asked[i].Targets[0].Name != "done:b" {
			t.Errorf("it has asked for %+v", d.asked)
		}
	})
}

func TestACommandGetsTheRoomFirstAndSaysWhatIsLeftOut(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		command := "cat <<EOF⏎" + strings.Repeat("text⏎", 20) + "EOF⏎git reset --hard"
		d.shows(model.Session{Name: "web", Status: "waiting", Tool: "Bash", Command: command})
		d.sees(`web +◆ asks Bash +cat <<EOF⏎text.*…⏎`, `^ │ cat <<EOF⏎ *\n │ text⏎ *\n … 19 lines left out.*\n │ EOF⏎ *\n │ git reset --hard *$`)
		d.takes(tea.WindowSizeMsg{Width: 80, Height: 40}).presses("enter").sees(`(^ │ text⏎ *\n){20} │ EOF⏎`)
	})
}

func TestAnAPIErrorSaysWhetherToWaitOrToLogIn(t *testing.T) {
	for status, advice := range map[int]string{401: "Log in again", 529: "wait a little"} {
		drive(t, size{80, 24}, func(d *driven) {
			turn := activity.Turn{State: activity.Failed, Details: activity.Details{Error: activity.APIError{Status: status, Message: "It says no."}}}
			d.shows(model.Session{Name: "web", Status: "idle", APIError: true, Turn: turn}).sees(fmt.Sprint("◆ API error +", status, " It says no"), advice, "│ It says no")
		})
	}
}

func TestTheTimelineFollowsUntilYouScrollBack(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		d.shows(d.calls(250)).presses("v").sees("Timeline of api +! busy 6m", `^> .* make 249 +✗ failed`)
		d.shows(d.calls(1)).sees(`^> .* make 250 `)
		d.presses("k").shows(d.calls(1)).sees(`^> .* make 249 `)
		d.presses(slices.Repeat([]string{"k"}, 120)...).sees(`^> .* make 129 `, "G follows").presses("g").sees(`make 0 `)
		d.presses("G").shows(d.calls(1)).sees(`^> .* make 252 `, "following")
		d.shows().sees("It has ended", "make 252").presses("esc").sees("No agent sessions")
	})
}

func TestATimelineThatDoesNotAnswerDelaysNoKey(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		d.actions.backend = backendFunc(func(a model.Action) model.Result {
			if a.Verb == model.ListTimeline {
				time.Sleep(time.Minute)
			}
			return succeed(a)
		})
		d.shows(d.calls(1)).presses("v").sees("Reading").presses("h").sees("did halt")
	})
}

func TestTheTimelineOfASessionWithNoTurnOpensAgainAndAgain(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		d.shows(model.Session{Name: "new"})
		for range 2 {
			d.presses("v").sees("Nothing is on record").presses("esc")
		}
	})
}
