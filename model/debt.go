package model

import "time"

// DebtCause is why disarms are owed.
type DebtCause string

// The causes.
const (
	OwedToLock     DebtCause = "lock"
	OwedToLockdown DebtCause = "lockdown"
)

// Debt is the disarms that a keeper still owes. It is stored while some have
// failed, so that everybody sees the problem and the next keeper goes on.
type Debt struct {
	Cause DebtCause `json:"cause"`
	// Since is when the screen locked. A session that starts later is owed nothing.
	Since time.Time `json:"since,omitzero"`
	// Settled are the sessions that a lock has been through already, so that the
	// operator can arm them again.
	Settled []Target `json:"settled,omitempty"`
	// Failed are the latest attempts that did not hold.
	Failed []Outcome `json:"failed,omitempty"`
}
