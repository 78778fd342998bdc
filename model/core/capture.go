package core

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/evidence"
	"interlock/model/gate"
)

// CaptureWorld is the gate and its files.
type CaptureWorld struct {
	Uptime func() time.Duration
	Keeper Keeper
	Holds  HoldStore
	Output Output
	// NotGated looks for recorders outside the gate, which is otherwise the
	// keeper's job.
	NotGated func(names []string) []model.Program

	// The rest may be nil.

	// Setup is this process's own, to compare with the keeper's.
	Setup func(config.Config) model.Setup
	// EndLeftovers ends what still runs although its supervision has died.
	EndLeftovers func()
	Killed       KilledStore
}

// KilledStore keeps the latest recorders that had to be killed.
type KilledStore interface {
	KilledPath() string
	Killed() ([]model.KilledRecorder, error)
	// Exists reports whether a recording is still there.
	Exists(path string) bool
}

// Keeper is whichever process keeps the gate. It may be absent or silent.
type Keeper interface {
	// Status never fails: with no answer the gate is closed.
	Status() model.Capture
	// Paused returns once no ticket from before can commit. With unwritten, the
	// keeper remembers that hold for as long as it lives.
	Paused(kind gate.Block, unwritten bool) (reached bool, err error)
	// Released tells of a hold that is gone, or ends an idle pause or a latch.
	// It reports whether the keeper had any such thing.
	Released(what gate.Block) (had bool, err error)
	// Commit publishes prepared files if the ticket lives, and else says why not.
	Commit(gate.Ticket, []gate.Move) (dead string, err error)
}

// HoldStore keeps the holds.
type HoldStore interface {
	Path(gate.Block) string
	Read(gate.Block) (hold gate.Hold, exists bool)
	// Lock waits at most 2 s. unlock may be called even after an error.
	Lock() (unlock func(), err error)
	Write(gate.Block, gate.Hold) error
	Remove(gate.Block) error
}

// Output is captured files on their way to being published.
type Output interface {
	Same(a, b string) bool
	Prepare(gate.Move) (gate.Move, error)
	Settle(published string) (exists bool)
	Discard(path string) error
}

func (c *Core) moment() gate.Moment {
	return gate.Moment{Wall: c.w.Now(), Boot: c.w.BootID, Uptime: c.w.Capture.Uptime()}
}

// hold is the hold of that kind if it is in force, else nil.
func (r *reader) hold(kind gate.Block) *gate.Hold {
	hold, err := evidence.File(r.cache, r.w.Capture.Holds.Path(kind), func(string) (*gate.Hold, error) {
		if hold, exists := r.w.Capture.Holds.Read(kind); exists {
			return &hold, nil
		}
		return nil, nil
	})
	if err != nil {
		return &gate.Hold{} // Only proof that there is no hold lifts one.
	}
	if hold == nil || hold.Left(r.moment()) <= 0 {
		return nil
	}
	return hold
}

func (r *reader) lockedDown() bool {
	return evidence.Derive(r.cache, "lockdown", func() bool { return r.hold(gate.Lockdown) != nil })
}

// stateFault is why it cannot be seen whether there is a lockdown or a halt. Both then hold.
func (r *reader) stateFault() error {
	_, err := evidence.File(r.cache, r.w.Capture.Holds.Path(gate.Lockdown), func(string) (struct{}, error) { return struct{}{}, r.w.CheckState() })
	if err == nil || isOverdue(err) {
		return nil
	}
	return fmt.Errorf("interlock cannot read its state: %w", err)
}

// lockdownExcuse ends a sentence that says what the lockdown has prevented.
func (r *reader) lockdownExcuse() string {
	if err := r.stateFault(); err != nil {
		return "because " + err.Error()
	}
	return "because of the lockdown: `interlock lockdown --release` ends it"
}

// notGated looks for recorders outside the gate, for when no keeper does.
func (r *reader) notGated(names []string) []model.Program {
	found, _ := evidence.Unwatched(r.cache, "the search for "+strings.Join(names, ", "), func(string) ([]model.Program, error) {
		return r.w.Capture.NotGated(names), nil
	})
	return slices.DeleteFunc(append([]model.Program{}, found...), func(p model.Program) bool { return !r.running(p.PID) })
}

// capture is the keeper's word together with the holds, which need no keeper.
// What is added here can only close the gate.
func (r *reader) capture() model.Capture {
	c := r.w.Capture.Keeper.Status()
	cfg, cfgErr := r.config()
	blocks, now := slices.Clone(c.BlockedBy), r.moment()
	c.Holds = []model.Hold{}
	for _, kind := range gate.HoldKinds() {
		if hold := r.hold(kind); hold != nil {
			blocks = append(blocks, kind)
			c.Holds = append(c.Holds, model.Hold{Kind: kind, Since: hold.Since, Until: hold.Ends(now)})
			if left := hold.Left(now); left != gate.Forever {
				r.cache.DueAt(now.Wall.Add(left))
			}
		}
	}
	if c.Keeper.State == model.KeeperNone || c.Keeper.State == model.KeeperMute {
		c.NotGated = r.notGated(cfg.Processes.Recorders)
		if cfgErr != nil {
			blocks = append(blocks, gate.BadConfig)
		}
	}
	if c.Keeper.State != model.KeeperRunning && !cfg.Capture.Idle.Enabled {
		c.Idle = gate.IdleDisabled
	}
	c.BlockedBy = gate.Strongest(blocks)
	c.Open = c.Open && len(c.BlockedBy) == 0
	return c
}
