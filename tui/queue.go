package tui

import (
	"slices"

	"interlock/model"
	"interlock/model/crash"
)

// queue runs actions outside Bubble Tea, which would drop a command that is still
// waiting when the operator quits. An action waits only for the earlier ones whose
// order matters to it, so one that is stuck holds up no move toward safety.
type queue struct{ pending []pendingAction }

type pendingAction struct {
	model.Action
	done chan struct{}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// add starts run, which carries out a. The channel is closed when it has returned.
func (q *queue) add(a model.Action, run func()) <-chan struct{} {
	q.pending = slices.DeleteFunc(q.pending, func(p pendingAction) bool { return isClosed(p.done) })
	earlier, done := slices.Clone(q.pending), make(chan struct{})
	q.pending = append(q.pending, pendingAction{a, done})
	crash.Go(func() {
		for _, p := range earlier {
			if mustFollow(a, p.Action) {
				<-p.done
			}
		}
		run()
		close(done)
	})
	return done
}

// subject is what an action is about. Actions on different subjects commute.
type subject int

const (
	onSomethingElse subject = iota
	onSessions
	onHalts
	onCapture
	onLockdown
)

// classify says what a verb is about, and whether it can move toward permission.
func classify(verb model.Verb) (about subject, grants bool) {
	switch verb {
	case model.Arm, model.Reset, model.Reap, model.Disarm:
		return onSessions, verb != model.Disarm
	case model.Halt, model.Unhalt:
		return onHalts, verb == model.Unhalt
	case model.Pause, model.Resume:
		return onCapture, verb == model.Resume
	case model.Lockdown, model.ReleaseLockdown:
		return onLockdown, verb == model.ReleaseLockdown
	}
	return onSomethingElse, false
}

// mustFollow reports whether the result would differ if a overtook the earlier action.
func mustFollow(a, earlier model.Action) bool {
	about, grants := classify(a.Verb)
	earlierAbout, earlierGrants := classify(earlier.Verb)
	switch {
	case a.Host != earlier.Host:
		return false
	case about != earlierAbout:
		return grants && earlierAbout == onLockdown
	case !grants && !earlierGrants:
		return false
	}
	return len(a.Targets) == 0 || len(earlier.Targets) == 0 || slices.ContainsFunc(a.Targets, func(t model.Target) bool {
		return slices.ContainsFunc(earlier.Targets, func(other model.Target) bool { return other.Name == t.Name })
	})
}
