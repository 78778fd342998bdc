package gate

import (
	"cmp"
	"time"
)

// Fresh is how long evidence of an unlocked screen lasts.
const Fresh = 5 * time.Second

// Lock is the state of the screen.
type Lock string

// The states of the screen.
const (
	IsLocked   Lock = "locked"
	IsUnlocked Lock = "unlocked"
	IsUnknown  Lock = "unknown"
)

// Cause is why the screen counts as locked or unknown.
type Cause string

// The causes.
const (
	CauseHint      Cause = "locked-hint"
	CauseOpinion   Cause = "second-opinion"
	CauseLatch     Cause = "latched"
	CauseLost      Cause = "state-unreadable"
	CauseUnsaved   Cause = "state-unwritable"
	CauseAwaiting  Cause = "awaiting-reading"
	CauseInactive  Cause = "session-inactive"
	CauseClosing   Cause = "session-closing"
	CauseSleeping  Cause = "sleeping"
	CauseNoDesktop Cause = "no-desktop"
	CauseFailing   Cause = "source-failing"
	// CauseLockerFailed is a locker that failed, crashed, or ended while nobody watched.
	CauseLockerFailed Cause = "locker-failed"
	// CauseNoBus and CauseNoLogind leave open whether there is a desktop.
	CauseNoBus    Cause = "no-system-bus"
	CauseNoLogind Cause = "no-logind"
	// CauseUnproven is a source that has yet to be seen to follow a lock.
	CauseUnproven Cause = "unproven"
	// CauseUnsupported is a system whose lock cannot be read, such as macOS to an older interlock.
	CauseUnsupported Cause = "unsupported"
)

// NothingToWatch reports whether the cause is that no desktop could be found, which
// on a server is no fault.
func (c Cause) NothingToWatch() bool {
	return c == CauseNoDesktop || c == CauseNoBus || c == CauseNoLogind || c == CauseUnsupported
}

// Latch remembers a lock that the hint may not show: it follows a Lock signal
// late or never, and a restarted logind forgets it.
type Latch struct {
	Session string `json:"session"`
	// Witness is the logind whose false hint ends the latch: the one that showed
	// a true hint or sent Unlock.
	Witness string `json:"logind,omitempty"`
	// Locker is a second opinion that has said locked since. It ends the latch
	// by saying unlocked.
	Locker string `json:"locker,omitempty"`
	// Lost marks a latch that stands in for unreadable state.
	Lost bool `json:"lost,omitempty"`
}

// Origin is whose word an event is.
type Origin struct {
	// Logind is the bus's id and logind's unique name on it: a restarted bus
	// hands out the same names again.
	Logind  string
	Session string
}

// Reading is the target session's properties. It was asked for at At, and no
// signal has come since.
type Reading struct {
	Origin
	At                                time.Duration
	Locked, Active, Closing, Sleeping bool
}

// TrialReading is a Reading from a source that is believed only once it has said locked, and then unlocked.
type TrialReading struct {
	Reading
	// Version is that of the system, since another may answer otherwise.
	Version string
}

// SignalKind is what logind announced about the target session.
type SignalKind int

// The signals.
const (
	LockRequested SignalKind = iota
	UnlockRequested
	HintSet
	HintCleared
	Deactivated
	WillSleep
)

// Signal is an announcement. None of them opens the gate: that takes a Reading.
type Signal struct {
	Origin
	Kind SignalKind
}

// LogindFailed says that there is no reading to be had.
type LogindFailed struct {
	Failure Failure
	// Cause is CauseFailing unless it is set.
	Cause Cause
}

// Says is what a second opinion says.
type Says int

// What they can say. The zero value blocks.
const (
	Doubts   Says = iota // it is there and gives no answer
	Abstains             // it is not there
	SaysLocked
	SaysUnlocked
)

// Opinion is a second opinion, which can only ever block.
type Opinion struct {
	Source  string
	Says    Says
	Failure Failure
}

// AckLock is the operator's word that the screen is not locked. It releases the
// latch, a locker's failure, and opinions that fell silent while saying locked.
type AckLock struct{}

type opinion struct {
	says    Says
	at      time.Duration
	void    bool          // it is from before a gap
	objects bool          // it said locked, and has not said unlocked since
	since   time.Duration // when it began to object
}

type lockState struct {
	reading  *Reading
	without  Cause         // why there is no reading
	hint     bool          // as last read or announced
	gapAt    time.Duration // a reading from before then is void
	latch    *Latch
	unlatch  bool // Unlock has come, and the reading after it has not
	opinions map[string]opinion

	session     string // of the latest reading
	hintSince   time.Duration
	requestedAt time.Duration // when the latest Lock signal came
	failure     *LockerFailure
	// sawCleanEnd is set once this keeper has heard of a locker that ended well.
	sawCleanEnd bool
	// onTrial is the Version of the latest TrialReading. saidLocked and proven are the latest to have come that far.
	onTrial, saidLocked, proven string
}

func (l *lockState) doubt(cause Cause) { l.reading, l.without = nil, cause }

func (l *lockState) judge(now time.Duration, sensors Sensors) (Lock, Cause) {
	var objection, doubt, overdue bool
	for _, o := range l.opinions {
		objection = objection || o.objects
		doubt = doubt || o.says == Doubts || now-o.at > Fresh
		overdue = overdue || o.void
	}
	for _, sensor := range sensors {
		_, answered := l.opinions[sensor.ID]
		overdue = overdue || (sensor.Kind == LockSensor && sensor.ID != sensors.Primary() && !answered)
	}

	switch r := l.reading; {
	case l.hint:
		return IsLocked, CauseHint
	case objection:
		return IsLocked, CauseOpinion
	case l.failure != nil:
		return IsLocked, CauseLockerFailed
	case l.latch != nil && l.latch.Lost && !l.unlatch:
		return IsUnknown, CauseLost
	case l.latch != nil && !l.unlatch:
		return IsLocked, CauseLatch
	case r == nil:
		return IsUnknown, cmp.Or(l.without, CauseAwaiting)
	case r.Sleeping:
		return IsUnknown, CauseSleeping
	case r.Closing:
		return IsUnknown, CauseClosing
	case !r.Active:
		return IsUnknown, CauseInactive
	case now-r.At > Fresh || r.At > now:
		return IsUnknown, CauseFailing
	case l.onTrial != "" && l.onTrial != l.proven:
		return IsUnknown, CauseUnproven
	case overdue:
		return IsUnknown, CauseAwaiting
	case doubt:
		return IsUnknown, CauseFailing
	}
	return IsUnlocked, ""
}

// says is one source's word on the lock, and whether that is too old to count.
func (l *lockState) says(id string, now time.Duration) (says string, stale bool) {
	o, isOpinion := l.opinions[id]
	switch {
	case isOpinion && o.objects:
		return string(IsLocked), now-o.at > Fresh
	case isOpinion && o.says == SaysUnlocked:
		return string(IsUnlocked), now-o.at > Fresh
	case isOpinion:
		return "", now-o.at > Fresh
	case l.hint:
		return string(IsLocked), false
	case l.reading != nil:
		return string(IsUnlocked), now-l.reading.At > Fresh
	}
	return "", false
}

// sawHint latches on true, and on false ends a latch that this logind witnessed.
func (l *lockState) sawHint(from Origin, locked bool, now time.Duration) {
	switch {
	case locked && !l.hint:
		l.hintSince = now
	case !locked && l.hint && now-l.hintSince >= afterglow: // xss-lock sets the hint even for a locker that fails at once.
		l.sawUnlock(l.hintSince)
	}
	l.sawSession(from.Session)
	l.hint, l.unlatch = locked, false
	if l.latch != nil && !l.latch.Lost && l.latch.Session != from.Session {
		l.latch = nil // a new session
	}
	switch {
	case locked && l.latch == nil:
		l.latch = &Latch{Session: from.Session, Witness: from.Logind}
	case locked:
		l.latch.Session, l.latch.Witness, l.latch.Lost = from.Session, from.Logind, false
	case l.latch != nil && l.latch.Witness != "" && l.latch.Witness == from.Logind:
		l.latch = nil
	}
}

func (r Reading) apply(m *Machine) {
	if r.At < m.lock.gapAt && !r.Locked {
		return
	}
	m.lock.reading = &r
	m.lock.sawHint(r.Origin, r.Locked, m.now)
	m.report(LockSensor, m.sensors.Primary(), "")
}

func (r TrialReading) apply(m *Machine) {
	l := &m.lock
	switch l.onTrial = r.Version; {
	case r.Locked:
		l.saidLocked = r.Version
	case r.Active && r.Version == l.saidLocked:
		l.proven = r.Version
	}
	r.Reading.apply(m)
}

func (s Signal) apply(m *Machine) {
	switch l := &m.lock; s.Kind {
	case LockRequested:
		// A new request starts a new latch: what would have ended the last one
		// says nothing about this lock.
		l.latch, l.unlatch, l.requestedAt = &Latch{Session: s.Session}, false, m.now
		if l.hint {
			l.latch.Witness = s.Logind
		}
		l.doubt(CauseAwaiting)
	case UnlockRequested:
		if l.latch != nil {
			l.latch.Witness, l.unlatch = s.Logind, true
		}
		l.hint = false
		l.doubt(CauseAwaiting)
	case HintSet:
		l.sawHint(s.Origin, true, m.now)
		l.doubt(CauseAwaiting)
	case HintCleared:
		if l.hint {
			l.sawHint(s.Origin, false, m.now)
			l.doubt(CauseAwaiting)
		}
	case Deactivated:
		l.doubt(CauseInactive)
	case WillSleep:
		l.doubt(CauseSleeping)
	}
}

func (f LogindFailed) apply(m *Machine) {
	m.lock.doubt(cmp.Or(f.Cause, CauseFailing))
	m.lock.hint = false // if it was true, the latch remembers
	m.report(LockSensor, m.sensors.Primary(), f.Failure)
}

func (o Opinion) apply(m *Machine) {
	l := &m.lock
	if o.Says < Doubts || o.Says > SaysUnlocked {
		o.Says, o.Failure = Doubts, Malformed
	}
	old := l.opinions[o.Source]
	objects := o.Says == SaysLocked || (o.Says != SaysUnlocked && old.objects)
	since := old.since
	switch {
	case objects && !old.objects:
		since = m.now
	case old.objects && !objects:
		l.sawUnlock(since)
	}
	l.opinions[o.Source] = opinion{says: o.Says, at: m.now, objects: objects, since: since}
	// `interlock lock -- loginctl lock-session` only asks for a lock, and is not its locker.
	onlyAsked := o.Source == SourceLockCommand && since < l.requestedAt && m.now-l.requestedAt < afterglow
	switch {
	case l.latch == nil || (o.Says == SaysLocked && onlyAsked):
	case o.Says == SaysLocked && l.latch.Locker == "":
		l.latch.Locker = o.Source
	case o.Says == SaysUnlocked && l.latch.Locker == o.Source:
		l.latch.Locker = ""
		if !l.hint {
			l.latch = nil
		}
	}
	m.report(LockSensor, o.Source, o.Failure)
	key := sensorKey{LockSensor, o.Source}
	if o.Says == Abstains && !objects && m.sensors.index(key) < 0 {
		delete(m.health, key) // A desktop that is not in use is not worth a row.
	}
}

func (AckLock) apply(m *Machine) {
	m.lock.failure = nil
	if !m.lock.hint {
		m.lock.latch = nil
	}
	for id, o := range m.lock.opinions {
		o.objects = o.says == SaysLocked
		m.lock.opinions[id] = o
	}
}

// stuck reports whether an AckLock would release anything.
func (l *lockState) stuck() bool {
	live := l.hint
	silent := l.latch != nil || l.failure != nil
	for _, o := range l.opinions {
		live = live || o.says == SaysLocked
		silent = silent || o.objects
	}
	return silent && !live
}
