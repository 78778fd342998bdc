package gate

import (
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

// IdleSources lists them in order of preference.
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
}

// ResumeIdle is the operator ending an idle pause. It counts as input, so the
// next pause is a whole threshold away.
type ResumeIdle struct{}

// idleReading carries the strictest limits that it has lived under, so that a
// looser config revives nothing.
type idleReading struct {
	at, idleFor       time.Duration
	threshold, maxAge time.Duration
}

func (r idleReading) class(now time.Duration) Idle {
	switch {
	case r.maxAge == 0 || now-r.at > r.maxAge:
		return IdleUnknown
	case r.idleFor >= r.threshold:
		return UserIdle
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
}

// judge names the preferred source that decides. Disagreement means idle.
func (s *idleState) judge(now time.Duration, cfg config.Idle) (state Idle, source string) {
	if !cfg.Enabled {
		return IdleDisabled, ""
	}
	for _, want := range []Idle{UserIdle, UserActive} {
		for _, id := range IdleSources() {
			if s.readings[id].class(now) == want {
				return want, id
			}
		}
	}
	return IdleUnknown, ""
}

func (s *idleState) settle(now time.Duration, cfg config.Idle) {
	state, _ := s.judge(now, cfg)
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
	m.report(r.Source, r.Failure)
	switch {
	case r.Failure != "":
		// What it last said stands until it is stale, unless that was "active":
		// a failure must not help to end a pause, nor hide a disagreement.
		if m.idle.readings[r.Source].class(m.now) == UserActive {
			delete(m.idle.readings, r.Source)
		}
	case r.Known:
		m.idle.readings[r.Source] = idleReading{r.At, r.For, cfg.Threshold.Duration(), cfg.MaxAge.Duration()}
	default:
		delete(m.idle.readings, r.Source)
	}
}

func (ResumeIdle) apply(m *Machine) {
	if m.idle.paused {
		m.idle.paused, m.idle.resumed, m.idle.resumedAt = false, true, m.now
	}
}
