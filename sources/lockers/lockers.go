// Package lockers is the sensor that looks for screen lockers among the user's
// processes. The same search finds recorders that run outside the gate.
package lockers

import (
	"context"
	"slices"
	"sync"

	"interlock/model/gate"
	"interlock/sources/procs"
	"interlock/sources/sensor"
)

type lockers struct {
	keeper sensor.Keeper

	mu      sync.Mutex
	scanner procs.Scanner
	// running are the names last found. They count until they exit, whatever the
	// config says meanwhile.
	running []string
}

// Sensor makes the sensor.
func Sensor(keeper sensor.Keeper) sensor.Sensor { return &lockers{keeper: keeper} }

func (*lockers) Describe() []gate.Sensor {
	return []gate.Sensor{{
		ID: gate.SourceLockers, Kind: gate.LockSensor,
		About: "The locker processes named in config.toml. While one runs, the screen counts as locked.",
	}}
}

func (l *lockers) Read(_ context.Context, request sensor.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	recorders, names := request.Config.Processes.Recorders, slices.Concat(request.Config.Processes.Lockers, l.running)
	found, err := l.scanner.Scan(slices.Concat(names, recorders), request.Thorough)
	if err != nil {
		l.keeper.Emit(gate.Opinion{Source: gate.SourceLockers, Failure: gate.Unavailable})
		return
	}
	l.running = nil
	opinion := gate.Opinion{Source: gate.SourceLockers, Says: gate.SaysUnlocked}
	for _, p := range found {
		if procs.HasName(names, p.Name) {
			l.running, opinion.Says = append(l.running, p.Name), gate.SaysLocked
		}
	}
	l.keeper.Emit(opinion)
	l.keeper.NotGated(procs.System{}.NotGated(found, recorders))
}

func (*lockers) Close() {}
