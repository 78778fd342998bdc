package idle

import (
	"context"
	"time"

	"interlock/model/config"
	"interlock/model/gate"
	"interlock/sources/ioreg"
	"interlock/sources/logind"
	"interlock/sources/sensor"
)

// probeSensor is an idle sensor that asks one Probe.
type probeSensor struct {
	id    string
	emit  func(gate.Event)
	probe func(config.Idle) Probe
	close func()
}

func (s probeSensor) Describe() []gate.Sensor {
	return []gate.Sensor{{ID: s.id, Kind: gate.IdleSensor, About: "It tells how long ago your last input was."}}
}

func (s probeSensor) Read(ctx context.Context, request sensor.Request) {
	report := Ask(ctx, s.id, s.probe(request.Config.Capture.Idle))
	if ctx.Err() == nil { // A question that the keeper cut short is no failure of the source.
		s.emit(report)
	}
}

func (s probeSensor) Close() {
	if s.close != nil {
		s.close()
	}
}

// ActivityWatchSensor asks the server that the config names.
func ActivityWatchSensor(keeper sensor.Keeper, home string) sensor.Sensor {
	server := &ActivityWatch{}
	return probeSensor{id: gate.SourceActivityWatch, emit: keeper.Emit, probe: func(cfg config.Idle) Probe {
		if cfg.ActivityWatch == "" {
			return func(context.Context) (time.Duration, error) { return 0, gate.Unavailable }
		}
		keyFile := ""
		if cfg.KeyFile != "" {
			keyFile = config.Expand(cfg.KeyFile, home)
		}
		if server.URL != cfg.ActivityWatch || server.KeyFile != keyFile {
			server = &ActivityWatch{URL: cfg.ActivityWatch, KeyFile: keyFile}
		}
		return server.Probe
	}}
}

// XprintidleSensor asks the X server of the session that desktop returns.
func XprintidleSensor(keeper sensor.Keeper, getenv func(string) string, desktop func() logind.Desktop) sensor.Sensor {
	probe := func(ctx context.Context) (time.Duration, error) { return Xprintidle(ctx, getenv, desktop()) }
	return probeSensor{id: gate.SourceXprintidle, emit: keeper.Emit, probe: func(config.Idle) Probe { return probe }}
}

// HIDSensor asks macOS.
func HIDSensor(keeper sensor.Keeper) sensor.Sensor {
	return probeSensor{id: gate.SourceHIDIdle, emit: keeper.Emit, probe: func(config.Idle) Probe { return ioreg.IdleFor }}
}

// MutterSensor asks GNOME on the session bus at that address.
func MutterSensor(keeper sensor.Keeper, address string) sensor.Sensor {
	mutter := NewMutter(address)
	return probeSensor{id: gate.SourceMutter, emit: keeper.Emit, probe: func(config.Idle) Probe { return mutter.Probe }, close: mutter.Close}
}
