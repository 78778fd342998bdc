package logind

import (
	"context"

	"interlock/model/gate"
	"interlock/sources/sensor"
)

// Describe makes a Source a sensor.Sensor.
func (*Source) Describe() []gate.Sensor {
	return []gate.Sensor{
		{ID: gate.SourceLogind, Kind: gate.LockSensor, About: "systemd-logind's word on your desktop session. Only it can show that the screen is unlocked."},
		{ID: gate.SourceIdleHint, Kind: gate.IdleSensor, About: "logind's IdleHint. While it is set you count as away, and when it is cleared you are back."},
	}
}

// Read is Refresh for the configured session.
func (s *Source) Read(ctx context.Context, request sensor.Request) {
	s.Refresh(ctx, request.Config.Capture.Session)
}
