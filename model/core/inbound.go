package core

import (
	"cmp"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/text"
)

// owner is the process of a session that an agent has registered.
func (r *reader) owner(s *session) guard.Owner {
	owner := guard.Owner{Process: guard.Process{PID: s.entry.PID}, BootID: r.w.BootID, PIDDomain: r.w.PIDDomain}
	if r.foreign(s.entry.PIDDomain) {
		owner.Start, owner.BootID, owner.PIDDomain = s.entry.ProcStart, "", s.entry.PIDDomain
	} else {
		owner.Process = guard.ProcessOf(r.process(s.entry.PID))
	}
	return owner.InThread(s.entry.Registration)
}

// guarding is the guard in one session.
type guarding struct {
	guard.Declaration
	status guard.Status
	reason string
	// memory is the zero value until the guard has been heard from.
	memory   *guard.Memory
	wasHeard bool
	// bypassed is set if a call has shown it to be broken. lastCallAt is when it last heard one.
	bypassed   bool
	lastCallAt time.Time
}

// installable reports whether installing the guard may bring it to work.
func (g guarding) installable() bool { return g.Installable(g.status) && !g.bypassed }

func (r *reader) guarding(s *session) guarding {
	agent := s.agent()
	switch {
	case r.w.Guard != nil && agent != nil && agent.guardFault != "":
		return guarding{status: guard.Broken, reason: agent.guardFault, memory: &guard.Memory{}}
	case r.w.Guard == nil || !agent.canBeGuarded():
		return guarding{status: guard.Off, reason: "no agent that can run it lists this session", memory: &guard.Memory{}}
	}
	return evidence.Derive(r.cache, s.entry.Registration, func() (g guarding) {
		g.Declaration = r.probed(agent.Guard.Settings.OfSession(r.newScope(), s.entry.Registration))
		if g.Declared {
			g.memory = r.memoryOf(r.owner(s))
		}
		g.wasHeard = g.memory != nil
		g.status, g.reason = g.Status(g.wasHeard)
		g.memory = cmp.Or(g.memory, &guard.Memory{})
		return g
	})
}

// memoryOf is nil unless the guard has run for that owner.
func (r *reader) memoryOf(owner guard.Owner) *guard.Memory {
	store := r.w.Guard.Memory
	memory, _ := evidence.File(r.cache, store.Path(owner), func(string) (*guard.Memory, error) { return store.Read(owner), nil })
	if memory == nil || memory.Owner.Differs(owner) {
		return nil
	}
	return memory
}

// ranWithUnknownOrigin reports whether the guard has let a turn of unknown origin run in a
// session that takes no pushes.
func (g guarding) ranWithUnknownOrigin(standing guard.Standing) bool {
	return g.status == guard.On && !g.memory.UntoldAt.IsZero() && guard.DecideUnasked(guard.Untold, standing) == guard.Run && !standing.TakesPushes()
}

// route gives one of the agent's routes as the guard leaves it.
func (g guarding) route(own guard.Route, standing guard.Standing) guard.Route {
	const unrecorded = "it keeps no transcript, so the guard cannot tell a script's message from its caller's"
	route := own.Guarded(g.status, standing)
	mistaken := own.Route == guard.Peers && route.State != own.State && g.memory.MistakesPushes()
	switch {
	case mistaken && guard.DecideUnasked(guard.Untold, standing) == guard.Run:
		route.State, route.Reason = own.State, unrecorded
	case mistaken:
		route.State, route.Reason = guard.Unknown, unrecorded+", and refuses the tools of both"
	case route.Guardable() && own.State != guard.Closed && g.ranWithUnknownOrigin(standing):
		route.State, route.Reason = guard.Unknown, "the guard could not tell who began its latest turn"
	}
	return route
}

// probed adds to a declaration whether its program can run.
func (r *reader) probed(d guard.Declaration) guard.Declaration {
	if !d.Declared || d.Fault != "" {
		return d
	}
	_, err := evidence.File(r.cache, d.Binary, func(path string) (struct{}, error) { return struct{}{}, r.w.Guard.Probe(path) })
	if err != nil {
		d.Fault = d.Binary + " cannot run it: " + err.Error()
	}
	return d
}

// allowsUnarmed counts only a config that is valid.
func (r *reader) allowsUnarmed() bool {
	cfg, err := r.config()
	return err == nil && cfg.Guard.Unarmed == config.AllowUnarmed
}

func (r *reader) standing(s *session) guard.Standing {
	standing := guard.Standing{Consent: s.decision.State, Lockdown: s.evidence.Lockdown, AllowUnarmed: r.allowsUnarmed(), Allowed: r.allowed(s)}
	if s.armedEarlier() {
		standing.Consent, standing.ArmedEarlier = consent.Off, true
		if s.evidence.Auto.On {
			standing.Consent = consent.Auto
		}
	}
	return standing
}

func (s *session) padRoute() guard.Route {
	switch {
	case s.decision.State == consent.Undecided:
		return guard.Route{Route: guard.Pad, State: guard.Unknown, Reason: "whether auto_arm is on is unknown"}
	case s.decision.PadArmed:
		return guard.Route{Route: guard.Pad, State: guard.Open, Reason: "pad calls it armed"}
	}
	return guard.Route{Route: guard.Pad, State: guard.Closed, Reason: "pad calls it not armed"}
}

func (r *reader) inbound(s *session, withTranscript bool) Inbound {
	switch agent := s.agent(); {
	case agent.canBeGuarded():
		type input struct {
			entry          *consent.Registration
			withTranscript bool
		}
		entry := s.entry.Registration
		return evidence.Derive(r.cache, input{entry, withTranscript}, func() Inbound { return agent.Guard.Inbound(r.newScope(), entry, withTranscript) })
	case s.key.Headless() && (agent == nil || agent.guardless):
		return Inbound{}
	}
	return Inbound{Routes: guard.Routes{{Route: guard.Peers, State: guard.Unknown, Reason: "its agent's settings are not known"}}}
}

// addInbound completes the row of a live session with its guard, its routes and its last push.
func (r *reader) addInbound(row *model.Session, s *session, g guarding, withTranscript bool) {
	inbound, standing := r.inbound(s, withTranscript), r.standing(s)
	row.Guard, row.GuardReason = g.status, text.Clean(g.reason)
	row.GuardInstallable = g.installable()
	row.Allowed = standing.Allowed
	row.ArmedEarlier = standing.ArmedEarlier && standing.Consent != consent.Auto

	routes := append(make(guard.Routes, 0, 1+len(inbound.Routes)), s.padRoute())
	for _, route := range inbound.Routes {
		route = g.route(route, standing)
		route.Reason, route.Senders = text.Clean(route.Reason), slices.Clone(route.Senders)
		for i, sender := range route.Senders {
			route.Senders[i] = text.Cut(sender, 64)
		}
		routes = append(routes, route)
	}
	routes = append(routes, r.chatRoutes(s)...)
	row.Inbound = &routes

	last := inbound.LastPush
	if refusal := g.memory.Refusal; refusal.Route != "" && !refusal.At.Before(last.At) {
		last = refusal
	}
	if last.Route != "" {
		last.Route, last.From = guard.RouteName(text.Cut(string(last.Route), 32)), text.Cut(last.From, 64)
		row.LastPush = &last
	}
}

// pushProblems reports a push that reached the model after its session was disarmed.
// While the guard may still stop it at its first tool call, it has not got through.
func (r *reader) pushProblems(row *model.Session, s *session) []model.Problem {
	push := row.LastPush
	switch {
	case push == nil || push.Refused || row.Reason != consent.DisarmFile:
		return nil
	case !push.At.After(time.Unix(0, s.evidence.File.Written)) || r.wasAllowed(s, *push):
		return nil
	case row.Guard == guard.On && row.Status != "idle":
		return nil
	}
	message := "a push from " + push.Sender() + " reached the model, though it is disarmed"
	return []model.Problem{s.problem(model.PushGotThrough, message, push.At.String())}
}

// addGuard adds all that concerns pushes, the guard and halts. The rows of snapshot
// are in the order of found.sessions.
func (r *reader) addGuard(snapshot *model.Snapshot, found discovery) {
	snapshot.Guards = r.guardSetups()
	var broken []model.Problem
	for _, setup := range snapshot.Guards {
		if setup.Fault != "" {
			broken = append(broken, brokenGuard(setup.Fault))
		} else if setup.Untrusted != "" {
			broken = append(broken, model.GuardUntrusted.New(setup.File, "the guard is off: "+setup.Untrusted))
		}
	}
	for i, s := range found.sessions {
		if !s.decision.Lives {
			continue
		}
		row, g := &snapshot.Sessions[i], r.checkedGuard(s)
		r.addInbound(row, s, g, true)
		if g.bypassed {
			bypass := s.problem(model.GuardBroken, "the guard is broken, because "+g.reason, g.lastCallAt.UTC().String())
			bypass.Advice = model.AdviceOnBypass
			broken = append(broken, bypass)
		} else if row.Guard == guard.Broken {
			broken = append(broken, brokenGuard(row.GuardReason))
		}
		if doubt := r.inheritance(s).doubt; doubt != nil && !isOverdue(doubt) && s.entry.Job != "" {
			broken = append(broken, model.SourceFailing.New(model.Digest(doubt.Error()), doubt.Error()))
		}
		snapshot.Problems = append(append(snapshot.Problems, r.addHalt(row, s, g)...), r.pushProblems(row, s)...)
		broken = append(broken, r.addAllowed(row, s, g)...)
		r.keepRecordCurrent(s, row)
		if g.ranWithUnknownOrigin(r.standing(s)) {
			const message = "it is not armed, and has run a tool in a turn that was not begun at its keyboard or by any known route"
			snapshot.Problems = append(snapshot.Problems, s.problem(model.OriginUnknown, message, g.memory.UntoldAt.String()))
		}
	}
	snapshot.Problems = append(append(snapshot.Problems, distinct(broken)...), r.leftFrozen(found)...)
	r.addArmedBy(snapshot, found)
}

func brokenGuard(fault string) model.Problem {
	return model.GuardBroken.New(model.Digest(fault), "the guard is broken: "+fault)
}

func (r *reader) guardSetups() []model.GuardSetup {
	setups := []model.GuardSetup{}
	for _, agent := range r.agents {
		if !agent.canBeGuarded() || r.w.Guard == nil {
			continue
		}
		for _, d := range agent.Guard.Settings.OfProfiles(r.newScope()) {
			d = r.probed(d)
			setups = append(setups, model.GuardSetup{
				Agent: agent.Name, File: text.Clean(d.File), Installed: d.Declared, Binary: text.Clean(d.Binary), Fault: text.Clean(d.Fault),
				Untrusted: text.Clean(d.Untrusted), AllowsUnarmed: r.allowsUnarmed(),
			})
		}
	}
	return setups
}

// inboundRows gives the live ones of the sessions as rows with their routes. It
// reads their projects and transcripts, and so comes after whatever must not wait.
func (c *Core) inboundRows(sessions []*session, withTranscript bool) []model.Session {
	r := c.newReader().withoutProjects()
	return gather(r, func() (rows []model.Session) {
		for _, s := range sessions {
			if s.decision.Lives {
				row := s.row()
				r.addInbound(&row, s, r.checkedGuard(s), withTranscript)
				rows = append(rows, row)
			}
		}
		return rows
	})
}

// warnOfOpenRoutes says what a disarm has left open. One that has failed is an
// outcome of its own.
func (c *Core) warnOfOpenRoutes(sessions []*session, res *model.Result) {
	if c.w.Guard == nil {
		return
	}
	rows := slices.DeleteFunc(c.inboundRows(sessions, false), func(row model.Session) bool { return row.PadArmed })
	for _, note := range model.OpenRoutes(rows) {
		res.Warn("%s", note)
	}
}
