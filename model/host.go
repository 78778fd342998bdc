package model

import (
	"slices"
	"time"

	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/model/verdict"
)

// HostUnreachable is the problem of a host that cannot be seen. Each has advice
// of its own.
var HostUnreachable = ProblemKind{Code: "host-unreachable", Area: AreaSessions}

// Codes of an action on a remote host that got no answer.
const (
	CodeUnreachable = "unreachable"
	CodeUnknown     = "outcome-unknown"
)

// HostState is the state of the connection to a host.
type HostState string

// The states of a host.
const (
	Connecting  HostState = "connecting"
	Connected   HostState = "connected"
	Unreachable HostState = "unreachable"
)

// Host is a remote machine.
type Host struct {
	// Name is what ssh was given.
	Name  string    `json:"name"`
	State HostState `json:"state"`
	// Since, Cause and Mend are set while it is unreachable.
	Since time.Time `json:"since,omitzero"`
	Cause string    `json:"cause,omitempty"`
	Mend  string    `json:"mend,omitempty"`
	// Capture is set by Merged.
	Capture *Capture `json:"capture,omitempty"`
	// Last is the latest snapshot from it, if any. It is old unless connected.
	Last *Snapshot `json:"-"`
}

// Origin says where a row of a merged Snapshot comes from. It is empty for a
// local one.
type Origin struct {
	Host string `json:"host,omitempty"`
	// Old marks what was last seen of a host that is now unreachable.
	Old bool `json:"old,omitempty"`
}

// appendCopies appends a copy of each row, as change leaves it.
func appendCopies[T any](list, rows []T, change func(*T)) []T {
	all := append(list, rows...)
	for i := range rows {
		change(&all[len(list)+i])
	}
	return all
}

// Merged puts every host's rows into the lists of s. What is old proves nothing
// any more: no owner is alive, no hook healthy and no screen unlocked. A session
// that was armed stays so, since nothing shows that it was disarmed.
func (s Snapshot) Merged() Snapshot {
	// The lists are shared with the caller, so the first append must copy each.
	s.Sessions, s.Hooks, s.Problems, s.Acked = slices.Clip(s.Sessions), slices.Clip(s.Hooks), slices.Clip(s.Problems), slices.Clip(s.Acked)
	s.Tokens, s.TokenFolders, s.Hosts = slices.Clip(s.Tokens), slices.Clip(s.TokenFolders), slices.Clone(s.Hosts)
	s.Leftovers = slices.Clip(s.Leftovers)
	for i := range s.Hosts {
		h := &s.Hosts[i]
		if h.Last == nil {
			continue
		}
		from, last := Origin{h.Name, h.State != Connected}, h.Last
		s.Sessions = appendCopies(s.Sessions, last.Sessions, func(row *Session) {
			row.Origin = from
			if from.Old {
				row.Owner, row.OwnerReason = consent.Unknown, consent.OutOfTouch
				row.forgetGuard(consent.OutOfTouch.Words())
			}
		})
		s.Hooks = appendCopies(s.Hooks, last.Hooks, func(row *Hook) {
			row.Origin = from
			if from.Old && row.Healthy {
				row.Healthy, row.Verdict = false, verdict.Pending
			}
		})
		s.Leftovers = appendCopies(s.Leftovers, last.Leftovers, func(row *Process) { row.Origin = from })
		s.Tokens = appendCopies(s.Tokens, last.Tokens, func(row *Token) { row.Origin = from })
		s.TokenFolders = appendCopies(s.TokenFolders, last.TokenFolders, func(row *TokenFolder) { row.Origin = from })
		s.Problems = appendCopies(s.Problems, last.Problems, func(row *Problem) { row.Origin = from })
		s.Acked = appendCopies(s.Acked, last.Acked, func(row *Problem) { row.Origin = from })
		h.Capture = new(last.Capture)
		if from.Old {
			h.Capture.Open, h.Capture.Lock, h.Capture.BlockedBy = false, gate.IsUnknown, []gate.Block{gate.LockUnknown}
		}
	}
	return s
}
