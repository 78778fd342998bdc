package core

// This file ends processes: those of a live session, and those that ended sessions have left.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/crash"
	"interlock/model/guard"
	"interlock/model/text"
)

// A process has termTimeout to end after SIGTERM, and killTimeout to go after SIGKILL.
const termTimeout, killTimeout = 5 * time.Second, 2 * time.Second

// end ends the processes, and what they start meanwhile. more may name others in a later look
// at all processes. forced are those that needed SIGKILL.
func (c *Core) end(processes []tiedProcess, more func(*processTree) []tiedProcess) (forced []tiedProcess, err error) {
	asked, err := signalEach(processes, c.table().Terminate, nil)
	c.table().AwaitEnd(named(asked), termTimeout)
	// They are stopped before they are killed, so that none can start another that is missed.
	tried := map[guard.Process]bool{}
	for round := 0; ; round++ {
		_, _, t, listErr := c.lookAfresh()
		rest := slices.Concat(t.remainsOf(slices.Concat(asked, forced)), more(t))
		rest = slices.DeleteFunc(rest, func(p tiedProcess) bool {
			isTried := tried[guard.ProcessOf(p.Process)]
			tried[guard.ProcessOf(p.Process)] = true
			return isTried
		})
		if round == freezeRounds {
			listErr = errKeepStarting
		}
		before := len(forced)
		var stopErr error
		forced, stopErr = signalEach(rest, c.w.Guard.Freezer.Stop, forced)
		err = cmp.Or(err, stopErr, listErr)
		if len(forced) == before || listErr != nil {
			break
		}
	}
	_, killErr := signalEach(forced, c.table().Kill, nil)
	c.table().AwaitEnd(named(forced), killTimeout)
	var alive []string
	for _, p := range slices.Concat(asked, forced) {
		if c.stillRuns(guard.ProcessOf(p.Process)) && !slices.Contains(alive, label(p)) {
			alive = append(alive, label(p))
		}
	}
	if len(alive) > 0 {
		err = cmp.Or(err, killErr, fmt.Errorf("%s did not end", text.List(alive)))
	}
	return forced, err
}

// remainsOf gives those of the processes that still run, with their descendants that are not
// spared. An agent's own children are left out, since they are ended in an order of their own.
func (t *processTree) remainsOf(processes []tiedProcess) (rest []tiedProcess) {
	below := *t
	below.tied, below.index = nil, map[int]int{}
	for _, p := range processes {
		switch now := t.byPID[p.PID]; {
		case !guard.ProcessOf(p.Process).Is(now):
		case p.root == 0:
			rest = append(rest, p)
		default:
			below.add(now, p.starter, p.kind, "")
		}
	}
	return append(rest, unspared(below.tied)...)
}

func noMore(*processTree) []tiedProcess { return nil }

// inParallel gives each session its own 5 s, and adds the results in order.
func inParallel(sessions []chosen, res *model.Result, act func(chosen, *model.Result)) {
	results := make([]model.Result, len(sessions))
	var group crash.Group
	for i, s := range sessions {
		group.Go(func() { act(s, &results[i]) })
	}
	group.Wait()
	for _, one := range results {
		res.Add(one.Outcomes...)
		res.Warnings = append(res.Warnings, one.Warnings...)
	}
}

// lookBeforeEnding refuses to go on without the settings, which say what is spared.
func (c *Core) lookBeforeEnding() (*reader, discovery, *processTree, error) {
	r, found, t, err := c.lookAfresh()
	if _, configErr := r.config(); configErr != nil {
		err = fmt.Errorf("it is not known what to spare: %w", configErr)
	}
	return r, found, t, err
}

func (c *Core) kill(a model.Action, res *model.Result) {
	if len(a.Targets) == 0 {
		res.Add(model.Refused.Because(model.CodeUsage, "name the session to kill"))
		return
	}
	inParallel(c.newReader().withoutProjects().resolveProcesses(a.Targets, res), res, func(s chosen, res *model.Result) {
		if s.replaced() {
			res.Add(s.refuseReplaced())
		} else if err := c.killSession(s.session, a.DryRun, res); err != nil {
			res.Add(s.outcome(model.Failed, "not-killed", "%s is NOT KILLED: %v", s.name(), err))
		}
	})
}

// killPlan is what a kill of one session ends, in this order. A hook must outlast its agent,
// which would otherwise take the hook's end for leave to run the call that waits.
type killPlan struct {
	Ending
	// first has the agent and its commands, and then its servers and helpers.
	first, then []tiedProcess
	// staying are its detached processes.
	staying []tiedProcess
}

func (r *reader) planKill(s *session, t *processTree, res *model.Result) (plan killPlan, err error) {
	if !slices.ContainsFunc(t.live[s.pid()], func(other *session) bool { return other.id == s.id && other.identity() == s.identity() }) {
		return plan, errors.New("no process of it can be found from here")
	}
	if ending := s.agent().Processes.Ending; ending != nil {
		plan.Ending = ending(r.newScope(), s.entry.Registration)
	}
	plan.KeepsProcess = plan.KeepsProcess || len(t.live[s.pid()]) > 1
	own := t.pick(func(p tiedProcess) bool {
		return p.isOf(s) || (!plan.KeepsProcess && p.session == nil && p.mark.AgentProcess.PID == s.pid())
	})
	isAsker := func(p tiedProcess) bool { return p.kind != model.DetachedProcess && t.asker[p.PID] }
	if (t.asker[s.pid()] && !plan.KeepsProcess) || slices.ContainsFunc(own, isAsker) {
		return plan, errors.New("this command runs inside it")
	}
	if !plan.KeepsProcess {
		plan.first = []tiedProcess{{Process: t.byPID[s.pid()], starter: starter{session: s, mark: s.mark()}}}
	}
	for _, p := range unspared(own) {
		switch {
		case p.kind == model.CommandProcess:
			plan.first = append(plan.first, p)
		case p.kind == model.DetachedProcess:
			plan.staying = append(plan.staying, p)
		case !plan.KeepsProcess:
			plan.then = append(plan.then, p)
		}
	}
	warnSpared(slices.DeleteFunc(own, func(p tiedProcess) bool { return p.session == nil }), "killed", res)
	return plan, nil
}

func (c *Core) killSession(s *session, dryRun bool, res *model.Result) error {
	if !s.decision.Lives {
		return errors.New("it has ended; `interlock reap --processes` ends what it has left")
	}
	r, _, t, err := c.lookBeforeEnding()
	if err != nil {
		return err
	}
	plan, err := r.planKill(s, t, res)
	if err != nil {
		return err
	}
	what, all := "nothing", slices.Concat(plan.first, plan.then)
	if len(all) > 0 {
		what = c.sumUp(all, c.portsOf(all))
	}
	if plan.KeepsProcess {
		what += ". Its process serves other sessions too, so it lives on, and stays halted"
	}
	if len(plan.staying) > 0 {
		what += ". That leaves " + c.sumUp(plan.staying, c.portsOf(plan.staying)) + ", which it has detached"
	}
	if plan.Warning != "" {
		res.Warn("%s", plan.Warning)
	}
	if dryRun {
		res.Add(s.outcome(model.Unchanged, "would-kill", "would halt %s, and end %s", s.name(), what))
		return nil
	}
	c.withHaltsLocked(true, res, func() { err = r.writeHalt(s, false) })
	if err != nil {
		res.Warn("%s was not halted first: %v", s.name(), err)
	}
	if !plan.KeepsProcess {
		_ = c.storeAck(model.Ack{ID: killedID(s), At: c.w.Now().UTC()}) // Without it the session shows as one that has died.
	}
	forced, err := c.end(plan.first, noMore)
	if len(plan.then) > 0 && !c.stillRuns(guard.ProcessOf(t.byPID[s.pid()])) {
		_, thenErr := c.end(plan.then, noMore)
		err = cmp.Or(err, thenErr)
	}
	if err != nil {
		return err
	}
	wasForced := slices.ContainsFunc(forced, func(p tiedProcess) bool { return p.PID == s.pid() })
	if !plan.KeepsProcess && t.byPID[s.pid()].HasTerminal && (plan.LeavesTerminalRaw || wasForced) {
		res.Warn("%s has left its terminal raw: type `reset` there", s.name())
	}
	res.Add(s.outcome(model.Done, "killed", "halted %s, and ended %s", s.name(), what))
	return nil
}

// killedID is that of the ack which says that the end of a session was asked for.
func killedID(s *session) string { return "killed:" + cmp.Or(s.entry.SessionID, s.identity()) }

// wasKilled is false for a later session that has resumed the same conversation.
func (acks ackIndex) wasKilled(s *session) bool {
	ack, found := acks[killedID(s)]
	return found && !ack.At.Before(s.startedAt())
}

func (c *Core) reapProcesses(a model.Action, res *model.Result) {
	_, found, t, err := c.lookBeforeEnding()
	if err != nil {
		res.Add(model.Failed.Because("not-ended", "no process was ended: %v", err).On("all", ""))
		return
	}
	if unknown := unknownWords(t.withheld); unknown != "" {
		res.Warn("processes may be missing: %s", unknown)
	}
	leftBy := func(s *session) func(*processTree) []tiedProcess {
		return func(t *processTree) []tiedProcess {
			return t.pick(func(p tiedProcess) bool { return p.hasEnded && p.isOf(s) && p.sparedAs == "" })
		}
	}
	var sessions []chosen
	if len(a.Targets) > 0 {
		sessions = c.newReader().resolveBy(isSame, nil, toReap, a.Targets, res)
	} else {
		for _, s := range sessionsOf(t.pick(func(p tiedProcess) bool { return p.hasEnded })) {
			sessions = append(sessions, chosen{session: s})
		}
	}
	inParallel(sessions, res, func(s chosen, res *model.Result) {
		left, whose := leftBy(s.session)(t), s.name()
		if s.standsForNone() {
			whose = s.agent().Title + " in " + text.Tilde(s.cwd, c.w.Home)
		}
		warnSpared(t.pick(func(p tiedProcess) bool { return p.hasEnded && p.isOf(s.session) }), "ended", res)
		what := c.sumUp(left, c.portsOf(left)) + ", left by " + whose
		switch {
		case s.decision.Lives:
			res.Add(s.outcome(model.Refused, "lives", "%s has not ended, so it has no leftovers: `interlock kill` ends it", s.name()))
		case len(left) == 0:
			res.Add(s.outcome(model.Unchanged, "none-left", "%s has left nothing to end", whose))
		case a.DryRun:
			res.Add(s.outcome(model.Unchanged, "would-end", "would end %s", what))
		default:
			if _, err := c.end(left, leftBy(s.session)); err != nil {
				res.Add(s.outcome(model.Failed, "not-ended", "the processes left by %s are NOT ALL ENDED: %v", whose, err))
			} else {
				res.Add(s.outcome(model.Done, "ended-processes", "ended %s", what))
			}
		}
	})
	for _, p := range found.blindSpots() {
		res.Warn("leftovers may have been missed: %s", p.Message)
	}
	if len(res.Outcomes) == 0 {
		res.Add(model.Unchanged.Because("none-left", "no ended session has left a process").On("all", ""))
	}
}
