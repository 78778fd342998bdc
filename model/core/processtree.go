package core

// This file ties processes to sessions by descent from a live agent.

import (
	"cmp"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/platform"
	"interlock/model/text"
)

// starter is who has started a process.
type starter struct {
	// session is nil if nothing proves which one it was.
	session *session
	// mark has all that is known of it.
	mark guard.Mark
	// hasEnded is set only if that is proven.
	hasEnded bool
}

// tiedProcess is a process whose starter is known.
type tiedProcess struct {
	consent.Process
	starter
	// kind is empty for a helper of the agent's own, such as a hook.
	kind model.ProcessKind
	// root is the pid at the top of its command.
	root int
	// sparedAs says what it is, if it must not be signalled.
	sparedAs string
}

// isCommand reports whether a halt may freeze it.
func (p tiedProcess) isCommand() bool {
	return p.sparedAs == "" && (p.kind == model.CommandProcess || p.kind == model.DetachedProcess)
}

func (p tiedProcess) isOf(s *session) bool { return p.session != nil && p.session.id == s.id }

// processTree is one look at all processes, with those that can be tied.
type processTree struct {
	// tied has each parent before its children.
	tied []tiedProcess
	// awaited are agents that have no row, and whose end would make leftovers. An agent
	// leaves its registry a moment before it exits.
	awaited []consent.Process
	// withheld are orphans that may be anybody's, since macOS does not show their environment.
	withheld []consent.Process

	table  ProcessTable
	config config.Processes
	agents []*agent
	// markNames are the variables of all agents' marks.
	markNames []string
	byPID     map[int]consent.Process
	children  map[int][]consent.Process
	// index has the place in tied of each pid.
	index map[int]int
	// live has the sessions that run in each process.
	live map[int][]*session
	// asker has this process and its ancestors.
	asker   map[int]bool
	ownName string
}

// newProcessTree ties nothing yet.
func (c *Core) newProcessTree(all []consent.Process, cfg config.Processes) *processTree {
	t := &processTree{
		table: c.table(), config: cfg, agents: c.agents,
		byPID: make(map[int]consent.Process, len(all)), children: map[int][]consent.Process{},
		index: map[int]int{}, live: map[int][]*session{}, asker: map[int]bool{},
	}
	for _, a := range c.agents {
		t.markNames = append(t.markNames, a.Processes.Variables...)
	}
	for _, p := range all {
		t.byPID[p.PID], t.children[p.Parent] = p, append(t.children[p.Parent], p)
	}
	for pid := c.w.PID; pid > 0 && !t.asker[pid]; pid = t.byPID[pid].Parent {
		t.asker[pid] = true
	}
	t.ownName = t.byPID[c.w.PID].Name
	return t
}

// treeOfCommands ties only what is below the agents of the sessions.
func (r *reader) treeOfCommands(all []consent.Process, sessions []*session) *processTree {
	cfg, _ := r.config()
	t := r.newProcessTree(all, cfg.Processes)
	for _, s := range sessions {
		if p, runs := t.byPID[s.pid()]; runs && s.decision.Lives && r.canReach(s) && consent.JudgeProcess(p, s.entry.ProcStart) == consent.Running {
			t.live[p.PID] = append(t.live[p.PID], s)
		}
	}
	for _, p := range all {
		if len(t.live[p.PID]) > 0 {
			t.tieChildren(p)
		}
	}
	return t
}

// canReach reports whether a session's processes can be found from here.
func (c *Core) canReach(s *session) bool {
	return s.agent().canBeGuarded() && !c.foreign(s.entry.PIDDomain)
}

// treeOf ties all that can be tied.
func (r *reader) treeOf(all []consent.Process, found discovery) *processTree {
	t := r.treeOfCommands(all, found.sessions)
	search := orphanSearch{processTree: t, reader: r, found: found, sightings: r.sightings(), ended: map[string]*session{}}
	for _, p := range search.candidates(all) {
		if _, isTied := t.index[p.PID]; !isTied {
			search.tie(p.Process, p.variables)
		}
		_, isTied := t.index[p.PID]
		_, hasLeader := t.byPID[p.Group] // What launchd has started leads its own group.
		if platform.IsMacOS && p.variables == nil && !isTied && !hasLeader && t.table.IsOwn(p.PID) {
			t.withheld = append(t.withheld, p.Process)
		}
	}
	return t
}

// ancestors begins with the parent.
func (t *processTree) ancestors(p consent.Process) (above []consent.Process) {
	const farthest = 64
	for parent, found := t.byPID[p.Parent]; found && len(above) < farthest; parent, found = t.byPID[parent.Parent] {
		above = append(above, parent)
	}
	return above
}

func (t *processTree) tieChildren(agentProcess consent.Process) {
	sessions := t.live[agentProcess.PID]
	agent := sessions[0].agent()
	for _, child := range t.children[agentProcess.PID] {
		kind, thread := t.kindOfChild(agent, agentProcess, child)
		by := starter{session: t.sessionOfChild(sessions, child, thread), mark: guard.Mark{Agent: agent.Name}}
		if by.session != nil {
			by.mark = by.session.mark()
		} else if thread != "" {
			continue // Its thread has ended, and the agent is about to end it too.
		}
		by.mark.AgentProcess, by.mark.IsServer = guard.ProcessOf(agentProcess), kind == model.ServerProcess
		if kind == model.ServerProcess && slices.ContainsFunc(append(slices.Clip(t.children[child.PID]), child), t.isInterlock) {
			kind = "" // It is a hook.
		}
		t.add(child, by, kind, "")
	}
}

// kindOfChild also gives the thread that has started a command, where a process has several.
func (t *processTree) kindOfChild(a *agent, agentProcess, child consent.Process) (kind model.ProcessKind, thread string) {
	driver := a.Processes
	if a.Guard.IsCommand(agentProcess, child) {
		if a.Guard.ThreadOf != nil {
			thread = a.Guard.ThreadOf(child)
		}
		return model.CommandProcess, thread
	}
	if driver.ReadMark == nil {
		return "", ""
	}
	variables := t.table.Variables(child.PID, driver.Variables...)
	mark, _ := driver.ReadMark(variables)
	switch {
	case mark.IsServer, variables != nil && driver.IsUnmarkedServer != nil && driver.IsUnmarkedServer(agentProcess, child):
		return model.ServerProcess, ""
	case variables == nil && driver.IsHook != nil && driver.IsHook(child):
	case child.Group != agentProcess.Group && (variables == nil || (len(variables) == 0 && driver.IsUnmarkedServer == nil)):
		return model.CommandProcess, "" // It has hidden or dropped its marks, as under sudo or `env -i`.
	}
	return "", ""
}

// sessionOfChild picks among the sessions of one process. It is nil unless just one can be meant.
func (t *processTree) sessionOfChild(sessions []*session, child consent.Process, thread string) *session {
	const clockSlack = time.Second
	fits := slices.DeleteFunc(slices.Clone(sessions), func(s *session) bool {
		if thread != "" || !s.isThread() {
			return s.isThread() && s.entry.SessionID != thread
		}
		return s.startedAt().After(t.table.StartTime(child).Add(clockSlack))
	})
	if len(fits) == 1 {
		return fits[0]
	}
	return nil
}

// mark is that of the processes of a session that some agent lists.
func (s *session) mark() guard.Mark {
	return guard.Mark{Agent: s.agent().Name, Conversation: s.entry.SessionID, Socket: s.entry.Socket, Name: text.Cut(s.name(), 128), Dir: s.cwd}
}

// add ties a process and all that runs below it. It stops at another live session, whose
// processes are its own.
func (t *processTree) add(root consent.Process, by starter, kind model.ProcessKind, sparedAs string) {
	if t.asker[root.PID] {
		sparedAs = cmp.Or(sparedAs, t.whySpared(root, kind), sparedAsAsker)
	}
	var descend func(p consent.Process, sparedAs string)
	descend = func(p consent.Process, sparedAs string) {
		_, isTied := t.index[p.PID]
		isSession := len(t.live[p.PID]) > 0
		if isTied || (isSession && sparedAs != "" && sparedAs != sparedAsAgent) {
			return
		}
		if isSession || sparedAs == "" {
			sparedAs = t.whySpared(p, kind)
		}
		t.index[p.PID], t.tied = len(t.tied), append(t.tied, tiedProcess{p, by, kind, root.PID, sparedAs})
		for _, child := range t.children[p.PID] {
			if !isSession {
				descend(child, sparedAs)
			}
		}
	}
	descend(root, sparedAs)
}

// pick gives the tied processes for which keep is true.
func (t *processTree) pick(keep func(tiedProcess) bool) (picked []tiedProcess) {
	for _, p := range t.tied {
		if keep(p) {
			picked = append(picked, p)
		}
	}
	return picked
}

// unknownWords names the processes that may be anybody's, or is "" if there are none.
func unknownWords(withheld []consent.Process) string {
	const most = 5
	var labels []string
	for _, p := range withheld[:min(len(withheld), most)] {
		labels = append(labels, label(tiedProcess{Process: p}))
	}
	if len(labels) == 0 {
		return ""
	}
	return "macOS does not show who has started " + model.CountProcesses(len(withheld)) + ", such as " + text.List(labels)
}

// commandsOf gives the processes that a halt of the session may freeze.
func (t *processTree) commandsOf(s *session) []tiedProcess {
	return t.pick(func(p tiedProcess) bool { return p.isOf(s) && p.isCommand() })
}
