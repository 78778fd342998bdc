package gate

import (
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"interlock/model/config"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	_ = flag.Set("rapid.steps", "60")
	m.Run()
}

// oracle tracks, apart from the machine, what the gate's promises rest on.
type oracle struct {
	m   *Machine
	now time.Duration
	// unlockedAt is when the last good reading was taken, unless something has
	// put it in doubt since.
	unlockedAt *time.Duration
	objecting  bool
	holds      Holds
	// live is the generation of the tickets that may still commit, or 0.
	live, highest uint64
	dead          []uint64
	opened        int
}

func (o *oracle) apply(t *rapid.T, e Event) {
	if o.unlockedAt != nil && o.now-*o.unlockedAt > Fresh {
		o.kill()
	}
	switch e := e.(type) {
	case Reading:
		if o.unlockedAt = &e.At; e.Locked || !e.Active || e.Closing || e.Sleeping {
			o.unlockedAt = nil
		}
	case Signal:
		if e.Kind != HintCleared {
			o.unlockedAt = nil
		}
	case LogindFailed, Gap:
		o.unlockedAt = nil
	case Opinion:
		if e.Source == "saver" {
			o.objecting = e.Says == SaysLocked || (o.objecting && e.Says != SaysUnlocked)
		}
	case AckLock:
		o.objecting = false
	case Holds:
		o.holds = e
	}
	o.m.Apply(o.now, e)

	s := o.m.Status()
	if s.Open && (o.unlockedAt == nil || o.now-*o.unlockedAt > Fresh || o.objecting) {
		t.Fatalf("open without fresh evidence: %+v", s)
	}
	for _, hold := range o.holds {
		if s.Open || !slices.Contains(s.BlockedBy, hold) {
			t.Fatalf("%T released the hold %s", e, hold)
		}
	}
	if s.Generation < o.highest {
		t.Fatalf("generation %d follows %d", s.Generation, o.highest)
	}
	if o.highest = s.Generation; !s.Open || s.Generation != o.live {
		o.kill()
	}
	if slices.ContainsFunc(o.dead, o.m.Admits) {
		t.Fatalf("one of the dead tickets %v commits", o.dead)
	}
	if s.Open && o.live == 0 {
		o.live, o.opened = s.Generation, o.opened+1
	}
}

func (o *oracle) kill() {
	if o.live != 0 {
		o.dead, o.live = append(o.dead, o.live), 0
	}
}

func TestNoSequenceOfEventsBreaksAPromise(t *testing.T) {
	opened, runs := 0, 0 // -short makes fewer runs.
	rapid.Check(t, func(t *rapid.T) {
		runs++
		o := &oracle{m: New(Durable{}, "boot")}
		pick := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "pick") }
		origin := func() Origin { return []Origin{ours, ours, {"second", "2"}, {"first", "3"}}[pick(4)] }
		one := func(draw func() Event) func(*rapid.T) { return func(t *rapid.T) { o.apply(t, draw()) } }
		allWell := func(t *rapid.T) {
			for _, e := range []Event{
				Ready{}, Configured{config.Default(), true}, Reading{Origin: ours, At: o.now, Active: true},
				Opinion{Source: SourceLockers, Says: SaysUnlocked}, Opinion{Source: SourceScreensaver, Says: Abstains},
				Opinion{Source: "saver", Says: Abstains},
			} {
				o.apply(t, e)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"all well": allWell, "all well again": allWell,
			"time":    func(*rapid.T) { o.now += []time.Duration{1, time.Second, Fresh, Fresh + 1}[pick(4)] },
			"tick":    one(func() Event { return Tick{} }),
			"reading": one(func() Event { return Reading{origin(), o.now, pick(3) == 0, pick(4) > 0, pick(5) == 0, pick(5) == 0} }),
			"signal":  one(func() Event { return Signal{origin(), SignalKind(pick(int(WillSleep) + 1))} }),
			"failure": one(func() Event { return []Event{LogindFailed{Failure: Timeout}, Gap{}}[pick(2)] }),
			"opinion": one(func() Event { return Opinion{Source: "saver", Says: Says(pick(4))} }),
			"operator": one(func() Event {
				return []Event{AckLock{}, ResumeIdle{}, Holds{}, Holds{}, Holds{Manual}, Holds{Privacy}}[pick(6)]
			}),
			"idle": one(func() Event {
				return IdleReport{Source: IdleSources()[pick(2)], At: o.now, For: time.Duration(pick(3)) * 2 * time.Minute, Known: true}
			}),
			"config": one(func() Event {
				cfg := config.Default()
				cfg.Capture.Idle.Enabled, cfg.Capture.Idle.Threshold = pick(2) == 0, config.Seconds(60+120*pick(2))
				return Configured{cfg, pick(4) > 0}
			}),
			"crash": func(t *rapid.T) {
				o.m, o.unlockedAt = New(o.m.Durable(), "boot"), nil
				o.apply(t, o.holds)
			},
		})
		opened += o.opened
	})
	if opened < runs {
		t.Errorf("the gate opened only %d times, which proves little", opened)
	}
}
