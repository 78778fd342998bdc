package wire

import (
	"context"
	"encoding/json"
	"path/filepath"
	"reflect"

	"interlock/cmd/internal/child"
	"interlock/cmd/internal/keeper"
	"interlock/cmd/internal/lock"
	"interlock/model"
	"interlock/model/config"
	"interlock/model/core"
	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/sources/logind"
	"interlock/sources/pad"
	"interlock/sources/procs"
	"interlock/statefiles/holds"
	"interlock/statefiles/locks"
	"interlock/statefiles/runs"
	"interlock/statefiles/staging"
)

// Runs is where supervised commands are recorded.
func (p Place) Runs() runs.Store {
	return runs.Store{StateDir: p.StateDir, BootID: p.Machine.BootID, PIDDomain: p.Machine.PIDDomain}
}

// Locks is where `interlock lock` records its locks.
func (p Place) Locks() locks.Store {
	return locks.Store{StateDir: p.StateDir, BootID: p.Machine.BootID}
}

// KeeperClient asks whichever process keeps the gate at p.
func (p Place) KeeperClient() *keeper.Client {
	sensors := p.Sensors
	if sensors == nil {
		sensors = p.sensors
	}
	return &keeper.Client{Setting: keeper.Setting{
		StateDir: p.StateDir, ConfigFile: p.ConfigFile(), BootID: p.Machine.BootID,
		Holds: p.holds(), LoadConfig: p.LoadConfig, Sensors: sensors, ClaimStateDir: p.ClaimStateDir,
		Setup: p.Setup, EndLeftovers: func() { child.EndLeftovers(p.Runs()) }, EndedLocks: p.endedLocks,
	}}
}

func (p Place) endedLocks() (endings []gate.LockerEnded, forget func()) {
	all, _ := p.Locks().List() // A keeper's sensor reports a folder that cannot be read.
	return lock.Endings(all), func() {
		for _, l := range all {
			p.Locks().Forget(l)
		}
	}
}

// DelaySleep has logind wait with a sleep until release is called, which may be done
// even after an error.
func (p Place) DelaySleep(ctx context.Context) (release func(), err error) {
	if p.Sensors != nil {
		return func() {}, nil // The demo leaves the real logind alone.
	}
	return logind.DelaySleep(ctx, p.Getenv)
}

// Setup is what the environment has led this process to read.
func (p Place) Setup(cfg config.Config) model.Setup {
	setup := model.Setup{ConfigFile: p.ConfigFile(), Folders: []string{filepath.Dir(pad.Find(p.Home, p.Getenv).ConfigFile)}}
	if !reflect.DeepEqual(cfg, config.Default()) {
		settings, _ := json.Marshal(cfg)
		setup.ConfigDigest = model.Digest(string(settings))
	}
	for _, driver := range p.Drivers() {
		if driver.Folders != nil {
			setup.Folders = append(setup.Folders, driver.Folders(cfg)...)
		}
	}
	return setup
}

// claimingHolds claims the state folder before it writes a hold.
type claimingHolds struct {
	holds.Store
	claim func()
}

func (h claimingHolds) Write(kind gate.Block, hold gate.Hold) error {
	h.claim()
	return h.Store.Write(kind, hold)
}

func (p Place) capture() core.CaptureWorld {
	return core.CaptureWorld{
		Uptime: clock.Uptime, Keeper: p.KeeperClient(), Holds: claimingHolds{p.holds(), p.ClaimStateDir}, Output: staging.Files{},
		NotGated: func(names []string) []model.Program {
			found, _ := procs.System{}.Named(names) // the search for agents reports a failing scan
			return procs.System{}.NotGated(found, names)
		},
		Setup: p.Setup, Killed: p.Runs(), EndLeftovers: func() { child.EndLeftovers(p.Runs())() },
	}
}
