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
	"interlock/model/crash"
	"interlock/model/gate"
)

const transitionsKept = 32

// keeper wraps the gate in a lock. Transitions, ticket checks and publishing all
// happen under it.
type keeper struct {
	world   world
	self    model.Keeper
	nonce   uint64
	duties  Duties
	sensors *sensors
	// probing is set for one that only asks the sensors, and publishes nothing.
	probing bool
	// ready is closed when every sensor has been asked once.
	ready       chan struct{}
	paceChanged chan struct{}
	// tasks runs the duties outside the lock.
	tasks crash.Group
	// configMu keeps two readings of the config in their order.
	configMu sync.Mutex

	mu             sync.Mutex
	stopped        bool
	machine        *gate.Machine
	saved          gate.Durable
	config         config.Config
	hadValidConfig bool
	inheritedPause bool
	looser         *looserConfig
	setup          *model.Setup
	unwritten      []gate.Block // holds that could not be stored
	// watchedUntil is when the keeper must have run again, or there was a gap.
	watchedUntil time.Duration
	// busyUntil is until when somebody may be capturing on a ticket.
	busyUntil time.Duration

	status      gate.Status
	notGated    []model.Program
	transitions []model.Transition
	followers   []*follower

	disarmedForLock, enforcing bool
	lockTask, lockdownTask     *task
}

// newKeeper reads the files, and leaves the gate closed until run has asked the sensors.
func newKeeper(w world, self model.Keeper, duties Duties) *keeper {
	left := w.inherit()
	k := &keeper{
		world: w, self: self, nonce: rand.Uint64(), duties: duties, ready: make(chan struct{}), paceChanged: make(chan struct{}, 1),
		machine: gate.New(left, w.BootID), config: config.Default(), notGated: []model.Program{},
	}
	k.self.State, k.inheritedPause = model.KeeperStarting, left.IdlePaused
	k.lockTask = k.replace(nil, duties.ResumeDisarms)
	k.connectSensors()
	k.readFiles()
	return k
}

// run keeps the gate until ctx ends, and returns when the duties have ended too.
func (k *keeper) run(ctx context.Context) {
	var all crash.Group
	all.Go(func() { k.beat(ctx) })
	all.Go(func() { k.world.WatchFiles(ctx, k.readFiles) })
	all.Go(func() { k.sensors.run(ctx) })
	<-ctx.Done()
	k.stop()
	all.Wait()
	k.tasks.Wait()
}

func (k *keeper) becomeReady() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.self.State = model.KeeperRunning
	k.apply(gate.Ready{})
	close(k.ready)
}

// stop closes the gate for good. Later events, such as the errors of questions
// that were cut short, change nothing.
func (k *keeper) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stopped = true
	if k.status.Open {
		k.record(gate.Status{Generation: k.status.Generation, BlockedBy: []gate.Block{gate.NoKeeper}}, "")
	}
	k.lockTask.stop()
	k.lockdownTask.stop()
	k.forgetLooser()
}

// emit is how the sensors report.
func (k *keeper) emit(e gate.Event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.apply(e)
}

// apply takes an event, after any gap before it. The caller holds mu.
func (k *keeper) apply(e gate.Event) {
	if k.stopped {
		return
	}
	now := k.world.Uptime()
	if k.watchedUntil != 0 && now > k.watchedUntil {
		k.watchedUntil = now + calmPace + slack
		k.machine.Apply(now, gate.Gap{})
		k.publish("gap")
		k.sensors.readAgain()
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
	k.notifyFollowers()
	k.doDuties()
}

func (k *keeper) save(state gate.Durable) {
	err := k.world.State.Write(state)
	if err == nil {
		k.saved = state
	}
	k.machine.Apply(k.world.Uptime(), gate.Saved(err == nil))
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
		t.Cause = "stale"
		if len(status.BlockedBy) > 0 {
			t.Cause = string(status.BlockedBy[0])
		}
	}
	k.transitions = append(k.transitions[max(len(k.transitions)+1-transitionsKept, 0):], t)
	if status.Open || k.status.Open {
		k.tasks.Go(func() { k.duties.Log(t) })
	}
}

func (k *keeper) notifyFollowers() {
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

// readHolds is called with mu held, so that a commit sees the files as they are
// at that instant.
func (k *keeper) readHolds() {
	present, now := slices.Clone(k.unwritten), gate.Moment{Wall: time.Now(), Boot: k.world.BootID, Uptime: k.world.Uptime()}
	for _, kind := range gate.HoldKinds() {
		if hold, exists := k.world.Holds.Read(kind); exists && hold.Left(now) > 0 {
			present = append(present, kind)
		} else if exists {
			k.world.Holds.Expire(kind, now)
		}
	}
	k.apply(gate.Holds(present))
}

// capture is the keeper's answer to everything. The caller holds mu.
func (k *keeper) capture() *model.Capture {
	c := &model.Capture{
		Status: k.status, Keeper: k.self, Holds: []model.Hold{}, Recorders: []model.Recorder{},
		NotGated: k.notGated, Transitions: slices.Clone(k.transitions), KeeperSetup: k.setup,
	}
	if k.stopped {
		c.Open, c.BlockedBy, c.Keeper, c.KeeperSetup = false, []gate.Block{gate.NoKeeper}, model.Keeper{State: model.KeeperNone}, nil
	}
	for _, f := range k.followers {
		if f.recorder != nil {
			c.Recorders = append(c.Recorders, *f.recorder)
		}
	}
	return c
}
