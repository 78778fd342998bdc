package core

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"interlock/model"
	"interlock/model/consent"
)

const (
	// rescanEvery is the safety net under the events.
	rescanEvery = 20 * time.Second
	// rescanBlind replaces it while some of the watchlist goes unwatched.
	rescanBlind = 2 * time.Second
	// probeEvery is for sockets whose process is unknown: their listener dies
	// without any event.
	probeEvery = time.Second
	// settle lets a burst of events count as one.
	settle = 2 * time.Millisecond
)

// Watch calls emit with a Snapshot now and after each change, until ctx ends.
func (c *Core) Watch(ctx context.Context, w Watcher, emit func(model.Snapshot)) {
	var last model.Snapshot
	c.follow(ctx, w, func(r *reading, blind error) bool {
		var extra []model.Problem
		if blind != nil {
			extra = append(extra, model.WatchFailing.New("", fmt.Sprintf("changes cannot be watched: %v", blind)))
		}
		if s := r.snapshot(extra...); !reflect.DeepEqual(s, last) {
			last = s
			emit(s)
		}
		return true
	})
}

// WatchSessions is Watch for the sessions alone. It also calls emit at each
// rescan, so that a caller which failed to act gets another turn.
func (c *Core) WatchSessions(ctx context.Context, w Watcher, emit func([]model.Session)) {
	c.follow(ctx, w, func(r *reading, _ error) bool {
		emit(r.sessionRows())
		return true
	})
}

// WatchCaller calls emit with whether the calling session is
// armed, now and whenever that may have changed. It returns when ctx ends, or
// with the reason when the session does.
func (c *Core) WatchCaller(ctx context.Context, w Watcher, emit func(armed bool)) (ended consent.Reason) {
	var first *session
	var owner consent.Process
	c.follow(ctx, w, func(r *reading, _ error) bool {
		s, err := r.calling()
		if err != nil {
			ended = consent.NoEvidence
			return false
		}
		if first == nil {
			first = s
			if s.key.Headless() {
				pid, _ := c.ownerPID(s, 0)
				if s.decision.OwnerReason == consent.Running && s.decision.InForce() {
					pid = s.evidence.File.Record.PID
				}
				owner = r.process(pid)
			}
		}
		life, was, now := s.evidence.Session(), first.evidence.Socket, s.evidence.Socket
		switch {
		case s.key.Headless():
			life = consent.JudgeProcess(r.process(owner.PID), owner.Start)
		case was.Exists() && now.Exists() && (was.Ino != now.Ino || was.Dev != now.Dev):
			life = consent.OtherSocket
		}
		if life.Owner() == consent.Dead {
			ended = life
			return false
		}
		emit(s.decision.Armed())
		return true
	})
	return ended
}

// follow calls look with a reading that is kept current, until look returns
// false or ctx ends. blind says why events cannot be relied on.
func (c *Core) follow(ctx context.Context, w Watcher, look func(r *reading, blind error) bool) {
	rescan := func() (*reading, time.Time) {
		r := c.read()
		r.wake = w.Wake
		return r, r.now
	}
	r, scanned := rescan()
	var blind error
	for look(r, blind) {
		was := blind
		if blind = w.Watch(r.watchlist()); (blind == nil) != (was == nil) {
			continue
		}
		every := rescanEvery
		if blind != nil {
			every = rescanBlind
		}
		// Never longer than one period, whatever the clock did.
		changes, ok := r.await(ctx, w, min(every-c.w.Now().Sub(scanned), every))
		switch {
		case !ok:
			return
		case changes.Lost:
			r, scanned = rescan()
		default:
			r.forget(changes)
		}
	}
}

// await blocks until something may have changed. When the rescan is due it
// reports everything as lost.
func (r *reading) await(ctx context.Context, w Watcher, untilRescan time.Duration) (model.Changes, bool) {
	if untilRescan <= 0 {
		return model.Changes{Lost: true}, ctx.Err() == nil
	}
	rescan := time.After(untilRescan)
	var due, probe <-chan time.Time
	if !r.due.IsZero() {
		due = time.After(r.due.Sub(r.w.Now()))
	}
	unowned := r.unownedSockets()
	if len(unowned) > 0 {
		probe = time.Tick(probeEvery)
	}
	for {
		select {
		case <-ctx.Done():
			return model.Changes{}, false
		case <-rescan:
			return model.Changes{Lost: true}, true
		case <-due:
			return model.Changes{}, true
		case <-w.Ready():
			time.Sleep(settle)
			return w.Take(), true
		case <-probe:
			if changed := r.reprobe(unowned); len(changed) > 0 {
				return model.Changes{Paths: changed}, true
			}
		}
	}
}

func (r *reading) unownedSockets() (paths []string) {
	owned := make(map[string]bool, len(r.owned))
	for _, path := range r.owned {
		owned[path] = true
	}
	for path, node := range r.sockets {
		if node.Node == consent.NodeListening && !owned[path] {
			paths = append(paths, path)
		}
	}
	return paths
}

func (r *reading) reprobe(paths []string) (changed []string) {
	for _, path := range paths {
		if r.w.Processes.Socket(path) != r.sockets[path] {
			changed = append(changed, path)
		}
	}
	return changed
}
