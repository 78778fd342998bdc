package core

import (
	"interlock/model"
	"interlock/model/gate"
)

// Do checks an action against fresh evidence, applies it and audits it.
func (c *Core) Do(a model.Action) model.Result {
	if onlyLooks(a.Verb) {
		return c.list(a)
	}
	var res model.Result
	if a.DryRun && a.Verb != model.Reap && a.Verb != model.InstallGuard && a.Verb != model.UninstallGuard {
		res.Add(model.Refused.Because(model.CodeUsage, "%s has no dry run", a.Verb))
		return res
	}
	if c.opts.ReadOnly && !a.DryRun {
		res.Add(model.Refused.Because("read-only", "interlock is read-only: start it without --read-only to %s", a.Verb))
		return res
	}
	if a.Host != "" {
		return c.doRemote(a)
	}
	switch a.Verb {
	case model.Arm:
		c.arm(a, &res)
	case model.Disarm:
		c.disarm(a, &res)
		c.endLeftovers()
	case model.Reset:
		c.reset(a, &res)
	case model.Reap:
		c.reap(a, &res)
	case model.Halt:
		c.halt(a, &res)
	case model.Unhalt:
		c.unhalt(a, &res)
	case model.InstallGuard:
		c.installGuard(a, &res)
	case model.UninstallGuard:
		c.uninstallGuard(a, &res)
	case model.FirstConnect:
		c.firstConnect(&res)
		if res.Outcomes[0].Status == model.Unchanged {
			return res // It was only a question.
		}
	case model.Acknowledge:
		c.ack(a, &res)
	case model.Pause:
		c.pause(a, &res)
	case model.Resume:
		c.resume(a, &res)
	case model.Lockdown:
		c.startLockdown(&res)
	case model.ReleaseLockdown:
		c.release([]gate.Block{gate.Lockdown}, &res)
	case model.Commit:
		c.commit(a, &res)
		if res.OK() {
			return res // One entry a frame would soon push everything else out of the log.
		}
	default:
		if !c.doToken(a, &res) {
			res.Add(model.Refused.Because(model.CodeUsage, "this version of interlock has no action %q", a.Verb))
			return res
		}
	}
	if !a.DryRun {
		c.audit(a.Verb, &res)
	}
	return res
}
