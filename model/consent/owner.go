package consent

import (
	"strings"
	"time"
)

// Owner is whether the session that a file speaks for still exists.
type Owner string

// The three values of Owner.
const (
	Alive   Owner = "alive"
	Dead    Owner = "dead"
	Unknown Owner = "unknown"
)

// Reason is a stable code for one finding.
type Reason string

// Why an owner is alive, dead or unknown.
const (
	Listening   Reason = "listening"
	Running     Reason = "running"
	Occupied    Reason = "directory-in-use"
	SocketGone  Reason = "socket-gone"
	NotASocket  Reason = "not-a-socket"
	NoListener  Reason = "no-listener"
	OtherSocket Reason = "other-socket"
	ProcessGone Reason = "process-gone"
	Zombie      Reason = "zombie"
	PIDReused   Reason = "pid-reused"
	Rebooted    Reason = "rebooted"
	ThreadEnded Reason = "thread-ended"
	Refused     Reason = "socket-refused"
	NoIdentity  Reason = "no-identity"
	OtherMtime  Reason = "other-mtime"
	OtherDomain Reason = "other-pid-domain"
	OtherMounts Reason = "other-mount-namespace"
	ProcHidden  Reason = "process-unreadable"
	OutOfTouch  Reason = "host-unreachable"
	NoEvidence  Reason = "no-evidence"
)

var findings = map[Reason]struct {
	owner Owner
	words string
}{
	Listening:   {Alive, "its socket has a listener"},
	Running:     {Alive, "its process runs"},
	Occupied:    {Alive, "a session still runs in this directory"},
	SocketGone:  {Dead, "its socket is gone"},
	NotASocket:  {Dead, "its socket's path holds something else"},
	NoListener:  {Dead, "nothing listens on its socket"},
	OtherSocket: {Dead, "another socket has taken its path"},
	ProcessGone: {Dead, "its process is gone"},
	Zombie:      {Dead, "its process has exited"},
	PIDReused:   {Dead, "another process has taken its pid"},
	Rebooted:    {Dead, "the machine has restarted since"},
	ThreadEnded: {Dead, "the thread that it was written for has ended"},
	Refused:     {Unknown, "its socket may not be examined"},
	NoIdentity:  {Unknown, "the arm file does not say which socket it means"},
	OtherMtime:  {Unknown, "its socket may have been replaced"},
	OtherDomain: {Unknown, "it runs in a container or on another machine, out of reach"},
	OtherMounts: {Unknown, "its file was written in another mount namespace, where its socket may still be"},
	ProcHidden:  {Unknown, "its process may not be examined"},
	OutOfTouch:  {Unknown, "its host is unreachable"},
	NoEvidence:  {Unknown, "nothing says whose file this is"},
}

// Owner is what r proves. A reason that is not in the table proves nothing.
func (r Reason) Owner() Owner {
	if f, ok := findings[r]; ok {
		return f.owner
	}
	return Unknown
}

// Words is r as a clause for people.
func (r Reason) Words() string {
	if f, ok := findings[r]; ok {
		return f.words
	}
	return string(r)
}

// JudgeProcess says whether p is still the process that began at start.
// Without a recorded start the bare pid decides.
func JudgeProcess(p Process, start string) Reason {
	switch {
	case p.Life == LifeGone:
		return ProcessGone
	case p.Life == LifeZombie:
		return Zombie
	case p.Life != LifeRunning:
		return ProcHidden
	case start == "" || start == p.Start:
		return Running
	case p.Start == "":
		return judgeStartDate(p.StartedAt, start)
	}
	return PIDReused
}

// judgeStartDate compares a start time with a date as `ps -o lstart` prints it,
// which is how starts are recorded on macOS. That date names no zone, so any
// real zone's reading of it counts.
func judgeStartDate(startedAt int64, date string) Reason {
	const zoneStep, farthestZone = 15 * time.Minute, 14 * time.Hour
	recorded, err := time.Parse(time.ANSIC, strings.TrimSpace(date))
	if err != nil || startedAt == 0 {
		return ProcHidden
	}
	offset := recorded.Sub(time.Unix(startedAt, 0)).Abs()
	if offset%zoneStep == 0 && offset <= farthestZone {
		return Running
	}
	return PIDReused
}

// Session judges the session as it is now, whatever its file says.
func (e Evidence) Session() Reason {
	switch {
	case e.Headless && e.Agent == "":
		return NoEvidence
	case e.Headless, e.Agent.Owner() == Dead:
		return e.Agent
	}
	switch e.Socket.Node {
	case NodeListening:
		return Listening
	case NodeDeaf:
		if e.OtherNamespace && e.File.Record.SocketIno != e.Socket.Ino {
			return OtherMounts
		}
		return NoListener
	case NodeGone:
		return e.unlessForeign(SocketGone)
	case NodeOther:
		return e.unlessForeign(NotASocket)
	default:
		return Refused
	}
}

// owner judges the session that the file was written for.
func (e Evidence) owner() Reason {
	switch {
	case e.File.State != FileValid:
		return e.Session()
	case e.Headless:
		return e.headlessOwner()
	}
	now, rec := e.Session(), e.File.Record
	switch {
	case now.Owner() == Dead || now == OtherDomain || now == OtherMounts || !e.Socket.Exists():
		return now
	case rec.SocketIno != 0 && (rec.SocketIno != e.Socket.Ino || rec.SocketDev != e.Socket.Dev):
		return e.unlessForeign(OtherSocket)
	case rec.SocketMtime == 0:
		return NoIdentity
	case rec.SocketMtime != e.Socket.Mtime:
		return OtherMtime // ext4 gives a new socket the inode of the old one
	}
	return now
}

func (e Evidence) headlessOwner() Reason {
	bound := JudgeProcess(e.Bound, e.File.Record.ProcStart)
	switch {
	case e.Foreign:
		return OtherDomain
	case e.Rebooted:
		bound = Rebooted
	case e.ThreadEnded && bound.Owner() != Dead:
		bound = ThreadEnded
	}
	if bound.Owner() == Dead && e.File.Record.Disarmed && e.Occupied {
		return Occupied
	}
	return bound
}

// unlessForeign withholds a proof of death that only holds in our own view of
// the file system.
func (e Evidence) unlessForeign(r Reason) Reason {
	if e.Foreign {
		return OtherDomain
	}
	if e.OtherNamespace {
		return OtherMounts
	}
	return r
}
