package gate

import (
	"cmp"
	"slices"
)

// SensorKind is what a sensor tells of.
type SensorKind string

// The kinds of sensor.
const (
	LockSensor SensorKind = "lock"
	IdleSensor SensorKind = "idle"
)

// Sensor describes one source of reports. Its texts are fixed, never foreign.
type Sensor struct {
	ID   string     `json:"id"`
	Kind SensorKind `json:"kind"`
	// About says in a sentence what it watches, for the console.
	About string `json:"about,omitempty"`
	// Optional marks a sensor for one kind of desktop. On any other it gets no row.
	Optional bool `json:"-"`
}

// Sensors is the event that lists the keeper's sensors, the preferred ones first.
// The gate opens only once every lock sensor on it has reported. The list limits
// nothing: a report from any other source is judged like the rest.
type Sensors []Sensor

func (s Sensors) apply(m *Machine) { m.sensors = slices.Clone(s) }

// Primary names the one source that can show the screen to be unlocked, by a Reading.
func (s Sensors) Primary() string {
	if s.index(sensorKey{LockSensor, SourceIOReg}) >= 0 {
		return SourceIOReg
	}
	return SourceLogind
}

// defaultSensors apply until a Sensors event comes.
func defaultSensors() (sensors Sensors) {
	for _, id := range []string{SourceLogind, SourceLockers, SourceScreensaver} {
		sensors = append(sensors, Sensor{ID: id, Kind: LockSensor})
	}
	for _, id := range IdleSources() {
		sensors = append(sensors, Sensor{ID: id, Kind: IdleSensor})
	}
	return sensors
}

type sensorKey struct {
	kind SensorKind
	id   string
}

func (s Sensor) key() sensorKey { return sensorKey{s.Kind, s.ID} }

func (s Sensors) index(key sensorKey) int {
	return slices.IndexFunc(s, func(sensor Sensor) bool { return sensor.key() == key })
}

// find also describes a source that is not listed, as far as it can.
func (s Sensors) find(key sensorKey) Sensor {
	if at := s.index(key); at >= 0 {
		return s[at]
	}
	return Sensor{ID: key.id, Kind: key.kind}
}

// compare puts lock before idle, and within each the listed sensors first.
func (s Sensors) compare(a, b sensorKey) int {
	rank := func(key sensorKey) int {
		if at := s.index(key); at >= 0 {
			return at
		}
		return len(s)
	}
	return cmp.Or(cmp.Compare(b.kind, a.kind), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.id, b.id))
}
