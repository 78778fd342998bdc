package core

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"interlock/model"
	"interlock/model/consent"
)

// CallerKey is the key of the session that started this command.
func (c *Core) CallerKey() consent.Key { return consent.KeyOf(c.w.Caller.Socket, c.w.Caller.Cwd) }

// calling judges the session that started this command. With a socket it reads
// only the registry files that can be its own, since hooks ask often.
func (r *reading) calling() (*session, error) {
	caller := &r.w.Caller
	if caller.Socket == "" && caller.Cwd == "" {
		return nil, errors.New("there is no messaging socket and no working directory to tell the session by: name one")
	}
	key := r.CallerKey()
	s := &session{key: key, id: string(key), caller: caller}
	switch {
	case caller.Socket != "":
		s.entry = r.callerEntry(key)
	case r.armFile(key).Record.Disarmed:
		var d discovery
		for _, dir := range r.registryDirs() {
			d.agents = append(d.agents, r.registry(dir, r.w.Registry.Claude, &d.problems)...)
		}
		s.occupants = r.occupants(d.agents)
	}
	r.judge(s)
	return s, nil
}

func (r *reading) callerEntry(key consent.Key) (found *registration) {
	inSocketName, _ := strconv.Atoi(strings.TrimSuffix(filepath.Base(r.w.Caller.Socket), ".sock"))
	for _, pid := range []int{r.w.Caller.Agent, inSocketName, r.armFile(key).Record.PID} {
		if pid <= 0 {
			continue
		}
		for _, dir := range r.registryDirs() {
			entry, err := r.registration(filepath.Join(dir, strconv.Itoa(pid)+".json"), r.w.Registry.Claude)
			if err != nil || entry.key != key {
				continue
			}
			if found = entry; r.agentLife(entry).Owner() != consent.Dead {
				return entry
			}
		}
	}
	return found
}

// ShouldArm reports whether the calling session is armed. It reaps the
// session's own file if that is stale.
func (c *Core) ShouldArm() bool {
	s, err := c.read().calling()
	if err != nil {
		return false
	}
	if s.decision.Stale && !c.opts.ReadOnly {
		var res model.Result
		res.Add(c.reapSession(chosen{session: s}, model.Action{}))
		c.audit(model.Reap, &res)
		c.rejudge(s)
	}
	return s.decision.Armed()
}

func (c *Core) firstConnect(res *model.Result) {
	for _, s := range c.resolve(nil, res) {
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
