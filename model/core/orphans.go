package core

// This file ties to sessions the processes that are below no live agent: by what was seen of
// them earlier, or by the marks that they have inherited.

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
)

// orphanSearch finds the starters of the processes that are below no live agent.
type orphanSearch struct {
	*processTree
	reader    *reader
	found     discovery
	sightings map[int]guard.Sighting
	// ended has each ended session by its id, so that all its processes share one.
	ended map[string]*session
}

// candidate is a process that may have left an agent's tree.
type candidate struct {
	consent.Process
	variables map[string]string
}

// candidates come oldest first. An orphan is taken up by the first process or by a subreaper,
// and every agent gives its commands a kernel session of their own. So a process in its parent's
// kernel session is no orphan, and its environment is not read.
func (o *orphanSearch) candidates(all []consent.Process) (found []candidate) {
	names := slices.Concat(o.markNames, []string{"HOME", "TMUX", "STY"})
	for _, p := range all {
		_, isTied := o.index[p.PID]
		_, wasSeen := o.sightings[p.PID]
		if isTied || len(o.live[p.PID]) > 0 || (!wasSeen && p.Parent != 1 && p.Leader == o.byPID[p.Parent].Leader) {
			continue
		}
		variables := o.table.Variables(p.PID, names...)
		if wasSeen || p.Group != p.PID || slices.ContainsFunc(o.markNames, func(name string) bool { return variables[name] != "" }) {
			found = append(found, candidate{p, variables})
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int {
		if byAge := o.table.StartTime(a.Process).Compare(o.table.StartTime(b.Process)); byAge != 0 {
			return byAge
		}
		return cmp.Compare(len(o.ancestors(a.Process)), len(o.ancestors(b.Process))) // They began in the same tick.
	})
	return found
}

func (o *orphanSearch) tie(p consent.Process, variables map[string]string) {
	by, found := o.starterOf(p, variables)
	if !found {
		return
	}
	kind := model.DetachedProcess
	switch {
	case by.hasEnded:
		above := o.ancestors(p)
		if at := slices.IndexFunc(above, o.isAgentProgram); at >= 0 { // An agent that has no row has started it.
			o.awaited = append(o.awaited, above[at])
			return
		}
		kind = model.LeftoverProcess
	case by.mark.IsServer:
		kind = model.ServerProcess
	}
	o.add(p, by, kind, o.whyHostIsSpared(p, by, variables))
}

// starterOf goes by the best evidence: a sighting of the process itself, then its marks, and
// last the process whose group it is in. A pid is not given out again while it names a group.
func (o *orphanSearch) starterOf(p consent.Process, variables map[string]string) (by starter, found bool) {
	if seen := o.sightings[p.PID]; seen.Is(p) {
		return o.follow(seen.Mark, p)
	}
	by, found, isAnothers := o.byMarks(p, variables)
	if isAnothers || (found && by.mark.Conversation != "") {
		return by, found
	}
	if at, isTied := o.index[p.Group]; isTied && o.tied[at].kind != "" && o.tied[at].sparedAs == "" {
		return o.tied[at].starter, true
	}
	// The group's pid may have been given out again since the sighting, so a mark must agree, and
	// the process must have begun soon after the one that was seen.
	const soon = 10 * time.Minute
	seen := o.sightings[p.Group]
	_, isTaken := o.byPID[p.Group]
	isSoon := o.table.StartTime(p).Sub(o.table.StartTime(consent.Process{Start: seen.Start})) < soon
	if found && !isTaken && isSoon && seen.Mark.Agent == by.mark.Agent {
		return o.follow(seen.Mark, p)
	}
	return by, found
}

// byMarks weighs the marks of all agents, since one agent may have started another. Any that
// may still live wins over those that have ended. isAnothers is set if that is none of ours.
func (o *orphanSearch) byMarks(p consent.Process, variables map[string]string) (best starter, found, isAnothers bool) {
	var starters []starter
	for _, a := range o.agents {
		if a.Processes.ReadMark == nil {
			continue
		}
		mark, isMarked := a.Processes.ReadMark(variables)
		if !isMarked {
			continue
		}
		mark.Agent = a.Name
		by, isOurs := o.follow(mark, p)
		if by.session == nil || by.hasEnded || by.session.entry.SessionID != mark.Conversation { // No live session of ours vouches for it.
			isOurs = isOurs && filepath.Clean(variables["HOME"]) == filepath.Clean(o.reader.w.Home) && o.table.SharesPIDs(p.PID)
		}
		if !isOurs || !o.table.IsOwn(p.PID) {
			return starter{}, false, true
		}
		starters = append(starters, by)
	}
	if len(starters) == 0 {
		return starter{}, false, false
	}
	rank := func(by starter) (int, time.Time) {
		switch {
		case by.hasEnded:
			return min(len(by.mark.Conversation), 1), time.Time{}
		case by.session == nil:
			return 2, time.Time{}
		}
		return 3, by.session.startedAt() // The later one runs inside the other.
	}
	return slices.MaxFunc(starters, func(a, b starter) int {
		rankA, startA := rank(a)
		rankB, startB := rank(b)
		return cmp.Or(cmp.Compare(rankA, rankB), startA.Compare(startB))
	}), true, false
}

// follow finds the session that a mark means. isOurs is false if its agent lives, and has no row.
func (o *orphanSearch) follow(mark guard.Mark, p consent.Process) (by starter, isOurs bool) {
	isOlder := func(other consent.Process) bool { return !o.table.StartTime(other).After(o.table.StartTime(p)) }
	if mark.Dir == "" {
		dir := o.reader.w.WorkingDir(p.PID)
		mark.Dir = cmp.Or(dir.Real, dir.Entered)
	}
	by.mark = mark
	named := mark.AgentProcess
	if agent, runs := o.byPID[named.PID]; runs && (named.Is(agent) || (named.Start == "" && isOlder(agent))) {
		sessions := o.live[named.PID]
		if at := slices.IndexFunc(o.found.sessions, func(s *session) bool { return s.parkedPID == named.PID }); at >= 0 {
			sessions = o.found.sessions[at : at+1]
		}
		at := slices.IndexFunc(sessions, func(s *session) bool { return !s.isThread() || s.entry.SessionID == mark.Conversation })
		if at >= 0 {
			by.session = sessions[at]
			return by, true
		}
		if len(sessions) == 0 {
			o.awaited = append(o.awaited, agent)
			return by, false
		}
		if mark.Conversation == "" {
			return by, true
		}
	}
	// A mark that names no process may be that of any session which could not be seen, or whose
	// processes do not name it.
	mayLive := named.PID == 0 && len(o.found.blindSpots()) > 0
	for pid, sessions := range o.live {
		for _, s := range sessions {
			isSame := mark.Conversation != "" && s.entry.SessionID == mark.Conversation
			switch {
			case s.agent().Name != mark.Agent || named.PID != 0:
			case isSame && (s.isThread() || isOlder(o.byPID[pid])):
				by.session = s
				return by, true
			case !s.isThread() && isOlder(o.byPID[pid]):
				mayLive = true
			}
		}
	}
	if !mayLive {
		by.session, by.hasEnded = o.endedSession(mark), true
	}
	return by, true
}

// endedSession gives the session that has a row already, or makes one. A mark that names none
// gets the one that stands for all that its agent has left in that folder.
func (o *orphanSearch) endedSession(mark guard.Mark) *session {
	isMeant := func(s *session) bool {
		if s.decision.Lives || s.agent() == nil || s.agent().Name != mark.Agent {
			return false
		}
		if pid := mark.AgentProcess.PID; pid != 0 && s.entry.PID != 0 && !s.isThread() {
			return s.entry.PID == pid
		}
		return mark.Conversation != "" && s.entry.SessionID == mark.Conversation
	}
	id := mark.Conversation
	if mark.Socket != "" {
		id = string(consent.KeyOf(mark.Socket, ""))
	}
	isNamed := id != "" || mark.Name != ""
	if !isNamed {
		id = leftByPrefix + model.Digest(mark.Agent, mark.Dir)
	} else if id == "" || slices.ContainsFunc(o.found.sessions, func(s *session) bool { return s.id == id && s.decision.Lives }) {
		id = "ended-" + cmp.Or(id, strconv.Itoa(mark.AgentProcess.PID))
	}
	if o.ended[id] != nil {
		return o.ended[id]
	}
	entry := &consent.Registration{PID: mark.AgentProcess.PID, ProcStart: mark.AgentProcess.Start, SessionID: mark.Conversation, Name: mark.Name, Cwd: mark.Dir}
	o.ended[id] = withoutConsent(id, &registration{Registration: entry, agent: o.reader.agentNamed(mark.Agent)}, consent.ProcessGone)
	if isNamed {
		known := slices.Concat(o.found.sessions, o.reader.ended(o.found))
		if at := slices.IndexFunc(known, isMeant); at >= 0 {
			o.ended[id] = known[at]
		}
	}
	return o.ended[id]
}
