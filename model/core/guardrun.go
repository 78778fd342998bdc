package core

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
)

// Judging is how the guard tells who has spoken to an agent's model.
type Judging interface {
	// hearPrompt and judgeCall give the zero Answer to let a prompt or a call pass. tookTime
	// is set if a halt may have come meanwhile.
	hearPrompt(r *guardRun) (answer guard.Answer, before guard.Memory)
	judgeCall(r *guardRun) (answer guard.Answer, tookTime bool)
	// prepare does ahead what judging a held call will need.
	prepare(r *guardRun)
	// awaitTyping waits until it is known whether the person has typed the latest prompt.
	awaitTyping(r *guardRun)
	// keeps reports whether a thread of the hook's own process may still be live.
	keeps(thread string) bool
}

// NoRoutes is the Judging of an agent that cannot be pushed to. Its guard only holds halts.
type NoRoutes struct{}

func (NoRoutes) hearPrompt(r *guardRun) (guard.Answer, guard.Memory) {
	before := r.noteTurn()
	r.remember(func(m *guard.Memory) { m.Count.Typed() })
	return guard.Answer{}, before
}

func (NoRoutes) awaitTyping(*guardRun) {}
func (NoRoutes) prepare(*guardRun)     {}
func (NoRoutes) keeps(string) bool     { return true }

func (NoRoutes) judgeCall(r *guardRun) (guard.Answer, bool) {
	r.remember(func(*guard.Memory) {})
	return guard.Answer{}, false
}

// GuardCall is one run of one of the guard's hooks.
type GuardCall struct {
	// Agent is the name of a Driver, whose ReadCall has given Call.
	Agent string
	Hook  guard.Hook
	Call  guard.Call
	// WorkingDir stands in for Caller.Cwd, which is slow to find and seldom needed.
	WorkingDir func() string
	// Wait returns once the hold is over, or its deadline has passed.
	Wait func(Hold)
}

// guardRun is the state of one GuardCall.
type guardRun struct {
	*Core
	agent   *agent
	request GuardCall
	call    guard.Call
	// entry is the session, for an agent whose hooks find that by themselves.
	entry *consent.Registration
	owner guard.Owner
	// memory is the session's as this run last saw it. Once it cannot be stored,
	// memoryErr says why, and this run goes on with one of its own.
	memory    guard.Memory
	memoryErr error
	// isUnrecorded is set if this call is missing from the guard's record of calls.
	isUnrecorded bool
	// alongside is a change that the next one of the memory also makes, which spares it a write.
	alongside func(*guard.Memory)
	// otherOwners are those beside owner whose halts hold this call.
	otherOwners []guard.Owner
}

// Guard answers one run of the guard's hook, and makes all the writes that go with it. Most
// calls have nothing new to judge, and for those it reads neither the config nor the
// session's consent. An error of the tool hook must block the tool.
func (c *Core) Guard(request GuardCall) (guard.Answer, error) {
	r := &guardRun{Core: c, agent: c.agentNamed(request.Agent), request: request, call: request.Call}
	switch {
	case r.agent != nil && r.agent.guardFault != "":
		return guard.Answer{}, fmt.Errorf("the guard is broken: %s", r.agent.guardFault)
	case r.agent == nil || r.agent.Guard.Judging == nil:
		return guard.Answer{}, fmt.Errorf("there is no guard for the agent %q", request.Agent)
	}
	r.findSession()
	r.recordChildren()
	r.hearConversation()
	switch request.Hook {
	case guard.AtPrompt:
		return r.atPrompt(), nil
	case guard.AtTool:
		return r.atTool(), nil
	case guard.AtNews:
		r.remember(func(m *guard.Memory) {
			if r.call.AsksPerson {
				m.Count.WorkedUpTo = 0
			}
		})
		return guard.Answer{}, nil
	}
	return guard.Answer{}, fmt.Errorf("there is no %s hook for the agent %q", request.Hook, request.Agent)
}

// findSession goes by the process that the environment names, or else by the hook's ancestors.
func (r *guardRun) findSession() {
	if find := r.agent.Hooks.Session; find != nil {
		entry, _ := find(r.call)
		r.entry, r.owner = &entry, r.ownerOfEntry(&entry)
		_ = r.Tie(r.request.Agent, r.entry, r.call, true) // Without it the session's state shows as unknown.
		return
	}
	pid := r.agent.Environment.PID
	if pid == 0 {
		pid = r.w.Guard.HookRunner().PID
	}
	r.owner = r.ownerOfEntry(&consent.Registration{PID: pid})
}

// ownerOfEntry is what the halt of a session here, and the guard's memory of it, belong to.
func (c *Core) ownerOfEntry(entry *consent.Registration) guard.Owner {
	process := guard.ProcessOf(c.w.Processes.Process(entry.PID))
	return guard.Owner{Process: process, BootID: c.w.BootID, PIDDomain: c.w.PIDDomain}.InThread(entry)
}

// Tie records which conversation a process is in, for an agent that keeps no record of
// that. hearsAsking is set by a caller that also runs whenever the agent asks the person.
func (c *Core) Tie(agentName string, session *consent.Registration, call guard.Call, hearsAsking bool) error {
	if a := c.agentNamed(agentName); a == nil || !a.Hooks.NeedsTies || call.Conversation == "" || call.Fault != "" || call.Event == verdict.SessionEnd {
		return nil
	}
	// The tie of a session that has died is all that is left of it, so it stays until that is seen.
	died := sync.OnceValue(func() []model.Session {
		ofAgent := *c
		ofAgent.agents = []*agent{c.agentNamed(agentName)}
		r := ofAgent.newReader().withoutProjects()
		return gather(r, func() []model.Session { return r.unseenDeaths(r.ended(discovery{})) })
	})
	keep := func(p guard.Process) bool {
		return c.stillRuns(p) || slices.ContainsFunc(died(), func(row model.Session) bool { return row.PID == p.PID && row.AgentSession != call.Conversation })
	}
	return c.opts.Write("record a session's conversation", func() error {
		return c.w.Guard.UpdateTie(c.ownerOfEntry(session), func(tie *guard.Tie) {
			tie.Agent, tie.HearsAsking = agentName, tie.HearsAsking || hearsAsking
			if session.StartedAt > 0 && tie.Since.IsZero() {
				tie.Since = time.UnixMilli(session.StartedAt).UTC()
			}
			tie.Hear(call, c.w.Now().UTC())
		}, keep)
	})
}

func (c *Core) stillRuns(p guard.Process) bool { return p.Is(c.w.Processes.Process(p.PID)) }

// atPrompt drops a push that can be recognised, and tells the person of a halt.
func (r *guardRun) atPrompt() guard.Answer {
	r.alongside = r.countPrompt
	answer, before := r.agent.Guard.Judging.hearPrompt(r)
	if before.TurnID == "" {
		r.forgetEnded()
	}
	r.sweepHeld()
	if answer.Refuse {
		return answer
	}
	if cause := r.haltCause(); cause != "" {
		return guard.Answer{ToPerson: "this session's tools wait, because " + cause + "."}
	}
	if r.memoryErr != nil {
		return guard.Answer{ToPerson: "the guard works, but slowly and unseen by the console, because " + text.Clean(r.memoryErr.Error()) + ". Run `interlock doctor`."}
	}
	return guard.Answer{}
}

// atTool holds the call while a halt stands, and judges it by what is true after that. A call that
// would pass a limit makes a halt, and is then held as any other.
func (r *guardRun) atTool() guard.Answer {
	began, hasHalted := r.w.Now(), false
	for {
		wait := r.holdWhileHalted(began)
		if wait.refusal.Refuse {
			return wait.refusal
		}
		if !wait.wasStepped {
			r.alongside = func(m *guard.Memory) { r.countCall(m, wait.since) }
		}
		answer, tookTime := r.agent.Guard.Judging.judgeCall(r)
		if len(r.memory.Waiting) > 0 { // One of them may have been killed.
			r.sweepHeld()
		}
		if answer.Refuse || (wait.wasStepped && !r.isLockedDown()) {
			return answer
		}
		if wait.wasStepped {
			continue
		}
		wasHeld := !wait.since.IsZero()
		switch limit := r.passedLimit(wasHeld); {
		case limit != "" && hasHalted && !wasHeld:
			return refusalAtLimit(limit, nil)
		case limit != "":
			if err := r.haltAtLimit(limit); err != nil {
				return refusalAtLimit(limit, err)
			}
			hasHalted = true
		case !tookTime || r.haltCause() == "":
			return answer
		}
	}
}

// forgetEnded clears away what ended sessions have left. It is done once in a session.
func (r *guardRun) forgetEnded() {
	_ = r.opts.Write("forget ended sessions", func() error {
		r.w.Guard.ForgetOwners(r.owner.PIDDomain, func(pid int, thread string) bool {
			if pid == r.owner.PID && thread != "" {
				return r.agent.Guard.Judging.keeps(thread)
			}
			return r.w.Processes.Process(pid).Life != consent.LifeGone
		})
		_, _ = r.newReader().keptForJobs(false)
		return nil
	})
}

// remember changes the session's memory.
func (r *guardRun) remember(change func(*guard.Memory)) {
	if first, then := r.alongside, change; first != nil {
		r.alongside, change = nil, func(m *guard.Memory) {
			first(m)
			then(m)
		}
	}
	if r.memoryErr == nil {
		r.memoryErr = r.opts.Write("keep the guard's memory", func() error {
			return r.w.Guard.Remember(r.owner, func(m *guard.Memory) {
				if m.RecordsFrom == 0 || r.isUnrecorded {
					m.RecordsFrom = r.w.Now().UnixMilli()
				}
				change(m)
				r.memory = *m
			})
		})
		if r.memoryErr == nil {
			return
		}
		r.memory = guard.Memory{Owner: r.owner}
	}
	change(&r.memory)
}

// noteTurn remembers the turn of the main agent's prompt, and gives the memory as it was.
func (r *guardRun) noteTurn() (before guard.Memory) {
	r.remember(func(m *guard.Memory) {
		before = *m
		if r.call.Subagent == "" {
			m.TurnID = cmp.Or(r.call.TurnID, "a prompt")
		}
	})
	return before
}

// findAfresh judges the hook's session from nothing but fresh evidence.
func (r *guardRun) findAfresh() (*reader, *session, error) {
	if r.entry != nil {
		fresh := r.newReader().withoutProjects()
		return fresh, fresh.sessionOf(r.agent, r.entry), nil
	}
	asCaller := *r.Core
	asCaller.w.Caller.Agent, asCaller.w.Caller.Cwd = r.owner.PID, r.request.WorkingDir()
	fresh := asCaller.newReader().withoutProjects()
	s, err := fresh.callingSession()
	return fresh, s, err
}

// session is what the operator wants of the session now. One that cannot be told is not armed.
func (r *guardRun) session() Guarded {
	fresh, s, err := r.findAfresh()
	if err != nil {
		return Guarded{Fault: err.Error()}
	}
	return fresh.guarded(s)
}

// answerUnasked applies the guard's table where nobody can be asked.
func (r *guardRun) answerUnasked(speaker guard.Speaker, push guard.Push, s Guarded) guard.Answer {
	switch {
	case guard.DecideUnasked(speaker, s.Standing) == guard.Run:
		if speaker == guard.Untold && !s.TakesPushes() && r.memory.UntoldAt.IsZero() {
			r.remember(func(m *guard.Memory) { m.UntoldAt = r.w.Now().UTC() })
		}
		return guard.Answer{}
	case speaker == guard.Untold:
		push = guard.Push{Route: guard.UnknownRoute}
	}
	return r.refuse(push, s)
}

// refuse records a refusal, and tells the person how to let such pushes in.
func (r *guardRun) refuse(push guard.Push, s Guarded) guard.Answer {
	push.Refused = true
	if push.At.IsZero() {
		push.At = r.w.Now().UTC()
	}
	r.remember(func(m *guard.Memory) {
		m.Refusal = push
		if s.Consent != consent.Disarmed {
			m.NoteRefused(push, r.w.Now().UTC())
		}
	})
	r.log(s, model.Entry{Action: model.RefusePush, Outcome: model.Refused, Code: string(push.Route), From: text.Cut(push.From, 64)})
	return guard.Answer{Refuse: true, ToPerson: fmt.Sprintf("refused a push from %s. %s", push.Sender(), wayToLetIn(push, s))}
}

// log records a refusal or a question. A log that fails is a problem of its own.
func (r *guardRun) log(s Guarded, e model.Entry) {
	e.Target, e.Name = s.ID, s.Name
	_ = r.Record(e)
}

// command is an interlock command on this session. A name may fit others; a pid does
// not, unless it runs many threads.
func (r *guardRun) command(verb string) string {
	return fmt.Sprintf("`interlock %s %s`", verb, cmp.Or(r.owner.Thread, strconv.Itoa(r.owner.PID)))
}

// wayToLetIn names the narrowest allowance for the push, if there is one, before an arm.
func wayToLetIn(push guard.Push, s Guarded) string {
	id := text.ShellWord(s.ID)
	arm := " To let pushes in, run `interlock arm " + id + "`."
	if narrowest, lasts, found := push.Narrowest(); found {
		flags := " --route " + string(push.Route) + " --for " + model.Minutes(lasts)
		if lasts == 0 {
			flags = " --route " + string(push.Route) + " --from " + text.ShellWord(text.Cut(narrowest.From[0], guard.LongestSender))
		}
		arm = " To let such pushes in, run `interlock allow " + id + flags + "`, or for all, `interlock arm " + id + "`."
	}
	way := "This session is not armed." + arm
	switch {
	case s.Lockdown:
		way = "There is a lockdown, which `interlock lockdown --release` ends."
	case s.ArmedEarlier:
		way = "This session began after its directory was armed." + arm
	}
	if s.Fault != "" {
		way += " Note: " + s.Fault
	}
	return way
}

// poll asks until the answer is yes, or the time is up.
func (r *guardRun) poll(timeout time.Duration, ok func() bool) bool {
	const pause = 5 * time.Millisecond
	for deadline := r.w.Now().Add(timeout); !ok(); time.Sleep(pause) {
		if r.w.Now().After(deadline) {
			return false
		}
	}
	return true
}
