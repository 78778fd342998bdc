package keeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"syscall"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/gate"
	"interlock/sources/clock"
	"interlock/statefiles/instance"
)

// Client asks whichever process keeps the gate. Silence is always a no.
type Client struct {
	Setting
	// followed is the latest status while Follow runs.
	followed atomic.Pointer[model.Capture]
}

var errNoKeeper = errors.New("nothing watches the screen lock")

// ask always returns a Capture: after an error, a closed one that says why.
func (c *Client) ask(req request) (reply, error) {
	req.Version, req.Deadline = protocolVersion, clock.Uptime()+patience
	l, err := dial(c.StateDir)
	if err != nil {
		return c.unanswered(err)
	}
	defer l.Close()
	var r reply
	err = send(l, req)
	if err == nil {
		r, err = receive[reply](l, max(req.Deadline-clock.Uptime(), 1))
	}
	if err != nil || r.Capture == nil {
		closed, silence := c.unanswered(err)
		if r.Error != "" {
			silence = errors.New(r.Error)
		}
		return closed, silence
	}
	if c.followed.Load() != nil && req.Op != opStatus {
		c.remember(r.Capture)
	}
	return r, nil
}

// remember keeps a followed status from going back in time.
func (c *Client) remember(newer *model.Capture) {
	if old := c.followed.Load(); old != nil && old.Keeper.PID == newer.Keeper.PID && old.Generation < newer.Generation {
		c.followed.CompareAndSwap(old, newer)
	}
}

func (c *Client) unanswered(cause error) (reply, error) {
	for _, gone := range []error{fs.ErrNotExist, syscall.ENOTDIR, syscall.ECONNREFUSED, syscall.ECONNRESET, syscall.EPIPE, errHungUp} {
		if errors.Is(cause, gone) {
			return reply{Capture: c.unkept(model.Keeper{State: model.KeeperNone})}, errNoKeeper
		}
	}
	pid := instance.LastPID(c.StateDir, role)
	return reply{Capture: c.unkept(model.Keeper{State: model.KeeperMute, PID: pid})}, fmt.Errorf("the lock watcher (pid %d) does not answer", pid)
}

func (c *Client) unkept(k model.Keeper) *model.Capture {
	left, ok := c.state().Read()
	if !ok {
		left = gate.Unreadable(c.BootID, 0)
	}
	left, _ = c.withEndedLocks(left)
	return &model.Capture{
		Status: gate.Unkept(left, c.BootID), Keeper: k,
		Holds: []model.Hold{}, Recorders: []model.Recorder{}, NotGated: []model.Program{}, Transitions: []model.Transition{},
	}
}

// withEndedLocks adds what `interlock lock` has recorded since the last keeper ended.
func (c *Client) withEndedLocks(left gate.Durable) (now gate.Durable, forget func()) {
	endings, forget := c.EndedLocks()
	if len(endings) == 0 {
		return left, forget
	}
	machine := gate.New(left, c.BootID)
	for _, ending := range endings {
		machine.Apply(0, ending)
	}
	machine.Apply(0, gate.Opinion{Source: gate.SourceLockCommand, Says: gate.SaysUnlocked})
	return machine.Durable(), forget
}

// Status is the gate now.
func (c *Client) Status() model.Capture {
	if followed := c.followed.Load(); followed != nil {
		return *followed
	}
	r, _ := c.ask(request{Op: opStatus})
	return *r.Capture
}

// Begin returns a ticket, or "" and a closed gate.
func (c *Client) Begin() (ticket string, status model.Capture) {
	r, _ := c.ask(request{Op: opBegin})
	return r.Ticket, *r.Capture
}

// Commit has the keeper publish prepared files if the ticket lives, and else
// says why it does not. With no files it is a check.
func (c *Client) Commit(ticket gate.Ticket, moves []gate.Move) (dead string, err error) {
	r, _ := c.ask(request{Op: opCommit, Ticket: ticket.String(), Moves: moves})
	switch {
	case r.Ticket != ticket.String() && r.Capture.Why() != "":
		return r.Capture.Why(), nil
	case r.Ticket != ticket.String():
		return "its generation has ended", nil
	case r.Error != "":
		return "", errors.New(r.Error)
	}
	return "", nil
}

// Paused returns once no ticket from before can commit.
func (c *Client) Paused(kind gate.Block, unwritten bool) (reached bool, err error) {
	_, err = c.ask(request{Op: opPaused, Block: kind, Unwritten: unwritten})
	if errors.Is(err, errNoKeeper) {
		return false, nil
	}
	return err == nil, err
}

// Released tells of a hold that is gone, or ends an idle pause or a latch. With
// no keeper it takes the role for a moment, to change what the last one left.
func (c *Client) Released(what gate.Block) (had bool, err error) {
	r, err := c.ask(request{Op: opReleased, Block: what})
	if !errors.Is(err, errNoKeeper) {
		return r.Had, err
	}
	left, _ := c.withEndedLocks(c.world().inherit())
	if !left.Release(what, c.BootID) {
		return false, nil
	}
	unclaim, err := instance.Claim(c.StateDir, role)
	if err != nil {
		return false, fmt.Errorf("a lock watcher is just starting, so try again: %w", err)
	}
	defer unclaim()
	left, forget := c.withEndedLocks(c.world().inherit())
	had = left.Release(what, c.BootID)
	err = c.state().Write(left)
	if err == nil {
		forget()
	}
	return had, err
}

// Probe asks each lock and idle source once, as a keeper would, and touches
// neither the real keeper nor its state.
func (c *Client) Probe(cfg config.Config) gate.Status {
	k := &keeper{world: c.world(), machine: gate.New(gate.Durable{Proven: c.world().inherit().Proven}, c.BootID), config: cfg, probing: true}
	k.connectSensors()
	defer k.sensors.close()
	k.emit(gate.Configured{Config: cfg, Valid: true})
	ctx, done := context.WithCancel(context.Background())
	defer done()
	k.sensors.readLock(ctx)
	if cfg.Capture.Idle.Enabled {
		k.sensors.askIdle(ctx, cfg, done)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.machine.Status()
}
