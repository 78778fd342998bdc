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
	Runs   HookRuns
	Givers *Givers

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

// Givers are the declared hooks that have been seen to give a verdict. They
// outlast the session that showed it. The zero value is empty.
type Givers struct {
	mu   sync.Mutex
	seen map[[3]string]bool
}

func giver(d verdict.Declared) [3]string { return [3]string{d.File, d.Event, d.Label} }

func (g *Givers) has(d verdict.Declared) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.seen[giver(d)]
}

// add reports whether d is news.
func (g *Givers) add(d verdict.Declared) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.seen == nil {
		g.seen = map[[3]string]bool{}
	}
	known := g.seen[giver(d)]
	g.seen[giver(d)] = true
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
		if h := &hooks[i]; h.Verdict.Alarming() {
			failures[h.Subject()] = append(failures[h.Subject()], h)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(failures)) {
		words, sessions := map[string]bool{}, map[string]bool{}
		for _, h := range failures[subject] {
			words[string(h.Verdict)], sessions[h.Session] = true, true
		}
		h, ways := failures[subject][0], slices.Sorted(maps.Keys(words))
		where := h.SessionName
		if len(sessions) > 1 {
			where = text.Count(len(sessions), "session")
		}
		message := fmt.Sprintf("%s %s (%s) in %s: %s", strings.Join(ways, ", "), h.Name, h.Event, where, cmp.Or(h.Reason, "no reason given"))
		problems = append(problems, model.HookFailing.New(subject, message, ways...))
	}
	return problems
}

// HookList gives every hook of the live sessions and of the caller's directory
// once, with its most pressing result, and the problems that may hide others.
func (c *Core) HookList() (list []model.Hook, problems []model.Problem) {
	r := c.newReader()
	rows := gather(r, func() []model.Hook {
		found, scope := r.discover(), r.newScope()
		rows := append(r.hookRows(scope, found), r.callerHookRows(scope)...)
		problems = scope.problems
		for _, path := range r.cache.Overdue() {
			problems = append(problems, overdueProblem(path))
		}
		return rows
	})
	list, indexOf := []model.Hook{}, map[[4]string]int{}
	for _, h := range rows {
		key := [4]string{h.File, h.Event, h.Name, h.Command}
		i, known := indexOf[key]
		switch {
		case !known:
			indexOf[key], list = len(list), append(list, h)
		case h.Session != "" && cmp.Or(cmp.Compare(alarm(&h), alarm(&list[i])), h.At.Compare(list[i].At)) > 0:
			list[i] = h
		}
	}
	slices.SortStableFunc(list, func(a, b model.Hook) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Event, b.Event)) })
	return list, distinct(problems)
}

// callerHookRows are the hooks that a new session in the caller's directory would have.
func (r *reader) callerHookRows(scope *Scope) (rows []model.Hook) {
	for _, agent := range r.w.Agents {
		finder, ok := agent.(HookFinder)
		if !ok {
			continue
		}
		for _, declared := range finder.ProjectHooks(scope, r.w.Caller.Cwd) {
			rows = append(rows, r.assess(hookOwner{}, verdict.Evidence{Declared: declared, Project: r.w.Caller.Cwd})...)
		}
	}
	for i := range rows {
		if !rows[i].Disabled {
			rows[i].Reason = "no session that has it is running"
		}
	}
	return rows
}

// alarm ranks failures by how bad they are, and all else alike.
func alarm(h *model.Hook) verdict.Severity { return max(h.Verdict.Severity(), verdict.Warning-1) }
