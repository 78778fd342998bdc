package gate

import (
	"slices"
	"testing"
	"time"

	"interlock/model/config"
)

var ours = Origin{Logind: "first", Session: "2"}

// bench is a machine with a clock, and helpers that read like a keeper's day.
type bench struct {
	*Machine
	t   *testing.T
	now time.Duration
	cfg config.Config
}

func newBench(t *testing.T, left Durable, tune func(*config.Idle)) *bench {
	b := &bench{Machine: New(left, "boot"), t: t, now: time.Hour, cfg: config.Default()}
	b.configure(tune)
	b.do(Ready{})
	return b.wait(0)
}

func (b *bench) do(events ...Event) *bench {
	for _, e := range events {
		b.Apply(b.now, e)
	}
	return b
}

func (b *bench) configure(tune func(*config.Idle)) *bench {
	tune(&b.cfg.Capture.Idle)
	return b.do(Configured{b.cfg, true})
}

// wait lets time pass with every lock source saying unlocked.
func (b *bench) wait(d time.Duration) *bench {
	for end := b.now + d; ; b.now = min(b.now+time.Second, end) {
		b.do(Reading{Origin: ours, At: b.now, Active: true}, Opinion{Source: SourceLockers, Says: SaysUnlocked}, Opinion{Source: SourceScreensaver, Says: Abstains})
		if b.now == end {
			return b
		}
	}
}

func (b *bench) away(source string, d time.Duration) *bench {
	return b.do(IdleReport{Source: source, At: b.now, For: d, Known: true})
}

func (b *bench) expect(what string, blocks ...Block) *bench {
	b.t.Helper()
	if s := b.Status(); !slices.Equal(s.BlockedBy, blocks) || s.Open != (len(blocks) == 0) {
		b.t.Errorf("%s: blocked by %v, want %v", what, s.BlockedBy, blocks)
	}
	return b
}

func noIdle(*config.Idle) {}

func idleWith(resume config.Resume) func(*config.Idle) {
	return func(i *config.Idle) { i.Enabled, i.Resume, i.Grace = true, resume, 3 }
}

func TestANewGateIsClosedUntilEverySourceHasSpoken(t *testing.T) {
	all := []Event{
		Configured{config.Default(), true}, Ready{}, Reading{Origin: ours, Active: true},
		Opinion{Source: SourceLockers, Says: SaysUnlocked}, Opinion{Source: SourceScreensaver, Says: Abstains},
	}
	for missing := range len(all) + 1 {
		m := New(Durable{Generation: 7}, "boot")
		for i, e := range all {
			if i != missing {
				m.Apply(0, e)
			}
		}
		if s := m.Status(); s.Open != (missing == len(all)) || s.Generation <= 7 {
			t.Errorf("without event %d: %+v", missing, s)
		}
	}
}

func TestBlocksComeStrongestFirst(t *testing.T) {
	newBench(t, Durable{}, idleWith(config.ResumeManual)).away(SourceMutter, time.Hour).
		do(Configured{}, Holds{Manual, Privacy}, Signal{ours, LockRequested}).expect("all", Privacy, Manual, Locked, IdlePause, BadConfig)
}

func TestEvidenceIsFreshForFiveSeconds(t *testing.T) {
	for name, renew := range map[string]func(b *bench){
		"the reading": func(b *bench) {
			b.do(Opinion{Source: SourceLockers, Says: SaysUnlocked}, Opinion{Source: SourceScreensaver, Says: Abstains})
		},
		"the opinions": func(b *bench) { b.do(Reading{Origin: ours, At: b.now, Active: true}) },
	} {
		b := newBench(t, Durable{}, noIdle)
		ticket := b.Generation()
		b.now += Fresh
		renew(b)
		b.expect(name + " at 5 s")
		b.now++
		b.do(Tick{}).expect(name+" after", LockUnknown)
		if b.wait(0).expect("renewed").Admits(ticket) {
			t.Error("the ticket outlived its evidence")
		}
	}
	b := newBench(t, Durable{}, noIdle)
	b.do(Reading{Origin: ours, At: b.now + 1, Active: true}).expect("from the future", LockUnknown)
	b.now++
	b.do(Gap{}, Opinion{Source: SourceLockers, Says: SaysUnlocked}, Opinion{Source: SourceScreensaver, Says: Abstains},
		Reading{Origin: ours, At: b.now - 1, Active: true}).expect("from before a gap", LockUnknown)
	b.do(Gap{}, Reading{Origin: ours, At: b.now, Active: true}).expect("opinions from before a gap", LockUnknown)
}

func TestWhatEndsALatch(t *testing.T) {
	restarted := Origin{Logind: "second", Session: "2"}
	says := func(s Says) Event { return Opinion{Source: "saver", Says: s} }
	for name, tc := range map[string]struct {
		events []Event
		ends   bool
	}{
		"nothing":                    {nil, false},
		"true then false":            {[]Event{Signal{ours, HintSet}}, true},
		"true, then a restart":       {[]Event{Signal{restarted, HintSet}, LogindFailed{}}, false},
		"true, false and Lock again": {[]Event{Signal{ours, HintSet}, Signal{ours, HintCleared}, Signal{ours, LockRequested}}, false},
		"true and Lock again":        {[]Event{Signal{ours, HintSet}, Signal{ours, LockRequested}}, true},
		"Unlock":                     {[]Event{Signal{ours, UnlockRequested}}, true},
		"Unlock, then a restart":     {[]Event{Signal{restarted, UnlockRequested}}, false},
		"Unlock and Lock again":      {[]Event{Signal{ours, UnlockRequested}, Signal{ours, LockRequested}}, false},
		"a locker that leaves":       {[]Event{says(SaysLocked), says(SaysUnlocked)}, true},
		"a locker of the last lock":  {[]Event{says(SaysLocked), Signal{ours, LockRequested}, says(SaysUnlocked)}, false},
		"a locker that falls silent": {[]Event{says(SaysLocked), says(Abstains)}, false},
		"a locker never seen":        {[]Event{says(SaysUnlocked)}, false},
		"a new session":              {[]Event{Reading{Origin: Origin{"first", "3"}}}, true},
		"an ack":                     {[]Event{says(SaysLocked), says(Abstains), AckLock{}}, true},
		"an ack under a locker":      {[]Event{says(SaysLocked), AckLock{}}, false},
		"an ack under a true hint":   {[]Event{Signal{restarted, HintSet}, AckLock{}, LogindFailed{}}, false},
	} {
		b := newBench(t, Durable{}, noIdle).do(Signal{ours, LockRequested}).do(tc.events...)
		for who, b := range map[string]*bench{"the next keeper": newBench(t, b.Durable(), noIdle), "this keeper": b.wait(0)} {
			if b.Status().Open != tc.ends {
				t.Errorf("%s, for %s: %+v", name, who, b.Status())
			}
		}
	}
	newBench(t, Durable{}, noIdle).do(Signal{ours, LockRequested}, Signal{ours, UnlockRequested}).expect("Unlock alone", LockUnknown)
	newBench(t, Durable{Boot: "last", Latch: &Latch{Session: "2"}, Objectors: []string{"saver"}}, noIdle).expect("a reboot")
	newBench(t, Unreadable("boot", 9), noIdle).expect("lost state", LockUnknown).do(AckLock{}).expect("acknowledged")
	newBench(t, Durable{}, noIdle).do(Saved(false)).expect("unsaved state", LockUnknown).do(Saved(true)).expect("saved")
}

func TestIdleAndTheThreeWaysBack(t *testing.T) {
	const threshold = 180 * time.Second
	pause := func(resume config.Resume) *bench {
		b := newBench(t, Durable{}, idleWith(resume)).expect("unknown starts no pause")
		b.away(SourceMutter, threshold-1).expect("just under").away(SourceMutter, threshold).expect("at the threshold", IdlePause)
		return b.wait(time.Minute).expect("unknown ends none", IdlePause)
	}
	pause(config.ResumeImmediate).away(SourceMutter, 0).expect("immediate")

	b := pause(config.ResumeGrace).away(SourceMutter, 0).wait(2*time.Second).expect("in the grace", IdlePause)
	b.do(IdleReport{Source: SourceMutter, Failure: Timeout}).wait(2*time.Second).away(SourceMutter, 0)
	b.wait(3*time.Second-1).expect("unknown restarts the grace", IdlePause).wait(1).expect("after the grace")

	b = pause(config.ResumeManual).away(SourceMutter, 0).do(AckLock{}).expect("manual", IdlePause)
	newBench(t, b.Durable(), idleWith(config.ResumeManual)).expect("the next keeper", IdlePause)
	b.do(ResumeIdle{}).away(SourceMutter, time.Hour).expect("the operator's resume counts as input")
	b.wait(threshold).away(SourceMutter, time.Hour).expect("a threshold later", IdlePause)

	b = newBench(t, Durable{}, idleWith(config.ResumeImmediate)).away(SourceActivityWatch, 0).away(SourceMutter, time.Hour)
	b.expect("disagreement", IdlePause).do(IdleReport{Source: SourceMutter, Failure: Timeout}).expect("the idle one fails", IdlePause)
	b.do(IdleReport{Source: SourceMutter, At: b.now + 1, Known: true}).expect("from the future", IdlePause)
	b.do(IdleReport{Source: SourceMutter, At: b.now - time.Minute, Known: true}).expect("late", IdlePause)
	b.configure(func(i *config.Idle) { i.PauseCapture = false }).expect("only shown")
}

func TestAStricterConfigReclassifiesAndALooserOneRevivesNothing(t *testing.T) {
	b := newBench(t, Durable{}, idleWith(config.ResumeImmediate)).away(SourceMutter, time.Minute)
	b.configure(func(i *config.Idle) { i.Threshold = 60 }).expect("stricter", IdlePause)
	b.configure(func(i *config.Idle) { i.Threshold = 600 }).expect("looser", IdlePause)
	b.away(SourceMutter, time.Minute).expect("a new reading")
	if b.wait(6 * time.Second).configure(func(i *config.Idle) { i.MaxAge = 60 }); b.Status().Idle != IdleUnknown {
		t.Error("a stale reading came back")
	}
	for name, tune := range map[string]func(*config.Config){
		"enabled":   func(c *config.Config) { c.Capture.Idle.Enabled = true },
		"pausing":   func(c *config.Config) { c.Capture.Idle.PauseCapture = true },
		"threshold": func(c *config.Config) { c.Capture.Idle.Threshold-- },
		"age":       func(c *config.Config) { c.Capture.Idle.MaxAge-- },
		"grace":     func(c *config.Config) { c.Capture.Idle.Grace++ },
		"resume":    func(c *config.Config) { c.Capture.Idle.Resume = config.ResumeManual },
		"locker":    func(c *config.Config) { c.Processes.Lockers = append(c.Processes.Lockers, "mine") },
	} {
		b := newBench(t, Durable{}, func(i *config.Idle) { i.PauseCapture = false })
		ticket, strict := b.Generation(), b.cfg
		tune(&strict)
		if b.do(Configured{strict, true}).expect(name).Admits(ticket) {
			t.Errorf("%s: a ticket survived", name)
		}
		if ticket = b.Generation(); !b.do(Configured{strict, true}, Configured{b.cfg, true}, Signal{ours, HintCleared}).wait(time.Minute).Admits(ticket) {
			t.Errorf("%s: a duplicate or a loosening ended the generation", name)
		}
	}
}

func TestAHoldIgnoresTheWallClock(t *testing.T) {
	start := Moment{Wall: time.Unix(1e9, 0), Boot: "a", Uptime: 10 * time.Hour}
	hold := NewHold(start, time.Hour)
	for _, tc := range []struct {
		now  Moment
		left time.Duration
	}{
		{Moment{start.Wall.Add(1000 * time.Hour), "a", start.Uptime + time.Minute}, 59 * time.Minute},
		{Moment{start.Wall.Add(-1000 * time.Hour), "a", start.Uptime + time.Hour}, 0},
		{Moment{start.Wall.Add(1000 * time.Hour), "b", time.Minute}, 59 * time.Minute},
	} {
		if left := hold.Left(tc.now); left != tc.left {
			t.Errorf("at %+v, %v is left", tc.now, left)
		}
	}
	forever := NewHold(start, 0)
	if forever.Extended(hold, start) != forever || hold.Extended(forever, start).Left(start) != Forever ||
		hold.Extended(NewHold(start, time.Minute), start) != hold || (Hold{}).Left(start) != Forever {
		t.Error("a hold was shortened")
	}
}
