package core

import (
	"slices"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/text"
	"interlock/model/verdict"
)

type hookReading struct {
	settings memo[*tried[verdict.Settings]]
	plugins  memo[*tried[map[string][]verdict.Install]]
	exists   memo[*tried[bool]]
	listings memo[*tried[[]string]]
	modified memo[*tried[time.Time]]
	runs     memo[*tried[[]verdict.Record]]
	// configs is only there to tell when the config has changed.
	configs memo[*tried[bool]]

	// sheets are by session id or, for a session in no registry, by file of runs.
	sheets  map[string]*sheet
	indexes map[string]*transcriptIndex // by profile
	// fold counts the snapshots, and learnt says that this one has found a giver.
	fold   int
	learnt bool
}

func (r *reading) trackHooks() {
	h := &r.hooks
	track(&r.folders, &h.listings)
	track(&r.files, &h.settings)
	track(&r.files, &h.plugins)
	track(&r.files, &h.exists)
	track(&r.files, &h.modified)
	track(&r.files, &h.runs)
	track(&r.files, &h.configs)
}

// sheet is what has been worked out about one session's hooks. It stands for as
// long as all that it rests on does, so an unchanged session costs a few look-ups.
type sheet struct {
	r        *reading
	id, name string
	entry    *registration
	// The session's files.
	transcript, runsFile string

	rests    []func() bool
	due      time.Time
	rows     []model.Hook
	problems []model.Problem
}

// consult is try for evidence that a sheet rests on.
func consult[V any](s *sheet, m memo[*tried[V]], path string, read func(path string) (V, error)) (V, error) {
	t := m.get(path, func(path string) *tried[V] {
		v, err := read(path)
		return &tried[V]{v, err}
	})
	s.rests = append(s.rests, func() bool { return m[path] == t })
	return t.value, t.err
}

func (s *sheet) stands() bool {
	return s != nil && (s.due.IsZero() || s.due.After(s.r.now)) && !slices.ContainsFunc(s.rests, func(holds func() bool) bool { return !holds() })
}

func (s *sheet) dueAt(t time.Time) {
	if !t.IsZero() && (s.due.IsZero() || t.Before(s.due)) {
		s.due = t
	}
}

func (s *sheet) note(kind model.ProblemKind, path string, err error) {
	if err != nil {
		s.problems = append(s.problems, kind.New(path, err.Error()))
	}
}

func (r *reading) newSheet(id, name string, entry *registration) *sheet {
	s := &sheet{r: r, id: id, name: name, entry: entry}
	_, _ = consult(s, r.hooks.configs, r.w.ConfigFile, func(string) (bool, error) { return true, nil })
	return s
}

// hookSheets gives the sheets of the live sessions, then of those that only the
// wrapper knows.
func (r *reading) hookSheets(found discovery) (sheets []*sheet, problems []model.Problem) {
	h, top := &r.hooks, &sheet{r: r}
	h.fold++
	h.learnt = false
	files, err := consult(top, h.listings, r.w.Hooks.Runs.Folder(), func(string) ([]string, error) { return r.w.Hooks.Runs.List() })
	top.note(model.BadHookRecord, r.w.Hooks.Runs.Folder(), err)
	unclaimed := make(map[string]bool, len(files))
	for _, path := range files {
		unclaimed[path] = true
	}

	current, transcripts := make(map[string]*sheet, len(h.sheets)), make(map[string]bool, len(h.sheets))
	for _, session := range found.sessions {
		if session.entry == nil || session.entry.Profile == "" || !session.decision.Lives {
			continue
		}
		s := h.sheets[session.id]
		if !s.stands() || s.entry != session.entry {
			s = r.sessionSheet(session)
		}
		sheets, current[session.id], transcripts[s.transcript] = append(sheets, s), s, true
		delete(unclaimed, s.runsFile)
	}
	for _, path := range files {
		if s := h.sheets[path]; unclaimed[path] {
			if !s.stands() {
				s = r.unlistedSheet(path, found)
			}
			sheets, current[path] = append(sheets, s), s
		}
	}
	h.sheets = current
	r.w.Hooks.Transcripts.Retain(transcripts)
	if h.learnt { // what one session has shown binds the others
		return r.hookSheets(found)
	}
	return sheets, top.problems
}

func (r *reading) sessionSheet(session *session) *sheet {
	entry := session.entry
	s := r.newSheet(session.id, session.name(), entry)
	s.runsFile = r.w.Hooks.Runs.Path(entry.SessionID)
	e := verdict.Evidence{
		Declared: s.declared(entry.Profile, entry.Cwd), Records: s.records(s.runsFile),
		Elsewhere: r.foreign(entry.PIDDomain), Project: entry.Cwd, Status: entry.Status, Prompted: entry.PromptedAt > 0,
	}
	if at := time.UnixMilli(entry.StartedAt); entry.StartedAt > 0 && at.Year() < 9999 {
		e.Started = at
	}
	if paths := s.transcripts(); len(paths) > 0 {
		s.transcript = paths[0]
		if e.Ledger, e.Reading = r.w.Hooks.Transcripts.Follow(paths, r.wake); e.Reading {
			s.rests = append(s.rests, func() bool { return false })
		}
		if fault := e.Ledger.Fault; fault != "" {
			// By the fault and not the file: a new format shows in every session at once.
			s.problems = append(s.problems, model.BadHookRecord.New(model.Digest(fault), "the transcript of "+s.name+": "+fault, fault))
		}
	}
	s.assess(e)
	return s
}

// unlistedSheet shows for a while what the wrapper recorded for a session that is
// in no registry: another agent's, or one that has ended.
func (r *reading) unlistedSheet(path string, found discovery) *sheet {
	s := r.newSheet("", "", nil)
	cfg, _ := r.config()
	modified, _ := consult(s, r.hooks.modified, path, r.w.Hooks.Runs.Modified)
	until := modified.Add(time.Duration(cfg.Hooks.Usable().UnlistedMinutes * float64(time.Minute)))
	if !until.After(r.now) {
		return s
	}
	s.dueAt(until)
	records := s.records(path)
	if len(records) == 0 {
		return s
	}
	last := records[len(records)-1]
	s.id, s.name = last.Session, text.Cut(last.Session, 16)
	if last.Agent > 0 && !r.foreign(last.PIDDomain) {
		// Once Claude Code has left a conversation, only its last hooks are news.
		registered := slices.ContainsFunc(found.agents, func(a *registration) bool { return a.PID == last.Agent })
		if !s.runs(last.Agent, "") || registered {
			records = slices.DeleteFunc(records, func(r verdict.Record) bool { return r.Event != verdict.SessionEnd })
		}
	}
	s.assess(verdict.Evidence{Records: records})
	return s
}

// runs reports whether a process may still run, and rests the sheet on that.
func (s *sheet) runs(pid int, start string) bool {
	alive := func() bool { return consent.JudgeProcess(s.r.process(pid), start).Owner() != consent.Dead }
	if !alive() {
		return false
	}
	s.rests = append(s.rests, alive)
	return true
}

// records reads the wrapper's runs, and marks the starts whose wrapper has died.
func (s *sheet) records(path string) []verdict.Record {
	r := s.r
	records, err := consult(s, r.hooks.runs, path, r.w.Hooks.Runs.Read)
	s.note(model.BadHookRecord, r.w.Hooks.Runs.Folder(), err)
	dead := map[int]string{}
	for _, rec := range records {
		if rec.Ending == verdict.Running && (rec.BootID != r.w.BootID || (!r.foreign(rec.PIDDomain) && !s.runs(rec.PID, rec.ProcStart))) {
			dead[rec.PID] = rec.ProcStart
		}
	}
	if len(dead) == 0 {
		return slices.Clone(records)
	}
	// A wrapper may have written its result and exited since the file was read.
	fresh, _ := r.w.Hooks.Runs.Read(path)
	for i, rec := range fresh {
		if start, ok := dead[rec.PID]; ok && start == rec.ProcStart && rec.Ending == verdict.Running {
			fresh[i].Ending = verdict.Lost
		}
	}
	return fresh
}
