package core

import (
	"strings"
	"time"

	"interlock/model"
	"interlock/model/guard"
)

const (
	// proofTimeout is how long the agent's files get to show whether a prompt was typed.
	proofTimeout = 300 * time.Millisecond
	// typedWithin is how recent the person's typing must be to be this prompt.
	typedWithin = 10 * time.Second
	// hookStartsWithin is how recent it must be to vouch for a prompt that nothing else records.
	hookStartsWithin = time.Second
)

// hearPrompt refuses only with proof that the person has not typed the prompt.
func (j ByMessage) hearPrompt(r *guardRun) (_ guard.Answer, before guard.Memory) {
	r.remember(func(m *guard.Memory) {
		before = *m
		m.Expect(r.call.TurnID) // The next tool call waits for the transcript.
		m.PromptedAt, _ = j.PromptedAt(r.owner.PID)
		m.PromptHeardAt = r.w.Now().UnixMilli()
		m.Launch, m.SlashCommand = j.Launch(r.owner.PID), strings.HasPrefix(r.call.Prompt, "/")
	})
	speech := j.speechByClues(r, before)
	push, looksPushed := j.LooksPushed(r.call)
	// A caller types nothing, so without a transcript the clues are all the proof that there will be.
	byClues := r.memory.Unrecorded() && r.memory.Launch.Prompts != guard.Keyboard
	if byClues {
		push, looksPushed = speech.Push, speech.Kind == guard.Pushed
	}
	if looksPushed {
		if s := r.session(); !s.Takes(push) && (byClues || j.provenPushed(r, before)) {
			return r.refuse(push, s), before
		}
	}
	r.remember(func(m *guard.Memory) {
		m.MessagesDue++
		m.Prompts.Hear(speech)
		if speech.Kind == guard.Typed {
			m.Count.Typed()
		}
	})
	return guard.Answer{}, before
}

// speechByClues says who has given the prompt, as far as that can be told without a transcript.
func (j ByMessage) speechByClues(r *guardRun, before guard.Memory) guard.Speech {
	source := r.memory.Launch.Prompts
	clues := guard.PromptClues{ByText: j.SpeechByText(r.call), First: before.TurnID == "", MidTurn: r.call.TurnID == before.TurnID}
	since := max(before.TypingSpentUpTo(), r.w.Now().Add(-hookStartsWithin).UnixMilli())
	switch {
	case source == guard.OnePrompt && clues.First:
		clues.GuardCameLate = j.StartedBeforeGuard(r.owner.PID)
	case source == guard.Keyboard && r.memory.Unrecorded() && clues.ByText.Kind != guard.OwnWork:
		clues.JustTyped = r.poll(proofTimeout, func() bool {
			at, _ := j.PromptedAt(r.owner.PID)
			return at > since
		})
	case source == guard.Keyboard:
		clues.JustTyped = r.memory.PromptedAt > since
	}
	return source.Speech(clues)
}

// provenPushed reports whether the person cannot have typed this prompt. Without
// proof it is let in, and judged at its first tool call.
func (j ByMessage) provenPushed(r *guardRun, before guard.Memory) bool {
	digest := model.Digest(r.call.Prompt)
	if before.LetIn == digest {
		return false // It was typed during the last turn, and now begins its own.
	}
	var reading guard.Reading
	_, _ = j.ReadTurn(r.call, &reading)
	if r.call.TurnID != before.TurnID && r.call.TurnID != reading.SeenTurnID {
		return !r.poll(proofTimeout, func() bool {
			at, known := j.PromptedAt(r.owner.PID)
			return !known || (at != before.PromptedAt && r.w.Now().Sub(time.UnixMilli(at)) < typedWithin)
		})
	}
	if r.poll(proofTimeout, func() bool { return j.Queued(r.call) }) {
		return true
	}
	r.remember(func(m *guard.Memory) { m.LetIn = digest })
	return false
}
