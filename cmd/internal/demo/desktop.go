package demo

import (
	"context"
	"time"

	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/sensor"
)

// desktop is the one sensor of the demo. It reports what the play says.
type desktop struct {
	stage *stage
	emit  func(gate.Event)
}

func (desktop) Describe() []gate.Sensor {
	const about = "In the demo it is simulated."
	return []gate.Sensor{
		{ID: gate.SourceLogind, Kind: gate.LockSensor, About: about},
		{ID: gate.SourceXprintidle, Kind: gate.IdleSensor, About: about},
	}
}

func (d desktop) Read(context.Context, sensor.Request) {
	now, idleFor := clock.Uptime(), time.Second
	if d.stage.away.Load() {
		idleFor = time.Hour
	}
	d.emit(gate.Reading{Origin: gate.Origin{Logind: "demo", Session: "demo"}, At: now, Active: true, Locked: d.stage.locked.Load()})
	d.emit(gate.IdleReport{Source: gate.SourceXprintidle, At: now, For: idleFor, Known: true})
}

func (desktop) Close() {}
