package main

import (
	"testing"
	"time"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/gate"
)

// meddled is the real store, with a rival that acts at a chosen instant.
type meddled struct {
	core.ArmStore
	beforeLock, afterWrite func()
}

func call(f func()) {
	if f != nil {
		f()
	}
}

func (m meddled) Lock() (func(), error)     { call(m.beforeLock); return m.ArmStore.Lock() }
func (m meddled) Blank(k consent.Key) error { defer call(m.afterWrite); return m.ArmStore.Blank(k) }

func (m meddled) Force(k consent.Key, with consent.Record) error {
	defer call(m.afterWrite)
	return m.ArmStore.Force(k, with)
}

func (m meddled) Replace(k consent.Key, seen consent.File, with consent.Record) error {
	defer call(m.afterWrite)
	return m.ArmStore.Replace(k, seen, with)
}

func (s *subject) act(verb model.Verb, rival meddled) model.Outcome {
	world := s.Place().World()
	rival.ArmStore, world.Arms = world.Arms, &rival
	return core.New(world, noOptions).Do(model.Action{Verb: verb, Targets: []model.Target{{Name: string(s.agent.Key())}}}).Outcomes[0]
}

func TestCoreJudgesAgainUnderTheLockAndAfterTheWrite(t *testing.T) {
	t.Parallel()
	for code, act := range map[string]func(s *subject) model.Outcome{
		"no-listener": func(s *subject) model.Outcome {
			return s.act(model.Arm, meddled{beforeLock: func() { s.Kill(s.agent) }})
		},
		"no-effect": func(s *subject) model.Outcome {
			return s.act(model.Arm, meddled{afterWrite: func() { s.write(false) }})
		},
		"changed": func(s *subject) model.Outcome {
			s.Kill(s.agent)
			return s.act(model.Reap, meddled{beforeLock: func() { s.write(false) }})
		},
	} {
		s := newSubject(t, false)
		s.write(true)
		if got := act(s); got.Code != code || got.Status == model.Done || !s.Exists(s.path()) || s.row().Armed {
			t.Errorf("want %s, got %+v", code, got)
		}
	}
	s := newSubject(t, false)
	s.write(true)
	if got := s.act(model.Disarm, meddled{afterWrite: func() { s.write(true) }}); got.OK() {
		t.Errorf("a disarm that was undone at once gave %+v", got)
	}
}

func TestCoreBindsOnlyToWhatItCanSee(t *testing.T) {
	t.Parallel()
	s := newSubject(t, false)
	s.rec.Booted, s.rec.SocketIno = true, s.rec.SocketIno+1 // a predecessor's
	s.write(true)
	if s.act(model.Arm, meddled{}); s.row().Booted {
		t.Error("booted was inherited")
	}

	s = newSubject(t, true)
	s.write(true)
	s.agent.Kill()
	if got := s.act(model.Arm, meddled{}); got.OK() {
		t.Errorf("arming an ended session gave %+v", got)
	}

	s = newSubject(t, true)
	s.AutoArm("api")
	s.register(func(e *standin.Entry) { e.PIDDomain = "linux:other:pid:[1]" })
	if arm, disarm := s.act(model.Arm, meddled{}), s.act(model.Disarm, meddled{}); arm.OK() || disarm.Code != "blanked" {
		t.Errorf("in a container: %+v and %+v", arm, disarm)
	}
}

// lagging is a keeper that has not yet noticed a hold.
type lagging struct{ core.Keeper }

func (lagging) Status() model.Capture {
	return model.Capture{Status: gate.Status{Open: true}, Keeper: model.Keeper{State: model.KeeperRunning}}
}

func TestCoreTakesNobodysWordForPermission(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Run("capture", "pause")
	world := h.Place().World()
	world.Capture.Keeper = lagging{}
	if core.New(world, noOptions).Capture().Open {
		t.Error("open under a hold")
	}
	if res := core.New(world, core.Options{ReadOnly: true}).Do(model.Action{Verb: model.Resume, DryRun: true}); res.Outcomes[0].Code != model.CodeUsage {
		t.Errorf("a dry run got past read-only: %+v", res)
	}

	h.Config("bell = 1")
	h.Run("ack", "bad-config", "--for", "1h")
	for step, problems := range map[time.Duration]int{time.Minute: 0, 2 * time.Hour: 1, -time.Hour: 1} {
		world.Now = func() time.Time { return time.Now().Add(step) }
		if got := core.New(world, noOptions).Snapshot().Problems; len(got) != problems {
			t.Errorf("%v after the ack: %+v", step, got)
		}
	}
}
