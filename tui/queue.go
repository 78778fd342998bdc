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
			if a.MustFollow(p.Action) {
				<-p.done
			}
		}
		run()
		close(done)
	})
	return done
}
