package core

import (
	"errors"

	"interlock/model"
	"interlock/model/consent"
)

// eachLocked runs act on every named session, judged afresh under the lock.
// These actions can grant, so without the lock they do not happen.
func (c *Core) eachLocked(a model.Action, res *model.Result, act func(chosen) model.Outcome) {
	for _, s := range c.newReader().resolve(a.Targets, res) {
		res.Add(c.locked(s, func(s chosen) model.Outcome {
			if s.evidence.Lockdown {
				return s.outcome(model.Refused, "lockdown", "%s is unchanged, %s", s.name(), c.newReader().lockdownExcuse())
			}
			o := act(s)
			if o.Status != model.Done {
				return o
			}
			if err := c.keepGrant(s.session, a.Verb); err != nil {
				res.Warn("who has done this will be known only while the log shows it: %v", err)
			}
			return o
		}))
	}
}

func (c *Core) locked(s chosen, act func(chosen) model.Outcome) model.Outcome {
	unlock, err := c.w.Arms.Lock()
	defer unlock()
	if err != nil {
		return s.outcome(model.Failed, "locked", "%s is unchanged: %v", s.name(), err)
	}
	c.rejudge(s.session)
	if s.replaced() {
		return s.refuseReplaced()
	}
	return act(s)
}

func (s *session) writeFailed(err error) model.Outcome {
	if errors.Is(err, consent.ErrChanged) {
		return s.outcome(model.Refused, "changed", "%s was left alone, because its arm file was written meanwhile: look again", s.name())
	}
	return s.outcome(model.Failed, "write-failed", "%s is unchanged, and its old file is whole: %v", s.name(), err)
}

func (c *Core) arm(a model.Action, res *model.Result) {
	c.eachLocked(a, res, func(s chosen) model.Outcome {
		// A headless session's proof of life is the process that it is bound to.
		if life := s.evidence.Session(); !s.key.Headless() && life.Owner() != consent.Alive {
			return s.outcome(model.Refused, string(life), "%s cannot be armed without proof of life: %s", s.name(), life.Words())
		}
		if s.key.Headless() && a.PID == 0 && !s.decision.Lives {
			return s.outcome(model.Refused, string(s.decision.OwnerReason),
				"%s cannot be armed, because %s: name a running process with --pid", s.name(), s.decision.OwnerReason.Words())
		}
		c.findSharers(s.session)
		b, err := c.bind(s.session, a.PID)
		if err != nil {
			return s.outcome(model.Refused, string(consent.NoIdentity), "%s cannot be armed: %v", s.name(), err)
		}
		wasDisarmed := s.decision.State == consent.Disarmed || s.decision.State == consent.Unreadable
		b.Armed, b.Threads, b.Generation = true, s.threadMarks(), s.generationOfArm()
		if err := c.w.Arms.Replace(s.key, s.evidence.File, b.Record); err != nil {
			return s.writeFailed(err)
		}
		c.rejudge(s.session)
		if s.decision.State != consent.Armed {
			return s.outcome(model.Failed, "no-effect", "%s is not armed: it ended or was disarmed meanwhile", s.name())
		}
		if wasDisarmed {
			c.warnOfMonitor(s.session, res)
		}
		return s.outcome(model.Done, "armed", "armed %s%s", s.name(), b.note)
	})
}

func (c *Core) reset(a model.Action, res *model.Result) {
	c.eachLocked(a, res, func(s chosen) model.Outcome {
		switch wasAllowed, err := c.endAllowances(s.session); {
		case err != nil:
			return s.outcome(model.Failed, "write-failed", "%s is unchanged, and may still have an allowance: %v", s.name(), err)
		case !s.hasFile() && wasAllowed:
			return s.outcome(model.Done, "reset", "ended the allowances of %s%s", s.name(), s.nowAuto())
		case !s.hasFile():
			return s.outcome(model.Unchanged, "no-file", "%s has no override", s.name())
		}
		if err := c.w.Arms.Remove(s.key, s.evidence.File); err != nil {
			return s.writeFailed(err)
		}
		wasArmed := s.decision.Armed()
		c.rejudge(s.session)
		if !wasArmed && s.nowAuto() != "" {
			c.warnOfMonitor(s.session, res)
		}
		return s.outcome(model.Done, "reset", "reset %s%s", s.name(), s.nowAuto())
	})
}

// warnOfMonitor is for a session that is armed again after a disarm, which has
// ended pad's monitor in it. It says nothing where there is no sign of pad.
func (c *Core) warnOfMonitor(s *session, res *model.Result) {
	if agent := s.agent(); agent != nil && agent.Programs != nil && agent.SocketOwners == nil {
		return // pad has no monitor for an agent without a registry.
	}
	if s.knownToPad || s.evidence.Auto.File != "" || c.w.Pad.Configured(c.newReader().newScope()) {
		res.Warn("the disarm ended pad's monitor in %s, and arming does not restart it: type /pad:connect there", s.name())
	}
}

// nowAuto warns that the removal of a file has left the session armed.
func (s *session) nowAuto() string {
	if s.decision.State == consent.Auto && (s.entry != nil || s.caller != nil || s.socket != "") {
		return ": it is armed by auto_arm"
	}
	return ""
}
