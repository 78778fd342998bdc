package gate

import (
	"cmp"
	"time"

	"interlock/model/config"
)

// Idle is whether the user is at the desk.
type Idle string

// The states of Idle.
const (
	UserActive   Idle = "active"
	UserIdle     Idle = "idle"
	IdleUnknown  Idle = "unknown"
	IdleDisabled Idle = "disabled"
)

// Forever is the idle time of a source that says only that the user is idle.
const Forever = time.Duration(1<<63 - 1)

// IdleSources lists the idle sensors of the first release. It limits nothing, and
// Status.SensorOf knows the kind of every source.
func IdleSources() []string {
	return []string{SourceActivityWatch, SourceXprintidle, SourceMutter, SourceIdleHint}
}

// IdleReport is one source's answer to a question that was asked at At.
type IdleReport struct {
	Source string
	At     time.Duration
	// For is the time since the last input. It counts only if Known.
	For     time.Duration
	Known   bool
	Failure Failure
	// AtLeast says that the source has seen no input yet, so the true time may be
	// longer than For. That can show that the user is away, never that they are here.
	AtLeast bool
}

// ResumeIdle is the operator ending an idle pause. It counts as input, so the
// next pause is a whole threshold away.
type ResumeIdle struct{}

// idleReading carries the strictest limits that it has lived under, so that a
// looser config revives nothing.
type idleReading struct {
	at, idleFor       time.Duration
	threshold, maxAge time.Duration
	atLeast           bool
}

func (r idleReading) class(now time.Duration) Idle {
	switch {
	case r.maxAge == 0 || now-r.at > r.maxAge:
		return IdleUnknown
	case r.idleFor >= r.threshold:
		return UserIdle
	case r.atLeast:
		return IdleUnknown
	}
	return UserActive
}

type idleState struct {
	readings map[string]idleReading
	paused   bool
	// active is set through an unbroken run of activity that began at activeSince.
	active      bool
	activeSince time.Duration
	resumed     bool
	resumedAt   time.Duration
	// hintFrom is whose IdleHint has been true in this pause, and hintSince is when
	// it last turned true.
	hintFrom  string
	hintSince time.Duration
	// disputed is set while the sources disagree, which began at disputedSince.
	disputed      bool
	disputedSince time.Duration
}

// judgeIdle weighs every source that has reported, and names the preferred one of
// those that decide. Disagreement means idle.
func (m *Machine) judgeIdle() (state Idle, source string) {
	if !m.config.Capture.Idle.Enabled {
		return IdleDisabled, ""
	}
	state = IdleUnknown
	for id, reading := range m.idle.readings {
		says := reading.class(m.now)
		outweighs := says != state && (says == UserIdle || (says == UserActive && state == IdleUnknown))
		preferred := says == state && says != IdleUnknown && m.sensors.compare(sensorKey{IdleSensor, id}, sensorKey{IdleSensor, source}) < 0
		if outweighs || preferred {
			state, source = says, id
		}
	}
	return state, source
}

// says is what one source's reading amounts to now.
func (s *idleState) says(id string, now time.Duration) (says string, stale bool) {
	reading, known := s.readings[id]
	if class := reading.class(now); class != IdleUnknown {
		return string(class), false
	}
	return "", known && now-reading.at > reading.maxAge
}

// settle starts or ends the idle pause.
func (s *idleState) settle(state Idle, now time.Duration, cfg config.Idle) {
	if state == UserActive && !s.active {
		s.activeSince = now
	}
	s.active = state == UserActive

	switch {
	case !cfg.Enabled || !cfg.PauseCapture:
		s.paused = false
	case state == UserIdle:
		s.paused = s.paused || !s.resumed || now-s.resumedAt >= cfg.Threshold.Duration()
	case state != UserActive: // unknown starts no pause and ends none
	case cfg.Resume == config.ResumeImmediate,
		cfg.Resume == config.ResumeGrace && now-s.activeSince >= cfg.Grace.Duration():
		s.paused = false
	}
	if !s.paused {
		s.hintFrom = ""
	}
}

// judgeHint turns a false IdleHint into a sign of activity if it follows a true one.
// A restarted logind forgets the hint, so both must come from the same logind.
func (m *Machine) judgeHint(r IdleReport) IdleReport {
	from := ""
	if m.lock.reading != nil {
		from = m.lock.reading.Logind + "/" + m.lock.reading.Session
	}
	switch {
	case r.Known:
		if m.idle.readings[r.Source].idleFor != Forever {
			m.idle.hintSince = r.At
		}
		m.idle.hintFrom = cmp.Or(from, m.idle.hintFrom)
	case from != "" && from == m.idle.hintFrom:
		r.Known, r.For = true, 0
	}
	return r
}

func (s *idleState) tighten(cfg config.Idle) {
	for id, r := range s.readings {
		r.threshold, r.maxAge = min(r.threshold, cfg.Threshold.Duration()), min(r.maxAge, cfg.MaxAge.Duration())
		s.readings[id] = r
	}
	if !cfg.Enabled {
		clear(s.readings)
	}
}

func (r IdleReport) apply(m *Machine) {
	cfg := m.config.Capture.Idle
	switch {
	case !cfg.Enabled:
		return
	case r.Failure != "":
	case r.At > m.now || r.For < 0:
		r.Failure = Malformed
	case m.now-r.At > cfg.MaxAge.Duration():
		r.Failure = Stale
	}
	m.report(IdleSensor, r.Source, r.Failure)
	if r.Source == SourceIdleHint && r.Failure == "" {
		r = m.judgeHint(r)
	}
	switch {
	case r.Failure != "":
		// What it last said stands until it is stale, unless that was "active":
		// a failure must not help to end a pause, nor hide a disagreement.
		if m.idle.readings[r.Source].class(m.now) == UserActive {
			delete(m.idle.readings, r.Source)
		}
	case r.Known:
		m.idle.readings[r.Source] = idleReading{r.At, r.For, cfg.Threshold.Duration(), cfg.MaxAge.Duration(), r.AtLeast}
	default:
		delete(m.idle.readings, r.Source)
	}
}

func (ResumeIdle) apply(m *Machine) {
	if m.idle.paused {
		m.idle.paused, m.idle.resumed, m.idle.resumedAt = false, true, m.now
	}
}
