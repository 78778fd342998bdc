package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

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

func (p pendingAction) isDone() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// add starts run, which carries out a, and returns the command that yields its answer.
func (q *queue) add(a model.Action, run func() tea.Msg) tea.Cmd {
	q.pending = slices.DeleteFunc(q.pending, pendingAction.isDone)
	earlier, done := slices.Clone(q.pending), make(chan struct{})
	q.pending = append(q.pending, pendingAction{a, done})
	var answer tea.Msg
	crash.Go(func() {
		for _, p := range earlier {
			if mustFollow(a, p.Action) {
				<-p.done
			}
		}
		answer = run()
		close(done)
	})
	return func() tea.Msg {
		<-done
		return answer
	}
}

func (q *queue) wait() {
	for _, p := range q.pending {
		<-p.done
	}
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
