// Package gate decides whether the screen may be captured. It is a pure state
// machine: its caller supplies the events, and the time on a monotonic clock
// that runs on through sleep.
package gate

import (
	"maps"
	"slices"
	"time"

	"interlock/model/config"
)

// Block is a reason for the gate to be closed.
type Block string

// The blocks, strongest first.
const (
	Lockdown    Block = "lockdown"
	Privacy     Block = "privacy"
	Manual      Block = "manual"
	Locked      Block = "locked"
	LockUnknown Block = "lock-unknown"
	IdlePause   Block = "idle"
	NoKeeper    Block = "no-keeper"
	BadConfig   Block = "config"
)

// Blocks lists them all, strongest first.
func Blocks() []Block {
	return []Block{Lockdown, Privacy, Manual, Locked, LockUnknown, IdlePause, NoKeeper, BadConfig}
}

// HoldKinds are the blocks that only the operator sets.
func HoldKinds() []Block { return []Block{Lockdown, Privacy, Manual} }

// Strongest sorts blocks by precedence, and drops repeats. It is never nil.
func Strongest(blocks []Block) []Block {
	return slices.DeleteFunc(Blocks(), func(b Block) bool { return !slices.Contains(blocks, b) })
}

// Durable is what must outlast a keeper.
type Durable struct {
	Generation uint64 `json:"generation"`
	Boot       string `json:"boot_id"`
	Latch      *Latch `json:"latch,omitempty"`
	// Objectors are the second opinions that last said locked.
	Objectors  []string `json:"objectors,omitempty"`
	IdlePaused bool     `json:"idle_paused,omitempty"`
	// IdleHintFrom is the logind and session whose IdleHint has been true in this pause.
	IdleHintFrom  string         `json:"idle_hint_from,omitempty"`
	LockerFailure *LockerFailure `json:"locker_failure,omitempty"`
	// Proven is the TrialReading.Version that has followed a lock. It outlasts a boot.
	Proven string `json:"proven,omitempty"`
}

// Unreadable stands in for state that was lost. Either a latch or an idle pause
// may have been in it, so it has both. floor must be above every generation so far.
func Unreadable(boot string, floor uint64) Durable {
	return Durable{Generation: floor, Boot: boot, Latch: &Latch{Lost: true}, IdlePaused: true}
}

// Release ends a latch (Locked), a locker's failure or an idle pause in the absence
// of a keeper, and reports whether there was one.
func (d *Durable) Release(what Block, boot string) (had bool) {
	switch what {
	case Locked:
		had = d.latched(boot)
		d.Latch, d.Objectors, d.LockerFailure = nil, nil, nil
	case FailedLocker:
		had = d.Boot == boot && d.LockerFailure != nil
		d.LockerFailure = nil
	case IdlePause:
		had, d.IdlePaused = d.IdlePaused, false
	default:
	}
	return had
}

func (d *Durable) latched(boot string) bool {
	return d.Boot == boot && (d.Latch != nil || len(d.Objectors) > 0 || d.LockerFailure != nil)
}

// Machine is the gate. It starts closed.
type Machine struct {
	boot       string
	generation uint64
	now        time.Duration
	open       bool
	// broken is set by an event that ends the generation even if the gate stays open.
	broken bool

	ready, unsaved bool
	config         config.Config
	configured     bool // config was valid once
	configOK       bool
	holds          []Block
	lock           lockState
	idle           idleState
	sensors        Sensors
	health         map[sensorKey]Source
}

// New starts a keeper's gate from what the last one left.
func New(left Durable, boot string) *Machine {
	m := &Machine{boot: boot, generation: left.Generation + 1, sensors: defaultSensors(), health: map[sensorKey]Source{}}
	m.lock.opinions, m.idle.readings, m.idle.paused = map[string]opinion{}, map[string]idleReading{}, left.IdlePaused
	m.lock.proven = left.Proven
	if left.Boot == boot {
		m.idle.hintFrom = left.IdleHintFrom
		if left.LockerFailure != nil {
			m.lock.failure = new(*left.LockerFailure)
		}
		if left.Latch != nil {
			m.lock.latch = new(*left.Latch)
		}
		for _, id := range left.Objectors {
			m.lock.opinions[id] = opinion{says: Abstains, objects: true}
		}
	}
	return m
}

// Event is something that has happened.
type Event interface{ apply(*Machine) }

// Apply takes an event. Time passes first, so that evidence which went stale
// before its successor came has still closed the gate.
func (m *Machine) Apply(now time.Duration, e Event) {
	m.now = max(m.now, now)
	m.settle()
	e.apply(m)
	m.settle()
}

func (m *Machine) settle() {
	if m.configured {
		state, _ := m.judgeIdle()
		m.idle.settle(state, m.now, m.config.Capture.Idle)
		m.idle.timeDispute(m.now)
	}
	if open := len(m.blocks()) == 0; open != m.open || m.broken {
		m.open, m.broken = open, false
		m.generation++
	}
}

func (m *Machine) blocks() []Block {
	blocks := slices.Clone(m.holds)
	switch lock, _ := m.lockNow(); lock {
	case IsUnlocked:
	case IsLocked:
		blocks = append(blocks, Locked)
	default:
		blocks = append(blocks, LockUnknown)
	}
	if m.idle.paused {
		blocks = append(blocks, IdlePause)
	}
	if !m.ready {
		blocks = append(blocks, NoKeeper)
	}
	if !m.configOK {
		blocks = append(blocks, BadConfig)
	}
	return blocks
}

func (m *Machine) lockNow() (Lock, Cause) {
	lock, cause := m.lock.judge(m.now, m.sensors)
	if lock == IsUnlocked && m.unsaved {
		return IsUnknown, CauseUnsaved // a latch would not survive us
	}
	return lock, cause
}

// Generation is the current one.
func (m *Machine) Generation() uint64 { return m.generation }

// Admits reports whether work that began in that generation may go on.
func (m *Machine) Admits(generation uint64) bool { return m.open && generation == m.generation }

// Durable is the state to store.
func (m *Machine) Durable() Durable {
	d := Durable{Generation: m.generation, Boot: m.boot, IdlePaused: m.idle.paused, IdleHintFrom: m.idle.hintFrom, Proven: m.lock.proven}
	if m.lock.failure != nil {
		d.LockerFailure = new(*m.lock.failure)
	}
	if m.lock.latch != nil {
		d.Latch = new(*m.lock.latch)
	}
	for _, id := range slices.Sorted(maps.Keys(m.lock.opinions)) {
		if m.lock.opinions[id].objects {
			d.Objectors = append(d.Objectors, id)
		}
	}
	return d
}

// The events that come from the keeper itself.
type (
	// Tick only lets time pass.
	Tick struct{}
	// Ready says that every source has been asked once.
	Ready struct{}
	// Gap says that the keeper was not watching for a while.
	Gap struct{}
	// Saved says whether the durable state could be stored.
	Saved bool
	// Holds lists the holds that exist.
	Holds []Block
	// Configured brings the settings. If they are not valid, the old ones stay.
	Configured struct {
		Config config.Config
		Valid  bool
	}
)

func (Tick) apply(*Machine)      {}
func (Ready) apply(m *Machine)   { m.ready = true }
func (s Saved) apply(m *Machine) { m.unsaved = !bool(s) }
func (h Holds) apply(m *Machine) { m.holds = slices.Clone(h) }

func (Gap) apply(m *Machine) {
	m.broken, m.idle.active, m.lock.gapAt = true, false, m.now
	m.lock.doubt(CauseAwaiting)
	for id, o := range m.lock.opinions {
		o.void = true
		m.lock.opinions[id] = o
	}
}

func (c Configured) apply(m *Machine) {
	m.configOK = c.Valid
	if !c.Valid {
		return
	}
	m.broken = m.configured && c.Config.StricterThan(m.config)
	if c.Config.Capture.Session != m.config.Capture.Session {
		m.lock.doubt(CauseAwaiting)
	}
	m.config, m.configured = c.Config, true
	m.idle.tighten(c.Config.Capture.Idle)
}
