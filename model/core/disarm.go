package core

import (
	"slices"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/text"
)

// A disarm reads no project. It counts auto_arm as unknown, and so succeeds only
// if it would hold with auto_arm on.

func (c *Core) disarm(a model.Action, res *model.Result) {
	defer c.endLeftovers()
	if a.All {
		c.warnOfOpenRoutes(c.disarmAll(res), res)
		if len(res.Outcomes) == 0 {
			res.Add(model.Unchanged.Because("none-armed", "no session is armed").On("all", ""))
		}
		return
	}
	sessions := c.newReader().withoutProjects().resolve(a.Targets, res)
	var disarmed []*session
	c.withArmsLocked(len(sessions) > 0, res, func() {
		for _, s := range sessions {
			disarmed = append(disarmed, s.session)
			c.rejudgeForDisarm(s.session)
			if s.replaced() {
				res.Warn("%s is not the session that was shown; it was disarmed all the same", s.name())
			}
			outcome := c.disarmSession(s.session, a.PID)
			if _, err := c.endAllowances(s.session); err != nil && !outcome.OK() { // A disarm that holds ends them by itself.
				res.Warn("%s may still have an allowance: %v", s.name(), err)
			}
			if s.caller != nil && outcome.Status == model.Done { // The search comes after the write, which waits for nothing.
				c.findSharers(s.session)
				outcome.Message += text.Clean(s.sharersNote())
			}
			res.Add(outcome)
		}
	})
	for _, s := range disarmed {
		for _, sharer := range s.sharers {
			if !slices.Contains(disarmed, sharer) {
				c.rejudgeForDisarm(sharer)
				disarmed = append(disarmed, sharer)
			}
		}
	}
	c.warnOfOpenRoutes(disarmed, res)
}

// disarmAll leaves a disarm for every live session, since pad may arm one for a
// reason that we cannot see. It fails for each place where it could not look,
// and returns the sessions that it found.
func (c *Core) disarmAll(res *model.Result) []*session {
	r := c.newReader().withoutProjects()
	found := gather(r, r.discover)
	c.disarmEach(found.sessions, res)
	c.endAllAllowances(res) // That comes after the lock, under which one may have been on its way.
	for _, p := range found.blindSpots() {
		where := ""
		if p.Code == model.BadConfig.Code {
			where = ", in a profile or on a host that is new in the config"
		}
		res.Add(model.Failed.Because(p.Code, "sessions may still be armed%s: %s", where, p.Message).On("all", ""))
	}
	return found.sessions
}

// disarmEach disarms each of the sessions that has no disarm in force, as judged
// under the lock: an arm may be just ahead of us.
func (c *Core) disarmEach(sessions []*session, res *model.Result) {
	sessions = slices.DeleteFunc(slices.Clone(sessions), func(s *session) bool { return !s.decision.Lives && !s.mayBeArmed() })
	c.withArmsLocked(len(sessions) > 0, res, func() {
		tried := map[consent.Key]bool{} // Sessions without a socket may share a file.
		for _, s := range sessions {
			c.rejudgeForDisarm(s)
			if s.mayBeArmed() && !tried[s.key] {
				tried[s.key] = !s.lacksDirectory()
				res.Add(c.disarmSession(s, 0))
			}
		}
	})
}

// withArmsLocked takes one lock for all of a disarm's sessions, so that the wait
// is 2 s in all. Without the lock it goes on all the same.
func (c *Core) withArmsLocked(needed bool, res *model.Result, disarm func()) {
	if needed {
		defer lockOrWarn(c.w.Arms.Lock, res)()
		disarm()
	}
}

// lockOrWarn is for an action that must not fail for want of a lock.
func lockOrWarn(lock func() (unlock func(), err error), res *model.Result) (unlock func()) {
	unlock, err := lock()
	if err != nil {
		res.Warn("wrote without the lock: %v", err)
	}
	return unlock
}

func (c *Core) rejudgeForDisarm(s *session) { c.newReader().withoutProjects().judge(s) }

// mayBeArmed reports whether interlock or pad calls the session armed, or might.
func (s *session) mayBeArmed() bool { return s.decision.Armed() || s.decision.PadArmed }

// disarmSession tries a proper disarm and then an empty file. It succeeds only
// if both tools then read the session as not armed.
func (c *Core) disarmSession(s *session, pid int) model.Outcome {
	if s.lacksDirectory() {
		return s.outcome(model.Failed, "no-directory", "%s is NOT DISARMED: %v", s.name(), errNoDirectory)
	}
	ended := s.caller == nil && !s.decision.Lives && s.evidence.Agent != consent.Running
	if !ended {
		defer func() { _ = c.recordConversation(s, "") }() // As a rule the guard has done that already.
	}
	b, err := c.bind(s, pid)
	if err != nil && ended && pid == 0 && s.evidence.File.State == consent.FileValid && !s.key.Headless() {
		// The dead owner is kept, so that the file stays reapable and can never arm again.
		b, err = binding{Record: s.evidence.File.Record}, nil
	}
	if err == nil {
		b.Armed, b.Disarmed, b.Generation = false, true, ""
		err = c.w.Arms.Force(s.key, b.Record)
	}
	if err == nil {
		c.rejudgeForDisarm(s)
		if !s.mayBeArmed() {
			return s.outcome(model.Done, "disarmed", "disarmed %s%s", s.name(), b.note)
		}
		err = errNoEffect
	}
	if blankErr := c.w.Arms.Blank(s.key); blankErr != nil {
		return s.outcome(model.Failed, "write-failed", "%s %s: %v", s.name(), c.stateAfterFailedDisarm(s), blankErr)
	}
	c.rejudgeForDisarm(s)
	if s.mayBeArmed() {
		return s.outcome(model.Failed, "no-effect", "%s is STILL ARMED: something armed it again at once", s.name())
	}
	return s.outcome(model.Done, "blanked", "disarmed %s with an empty file, because %v", s.name(), err)
}

func (c *Core) stateAfterFailedDisarm(s *session) string {
	c.rejudge(s)
	switch {
	case s.decision.State == consent.Undecided:
		return "MAY STILL BE ARMED, and nothing was changed"
	case s.mayBeArmed():
		return "is STILL ARMED, and nothing was changed"
	}
	return "is not armed, but no disarm could be recorded"
}
