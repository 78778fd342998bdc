package tui

import (
	"fmt"
	"runtime/debug"

	tea "charm.land/bubbletea/v2"
)

// queue runs tasks one after another, outside Bubble Tea, which would drop a
// command that is still waiting when the operator quits.
type queue struct {
	last chan struct{} // closed when the newest task has ended
}

// crashed carries a task's panic to Update, where the terminal gets restored.
type crashed string

func (q *queue) add(task func() tea.Msg) tea.Cmd {
	before, done := q.last, make(chan struct{})
	q.last = done
	var msg tea.Msg
	go func() {
		defer close(done)
		defer func() {
			if r := recover(); r != nil {
				msg = crashed(fmt.Sprintf("%v\n%s", r, debug.Stack()))
			}
		}()
		if before != nil {
			<-before
		}
		msg = task()
	}()
	return func() tea.Msg {
		<-done
		return msg
	}
}

func (q *queue) wait() {
	if q.last != nil {
		<-q.last
	}
}
