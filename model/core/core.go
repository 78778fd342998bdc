package core

import (
	"interlock/model"
)

// Options say who uses a Core.
type Options struct {
	Via      model.Via
	ReadOnly bool
	Demo     bool
	// LogLines is how much of the audit log goes into a Snapshot.
	LogLines int
}

// Core is the one door for reading and for acting. It is safe for concurrent use.
type Core struct {
	w    World
	opts Options
}

// New makes a Core. It reads nothing yet.
func New(w World, opts Options) *Core { return &Core{w: w.withDefaults(), opts: opts} }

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

// audit comes after the action, so that a failing log can prevent nothing.
func (c *Core) audit(verb model.Verb, res *model.Result) {
	entries := make([]model.Entry, len(res.Outcomes))
	caller, callerName := c.callerForLog()
	for i, o := range res.Outcomes {
		entries[i] = model.Entry{
			Version: model.LogVersion, Time: c.w.Now().UTC(), Action: verb,
			Target: o.Target, Name: o.Name, By: c.opts.Via, Outcome: o.Status, Code: o.Code,
			Caller: caller, CallerName: callerName,
		}
	}
	if err := c.w.Log.Append(entries); err != nil {
		res.Warn("this is not in the audit log: %v", err)
	}
}

// Log returns the last n entries of the audit log, oldest first.
func (c *Core) Log(n int) ([]model.Entry, error) { return c.w.Log.Tail(n) }
