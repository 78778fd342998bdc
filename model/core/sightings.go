package core

// This file records which agent a process belongs to while that can be seen, for when its
// marks will not tell.

import (
	"slices"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/crash"
	"interlock/model/evidence"
	"interlock/model/guard"
)

// mostSightings bounds the file.
const mostSightings = 500

// sightings gives those of this boot and pid domain, by pid. A file that cannot be read has none.
func (r *reader) sightings() map[int]guard.Sighting {
	store := r.w.Guard.Sightings
	if store == nil {
		return nil
	}
	byPID, _ := evidence.File(r.cache, store.Path(), func(string) (map[int]guard.Sighting, error) { return r.readSightings(), nil })
	return byPID
}

func (c *Core) readSightings() map[int]guard.Sighting {
	all, _ := c.w.Guard.Sightings.Read()
	byPID := map[int]guard.Sighting{}
	for _, s := range all {
		if s.BootID == c.w.BootID && s.PIDDomain == c.w.PIDDomain {
			byPID[s.PID] = s
		}
	}
	return byPID
}

// newSightings picks what is worth recording, and is not on record as it is.
func (c *Core) newSightings(t *processTree, known map[int]guard.Sighting) (fresh []guard.Sighting) {
	for _, p := range t.tied {
		// A detached process is recorded for its session's name, which goes when that exits.
		if p.PID != p.root || p.hasEnded || p.sparedAs != "" || (p.kind != model.DetachedProcess && !slices.Contains(c.agentNamed(p.mark.Agent).Processes.Unnamed, p.kind)) {
			continue
		}
		s := guard.Sighting{Process: guard.ProcessOf(p.Process), BootID: c.w.BootID, PIDDomain: c.w.PIDDomain, Mark: p.mark}
		if p.session != nil {
			s.Mark = p.session.mark()
			s.Mark.IsServer = p.mark.IsServer
			if !p.session.isThread() || p.mark.IsServer { // A thread's command is not its process's, which may outlive it.
				s.Mark.AgentProcess = guard.ProcessOf(t.byPID[p.session.pid()])
			}
		}
		old := known[p.PID]
		if (p.session != nil && old != s) || (s.Mark.AgentProcess.Start != "" && old.Process != s.Process) {
			fresh = append(fresh, s)
		}
	}
	return fresh
}

// storeSightings makes room by dropping the oldest of those whose process has gone. Such a
// one is otherwise kept, since others may be left in its group.
func (c *Core) storeSightings(fresh []guard.Sighting) {
	_ = c.opts.Write("record whose processes these are", func() error { // Without the record they are untied.
		return c.w.Guard.Sightings.Update(func(all []guard.Sighting) []guard.Sighting {
			all = slices.DeleteFunc(all, func(old guard.Sighting) bool {
				return old.BootID != c.w.BootID || slices.ContainsFunc(fresh, func(s guard.Sighting) bool { return s.PID == old.PID && s.PIDDomain == old.PIDDomain })
			})
			all = append(all, fresh...)
			surplus := len(all) - mostSightings
			all = slices.DeleteFunc(all, func(old guard.Sighting) bool {
				drops := surplus > 0 && !c.stillRuns(old.Process)
				if drops {
					surplus--
				}
				return drops
			})
			return all[max(surplus, 0):]
		})
	})
}

// recordSightings is for a live view, which must not wait for a write.
func (r *reader) recordSightings(t *processTree) {
	if r.cache.Wake() == nil || r.w.Guard.Sightings == nil {
		return
	}
	if fresh := r.newSightings(t, r.sightings()); len(fresh) > 0 {
		crash.Go(func() { r.storeSightings(fresh) })
	}
}

// recordChildren is the guard's look at what runs below its agent. It cannot tell which of a
// process's threads has started a server, and leaves that to a live view.
func (r *guardRun) recordChildren() {
	const hookTime = time.Second // A younger child may be another hook.
	if len(r.agent.Processes.Unnamed) == 0 || r.entry == nil || r.w.Guard.Table == nil || r.w.Guard.Sightings == nil {
		return
	}
	table, agentProcess := r.w.Guard.Table, r.w.Processes.Process(r.owner.PID)
	t := r.newProcessTree(nil, config.Processes{})
	var fresh []guard.Sighting
	var known map[int]guard.Sighting
	for _, child := range slices.DeleteFunc(table.Children(r.owner.PID), func(p consent.Process) bool { return r.w.Now().Sub(table.StartTime(p)) < hookTime }) {
		if known == nil {
			known = r.readSightings()
		}
		if known[child.PID].Is(child) {
			continue
		}
		if kind, _ := t.kindOfChild(r.agent, agentProcess, child); slices.Contains(r.agent.Processes.Unnamed, kind) {
			mark := guard.Mark{Agent: r.agent.Name, AgentProcess: r.owner.Process, IsServer: kind == model.ServerProcess}
			if !r.entry.Thread {
				mark.Conversation, mark.Dir = r.call.Conversation, r.call.Dir
			}
			fresh = append(fresh, guard.Sighting{Process: guard.ProcessOf(child), BootID: r.w.BootID, PIDDomain: r.w.PIDDomain, Mark: mark})
		}
	}
	if len(fresh) > 0 {
		r.storeSightings(fresh)
	}
}
