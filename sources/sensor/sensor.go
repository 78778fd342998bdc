// Package sensor is what a lock or idle source must offer to the keeper.
package sensor

import (
	"context"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/gate"
)

// Sensor watches one thing that tells of the lock, or of idleness.
type Sensor interface {
	// Describe lists the sources that it reports as. The kind of the first decides
	// how it is asked: a lock sensor with the others, also before each ticket; an
	// idle sensor on its own, and only while idle detection is on.
	Describe() []gate.Sensor
	// Read emits a report for each of its sources, within a second. If it cannot
	// tell, it reports a failure. A lock sensor may be called again before it has
	// returned.
	Read(context.Context, Request)
	Close()
}

// Request is what one Read goes by.
type Request struct {
	Config config.Config
	// Thorough forbids any short cut that could miss something.
	Thorough bool
}

// Keeper is a sensor's way to the keeper. Its functions may be called from any
// goroutine, at any time.
type Keeper struct {
	Emit func(gate.Event)
	// ReadAgain asks for a Read soon, because it would learn something new.
	ReadAgain func()
	// NotGated reports the recorders that run outside the gate.
	NotGated func([]model.Program)
	// Probing is set when the sensor will be read only once, beside the real keeper.
	// It must then change nothing.
	Probing bool
}
