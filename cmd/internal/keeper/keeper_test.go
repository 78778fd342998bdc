package keeper

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/gate"
	"interlock/sources/sensor"
)

// desk is a keeper's whole world in memory, on the clock of testing/synctest. Its
// sensors have names that no other code knows.
type desk struct {
	t         *testing.T
	booted    time.Time
	keeper    *keeper
	stop      func()
	continued chan os.Signal

	mu           sync.Mutex
	state        gate.Durable
	stateErr     error
	holds        []gate.Block
	config       config.Config
	configErr    error
	locked, away bool
	doorIsSilent bool
	duties       []string
	published    []gate.Move
}

func atDesk(t *testing.T, test func(d *desk)) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{t: t, booted: time.Now().Add(-time.Hour), config: config.Default(), continued: make(chan os.Signal)}
		d.config.Capture.Idle.Enabled = true
		test(d)
		d.stop()
	})
}

func (d *desk) uptime() time.Duration { return time.Since(d.booted) }

func (d *desk) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *desk) start() {
	d.keeper = newKeeper(world{
		BootID: "boot", Uptime: d.uptime, State: deskState{d}, Holds: deskHolds{d}, Continued: d.continued,
		WatchFiles: func(context.Context, func()) {},
		LoadConfig: func() (cfg config.Config, err error) {
			d.set(func() { cfg, err = d.config, d.configErr })
			return cfg, err
		},
		Publish: func(m gate.Move) error {
			d.set(func() { d.published = append(d.published, m) })
			return nil
		},
		Sensors: func(k sensor.Keeper) []sensor.Sensor {
			return []sensor.Sensor{
				deskSensor{d, k, gate.Sensor{ID: gate.SourceLogind, Kind: gate.LockSensor}},
				deskSensor{d, k, gate.Sensor{ID: "door", Kind: gate.LockSensor}},
				deskSensor{d, k, gate.Sensor{ID: "chair", Kind: gate.IdleSensor, About: "It feels your weight."}},
			}
		},
	}, model.Keeper{PID: 1}, d)
	ctx, cancel := context.WithCancel(d.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		d.keeper.run(ctx)
	}()
	d.stop = func() {
		cancel()
		<-done
	}
	synctest.Wait()
}

func (d *desk) ask(req request) reply {
	req.Deadline = d.uptime() + patience
	defer synctest.Wait()
	return d.keeper.answer(d.t.Context(), req)
}

// after lets the keeper's own pace take in a change, and checks the blocks
// without a request, which would read everything afresh.
func (d *desk) after(change func(), want ...gate.Block) *model.Capture {
	d.t.Helper()
	d.set(change)
	time.Sleep(calmPace + time.Millisecond)
	d.keeper.mu.Lock()
	defer d.keeper.mu.Unlock()
	c := d.keeper.capture()
	if !slices.Equal(c.BlockedBy, want) || c.Open != (len(want) == 0) {
		d.t.Errorf("blocked by %v, want %v", c.BlockedBy, want)
	}
	return c
}

func (d *desk) did(want ...string) {
	d.t.Helper()
	synctest.Wait()
	d.set(func() {
		if !slices.Equal(d.duties, want) {
			d.t.Errorf("the duties were %q, want %q", d.duties, want)
		}
		d.duties = nil
	})
}

func (d *desk) note(duty string)              { d.set(func() { d.duties = append(d.duties, duty) }) }
func (d *desk) DisarmForLock(context.Context) { d.note("disarm") }
func (d *desk) ResumeDisarms(context.Context) { d.note("resume") }
func (d *desk) Log(model.Transition)          {}

func (d *desk) EnforceLockdown(ctx context.Context) {
	d.note("enforce")
	<-ctx.Done()
	d.note("relax")
}

type deskState struct{ d *desk }

func (s deskState) Read() (state gate.Durable, ok bool) {
	s.d.set(func() { state = s.d.state })
	return state, true
}

func (s deskState) Write(state gate.Durable) (err error) {
	s.d.set(func() {
		err = s.d.stateErr
		if err == nil {
			s.d.state = state
		}
	})
	return err
}

type deskHolds struct{ d *desk }

func (deskHolds) Expire(gate.Block, gate.Moment) {}

func (h deskHolds) Read(kind gate.Block) (hold gate.Hold, exists bool) {
	h.d.set(func() { exists = slices.Contains(h.d.holds, kind) })
	return hold, exists
}

type deskSensor struct {
	d      *desk
	keeper sensor.Keeper
	gate.Sensor
}

func (s deskSensor) Describe() []gate.Sensor { return []gate.Sensor{s.Sensor} }
func (deskSensor) Close()                    {}

func (s deskSensor) Read(context.Context, sensor.Request) {
	var event gate.Event
	s.d.set(func() {
		switch {
		case s.ID == gate.SourceLogind:
			event = gate.Reading{Origin: gate.Origin{Logind: "1", Session: "2"}, At: s.d.uptime(), Active: true, Locked: s.d.locked}
		case s.ID == "door" && !s.d.doorIsSilent:
			event = gate.Opinion{Source: s.ID, Says: gate.SaysUnlocked}
		case s.ID == "chair" && s.d.away:
			event = gate.IdleReport{Source: s.ID, At: s.d.uptime(), Known: true, For: time.Hour}
		case s.ID == "chair":
			event = gate.IdleReport{Source: s.ID, At: s.d.uptime(), Known: true}
		}
	})
	if event != nil {
		s.keeper.Emit(event)
	}
}

func TestEverySensorOnTheListCounts(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.doorIsSilent = true
		d.start()
		d.after(func() {}, gate.LockUnknown)
		d.after(func() { d.doorIsSilent = false })
		c := d.after(func() { d.away = true }, gate.IdlePause)
		if chair := c.SensorOf(c.Sources[2]); c.IdleSource != "chair" || chair.Kind != gate.IdleSensor || chair.About == "" {
			t.Errorf("got %+v", c.Status)
		}
		d.after(func() { d.away = false })
		d.set(func() { d.doorIsSilent = true })
		time.Sleep(gate.Fresh)
		d.after(func() {}, gate.LockUnknown)
	})
}

func TestATicketDiesWithItsGeneration(t *testing.T) {
	for name, end := range map[string]func(d *desk){
		"a lock":       func(d *desk) { d.after(func() { d.locked = true }, gate.Locked); d.after(func() { d.locked = false }) },
		"a brief hold": func(d *desk) { d.ask(request{Op: opPaused, Block: gate.Manual}) },
		"a stop":       func(d *desk) { d.continued <- os.Interrupt; synctest.Wait() },
		"a new keeper": func(d *desk) { d.stop(); d.start() },
	} {
		atDesk(t, func(d *desk) {
			d.start()
			commit := request{Op: opCommit, Ticket: d.ask(request{Op: opBegin}).Ticket, Moves: []gate.Move{{From: "a", To: "b"}}}
			first := d.ask(commit)
			end(d)
			if second := d.ask(commit); first.Ticket == "" || second.Ticket != "" || !second.Capture.Open || len(d.published) != 1 {
				t.Errorf("after %s: %+v, then %+v", name, first, second)
			}
		})
	}
}

func TestALatchOutlastsItsKeeper(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.start()
		d.keeper.emit(gate.Signal{Origin: gate.Origin{Logind: "1", Session: "2"}, Kind: gate.LockRequested})
		d.stop()
		d.start()
		d.after(func() {}, gate.Locked)
		if r := d.ask(request{Op: opReleased, Block: gate.Locked}); !r.Had || !r.Capture.Open {
			t.Errorf("got %+v", r)
		}
	})
}

func TestStateThatCannotBeStoredClosesTheGate(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.stateErr = errors.New("the disk is full")
		d.start()
		d.after(func() {}, gate.LockUnknown)
		d.after(func() { d.stateErr = nil })
	})
}

func TestDutiesFollowTheLockAndTheLockdown(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.config.Consent.DisarmOnLock, d.configErr = true, errors.New("this is the last good config")
		d.start()
		d.did("resume")
		for range 2 {
			d.after(func() { d.locked = true }, gate.Locked, gate.BadConfig)
			d.after(func() {}, gate.Locked, gate.BadConfig)
			d.did("disarm")
			d.after(func() { d.locked = false }, gate.BadConfig)
		}
		d.after(func() { d.holds = []gate.Block{gate.Lockdown} }, gate.Lockdown, gate.BadConfig)
		d.did("enforce")
		d.after(func() { d.holds = nil }, gate.BadConfig)
		d.did("relax")
	})
}

func TestAConfigThatIsBeingSavedLoosensNothing(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.config.Capture.Idle.Resume, d.config.Consent.DisarmOnLock = config.ResumeManual, true
		whole, half := d.config, d.config
		half.Capture.Idle.Resume = config.ResumeImmediate
		d.start()
		d.after(func() { d.away = true }, gate.IdlePause)
		d.after(func() { d.away = false }, gate.IdlePause)
		saveAs := func(cfg config.Config) reply {
			d.set(func() { d.config = cfg })
			return d.ask(request{Op: opBegin})
		}
		for _, saving := range []config.Config{config.Default(), half, config.Default()} {
			if r := saveAs(saving); r.Ticket != "" || !d.keeper.currentConfig().Consent.DisarmOnLock {
				t.Errorf("got %+v", r.Capture)
			}
			time.Sleep(looserAfter / 2)
			saveAs(whole)
			d.after(func() {}, gate.IdlePause)
		}

		d.stop()
		d.config = config.Default()
		d.start()
		d.after(func() {}, gate.IdlePause)
		saveAs(whole)
		time.Sleep(blankAfter)
		d.after(func() {}, gate.IdlePause)

		saveAs(half)
		d.after(func() {})
	})
}
