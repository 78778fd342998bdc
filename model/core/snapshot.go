package core

import (
	"fmt"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/evidence"
	"interlock/model/text"
)

// snapshot builds a Snapshot from the cache, which reads whatever it lacks.
// extra are the caller's own problems.
func (r *reader) snapshot(extra ...model.Problem) model.Snapshot {
	found := r.discover()
	s := model.Snapshot{
		Schema: model.Schema, Host: text.Clean(r.w.Host), Home: text.Clean(r.w.Home), ReadOnly: r.opts.ReadOnly, Demo: r.opts.Demo,
		Sessions: make([]model.Session, 0, len(found.sessions)),
		Problems: append(append([]model.Problem{}, found.problems...), extra...),
		Acked:    []model.Problem{}, Leftovers: []model.Process{},
		PadInUse: len(found.padEntries) > 0 || r.w.Pad.Configured(r.newScope()),
	}
	for _, a := range r.agents {
		s.Agents = append(s.Agents, model.AgentName{Name: a.Name, Title: a.Title, Command: a.Command})
	}
	cfg, _ := r.config()
	s.Bell, s.Notify, s.OnAttention = cfg.Bell, cfg.Notify, cfg.OnAttention
	s.AlertOn = model.AlertOn{Waiting: cfg.AlertsOnWaiting(), Done: cfg.AlertsOnDone(), NoProblems: !cfg.AlertsOnProblems()}
	for _, dir := range found.searched {
		s.Searched = append(s.Searched, text.Clean(dir))
	}
	scope := r.newScope()
	for _, session := range found.sessions {
		row := session.row()
		addActivity(scope, &row, session)
		row.Way = r.way(&row, session)
		s.Sessions = append(s.Sessions, row)
		s.Problems = append(s.Problems, session.problems(&row)...)
		s.PadInUse = s.PadInUse || row.AutoArmFile != ""
	}
	s.Problems = append(s.Problems, distinct(scope.problems)...)
	if err := r.stateFault(); err != nil {
		s.Problems = append(s.Problems, model.StateUnreadable.New("", err.Error()))
	}
	if r.w.Probes != nil {
		for _, probe := range r.w.Probes() {
			if probe.Failed {
				s.Problems = append(s.Problems, probe.Problem())
			}
		}
	}
	r.addGuard(&s, found)
	r.addDebts(&s, found)
	r.addCapture(&s)
	r.addHooks(&s, found)
	for _, session := range found.sessions {
		s.Problems = append(s.Problems, session.stopLoop(s.Hooks)...)
	}
	r.addTokens(&s, r.tokenDirs(found))
	r.addHosts(&s)
	r.addLog(&s)
	acks, err := r.readAcks()
	if err != nil && !isOverdue(err) {
		s.Problems = append(s.Problems, model.SourceFailing.New("acks", err.Error()))
	}
	r.addNeeds(&s, found, acks)
	processes := r.seeProcesses(&s, found)
	r.addCommands(&s, found, processes)
	r.addUnlisted(&s, found, acks)
	r.addLeftovers(&s, processes)
	r.addOverdue(&s, found)
	s.Problems = onePerAgent(s.Problems)
	r.silence(&s, acks)
	if r.cache.Wake() != nil {
		r.shown.Store(&found.sessions)
	}
	return s
}

// onePerAgent keeps the first of an agent's problems with a format, since a new
// version shows in many files at once.
func onePerAgent(problems []model.Problem) []model.Problem {
	seen := map[string]bool{}
	return slices.DeleteFunc(problems, func(p model.Problem) bool {
		repeat := seen[p.ID] && p.Code == model.UnknownFormat.Code
		seen[p.ID] = true
		return repeat
	})
}

func (r *reader) sessionRows() (rows []model.Session) {
	for _, s := range r.discover().sessions {
		rows = append(rows, s.row())
	}
	return rows
}

func (r *reader) addLog(s *model.Snapshot) {
	log, err := evidence.File(r.cache, r.w.Log.Path(), func(string) ([]model.Entry, error) { return r.w.Log.Tail(r.opts.LogLines) })
	s.Log = log
	if err != nil && !isOverdue(err) {
		s.Problems = append(s.Problems, model.LogFailing.New("", fmt.Sprintf("the audit log cannot be read: %v", err)))
	}
}

// addOverdue makes one problem for each session whose project does not answer,
// and one for each other path that does not.
func (r *reader) addOverdue(s *model.Snapshot, found discovery) {
	paths := r.cache.Overdue()
	if len(paths) == 0 {
		return
	}
	for _, session := range found.sessions {
		auto := session.evidence.Auto
		if !auto.Overdue || !session.decision.Lives {
			continue
		}
		s.Problems = append(s.Problems, session.problem(model.EvidenceOverdue, auto.File+" does not answer", auto.File))
		paths = slices.DeleteFunc(paths, func(path string) bool { return path == auto.File || strings.HasPrefix(path, session.cwd+"/") })
	}
	for _, path := range paths {
		s.Problems = append(s.Problems, overdueProblem(path))
	}
}

func overdueProblem(path string) model.Problem {
	return model.EvidenceOverdue.New(path, path+" does not answer")
}
