package core

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/evidence"
)

const (
	// rescanEvery is the safety net under the events.
	rescanEvery = 30 * time.Second
	// rescanBlind replaces it while some of the watchlist goes unwatched.
	rescanBlind = 2 * time.Second
	// burstTime lets a burst of events count as one.
	burstTime = 2 * time.Millisecond
)

// Watch calls emit with a Snapshot now and after each change, until ctx ends.
func (c *Core) Watch(ctx context.Context, w Watcher, emit func(model.Snapshot)) {
	var last model.Snapshot
	c.follow(ctx, w, func(r *reader, watchErr error) bool {
		var extra []model.Problem
		if watchErr != nil {
			extra = append(extra, model.WatchFailing.New("", fmt.Sprintf("changes cannot be watched: %v", watchErr)))
		}
		s, complete := pass(r, func() model.Snapshot { return r.snapshot(extra...) })
		if !complete {
			if last.Schema == 0 {
				return true
			}
			// The gate waits for nothing. The rest follows within the deadline.
			capture := s.Capture
			s = last
			s.Capture = capture
		}
		if !reflect.DeepEqual(s, last) {
			last = s
			emit(s)
		}
		return true
	})
}

// WatchSessions is Watch for the sessions alone. It also calls emit at each
// rescan, so that a caller which failed to act gets another turn.
func (c *Core) WatchSessions(ctx context.Context, w Watcher, emit func([]model.Session)) {
	c.follow(ctx, w, func(r *reader, _ error) bool {
		if rows, complete := pass(r, r.sessionRows); complete {
			emit(rows)
		}
		return true
	})
}

// WatchCaller calls emit with whether the calling session is armed, now and
// whenever that may have changed. It returns when ctx ends, or with the reason
// when the session does.
func (c *Core) WatchCaller(ctx context.Context, w Watcher, emit func(armed bool)) (ended consent.Reason) {
	first, err := c.newReader().calling()
	if err != nil {
		return consent.NoEvidence
	}
	owner := c.headlessOwner(first)
	c.follow(ctx, w, func(r *reader, _ error) bool {
		var life consent.Reason
		armed, complete := pass(r, func() bool {
			s, _ := r.calling() // It depends only on the caller, so it cannot fail now.
			life = r.lifeSince(first, s, owner)
			return s.decision.Armed()
		})
		if complete && life.Owner() == consent.Dead {
			ended = life
			return false
		}
		emit(armed && complete)
		return true
	})
	return ended
}

// headlessOwner is the process with which a calling session without a socket ends.
func (c *Core) headlessOwner(s *session) consent.Process {
	if s.decision.OwnerReason == consent.Running && s.decision.InForce() {
		return c.w.Processes.Process(s.evidence.File.Record.PID)
	}
	return c.w.Processes.Process(c.ownerOf(s, 0).pid)
}

// lifeSince judges whether the calling session is still the one that it was at first.
func (r *reader) lifeSince(first, s *session, owner consent.Process) consent.Reason {
	was, now := first.evidence.Socket, s.evidence.Socket
	switch {
	case s.key.Headless():
		return consent.JudgeProcess(r.process(owner.PID), owner.Start)
	case was.Exists() && now.Exists() && (was.Ino != now.Ino || was.Dev != now.Dev):
		return consent.OtherSocket
	}
	return s.evidence.Session()
}

// pass calls look on a live view's cache. Unless it is complete, its result
// rests on a read that is still under way, and another pass follows.
func pass[V any](r *reader, look func() V) (result V, complete bool) {
	r.probes.reset()
	complete = r.cache.Pass(r.w.Now(), func() { result = look() })
	return result, complete
}

// follow calls look with a reader that is kept current, until look returns
// false or ctx ends. watchErr says why events cannot be relied on.
func (c *Core) follow(ctx context.Context, w Watcher, look func(r *reader, watchErr error) bool) {
	r, scannedAt := c.readerOn(evidence.NewLive(c.w.Reads, w.Wake)), c.w.Now()
	r.probes.lastAt, r.probes.allAt = scannedAt, scannedAt
	var watchErr error
	var pace pacer
	for look(r, watchErr) {
		wasFailing := watchErr != nil
		watchErr = w.Watch(r.cache.Watchlist())
		if (watchErr != nil) != wasFailing {
			continue
		}
		every := rescanEvery
		if watchErr != nil {
			every = rescanBlind
		}
		// The wait is never longer than one period, whatever the clock did.
		changes, ok := r.awaitChanges(ctx, w, &pace, min(every-c.w.Now().Sub(scannedAt), every))
		if !ok {
			return
		}
		if changes.Lost {
			scannedAt = c.w.Now()
			clear(r.socketOwners)
		}
		for _, pid := range changes.Exited {
			changes.Paths = append(changes.Paths, r.socketOwners[pid])
			delete(r.socketOwners, pid)
		}
		r.cache.Forget(pace.release(changes))
	}
}

// awaitChanges blocks until something may have changed. When the rescan is due
// it reports everything as lost.
func (r *reader) awaitChanges(ctx context.Context, w Watcher, pace *pacer, untilRescan time.Duration) (model.Changes, bool) {
	if untilRescan <= 0 {
		return model.Changes{Lost: true}, ctx.Err() == nil
	}
	rescan := time.After(untilRescan)
	var due <-chan time.Time
	if at := r.cache.Due(); !at.IsZero() {
		due = time.After(at.Sub(r.w.Now()))
	}
	probe := r.probes.due(r.w.Now())
	for {
		select {
		case <-ctx.Done():
			return model.Changes{}, false
		case <-rescan:
			return model.Changes{Lost: true}, true
		case <-due:
			return model.Changes{}, true
		case <-w.Ready():
			changes := w.Take()
			if r.cache.OnlyGrowth(changes) && pace.hold(changes.Paths) {
				continue
			}
			time.Sleep(burstTime)
			return mergeChanges(changes, w.Take()), true
		case <-pace.rested:
			if pace.rest() {
				return model.Changes{}, true
			}
		case <-probe:
			if changes := r.probe(); len(changes.Paths)+len(changes.Exited) > 0 {
				return changes, true
			}
			probe = r.probes.due(r.w.Now())
		}
	}
}
