package guardhook

import (
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/core"
	"interlock/model/guard"
	"interlock/model/text"
)

const (
	// transcriptPatience is how long a transcript may lag. As a rule it takes 100 ms.
	transcriptPatience = 3 * time.Second
	// answerPatience is how long the record of the person's yes may lag.
	answerPatience = 300 * time.Millisecond
	keptQuestions  = 8
)

// atTool holds the call while a halt stands, and judges it by what is true after that.
func (r *run) atTool() guard.Answer {
	began := time.Now()
	for {
		if answer, goesOn := r.waitWhileHalted(began); !goesOn {
			return answer
		}
		answer, tookTime := r.judge()
		if answer.Refuse || !tookTime || r.haltCause() == "" {
			return answer
		}
	}
}

// judge applies the guard's table. tookTime is set if a halt may have come meanwhile.
func (r *run) judge() (answer guard.Answer, tookTime bool) {
	if turns, ok := r.agent.(turnAgent); ok {
		return r.judgeByTurn(turns)
	}
	if r.transcripts == nil {
		r.remember(func(*guard.Memory) {})
		return guard.Answer{}, false
	}
	return r.judgeByMessage()
}

// judgeByMessage goes by the origin that the transcript gives each message.
func (r *run) judgeByMessage() (answer guard.Answer, tookTime bool) {
	isMain := r.call.Subagent == ""
	unannounced := r.hearsUnannounced()
	current, err := r.readTranscript(unannounced, unannounced)
	if current && r.memory.Turn.Speaker() == guard.Person {
		return guard.Answer{}, false
	}
	if r.session().TakesPushes() {
		return guard.Answer{}, true
	}
	if r.memory.PromptHeardAt == 0 {
		launch := r.transcripts.Launch(r.owner.PID)
		r.remember(func(m *guard.Memory) { m.Launch = launch })
	}
	// A call that would be stopped waits too, since the person may have just typed or said yes.
	if r.call.Fault == "" && !r.memory.Unrecorded() {
		poll(transcriptPatience, func() bool {
			current, err = r.readTranscript(isMain, unannounced)
			return current
		})
		r.remember(func(m *guard.Memory) { m.NoTranscript = err != nil })
	}

	turn, s := r.memory.Turn, r.session()
	byPrompts := !current && r.call.Fault == "" && r.memory.Unrecorded()
	if byPrompts {
		turn = r.memory.Prompts
	}
	speaker := turn.Speaker()
	if speaker == guard.Person && !current && (!byPrompts || unannounced) {
		speaker = guard.Untold
	}
	if byPrompts && r.memory.Launch.Prompts != guard.Keyboard {
		return r.answerUnasked(speaker, turn.Push, s), true
	}
	switch guard.Decide(speaker, s.Standing, current && speaker == guard.Untold && r.approved()) {
	case guard.Run:
		return guard.Answer{}, true
	case guard.Ask:
		return r.ask(current, err, s), true
	default:
		return r.refuse(turn.Push, s), true
	}
}

func (r *run) hearsUnannounced() bool {
	return r.call.Subagent == "" && r.transcripts.HearsUnannounced(r.owner.PID)
}

// readTranscript reads what is new, and reports whether the memory now holds all
// that the model had heard when it made this call. With needOwn set, only the
// call's own record proves that. unannounced is set if a message may have come in
// without a run of the prompt hook.
func (r *run) readTranscript(needOwn, unannounced bool) (current bool, err error) {
	call := r.call
	r.remember(func(m *guard.Memory) {
		if call.Fault != "" {
			m.Expect(m.TurnID)
			return
		}
		isMain := call.Subagent == ""
		if isMain && call.TurnID != m.TurnID && call.TurnID != "" {
			// The prompt hook has not heard this turn begin, as it does not for a shell escape.
			at, _ := r.transcripts.PromptedAt(r.owner.PID)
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
		met, err = r.transcripts.ReadTurn(call, &m.Reading, slices.DeleteFunc(awaited, func(id string) bool { return id == "" })...)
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
			m.DoubtLostRecords(call.TurnID, unannounced, r.transcripts.HasGap)
		}
	})
	return current, err
}

// approved reports whether the person has said yes in this turn.
func (r *run) approved() bool {
	if r.memory.Approved.Covers(r.call, r.memory.Turn) {
		return true
	}
	open := slices.DeleteFunc(slices.Clone(r.memory.Questions), func(q guard.Question) bool { return !q.Covers(r.call, r.memory.Turn) })
	return len(open) > 0 && poll(answerPatience, func() bool {
		yes := slices.IndexFunc(open, r.transcripts.Approved)
		if yes >= 0 {
			r.remember(func(m *guard.Memory) { m.Approved, m.Questions = &open[yes], nil })
		}
		return yes >= 0
	})
}

// ask has the person asked, and says why it cannot be told who has spoken.
func (r *run) ask(current bool, readErr error, s core.Guarded) guard.Answer {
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
	r.log(s, model.AskPerson, code)
	if r.call.ID != "" {
		q := r.transcripts.Question(r.call)
		q.Doubts = r.memory.Turn.Doubts
		r.remember(func(m *guard.Memory) { m.Questions = append(m.Questions[max(len(m.Questions)+1-keptQuestions, 0):], q) })
	}
	return guard.Answer{Ask: true, ToPerson: text.Clean(why) + ". " + wayToArm(s)}
}

// answerUnasked applies the guard's table where nobody can be asked.
func (r *run) answerUnasked(speaker guard.Speaker, push guard.Push, s core.Guarded) guard.Answer {
	switch {
	case guard.DecideUnasked(speaker, s.Standing) == guard.Run:
		if speaker == guard.Untold && !s.TakesPushes() && r.memory.UntoldAt.IsZero() {
			r.remember(func(m *guard.Memory) { m.UntoldAt = time.Now().UTC() })
		}
		return guard.Answer{}
	case speaker == guard.Untold:
		push = guard.Push{Route: guard.UnknownRoute}
	}
	return r.refuse(push, s)
}
