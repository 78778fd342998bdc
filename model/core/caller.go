package core

import (
	"errors"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
)

// CallerKey is the key of the session that started this command.
func (c *Core) CallerKey() consent.Key { return consent.KeyOf(c.w.Caller.Socket, c.w.Caller.Cwd) }

// calling judges the session that started this command. With a socket it reads
// only the registry files that can be its own, since hooks ask often.
func (r *reader) calling() (*session, error) {
	caller := &r.w.Caller
	if caller.Socket == "" && caller.Cwd == "" {
		return nil, errors.New("there is no messaging socket and no working directory to tell the session by: name one")
	}
	key := r.CallerKey()
	s := &session{key: key, id: string(key), caller: caller}
	if caller.Socket != "" {
		s.entry = r.callerEntry(key)
	}
	r.judge(s)
	if key.Headless() && s.evidence.File.Record.Disarmed && s.decision.OwnerReason.Owner() == consent.Dead {
		// Such a disarm still holds while any session runs in its directory.
		s.occupants = r.occupants(r.agentEntries(r.newScope()))
		r.judge(s)
	}
	return s, nil
}

// findSharers looks for the sessions that the arm file of a caller without a socket covers.
func (c *Core) findSharers(s *session) {
	if s.caller == nil || !s.key.Headless() {
		return
	}
	r := c.newReader().withoutProjects()
	for _, other := range gather(r, r.discover).sessions {
		if other.key == s.key {
			s.sharers, s.occupants = other.sharers, other.occupants
		}
	}
}

// callerEntry prefers a living entry for the caller's socket to a dead one.
func (r *reader) callerEntry(key consent.Key) (found *registration) {
	pids := []int{r.w.Caller.Agent, r.armFile(key).Record.PID}
	for _, agent := range r.agents {
		for _, entry := range r.socketOwnersOf(agent, r.w.Caller.Socket, pids) {
			if entry.Socket != r.w.Caller.Socket {
				continue
			}
			found = &registration{Registration: entry, agent: agent, key: key, dir: entry.Cwd}
			if r.agentLife(entry).Owner() != consent.Dead {
				return found
			}
		}
	}
	return found
}

func (r *reader) socketOwnersOf(agent *agent, socket string, pids []int) []*consent.Registration {
	switch {
	case agent.SocketOwners != nil:
		return agent.SocketOwners(r.newScope(), socket, pids)
	case agent.Programs != nil: // A session that only a scan finds has no socket.
		return nil
	}
	return agent.Sessions(r.newScope())
}

// ShouldArm reports whether the calling session is armed. It reaps the
// session's own file if that is stale.
func (c *Core) ShouldArm() bool {
	s, err := c.newReader().calling()
	if err != nil {
		return false
	}
	if s.decision.Reason == consent.MovedDisarm {
		c.settle(s) // pad goes by the file alone.
	}
	if s.decision.Stale {
		_ = c.opts.Write("reap", func() error { // A stale file arms nothing, reaped or not.
			var res model.Result
			res.Add(c.reapSession(chosen{session: s}, model.Action{}))
			c.audit(model.Reap, &res)
			c.rejudge(s)
			return nil
		})
	}
	return s.decision.Armed()
}

func (c *Core) firstConnect(res *model.Result) {
	for _, s := range c.newReader().resolve(nil, res) {
		res.Add(c.boot(s.session))
	}
}

// boot sets the booted flag. Amending the very file that was read, rather than
// replacing whatever is there, is what keeps it from undoing a disarm by pad.
func (c *Core) boot(s *session) model.Outcome {
	const first, again = "first-connect", "reconnect"
	if s.decision.InForce() && !s.evidence.File.Record.Booted {
		unlock, err := c.w.Arms.Lock()
		defer unlock()
		if err != nil {
			return s.outcome(model.Failed, "locked", "the first connection cannot be recorded: %v", err)
		}
		c.rejudge(s)
	}
	for range 5 {
		rec := s.evidence.File.Record
		switch {
		case !s.decision.InForce():
			return s.outcome(model.Unchanged, "no-file", first)
		case rec.Booted:
			return s.outcome(model.Unchanged, again, again)
		}
		rec.Booted = true
		err := c.w.Arms.Amend(s.key, s.evidence.File, rec)
		if err == nil {
			return s.outcome(model.Done, first, first)
		}
		if !errors.Is(err, consent.ErrChanged) {
			return s.outcome(model.Failed, "write-failed", "the first connection cannot be recorded: %v", err)
		}
		c.rejudge(s)
	}
	return s.outcome(model.Failed, "changed", "the arm file keeps changing: try again")
}

// callingSession is the session whose hook or tool started this command, as the
// console sees it. Unlike calling it does not go by the command's own directory,
// unless no registry lists the session.
func (r *reader) callingSession() (*session, error) {
	caller := r.w.Caller
	for _, agent := range r.agents {
		for _, entry := range r.socketOwnersOf(agent, "", []int{caller.Agent}) {
			if entry.Socket != caller.Socket || (caller.Socket == "" && entry.PID != caller.Agent) || r.agentLife(entry) != consent.Running {
				continue
			}
			return r.sessionOf(agent, entry), nil
		}
	}
	if s := r.recognisedCaller(); s != nil {
		return s, nil
	}
	return r.calling()
}

// recognisedCaller is the calling session if a Driver knows it, or nil.
func (r *reader) recognisedCaller() *session {
	if r.w.Caller == (Caller{}) {
		return nil
	}
	for _, agent := range r.agents {
		if agent.CallingSession != nil {
			if entry := agent.CallingSession(r.newScope()); entry != nil {
				return r.sessionOf(agent, entry)
			}
		}
	}
	return nil
}

// sessionOf judges one live session without looking for any other.
func (r *reader) sessionOf(agent *agent, entry *consent.Registration) *session {
	registered := r.register(agent, []*consent.Registration{entry})
	s := &session{key: registered[0].key, id: string(registered[0].key), entry: registered[0], occupants: r.occupants(registered)}
	if entry.Thread {
		s.id = entry.SessionID
	}
	r.judge(s)
	return s
}

// Guarded is the calling session as the guard's hook needs it.
type Guarded struct {
	guard.Standing
	ID, Name string
	// Fault is a mistake that may be why it takes no pushes, such as an unreadable file.
	Fault string
}

// Guarded judges the calling session. One that cannot be told is not armed.
func (c *Core) Guarded() Guarded {
	r := c.newReader().withoutProjects()
	s, err := r.callingSession()
	if err != nil {
		return Guarded{Fault: err.Error()}
	}
	return r.guarded(s)
}

// GuardedSession is Guarded for a session that the hook has found by itself.
func (c *Core) GuardedSession(agent Agent, entry consent.Registration) Guarded {
	r := c.newReader().withoutProjects()
	return r.guarded(r.sessionOf(adapt(agent), &entry))
}

func (r *reader) guarded(s *session) Guarded {
	if s.decision.State == consent.Undecided || s.armedEarlier() { // No file is in force for it, so its project decides.
		r.skipProjects = false
		r.judge(s)
	}
	g := Guarded{Standing: r.standing(s), ID: text.Clean(s.id), Name: text.Cut(s.name(), 128)}
	if row := s.row(); row.Fault != "" {
		g.Fault = row.Why(r.w.Home)
	}
	if _, err := r.config(); err != nil {
		g.Fault = text.Clean(err.Error())
	}
	return g
}

// callerForLog names the session whose hook or tool started this command, if one did.
func (c *Core) callerForLog() (id, name string) {
	if c.opts.Via == model.ViaKeeper {
		return "", ""
	}
	var s *session
	if r := c.newReader().withoutProjects(); c.w.Caller.Socket == "" && c.w.Caller.Agent == 0 {
		s = r.recognisedCaller()
	} else {
		s, _ = r.callingSession()
	}
	if s == nil {
		return "", ""
	}
	return text.Clean(s.id), text.Cut(s.name(), 128)
}
