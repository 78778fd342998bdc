package gate

import "time"

// FailedLocker names, for a release, the memory of a locker that did not end well.
// While that lasts the gate's block is Locked.
const FailedLocker Block = "locker-failed"

// afterglow is how long after a locker's crash its helpers may still exit with
// status 0. Such an exit is no unlock.
const afterglow = time.Second

// Ending is how a locker ended.
type Ending int

// The ways in which a locker ends. The zero value blocks.
const (
	EndedBadly Ending = iota
	EndedWell
	// EndedUnseen says that no locker runs as a keeper starts. If the last keeper
	// left one running, nobody knows how it ended.
	EndedUnseen
)

// LockerEnded is sent by a source that knows how a locker ended, before it says
// unlocked. A Wayland compositor stays locked when its locker crashes, so the
// locker's absence alone shows nothing there.
type LockerEnded struct {
	Source string
	How    Ending
	// Began is when the lock was first seen, and At is when the locker ended.
	Began, At time.Duration
}

// LockerFailure remembers the latest locker that did not end well.
type LockerFailure struct {
	// Source is empty if nobody saw the locker end.
	Source  string        `json:"source,omitempty"`
	At      time.Duration `json:"at_uptime_ns"`
	Session string        `json:"session,omitempty"`
}

// AckFailedLocker is the operator's word that the screen is not locked, although
// its locker did not end well.
type AckFailedLocker struct{}

func (AckFailedLocker) apply(m *Machine) { m.lock.failure = nil }

func (e LockerEnded) apply(m *Machine) {
	l := &m.lock
	switch e.How {
	case EndedWell:
		l.sawCleanEnd = true
		if l.failure != nil && e.makesUpFor(*l.failure) {
			l.failure = nil
		}
	case EndedUnseen:
		if l.opinions[e.Source].objects && !l.sawCleanEnd && l.failure == nil {
			l.failure = &LockerFailure{Session: l.session}
		}
	default:
		l.failure = &LockerFailure{Source: e.Source, At: e.At, Session: l.session}
	}
}

// makesUpFor reports whether a clean end shows that the screen was unlocked after
// the failure. A second locker often fails only because the first holds the lock.
// But a command that merely outlived its crashed locker, such as a shell script,
// shows nothing.
func (e LockerEnded) makesUpFor(failure LockerFailure) bool {
	sawTheLocker := e.Source == failure.Source || e.Source == SourceLockers
	return failure.Source == "" || e.Began > failure.At || (sawTheLocker && e.At-failure.At >= afterglow)
}

// sawUnlock ends a failure if the lock that has just ended began after it.
func (l *lockState) sawUnlock(began time.Duration) {
	if l.failure != nil && began > l.failure.At {
		l.failure = nil
	}
}

// sawSession ends a failure that belongs to an earlier login.
func (l *lockState) sawSession(id string) {
	l.session = id
	switch {
	case l.failure == nil:
	case l.failure.Session == "":
		l.failure.Session = id
	case l.failure.Session != id:
		l.failure = nil
	}
}
