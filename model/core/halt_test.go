package core_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
)

var (
	errDisk   = errors.New("the disk has failed")
	lockdown  = model.Action{Verb: model.Lockdown}
	release   = model.Action{Verb: model.ReleaseLockdown}
	install   = model.Action{Verb: model.InstallGuard}
	uninstall = model.Action{Verb: model.UninstallGuard}
)

func with(a model.Action, change func(*model.Action)) model.Action {
	change(&a)
	return a
}

func forAll(verb model.Verb) model.Action { return model.Action{Verb: verb, All: true} }
func dryRun(a model.Action) model.Action  { return with(a, func(a *model.Action) { a.DryRun = true }) }
func haltNow(name string) model.Action {
	return with(on(model.Halt, name), func(a *model.Action) { a.Freeze = true })
}

// heard starts a session in which the guard has run.
func (g *guarded) heard(name string) *talk {
	s := g.talk(name)
	s.say(typedSpeech, "")
	return s
}

func (g *guarded) wantStopped(want ...int) {
	g.t.Helper()
	var got []int
	for pid, p := range g.processes {
		if p.Stopped {
			got = append(got, pid)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		g.t.Errorf("the processes %v are stopped, want %v", got, want)
	}
}

func TestAHeldCallWaitsForTheResumeAndIsJudgedThen(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s, other := g.heard("web"), g.heard("api")
		g.does(on(model.Arm, "web"), true, "armed")
		g.does(on(model.Halt, "web"), true, "its next tool call waits")
		if notice := s.say(pushedSpeech, "plain").ToPerson; !strings.Contains(notice, "interlock resume 100") {
			t.Errorf("the person is told %q", notice)
		}
		other.wantCall("run", "")
		s.meanwhile = func() {
			if row := s.row(); row.Halt != guard.Halted || len(g.memories["100"].Waiting) != 1 {
				t.Errorf("while its call waits: %+v", row)
			}
			g.does(on(model.Disarm, "web"), true, "disarmed")
			g.does(forAll(model.Unhalt), true, "resumed web")
		}
		s.wantCall("refused", "refused a push")
		if s.waits != 1 || other.waits != 0 || len(g.memories["100"].Waiting) > 0 {
			t.Errorf("got %d and %d waits, and %+v", s.waits, other.waits, g.memories["100"])
		}
		g.does(on(model.Unhalt, "web"), true, "web is not halted")
		g.does(forAll(model.Unhalt), true, "no session is halted")
	})
}

func TestAHeldCallEndsWithItsAgentOrJustBeforeItsTimeOut(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.heard("web")
		g.does(forAll(model.Halt), true, "halted web")
		began := time.Now()
		if s.wantCall("refused", "could wait no longer"); time.Since(began) != time.Hour-5*time.Second {
			t.Errorf("it waited for %v", time.Since(began))
		}
		g.wantLogged("refuse:halt-timed-out")
		s.meanwhile = func() { g.kill(s.entry) }
		s.wantCall("refused", "the agent has ended")
		g.does(dryRun(on(model.Reap)), true, "would remove the halt of web")
		g.does(on(model.Reap), true, "removed the halt of web")
		g.does(forAll(model.Halt), true, "no session is running")
		if len(g.halts)+len(g.memories) > 0 {
			t.Errorf("%v and %v are left", g.halts, g.memories)
		}
	})
}

func TestAHaltSaysWhenItDoesNotHold(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.talk("web")
		g.haltErr = errDisk
		g.does(on(model.Halt, "web"), false, "NOT HALTED: the disk has failed")
		g.haltErr = nil
		g.does(on(model.Halt, "web"), true, "nothing proves that the halt of web will hold")
		g.probeErr = errors.New("the file is gone")
		g.does(on(model.Halt, "web"), false, "the guard is broken")
		g.probeErr, g.settings = nil, nil
		g.does(on(model.Halt, "web"), false, "It takes hold after `interlock guard install`")
		g.is("web:off ! halt-unenforced")
		g.haltErr = errDisk
		g.does(on(model.Unhalt, "web"), false, "web is still halted")
		g.does(on(model.Halt), false, "does not run inside a session")
		if row := s.row(); row.Halt != guard.Pending {
			t.Errorf("got %+v", row)
		}
	})
}

func TestAnUnreadableHaltHoldsAndAnEarlierProcesssDoesNot(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.heard("web")
		owner := guard.Owner{Process: guard.Process{PID: s.entry.PID}}
		g.halts["100"] = guard.Halt{Owner: owner, Fault: "it is garbled"}
		g.is("web:off ! unreadable-halt")
		s.wantCall("refused", "it may be halted: it is garbled")
		owner.Start = "earlier"
		g.halts["100"] = guard.Halt{Owner: owner}
		s.wantCall("run", "")
	})
}

func TestALockdownHaltsWhateverHasTheGuard(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.heard("web")
		g.talk("new")
		g.does(lockdown, true, "halted web")
		g.does(lockdown, true, "nothing proves that the halt will hold in new")
		g.does(on(model.Unhalt, "web"), false, "because of the lockdown")
		g.does(uninstall, false, "the lockdown halts sessions through it")
		s.meanwhile = func() { g.does(release, true, "ended the lockdown") }
		s.wantCall("run", "")
		g.probeErr = errors.New("it crashes")
		g.does(lockdown, false, "web is NOT HALTED")
		g.settings = nil
		g.does(lockdown, true, "because they have no guard: new, web")
	})
}

func TestStateThatCannotBeReadIsNamedAndLetsTheGuardGo(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.heard("web")
		g.does(lockdown, true, "")
		g.stateErr = errors.New("/state belongs to root")
		s.wantCall("refused", "cannot see whether it is halted: /state belongs to root")
		g.does(on(model.Unhalt, "web"), false, "/state belongs to root")
		g.is("web:disarmed ! state-unreadable")
		g.does(uninstall, true, "removed the guard")
	})
}

func TestAThreadsHaltOutlastsItsProcess(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.thread("web")
		s.hook(guard.AtNews, guard.Call{})
		g.does(on(model.Halt, "thread-of-web"), true, "halted web")
		g.kill(s.entry)
		s.entry.PID = g.spawn("toy", 1)
		g.entries["/toy/web"] = s.entry
		s.wantCall("refused", "interlock resume thread-of-web")
		g.does(on(model.Reap), true, "")
		if len(g.halts) != 1 {
			t.Error("the halt of a live thread was reaped")
		}
		g.kill(s.entry)
		g.does(on(model.Reap), true, "removed the halt of web")
	})
}

func TestAFreezeStopsCommandsAloneAndAResumeThawsJustThose(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.heard("web")
		g.does(haltNow("web"), true, "it has no command running")
		command := g.spawn("command", s.entry.PID)
		child, byAnother := g.spawn("sleep", command), g.spawn("sleep", command)
		g.spawn("server", s.entry.PID)
		g.spawn("command", 1)
		_ = memoryFreezer{g}.Stop(guard.Process{PID: byAnother, Start: "1"})
		asking := g.processes[hookPID]
		asking.Parent = g.spawn("command", s.entry.PID)
		g.processes[hookPID] = asking

		g.does(haltNow("web"), true, "froze 2 processes")
		g.wantStopped(command, child, byAnother)
		if row := s.row(); row.Frozen != 3 {
			t.Errorf("got %+v", row)
		}
		g.does(on(model.Unhalt, "web"), true, "thawed 2 processes")
		g.wantStopped(byAnother)
		g.does(on(model.Unhalt, "web"), true, "thawed 1 process")
		g.wantStopped()
	})
}

func TestNothingIsFrozenUnrecordedAndNothingIsLeftFrozen(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.heard("web")
		command := g.spawn("command", s.entry.PID)
		g.frozenErr = errDisk
		g.does(haltNow("web"), false, "NOT ALL FROZEN")
		g.wantStopped()
		g.frozenErr, g.stopErr = nil, errors.New("not permitted")
		g.does(haltNow("web"), false, "NOT ALL FROZEN: command (pid 1002) cannot be signalled: not permitted")

		g.stopErr = nil
		g.does(haltNow("web"), true, "froze 1 process")
		g.frozenErr = errDisk
		g.does(on(model.Unhalt, "web"), true, "thawed 1 process")
		g.wantStopped()

		g.frozenErr = nil
		g.does(haltNow("web"), true, "froze 1 process")
		g.kill(s.entry)
		g.wantStopped(command)
		g.is("! left-frozen")
		g.does(on(model.Reap), true, "and thawed 1 process")
		g.wantStopped()
	})
}

func TestInstallingAndRemovingTheGuard(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.heard("web")
		g.does(install, true, "already in /toy.conf")
		g.does(with(install, func(a *model.Action) { a.Agents = []string{"other"} }), false, "only for toy")
		g.does(on(model.Halt, "web"), true, "")
		g.does(uninstall, false, "a halt stands (web)")
		g.does(on(model.Unhalt, "web"), true, "")
		g.does(dryRun(uninstall), true, "would remove the guard")
		g.does(uninstall, true, "removed the guard")
		g.does(uninstall, true, "the guard is not in")

		g.does(dryRun(install), true, "would add two hooks that run /bin/interlock")
		if row := s.row(); row.Guard != guard.Off || !row.GuardInstallable || peersOf(row) != guard.Open {
			t.Errorf("without the guard: %+v", row)
		}
		g.settingsErr = errDisk
		g.does(install, false, "the disk has failed")
		g.settingsErr, g.probeErr = nil, errors.New("it crashes")
		g.does(install, false, "installed, but broken")
		if g.probeErr = nil; s.row().Guard != guard.Unheard {
			t.Errorf("a guard that is installed again is %s", s.row().Guard)
		}
	})
}

func TestASessionWhoseNameBeginsLikeAnIDIsFoundByIt(t *testing.T) {
	withGuard(t, func(g *guarded) {
		pid, earlier := g.spawn("scanned", 1), g.adapt
		g.adapt = func(w *core.World) {
			earlier(w)
			w.Drivers[0].Programs = func() ([]string, []string) { return []string{"scanned"}, nil }
			w.Drivers[0].Sessions = func(scope *core.Scope) (entries []*consent.Registration) {
				if len(scope.Processes()) > 0 {
					entries = append(entries, scope.Entry(consent.Registration{PID: pid, ProcStart: "1", Cwd: "/src/sess-store"}))
				}
				return entries
			}
		}
		g.does(on(model.Halt, "sess-store"), true, "halted sess-store")
		g.does(on(model.Disarm, "sess-store"), true, "disarmed sess-store")
	})
}
