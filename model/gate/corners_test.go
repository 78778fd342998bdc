package gate

import (
	"slices"
	"testing"
	"time"

	"interlock/model/config"
)

func saver(s Says) Event { return Opinion{Source: "saver", Says: s} }

func TestEachStateHasItsCause(t *testing.T) {
	lock, restarted := Signal{ours, LockRequested}, Origin{"second", "2"}
	for i, tc := range []struct {
		events  []Event
		lock    Lock
		cause   Cause
		latched bool
	}{
		{nil, IsUnlocked, "", false},
		{[]Event{Signal{ours, HintSet}}, IsLocked, CauseHint, false},
		{[]Event{Signal{ours, HintSet}, Signal{ours, HintCleared}}, IsUnknown, CauseAwaiting, false},
		{[]Event{Signal{ours, HintSet}, LogindFailed{}}, IsLocked, CauseLatch, true},
		{[]Event{Signal{ours, HintSet}, saver(SaysLocked), saver(SaysUnlocked), LogindFailed{}}, IsLocked, CauseLatch, true},
		{[]Event{Gap{}, Reading{Origin: restarted, Locked: true}}, IsLocked, CauseHint, false},
		{[]Event{lock, Saved(false)}, IsLocked, CauseLatch, true},
		{[]Event{lock, Reading{Origin: ours, At: time.Hour, Active: true}, Signal{ours, UnlockRequested}}, IsUnknown, CauseAwaiting, true},
		{[]Event{
			Gap{}, Reading{Origin: ours, At: time.Hour, Active: true}, Opinion{Source: SourceLockers, Says: SaysUnlocked},
		}, IsUnknown, CauseAwaiting, false},
		{[]Event{lock, AckLock{}}, IsUnknown, CauseAwaiting, false},
		{[]Event{lock, Reading{Origin: Origin{Session: "2"}, At: time.Hour, Active: true}}, IsLocked, CauseLatch, true},
		{[]Event{lock, saver(SaysLocked)}, IsLocked, CauseOpinion, false},
		{[]Event{lock, saver(Abstains), saver(SaysUnlocked)}, IsLocked, CauseLatch, true},
		{[]Event{lock, saver(SaysLocked), saver(Abstains), Opinion{Source: "other", Says: SaysUnlocked}}, IsLocked, CauseOpinion, true},
		{[]Event{saver(SaysLocked), saver(Doubts)}, IsLocked, CauseOpinion, true},
		{[]Event{saver(Doubts), Opinion{Source: SourceLockers, Says: SaysUnlocked}}, IsUnknown, CauseFailing, false},
		{[]Event{LogindFailed{}}, IsUnknown, CauseFailing, false},
		{[]Event{LogindFailed{Cause: CauseNoDesktop}}, IsUnknown, CauseNoDesktop, false},
	} {
		for range 20 { // opinions are kept in a map, whose order must not matter
			b := newBench(t, Durable{}, noIdle).do(tc.events...)
			if s := b.Status(); s.Lock != tc.lock || s.LockCause != tc.cause || s.Latched != tc.latched || b.Admits(b.Generation()) != (i == 0) {
				t.Fatalf("row %d: got %+v", i, s)
			}
		}
	}
}

func TestOnlyTheLockerThatWasSeenEndsALatchAndOnlyByLeaving(t *testing.T) {
	b := newBench(t, Durable{}, noIdle).do(Signal{ours, LockRequested}, saver(SaysLocked), saver(Abstains))
	if b.do(Opinion{Source: "other", Says: SaysLocked}, Opinion{Source: "other", Says: SaysUnlocked}); b.Durable().Latch == nil {
		t.Error("the latch has ended")
	}
}

func TestEvidenceThatWentStaleUnseenStillEndsTheGeneration(t *testing.T) {
	b := newBench(t, Durable{}, noIdle)
	ticket := b.Generation()
	b.now += Fresh
	b.do(Opinion{Source: SourceLockers, Says: SaysUnlocked}, Opinion{Source: SourceScreensaver, Says: Abstains})
	b.now++
	if b.do(Reading{Origin: ours, At: b.now, Active: true}).expect("renewed").Admits(ticket) {
		t.Error("the ticket survived")
	}
	b.cfg.Capture.Session = "3"
	b.configure(noIdle).expect("another session is to be watched", LockUnknown)
}

func TestWhatTheLastKeeperLeftCanBeReleasedWithoutOne(t *testing.T) {
	for _, left := range []Durable{{Boot: "boot", Latch: &Latch{}}, {Boot: "boot", Objectors: []string{"saver"}}} {
		if left.IdlePaused = true; Unkept(left, "next boot").Latched || !Unkept(left, "boot").Latched || Unkept(left, "boot").Open {
			t.Errorf("%+v shows as %+v", left, Unkept(left, "boot"))
		}
		if left.Release(Manual, "boot") || !left.Release(Locked, "boot") || left.Release(Locked, "boot") || !left.IdlePaused {
			t.Errorf("the latch's release left %+v", left)
		}
	}
}

func TestIdleCorners(t *testing.T) {
	paused := func(resume config.Resume) *bench {
		return newBench(t, Durable{}, idleWith(resume)).away(SourceMutter, time.Hour)
	}
	paused(config.ResumeManual).away(SourceMutter, 0).wait(4*time.Second).expect("manual outlasts the grace", IdlePause)
	paused(config.ResumeImmediate).away(SourceMutter, -1).expect("a negative time", IdlePause)

	paused(config.ResumeManual).do(ResumeIdle{}).wait(180*time.Second).away(SourceMutter, time.Hour).
		configure(func(i *config.Idle) { i.Threshold = 600 }).expect("a looser threshold after a resume", IdlePause)

	b := paused(config.ResumeGrace).away(SourceMutter, 0).wait(2 * time.Second).do(Gap{})
	b.wait(2*time.Second).expect("a gap restarts the grace", IdlePause)

	b = paused(config.ResumeImmediate)
	b.do(IdleReport{Source: SourceMutter, At: b.now}).away(SourceXprintidle, 0).expect("a source that takes its word back")

	b = paused(config.ResumeImmediate).configure(func(i *config.Idle) { i.Enabled = false }).away(SourceMutter, 0).expect("disabled")
	if was := b.Status().Idle; was != IdleDisabled || b.configure(idleWith(config.ResumeImmediate)).Status().Idle != IdleUnknown {
		t.Errorf("it was %s, and is %s", was, b.Status().Idle)
	}

	b = &bench{Machine: New(Durable{}, "boot"), t: t, cfg: config.Default()} // just after boot
	b.configure(idleWith(config.ResumeImmediate)).do(Ready{}).wait(0).away(SourceMutter, time.Hour).expect("at once", IdlePause)
}

func TestSourcesShowTheirHealth(t *testing.T) {
	b := newBench(t, Durable{}, idleWith(config.ResumeImmediate)).do(
		LogindFailed{Failure: Timeout}, Opinion{Source: "gone", Says: Abstains, Failure: Disconnected}, saver(SaysLocked),
		Opinion{Source: "saver", Says: Abstains, Failure: Disconnected}, IdleReport{Source: SourceMutter, Failure: Malformed})
	want := []Source{
		{SourceLogind, Degraded, Timeout, 2, ""},
		{SourceLockers, Healthy, "", 1, "unlocked"},
		{SourceScreensaver, Healthy, "", 1, ""},
		{"saver", Absent, Disconnected, 2, "locked"},
		{SourceMutter, Degraded, Malformed, 1, ""},
	}
	if got := b.Status().Sources; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestHoldCorners(t *testing.T) {
	start := Moment{Wall: time.Unix(1e9, 0).UTC(), Boot: "a", Uptime: time.Minute}
	hold := NewHold(start, time.Hour)
	rebooted := Moment{start.Wall.Add(9 * time.Hour), "b", 10 * time.Minute}
	if left, ends := hold.Left(rebooted), hold.Ends(rebooted); left != 50*time.Minute || ends.Sub(rebooted.Wall).Round(5*time.Minute) != left {
		t.Errorf("after a reboot %v is left, until %v", left, ends)
	}
	if garbled := (Hold{For: time.Hour, Boot: "a", From: -2 * time.Hour}); garbled.Left(start) != Forever || !garbled.Ends(start).IsZero() {
		t.Error("a garbled hold ends")
	}
	later := Moment{start.Wall.Add(2 * time.Hour), "a", 2 * time.Hour}
	if next := NewHold(later, time.Minute); hold.Extended(next, later) != next {
		t.Error("a hold that had ended was extended")
	}
}

func TestOnlyWhatWasPrintedIsATicket(t *testing.T) {
	ticket := Ticket{42, 0xabc}
	if got, err := ParseTicket(ticket.String()); err != nil || got != ticket {
		t.Errorf("%v, %v", got, err)
	}
	for _, bad := range []string{"", "42", "g42", "g42-abc", "g+42-0000000000000abc", ticket.String() + "\n"} {
		if _, err := ParseTicket(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestAReportFromASourceOnNoListIsJudged(t *testing.T) {
	b := newBench(t, Durable{}, idleWith(config.ResumeImmediate)).away(SourceXprintidle, 0).expect("active")
	b.away("newcomer", time.Hour).expect("an unlisted source says idle", IdlePause)
	if s := b.Status(); s.IdleSource != "newcomer" || s.SensorOf(s.Sources[len(s.Sources)-1]) != (Sensor{ID: "newcomer", Kind: IdleSensor}) {
		t.Errorf("got %+v", s)
	}
	b.away("newcomer", 0).expect("it says active")
	b.do(Opinion{Source: "newcomer", Says: 99}).expect("it says something unheard of", LockUnknown)
}
