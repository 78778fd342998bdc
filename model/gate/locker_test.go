package gate

import (
	"slices"
	"testing"
	"time"

	"interlock/model/config"
)

func (b *bench) ended(source string, how Ending, began time.Duration) *bench {
	return b.do(LockerEnded{Source: source, How: how, Began: began, At: b.now})
}

func TestWhatMakesUpForAFailedLocker(t *testing.T) {
	for name, c := range map[string]struct {
		then  func(b *bench, began time.Duration)
		opens bool
	}{
		"nothing": {func(b *bench, _ time.Duration) { b.wait(time.Minute) }, false},
		"its helper's clean exit": {func(b *bench, began time.Duration) {
			b.ended(SourceLockers, EndedWell, began)
		}, false},
		"a script that outlives it": {func(b *bench, began time.Duration) {
			b.wait(time.Minute).ended(SourceLockCommand, EndedWell, began)
		}, false},
		"a hint that flickers": {func(b *bench, _ time.Duration) {
			b.wait(time.Minute).do(Signal{ours, HintSet}, Signal{ours, HintCleared}).wait(time.Second)
		}, false},
		"the clean end of the locker that held the lock": {func(b *bench, began time.Duration) {
			b.wait(time.Minute).ended(SourceLockers, EndedWell, began)
		}, true},
		"a later lock and unlock": {func(b *bench, _ time.Duration) {
			b.wait(time.Second).do(saver(SaysLocked), saver(SaysUnlocked))
		}, true},
		"the operator": {func(b *bench, _ time.Duration) { b.do(AckFailedLocker{}) }, true},
		"a new login": {func(b *bench, _ time.Duration) {
			b.do(Reading{Origin: Origin{ours.Logind, "another"}, At: b.now, Active: true})
		}, true},
	} {
		b := newBench(t, Durable{}, noIdle)
		began := b.now
		b.wait(time.Second).ended(SourceLockers, EndedBadly, began).expect(name, Locked)
		if again := New(b.Durable(), b.boot); again.Status().LockCause != CauseLockerFailed {
			t.Errorf("the next keeper sees %+v", again.Status())
		}
		c.then(b, began)
		if status := b.Status(); status.Open != c.opens {
			t.Errorf("after %s: %+v", name, status)
		}
	}
}

func TestALockerThatEndedBetweenTwoKeepersIsNotKnownToHaveEndedWell(t *testing.T) {
	b := newBench(t, Durable{}, noIdle)
	b.ended(SourceLockers, EndedUnseen, 0).expect("no locker was left")
	b.do(Opinion{Source: SourceLockers, Says: SaysLocked})
	next := New(b.Durable(), b.boot)
	next.Apply(b.now, LockerEnded{Source: SourceLockers, How: EndedUnseen})
	next.Apply(b.now, Opinion{Source: SourceLockers, Says: SaysUnlocked})
	if status := next.Status(); status.LockCause != CauseLockerFailed {
		t.Errorf("got %+v", status)
	}
}

func TestALastingDisputeNamesTheOddOneOut(t *testing.T) {
	for _, c := range []struct{ idle, active, odd []string }{
		{[]string{SourceActivityWatch}, []string{SourceX11}, []string{SourceActivityWatch}},
		{[]string{SourceActivityWatch}, []string{SourceX11, SourceMutter}, []string{SourceActivityWatch}},
		{[]string{SourceX11, SourceMutter}, []string{SourceActivityWatch}, []string{SourceActivityWatch}},
		{[]string{SourceX11, SourceMutter}, nil, nil},
	} {
		b := newBench(t, Durable{}, idleWith(config.ResumeImmediate))
		for began := b.now; b.now-began <= DisputeLimit; b.wait(time.Second) {
			if odd := b.Status().IdleOddOnes; len(odd) > 0 && b.now-began < DisputeLimit {
				t.Fatalf("%v is named after %s", odd, b.now-began)
			}
			for _, source := range c.idle {
				b.away(source, time.Hour)
			}
			for _, source := range c.active {
				b.away(source, 0)
			}
		}
		if odd := b.expect("a dispute", IdlePause).Status().IdleOddOnes; !slices.Equal(odd, c.odd) {
			t.Errorf("%+v: got %v", c, odd)
		}
	}
}

func TestOnlyTheLogindThatSetTheIdleHintCanEndItsPause(t *testing.T) {
	hint := func(b *bench, idle bool) *bench {
		return b.do(IdleReport{Source: SourceIdleHint, At: b.now, For: Forever, Known: idle})
	}
	b := newBench(t, Durable{}, idleWith(config.ResumeImmediate))
	hint(b, true).expect("the hint", IdlePause)
	hint(b, false).expect("its end")

	hint(b, true).do(Reading{Origin: Origin{"restarted", ours.Session}, At: b.now, Active: true})
	hint(b, false).expect("a logind that has forgotten it", IdlePause)

	b = newBench(t, Durable{}, idleWith(config.ResumeImmediate))
	b.away(SourceX11, time.Hour).wait(time.Minute)
	hint(b, false).expect("a hint that was never set", IdlePause)
}

func TestATimerThatHasSeenNoInputEndsNoPause(t *testing.T) {
	b := newBench(t, Durable{IdlePaused: true}, idleWith(config.ResumeImmediate))
	b.do(IdleReport{Source: SourceWayland, At: b.now, For: time.Second, Known: true, AtLeast: true}).expect("no input yet", IdlePause)
	b.away(SourceWayland, 0).expect("input")
}
