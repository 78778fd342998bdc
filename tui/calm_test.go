package tui

import (
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/model/guard"
)

func TestAllAgesTickTogetherOnceAMinute(t *testing.T) {
	drive(t, size{160, 24}, func(d *driven) {
		ago := func(span time.Duration) time.Time { return time.Now().Add(-span) }
		d.shows(
			model.Session{Name: "a", Status: "waiting", StatusSince: ago(250 * time.Second), LastActive: ago(5 * time.Hour)},
			model.Session{Name: "b", Status: "busy", Turn: activity.Turn{State: activity.Running, StartedAt: ago(30 * time.Second)}, LastActive: ago(3 * day)},
			model.Session{Name: "ahead", Status: "waiting", StatusSince: ago(-time.Hour)},
		).sees(`a +◆ waiting 4m.* 5h`, `b +busy <1m.* 3d`, `ahead +◆ waiting <1m`, "has waited for 4m").seesNo(`\d\d:\d\d`)
		if before := d.text(); d.waits(49*time.Second).text() != before {
			t.Errorf("it has changed between two ticks:\n%s", d.text())
		}
		d.waits(time.Second).sees("waiting 5m", "busy 1m", "has waited for 5m")
		d.waits(time.Minute).sees("waiting 6m", "busy 2m")
	})
}

func TestOnlyASuccessGoesByItself(t *testing.T) {
	warn := func(a model.Action) model.Result {
		res := succeed(a)
		res.Warn("but not all of it")
		return res
	}
	fail := func(model.Action) model.Result {
		return model.Result{Outcomes: []model.Outcome{model.Failed.Because("broken", "did disarm nothing")}}
	}
	for name, backend := range map[string]backendFunc{"success": succeed, "warning": warn, "failure": fail} {
		drive(t, size{80, 24}, func(d *driven) {
			d.actions.backend = backend
			d.shows(model.Session{Name: "a"}).presses("D").waits(readingTime - time.Second).sees("did disarm")
			// The timer of the first message must not take the second away.
			d.presses("D").waits(readingTime - time.Second).sees("did disarm").waits(time.Second)
			if name == "success" {
				d.seesNo("did disarm")
			} else {
				d.sees("did disarm")
			}
		})
	}
}

func TestWhatIsNotInUseTakesNoRoomAndKeepsItsKey(t *testing.T) {
	drive(t, size{200, 24}, func(d *driven) {
		d.shows(model.Session{Name: "a"}).sees("3 Hooks +5 Log").seesNo("pause capture")
		d.presses("3").takes(tea.KeyPressMsg{Code: tea.KeyTab}).sees("Nothing has been done yet")
		d.presses("4").sees("4 Tokens", "No project here keeps").presses("1", "p")
		if len(d.asked) != 1 || d.asked[0].Verb != model.Pause {
			t.Errorf("it has asked for %+v", d.asked)
		}
		d.takes(model.Snapshot{TokenFolders: []model.TokenFolder{{Path: "/p"}}, Capture: model.Capture{Recorders: []model.Recorder{{}}}}).sees("4 Tokens", "p pause capture")
		d.takes(model.Snapshot{Capture: model.Capture{Status: gate.Status{BlockedBy: []gate.Block{gate.Manual}}}}).sees("p resume capture")
	})
}

func TestAnUnarmedRowLeadsWithItsWorkAndKeepsItsPlumbingBehindEnter(t *testing.T) {
	for _, room := range []size{{80, 24}, {100, 50}, {160, 50}} {
		drive(t, room, func(d *driven) {
			d.shows(model.Session{Name: "web", Status: "idle", Reason: consent.NeverArmed, Socket: "/run/1.sock", AgentSession: "c0ffee"})
			d.sees(`─\n web is idle\.`, "○ closed").seesNo("not armed", "Press a", "1.sock", "c0ffee", "Route", "Id ")
			d.presses("enter").sees("1.sock", "c0ffee", "Route", "Id +web")
		})
	}
}

func TestABranchIsShortenedAndAWorktreeNamesItsRepository(t *testing.T) {
	row := model.Session{Name: "web", Status: "busy", Cwd: "/src/trees/t1", Repository: "/src/storefront", Branch: "feature/PAY-1234-retry-declined-cards-with-a-backoff"}
	row.Turn.State = activity.Running
	for width, want := range map[int]string{80: `web +sto\S+ …PAY`, 100: `web +stor\S+ …PAY-1234`, 160: "storefront …PAY-1234-retry"} {
		drive(t, size{width, 24}, func(d *driven) {
			d.shows(row).sees(want, "── t1, a worktree of storefront, on feature/PAY-1234")
		})
	}
}

func TestCleaningUpWithNothingStaleAsksOnlyIfSomethingElseWouldGo(t *testing.T) {
	for outcome, want := range map[*model.Outcome]string{
		new(model.Unchanged.Because(model.CodeNoneStale, "nothing to clean up")): "There is nothing to clean up",
		new(model.Unchanged.Because("died", "would clear the row of a")):         `Clean up after ended sessions\?.*\n This would clear the row of a`,
	} {
		drive(t, size{80, 24}, func(d *driven) {
			d.actions.backend = backendFunc(func(a model.Action) model.Result {
				if !a.DryRun {
					t.Errorf("it has done %+v", a)
				}
				return model.Result{Outcomes: []model.Outcome{*outcome}}
			})
			d.shows(model.Session{Name: "a"}).presses("R").sees(want).seesNo("0 stale")
		})
	}
}

func TestTheHeaderKeepsTheHostsApartFromTheCounts(t *testing.T) {
	far := &model.Snapshot{Sessions: []model.Session{{ID: "a", Name: "a", Lives: true, Halt: "pending"}}}
	for width := narrowBelow; width < 100; width++ {
		drive(t, size{width, 24}, func(d *driven) {
			d.takes(model.Snapshot{Host: "vm", Hosts: []model.Host{{Name: "far", State: model.Connected, Last: far}}})
			d.sees(`^ interlock(  2 hosts   +| +)‖ 1 halting`).seesNo(`\+1`)
		})
	}
}

func TestTheTitleCountsTheSessionsThatNeedYou(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		var rows []model.Session
		for _, want := range []string{"interlock", "1 needs you - interlock", "2 need you - interlock"} {
			if got := d.shows(rows...).View().WindowTitle; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			rows = append(rows, model.Session{Name: want, Status: "waiting"})
		}
	})
}

func TestAQuestionAboutAHostThatHasLeftTheConfigDoesNothing(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		far := &model.Snapshot{Sessions: []model.Session{{ID: "a", Name: "a", Lives: true}}}
		d.takes(model.Snapshot{Hosts: []model.Host{{Name: "far", State: model.Connected, Last: far}}}).presses("a").sees(`Arm far:a\?`)
		d.shows(model.Session{Name: "a"}).presses("y").sees("no longer in the config")
		if len(d.asked) > 0 {
			t.Errorf("it has asked for %+v", d.asked)
		}
	})
}

func TestTheProjectGivesWayToAHeldCommandBesideALongState(t *testing.T) {
	drive(t, size{80, 24}, func(d *driven) {
		held := &[]guard.HeldCall{{ID: "1", Tool: "Bash", Command: "git push --force", Since: time.Now()}}
		d.shows(model.Session{
			Name: "api", Cwd: "/src/api", Branch: "feature/a-long-name", Halt: guard.Halted, Needs: model.NeedHeld, NeedsSince: time.Now(), Held: held, CommandsRunning: 1,
		}).sees("held <1m, 1 command runs +git push --force", "on feature/a-long-name").seesNo("resume it")
	})
}
