package guardhook

import (
	"cmp"
	"fmt"
	"slices"
	"time"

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
	unannounced := r.call.Subagent == "" && r.transcripts.HearsUnannounced(r.owner.PID)
	current, err := r.readTranscript(unannounced)
	if current && r.memory.Turn.Speaker() == guard.Person {
		return guard.Answer{}, false
	}
	if r.session().TakesPushes() {
		return guard.Answer{}, true
	}
	// A call that would be stopped waits too, since the person may have just typed or said yes.
	if r.call.Fault == "" && (err == nil || !r.memory.NoTranscript) {
		poll(transcriptPatience, func() bool {
			current, err = r.readTranscript(r.call.Subagent == "")
			return current
		})
		r.remember(func(m *guard.Memory) { m.NoTranscript = err != nil })
	}

	speaker, s := r.memory.Turn.Speaker(), r.session()
	if !current && speaker == guard.Person {
		speaker = guard.Untold
	}
	switch guard.Decide(speaker, s.Standing, current && speaker == guard.Untold && r.approved()) {
	case guard.Run:
		return guard.Answer{}, true
	case guard.Ask:
		r.noteQuestion()
		return guard.Answer{Ask: true, ToPerson: r.doubt(current, err) + ". " + wayToArm(s)}, true
	default:
		return r.refuse(r.memory.Turn.Push, s), true
	}
}

// readTranscript reads what is new, and reports whether the memory now holds all
// that the model had heard when it made this call. With needOwn set, only the
// call's own record proves that.
func (r *run) readTranscript(needOwn bool) (current bool, err error) {
	call := r.call
	r.remember(func(m *guard.Memory) {
		if call.Fault != "" {
			m.Expect(m.TurnID)
			return
		}
		isMain := call.Subagent == ""
		if isMain && (call.TurnID != m.TurnID || call.Transcript != m.Transcript) {
			m.Expect(call.TurnID)
		}
		if isMain && !m.Current && m.Awaited == "" {
			m.Awaited = call.ID
		}
		awaited := []string{m.Awaited, call.ID}
		if needOwn {
			awaited = awaited[1:]
		}
		var met bool
		met, err = r.transcripts.ReadTurn(call, &m.Reading, slices.DeleteFunc(awaited, func(id string) bool { return id == "" })...)
		m.Current = err == nil && (m.Current || met)
		switch {
		case needOwn:
			current = met
		case isMain || m.Awaited != "":
			current = m.Current
		default:
			// A subagent has heard nothing that came after the main agent's last call,
			// unless the latest prompt has itself started it.
			current = m.Current || (err == nil && (call.TurnID != m.TurnID || call.TurnID == m.SeenTurnID))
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

func (r *run) noteQuestion() {
	if r.call.ID == "" {
		return
	}
	q := r.transcripts.Question(r.call)
	q.Doubts = r.memory.Turn.Doubts
	r.remember(func(m *guard.Memory) { m.Questions = append(m.Questions[max(len(m.Questions)+1-keptQuestions, 0):], q) })
}

// doubt says why it cannot be told who has spoken.
func (r *run) doubt(current bool, readErr error) string {
	why := "the transcript holds a message of an unknown origin"
	switch {
	case readErr != nil:
		why = fmt.Sprintf("the transcript %s cannot be read: %v", r.call.Transcript, readErr)
	case !current:
		why = "the transcript does not record this call"
	}
	return text.Clean(cmp.Or(r.call.Fault, why))
}
