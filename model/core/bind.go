package core

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"interlock/model/consent"
)

// binding is a record that is tied to its owner and says neither armed nor
// disarmed yet.
type binding struct {
	consent.Record
	// note tells the operator which process a headless file lasts for.
	note string
}

var (
	errNoIdentity = errors.New("its socket cannot be found")
	errNoEffect   = errors.New("a proper disarm took no effect")
)

// bind ties a new record to the session's socket as it is now, or for a
// headless session to a process that outlives this command.
func (c *Core) bind(s *session, pid int) (binding, error) {
	b := binding{Record: consent.Record{
		Booted: s.decision.InForce() && s.evidence.File.Record.Booted,
		Socket: s.socket, Cwd: s.cwd, StartedAt: c.w.Now().UTC().Format(time.RFC3339),
	}}
	if consent.KeyOf(s.socket, s.cwd) != s.key {
		return b, errors.New("nothing says whose file this is")
	}
	if !s.key.Headless() {
		node := s.evidence.Socket
		if !node.Exists() {
			return b, errNoIdentity
		}
		b.SocketMtime, b.SocketIno, b.SocketDev = node.Mtime, node.Ino, node.Dev
		b.PID = cmp.Or(s.pid(), c.w.Caller.Agent, c.w.Caller.Parent, 1)
		return b, nil
	}

	if pid == 0 && s.caller == nil && s.evidence.Foreign {
		return b, errors.New(consent.OtherDomain.Words())
	}
	pid, origin := c.ownerPID(s, pid)
	p := c.w.Processes.Process(pid)
	if p.Life != consent.LifeRunning {
		return b, fmt.Errorf("pid %d (%s) is not running", pid, origin)
	}
	b.PID, b.ProcStart, b.BootID, b.PIDDomain = pid, p.Start, c.w.BootID, c.w.PIDDomain
	b.note = fmt.Sprintf(", for as long as pid %d runs (%s)", pid, origin)
	return b, nil
}

func (c *Core) ownerPID(s *session, asked int) (pid int, origin string) {
	const named = "the session's process"
	switch occupant := s.occupants[s.cwd]; {
	case asked != 0:
		return asked, "--pid"
	case s.caller != nil:
	case s.evidence.Agent == consent.Running:
		return s.entry.PID, named
	case s.decision.OwnerReason == consent.Running:
		return s.evidence.File.Record.PID, named
	case occupant != nil && !c.foreign(occupant.PIDDomain):
		return occupant.PID, named
	}
	if c.w.Caller.Agent != 0 {
		return c.w.Caller.Agent, "CLAUDE_PID"
	}
	return c.w.Caller.Parent, "the calling process"
}
