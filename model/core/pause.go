package core

import (
	"time"

	"interlock/model"
	"interlock/model/crash"
	"interlock/model/gate"
)

// setHold writes a hold, and returns once nothing more can commit.
func (c *Core) setHold(kind gate.Block, d time.Duration, res *model.Result) {
	holds, target := c.w.Capture.Holds, string(kind)
	unlock := lockOrWarn(holds.Lock, res)
	now := c.moment()
	hold := gate.NewHold(now, d)
	old, exists := holds.Read(kind)
	if exists {
		hold = old.Extended(hold, now)
	}
	var writeErr error
	// A hold without content may only be a failure to look, so it is written too.
	if !exists || hold != old || old == (gate.Hold{}) {
		writeErr = holds.Write(kind, hold)
	}
	if writeErr == nil {
		hold, _ = holds.Read(kind)
	}
	unlock()

	reached, err := c.w.Capture.Keeper.Paused(kind, writeErr != nil)
	if err != nil {
		res.Warn("%v, so capture counts as closed in any case", err)
	}
	c.endLeftovers()
	words, _ := new(model.Capture).Explain(kind)
	switch ends := hold.Ends(now); {
	case writeErr != nil && reached:
		res.Add(model.Failed.Because("write-failed", "capture is paused only while this lock watcher runs, because the %s was not stored: %v", words, writeErr).On(target, ""))
	case writeErr != nil:
		res.Add(model.Failed.Because("write-failed", "the %s was NOT set: %v", words, writeErr).On(target, ""))
	case ends.IsZero():
		res.Add(model.Done.Because("held", "capture paused: %s, until you end it", words).On(target, ""))
	default:
		res.Add(model.Done.Because("held-for", "capture paused: %s, for %s", words, hold.Left(now).Round(time.Second)).On(target, ""))
	}
}

// endLeftovers ends the recorders and monitors that nothing else is left to stop.
func (c *Core) endLeftovers() {
	if c.w.Capture.EndLeftovers != nil {
		c.w.Capture.EndLeftovers()
	}
}

func (c *Core) pause(a model.Action, res *model.Result) {
	if a.For < 0 {
		res.Add(model.Refused.Because(model.CodeUsage, "the time of a pause must be above zero"))
		return
	}
	c.setHold(a.Capture.Hold(), a.For, res)
	c.warnNotGated(res)
}

// warnNotGated keeps "paused" from being a half-truth.
func (c *Core) warnNotGated(res *model.Result) {
	cfg, _ := c.newReader().config()
	for _, p := range c.w.Capture.NotGated(cfg.Processes.Recorders) {
		res.Warn("%s (pid %d) %s, and may still be recording", p.Name, p.PID, model.CannotBePaused)
	}
}

func (c *Core) resume(a model.Action, res *model.Result) {
	var kinds []gate.Block
	if a.Capture.Privacy {
		kinds = append(kinds, gate.Privacy)
	}
	if a.Capture.AckLock {
		kinds = append(kinds, gate.Locked)
	}
	if len(kinds) == 0 {
		kinds = []gate.Block{gate.Manual, gate.IdlePause, gate.FailedLocker}
	}
	c.release(kinds, res)
}

var releasedWords = map[gate.Block]string{
	gate.Lockdown: "the lockdown", gate.Privacy: "the privacy hold", gate.Manual: "the manual hold",
	gate.IdlePause: "the idle pause", gate.Locked: "the wait for an unlock", gate.FailedLocker: "the wait after a failed locker",
}

// release ends those blocks, and says whether that has opened the gate.
func (c *Core) release(kinds []gate.Block, res *model.Result) {
	for _, kind := range kinds {
		had, err := c.releaseOne(kind, res)
		switch {
		case err != nil:
			res.Add(model.Failed.Because("write-failed", "%s still holds: %v", releasedWords[kind], err).On(string(kind), ""))
		case had:
			res.Add(model.Done.Because("released", "ended %s", releasedWords[kind]).On(string(kind), ""))
		}
	}
	if len(res.Outcomes) == 0 {
		res.Add(model.Unchanged.Because("not-held", "%s is not set", releasedWords[kinds[0]]).On(string(kinds[0]), ""))
	}
	last, capture := &res.Outcomes[len(res.Outcomes)-1], c.newReader().capture()
	if capture.Open {
		last.Message += "; capture is open"
		return
	}
	last.Message += "; capture stays closed: " + capture.Why()
}

func (c *Core) releaseOne(kind gate.Block, res *model.Result) (had bool, err error) {
	if kind == gate.IdlePause || kind == gate.Locked || kind == gate.FailedLocker {
		return c.w.Capture.Keeper.Released(kind)
	}
	holds := c.w.Capture.Holds
	unlock, err := holds.Lock()
	_, had = holds.Read(kind)
	if had && err == nil {
		err = holds.Remove(kind)
	}
	unlock()
	if had && err != nil {
		return true, err
	}
	remembered, err := c.w.Capture.Keeper.Released(kind)
	if err != nil {
		res.Warn("%v", err)
	}
	return had || remembered, nil
}

// startLockdown sets its file first, so that should-arm says no from then on, and
// every guard holds its session's next tool call.
func (c *Core) startLockdown(a model.Action, res *model.Result) {
	c.setHold(gate.Lockdown, 0, res)
	stored := res.OK()
	sessions := c.disarmAll(res)
	// Both of these read the projects, so side by side they share one deadline.
	var rows []checkedHalt
	var looking crash.Group
	looking.Go(func() { rows = c.checkHalts(sessions) })
	c.clearActiveTokens(res, &model.Result{}) // The disarm has named the same blind spots.
	looking.Wait()
	c.reportHalts(rows, stored, res)
	if !a.Freeze {
		c.warnStillRunning(sessions, "lockdown --now", res)
	}
	c.warnNotGated(res)
	if c.w.Capture.Keeper.Status().Keeper.State == model.KeeperNone {
		res.Warn("no interlock process runs to disarm new sessions: start `interlock daemon`")
	}
}
