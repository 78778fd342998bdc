package core

// This file shows the processes of sessions: in a snapshot's rows, and as a list.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/text"
)

const (
	// tableKey is the name of the look at all processes in the cache.
	tableKey = "the list of processes"
	// A live view looks at all processes again settleTime after a session has come or gone, by
	// when what ends with it has done so. It does that at most once in tableEvery.
	settleTime, tableEvery = 250 * time.Millisecond, time.Second
	// leftByPrefix begins the id of a row that stands for no session.
	leftByPrefix = "left-"
)

// tableWatch decides when a live view looks at all processes again, which no event tells.
type tableWatch struct {
	// sessions and halts sum up the rows as of the latest pass.
	sessions, halts string
	dueAt, readAt   time.Time
	// seen is what came of the latest look.
	seen *seenProcesses
}

// seenProcesses is what a snapshot needs of one look at all processes.
type seenProcesses struct {
	from *[]consent.Process
	// commands has those of each live session, by its id.
	commands  map[string][]tiedProcess
	leftovers []tiedProcess
	ports     map[int][]int
	awaited   []consent.Process
}

// allProcesses is the one look that a snapshot or a pass shares.
func (r *reader) allProcesses() (*[]consent.Process, error) {
	return evidence.Unwatched(r.cache, tableKey, func(string) (*[]consent.Process, error) {
		all, err := r.table().List()
		return &all, err
	})
}

// freshTree is for an action, which looks again and again.
func (r *reader) freshTree(found discovery) (*processTree, error) {
	if r.w.Guard == nil {
		return nil, errors.New("processes are out of reach here")
	}
	all, err := r.table().List()
	return r.treeOf(all, found), err
}

// lookAfresh reads the sessions and then the processes, both anew.
func (c *Core) lookAfresh() (*reader, discovery, *processTree, error) {
	r := c.newReader().withoutProjects()
	found := gather(r, r.discover)
	t, err := r.freshTree(found)
	return r, found, t, err
}

// scheduleLook has the processes listed again at once if a halt has changed, since a row must
// not say "halted" without what still runs. It reports whether they are to be looked at yet.
func (r *reader) scheduleLook(snapshot *model.Snapshot, found discovery) bool {
	var sessions, halts strings.Builder
	for i, s := range found.sessions {
		row := &snapshot.Sessions[i]
		sessions.WriteString(row.Identity)
		if !row.Lives || s.agent() == nil {
			sessions.WriteString(" has ended")
			continue
		}
		if slices.Contains(s.agent().Processes.Unnamed, model.CommandProcess) {
			fmt.Fprint(&sessions, row.Turn.Calls, row.Turn.Tool) // Only a sighting will tie its command.
		}
		if row.Halt != "" && r.haltable(s) {
			fmt.Fprint(&halts, row.Identity, row.Halt, row.Status, row.Turn.Calls, len(r.stillFrozen(r.owner(s)).Processes))
		}
	}
	w, now := &r.tableWatch, r.now()
	if sessions.String() != w.sessions || (w.seen == nil && w.readAt.IsZero()) {
		r.lookAgain()
	}
	isDue := !w.dueAt.IsZero() && (!w.dueAt.After(now) || w.dueAt.Sub(now) > tableEvery) // The clock may have been set back.
	if isDue || halts.String() != w.halts {
		r.cache.Forget(model.Changes{Paths: []string{tableKey}})
		w.dueAt, w.readAt = time.Time{}, now
	}
	w.sessions, w.halts = sessions.String(), halts.String()
	r.cache.DueAt(w.dueAt)
	return !w.readAt.IsZero()
}

// lookAgain has the processes listed again soon, unless that is due already.
func (r *reader) lookAgain() {
	w := &r.tableWatch
	if w.dueAt.IsZero() {
		w.dueAt = r.now().Add(max(settleTime, min(tableEvery-r.now().Sub(w.readAt), tableEvery)))
	}
	r.cache.DueAt(w.dueAt)
}

// seeProcesses sees none until a live view has had its first look.
func (r *reader) seeProcesses(snapshot *model.Snapshot, found discovery) *seenProcesses {
	if r.w.Guard == nil || (r.cache.Wake() != nil && !r.scheduleLook(snapshot, found)) {
		return &seenProcesses{}
	}
	all, err := r.allProcesses()
	if err != nil {
		return &seenProcesses{} // The search for agents has the same fault, and reports it.
	}
	if seen := r.tableWatch.seen; seen != nil && seen.from == all && r.cache.Wake() != nil {
		return seen
	}
	t := r.treeOf(*all, found)
	seen := &seenProcesses{from: all, awaited: t.awaited, commands: map[string][]tiedProcess{}}
	for _, p := range t.tied {
		switch {
		case p.kind == model.LeftoverProcess:
			seen.leftovers = append(seen.leftovers, p)
		case p.session != nil && p.isCommand():
			seen.commands[p.session.id] = append(seen.commands[p.session.id], p)
		default:
			continue
		}
		r.cache.Forget(model.Changes{Exited: []int{p.PID}}) // What the cache has of it is older than this look.
	}
	seen.ports = r.portsOf(seen.leftovers)
	r.tableWatch.seen = seen
	r.recordSightings(t)
	return seen
}

// current looks at each of the processes again, and has it watched from now on. When a
// command's top has gone, the rest of it may be anywhere, so all are listed again.
func (r *reader) current(processes []tiedProcess) (running []tiedProcess) {
	for _, p := range processes {
		now := r.process(p.PID)
		if guard.ProcessOf(p.Process).Is(now) {
			p.Process = now
			running = append(running, p)
			r.probes.addCommand(now)
		} else if p.PID == p.root {
			r.lookAgain()
		}
	}
	return running
}

// addCommands counts what runs and what is frozen in each live session. The rows of snapshot
// are in the order of found.sessions.
func (r *reader) addCommands(snapshot *model.Snapshot, found discovery, seen *seenProcesses) {
	for i, s := range found.sessions {
		row, commands := &snapshot.Sessions[i], seen.commands[s.id]
		if !row.Lives || !r.haltable(s) || (row.Halt == "" && len(stopped(commands)) == 0) {
			continue
		}
		commands = r.current(commands)
		frozen := named(stopped(commands))
		if row.Halt != "" {
			row.CommandsRunning = countRunning(commands)
			for _, p := range r.stillFrozen(r.owner(s)).Processes {
				r.probes.addCommand(r.process(p.PID))
				if r.process(p.PID).Stopped && !slices.Contains(frozen, p) {
					frozen = append(frozen, p)
				}
			}
		}
		row.Frozen = len(frozen)
	}
}

func stopped(processes []tiedProcess) []tiedProcess {
	return slices.DeleteFunc(slices.Clone(processes), func(p tiedProcess) bool { return !p.Stopped })
}

func named(processes []tiedProcess) (names []guard.Process) {
	for _, p := range processes {
		names = append(names, guard.ProcessOf(p.Process))
	}
	return names
}

// countRunning counts commands, and not their processes.
func countRunning(processes []tiedProcess) int {
	roots := map[int]bool{}
	for _, p := range processes {
		if !p.Stopped {
			roots[p.root] = true
		}
	}
	return len(roots)
}

// addLeftovers gives a row to each ended session that has left a process which can be ended.
func (r *reader) addLeftovers(snapshot *model.Snapshot, seen *seenProcesses) {
	if slices.ContainsFunc(seen.awaited, func(p consent.Process) bool { return !guard.ProcessOf(p).Is(r.process(p.PID)) }) {
		r.lookAgain()
	}
	left := r.current(seen.leftovers)
	snapshot.Leftovers = append(snapshot.Leftovers, r.describe(left, seen.ports)...)
	for _, s := range sessionsOf(unspared(left)) {
		row := s.row()
		at := slices.IndexFunc(snapshot.Sessions, func(other model.Session) bool { return other.ID == row.ID })
		if at < 0 {
			if s.standsForNone() {
				row.LeftBy = s.agent().Title
			}
			at, _ = slices.BinarySearchFunc(snapshot.Sessions, row.Name, func(other model.Session, name string) int { return cmp.Compare(other.Name, name) })
			snapshot.Sessions = slices.Insert(snapshot.Sessions, at, row)
		}
		snapshot.Sessions[at].Leftovers = len(snapshot.LeftoversOf(&row))
	}
}

// standsForNone is true of the row for what an agent has left in a folder.
func (s *session) standsForNone() bool { return strings.HasPrefix(s.id, leftByPrefix) }

func unspared(processes []tiedProcess) []tiedProcess {
	return slices.DeleteFunc(slices.Clone(processes), func(p tiedProcess) bool { return p.sparedAs != "" })
}

// sessionsOf has each session once.
func sessionsOf(processes []tiedProcess) (sessions []*session) {
	for _, p := range processes {
		if p.session != nil && !slices.ContainsFunc(sessions, p.isOf) {
			sessions = append(sessions, p.session)
		}
	}
	return sessions
}

// leftovers looks afresh, and gives none if it cannot.
func (r *reader) leftovers(found discovery) []tiedProcess {
	t, err := r.freshTree(found)
	if err != nil {
		return nil
	}
	return t.pick(func(p tiedProcess) bool { return p.hasEnded })
}

func (c *Core) portsOf(processes []tiedProcess) map[int][]int {
	if len(processes) == 0 {
		return nil
	}
	pids := make([]int, len(processes))
	for i, p := range processes {
		pids[i] = p.PID
	}
	return c.table().Ports(pids)
}

func (c *Core) describe(processes []tiedProcess, ports map[int][]int) (described []model.Process) {
	for _, p := range processes {
		d := model.Process{
			PID: p.PID, Name: text.Clean(programName(p.Process)), Agent: c.agentNamed(p.mark.Agent).Title, Cwd: text.Clean(p.mark.Dir), Kind: p.kind,
			StartedAt: fitForJSON(c.table().StartTime(p.Process)).Truncate(time.Second), Ports: ports[p.PID],
			Frozen: p.Stopped, Spared: p.sparedAs != "", SparedAs: p.sparedAs,
		}
		if s := p.session; s != nil {
			d.SessionID, d.Cwd = text.Clean(s.id), text.Clean(s.cwd)
			if !s.standsForNone() {
				d.Session = text.Cut(s.name(), 128)
			}
		}
		described = append(described, d)
	}
	return described
}

// sumUp is as in "3 processes (node :3000, 2 sleep)".
func (c *Core) sumUp(processes []tiedProcess, ports map[int][]int) string {
	return model.CountProcesses(len(processes)) + " (" + model.NameProcesses(c.describe(processes, ports)) + ")"
}

func (c *Core) listProcesses(a model.Action, res *model.Result) {
	var sessions []chosen
	if len(a.Targets) > 0 {
		sessions = c.newReader().withoutProjects().resolveAny(a.Targets, res)
	}
	if len(res.Outcomes) > 0 {
		return
	}
	listing(func(*Core, model.Action) (model.Listing, error) {
		_, found, t, err := c.lookAfresh()
		if err != nil {
			return model.Listing{}, fmt.Errorf("the processes cannot be listed: %w", err)
		}
		listed := t.pick(func(p tiedProcess) bool {
			return p.kind != "" && (len(a.Targets) == 0 || slices.ContainsFunc(sessions, func(s chosen) bool { return p.isOf(s.session) }))
		})
		processes := c.describe(listed, c.portsOf(listed))
		for i := range processes {
			if a.WithArguments {
				processes[i].Arguments = text.Clean(strings.Join(t.table.Args(processes[i].PID), " "))
			}
		}
		slices.SortStableFunc(processes, func(a, b model.Process) int {
			return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.SessionID, b.SessionID))
		})
		gaps := found.blindSpots()
		if unknown := unknownWords(t.withheld); unknown != "" {
			gaps = append(gaps, model.SourceFailing.New("withheld", unknown))
		}
		return model.Listing{Processes: processes, Problems: gaps}, nil
	})(c, a, res)
}
