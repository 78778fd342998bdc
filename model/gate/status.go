package gate

import (
	"cmp"
	"maps"
	"slices"
)

// The ids of the sources. Each screen saver also has one: its bus name.
const (
	SourceLogind        = "logind"
	SourceLockers       = "lockers"
	SourceScreensaver   = "screensaver"
	SourceActivityWatch = "activitywatch"
	SourceXprintidle    = "xprintidle"
	SourceMutter        = "mutter"
	SourceIdleHint      = "idle-hint"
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
	switch s.Failure = f; f {
	case "":
		s.Health = Healthy
	case Unavailable, Disconnected, WrongSession:
		s.Health = Absent
	default:
		s.Health = Degraded
	}
	return s
}

func (m *Machine) report(id string, f Failure) {
	if s, known := m.health[id]; !known || s.Failure != f {
		m.health[id] = Source{ID: id, Revision: s.Revision + 1}.failing(f)
	}
}

// Status is the gate as others see it. It holds only fixed codes and numbers.
type Status struct {
	Open       bool     `json:"open"`
	Generation uint64   `json:"generation"`
	BlockedBy  []Block  `json:"blocked_by"`
	Lock       Lock     `json:"lock"`
	Idle       Idle     `json:"idle"`
	Sources    []Source `json:"sources"`

	LockCause Cause `json:"lock_cause,omitempty"`
	// Latched is set when only the memory of a lock blocks, which --ack-lock ends.
	Latched    bool   `json:"latched"`
	IdleSource string `json:"idle_source,omitempty"`
}

// Status is the state after the last event.
func (m *Machine) Status() Status {
	s := Status{Open: m.open, Generation: m.generation, BlockedBy: Strongest(m.blocks()), Latched: m.lock.stuck(), Sources: []Source{}}
	s.Lock, s.LockCause = m.lockNow()
	s.Idle, s.IdleSource = m.idle.judge(m.now, m.config.Capture.Idle)
	order := append([]string{SourceLogind, SourceLockers, SourceScreensaver, ""}, IdleSources()...)
	rank := func(id string) int {
		if at := slices.Index(order, id); at >= 0 {
			return at
		}
		return slices.Index(order, "")
	}
	for _, id := range slices.SortedFunc(maps.Keys(m.health), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }) {
		if s.Idle != IdleDisabled || !slices.Contains(IdleSources(), id) {
			s.Sources = append(s.Sources, m.describe(m.health[id], s.Idle))
		}
	}
	return s
}

func (m *Machine) describe(s Source, idle Idle) Source {
	stale := false
	if o, ok := m.lock.opinions[s.ID]; ok {
		stale = m.now-o.at > Fresh
		if o.objects {
			s.Says = string(IsLocked)
		} else if o.says == SaysUnlocked {
			s.Says = string(IsUnlocked)
		}
	} else if r, ok := m.idle.readings[s.ID]; ok {
		class := r.class(m.now)
		if stale = class == IdleUnknown; !stale {
			s.Says = string(class)
		}
		if class == UserActive && idle == UserIdle {
			return s.failing(SourceConflict)
		}
	} else if r := m.lock.reading; s.ID == SourceLogind && m.lock.hint {
		s.Says = string(IsLocked)
	} else if s.ID == SourceLogind && r != nil {
		s.Says, stale = string(IsUnlocked), m.now-r.At > Fresh
	}
	if stale && s.Failure == "" {
		return s.failing(Stale)
	}
	return s
}

// Unkept is the status when nobody keeps the gate, from what the last keeper left.
func Unkept(left Durable, boot string) Status {
	s := Status{Generation: left.Generation, BlockedBy: []Block{NoKeeper}, Lock: IsUnknown, Idle: IdleUnknown, Sources: []Source{}}
	if s.Latched = left.latched(boot); s.Latched && left.Latch != nil && left.Latch.Lost {
		s.LockCause = CauseLost
	}
	return s
}
