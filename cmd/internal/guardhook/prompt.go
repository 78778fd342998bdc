package guardhook

import (
	"cmp"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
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

// atPrompt drops a push that can be recognised, and tells the person of a halt.
func (r *run) atPrompt() guard.Answer {
	var before guard.Memory
	r.remember(func(m *guard.Memory) {
		before = *m
		if r.transcripts != nil {
			m.Expect(r.call.TurnID) // The next tool call waits for the transcript.
			m.PromptedAt, _ = r.transcripts.PromptedAt(r.owner.PID)
		} else if r.call.Subagent == "" {
			m.TurnID = cmp.Or(r.call.TurnID, "a prompt")
		}
	})
	if before.TurnID == "" {
		r.forgetEnded()
	}
	if push, s, refused := r.judgePrompt(before); refused {
		return r.refuse(push, s)
	}
	if cause := r.haltCause(); cause != "" {
		return guard.Answer{ToPerson: "this session's tools wait, because " + cause + "."}
	}
	if r.memoryErr != nil {
		return guard.Answer{ToPerson: "the guard works, but slowly and unseen by the console, because " + text.Clean(r.memoryErr.Error()) + ". Run `interlock doctor`."}
	}
	return guard.Answer{}
}

// forgetEnded clears away what ended sessions have left. It is done once in a session.
func (r *run) forgetEnded() {
	turns, hasThreads := r.agent.(turnAgent)
	r.place.GuardMemory().ForgetOwners(r.owner.PIDDomain, func(pid int, thread string) bool {
		if hasThreads && pid == r.owner.PID && thread != "" {
			return turns.ThreadLives(thread)
		}
		return procs.System{}.Process(pid).Life != consent.LifeGone
	})
}

// judgePrompt refuses only with proof that the person has not typed the prompt.
func (r *run) judgePrompt(before guard.Memory) (push guard.Push, s core.Guarded, refused bool) {
	if turns, ok := r.agent.(turnAgent); ok {
		return r.judgePromptByTurn(turns, before)
	}
	if r.transcripts == nil {
		return push, s, false
	}
	push, looksPushed := r.transcripts.LooksPushed(r.call)
	if !looksPushed {
		return push, s, false
	}
	s = r.session()
	return push, s, guard.Decide(guard.Pusher, s.Standing, false) == guard.Refuse && r.provenPushed(before)
}

// provenPushed reports whether the person cannot have typed this prompt. Without
// proof it is let in, and judged at its first tool call.
func (r *run) provenPushed(before guard.Memory) bool {
	digest := model.Digest(r.call.Prompt)
	if before.LetIn == digest {
		return false // It was typed during the last turn, and now begins its own.
	}
	var reading guard.Reading
	_, _ = r.transcripts.ReadTurn(r.call, &reading)
	if r.call.TurnID != before.TurnID && r.call.TurnID != reading.SeenTurnID {
		return !poll(proofPatience, func() bool {
			at, known := r.transcripts.PromptedAt(r.owner.PID)
			return !known || (at != before.PromptedAt && time.Since(time.UnixMilli(at)) < typedWithin)
		})
	}
	if poll(proofPatience, func() bool { return r.transcripts.Queued(r.call) }) {
		return true
	}
	r.remember(func(m *guard.Memory) { m.LetIn = digest })
	return false
}
