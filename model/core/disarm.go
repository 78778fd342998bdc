package core

import (
	"slices"

	"interlock/model"
	"interlock/model/consent"
)

func (c *Core) disarm(a model.Action, res *model.Result) {
	var sessions []chosen
	if a.All {
		sessions = c.everyArmed(res)
	} else {
		sessions = c.resolve(a.Targets, res)
	}
	if len(sessions) == 0 {
		if len(res.Outcomes) == 0 {
			res.Add(model.Unchanged.Because("none-armed", "no session is armed").On("all", ""))
		}
		return
	}
	// One lock for all of them, so that the wait is 2 s in all.
	unlock, err := c.w.Arms.Lock()
	defer unlock()
	if err != nil {
		res.Warn("wrote without the lock: %v", err)
	}
	for _, s := range sessions {
		c.rejudge(s.session)
		if s.replaced() {
			res.Warn("%s is not the session that was shown; it was disarmed all the same", s.name())
		}
		res.Add(c.disarmSession(s.session, a.PID))
	}
}

// everyArmed finds each session that either tool calls armed, and says where it
// could not look.
func (c *Core) everyArmed(res *model.Result) (sessions []chosen) {
	found := c.read().discover()
	for _, p := range found.problems {
		if p.Code == model.SourceFailing.Code {
			res.Add(model.Failed.Because(p.Code, "sessions may still be armed: %s", p.Message).On("all", ""))
		} else {
			res.Warn("a session may have been missed: %s", p.Message)
		}
	}
	for _, s := range found.sessions {
		sharesFile := s.key.Headless() && slices.ContainsFunc(sessions, func(c chosen) bool { return c.key == s.key })
		if s.eitherArmed() && !sharesFile {
			sessions = append(sessions, chosen{session: s})
		}
	}
	return sessions
}

func (s *session) eitherArmed() bool { return s.decision.Armed() || s.decision.PadArmed }

// disarmSession tries a proper disarm and then an empty file. It succeeds only
// if both tools then read the session as not armed.
func (c *Core) disarmSession(s *session, pid int) model.Outcome {
	ended := s.caller == nil && !s.decision.Lives && s.evidence.Agent != consent.Running
	b, err := c.bind(s, pid)
	if err != nil && ended && pid == 0 && s.evidence.File.State == consent.FileValid && !s.key.Headless() {
		// Keep the dead owner: the file stays reapable, and can never arm again.
		b, err = binding{Record: s.evidence.File.Record}, nil
	}
	if err == nil {
		b.Armed, b.Disarmed = false, true
		if err = c.w.Arms.Force(s.key, b.Record); err == nil {
			if c.rejudge(s); !s.eitherArmed() {
				return s.outcome(model.Done, "disarmed", "disarmed %s%s", s.name(), b.note)
			}
			err = errNoEffect
		}
	}
	if blankErr := c.w.Arms.Blank(s.key); blankErr != nil {
		state := "is not armed, but no disarm could be recorded"
		if c.rejudge(s); s.eitherArmed() {
			state = "is STILL ARMED, and nothing was changed"
		}
		return s.outcome(model.Failed, "write-failed", "%s %s: %v", s.name(), state, blankErr)
	}
	if c.rejudge(s); s.eitherArmed() {
		return s.outcome(model.Failed, "no-effect", "%s is STILL ARMED: something armed it again at once", s.name())
	}
	return s.outcome(model.Done, "blanked", "disarmed %s with an empty file, because %v", s.name(), err)
}
