package core

import (
	"cmp"
	"errors"
	"fmt"

	"interlock/model"
	"interlock/model/gate"
)

// Options say who uses a Core.
type Options struct {
	Via      model.Via
	ReadOnly bool
	Demo     bool
	// LogLines is how much of the audit log goes into a Snapshot.
	LogLines int
}

// Write is the one place where read-only is enforced. Whatever changes anything runs through
// it, in the core and outside. purpose completes "start it without --read-only to".
func (o Options) Write(purpose string, write func() error) error {
	if o.ReadOnly {
		return fmt.Errorf("%w: start it without --read-only to %s", ErrReadOnly, purpose)
	}
	return write()
}

// ErrReadOnly is the refusal of Options.Write.
var ErrReadOnly = errors.New("interlock is read-only")

// Core is the one door for reading and for acting. It is safe for concurrent use.
type Core struct {
	w      World
	opts   Options
	agents []*agent
}

// New makes a Core. It reads nothing yet.
func New(w World, opts Options) *Core {
	return &Core{w: w.withDefaults(), opts: opts, agents: w.agents()}
}

// Snapshot reads everything afresh.
func (c *Core) Snapshot() model.Snapshot {
	r := c.newReader()
	return gather(r, func() model.Snapshot { return r.snapshot() })
}

// Sessions reads only the sessions.
func (c *Core) Sessions() []model.Session {
	r := c.newReader()
	return gather(r, r.sessionRows)
}

// Capture reads only the gate.
func (c *Core) Capture() model.Capture { return c.newReader().capture() }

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

// audit comes after the action, so that a failing log can prevent nothing.
func (c *Core) audit(verb model.Verb, res *model.Result) {
	entries := make([]model.Entry, len(res.Outcomes))
	caller, callerName := c.callerForLog()
	for i, o := range res.Outcomes {
		entries[i] = model.Entry{
			Action: verb, Target: o.Target, Name: o.Name, Outcome: o.Status, Code: o.Code,
			Caller: caller, CallerName: callerName,
		}
	}
	if err := c.Record(entries...); err != nil {
		res.Warn("this is not in the audit log: %v", err)
	}
}

// Record is the one writer of the audit log. Do calls it for each action, and a keeper for
// what it has seen happen. An entry without a time gets the present one.
func (c *Core) Record(entries ...model.Entry) error {
	for i := range entries {
		e := &entries[i]
		e.Version, e.By, e.Time = model.LogVersion, c.opts.Via, cmp.Or(e.Time, c.w.Now().UTC())
	}
	return c.opts.Write("keep the log", func() error { return c.w.Log.Append(entries) })
}

// Log returns the last n entries of the audit log, oldest first.
func (c *Core) Log(n int) ([]model.Entry, error) { return c.w.Log.Tail(n) }
