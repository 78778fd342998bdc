package lock

import (
	"context"
	"slices"
	"sync"
	"time"

	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/sensor"
	"interlock/statefiles/locks"
)

// records is the sensor that reads what the watchers have recorded.
type records struct {
	keeper sensor.Keeper
	store  locks.Store

	mu sync.Mutex
	// running has the beginning of each lock that was running at the last reading.
	running []time.Duration
	// saidUnlocked is set while the last opinion left nothing to take back.
	saidUnlocked bool
}

// Sensor makes the sensor.
func Sensor(keeper sensor.Keeper, store locks.Store) sensor.Sensor {
	return &records{keeper: keeper, store: store}
}

func (*records) Describe() []gate.Sensor {
	return []gate.Sensor{{
		ID: gate.SourceLockCommand, Kind: gate.LockSensor, Optional: true,
		About: "`interlock lock`. The screen counts as locked until its locker, and all that the locker started, have ended well.",
	}}
}

func (r *records) Read(context.Context, sensor.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all, err := r.store.List()
	if err != nil {
		r.keeper.Emit(gate.Opinion{Source: gate.SourceLockCommand, Failure: gate.PermissionDenied})
		return
	}
	for _, began := range r.running {
		if !slices.ContainsFunc(all, func(l locks.Lock) bool { return l.Began == began }) {
			all = append(all, locks.Lock{State: locks.Abandoned, Began: began}) // Its record was removed.
		}
	}
	wereRunning := r.running
	r.running = nil
	for i, l := range all {
		if l.State == locks.Abandoned && slices.Contains(wereRunning, l.Began) {
			all[i].Ended = clock.Uptime()
		}
		if l.State == locks.Running {
			r.running = append(r.running, l.Began)
		}
	}
	for _, ending := range Endings(all) {
		r.keeper.Emit(ending)
	}
	switch {
	case len(r.running) > 0:
		r.saidUnlocked = false
		r.keeper.Emit(gate.Opinion{Source: gate.SourceLockCommand, Says: gate.SaysLocked})
	case !r.saidUnlocked:
		r.saidUnlocked = true
		r.keeper.Emit(gate.Opinion{Source: gate.SourceLockCommand, Says: gate.SaysUnlocked})
		fallthrough
	default:
		r.keeper.Emit(gate.Opinion{Source: gate.SourceLockCommand, Says: gate.Abstains, Failure: gate.Unavailable})
	}
	if !r.keeper.Probing {
		for _, l := range all {
			r.store.Forget(l)
		}
	}
}

func (*records) Close() {}

// Endings is what the gate must hear of the locks that are over.
func Endings(all []locks.Lock) (endings []gate.LockerEnded) {
	for _, l := range all {
		ending := gate.LockerEnded{Source: gate.SourceLockCommand, How: gate.EndedBadly, Began: l.Began, At: l.Ended}
		switch l.State {
		case locks.Running:
			continue
		case locks.Clean:
			ending.How = gate.EndedWell
		case locks.Abandoned:
			ending.At = max(l.Began, l.Ended) // If nobody saw it end, any lock that began later makes up for it.
		case locks.Failed:
		}
		endings = append(endings, ending)
	}
	return endings
}
