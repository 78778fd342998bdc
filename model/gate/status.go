package gate

import (
	"maps"
	"slices"
)

// The ids of the sources. Each screen saver also has one: its bus name.
const (
	SourceLogind        = "logind"
	SourceIOReg         = "ioreg"
	SourceHIDIdle       = "hid-idle"
	SourceLockers       = "lockers"
	SourceScreensaver   = "screensaver"
	SourceActivityWatch = "activitywatch"
	SourceXprintidle    = "xprintidle"
	SourceMutter        = "mutter"
	SourceIdleHint      = "idle-hint"
	SourceLockCommand   = "lock-command"
	SourceXScreenSaver  = "xscreensaver"
	SourceHyprland      = "hyprland"
	SourceX11           = "x11"
	SourceWayland       = "wayland"
)

// Failure is all that is ever kept of a source's error, so that nothing private
// can travel with it. It is an error for the sources' convenience.
type Failure string

// The failure codes.
const (
	Unavailable      Failure = "unavailable"
	Timeout          Failure = "timeout"
	Disconnected     Failure = "disconnected"
	Malformed        Failure = "malformed"
	Stale            Failure = "stale"
	PermissionDenied Failure = "permission-denied"
	WrongSession     Failure = "wrong-session"
	SourceConflict   Failure = "source-conflict"
	// ProcessesHidden is a keeper in another pid namespace than the desktop's, or one under hidepid.
	ProcessesHidden Failure = "processes-hidden"
)

func (f Failure) Error() string { return string(f) }

// Health sums up a Failure.
type Health string

// The states of health.
const (
	Healthy  Health = "healthy"
	Degraded Health = "degraded"
	Absent   Health = "unavailable"
)

// Source is the state of one source.
type Source struct {
	ID      string  `json:"id"`
	Health  Health  `json:"health"`
	Failure Failure `json:"failure"`
	// Revision counts its changes of health under this keeper.
	Revision int `json:"revision"`
	// Says is a Lock or an Idle, or empty if it has nothing to say.
	Says string `json:"says,omitempty"`
}

func (s Source) failing(f Failure) Source {
	s.Failure = f
	switch f {
	case "":
		s.Health = Healthy
	case Unavailable, Disconnected, WrongSession:
		s.Health = Absent
	default:
		s.Health = Degraded
	}
	return s
}

// report keeps a source's health. A source may report both on the lock and on idleness.
func (m *Machine) report(kind SensorKind, id string, f Failure) {
	key := sensorKey{kind, id}
	if s, known := m.health[key]; !known || s.Failure != f {
		m.health[key] = Source{ID: id, Revision: s.Revision + 1}.failing(f)
	}
}

// Status is the gate as others see it. It holds only numbers and fixed texts.
type Status struct {
	Open       bool     `json:"open"`
	Generation uint64   `json:"generation"`
	BlockedBy  []Block  `json:"blocked_by"`
	Lock       Lock     `json:"lock"`
	Idle       Idle     `json:"idle"`
	Sources    []Source `json:"sources"`
	// Sensors describes the sources. An older keeper or host sends none.
	Sensors Sensors `json:"sensors,omitempty"`

	LockCause Cause `json:"lock_cause,omitempty"`
	// Doubting are the second opinions whose failure keeps the lock unknown.
	Doubting []string `json:"doubting,omitempty"`
	// Latched is set when only the memory of a lock blocks, which --ack-lock ends.
	Latched    bool   `json:"latched"`
	IdleSource string `json:"idle_source,omitempty"`
	// IdlePending is set while idle detection is on and a sensor has yet to answer,
	// or has not watched for long enough to tell.
	IdlePending bool `json:"idle_pending,omitempty"`
	// IdleOddOnes are the idle sources that have disagreed with the rest for DisputeLimit.
	IdleOddOnes []string `json:"idle_odd_ones,omitempty"`
}

// Status is the state after the last event.
func (m *Machine) Status() Status {
	s := Status{Open: m.open, Generation: m.generation, BlockedBy: Strongest(m.blocks()), Latched: m.lock.stuck(), Sources: []Source{}}
	s.Lock, s.LockCause = m.lockNow()
	s.Idle, s.IdleSource = m.judgeIdle()
	keys := slices.AppendSeq(make([]sensorKey, 0, len(m.health)), maps.Keys(m.health))
	slices.SortFunc(keys, m.sensors.compare)
	if len(keys) > 0 {
		s.Sources, s.Sensors = make([]Source, 0, len(keys)), make(Sensors, 0, len(keys))
	}
	for _, key := range keys {
		source, sensor := m.describe(key, s.Idle), m.sensors.find(key)
		opinion, isOpinion := m.lock.opinions[key.id]
		doubts := key.kind == LockSensor && isOpinion && opinion.says == Doubts
		if doubts {
			s.Doubting = append(s.Doubting, key.id)
		}
		unused := sensor.Optional && source.Says == "" && source.Failure == Unavailable && !doubts
		if !unused && (key.kind == LockSensor || s.Idle != IdleDisabled) {
			s.Sources, s.Sensors = append(s.Sources, source), append(s.Sensors, sensor)
		}
	}
	s.IdleOddOnes = m.idle.oddOnesOut(m.now)
	s.IdlePending = s.Idle != IdleDisabled && slices.ContainsFunc(m.sensors, func(sensor Sensor) bool {
		_, answered := m.health[sensor.key()]
		reading := m.idle.readings[sensor.ID]
		tooEarly := reading.atLeast && reading.idleFor < reading.threshold && m.now-reading.at <= reading.maxAge
		return sensor.Kind == IdleSensor && (!answered || tooEarly)
	})
	return s
}

// SensorOf describes one of the sources.
func (s Status) SensorOf(source Source) Sensor {
	for _, sensor := range slices.Concat(s.Sensors, defaultSensors()) {
		if sensor.ID == source.ID {
			return sensor
		}
	}
	return Sensor{ID: source.ID, Kind: LockSensor}
}

// describe adds to a source's health what it says just now.
func (m *Machine) describe(key sensorKey, idle Idle) Source {
	s := m.health[key]
	var stale bool
	if key.kind == IdleSensor {
		s.Says, stale = m.idle.says(key.id, m.now)
	} else {
		s.Says, stale = m.lock.says(key.id, m.now)
	}
	switch {
	case s.Says == string(UserActive) && idle == UserIdle:
		return s.failing(SourceConflict)
	case stale && s.Failure == "":
		return s.failing(Stale)
	}
	return s
}

// Unkept is the status when nobody keeps the gate, from what the last keeper left.
func Unkept(left Durable, boot string) Status {
	s := Status{Generation: left.Generation, BlockedBy: []Block{NoKeeper}, Lock: IsUnknown, Idle: IdleUnknown, Sources: []Source{}}
	s.Latched = left.latched(boot)
	if s.Latched && left.Latch != nil && left.Latch.Lost {
		s.LockCause = CauseLost
	}
	if s.Latched && left.LockerFailure != nil {
		s.LockCause = CauseLockerFailed
	}
	return s
}
