package keeper

import (
	"context"
	"slices"
	"time"

	"interlock/model/gate"
)

// The time between readings. Signals do not wait for it, but a locker process
// and a closing session send none.
const (
	busyPace = 250 * time.Millisecond
	calmPace = 2 * time.Second
)

// slack is how late the keeper may be before that counts as a gap.
const slack = 750 * time.Millisecond

// pace is quick while anybody may be capturing. The caller holds mu.
func (k *keeper) pace(now time.Duration) time.Duration {
	if now < k.busyUntil || slices.ContainsFunc(k.followers, func(f *follower) bool { return f.recorder != nil }) {
		return busyPace
	}
	return calmPace
}

// untilNext is the wait for the next multiple of a period. So all loops wake the
// process at the same moment, and waking is most of what they cost.
func untilNext(period, now time.Duration) time.Duration { return period - now%period }

// beBusy quickens the pace for a while. The caller holds mu.
func (k *keeper) beBusy(d time.Duration) {
	now := k.world.Uptime()
	if now >= k.busyUntil {
		nudge(k.paceChanged)
	}
	k.busyUntil = max(k.busyUntil, now+d)
}

// beat lets time pass, asks for readings and sends heartbeats. It waits for no
// sensor, so when it is late the whole process was.
func (k *keeper) beat(ctx context.Context) {
	for {
		k.mu.Lock()
		k.readHolds()
		now := k.world.Uptime()
		period := k.pace(now)
		k.watchedUntil = now + period + slack
		for _, f := range k.followers {
			nudge(f.beat)
		}
		k.mu.Unlock()
		if k.world.Tend != nil {
			k.world.Tend()
		}
		select {
		case <-ctx.Done():
			return
		case <-k.world.Continued: // The stop may have been too brief for the clock to show.
			k.emit(gate.Gap{})
		case <-k.paceChanged:
		case <-time.After(untilNext(period, now)):
		}
		k.sensors.readAgain()
	}
}
