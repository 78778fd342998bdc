package core

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/verdict"
)

// HookWorld is the evidence on hooks that is the same for every agent.
type HookWorld struct {
	Runs HookRuns
	// Givers remembers which hooks have given a verdict.
	Givers *hooksWithVerdicts

	// These two are read only where World.Agents is not set.
	Settings    HookSettings
	Transcripts Transcripts
}

// HookRuns reads what the wrapper records.
type HookRuns interface {
	Folder() string
	Path(session string) string
	List() (paths []string, err error)
	Modified(path string) (time.Time, error)
	Read(path string) ([]verdict.Record, error)
}

// hooksWithVerdicts are the declared hooks that have been seen to give a verdict, in any
// session. The zero value is empty.
type hooksWithVerdicts struct {
	mu   sync.Mutex
	seen map[[3]string]bool
}

func declarationKey(d verdict.Declared) [3]string { return [3]string{d.File, d.Event, d.Label} }

func (h *hooksWithVerdicts) has(d verdict.Declared) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.seen[declarationKey(d)]
}

// add reports whether d was not known before.
func (h *hooksWithVerdicts) add(d verdict.Declared) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seen == nil {
		h.seen = map[[3]string]bool{}
	}
	known := h.seen[declarationKey(d)]
	h.seen[declarationKey(d)] = true
	return !known
}

func (r *reader) addHooks(s *model.Snapshot, found discovery) {
	scope := r.newScope()
	s.Hooks = r.hookRows(scope, found)
	s.Problems = append(append(s.Problems, failingHooks(s.Hooks)...), distinct(scope.problems)...)
}

// distinct drops the repeats of a problem that many sessions share.
func distinct(problems []model.Problem) []model.Problem {
	seen := map[string]bool{}
	return slices.DeleteFunc(problems, func(p model.Problem) bool {
		repeat := seen[p.ID]
		seen[p.ID] = true
		return repeat
	})
}

// failingHooks makes one problem of each hook's failures in all sessions. It
// counts as changed only when the hook fails in another way.
func failingHooks(hooks []model.Hook) (problems []model.Problem) {
	failures := map[string][]*model.Hook{}
	for i := range hooks {
		if h := &hooks[i]; h.Verdict.Alarming() && !h.InIgnoredFile() {
			failures[h.ProblemID()] = append(failures[h.ProblemID()], h)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(failures)) {
		if h := failures[id][0]; h.Verdict == verdict.Dead {
			problems = append(problems, model.HookDead.New(h.Subject(), h.WhyDead(), h.Reason))
		} else {
			problems = append(problems, failingHook(failures[id], hooks))
		}
	}
	return problems
}

func failingHook(failures []*model.Hook, all []model.Hook) model.Problem {
	words, sessions := map[string]bool{}, map[string]bool{}
	for _, h := range failures {
		words[string(h.Verdict)], sessions[h.Session] = true, true
	}
	h, ways := failures[0], slices.Sorted(maps.Keys(words))
	where := h.SessionName
	if len(sessions) > 1 {
		where = text.Count(len(sessions), "session")
	}
	message := fmt.Sprintf("%s %s (%s) in %s: %s", strings.Join(ways, ", "), h.Name, h.Event, where, cmp.Or(h.Reason, "no reason given"))
	problem := model.HookFailing.New(h.Subject(), message, ways...)
	sharesOldName := slices.ContainsFunc(all, func(other model.Hook) bool {
		return other.Event == h.Event && other.OldName == h.OldName && other.ID != h.ID
	})
	if !sharesOldName {
		problem.OldID = model.HookFailing.Code + ":" + h.Event + ":" + h.OldName
	}
	return problem
}

// HookList gives every hook of the live sessions and of the caller's directory
// once, with its most pressing result, and the problems that may hide others.
func (c *Core) HookList() (list []model.Hook, problems []model.Problem) {
	r := c.newReader()
	rows := gather(r, func() []model.Hook {
		found, scope := r.discover(), r.newScope()
		rows := r.hookRows(scope, found)
		for _, declarations := range r.projectHooks(scope, r.w.Caller.Cwd) {
			rows = append(rows, r.unstartedRows(declarations, r.w.Caller.Cwd)...)
		}
		problems = r.withOverdue(scope.problems)
		return rows
	})
	list, indexOf := []model.Hook{}, map[string]int{}
	for _, h := range rows {
		i, known := indexOf[h.Subject()]
		switch {
		case !known:
			indexOf[h.Subject()], list = len(list), append(list, h)
		case cmp.Or(cmp.Compare(alarm(&h), alarm(&list[i])), h.At.Compare(list[i].At)) > 0:
			list[i] = h
		}
	}
	slices.SortStableFunc(list, func(a, b model.Hook) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Event, b.Event)) })
	return list, problems
}

func (r *reader) withOverdue(problems []model.Problem) []model.Problem {
	for _, path := range r.cache.Overdue() {
		problems = append(problems, overdueProblem(path))
	}
	return distinct(problems)
}

// projectHooks is what a new session in dir would find declared, for each agent and profile.
func (r *reader) projectHooks(scope *Scope, dir string) (all []Declarations) {
	for _, agent := range r.agents {
		if agent.Hooks.OfProject != nil {
			all = append(all, agent.Hooks.OfProject(scope, dir)...)
		}
	}
	return all
}

// unstartedRows are the hooks of a session that has not been started.
func (r *reader) unstartedRows(declarations Declarations, dir string) []model.Hook {
	rows := r.assess(hookOwner{}, verdict.Evidence{Declared: declarations.Declared, Project: dir})
	for i := range rows {
		if !rows[i].Disabled && rows[i].Verdict != verdict.Dead {
			rows[i].Reason = "no session that has it is running"
		}
	}
	return rows
}

// alarm ranks failures by how bad they are, and all else alike.
func alarm(h *model.Hook) verdict.Severity { return max(h.Verdict.Severity(), verdict.Warning-1) }
