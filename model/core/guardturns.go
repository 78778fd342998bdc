package core

import (
	"time"

	"interlock/model/guard"
)

// ByTurn is the Judging of an agent that records only the origin of a whole turn, and that
// cannot ask the person. Its sessions are threads. Every field must be set.
type ByTurn struct {
	TurnOrigin  func(call guard.Call, pid int) guard.TurnOrigin
	ThreadLives func(id string) bool
}

func (j ByTurn) keeps(thread string) bool { return j.ThreadLives(thread) }
func (ByTurn) awaitTyping(*guardRun)      {}
func (ByTurn) prepare(*guardRun)          {}

// hearPrompt takes only the first prompt of a pushed turn for the push. A later one has the
// same turn, and was typed while that ran.
func (j ByTurn) hearPrompt(r *guardRun) (answer guard.Answer, before guard.Memory) {
	before = r.noteTurn()
	if r.call.Subagent != "" || r.call.TurnID == "" {
		return answer, before
	}
	switch origin := j.origin(r); {
	case origin.Kind == guard.Typed || origin.Prompts > 0 || before.TurnID == r.call.TurnID:
		r.remember(func(m *guard.Memory) {
			m.TypedInto, m.UntoldAt = r.call.TurnID, time.Time{}
			m.Count.Typed()
		})
	case origin.Kind == guard.Pushed && r.memoryErr == nil: // Without a memory, this may not be the first.
		if s := r.session(); !s.Takes(origin.Push) {
			answer = r.refuse(origin.Push, s)
		}
	}
	return answer, before
}

func (j ByTurn) judgeCall(r *guardRun) (answer guard.Answer, tookTime bool) {
	r.remember(func(*guard.Memory) {})
	if r.call.TurnID != "" && r.call.TurnID == r.memory.TypedInto {
		return guard.Answer{}, false
	}
	origin := j.origin(r)
	speaker := origin.Speaker(r.memory.TypedInto)
	if speaker == guard.Person {
		return guard.Answer{}, true
	}
	s := r.session()
	if speaker == guard.Pusher && s.Takes(origin.Push) {
		return guard.Answer{}, true
	}
	return r.answerUnasked(speaker, origin.Push, s), true
}

// origin keeps a turn pushed that was once known to be, whatever becomes of its record.
func (j ByTurn) origin(r *guardRun) guard.TurnOrigin {
	origin := j.TurnOrigin(r.call, r.owner.PID)
	switch {
	case origin.Kind == guard.Pushed:
		r.remember(func(m *guard.Memory) { m.PushedTurn = origin })
	case origin.Kind == guard.UnknownOrigin && origin.Root != "" && origin.Root == r.memory.PushedTurn.Root:
		return r.memory.PushedTurn
	}
	return origin
}
