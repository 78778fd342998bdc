// Package lockers is the sensor that looks for screen lockers among the user's
// processes, and learns how they end. The same search finds recorders that run
// outside the gate.
package lockers

import (
	"context"
	"slices"
	"sync"
	"time"

	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/logind"
	"interlock/sources/procs"
	"interlock/sources/sensor"
)

// statusPatience is how long a locker's status may take to show. The kernel tells it
// only once the locker's parent has collected it.
const statusPatience = 2 * time.Second

// NeedsWayland reports whether a locker runs only on Wayland, whatever logind calls the session.
func NeedsWayland(name string) bool {
	return procs.HasName([]string{"swaylock", "hyprlock", "gtklock", "waylock"}, name)
}

type lockers struct {
	keeper  sensor.Keeper
	getenv  func(string) string
	session func(context.Context) logind.Desktop

	mu      sync.Mutex
	scanner procs.Scanner
	sight   sight
	starts  startWatch
	// running count until they exit, whatever the config says meanwhile.
	running []*locker
	// since is when the first of them was seen.
	since time.Duration
	// hasLooked is set after the first search.
	hasLooked bool
}

// locker is a process that has been seen running.
type locker struct {
	consent.Process
	exit *exitWatch
	// seenAt is when it was first found, and goneAt when it was first missed.
	seenAt, goneAt time.Duration
	// parent is set while that is a locker too.
	parent *locker
}

// Sensor makes the sensor. session waits at most until logind has been asked once.
func Sensor(keeper sensor.Keeper, getenv func(string) string, session func(context.Context) logind.Desktop) sensor.Sensor {
	return &lockers{keeper: keeper, getenv: getenv, session: session}
}

// SeesCrashes reports whether this kernel tells how a process ended that is not our child.
func SeesCrashes() bool { return kernelTellsExits() }

func (*lockers) Describe() []gate.Sensor {
	return []gate.Sensor{{
		ID: gate.SourceLockers, Kind: gate.LockSensor,
		About: "The locker processes named in config.toml. While one runs, the screen counts as locked. On Wayland it also does after one has crashed.",
	}}
}

func (l *lockers) Read(ctx context.Context, request sensor.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	configured, recorders := request.Config.Processes.Lockers, request.Config.Processes.Recorders
	if !l.keeper.Probing {
		l.starts.watch(configured, l.getenv, request.Thorough, l.keeper.ReadAgain)
	}
	found, err := l.search(configured, recorders, request.Thorough || l.starts.isRecent())
	if err != nil {
		l.keeper.Emit(gate.Opinion{Source: gate.SourceLockers, Failure: gate.Unavailable})
		return
	}
	onWayland := func() bool { return l.session(ctx).Type == "wayland" }
	l.judgeEndings(onWayland)
	if !l.hasLooked && len(l.running) == 0 && onWayland() && kernelTellsExits() {
		l.keeper.Emit(gate.LockerEnded{Source: gate.SourceLockers, How: gate.EndedUnseen})
	}
	l.hasLooked = true

	opinion := gate.Opinion{Source: gate.SourceLockers, Says: gate.SaysUnlocked}
	switch {
	case len(l.running) > 0:
		opinion.Says = gate.SaysLocked
	case len(configured) > 0 && l.sight.isBlind(l.getenv):
		opinion.Says, opinion.Failure = gate.Doubts, gate.ProcessesHidden
	}
	l.keeper.Emit(opinion)
	l.keeper.NotGated(procs.System{}.NotGated(found, recorders))
}

// search brings running up to date, and returns all that it found.
func (l *lockers) search(configured, recorders []string, thorough bool) ([]consent.Process, error) {
	names := slices.Clone(configured)
	for _, known := range l.running {
		names = append(names, known.Name)
	}
	l.scanner.SetUID = names
	found, err := l.scanner.Scan(slices.Concat(names, recorders), thorough)
	if err == nil && l.takeIn(found, names) {
		// A locker that forks and exits, as `swaylock -f` does, can slip through one search.
		found, err = l.scanner.Scan(slices.Concat(names, recorders), true)
		if err == nil {
			l.takeIn(found, names)
		}
	}
	return found, err
}

// takeIn reports whether any locker has just gone.
func (l *lockers) takeIn(found []consent.Process, names []string) (anyGone bool) {
	now := clock.Uptime()
	l.running = slices.DeleteFunc(l.running, func(known *locker) bool {
		if known.goneAt != 0 || slices.ContainsFunc(found, known.is) {
			return false
		}
		// Under another name, a locker's child is a helper, and any other is a wrapper
		// script that has become the real locker.
		p := procs.System{}.Process(known.PID)
		renamed := p.Life == consent.LifeRunning && known.is(p)
		if renamed && known.parent != nil && known.parent.PID == p.Parent {
			known.exit.close()
			return true
		}
		if !renamed {
			known.goneAt, anyGone = now, true
		}
		return false
	})
	for _, p := range found {
		isKnown := slices.ContainsFunc(l.running, func(known *locker) bool { return known.is(p) })
		if isKnown || !procs.HasName(names, p.Name) {
			continue
		}
		exit, runs := watchExit(p.PID, l.keeper.ReadAgain)
		if !runs {
			anyGone = true
			continue
		}
		if len(l.running) == 0 {
			l.since = now
		}
		l.running = append(l.running, &locker{Process: p, exit: exit, seenAt: now})
	}
	for _, p := range found {
		if known := l.find(p.PID); known != nil {
			known.parent = l.find(p.Parent)
		}
	}
	return anyGone
}

func (k *locker) is(p consent.Process) bool { return k.PID == p.PID && k.Start == p.Start }

func (l *lockers) find(pid int) *locker {
	for _, known := range l.running {
		if known.PID == pid {
			return known
		}
	}
	return nil
}

// isHelper reports whether a locker's child has answered to it, as PAM's does with
// its exit status. A parent that was gone at once has only forked the real locker.
func (k *locker) isHelper() bool {
	const shortestLock = time.Second
	return k.parent != nil && (k.parent.goneAt == 0 || k.parent.goneAt-k.parent.seenAt >= shortestLock)
}

// judgeEndings drops the lockers that have gone, and tells the gate how they ended.
// An X server unlocks when its locker dies, but a Wayland compositor stays locked.
func (l *lockers) judgeEndings(onWayland func() bool) {
	now := clock.Uptime()
	var crashed, anyEnded bool
	allWell := true
	l.running = slices.DeleteFunc(l.running, func(k *locker) bool {
		if k.goneAt == 0 {
			return false
		}
		outcome := k.exit.outcome()
		if outcome == failed && k.isHelper() {
			outcome = succeeded
		}
		staysLocked := NeedsWayland(k.Name) || onWayland()
		if outcome == pending && staysLocked && now-k.goneAt < statusPatience {
			time.AfterFunc(5*time.Millisecond+(now-k.goneAt), l.keeper.ReadAgain)
			return false
		}
		k.exit.close()
		anyEnded, allWell = true, allWell && outcome == succeeded
		crashed = crashed || (staysLocked && outcome != succeeded && outcome != unknowable)
		return true
	})
	switch {
	case crashed:
		l.keeper.Emit(gate.LockerEnded{Source: gate.SourceLockers, How: gate.EndedBadly, Began: l.since, At: now})
	case anyEnded && allWell && len(l.running) == 0:
		l.keeper.Emit(gate.LockerEnded{Source: gate.SourceLockers, How: gate.EndedWell, Began: l.since, At: now})
	}
}

func (l *lockers) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.starts.close()
	for _, k := range l.running {
		k.exit.close()
	}
}

// outcome is what is known of how a process ended.
type outcome int

const (
	unknowable outcome = iota // This kernel does not tell.
	pending                   // It has not been collected yet.
	succeeded
	failed // It has exited with another status than 0.
	killed // A signal has ended it.
)
