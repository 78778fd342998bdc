package core

import (
	"errors"
	"slices"

	"interlock/model"
	"interlock/model/evidence"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/text"
)

// haltable reports whether a halt can be filed for the session.
func (c *Core) haltable(s *session) bool {
	return c.w.Guard != nil && s.entry != nil && s.entry.agent != nil && s.entry.PID > 0
}

// haltedPIDs lists the pids here that have a halt or frozen commands.
func (r *reader) haltedPIDs() ([]int, error) {
	store := r.w.Guard.Halts
	return evidence.Folder(r.cache, store.Folder(), func(string) ([]int, error) { return store.PIDs(r.w.PIDDomain) })
}

// haltedThreads lists the threads that have a halt or frozen commands.
func (r *reader) haltedThreads() ([]string, error) {
	store := r.w.Guard.Halts
	return evidence.Folder(r.cache, store.Folder(), func(string) ([]string, error) { return store.Threads() })
}

// haltOf is the session's halt, or nil.
func (r *reader) haltOf(s *session) *guard.Halt {
	if !r.haltable(s) {
		return nil
	}
	if !r.surelyHasNoHalt(s) {
		if halt := r.readHalt(r.owner(s)); halt.Holds(r.owner(s)) {
			return halt
		}
	}
	return r.inheritance(s).halt
}

// surelyHasNoHalt goes by one look at the folder, which spares a look for each session.
func (r *reader) surelyHasNoHalt(s *session) bool {
	if s.isThread() {
		threads, err := r.haltedThreads()
		return err == nil && !slices.Contains(threads, s.entry.SessionID)
	}
	pids, err := r.haltedPIDs()
	_, listed := slices.BinarySearch(pids, s.entry.PID)
	return err == nil && !listed && !r.foreign(s.entry.PIDDomain)
}

func (r *reader) readHalt(owner guard.Owner) *guard.Halt {
	store := r.w.Guard.Halts
	halt, err := evidence.File(r.cache, store.Path(owner), func(string) (*guard.Halt, error) { return store.Read(owner), nil })
	if err != nil {
		return &guard.Halt{Fault: store.Path(owner) + " cannot be read: " + err.Error()}
	}
	return halt
}

// stillFrozen gives the record under the owner's pid, with the processes that are still there.
func (r *reader) stillFrozen(owner guard.Owner) (frozen guard.Frozen) {
	store := r.w.Guard.Halts
	stored, _ := evidence.File(r.cache, store.FrozenPath(owner), func(string) (*guard.Frozen, error) { return store.ReadFrozen(owner) })
	if stored == nil || stored.Owner.BootID != r.w.BootID {
		return frozen
	}
	frozen.Owner = stored.Owner
	for _, p := range stored.Processes {
		if p.Is(r.process(p.PID)) {
			frozen.Processes = append(frozen.Processes, p)
		}
	}
	return frozen
}

// sessionsToHalt finds the sessions of a halt or a resume. No project is read.
func (c *Core) sessionsToHalt(a model.Action, res *model.Result) (r *reader, sessions []chosen, blindSpots []model.Problem) {
	r = c.newReader().withoutProjects()
	if !a.All {
		return r, r.resolveProcesses(a.Targets, res), nil
	}
	found := gather(r, r.discover)
	for _, s := range found.sessions {
		if s.decision.Lives {
			sessions = append(sessions, chosen{session: s})
		}
	}
	return r, c.settled(sessions), found.blindSpots()
}

// halt writes every halt and freezes, before it looks at any session's guard.
func (c *Core) halt(a model.Action, res *model.Result) {
	r, sessions, blindSpots := c.sessionsToHalt(a, res)
	var written []*session
	var notes map[*session]string
	c.withHaltsLocked(len(sessions) > 0, res, func() {
		for _, s := range sessions {
			if err := r.writeHalt(s.session, false); err != nil {
				res.Add(s.outcome(model.Failed, "not-halted", "%s is NOT HALTED: %s", s.name(), err))
				continue
			}
			written = append(written, s.session)
		}
		if a.Freeze {
			notes = r.freeze(written, func(*session) error { return nil }, res)
		}
	})
	if !a.Freeze {
		c.warnStillRunning(written, "halt --now", res)
	}
	rows := c.checkHalts(written)
	for i, s := range written {
		res.Add(haltOutcome(s, rows[i].Session, notes[s], res))
	}
	warnOfGaps(rows, res)
	for _, p := range blindSpots {
		res.Add(model.Failed.Because(p.Code, "sessions may still run: %s", p.Message).On("all", ""))
	}
	if a.All && len(res.Outcomes) == 0 {
		res.Add(model.Unchanged.Because("none-live", "no session is running").On("all", ""))
	}
}

func (c *Core) withHaltsLocked(needed bool, res *model.Result, act func()) {
	if needed && c.w.Guard != nil {
		defer lockOrWarn(c.w.Guard.Halts.Lock, res)()
	}
	act()
}

// writeHalt keeps a halt that is there, unless that is only a lockdown's and this one is not.
func (r *reader) writeHalt(s *session, byLockdown bool) error {
	switch {
	case !s.decision.Lives:
		return errors.New("it has ended")
	case !r.haltable(s):
		return errors.New("no agent's registry lists it, so its process is not known")
	}
	owner, store := r.owner(s), r.w.Guard.Halts
	if old := store.Read(owner); !old.Holds(owner) || (!byLockdown && (old.Fault != "" || old.ByLockdown)) {
		if err := store.Write(r.newHalt(s, byLockdown)); err != nil {
			return err
		}
	}
	_ = r.recordConversation(s, "") // As a rule the guard has done that already.
	return nil
}

func (r *reader) newHalt(s *session, byLockdown bool) guard.Halt {
	halt := guard.Halt{Owner: r.owner(s), Name: text.Cut(s.name(), 128), Since: r.w.Now().UTC(), ByLockdown: byLockdown}
	if s.isThread() {
		halt.ThreadFile = s.entry.Path
	}
	return halt
}

func (c *Core) unhalt(a model.Action, res *model.Result) {
	r, sessions, blindSpots := c.sessionsToHalt(a, res)
	if r.lockedDown() {
		res.Add(model.Refused.Because("lockdown", "nothing was resumed, %s", r.lockdownExcuse()).On(string(gate.Lockdown), ""))
		return
	}
	c.withHaltsLocked(len(sessions) > 0, res, func() {
		stoppedCommands := c.stoppedCommands()
		for _, s := range sessions {
			if o := r.resumeSession(s, stoppedCommands, res); !a.All || o.Status != model.Unchanged {
				res.Add(o)
			}
		}
	})
	for _, p := range blindSpots {
		res.Add(model.Failed.Because(p.Code, "sessions may still be halted: %s", p.Message).On("all", ""))
	}
	if a.All && len(res.Outcomes) == 0 {
		res.Add(model.Unchanged.Because("none-halted", "no session is halted").On("all", ""))
	}
}

// resumeSession thaws first, so that a crash leaves the halt to show that something is frozen. What
// somebody else has stopped stays so, unless there is no record to tell the two apart.
func (r *reader) resumeSession(s chosen, stoppedCommands func(*session) []guard.Process, res *model.Result) model.Outcome {
	if s.replaced() {
		return s.refuseReplaced()
	}
	if !r.haltable(s.session) {
		return s.outcome(model.Unchanged, "not-halted", "%s is not halted", s.name())
	}
	owner, store := r.owner(s.session), r.w.Guard.Halts
	halted := store.Read(owner).Holds(owner)
	r.restartCount(owner)
	thawed, isRecorded, err := r.thaw(owner, res)
	if err == nil && halted {
		err = store.Remove(owner)
	}
	if fresh := r.newReader(); err == nil && gather(fresh, func() inheritance { return fresh.inheritance(s.session) }).halt != nil {
		err = errors.New("the halt that has come with its conversation cannot be taken over")
	}
	if err != nil {
		return s.outcome(model.Failed, "write-failed", "%s is still halted: %v", s.name(), err)
	}
	if others := stoppedCommands(s.session); !isRecorded {
		thawed, err = r.continueEach(others)
	} else if len(others) > 0 {
		res.Warn("%s still has %s frozen, by something else: another resume thaws that too", s.name(), model.CountProcesses(len(others)))
	}
	switch {
	case err != nil:
		return s.outcome(model.Failed, "not-thawed", "%s goes on, but not all its commands do: %v", s.name(), err)
	case !halted && thawed == 0:
		return s.outcome(model.Unchanged, "not-halted", "%s is not halted", s.name())
	}
	return s.outcome(model.Done, "resumed", "resumed %s%s", s.name(), andCount(", and thawed ", thawed))
}
