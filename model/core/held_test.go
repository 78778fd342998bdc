package core_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
)

func answering(verb model.Verb, calls ...guard.HeldCall) model.Action {
	a := on(verb, "web")
	a.Calls = calls
	return a
}

// halted is a session that has been typed to and then halted.
func (g *guarded) halted() *talk {
	s := g.talk("web")
	s.say(typedSpeech, "")
	g.does(on(model.Halt, "web"), true, "halted web")
	return s
}

func (s *talk) heldCalls() []guard.HeldCall {
	row := s.row()
	return row.HeldCalls()
}

func TestAStepLetsOneCallGoAndOnlyTheOneThatWasShown(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.halted()
		g.does(on(model.Step, "web"), false, "no call of web waits")
		var shown guard.HeldCall
		s.command, s.meanwhile = "./wipe.sh --all", func() {
			row := s.row()
			if shown = row.HeldCalls()[0]; shown.Command != s.command || shown.Tool != "Shell" || row.Needs != model.NeedHeld {
				t.Errorf("got %+v in %+v", shown, row)
			}
			g.does(answering(model.Step, shown), true, "the halt stays")
			g.does(answering(model.Deny, shown), false, "answered already")
		}
		s.wantCall("run", "")
		if row := s.row(); row.Held != nil || !row.HaltedByName || len(g.held.files) > 0 {
			t.Errorf("after the step: %+v, with %v", row, g.held.files)
		}

		s.meanwhile = func() {
			g.does(answering(model.Step, shown), false, "it has gone")
			sameID := guard.HeldCall{ID: s.heldCalls()[0].ID, Since: shown.Since.Add(-time.Second)}
			g.does(answering(model.Step, sameID), false, "it has gone")
		}
		s.wantCall("refused", "could wait no longer")
		if logged := fmt.Sprint(g.log); strings.Contains(logged, "wipe") {
			t.Errorf("the log has the command: %s", logged)
		}
	})
}

func TestADenialRefusesOneCallAndNeitherEndsTheTurnNorTheHalt(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.halted()
		s.meanwhile = func() {
			g.does(on(model.Deny, "web"), true, "denied the Shell call")
			g.does(on(model.Unhalt, "web"), true, "resumed")
		}
		if answer := s.call(); !answer.Refuse || !answer.TurnGoesOn {
			t.Errorf("a denial with a resume on its heels gave %+v", answer)
		}
		g.does(on(model.Deny, "web"), false, "since it is not halted")
	})
}

func TestASteppedCallIsJudgedAsEverAndALockdownOvertakesIt(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.halted()
		s.say(pushedSpeech, "plain")
		s.meanwhile = func() { g.does(on(model.Step, "web"), true, "go on") }
		s.wantCall("refused", "refused a push")

		s.say(typedSpeech, "")
		s.waits, s.meanwhile = 0, func() {
			if s.waits == 1 {
				g.does(on(model.Step, "web"), true, "go on")
				g.core().Do(on(model.Lockdown))
				return
			}
			g.does(on(model.Step, "web"), false, "lockdown")
			g.does(on(model.Deny, "web"), true, "denied")
		}
		s.wantCall("refused", "denied")
	})
}

func TestACallWithoutARecordIsShownAndCannotBeStepped(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.halted()
		g.held.err = errors.New("no space left")
		s.meanwhile = func() {
			if calls := s.heldCalls(); len(calls) != 1 || calls[0].ID != "" {
				t.Errorf("got %+v", calls)
			}
			g.does(on(model.Step, "web"), false, "as on a full disk")
		}
		s.wantCall("refused", "could wait no longer")
	})
}

func TestWhatAKilledGuardHasLeftIsNotShownAndIsRemoved(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.halted()
		var left guard.HeldRecord
		s.meanwhile = func() {
			for _, left = range g.held.files {
				g.does(on(model.Deny, "web"), true, "denied")
			}
		}
		s.wantCall("refused", "denied")
		g.processes[hookPID] = consent.Process{PID: hookPID, Life: consent.LifeRunning, Start: "2"} // Its pid is in use again.
		for _, remove := range []func(){func() { g.core().Do(on(model.Reap)) }, func() { s.say(typedSpeech, "") }} {
			_ = g.held.Publish(left)
			g.does(on(model.Step, "web"), false, "no call of web waits")
			if remove(); s.row().Held != nil || len(g.held.files) > 0 {
				t.Errorf("there is still %v", g.held.files)
			}
		}
	})
}

// runsUntilHeld counts the calls that run before one is held, which is then resumed and runs.
func (s *talk) runsUntilHeld(want int, reason string, between func()) {
	s.t.Helper()
	s.waits, s.meanwhile = 0, func() {
		if row := s.row(); row.HaltReason != reason || row.Needs != model.NeedHeld {
			s.t.Errorf("got %+v, want %q", row, reason)
		}
		snapshot := s.core().Snapshot()
		alerts := model.AlertOn{Waiting: true, NoProblems: true}.Alerts(&snapshot)
		if len(alerts) != 1 || !strings.Contains(alerts[0].Message, model.LimitWords(reason)+". `interlock resume`") {
			s.t.Errorf("got the alerts %+v", alerts)
		}
		s.does(on(model.Unhalt, "web"), true, "resumed")
	}
	got := -1
	for ; s.waits == 0 && got < 20; got++ {
		between()
		s.wantCall("run", "")
	}
	if got != want {
		s.t.Errorf("%d calls ran before %q, want %d", got, reason, want)
	}
}

func TestEachLimitHoldsTheCallThatWouldPassIt(t *testing.T) {
	nothing := func() {}
	for name, c := range map[string]struct {
		limits  config.Limits
		command string
		between func()
	}{
		"calls":   {config.Limits{Calls: 3, Repeats: 1}, "", nothing},
		"repeats": {config.Limits{Calls: 9, Repeats: 3}, "again", nothing},
		"minutes": {config.Limits{Minutes: 3.5}, "", func() { time.Sleep(time.Minute) }},
	} {
		withGuard(t, func(g *guarded) {
			s := g.talk("web")
			g.config.Limits, s.command = c.limits, c.command
			s.say(typedSpeech, "")
			s.runsUntilHeld(3, "limit: "+name, c.between)
			// The call that was resumed is the first of the new count, and has taken no time.
			s.runsUntilHeld(map[bool]int{true: 3, false: 2}[name == "minutes"], "limit: "+name, c.between)
			g.wantLogged("halt:limit: "+name, "halt:limit: "+name)
		})
	}
}

func TestOnlyThePersonsOwnPromptStartsTheCountAgain(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.talk("web")
		g.config.Limits.Calls = 3
		g.does(on(model.Arm, "web"), true, "armed")
		for range 3 {
			s.say(typedSpeech, "")
			s.wantCall("run", "")
			s.wantCall("run", "")
		}
		s.say(pushedSpeech, "plain")
		s.say(guard.Speech{Kind: guard.OwnWork}, "notice")
		s.runsUntilHeld(1, "limit: calls", func() {})
	})
}

func TestTheTimeBetweenTurnsAndInAHaltIsNoWork(t *testing.T) {
	withGuard(t, func(g *guarded) {
		g.config.Limits.Minutes = 2
		s := g.halted()
		s.meanwhile = func() {
			time.Sleep(30 * time.Minute)
			g.does(on(model.Unhalt, "web"), true, "resumed")
		}
		s.wantCall("run", "")
		time.Sleep(time.Hour)
		s.say(guard.Speech{Kind: guard.OwnWork}, "notice")
		if s.wantCall("run", ""); s.waits != 1 {
			t.Errorf("%d calls were held", s.waits)
		}
	})
}

func TestLimitsHoldThroughABrokenConfigAndAFullDisk(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.talk("web")
		g.config.Limits.Calls = 1
		s.say(typedSpeech, "")
		g.config.Limits.Calls, g.configErr = 0, errors.New("line 1 is garbled")
		s.runsUntilHeld(1, "limit: calls", func() {})

		g.haltErr = errors.New("no space left")
		s.wantCall("refused", "limit of calls, and it cannot be halted: no space left")

		g.config.Limits.Calls, g.configErr, g.haltErr, g.memoryErr = 100, nil, nil, g.haltErr
		s.runsUntilHeld(0, "limit: uncounted", func() {})
	})
}

func TestAConfigThatCouldNotBeReadIsReadAgain(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s, readable, isReadable := g.talk("web"), g.adapt, false
		g.config.Limits.Calls = 1
		g.adapt = func(w *core.World) {
			if readable(w); !isReadable {
				w.Guard.LoadConfig = func() (config.Config, error) { return config.Default(), errors.New("it does not answer") }
			}
		}
		s.say(typedSpeech, "")
		isReadable = true
		s.runsUntilHeld(1, "limit: calls", func() {})
	})
}
