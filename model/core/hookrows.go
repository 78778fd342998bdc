package core

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/text"
	"interlock/model/verdict"
)

// hookOwner is the session that a row of hooks belongs to.
type hookOwner struct{ id, name string }

// sessionHookRows are the hooks of one live session.
type sessionHookRows struct {
	rows []model.Hook
	// runsFile is where the wrapper records this session's runs.
	runsFile string
}

// hookRows gives the hooks of the live sessions, and then those of the sessions
// that only the wrapper knows.
func (r *reader) hookRows(scope *Scope, found discovery) []model.Hook {
	runs := r.w.Hooks.Runs
	files, err := evidence.Folder(r.cache, runs.Folder(), func(string) ([]string, error) { return runs.List() })
	scope.Report(model.BadHookRecord, runs.Folder(), err)

	rows, claimed := make([]model.Hook, 0, len(found.sessions)), make(map[string]bool, len(files))
	for _, s := range found.sessions {
		if s.entry == nil || s.entry.agent == nil || !s.decision.Lives {
			continue
		}
		hooks := r.liveSessionHooks(scope, s)
		rows = append(rows, hooks.rows...)
		if len(files) > 0 {
			claimed[hooks.runsFile] = true
		}
	}
	var unlisted []model.Hook
	for _, path := range files {
		if !claimed[path] {
			unlisted = append(unlisted, Derive(scope, path, func(scope *Scope) []model.Hook { return r.unlistedHooks(scope, path, found) })...)
		}
	}
	return append(rows, withoutSuperseded(unlisted)...)
}

// withoutSuperseded keeps only the latest run of each SessionEnd hook. It never runs
// again in the same session, so a run in another is what shows that it is mended.
func withoutSuperseded(rows []model.Hook) []model.Hook {
	latest := map[string]time.Time{}
	for _, h := range rows {
		if h.At.After(latest[h.ID]) {
			latest[h.ID] = h.At
		}
	}
	return slices.DeleteFunc(rows, func(h model.Hook) bool { return h.Event == verdict.SessionEnd && h.At.Before(latest[h.ID]) })
}

// liveSessionHooks is worked out again only when some of its evidence has changed.
func (r *reader) liveSessionHooks(scope *Scope, s *session) sessionHookRows {
	type input struct {
		id    string
		entry *consent.Registration
	}
	id, entry := s.id, s.entry.Registration
	return Derive(scope, input{id, entry}, func(scope *Scope) sessionHookRows {
		var hooks SessionHooks
		if read := s.entry.agent.Hooks.OfSession; read != nil {
			hooks = read(scope, entry)
		}
		ledger := cmp.Or(hooks.Ledger, &verdict.Ledger{})
		if hooks.Behind {
			r.cache.DependOn(func() bool { return false })
		}
		if ledger.Fault != "" {
			// It is filed by the fault and not by the file, because a new format shows
			// in every session at once.
			message := "the transcript of " + s.name() + ": " + ledger.Fault
			scope.problems = append(scope.problems, model.BadHookRecord.New(model.Digest(ledger.Fault), message, ledger.Fault))
		}
		if ledger.Overdue {
			scope.problems = append(scope.problems, model.EvidenceOverdue.New("transcript:"+id, "the transcript of "+s.name()+" does not answer"))
		}
		owner, runsFile := hookOwner{id, s.name()}, r.w.Hooks.Runs.Path(entry.SessionID)
		rows := r.assess(owner, verdict.Evidence{
			Declared: hooks.Declared, Saved: hooks.Saved, Ledger: ledger, Reading: hooks.Behind && !ledger.Overdue, Records: r.wrapperRuns(scope, runsFile),
			Elsewhere: r.foreign(entry.PIDDomain), Project: entry.Cwd, Status: entry.Status,
			Started: s.startedAt(), Registered: time.UnixMilli(entry.WrittenAt), Prompted: entry.PromptedAt > 0,
			Rules: r.hookRules(s.entry.agent, hooks), Habits: hooks.Habits,
		})
		if scope.overdue || ledger.Overdue {
			unknown := owner.placeholder("(unknown)", "some of its files do not answer")
			unknown.Overdue = true
			rows = append(rows, unknown)
		}
		return sessionHookRows{rows, runsFile}
	})
}

// unlistedHooks shows for a while what the wrapper recorded for a session that is
// in no registry: another agent's, or one that has ended. The records do not name their
// agent, so they are judged by the released rules.
func (r *reader) unlistedHooks(scope *Scope, path string, found discovery) []model.Hook {
	modified, _ := evidence.File(r.cache, path, r.w.Hooks.Runs.Modified)
	until := modified.Add(time.Duration(scope.Config().Hooks.Usable().UnlistedMinutes * float64(time.Minute)))
	if !until.After(r.now()) {
		return nil
	}
	r.cache.DueAt(until)
	records := r.wrapperRuns(scope, path)
	if len(records) == 0 {
		return nil
	}
	last := records[len(records)-1]
	owner, e := hookOwner{last.Session, text.Cut(last.Session, 16)}, verdict.Evidence{Records: records}
	e.Ended = last.Event == verdict.SessionEnd
	if last.Agent > 0 && !r.foreign(last.PIDDomain) {
		// Once an agent has left a conversation, only its SessionEnd hooks are still shown.
		movedOn := slices.ContainsFunc(found.agentEntries, func(entry *registration) bool { return entry.PID == last.Agent })
		if movedOn || !r.mayRun(last.Agent, "") {
			e.Records = slices.DeleteFunc(records, func(record verdict.Record) bool { return record.Event != verdict.SessionEnd })
			e.Ended = true
		}
	}
	if !e.Ended || len(e.Records) == 0 {
		return r.assess(owner, e)
	}
	owner.name = "an ended session"
	if name := filepath.Base(last.Project); len(name) > 1 {
		owner.name = name + " (ended)"
	}
	if last.Agent > 0 && !r.foreign(last.PIDDomain) {
		e.Project = last.Project
		for _, declarations := range r.projectHooks(scope.Apart(), last.Project) {
			e.Declared = append(e.Declared, declarations.Declared...)
			if declarations.Saved.After(e.Saved) && last.Project != "" {
				e.Saved = declarations.Saved
			}
		}
	}
	return r.assess(owner, e)
}

func (r *reader) mayRun(pid int, start string) bool {
	return consent.JudgeProcess(r.process(pid), start).Owner() != consent.Dead
}

// wrapperRuns reads what the wrapper has recorded, and marks the starts whose
// wrapper has died.
func (r *reader) wrapperRuns(scope *Scope, path string) []verdict.Record {
	runs := r.w.Hooks.Runs
	records, err := evidence.File(r.cache, path, runs.Read)
	scope.Report(model.BadHookRecord, runs.Folder(), err)
	deadStarts := map[int]string{}
	for _, rec := range records {
		if rec.Ending != verdict.Running {
			continue
		}
		if rec.BootID != r.w.BootID || (!r.foreign(rec.PIDDomain) && !r.mayRun(rec.PID, rec.ProcStart)) {
			deadStarts[rec.PID] = rec.ProcStart
		}
	}
	if len(deadStarts) == 0 {
		return slices.Clone(records)
	}
	// A wrapper may have written its result and exited since the file was read.
	fresh, _ := evidence.Within(r.w.Reads, path, func() ([]verdict.Record, error) { return runs.Read(path) })
	for i, rec := range fresh {
		if start, dead := deadStarts[rec.PID]; dead && start == rec.ProcStart && rec.Ending == verdict.Running {
			fresh[i].Ending = verdict.Lost
		}
	}
	return fresh
}

// assess applies the rules on hooks to one session's evidence.
func (r *reader) assess(owner hookOwner, e verdict.Evidence) (rows []model.Hook) {
	cfg, _ := r.config()
	settings, withVerdicts := cfg.Hooks.Usable(), r.w.Hooks.Givers
	e.Home, e.Now, e.Owe, e.Grace = r.w.Home, r.now(), settings.Owe, time.Duration(settings.GraceSeconds*float64(time.Second))
	e.Ledger, e.Gave = cmp.Or(e.Ledger, &verdict.Ledger{}), withVerdicts.has
	results, due := verdict.Assess(e)
	r.cache.DueAt(due)
	for _, result := range results {
		rows = append(rows, owner.row(result))
		for _, d := range result.Declared {
			if result.Gave && withVerdicts.add(d) {
				r.cache.Repeat() // The hook now owes a verdict in the other sessions too.
			}
			if !result.Owes && d.DisabledBy == "" {
				r.cache.DependOn(func() bool { return !withVerdicts.has(d) })
			}
		}
	}
	if e.Reading {
		loading := owner.placeholder("(transcript)", "it is still being read")
		loading.Reading = true
		rows = append(rows, loading)
	}
	return rows
}

// placeholder is a row that stands for hooks that cannot be told yet.
func (o hookOwner) placeholder(name, reason string) model.Hook {
	return o.row(verdict.HookResult{Name: name, Word: verdict.Pending, Reason: reason, Recent: []verdict.Word{}})
}

func (o hookOwner) row(in verdict.HookResult) model.Hook {
	h := model.Hook{
		ID: in.ID, Session: text.Clean(o.id), SessionName: text.Cut(o.name, 128), Name: text.Cut(in.Name, verdict.NameLimit),
		OldName: text.Cut(in.OldName, verdict.NameLimit), Event: text.Cut(in.Event, 64),
		Verdict: in.Word, Healthy: in.Word == verdict.Healthy, Reason: cleanReason(in.Reason), Findings: cleanFindings(in.Findings),
		Wrapped: in.Wrapped, Owes: in.Owes, Disabled: in.Disabled, Command: text.Clean(text.WithoutSecrets(in.Command)), At: in.At.UTC(), Recent: in.Recent,
	}
	if len(in.Declared) > 0 {
		d := &in.Declared[0]
		h.File, h.Line, h.Matcher, h.Script = text.Clean(d.File), d.Line, text.Clean(d.Matcher.Text), text.Clean(d.Script)
		h.Details.File, h.Details.Script = d.File, d.Script
	}
	if in.Cause != nil {
		h.File, h.Line, h.Reason = text.Clean(in.Cause.File), in.Cause.Line, text.Clean(text.WithoutSecrets(in.Reason))
		h.Details.File = in.Cause.File
	}
	if in.FailedOpen {
		h.Reason += `; the call went on, which "onFailure": "block" in the hook would prevent`
	}
	for _, outcome := range in.Runs {
		outcome.Reason = cleanReason(outcome.Reason)
		h.Details.Runs = append(h.Details.Runs, outcome)
	}
	if run := in.Run; run != nil {
		h.DurationMS, h.Said = run.Duration.Milliseconds(), run.Line
		if run.Ending == verdict.Exited && !run.NoStatus {
			h.Exit = new(run.Exit)
		}
		if run.Stderr != "" && in.Word.Alarming() {
			h.Details.Stderr = strings.Split(verdict.CleanStderr(run.Stderr), "\n")
		}
	}
	return h
}

func cleanReason(reason string) string {
	return text.Cut(text.WithoutSecrets(reason), verdict.ReasonLimit)
}
