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

// Owner is the agent's process. Halts and the guard's memory belong to it, and so
// last across /clear.
type Owner struct {
	Process
	BootID    string `json:"boot_id"`
	PIDDomain string `json:"pid_domain"`
}

// Differs reports whether two owners with one pid are proven to be two processes.
func (o Owner) Differs(other Owner) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(o.Start, other.Start) || differ(o.BootID, other.BootID)
}

// Halt is what the files of one halt hold.
type Halt struct {
	Owner Owner     `json:"owner"`
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
	// Fault is why the file cannot be read. Such a halt holds all the same.
	Fault string `json:"-"`
}

// Holds reports whether a halt that is filed under the owner's pid is its own. A
// nil halt is none.
func (h *Halt) Holds(owner Owner) bool { return h != nil && !h.Owner.Differs(owner) }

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
