package core

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"interlock/model"
	"interlock/model/guard"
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
	// shown has the sessions of a live view's latest pass. No action goes by them.
	shown *atomic.Pointer[[]*session]
	// exiting has the agents that have had an entry, each with when it was first found without one, or zero.
	exiting *atomic.Pointer[map[guard.Process]time.Time]
}

// New makes a Core. It reads nothing yet.
func New(w World, opts Options) *Core {
	return &Core{w: w.withDefaults(), opts: opts, agents: w.agents(), shown: &atomic.Pointer[[]*session]{}, exiting: &atomic.Pointer[map[guard.Process]time.Time]{}}
}

// Snapshot reads everything afresh.
func (c *Core) Snapshot() model.Snapshot {
	r := c.newReader()
	r.sharesTable = c.w.Guard != nil && c.w.Guard.Table != nil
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
