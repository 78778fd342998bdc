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
	"interlock/model/config"
	"interlock/model/text"
	"interlock/model/verdict"
)

// HookWorld is where evidence on hooks comes from.
type HookWorld struct {
	Settings    HookSettings
	Transcripts Transcripts
	Runs        HookRuns
	Givers      *Givers
}

// HookSettings reads which hooks are declared. A file that is not there declares
// none, and beside an error come those that could be understood.
type HookSettings interface {
	Settings(path string) (verdict.Settings, error)
	Plugins(path string) (map[string][]verdict.Install, error)
}

// Transcripts follows what Claude Code records.
type Transcripts interface {
	List(dir, suffix string) (paths []string, err error)
	Exists(path string) (bool, error)
	// Follow takes a transcript and then its subagents'. Unless wake is nil it may
	// answer while it is behind, and calls wake when it has caught up.
	Follow(paths []string, wake func()) (ledger *verdict.Ledger, behind bool)
	Retain(transcripts map[string]bool)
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

func (r *reading) addHooks(s *model.Snapshot, found discovery) {
	sheets, problems := r.hookSheets(found)
	count := 0
	for _, sheet := range sheets {
		count += len(sheet.rows)
	}
	s.Hooks = make([]model.Hook, 0, count)
	for _, sheet := range sheets {
		s.Hooks = append(s.Hooks, sheet.rows...)
		problems = append(problems, sheet.problems...)
		r.dueAt(sheet.due)
	}
	s.Problems = append(append(s.Problems, failingHooks(s.Hooks)...), distinct(problems)...)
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

// assess turns the evidence into the sheet's rows.
func (s *sheet) assess(e verdict.Evidence) {
	cfg, _ := s.r.config()
	hooks, givers := cfg.Hooks.Usable(), s.r.w.Hooks.Givers
	e.Home, e.Now, e.Owe, e.Grace = s.r.w.Home, s.r.now, hooks.Owe, time.Duration(hooks.GraceSeconds*float64(time.Second))
	e.Ledger, e.Gave = cmp.Or(e.Ledger, &verdict.Ledger{}), givers.has
	standings, due := verdict.Assess(e)
	s.dueAt(due)
	for _, standing := range standings {
		s.rows = append(s.rows, s.row(standing))
		for _, d := range standing.Declared {
			if standing.Gave && givers.add(d) {
				s.r.hooks.learnt = true
			}
			if !standing.Owes {
				s.rests = append(s.rests, func() bool { return d.DisabledBy != "" || !givers.has(d) })
			}
		}
	}
	if e.Reading {
		row := s.row(verdict.Standing{Name: "(transcript)", Word: verdict.Pending, Reason: "it is still being read", Recent: []verdict.Word{}})
		row.Reading = true
		s.rows = append(s.rows, row)
	}
}

func (s *sheet) row(in verdict.Standing) model.Hook {
	h := model.Hook{
		Session: text.Clean(s.id), SessionName: text.Cut(s.name, 128), Name: text.Cut(in.Name, verdict.NameLimit), Event: text.Cut(in.Event, 64),
		Verdict: in.Word, Healthy: in.Word == verdict.Healthy, Reason: text.Cut(in.Reason, verdict.ReasonLimit),
		Wrapped: in.Wrapped, Owes: in.Owes, Disabled: in.Disabled, Command: text.Clean(in.Command), At: in.At.UTC(), Recent: in.Recent,
	}
	if len(in.Declared) > 0 {
		h.File, h.Matcher = text.Clean(in.Declared[0].File), text.Clean(in.Declared[0].Matcher.Text)
	}
	if run := in.Run; run != nil {
		if h.DurationMS, h.Said = run.Duration.Milliseconds(), run.Line; run.Ending == verdict.Exited {
			h.Exit = new(run.Exit)
		}
	}
	return h
}

// HookList gives every hook of the live sessions and of the caller's directory
// once, with its most pressing result, and the problems that may hide others.
func (c *Core) HookList() ([]model.Hook, []model.Problem) {
	r := c.read()
	sheets, problems := r.hookSheets(r.discover())
	cfg, _ := r.config()
	for _, profile := range slices.Concat(c.w.ClaudeDirs[:min(len(c.w.ClaudeDirs), 1)], cfg.ClaudeDirs) {
		here := &sheet{r: r}
		here.assess(verdict.Evidence{Declared: here.declared(config.Expand(profile, c.w.Home), c.w.Caller.Cwd), Project: c.w.Caller.Cwd})
		for i := range here.rows {
			if h := &here.rows[i]; !h.Disabled {
				h.Reason = "no session that has it is running"
			}
		}
		sheets = append(sheets, here)
	}
	list, at := []model.Hook{}, map[[4]string]int{}
	for _, sheet := range sheets {
		problems = append(problems, sheet.problems...)
		for _, h := range sheet.rows {
			key := [4]string{h.File, h.Event, h.Name, h.Command}
			switch i, known := at[key]; {
			case !known:
				at[key], list = len(list), append(list, h)
			case h.Session != "" && cmp.Or(cmp.Compare(alarm(&h), alarm(&list[i])), h.At.Compare(list[i].At)) > 0:
				list[i] = h
			}
		}
	}
	slices.SortStableFunc(list, func(a, b model.Hook) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Event, b.Event)) })
	return list, distinct(problems)
}

// alarm ranks failures by how bad they are, and all else alike.
func alarm(h *model.Hook) verdict.Severity { return max(h.Verdict.Severity(), verdict.Warning-1) }
