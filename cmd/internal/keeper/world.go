package keeper

import (
	"context"
	"os"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/sensor"
	"interlock/sources/watch"
	"interlock/statefiles/gatestate"
	"interlock/statefiles/holds"
	"interlock/statefiles/staging"
)

// Setting is where a keeper lives, and what it watches.
type Setting struct {
	StateDir, ConfigFile, BootID string
	Holds                        holds.Store
	// LoadConfig returns the best settings it can even beside an error.
	LoadConfig func() (config.Config, error)
	Sensors    func(sensor.Keeper) []sensor.Sensor
	// ClaimStateDir is called as a keeper starts.
	ClaimStateDir func()
	Setup         func(config.Config) model.Setup
	// EndLeftovers begins to end what has outlived its supervision, and does not wait.
	EndLeftovers func()
	// EndedLocks gives the ends of `interlock lock` that no keeper has taken in yet.
	EndedLocks func() (endings []gate.LockerEnded, forget func())
}

func (s Setting) state() gatestate.Store { return gatestate.Store{Dir: s.StateDir} }

// world is everything that a keeper touches, apart from its socket.
type world struct {
	BootID     string
	Uptime     func() time.Duration
	State      stateStore
	Holds      holdStore
	LoadConfig func() (config.Config, error)
	Sensors    func(sensor.Keeper) []sensor.Sensor
	Publish    func(gate.Move) error
	// WatchFiles calls changed whenever the config or the holds may be others,
	// until ctx ends.
	WatchFiles func(ctx context.Context, changed func())
	// Setup and Tend may be nil. Tend is called at every beat, and must not take long.
	Setup func(config.Config) model.Setup
	Tend  func()
	// Continued yields when the process goes on after a stop.
	Continued <-chan os.Signal
}

type stateStore interface {
	Read() (state gate.Durable, ok bool)
	Write(gate.Durable) error
}

type holdStore interface {
	Read(gate.Block) (hold gate.Hold, exists bool)
	Expire(gate.Block, gate.Moment)
}

func (s Setting) world() world {
	return world{
		BootID: s.BootID, Uptime: clock.Uptime, State: s.state(), Holds: s.Holds, LoadConfig: s.LoadConfig,
		Sensors: s.Sensors, Publish: staging.Files{}.Publish, WatchFiles: s.watchFiles, Setup: s.Setup,
	}
}

// inherit reads what the last keeper left. If that is lost, counting goes on from
// the time in milliseconds, which no count of transitions has reached.
func (w world) inherit() gate.Durable {
	left, ok := w.State.Read()
	if !ok {
		return gate.Unreadable(w.BootID, uint64(max(time.Now().UnixMilli(), 1<<40)))
	}
	return left
}

func (s Setting) watchFiles(ctx context.Context, changed func()) {
	// A file that is half saved may be invalid, which would close the gate. So the
	// files are read only a little after the event.
	const saveTime, rescan = 25 * time.Millisecond, 20 * time.Second
	w := watch.New()
	defer w.Close()
	list := model.Watchlist{Files: []string{s.ConfigFile}, Folders: []string{s.Holds.Dir()}}
	for {
		period := rescan
		if w.Watch(list) != nil {
			period = calmPace
		}
		select {
		case <-ctx.Done():
			return
		case <-w.Ready():
			time.Sleep(saveTime)
			w.Take()
		case <-time.After(period):
		}
		changed()
	}
}
