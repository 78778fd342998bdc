// Package keeper is the one process that watches the lock and idle sources, the
// private socket on which it answers, and the client of that socket.
package keeper

import (
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/statefiles/gatestate"
	"interlock/statefiles/holds"
	"interlock/statefiles/staging"
)

const transitionsKept = 32

// Setting is where a keeper lives.
type Setting struct {
	Home, StateDir, ConfigFile, BootID string
	Getenv                             func(string) string
	// Simulate, if set, is asked in place of the lock and idle sources. No
	// setting or variable leads here: only the demo sets it, for its own home.
	Simulate func(emit func(gate.Event))
}

func (s Setting) moment() gate.Moment {
	return gate.Moment{Wall: time.Now(), Boot: s.BootID, Uptime: clock.Uptime()}
}

func (s Setting) state() gatestate.Store { return gatestate.Store{Dir: s.StateDir} }
func (s Setting) holds() holds.Store     { return holds.Store{StateDir: s.StateDir} }

// inherit reads what the last keeper left. If that is lost, counting goes on from
// the time in milliseconds, which no count of transitions has reached.
func (s Setting) inherit() gate.Durable {
	left, ok := s.state().Read()
	if !ok {
		return gate.Unreadable(s.BootID, uint64(max(time.Now().UnixMilli(), 1<<40)))
	}
	return left
}

// Duties are what a keeper does beside keeping the gate.
type Duties interface {
	// DisarmAll is for disarm_on_lock.
	DisarmAll()
	// EnforceLockdown disarms each new session until ctx ends.
	EnforceLockdown(ctx context.Context)
	Log(model.Transition)
}

// keeper wraps the gate in a lock. Transitions, ticket checks and publishing all
// happen under it.
type keeper struct {
	Setting
	self   model.Keeper
	nonce  uint64
	duties Duties
	senses *senses
	// probing is set for one that only asks the sources, and publishes nothing.
	probing bool
	// ready is closed when every source has been asked once.
	ready chan struct{}
	// chores runs duties, which may be slow, outside the lock.
	chores sync.WaitGroup

	mu        sync.Mutex
	over      bool
	machine   *gate.Machine
	saved     gate.Durable
	config    config.Config
	unwritten []gate.Block // holds that could not be stored
	// watchedUntil is when the keeper must have run again, or there was a gap.
	watchedUntil time.Duration
	// busyUntil is until when somebody may be capturing on a ticket.
	busyUntil time.Duration

	status      gate.Status
	notGated    []model.Program
	transitions []model.Transition
	followers   []*follower

	disarmed    bool // for this lock
	endLockdown context.CancelFunc
}

// keep runs a keeper until ctx ends. The caller has claimed the role.
func keep(ctx context.Context, s Setting, self model.Keeper, duties Duties, listening func()) error {
	k := &keeper{
		Setting: s, self: self, nonce: rand.Uint64(), duties: duties, ready: make(chan struct{}),
		machine: gate.New(s.inherit(), s.BootID), config: config.Default(), notGated: []model.Program{},
	}
	k.self.State = model.KeeperStarting
	k.senses = newSenses(k)
	k.senses.readFiles()
	listener, err := listen(s.StateDir)
	if err != nil {
		k.stop()
		return err
	}
	listening()
	ctx, yield := context.WithCancel(ctx)
	defer yield()
	var all sync.WaitGroup
	all.Go(func() { k.serve(ctx, listener, yield) })
	all.Go(func() { k.senses.run(ctx) })
	all.Go(func() {
		s.state().Sweep()
		staging.Sweep(s.StateDir)
	})
	<-ctx.Done()
	k.stop()
	all.Wait()
	k.chores.Wait()
	return nil
}

// stop closes the gate for good. Later events, such as the errors of questions
// that were cut short, change nothing.
func (k *keeper) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.over = true
	if k.status.Open {
		k.record(gate.Status{Generation: k.status.Generation, BlockedBy: []gate.Block{gate.NoKeeper}}, "")
	}
	if k.endLockdown != nil {
		k.endLockdown()
	}
}

// emit is how the sources report.
func (k *keeper) emit(e gate.Event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.apply(e)
}

// apply takes an event, after any gap before it. The caller holds mu.
func (k *keeper) apply(e gate.Event) {
	if k.over {
		return
	}
	now := clock.Uptime()
	if k.watchedUntil != 0 && now > k.watchedUntil {
		k.watchedUntil = now + calmPace + slack
		k.machine.Apply(now, gate.Gap{})
		k.publish("gap")
		k.senses.again()
	}
	k.machine.Apply(now, e)
	why := ""
	switch e := e.(type) {
	case gate.Gap:
		why = "gap"
	case gate.Configured:
		why = "stricter-policy"
	case gate.Signal:
		if e.Kind == gate.LockRequested { // watch closely for the locker
			k.beBusy(5 * time.Second)
		}
	}
	k.publish(why)
}

// publish acts on a change. Recorders hear first that their generation has
// ended; nobody hears of a new one until it is on disk.
func (k *keeper) publish(why string) {
	if k.probing {
		return
	}
	if k.status.Open && !k.machine.Admits(k.status.Generation) {
		for _, f := range k.followers {
			f.end(k.status.Generation)
		}
	}
	if state := k.machine.Durable(); !reflect.DeepEqual(state, k.saved) {
		k.save(state)
	}
	status := k.machine.Status()
	if reflect.DeepEqual(status, k.status) {
		return
	}
	if status.Generation != k.status.Generation {
		k.record(status, why)
	}
	k.status = status
	k.changed()
	k.doDuties()
}

func (k *keeper) save(state gate.Durable) {
	err := k.state().Write(state)
	if err == nil {
		k.saved = state
	}
	k.machine.Apply(clock.Uptime(), gate.Saved(err == nil))
	// Being able to store again can itself open the gate.
	if again := k.machine.Durable(); err == nil && !reflect.DeepEqual(again, state) {
		k.save(again)
	}
}

func (k *keeper) record(status gate.Status, why string) {
	t := model.Transition{At: time.Now().UTC(), Generation: status.Generation, Open: status.Open, Cause: why}
	switch {
	case len(k.transitions) == 0:
		t.Cause = "new-keeper"
	case status.Open != k.status.Open && status.Open:
		t.Cause = "clear"
	case why == "gap":
	case status.Open != k.status.Open || why == "":
		if t.Cause = "stale"; len(status.BlockedBy) > 0 {
			t.Cause = string(status.BlockedBy[0])
		}
	}
	k.transitions = append(k.transitions[max(len(k.transitions)+1-transitionsKept, 0):], t)
	if status.Open || k.status.Open {
		k.chores.Go(func() { k.duties.Log(t) })
	}
}

func (k *keeper) changed() {
	for _, f := range k.followers {
		nudge(f.changed)
	}
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (k *keeper) doDuties() {
	switch {
	case k.status.Lock == gate.IsUnlocked:
		k.disarmed = false
	case k.status.Lock == gate.IsLocked && k.config.Consent.DisarmOnLock && !k.disarmed:
		k.disarmed = true // once a lock, so that the operator can still arm over ssh
		k.chores.Go(k.duties.DisarmAll)
	}
	switch lockdown := slices.Contains(k.status.BlockedBy, gate.Lockdown); {
	case lockdown && k.endLockdown == nil:
		ctx, cancel := context.WithCancel(context.Background())
		k.endLockdown = cancel
		k.chores.Go(func() { k.duties.EnforceLockdown(ctx) })
	case !lockdown && k.endLockdown != nil:
		k.endLockdown()
		k.endLockdown = nil
	}
}

// readHolds is called with mu held, so that a commit sees the files as they are
// at that instant.
func (k *keeper) readHolds() {
	present, now := slices.Clone(k.unwritten), k.moment()
	for _, kind := range gate.HoldKinds() {
		if hold, exists := k.holds().Read(kind); exists && hold.Left(now) > 0 {
			present = append(present, kind)
		} else if exists {
			k.holds().Expire(kind, now)
		}
	}
	k.apply(gate.Holds(present))
}

// capture is the keeper's answer to everything. The caller holds mu.
func (k *keeper) capture() *model.Capture {
	c := &model.Capture{
		Status: k.status, Keeper: k.self, Holds: []model.Hold{}, Recorders: []model.Recorder{},
		NotGated: k.notGated, Transitions: slices.Clone(k.transitions),
	}
	if k.over {
		c.Open, c.BlockedBy, c.Keeper = false, []gate.Block{gate.NoKeeper}, model.Keeper{State: model.KeeperNone}
	}
	for _, f := range k.followers {
		if f.recorder != nil {
			c.Recorders = append(c.Recorders, *f.recorder)
		}
	}
	return c
}
