package core

import (
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/guard"
	"interlock/model/text"
)

const (
	// transcriptTimeout is how long a transcript may lag. As a rule it takes 100 ms.
	transcriptTimeout = 3 * time.Second
	// answerTimeout is how long the record of the person's yes may lag.
	answerTimeout = 300 * time.Millisecond
	keptQuestions = 8
)

// ByMessage is the Judging of an agent whose transcript records the origin of each message,
// and that can ask the person. Every field must be set.
type ByMessage struct {
	// ReadTurn brings a reading up to date, and reports whether the transcript holds one of
	// the awaited tool calls. HasGap reports whether a record is missing from it.
	ReadTurn func(call guard.Call, r *guard.Reading, awaited ...string) (bool, error)
	HasGap   func(*guard.Reading) bool
	// HearsUnannounced reports whether a message can come in without a run of the prompt hook.
	HearsUnannounced func(pid int) bool
	// Question says where the person's answer about a call will be recorded.
	Question func(guard.Call) guard.Question
	Approved func(guard.Question) bool

	// LooksPushed goes by a prompt's text. Queued and PromptedAt tell a push from a person
	// who has typed the same.
	LooksPushed func(guard.Call) (guard.Push, bool)
	Queued      func(guard.Call) bool
	PromptedAt  func(pid int) (unixMilli int64, known bool)

	// These are all that there is to go by in a session that keeps no transcript.
	Launch             func(pid int) guard.Launch
	SpeechByText       func(guard.Call) guard.Speech
	StartedBeforeGuard func(pid int) bool
}

func (ByMessage) keeps(string) bool { return true }

func (j ByMessage) prepare(r *guardRun) { _, _ = j.readTranscript(r, false, j.hearsUnannounced(r)) }

func (j ByMessage) awaitTyping(r *guardRun) {
	if r.call.Fault == "" && !r.memory.Unrecorded() {
		r.poll(transcriptTimeout, func() bool {
			current, _ := j.readTranscript(r, false, false)
			return current
		})
	}
}

// judgeCall goes by the origin that the transcript gives each message.
func (j ByMessage) judgeCall(r *guardRun) (answer guard.Answer, tookTime bool) {
	isMain := r.call.Subagent == ""
	unannounced := j.hearsUnannounced(r)
	current, err := j.readTranscript(r, unannounced, unannounced)
	if current && r.memory.Turn.Speaker() == guard.Person {
		return guard.Answer{}, false
	}
	if r.session().TakesPushes() {
		return guard.Answer{}, true
	}
	if r.memory.PromptHeardAt == 0 {
		launch := j.Launch(r.owner.PID)
		r.remember(func(m *guard.Memory) { m.Launch = launch })
	}
	// A call that would be stopped waits too, since the person may have just typed or said yes.
	if r.call.Fault == "" && !r.memory.Unrecorded() {
		r.poll(transcriptTimeout, func() bool {
			current, err = j.readTranscript(r, isMain, unannounced)
			return current
		})
		r.remember(func(m *guard.Memory) { m.NoTranscript = err != nil })
	}

	turn, s := r.memory.Turn, r.session()
	byPrompts := !current && r.call.Fault == "" && r.memory.Unrecorded()
	if byPrompts {
		turn = r.memory.Prompts
	}
	turn = turn.Without(s.Allowed)
	speaker := turn.Speaker()
	if speaker == guard.Person && !current && (!byPrompts || unannounced) {
		speaker = guard.Untold
	}
	if byPrompts && r.memory.Launch.Prompts != guard.Keyboard {
		return r.answerUnasked(speaker, turn.Push, s), true
	}
	switch guard.Decide(speaker, s.Standing, current && speaker == guard.Untold && j.approved(r)) {
	case guard.Run:
		return guard.Answer{}, true
	case guard.Ask:
		return j.ask(r, current, err, s), true
	default:
		return r.refuse(turn.Push, s), true
	}
}

func (j ByMessage) hearsUnannounced(r *guardRun) bool {
	return r.call.Subagent == "" && j.HearsUnannounced(r.owner.PID)
}

// readTranscript reads what is new, and reports whether the memory now holds all
// that the model had heard when it made this call. With needOwn set, only the
// call's own record proves that. unannounced is set if a message may have come in
// without a run of the prompt hook.
func (j ByMessage) readTranscript(r *guardRun, needOwn, unannounced bool) (current bool, err error) {
	call := r.call
	r.remember(func(m *guard.Memory) {
		if call.Fault != "" {
			m.Expect(m.TurnID)
			return
		}
		isMain := call.Subagent == ""
		if isMain && call.TurnID != m.TurnID && call.TurnID != "" {
			// The prompt hook has not heard this turn begin, as it does not for a shell escape.
			at, _ := j.PromptedAt(r.owner.PID)
			m.Prompts.Hear(guard.Keyboard.Speech(guard.PromptClues{JustTyped: m.PromptHeardAt > 0 && at > m.TypingSpentUpTo()}))
			m.PromptedAt = at
		}
		if isMain && (call.TurnID != m.TurnID || call.Transcript != m.Transcript) {
			m.Expect(call.TurnID)
		}
		if m.Launch.SavesNothing { // A transcript that it has resumed says nothing of this run.
			return
		}
		if isMain && !m.Current && m.Awaited == "" {
			m.Awaited = call.ID
		}
		var awaited []string
		if needOwn || !m.Current {
			awaited = append(awaited, call.ID)
		}
		if !needOwn && !m.Current {
			awaited = append(awaited, m.Awaited)
		}
		var met bool
		typedBefore := m.TypedMark
		met, err = j.ReadTurn(call, &m.Reading, slices.DeleteFunc(awaited, func(id string) bool { return id == "" })...)
		if m.TypedMark != typedBefore && m.TypedMark != "" {
			m.Count.Typed()
		}
		m.Current, m.NoTranscript = err == nil && (m.Current || met), err != nil && m.NoTranscript
		switch {
		case needOwn:
			current = met
		case isMain || m.Awaited != "":
			current = m.Current
		default:
			// A subagent has heard nothing that came after the main agent's last call,
			// unless the latest prompt has itself started it.
			current = m.Current || (err == nil && (call.TurnID != m.TurnID || call.TurnID == m.SeenTurnID || m.HearSlashCommand()))
		}
		if current && isMain {
			m.DoubtLostRecords(call.TurnID, unannounced, j.HasGap)
		}
	})
	return current, err
}

// approved reports whether the person has said yes in this turn.
func (j ByMessage) approved(r *guardRun) bool {
	if r.memory.Approved.Covers(r.call, r.memory.Turn) {
		return true
	}
	open := slices.DeleteFunc(slices.Clone(r.memory.Questions), func(q guard.Question) bool { return !q.Covers(r.call, r.memory.Turn) })
	return len(open) > 0 && r.poll(answerTimeout, func() bool {
		yes := slices.IndexFunc(open, j.Approved)
		if yes >= 0 {
			r.remember(func(m *guard.Memory) { m.Approved, m.Questions = &open[yes], nil })
		}
		return yes >= 0
	})
}

// ask has the person asked, and says why it cannot be told who has spoken.
func (j ByMessage) ask(r *guardRun, current bool, readErr error, s Guarded) guard.Answer {
	code, why := "origin-unknown", "the transcript lacks a message, or holds one of an unknown origin"
	switch {
	case r.call.Fault != "":
		code, why = "bad-input", r.call.Fault
	case r.memory.Launch.SavesNothing:
		code, why = "no-transcript", "this session keeps no transcript, and nothing else shows that you typed its latest prompt"
	case readErr != nil:
		code, why = "no-transcript", fmt.Sprintf("the transcript %s cannot be read: %v", r.call.Transcript, readErr)
	case !current:
		code, why = "call-unrecorded", "the transcript does not record this call"
	}
	r.log(s, model.Entry{Action: model.AskPerson, Outcome: model.Done, Code: code})
	if r.call.ID != "" {
		q := j.Question(r.call)
		q.Doubts = r.memory.Turn.Doubts
		r.remember(func(m *guard.Memory) { m.Questions = append(m.Questions[max(len(m.Questions)+1-keptQuestions, 0):], q) })
	}
	return guard.Answer{Ask: true, ToPerson: text.Clean(why) + ". " + wayToLetIn(guard.Push{}, s)}
}
