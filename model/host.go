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

func (o *Origin) set(from Origin) { *o = from }

type fromHost[T any] interface {
	*T
	set(Origin)
}

func appendFrom[T any, P fromHost[T]](list, rows []T, from Origin, age func(*T)) []T {
	list = slices.Clip(list)
	for _, row := range rows {
		P(&row).set(from)
		if from.Old && age != nil {
			age(&row)
		}
		list = append(list, row)
	}
	return list
}

// Merged puts every host's rows into the lists of s. What is old proves nothing
// any more: no owner is alive, no hook healthy and no screen unlocked. A session
// that was armed stays so, since nothing shows that it was disarmed.
func (s Snapshot) Merged() Snapshot {
	s.Hosts = slices.Clone(s.Hosts)
	for i := range s.Hosts {
		h := &s.Hosts[i]
		if h.Last == nil {
			continue
		}
		from, last := Origin{h.Name, h.State != Connected}, h.Last
		s.Sessions = appendFrom(s.Sessions, last.Sessions, from, func(row *Session) {
			row.Owner, row.OwnerReason = consent.Unknown, consent.OutOfTouch
			row.forgetGuard(consent.OutOfTouch.Words())
		})
		s.Hooks = appendFrom(s.Hooks, last.Hooks, from, func(row *Hook) {
			if row.Healthy {
				row.Healthy, row.Verdict = false, verdict.Pending
			}
		})
		s.Tokens = appendFrom(s.Tokens, last.Tokens, from, nil)
		s.TokenFolders = appendFrom(s.TokenFolders, last.TokenFolders, from, nil)
		s.Problems = appendFrom(s.Problems, last.Problems, from, nil)
		s.Acked = appendFrom(s.Acked, last.Acked, from, nil)
		h.Capture = new(last.Capture)
		if from.Old {
			h.Capture.Open, h.Capture.Lock, h.Capture.BlockedBy = false, gate.IsUnknown, []gate.Block{gate.LockUnknown}
		}
	}
	return s
}
