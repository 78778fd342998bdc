package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/guard"
)

// freezeRounds bounds the looks for processes that were started while others were stopped.
const freezeRounds = 20

// andCount is lead and a count of processes, or "" if there are none.
func andCount(lead string, processes int) string {
	switch processes {
	case 0:
		return ""
	case 1:
		return lead + "1 process"
	}
	return fmt.Sprintf("%s%d processes", lead, processes)
}

// commands lists the processes of the commands that a session's tools are running:
// all that descend from one or share its group. The command that this process is
// part of is left out.
func (r *reader) commands(s *session) (found []consent.Process, err error) {
	agent := s.driver()
	if !agent.canBeGuarded() || r.foreign(s.entry.PIDDomain) {
		return nil, errors.New("its processes are out of reach")
	}
	all, err := r.w.Guard.Freezer.All()
	owner := r.owner(s)
	at := slices.IndexFunc(all, owner.Is)
	if err != nil || at < 0 || consent.JudgeProcess(all[at], s.entry.ProcStart) != consent.Running {
		return nil, err
	}
	for _, child := range all {
		if child.Parent != owner.PID || !agent.Guard.IsCommand(all[at], child) {
			continue
		}
		if threadOf := agent.Guard.ThreadOf; threadOf != nil && s.isThread() && threadOf(child) != owner.Thread {
			continue
		}
		tree := commandTree(child, all)
		if !slices.ContainsFunc(tree, func(p consent.Process) bool { return p.PID == r.w.PID }) {
			found = append(found, tree...)
		}
	}
	return found, nil
}

// runsCommands reports whether a command that an idle session has started may still
// run. since tells one rest from the next.
func (r *reader) runsCommands(s *session, since time.Time) bool {
	name := fmt.Sprintf("the commands of %s since %d", s.id, since.UnixMilli())
	commands, err := evidence.Unwatched(r.cache, name, func(string) ([]consent.Process, error) { return r.newReader().commands(s) })
	return err != nil || slices.ContainsFunc(commands, func(p consent.Process) bool { return guard.ProcessOf(p).Is(r.process(p.PID)) })
}

// commandTree has parents before their children.
func commandTree(root consent.Process, all []consent.Process) []consent.Process {
	tree, seen := []consent.Process{root}, map[int]bool{root.PID: true}
	for i := 0; i < len(tree); i++ {
		for _, p := range all {
			if !seen[p.PID] && (p.Parent == tree[i].PID || p.Group == tree[i].PID) {
				tree, seen[p.PID] = append(tree, p), true
			}
		}
	}
	return tree
}

// freeze stops a session's commands, and gives a clause that says so. Each process
// is recorded before it is stopped. One that somebody else has stopped is left alone.
func (r *reader) freeze(s *session, res *model.Result) (clause string) {
	count, err := r.stopCommands(s)
	switch {
	case err != nil:
		res.Add(s.outcome(model.Failed, "not-frozen", "the commands of %s are NOT ALL FROZEN: %v", s.name(), err))
	case count == 0:
		return "; it has no command running"
	}
	const timeouts = "the agent's own time-outs run on, and may kill a frozen command"
	if count > 0 && !slices.Contains(res.Warnings, timeouts) {
		res.Warn(timeouts)
	}
	return andCount("; froze ", count)
}

func (r *reader) stopCommands(s *session) (count int, err error) {
	world, owner := r.w.Guard, r.owner(s)
	frozen := guard.Frozen{Owner: owner, Processes: r.stillFrozen(owner).Processes}
	signalled := map[guard.Process]bool{}
	for range freezeRounds {
		commands, err := r.commands(s)
		var fresh []guard.Process
		for _, p := range commands {
			if named := guard.ProcessOf(p); !p.Stopped && !signalled[named] {
				fresh, signalled[named] = append(fresh, named), true
				if !slices.Contains(frozen.Processes, named) {
					frozen.Processes = append(frozen.Processes, named)
				}
			}
		}
		if err != nil || len(fresh) == 0 {
			return len(frozen.Processes), err
		}
		if err := world.Halts.WriteFrozen(frozen); err != nil {
			return count, err
		}
		for _, p := range fresh {
			err = errors.Join(err, world.Freezer.Stop(p))
		}
		count = len(frozen.Processes)
		if err != nil {
			return count, err
		}
	}
	return count, errors.New("they keep starting new processes")
}

// thaw lets the recorded processes go on, children first, and forgets them. If the
// record is unreadable it thaws the stopped commands of s, which may be nil.
func (r *reader) thaw(owner guard.Owner, s *session, res *model.Result) (count int, err error) {
	world := r.w.Guard
	frozen, readErr := world.Halts.ReadFrozen(owner)
	if frozen == nil && readErr == nil {
		return 0, nil
	}
	var processes []guard.Process
	switch {
	case readErr == nil && frozen.Owner.BootID == r.w.BootID:
		processes = frozen.Processes
	case readErr != nil && s != nil:
		res.Warn("%v, so every stopped command of %s was thawed", readErr, s.name())
		commands, _ := r.commands(s)
		for _, p := range commands {
			if p.Stopped {
				processes = append(processes, guard.ProcessOf(p))
			}
		}
	case readErr != nil:
		res.Warn("%v, so commands may be left frozen: `ps` shows them in the state T", readErr)
	}
	for _, p := range slices.Backward(processes) {
		if p.Is(r.w.Processes.Process(p.PID)) {
			count++
			err = errors.Join(err, world.Freezer.Continue(p))
		}
	}
	if err != nil {
		return count, err
	}
	return count, world.Halts.RemoveFrozen(owner)
}
