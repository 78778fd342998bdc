package wire

import (
	"context"

	"interlock/cmd/internal/lock"
	"interlock/model/core"
	"interlock/model/platform"
	"interlock/sources/claude"
	"interlock/sources/codex"
	"interlock/sources/gemini"
	"interlock/sources/hyprland"
	"interlock/sources/idle"
	"interlock/sources/ioreg"
	"interlock/sources/lockers"
	"interlock/sources/logind"
	"interlock/sources/screensaver"
	"interlock/sources/sensor"
	"interlock/sources/xscreensaver"
)

// Drivers is the one list of agents.
func (p Place) Drivers() []core.Driver {
	return []core.Driver{
		claude.New(p.Home, p.Getenv).WithSummaries(p.summaries()).Driver(),
		codex.New(p.Home, p.Getenv).Driver(),
		gemini.New(p.Home, p.Getenv).Driver(),
	}
}

// sensors is the one list of lock and idle sensors, the preferred ones first.
func (p Place) sensors(k sensor.Keeper) []sensor.Sensor {
	if platform.IsMacOS {
		noDesktop := func(context.Context) logind.Desktop { return logind.Desktop{} }
		return []sensor.Sensor{
			ioreg.LockSensor(k), lockers.Sensor(k, p.Getenv, noDesktop), lock.Sensor(k, p.Locks()), idle.ActivityWatchSensor(k, p.Home), idle.HIDSensor(k),
		}
	}
	session := logind.New(p.Getenv, k.Emit, k.ReadAgain)
	return []sensor.Sensor{
		session,
		lockers.Sensor(k, p.Getenv, session.AwaitDesktop),
		screensaver.New(p.Getenv, k.Emit, k.ReadAgain),
		lock.Sensor(k, p.Locks()),
		xscreensaver.Sensor(k, p.Getenv, session.AwaitDesktop),
		hyprland.Sensor(k, p.Getenv, session.AwaitDesktop),
		idle.ActivityWatchSensor(k, p.Home),
		idle.XprintidleSensor(k, p.Getenv, session.Desktop),
		idle.MutterSensor(k, screensaver.SessionBus(p.Getenv)),
		idle.X11Sensor(k, p.Getenv, session.AwaitDesktop),
		idle.WaylandSensor(k, p.Getenv, session.AwaitDesktop),
	}
}
