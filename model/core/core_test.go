package core_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/verdict"
)

// moment is long enough for a live view to take in an event, and far shorter than the deadline.
const moment = 10 * time.Millisecond

func on(verb model.Verb, names ...string) model.Action {
	a := model.Action{Verb: verb}
	for _, name := range names {
		a.Targets = append(a.Targets, model.Target{Name: name})
	}
	return a
}

var disarmAll = model.Action{Verb: model.Disarm, All: true}

// shows compares a snapshot with a line like "a:auto b:off ! stale-file".
func (m *memory) shows(s model.Snapshot, want string) {
	m.t.Helper()
	var words []string
	for _, row := range s.Sessions {
		words = append(words, row.Name+":"+string(row.Consent))
	}
	for _, p := range s.Problems {
		words = append(words, "! "+p.Code)
	}
	if got := strings.Join(words, " "); got != want {
		m.t.Errorf("got %q, want %q\n%+v", got, want, s.Problems)
	}
}

func (m *memory) is(want string) { m.t.Helper(); m.shows(m.core().Snapshot(), want) }

func (m *memory) does(a model.Action, ok bool, says string) {
	m.t.Helper()
	if res := m.core().Do(a); res.OK() != ok || !strings.Contains(fmt.Sprint(res), says) {
		m.t.Errorf("%s gave %v, want %q", a.Verb, res, says)
	}
}

// takes checks the time that passes on the test's own clock, which is exact.
func (m *memory) takes(atMost time.Duration, f func()) {
	m.t.Helper()
	began := time.Now()
	f()
	if took := time.Since(began); took > atMost {
		m.t.Errorf("it took %v, want at most %v", took, atMost)
	}
}

func TestAnAgentNeedsOnlyTheInterfaceToGetRowsAndActions(t *testing.T) {
	inMemory(t, func(m *memory) {
		a := m.start("a")
		m.start("b")
		m.autoArm("/src/b")
		m.hookFiles["/src/a/hooks"] = []verdict.Declared{{Event: "Stop", Label: "lint", Command: "lint", Words: []string{"lint"}}}
		s := m.core().Snapshot()
		m.shows(s, "a:off b:auto")
		if s.Sessions[0].Agent != "toy" || len(s.Hooks) != 1 || s.Hooks[0].SessionName != "a" || !slices.Equal(s.Searched, []string{"/toy"}) {
			t.Errorf("got %+v", s)
		}
		m.does(on(model.Arm, "a"), true, "armed a")
		m.does(on(model.Disarm, "b"), true, "disarmed b")
		m.is("a:armed b:disarmed")
		m.does(on(model.Reset, "b"), true, "/pad:connect")
		m.kill(a)
		m.is("a:off b:auto ! stale-file")
		m.does(on(model.Arm, "a"), false, "without proof of life")
		m.does(on(model.Acknowledge, "stale-file"), true, "silenced")
		m.does(on(model.Reap), true, "cleaned up after a")
		m.is("b:auto")
		if len(m.log) != 6 {
			t.Errorf("the log has %+v", m.log)
		}
	})
}

func TestALiveViewReadsAgainOnlyWhatHasChanged(t *testing.T) {
	inMemory(t, func(m *memory) {
		a := m.start("a")
		m.start("b")
		latest := m.watch()
		m.shows(latest(moment), "a:off b:off")
		m.change(func() { clear(m.reads) })
		m.autoArm("/src/b")
		m.shows(latest(moment), "a:off b:auto")
		m.change(func() {
			delete(m.reads, "")
			if read := slices.Sorted(maps.Keys(m.reads)); !slices.Equal(read, []string{"/pad.toml", "/src/b/.pad.toml"}) {
				t.Errorf("it read %v", read)
			}
		})
		m.kill(a)
		m.shows(latest(moment), "b:auto")
		m.change(func() { clear(m.switches) })
		m.shows(latest(31*time.Second), "b:off") // The rescan finds what no event has told.
	})
}

func TestAProjectThatHangsDelaysNoOtherSession(t *testing.T) {
	inMemory(t, func(m *memory) {
		m.autoArm("/src")
		m.start("a")
		var hung []string
		for i := range 30 {
			hung = append(hung, m.start(fmt.Sprint("hung", 10+i)).Name)
		}
		m.hang("/src/hung")
		m.takes(0, func() { m.does(on(model.Disarm, "a", "hung10"), true, "disarmed hung10") })
		m.takes(0, func() { m.does(on(model.Arm, "a"), true, "armed a") })
		m.takes(0, func() { m.does(model.Action{Verb: model.Pause}, true, "capture paused") })
		m.takes(evidence.Deadline*3/2, func() {
			s := m.core().Snapshot()
			last := s.Sessions[len(hung)]
			if last.Consent != consent.Undecided || last.Armed || len(s.Problems) != len(hung) || s.Problems[1].Session == "" || !s.Hooks[0].Overdue {
				t.Errorf("got %+v with %+v", last, s.Problems)
			}
		})
		m.takes(evidence.Deadline*3/2, func() { m.does(on(model.Lockdown), false, "/src/hung39/.claude may hold tokens") })
		for _, row := range m.core().Sessions() {
			if row.Consent != consent.Disarmed {
				t.Errorf("after the lockdown %s is %s", row.Name, row.Consent)
			}
		}
	})
}

func TestWhatIsOverdueNeverShowsAsItWas(t *testing.T) {
	inMemory(t, func(m *memory) {
		m.autoArm("/src")
		m.start("a")
		m.start("slow")
		latest := m.watch()
		m.shows(latest(moment), "a:auto slow:auto")
		m.hang("/src/slow")
		m.change(func() {}, "/src/slow/.pad.toml")
		m.does(on(model.Disarm, "a"), true, "")
		m.shows(latest(10*moment), "a:disarmed slow:auto") // Until the deadline it is merely late.
		m.shows(latest(evidence.Deadline), "a:disarmed slow:unknown ! evidence-overdue")
		m.shows(latest(time.Minute), "a:disarmed slow:unknown ! evidence-overdue")
		m.change(func() {
			if reads := m.reads["/src/slow/.pad.toml"]; reads != 2 {
				t.Errorf("%d reads have piled up", reads)
			}
		})
		m.mend("/src/slow")
		m.shows(latest(moment), "a:disarmed slow:auto")
	})
}

func TestTheGateShowsWhileANewSessionsProjectHangs(t *testing.T) {
	inMemory(t, func(m *memory) {
		latest := m.watch()
		latest(moment)
		m.hang("/src/new")
		m.start("new")
		m.does(model.Action{Verb: model.Pause}, true, "")
		if s := latest(evidence.Deadline / 2); s.Capture.Open || len(s.Problems) > 0 {
			t.Errorf("got %+v", s)
		}
		m.shows(latest(evidence.Deadline), "new:unknown ! evidence-overdue")
	})
}

func TestAMonitorStopsWhenItsEvidenceIsOverdue(t *testing.T) {
	inMemory(t, func(m *memory) {
		entry := m.start("a")
		m.does(on(model.Arm, "a"), true, "")
		w, armed := m.world(), make(chan bool, 100)
		w.Caller = core.Caller{Socket: entry.Socket, Cwd: entry.Cwd}
		m.background(func(ctx context.Context, watcher core.Watcher) {
			core.New(w, core.Options{}).WatchCaller(ctx, watcher, func(is bool) { armed <- is })
		})
		if !<-armed {
			t.Fatal("it was not armed at first")
		}
		m.hang("/arms")
		m.change(func() {}, memoryArms{}.Path(consent.KeyOf(entry.Socket, "")))
		m.takes(2*evidence.Deadline, func() {
			for <-armed {
				continue
			}
		})
	})
}

func TestAnActionThatCouldNotSeeEverythingFailsAndDoesWhatItCan(t *testing.T) {
	for says, blind := range map[string]func(m *memory){
		"new in the config: line 1": func(m *memory) { m.configErr = errors.New("line 1") },
		"/toy/x is garbled":         func(m *memory) { m.badEntries = []string{"/toy/x"} },
		"/toy/b does not answer":    func(m *memory) { m.start("b"); m.hang("/toy/b") },
		"/config.toml does not":     func(m *memory) { m.hang("/config.toml") },
		"(pid 7) is running":        func(m *memory) { m.processes[7] = consent.Process{PID: 7, Life: consent.LifeRunning} },
	} {
		for _, action := range []model.Action{disarmAll, on(model.Lockdown)} {
			inMemory(t, func(m *memory) {
				m.start("a")
				blind(m)
				m.does(action, false, says)
				m.does(model.Action{Verb: model.TokenClear, All: true}, false, "tokens may have been missed")
				if row := m.core().Sessions()[0]; row.Consent != consent.Disarmed {
					t.Errorf("%s: got %+v", says, row)
				}
			})
		}
	}
	inMemory(t, func(m *memory) {
		m.configErr = config.ValueError{Err: errors.New("a threshold is too large")}
		m.does(disarmAll, true, "no session is armed")
	})
}

func TestALockDisarmsOnlyWhatIsOrMayBeArmed(t *testing.T) {
	inMemory(t, func(m *memory) {
		for _, name := range []string{"auto", "hung", "off"} {
			m.start(name)
		}
		m.enteredBy[m.start("linked").PID] = "/links/linked"
		m.autoArm("/src/auto")
		m.autoArm("/links")
		m.hang("/src/hung")
		latest := m.watch()
		m.shows(latest(2*evidence.Deadline), "auto:auto hung:unknown linked:auto off:off ! evidence-overdue")
		m.background(func(ctx context.Context, _ core.Watcher) { m.core().DisarmForLock(ctx) })
		m.shows(latest(20*moment), "auto:disarmed hung:unknown linked:disarmed off:off ! evidence-overdue")
		m.shows(latest(evidence.Deadline), "auto:disarmed hung:disarmed linked:disarmed off:off ! evidence-overdue")
		m.does(disarmAll, true, "disarmed off")
	})
}

func TestAnOwedDisarmIsRetriedEvenByTheNextKeeper(t *testing.T) {
	inMemory(t, func(m *memory) {
		m.autoArm("/src")
		m.start("a")
		m.writeErr = errors.New("the disk is full")
		stop := m.background(func(ctx context.Context, _ core.Watcher) { m.core().DisarmForLock(ctx) })
		time.Sleep(time.Minute)
		m.start("later")
		stop()
		m.is("a:auto later:auto ! disarm-owed")

		m.background(func(ctx context.Context, _ core.Watcher) { m.core().ResumeDisarms(ctx) })
		time.Sleep(time.Minute)
		m.change(func() { m.writeErr = nil })
		time.Sleep(3 * time.Second)
		m.is("a:disarmed later:auto")
		if log, _ := m.core().Log(10); len(log) != 2 || log[0].Outcome != model.Failed || log[1].Outcome != model.Done {
			t.Errorf("the log has %+v", log)
		}
	})
}

func TestALockOwesAHiddenSessionItsDisarmButLetsOthersBeArmedAgain(t *testing.T) {
	inMemory(t, func(m *memory) {
		m.autoArm("/src")
		m.start("a")
		m.start("hidden")
		m.hang("/toy/hidden")
		m.background(func(ctx context.Context, _ core.Watcher) { m.core().DisarmForLock(ctx) })
		time.Sleep(time.Minute)
		m.does(on(model.Arm, "a"), true, "")
		m.mend("/toy/hidden")
		time.Sleep(time.Minute)
		m.is("a:armed hidden:disarmed")
	})
}

func TestALockdownDisarmsNewSessionsUntilThatHolds(t *testing.T) {
	inMemory(t, func(m *memory) {
		m.does(on(model.Lockdown), true, "")
		m.background(m.core().EnforceLockdown)
		m.start("a")
		time.Sleep(moment)
		m.is("a:disarmed")
		m.change(func() { m.writeErr, m.writes = errors.New("read-only"), 0 })
		m.start("b")
		time.Sleep(10 * time.Second)
		m.is("a:disarmed b:off ! disarm-owed")
		m.change(func() {
			if m.writes > 30 {
				t.Errorf("it spun through %d writes", m.writes)
			}
			m.writeErr = nil
		})
		time.Sleep(3 * time.Second)
		m.is("a:disarmed b:disarmed")
		m.does(on(model.Arm, "a"), false, "because of the lockdown")
	})
}

func TestOnMacOSADeadSessionIsNotArmed(t *testing.T) {
	inMemory(t, func(m *memory) {
		m.autoArm("/src")
		entry := m.start("a")
		entry.PIDDomain, entry.ProcStart = "darwin", time.Now().Format(time.ANSIC)
		m.entries["/toy/a"], m.processes[entry.PID] = entry, consent.Process{PID: entry.PID, Life: consent.LifeRunning, StartedAt: time.Now().Unix()}
		w := m.world()
		w.PIDDomain = "darwin"
		s := core.New(w, core.Options{}).Snapshot()
		m.shows(s, "a:auto")
		if s.Sessions[0].Owner != consent.Alive {
			t.Errorf("got %+v", s.Sessions)
		}
		m.kill(entry)
		m.shows(core.New(w, core.Options{}).Snapshot(), "")
	})
}
