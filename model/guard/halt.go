package guard

import (
	"strconv"
	"time"

	"interlock/model/consent"
)

// Process names one process, and no later one with its pid.
type Process struct {
	PID   int    `json:"pid"`
	Start string `json:"start"`
}

// ProcessOf names a process that runs.
func ProcessOf(p consent.Process) Process {
	if p.Start == "" && p.StartedAt != 0 {
		return Process{p.PID, strconv.FormatInt(p.StartedAt, 10)}
	}
	return Process{p.PID, p.Start}
}

// Is reports whether p is proven to be this very process, still running.
func (named Process) Is(p consent.Process) bool {
	return p.Life == consent.LifeRunning && named.Start != "" && ProcessOf(p) == named
}

// Owner is what halts and the guard's memory belong to. As a rule that is the
// agent's process, so they last across /clear. Where one process runs many
// sessions, it is one thread of that process.
type Owner struct {
	Process
	BootID    string `json:"boot_id"`
	PIDDomain string `json:"pid_domain"`
	// Thread is the thread's id, and ThreadStart when its process took it up, in
	// milliseconds since 1970.
	Thread      string `json:"thread,omitempty"`
	ThreadStart int64  `json:"thread_start,omitempty"`
}

// InThread narrows the owner to the session, if that is a thread.
func (o Owner) InThread(session *consent.Registration) Owner {
	if session.Thread {
		o.Thread, o.ThreadStart = session.SessionID, session.StartedAt
	}
	return o
}

// Differs reports whether two owners with one pid are proven to be two processes,
// or two runs of a thread.
func (o Owner) Differs(other Owner) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(o.Start, other.Start) || differ(o.BootID, other.BootID) || o.ThreadStart != other.ThreadStart
}

// Halt is what the files of one halt hold.
type Halt struct {
	Owner Owner     `json:"owner"`
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
	// ThreadFile is the file that shows a thread to be live.
	ThreadFile string `json:"thread_file,omitempty"`
	// ByLockdown is set if `lockdown --now` has written it, so that it ends with the lockdown.
	ByLockdown bool `json:"by_lockdown,omitempty"`
	// Reason is set if a limit has caused it.
	Reason string `json:"reason,omitempty"`
	// Fault is why the file cannot be read. Such a halt holds all the same.
	Fault string `json:"-"`
}

// Holds reports whether a halt that is filed under the owner's pid is its own. A
// nil halt is none. A thread's halt is filed under its id, and holds in whichever
// process takes the thread up, so that a restart of a daemon loses none.
func (h *Halt) Holds(owner Owner) bool {
	return h != nil && (owner.Thread != "" || !h.Owner.Differs(owner))
}

// Frozen is the commands that `halt --now` has stopped, or was about to.
type Frozen struct {
	Owner     Owner     `json:"owner"`
	Processes []Process `json:"processes"`
}

// HaltState is how far a session has come to rest. It is empty without a halt.
type HaltState string

// The states of a halt.
const (
	Pending HaltState = "pending"
	Halted  HaltState = "halted"
)

// JudgeHalt gives the state of a halt that stands. holdsCall is set while a tool
// call waits in the guard, and atRest while the session is idle with nothing running.
func JudgeHalt(status Status, holdsCall, atRest bool) HaltState {
	switch {
	case status == Off || status == Broken:
		return Pending
	case holdsCall, status == On && atRest:
		return Halted
	}
	return Pending
}
