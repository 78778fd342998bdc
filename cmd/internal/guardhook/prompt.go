package guardhook

import (
	"cmp"
	"strings"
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
	// hookStartsWithin is how recent it must be to vouch for a prompt that nothing else records.
	hookStartsWithin = time.Second
)

// atPrompt drops a push that can be recognised, and tells the person of a halt.
func (r *run) atPrompt() guard.Answer {
	var before guard.Memory
	r.remember(func(m *guard.Memory) {
		before = *m
		if r.transcripts != nil {
			m.Expect(r.call.TurnID) // The next tool call waits for the transcript.
			m.PromptedAt, _ = r.transcripts.PromptedAt(r.owner.PID)
			m.PromptHeardAt = time.Now().UnixMilli()
			m.Launch, m.SlashCommand = r.transcripts.Launch(r.owner.PID), strings.HasPrefix(r.call.Prompt, "/")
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
	speech := r.speechByClues(before)
	push, looksPushed := r.transcripts.LooksPushed(r.call)
	// A caller types nothing, so without a transcript the clues are all the proof that there will be.
	byClues := r.memory.Unrecorded() && r.memory.Launch.Prompts != guard.Keyboard
	if byClues {
		push, looksPushed = speech.Push, speech.Kind == guard.Pushed
	}
	if looksPushed {
		s = r.session()
		refused = guard.Decide(guard.Pusher, s.Standing, false) == guard.Refuse && (byClues || r.provenPushed(before))
	}
	if !refused {
		r.remember(func(m *guard.Memory) {
			m.MessagesDue++
			m.Prompts.Hear(speech)
		})
	}
	return push, s, refused
}

// speechByClues says who has given the prompt, as far as that can be told without a transcript.
func (r *run) speechByClues(before guard.Memory) guard.Speech {
	source := r.memory.Launch.Prompts
	clues := guard.PromptClues{ByText: r.transcripts.SpeechByText(r.call), First: before.TurnID == "", MidTurn: r.call.TurnID == before.TurnID}
	since := max(before.TypingSpentUpTo(), time.Now().Add(-hookStartsWithin).UnixMilli())
	switch {
	case source == guard.OnePrompt && clues.First:
		clues.GuardCameLate = r.transcripts.StartedBeforeGuard(r.owner.PID)
	case source == guard.Keyboard && r.memory.Unrecorded() && clues.ByText.Kind != guard.OwnWork:
		clues.JustTyped = poll(proofPatience, func() bool {
			at, _ := r.transcripts.PromptedAt(r.owner.PID)
			return at > since
		})
	case source == guard.Keyboard:
		clues.JustTyped = r.memory.PromptedAt > since
	}
	return source.Speech(clues)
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
