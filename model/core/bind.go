package core

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"interlock/model/consent"
	"interlock/model/text"
)

// binding is a record that is tied to its owner and says neither armed nor
// disarmed yet.
type binding struct {
	consent.Record
	// note tells the operator which process a headless file lasts for.
	note string
}

var (
	errNoIdentity  = errors.New("its socket cannot be found")
	errNoDirectory = errors.New("its directory is not known yet, and consent is kept by directory")
	errNoEffect    = errors.New("a proper disarm took no effect")
)

// bind ties a new record to the session's socket as it is now, or for a
// headless session to a process that outlives this command.
func (c *Core) bind(s *session, pid int) (binding, error) {
	b := binding{Record: consent.Record{
		Booted: s.decision.InForce() && s.evidence.File.Record.Booted,
		Socket: s.socket, Cwd: s.cwd, StartedAt: c.w.Now().UTC().Format(time.RFC3339),
	}}
	if s.lacksDirectory() {
		return b, errNoDirectory
	}
	if consent.KeyOf(s.socket, s.cwd) != s.key {
		return b, errors.New("nothing says whose file this is")
	}
	if !s.key.Headless() {
		node := s.evidence.Socket
		if !node.Exists() {
			return b, errNoIdentity
		}
		b.SocketMtime, b.SocketIno, b.SocketDev = node.Mtime, node.Ino, node.Dev
		b.MountNamespace = c.namespaces().Mount
		b.PID = cmp.Or(s.pid(), c.w.Caller.Agent, c.w.Caller.Parent, 1)
		return b, nil
	}

	if pid == 0 && s.caller == nil && s.evidence.Foreign {
		return b, errors.New(consent.OtherDomain.Words())
	}
	owner := c.ownerOf(s, pid)
	p := c.w.Processes.Process(owner.pid)
	if p.Life != consent.LifeRunning {
		return b, fmt.Errorf("pid %d (%s) is not running", owner.pid, owner.origin)
	}
	b.PID, b.ProcStart, b.BootID, b.PIDDomain = owner.pid, p.Start, c.w.BootID, c.w.PIDDomain
	b.PIDNamespace = c.namespaces().PID
	b.note = fmt.Sprintf(", for as long as pid %d runs (%s)", owner.pid, owner.origin)
	if entry := owner.entry; entry != nil && entry.Thread {
		b.ThreadFile, b.ThreadStart = entry.Path, entry.StartedAt
		b.note = ", for as long as the thread " + entry.SessionID + " is live"
	}
	b.note += s.sharersNote()
	return b, nil
}

// sharersNote names every session that an arm file covers, unless that is s alone.
func (s *session) sharersNote() string {
	if len(s.sharers) == 0 || (len(s.sharers) == 1 && s.sharers[0] == s) {
		return ""
	}
	names := make([]string, len(s.sharers))
	for i, sharer := range s.sharers {
		names[i] = text.Cut(sharer.name(), 40) + " (" + sharer.entry.agent.Name + ")"
	}
	return ". That goes for every session without a socket in " + s.cwd + ": " + strings.Join(names, ", ")
}

// threadMarks lists the live threads that an arm of s covers.
func (s *session) threadMarks() string {
	var marks []string
	for _, sharer := range s.sharers {
		if sharer.isThread() {
			marks = append(marks, sharer.entry.ThreadMark())
		}
	}
	return strings.Join(marks, " ")
}

// fileOwner is the process that a headless file lasts for.
type fileOwner struct {
	pid int
	// origin says where pid comes from. entry is set if that is a session.
	origin string
	entry  *registration
}

func (c *Core) ownerOf(s *session, askedPID int) fileOwner {
	const named = "the session's process"
	switch occupant := s.occupants[s.cwd]; {
	case askedPID != 0:
		return fileOwner{pid: askedPID, origin: "--pid"}
	case s.caller != nil:
	case s.evidence.Agent == consent.Running:
		return fileOwner{s.entry.PID, named, s.entry}
	case s.decision.OwnerReason == consent.Running:
		return fileOwner{pid: s.evidence.File.Record.PID, origin: named}
	case occupant != nil && !c.foreign(occupant.PIDDomain):
		return fileOwner{occupant.PID, named, occupant}
	}
	if c.w.Caller.Agent != 0 {
		return fileOwner{pid: c.w.Caller.Agent, origin: cmp.Or(c.w.Caller.AgentVariable, "the calling agent")}
	}
	if calling := c.newReader().withoutProjects().recognisedCaller(); calling != nil {
		return fileOwner{calling.entry.PID, named, calling.entry}
	}
	return fileOwner{pid: c.w.Caller.Parent, origin: "the calling process"}
}
