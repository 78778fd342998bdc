// Package idle asks how long the user has been away. Each source is bounded in
// time and size, and nothing of a reply is kept but a duration.
package idle

import (
	"context"
	"time"

	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/internal/bus"
)

const (
	patience = time.Second
	// longest is the most idle time that is believed: X11 counts in 32 bits.
	longest = (1<<32 - 1) * time.Millisecond
)

// Probe returns the time since the last input. Its error is a gate.Failure.
type Probe func(context.Context) (time.Duration, error)

// Ask runs a probe, and dates the answer from when it was asked for.
func Ask(ctx context.Context, source string, probe Probe) gate.IdleReport {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	report := gate.IdleReport{Source: source, At: clock.Uptime()}
	idleFor, err := probe(ctx)
	switch {
	case ctx.Err() != nil:
		report.Failure = gate.Timeout
	case err != nil:
		report.Failure = bus.Code(err)
	default:
		report.For, report.Known = idleFor, true
	}
	return report
}

func milliseconds(ms uint64) (time.Duration, error) {
	if ms > uint64(longest/time.Millisecond) {
		return 0, gate.Malformed
	}
	return time.Duration(ms) * time.Millisecond, nil
}

// Mutter is GNOME's idle monitor.
type Mutter struct{ conn bus.Conn }

// NewMutter prepares to ask on the session bus at that address.
func NewMutter(address string) *Mutter { return &Mutter{bus.Conn{Address: address}} }

// Close leaves the bus.
func (m *Mutter) Close() { m.conn.Close() }

// Probe is a Probe.
func (m *Mutter) Probe(ctx context.Context) (time.Duration, error) {
	const name = "org.gnome.Mutter.IdleMonitor"
	if _, err := m.conn.Connect(ctx); err != nil {
		return 0, err
	}
	ms, err := bus.Call[uint64](ctx, &m.conn, name, "/org/gnome/Mutter/IdleMonitor/Core", name+".GetIdletime")
	if err != nil {
		return 0, err
	}
	return milliseconds(ms)
}
