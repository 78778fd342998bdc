package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/guard"
)

// holding is a halted session whose calls would run those commands, which are also their ids.
func holding(commands ...string) model.Session {
	var calls []guard.HeldCall
	for _, command := range commands {
		calls = append(calls, guard.HeldCall{ID: command, Tool: "Bash", Command: command})
	}
	return model.Session{Name: "web", Status: "busy", Guard: guard.On, Halt: guard.Halted, HaltedByName: true, Needs: model.NeedHeld, Held: &calls}
}

// wantDone compares the actions so far with words like "step a b", which name the calls.
func (d *driven) wantDone(want ...string) {
	d.t.Helper()
	var got []string
	for _, a := range d.asked {
		if words := string(a.Verb); !a.Verb.Has(model.OnlyLooks) {
			for _, call := range a.Calls {
				words += " " + call.ID
			}
			got = append(got, words)
		}
	}
	if !slices.Equal(got, want) {
		d.t.Errorf("got the actions %q, want %q", got, want)
	}
}

func TestAKeyThatWasMeantForOneCallLetsNoOtherGo(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		d.shows(holding("make")).sees(`◆ held.* make`, "o let it run +b deny it").presses("o").sees(`Let this call of web run\?`, "│ make")
		d.shows(holding("./wipe.sh --all")).sees("nothing was done").presses("y").wantDone()
		d.presses("h").sees(`Resume web\?`, "│ ./wipe.sh --all")
		d.shows(holding("./wipe.sh --all", "rm x")).presses("y").wantDone()

		d.shows(holding("one")).presses("o").shows(holding("one", "two")).presses("y", "y").wantDone("step one")
		d.shows(holding("two")).presses("b").wantDone("step one", "deny two")
	})
}

func TestAStepLeavesTheCallsThatFoundNoRoomWaiting(t *testing.T) {
	drive(t, size{80, 16}, func(d *driven) {
		var commands []string
		for i := range 30 {
			commands = append(commands, fmt.Sprint("job-", i, "."))
		}
		d.shows(holding(commands...)).sees("30 calls").presses("o").sees("more, with no room here, will still wait")
		shown := slices.DeleteFunc(commands, func(command string) bool { return !strings.Contains(d.text(), "│ "+command) })
		d.presses("y").wantDone("step " + strings.Join(shown, " "))
	})
}

func TestACallThatIsNotDescribedCannotBeAnswered(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		d.shows(holding("")).sees("cannot be stepped").presses("o", "y", "b").wantDone()
	})
}

func TestOneKeyOffersTheNarrowestAllowance(t *testing.T) {
	for from, want := range map[string]string{"bob": "pushes from bob by team 0s", "": "pushes by team 1h0m0s"} {
		drive(t, size{80, 24}, func(d *driven) {
			push := &guard.Push{At: time.Now(), Route: guard.Team, From: from, Refused: true}
			d.shows(model.Session{Name: "web", Guard: guard.On, Needs: model.NeedRefused, LastPush: push}).sees("A allow")
			d.presses("A").sees(`not\s+replayed`).presses("y").wantDone("allow")
			if a := d.asked[len(d.asked)-1]; fmt.Sprint(a.Allow.Words(), " ", a.For) != want {
				t.Errorf("got %+v, want %s", a, want)
			}
		})
	}
}

func TestTheTimeThatAnAllowanceHasLeftRunsDown(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		d.shows(model.Session{Name: "web", Guard: guard.On, Allowed: &guard.Allowances{{From: []string{"api"}, Until: time.Now().Add(30 * time.Minute)}}})
		d.sees("◐ api, 30m").waits(61*time.Second).sees("◐ api, 29m", "for 29m more")
	})
}

func TestTheTimelineDoesNotCallAHeldCallRunning(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		for _, command := range []string{"make serve", "touch y"} {
			d.entries = append(d.entries, activity.Entry{Time: time.Now(), Kind: activity.CallEntry, ID: command, Tool: "Bash", Command: command, Outcome: activity.Running})
		}
		held := &[]guard.HeldCall{{ID: "1", Tool: "Bash", Command: "touch y"}}
		d.shows(model.Session{Name: "web", Held: held}).presses("v").sees("make serve +running", "touch y +◆ held")
	})
}
