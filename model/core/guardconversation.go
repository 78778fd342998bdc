package core

// This file is what the guard does for a conversation as a whole, whichever process has it.

import (
	"errors"

	"interlock/model/consent"
	"interlock/model/guard"
)

// hearConversation records a tool call. At a prompt, and at its first run in a process, it also
// takes over the halt and the disarm that have come with the conversation.
func (r *guardRun) hearConversation() {
	var isSettled bool
	err := r.updateHeard(func(heard *guard.Heard) {
		isSettled = heard.Settled == r.owner.Process
		if r.request.Hook == guard.AtTool {
			heard.Hear(r.call.ID, r.owner.PID, r.w.Now())
		}
	})
	r.isUnrecorded = err != nil && r.request.Hook == guard.AtTool
	r.addThreadHalts()
	if isSettled && r.request.Hook != guard.AtPrompt {
		return
	}
	if !isSettled {
		r.prepareState()
	}
	if r.settleOwn() && !isSettled {
		_ = r.updateHeard(func(heard *guard.Heard) { heard.Settled = r.owner.Process }) // Without that the next run looks again.
	}
}

func (r *guardRun) updateHeard(change func(*guard.Heard)) error {
	if r.w.Guard.Heard == nil || r.call.Conversation == "" {
		return errors.New("the conversation has no record")
	}
	return r.opts.Write("record a call", func() error { return r.w.Guard.Heard.Update(r.call.Conversation, change) })
}

// settleOwn reports whether nothing is left to look for.
func (r *guardRun) settleOwn() bool {
	if r.conversations() == nil || (r.agent.Guard.MovedTo == nil && r.agent.Guard.ForkedFrom == nil) {
		return true
	}
	s := r.ownSession()
	if s.entry.ParkedJob != "" {
		return true // It has passed its conversation on.
	}
	left := r.settle(s)
	for _, from := range left.from {
		r.otherOwners = append(r.otherOwners, from.Owner)
	}
	return r.recordConversation(s, "") == nil && len(left.from) == 0 && left.doubt == nil
}

// ownSession goes by the hook's input and environment where the registry cannot be read.
func (r *guardRun) ownSession() *session {
	fresh, s, err := r.findAfresh()
	if err == nil && s.entry != nil {
		return s
	}
	env := r.agent.Environment
	return fresh.sessionOf(r.agent, &consent.Registration{
		PID: r.owner.PID, ProcStart: r.owner.Start, SessionID: r.call.Conversation, Socket: env.Socket, Cwd: env.Project, Job: env.Job, Profile: env.Profile,
	})
}

// addThreadHalts is for a hook that could not find its thread. It obeys the halt of the one that
// its input names, and if that names none, those of all that may be meant.
func (r *guardRun) addThreadHalts() {
	if r.agent.Guard.ThreadOf == nil || r.owner.Thread != "" {
		return
	}
	if r.call.Conversation != "" {
		r.otherOwners = append(r.otherOwners, guard.Owner{Thread: r.call.Conversation})
		return
	}
	threads, _ := r.w.Guard.Halts.Threads() // A folder that cannot be read holds the call by itself.
	for _, thread := range threads {
		owner := guard.Owner{Thread: thread}
		if halt := r.w.Guard.Halts.Read(owner); halt != nil && (halt.Owner.Process == r.owner.Process || r.agent.Guard.Judging.keeps(thread)) {
			r.otherOwners = append(r.otherOwners, owner)
		}
	}
}
