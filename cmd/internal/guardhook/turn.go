package guardhook

import (
	"time"

	"interlock/model/core"
	"interlock/model/guard"
)

// turnAgent is an agent that records only the origin of a whole turn, and that cannot
// ask the person. Its sessions are threads.
type turnAgent interface {
	TurnOrigin(call guard.Call, pid int) guard.TurnOrigin
	ThreadLives(id string) bool
}

// judgePromptByTurn takes only the first prompt of a pushed turn for the push. A later
// one has the same turn, and was typed while that ran.
func (r *run) judgePromptByTurn(agent turnAgent, before guard.Memory) (push guard.Push, s core.Guarded, refused bool) {
	if r.call.Subagent != "" || r.call.TurnID == "" {
		return push, s, false
	}
	origin := r.turnOrigin(agent)
	if origin.Kind == guard.Typed || origin.Prompts > 0 || before.TurnID == r.call.TurnID {
		r.remember(func(m *guard.Memory) { m.TypedInto, m.UntoldAt = r.call.TurnID, time.Time{} })
		return push, s, false
	}
	if origin.Kind != guard.Pushed || r.memoryErr != nil { // Without a memory, this may not be the first.
		return push, s, false
	}
	s = r.session()
	return origin.Push, s, guard.Decide(guard.Pusher, s.Standing, false) == guard.Refuse
}

// judgeByTurn applies the guard's table to a tool call.
func (r *run) judgeByTurn(agent turnAgent) (answer guard.Answer, tookTime bool) {
	r.remember(func(*guard.Memory) {})
	if r.call.TurnID != "" && r.call.TurnID == r.memory.TypedInto {
		return guard.Answer{}, false
	}
	origin := r.turnOrigin(agent)
	speaker := origin.Speaker(r.memory.TypedInto)
	if speaker == guard.Person {
		return guard.Answer{}, true
	}
	return r.answerUnasked(speaker, origin.Push, r.session()), true
}

// turnOrigin keeps a turn pushed that was once known to be, whatever becomes of its record.
func (r *run) turnOrigin(agent turnAgent) guard.TurnOrigin {
	origin := agent.TurnOrigin(r.call, r.owner.PID)
	switch {
	case origin.Kind == guard.Pushed:
		r.remember(func(m *guard.Memory) { m.PushedTurn = origin })
	case origin.Kind == guard.UnknownOrigin && origin.Root != "" && origin.Root == r.memory.PushedTurn.Root:
		return r.memory.PushedTurn
	}
	return origin
}
