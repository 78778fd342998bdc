package core

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/text"
)

// session is a row before its text is cleaned, which is what actions need.
type session struct {
	key   consent.Key
	id    string
	entry *registration // nil if it is in no registry
	// caller is set when the session is the one that started this command.
	caller *Caller
	// knownToPad is set when pad's own registry lists it.
	knownToPad bool
	// occupants has a living registered agent for each directory with one.
	occupants map[string]*registration

	// sharers are the live sessions with a headless key, this one included, or nil.
	sharers []*session

	// Set by judge.
	socket, cwd, path string
	evidence          consent.Evidence
	decision          consent.Decision

	// parkedPID is the process that its conversation has come from, if that lives on.
	parkedPID int

	// activity is set by addActivity.
	activity Activity
}

// judge gathers the evidence on s and applies the rules.
func (r *reader) judge(s *session) {
	e := consent.Evidence{Headless: s.key.Headless(), File: r.armFile(s.key)}
	if s.entry != nil {
		e.Agent = r.agentLife(s.entry.Registration)
	}
	rec := e.File.Record
	switch {
	case s.caller != nil:
		s.socket, s.cwd = s.caller.Socket, s.caller.Cwd
	case s.entry != nil:
		s.socket, s.cwd = s.entry.Socket, s.entry.dir
	default: // What an earlier judgement found is kept when the file has gone.
		s.socket, s.cwd = cmp.Or(rec.Socket, s.socket), cmp.Or(rec.Cwd, s.cwd)
	}

	e.Foreign, e.OtherNamespace = e.Agent == consent.OtherDomain, r.isFromOutside(rec)
	switch {
	case e.Headless:
		if s.caller != nil {
			e.Agent = consent.Running
		}
		if e.File.State == consent.FileValid {
			e.Foreign = r.foreign(rec.PIDDomain) || (rec.PIDDomain == "" && (e.Foreign || e.OtherNamespace))
			e.Rebooted = rec.BootID != "" && r.w.BootID != "" && rec.BootID != r.w.BootID
			e.Bound, e.Occupied = r.process(rec.PID), s.occupants[s.cwd] != nil
			e.ThreadEnded = rec.ThreadFile != "" && !e.Foreign && rec.OutlastsThread(r.socket(rec.ThreadFile))
		}
	case s.socket != "":
		e.Socket = r.socket(s.socket)
		if s.caller != nil {
			e.Foreign = false // the caller sees the socket as pad would
		}
		if e.Agent == consent.Running {
			r.socketOwners[s.entry.PID] = s.socket
		} else if e.Socket.Node == consent.NodeListening {
			r.probes.sockets[s.socket] = e.Socket
		}
	default:
		e.Headless = true // an unreadable file, and nothing else: there is no socket to look at
	}
	e.InheritsDisarm = e.File.State == consent.FileAbsent && !e.Headless && r.inheritance(s).disarmed
	e.Auto, e.Lockdown = r.autoArm(s), r.lockedDown()
	s.path, s.evidence, s.decision = r.w.Arms.Path(s.key), e, consent.Decide(e)
}

func (c *Core) namespaces() (ours consent.Namespaces) {
	if c.w.Namespaces != nil {
		ours = c.w.Namespaces()
	}
	return ours
}

// isFromOutside first tests whether the record names any namespace, which spares a look at ours.
func (c *Core) isFromOutside(rec consent.Record) bool {
	return c.w.Namespaces != nil && rec.IsFromOutside(consent.Namespaces{}) && rec.IsFromOutside(c.namespaces())
}

// rejudge decides again from nothing but fresh evidence.
func (c *Core) rejudge(s *session) { c.newReader().judge(s) }

// agent is nil unless some agent lists the session.
func (s *session) agent() *agent {
	if s.entry == nil {
		return nil
	}
	return s.entry.agent
}

func (s *session) isThread() bool { return s.entry != nil && s.entry.Thread }

// lacksDirectory is set for a session whose arm file cannot be named.
func (s *session) lacksDirectory() bool { return s.entry != nil && s.socket == "" && s.cwd == "" }

// armedEarlier reports whether it is a thread that began after its directory was armed.
func (s *session) armedEarlier() bool {
	return s.isThread() && s.decision.State == consent.Armed && !s.evidence.File.Record.Covers(s.entry.Registration)
}

func (s *session) hasFile() bool { return s.evidence.File.State != consent.FileAbsent }

// listed is false for a session that has ended and left nothing, and for a spare
// that nothing has been done with.
func (s *session) listed() bool {
	if s.entry != nil && s.entry.Spare && !s.knownToPad {
		return s.hasFile()
	}
	return s.hasFile() || s.evidence.Agent == consent.Running || (s.entry != nil && s.decision.Lives)
}

// pid is the agent's, or 0: a socket-keyed file records only who wrote it.
func (s *session) pid() int {
	switch {
	case s.entry != nil && s.entry.PID != 0:
		return s.entry.PID
	case s.key.Headless():
		return s.evidence.File.Record.PID
	}
	return 0
}

func (s *session) name() string {
	switch {
	case s.entry != nil && s.entry.Name != "":
		return s.entry.Name
	case s.cwd != "":
		return filepath.Base(s.cwd)
	}
	return s.id
}

// identity tells this session from a later one under the same key.
func (s *session) identity() string {
	if s.isThread() {
		return strconv.Itoa(s.entry.PID) + "." + strconv.FormatInt(s.entry.StartedAt, 10)
	}
	if s.entry != nil && s.entry.PID != 0 {
		return strconv.Itoa(s.entry.PID) + "." + text.Cut(s.entry.ProcStart, 24)
	}
	if node := s.evidence.Socket; node.Exists() {
		return fmt.Sprintf("%d.%d", node.Ino, node.Mtime)
	}
	return strconv.Itoa(s.pid()) + "." + text.Cut(s.evidence.File.Record.ProcStart, 24)
}

// startedAt is the zero time if the registry does not say.
func (s *session) startedAt() time.Time {
	if s.entry == nil || s.entry.StartedAt <= 0 {
		return time.Time{}
	}
	return fitForJSON(time.UnixMilli(s.entry.StartedAt))
}

// fitForJSON gives the zero time in place of one that JSON could not carry.
func fitForJSON(at time.Time) time.Time {
	if at.Year() >= 9999 || at.Year() < 1970 {
		return time.Time{}
	}
	return at.UTC()
}

func (s *session) outcome(status model.Status, code, format string, args ...any) model.Outcome {
	return status.Because(code, format, args...).On(s.id, s.name())
}

func (s *session) row() model.Session {
	d, e := s.decision, s.evidence
	row := model.Session{
		ID: text.Clean(s.id), Name: text.Cut(s.name(), 128), Cwd: text.Clean(s.cwd), PID: s.pid(),
		Armed: d.Armed(), Consent: d.State, Owner: d.OwnerReason.Owner(), Stale: d.Stale, Reason: d.Reason,
		OwnerReason: d.OwnerReason, Identity: s.identity(), Lives: d.Lives, PadArmed: d.PadArmed,
		Booted:  d.InForce() && e.File.Record.Booted,
		Fault:   text.Clean(cmp.Or(e.File.Fault, e.Auto.Fault)),
		AutoArm: e.Auto.On, AutoArmFile: text.Clean(e.Auto.File), Socket: text.Clean(s.socket),
		ArmedEarlier: s.armedEarlier(), MovedFromPID: s.parkedPID,
	}
	if s.hasFile() {
		row.File = text.Clean(s.path)
	}
	if entry := s.entry; entry != nil {
		if entry.agent != nil {
			row.Agent = entry.agent.Name
		}
		row.AgentSession, row.Version = text.Clean(entry.SessionID), text.Cut(entry.Version, 32)
		if d.Lives { // a killed agent's entry says "idle" for ever
			row.Status, row.WaitingFor = text.Cut(entry.Status, 32), text.Cut(entry.WaitingFor, 128)
			row.Tmux = text.Clean(entry.Tmux)
		}
		row.StartedAt = s.startedAt()
	}
	return row
}

func (s *session) problems(row *model.Session) []model.Problem {
	var kind model.ProblemKind
	var message string
	switch {
	case row.Consent == consent.Unreadable:
		kind, message = model.UnreadableArmFile, "its arm file is unreadable: "+row.Fault
	case !row.Disputed():
		return nil
	case row.Reason == consent.LockedDown:
		kind, message = model.PadWouldArm, "it still looks armed to other tools, despite the lockdown"
	case row.Stale && s.evidence.File.Record.Armed:
		kind, message = model.StaleFile, "it still looks armed to other tools, though "+row.OwnerReason.Words()
	case row.Consent == consent.Disarmed:
		kind, message = model.PadWouldArm, "it still looks armed to other tools, which do not accept its disarm file"
	default:
		kind, message = model.PadWouldArm, "other tools may arm it through "+row.AutoArmFile
	}
	return []model.Problem{s.problem(kind, message, s.evidence.File.Version)}
}

// problem is about this session. It counts as changed when evidence does.
func (s *session) problem(kind model.ProblemKind, message, evidence string) model.Problem {
	p := kind.New(s.id, text.Cut(s.name(), 128)+": "+message, s.identity(), evidence)
	p.Session = text.Clean(s.id)
	return p
}
