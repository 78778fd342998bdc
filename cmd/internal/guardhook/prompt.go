package guardhook

import (
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/sources/procs"
)

const (
	// proofPatience is how long the agent's files get to show whether a prompt was typed.
	proofPatience = 300 * time.Millisecond
	// typedWithin is how recent the person's typing must be to be this prompt.
	typedWithin = 10 * time.Second
)

// atPrompt drops a push that can be recognised. Whatever else comes in, it has the
// next tool call wait for the transcript.
func (r *run) atPrompt() guard.Answer {
	var before guard.Memory
	promptedAt, _ := r.agent.PromptedAt(r.owner.PID)
	r.remember(func(m *guard.Memory) {
		before = *m
		m.Expect(r.call.TurnID)
		m.PromptedAt = promptedAt
	})
	if before.TurnID == "" { // Once in a session, what ended ones have left is cleared away.
		r.place.GuardMemory().Forget(r.owner.PIDDomain, func(pid int) bool { return procs.System{}.Process(pid).Life != consent.LifeGone })
	}
	if push, looksPushed := r.agent.LooksPushed(r.call); looksPushed {
		if s := r.session(); guard.Decide(guard.Pusher, s.Standing, false) == guard.Refuse && r.provenPushed(before) {
			return r.refuse(push, s)
		}
	}
	if cause := r.haltCause(); cause != "" {
		return guard.Answer{ToPerson: "this session's tools wait, because " + cause + "."}
	}
	if r.memoryErr != nil {
		return guard.Answer{ToPerson: "the guard works, but slowly and unseen by the console, because " + text.Clean(r.memoryErr.Error()) + ". Run `interlock doctor`."}
	}
	return guard.Answer{}
}

// provenPushed reports whether the person cannot have typed this prompt. Without
// proof it is let in, and judged at its first tool call.
func (r *run) provenPushed(before guard.Memory) bool {
	digest := model.Digest(r.call.Prompt)
	if before.LetIn == digest {
		return false // It was typed during the last turn, and now begins its own.
	}
	var reading guard.Reading
	_, _ = r.agent.ReadTurn(r.call, &reading)
	if r.call.TurnID != before.TurnID && r.call.TurnID != reading.SeenTurnID {
		return !poll(proofPatience, func() bool {
			at, known := r.agent.PromptedAt(r.owner.PID)
			return !known || (at != before.PromptedAt && time.Since(time.UnixMilli(at)) < typedWithin)
		})
	}
	if poll(proofPatience, func() bool { return r.agent.Queued(r.call) }) {
		return true
	}
	r.remember(func(m *guard.Memory) { m.LetIn = digest })
	return false
}
