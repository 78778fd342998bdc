package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/text"
)

// freezeRounds bounds the looks for processes that were started while others were stopped.
const freezeRounds = 20

const noCommand = "; it has no command running"

var errKeepStarting = errors.New("they keep starting new processes")

// andCount is lead and a count of processes, or "" if there are none.
func andCount(lead string, processes int) string {
	if processes == 0 {
		return ""
	}
	return lead + model.CountProcesses(processes)
}

// runsCommands reports whether a command that an idle session has started may still
// run below its agent. since tells one rest from the next.
func (r *reader) runsCommands(s *session, since time.Time) bool {
	if r.w.Guard == nil || !r.canReach(s) {
		return true
	}
	name := fmt.Sprintf("the commands of %s since %d", s.id, since.UnixMilli())
	commands, err := evidence.Unwatched(r.cache, name, func(string) ([]guard.Process, error) {
		all, err := r.table().List()
		return named(r.newReader().treeOfCommands(all, []*session{s}).commandsOf(s)), err
	})
	return err != nil || slices.ContainsFunc(commands, func(p guard.Process) bool { return p.Is(r.process(p.PID)) })
}

// freezing is what has been done so far to freeze one session.
type freezing struct {
	*session
	record guard.Frozen
	// stopped are the processes that this action has stopped.
	stopped []tiedProcess
	tried   map[guard.Process]bool
	err     error
}

// freeze stops the commands of the sessions, and gives for each a clause that says so. prepare
// is called before the first process of a session is stopped.
func (r *reader) freeze(sessions []*session, prepare func(*session) error, res *model.Result) (clauses map[*session]string) {
	others := r.newReader().withoutProjects()
	found := gather(others, others.discover)
	var all []*freezing
	for _, s := range sessions {
		f := &freezing{session: s, tried: map[guard.Process]bool{}}
		f.record = guard.Frozen{Owner: r.owner(s), Processes: r.stillFrozen(r.owner(s)).Processes}
		if !r.canReach(s) {
			f.err = errors.New("its processes are out of reach")
		}
		// A registry that does not answer must not keep a session that is known from being frozen.
		found.sessions = append(slices.DeleteFunc(found.sessions, func(other *session) bool { return other.id == s.id }), s)
		all = append(all, f)
	}
	var t *processTree
	for round, again := 1, true; again && len(all) > 0; round++ {
		var err error
		t, err = others.freshTree(found)
		again = false
		for _, f := range all {
			f.err = cmp.Or(f.err, err)
			if err == nil && r.stopNew(f, t, prepare) {
				again = round < freezeRounds
				if !again {
					f.err = cmp.Or(f.err, errKeepStarting)
				}
			}
		}
	}
	clauses = map[*session]string{}
	for _, f := range all {
		clauses[f.session] = r.reportFreeze(f, t, res)
	}
	return clauses
}

// stopNew reports whether there was anything to stop. Each process is recorded before it is
// stopped. One that somebody else has stopped is left alone.
func (r *reader) stopNew(f *freezing, t *processTree, prepare func(*session) error) bool {
	fresh := slices.DeleteFunc(t.commandsOf(f.session), func(p tiedProcess) bool { return p.Stopped || f.tried[guard.ProcessOf(p.Process)] })
	if len(fresh) == 0 {
		return false
	}
	for _, p := range named(fresh) {
		f.tried[p] = true
		if !slices.Contains(f.record.Processes, p) {
			f.record.Processes = append(f.record.Processes, p)
		}
	}
	err := prepare(f.session)
	if err == nil {
		err = r.w.Guard.Halts.WriteFrozen(f.record)
	}
	if err != nil {
		f.err = cmp.Or(f.err, err)
		return false
	}
	before := len(f.stopped)
	f.stopped, err = signalEach(fresh, r.w.Guard.Freezer.Stop, f.stopped)
	f.err = cmp.Or(f.err, err)
	return len(f.stopped) > before // What cannot be stopped may go on starting processes for ever.
}

// signalEach appends to done the processes that it could signal, and names the others in its error.
func signalEach(processes []tiedProcess, signal func(guard.Process) error, done []tiedProcess) ([]tiedProcess, error) {
	var failed []string
	var cause error
	for _, p := range processes {
		if err := signal(guard.ProcessOf(p.Process)); err != nil {
			failed, cause = append(failed, label(p)), err
		} else {
			done = append(done, p)
		}
	}
	if cause != nil {
		return done, fmt.Errorf("%s cannot be signalled: %w", text.List(failed), cause)
	}
	return done, nil
}

func label(p tiedProcess) string { return fmt.Sprintf("%s (pid %d)", programName(p.Process), p.PID) }

// reportFreeze goes by t, which is the last look at the processes.
func (r *reader) reportFreeze(f *freezing, t *processTree, res *model.Result) (clause string) {
	const timeouts = "the agent's own time-outs run on, and may kill a frozen command"
	if len(f.stopped) > 0 {
		clause = "; froze " + r.sumUp(f.stopped, nil)
		if !slices.Contains(res.Warnings, timeouts) {
			res.Warn(timeouts)
		}
	}
	already := slices.DeleteFunc(stopped(t.commandsOf(f.session)), func(p tiedProcess) bool { return f.tried[guard.ProcessOf(p.Process)] })
	if len(already) > 0 {
		clause += "; found " + r.sumUp(already, nil) + " frozen already"
	}
	if doubtful := t.pick(func(p tiedProcess) bool { return p.isCommand() && !p.Stopped && p.mayBeOf(f.session, t) }); len(doubtful) > 0 {
		f.err = cmp.Or(f.err, fmt.Errorf("%s may be its own, but nothing ties that to one session: `interlock ps` has the pids", r.sumUp(doubtful, nil)))
	}
	isHarmless := func(p consent.Process) bool {
		return p.Stopped || t.table.StartTime(p).Before(t.table.StartTime(t.byPID[f.pid()]))
	}
	if unknown := unknownWords(slices.DeleteFunc(slices.Clone(t.withheld), isHarmless)); unknown != "" {
		f.err = cmp.Or(f.err, errors.New(unknown))
	}
	if f.err != nil {
		res.Add(f.outcome(model.Failed, "not-frozen", "the commands of %s are NOT ALL FROZEN: %v", f.name(), f.err))
	}
	isAnySpared := warnSpared(t.pick(func(p tiedProcess) bool { return p.isOf(f.session) && p.kind != model.ServerProcess }), "halted", res)
	if clause == "" && f.err == nil && !isAnySpared {
		return noCommand
	}
	return clause
}

// mayBeOf reports whether a process of no known session could be one of s.
func (p tiedProcess) mayBeOf(s *session, t *processTree) bool {
	if p.session != nil || p.mark.Agent != s.agent().Name || t.table.StartTime(t.byPID[s.pid()]).After(t.table.StartTime(t.byPID[p.root])) {
		return false
	}
	return p.mark.AgentProcess.PID == s.pid() || (p.mark.AgentProcess.PID == 0 && strings.HasPrefix(p.mark.Dir+"/", s.entry.Cwd+"/"))
}

// warnSpared names the spared ones among the processes, but not their descendants. notDone is
// what has not been done to another session.
func warnSpared(processes []tiedProcess, notDone string, res *model.Result) (isAny bool) {
	spared := map[int]string{}
	for _, p := range processes {
		spared[p.PID] = p.sparedAs
		switch {
		case p.sparedAs == "" || p.kind == "" || p.sparedAs == sparedAsAsker || spared[p.Parent] == p.sparedAs:
			continue
		case strings.HasPrefix(p.sparedAs, sparedAsSession):
			res.Warn("%s (pid %d) was started by %s, and is not %s with it", p.sparedAs, p.PID, p.session.name(), notDone)
		default:
			res.Warn("%s, which %s has started, is spared: it is %s", label(p), p.session.name(), p.sparedAs)
		}
		isAny = true
	}
	return isAny
}

// thaw lets the recorded processes go on, children first, and forgets them. isRecorded is
// false if there is no record that can be read.
func (r *reader) thaw(owner guard.Owner, res *model.Result) (count int, isRecorded bool, err error) {
	store := r.w.Guard.Halts
	frozen, readErr := store.ReadFrozen(owner)
	switch {
	case readErr != nil:
		res.Warn("%v, so it is not known which commands were frozen: `interlock ps` shows any that stay so", readErr)
	case frozen == nil:
		return 0, false, nil
	case frozen.Owner.BootID == r.w.BootID:
		count, err = r.continueEach(frozen.Processes)
	}
	if err != nil {
		return count, true, err
	}
	return count, readErr == nil, store.RemoveFrozen(owner)
}

// continueEach does not fail on a process that runs, since that may be one which could not be stopped.
func (c *Core) continueEach(processes []guard.Process) (count int, err error) {
	for _, p := range slices.Backward(processes) {
		if now := c.w.Processes.Process(p.PID); p.Is(now) {
			if failure := c.w.Guard.Freezer.Continue(p); failure == nil {
				count++
			} else if now.Stopped {
				err = errors.Join(err, fmt.Errorf("pid %d cannot be signalled: %w", p.PID, failure))
			}
		}
	}
	return count, err
}

// stoppedCommands gives the commands of a session that are stopped, whoever has done that.
// It looks at the processes only once.
func (c *Core) stoppedCommands() func(*session) []guard.Process {
	tree := sync.OnceValues(func() (*processTree, error) {
		_, _, t, err := c.lookAfresh()
		return t, err
	})
	return func(s *session) []guard.Process {
		t, err := tree()
		if err != nil {
			return nil
		}
		return slices.DeleteFunc(named(stopped(t.commandsOf(s))), func(p guard.Process) bool { return !c.w.Processes.Process(p.PID).Stopped })
	}
}

// freezeAll is the second half of `lockdown --now`. A session that has something frozen gets a
// halt of its own, so that no older interlock takes its record for one that is left over.
func (c *Core) freezeAll(_ model.Action, res *model.Result) {
	r, sessions, blindSpots := c.sessionsToHalt(model.Action{All: true}, res)
	var haltable []*session
	for _, s := range sessions {
		if r.haltable(s.session) {
			haltable = append(haltable, s.session)
		}
	}
	c.withHaltsLocked(len(haltable) > 0, res, func() {
		clauses := r.freeze(haltable, func(s *session) error { return r.writeHalt(s, true) }, res)
		for _, s := range haltable {
			if clause := clauses[s]; clause != "" && clause != noCommand {
				res.Add(s.outcome(model.Done, "frozen", "%s:%s", s.name(), strings.TrimPrefix(clause, ";")))
			}
		}
	})
	for _, p := range blindSpots {
		res.Add(model.Failed.Because(p.Code, "commands may still run: %s", p.Message).On("all", ""))
	}
	if len(res.Outcomes) == 0 {
		res.Add(model.Unchanged.Because("none-running", "no command was there to freeze").On("all", ""))
	}
}

// releaseLockdown also ends the halts that freezeAll has written.
func (c *Core) releaseLockdown(_ model.Action, res *model.Result) {
	c.release([]gate.Block{gate.Lockdown}, res)
	if c.w.Guard == nil || !res.OK() {
		return
	}
	r, sessions, _ := c.sessionsToHalt(model.Action{All: true}, res)
	sessions = slices.DeleteFunc(sessions, func(s chosen) bool { return !cmp.Or(r.haltOf(s.session), &guard.Halt{}).ByLockdown })
	c.withHaltsLocked(len(sessions) > 0, res, func() {
		for _, s := range sessions {
			res.Add(r.resumeSession(s, func(*session) []guard.Process { return nil }, res))
		}
	})
}

// warnStillRunning names the commands that a halt of the sessions leaves running.
func (c *Core) warnStillRunning(sessions []*session, remedy string, res *model.Result) {
	if c.w.Guard == nil || len(sessions) == 0 {
		return
	}
	_, _, t, err := c.lookAfresh()
	if err != nil {
		res.Warn("commands may still run: %v", err)
		return
	}
	for _, s := range sessions {
		if running := slices.DeleteFunc(t.commandsOf(s), func(p tiedProcess) bool { return p.Stopped }); len(running) > 0 {
			res.Warn("%s still runs %s: `interlock %s` freezes its commands", s.name(), c.sumUp(running, nil), remedy)
		}
	}
}
