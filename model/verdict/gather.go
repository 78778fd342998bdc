package verdict

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// hook is one hook of a session, with all the evidence on it.
type hook struct {
	Key
	Command
	declared []Declared
	Series
	// recorded are the wrapper's runs, until they are merged into Runs.
	recorded []Run
}

// gather files declarations, transcript runs and the wrapper's runs by hook.
func (e *Evidence) gather() (hooks []*hook) {
	byKey, aliases := map[Key]*hook{}, map[Key]*hook{}
	find := func(key Key, words []string, pluginRoot string) *hook {
		if byKey[key] == nil {
			byKey[key] = &hook{Key: key, Command: Describe(expand(words, e.Home, e.Project, pluginRoot))}
			hooks = append(hooks, byKey[key])
		}
		return byKey[key]
	}
	for _, d := range e.Declared {
		h := find(Key{d.Event, d.Label}, d.Words, d.PluginRoot)
		h.declared = append(h.declared, d)
		if len(d.Words) == 0 {
			h.Name = keep(d.Label, NameLimit)
		}
		// A refusal may name the command where other records have the status message.
		alias := Key{d.Event, Label(d.Command)}
		aliases[alias] = cmp.Or(aliases[alias], h)
	}
	// By label from the last, so that the runs without one are placed last.
	for _, key := range slices.SortedFunc(maps.Keys(e.Ledger.Series), func(a, b Key) int {
		return cmp.Or(cmp.Compare(b.Label, a.Label), cmp.Compare(a.Event, b.Event))
	}) {
		series := e.Ledger.Series[key]
		for _, run := range series.Runs {
			h := cmp.Or(byKey[key], aliases[key])
			if key.Label == "" {
				h = onlyCandidate(hooks, run)
			}
			if h == nil {
				h = find(key, Split(key.Label), "")
			}
			h.add(run)
			h.Gave = h.Gave || (series.Gave && key.Label != "")
		}
	}
	for _, r := range e.Records {
		key := Key{r.Event, r.Name + "\x00" + r.Command}
		h := cmp.Or(byKey[key], wrapperOf(hooks, r))
		if h == nil {
			h = find(key, nil, "")
			h.Name = r.Name
		}
		byKey[key], h.recorded = h, append(h.recorded, r.Run)
	}
	for _, h := range hooks {
		h.merge()
	}
	return hooks
}

func (h *hook) add(run Run) {
	h.Runs = insert(h.Runs, run, History, func(r Run) time.Time { return r.At })
	h.Gave = h.Gave || (run.Line.Given() && h.Label != "")
}

// only is the one hook that fits, or nil.
func only(hooks []*hook, fits func(*hook) bool) (found *hook) {
	for _, h := range hooks {
		if fits(h) {
			if found != nil {
				return nil
			}
			found = h
		}
	}
	return found
}

// onlyCandidate names a run whose record does not, if just one hook can be meant.
func onlyCandidate(hooks []*hook, run Run) *hook {
	return only(hooks, func(h *hook) bool {
		return h.Event == run.Event && !ranIn(h.Runs, run.Firing) && slices.ContainsFunc(h.declared, func(d Declared) bool {
			return d.Async == run.Async && d.DisabledBy == "" && d.Matcher.Matches(run.Subject)
		})
	})
}

// wrapperOf finds the hook that a record belongs to: by its command, else by its
// name, else, for a wrapper that a script hides, by a run with the same verdict.
func wrapperOf(hooks []*hook, r Record) *hook {
	named := func(h *hook) bool { return h.Event == r.Event && h.Wrapped && h.Short == r.Name }
	if i := slices.IndexFunc(hooks, func(h *hook) bool { return named(h) && h.Fingerprint == r.Command }); i >= 0 {
		return hooks[i]
	}
	return cmp.Or(only(hooks, named), only(hooks, func(h *hook) bool {
		return h.Event == r.Event && !h.Wrapped && r.Line.Given() && slices.ContainsFunc(h.Runs, func(t Run) bool {
			return t.Line == r.Line && apart(r.Run, t) <= slack
		})
	}))
}

// merge counts a run that was seen both ways once.
func (h *hook) merge() {
	if len(h.recorded) == 0 {
		return
	}
	// An asynchronous run is reported too late to be paired, and adds nothing.
	seen := slices.DeleteFunc(slices.Clone(h.Runs), func(t Run) bool { return t.Async })
	h.Runs = nil
	for _, w := range slices.Backward(h.recorded) {
		best, gap := -1, slack
		for i, t := range seen {
			if d := apart(w, t); d <= gap {
				best, gap = i, d
			}
		}
		if best >= 0 {
			// The agent alone knows of a time-out, and what a failure printed.
			if t := seen[best]; t.Ending != Exited || t.Exit != 0 || w.Ending == Running || w.Ending == Lost {
				t.At, t.Duration = t.At.Add(max(w.At.Sub(t.At), 0)), cmp.Or(t.Duration, w.Duration)
				w = t
			}
			w.Firing, seen = cmp.Or(w.Firing, seen[best].Firing), slices.Delete(seen, best, best+1)
		}
		h.add(w)
	}
	for _, t := range seen {
		h.add(t)
	}
}

// apart is how far the wrapper's run w is from being the transcript's run t.
func apart(w, t Run) time.Duration {
	const never = time.Hour
	switch {
	case w.Firing != "" && w.Firing == t.Firing:
		return 0
	case w.Firing != "" && t.Firing != "", w.Ending == Exited && t.Ending == Exited && w.Exit != t.Exit:
		return never
	}
	return min(w.At.Sub(t.At).Abs(), w.began().Sub(t.began()).Abs())
}

// firings lists what is known to have fired, by event.
func (e *Evidence) firings() map[string][]Firing {
	byEvent := map[string][]Firing{}
	add := func(f Firing) { byEvent[f.Event] = append(byEvent[f.Event], f) }
	for _, list := range e.Ledger.Firings {
		for i, f := range list {
			f.overtaken = i == 0 && len(list) == keptFirings
			add(f)
		}
	}
	if f, ok := e.start(byEvent[SessionStart]); ok {
		add(f)
	}
	for _, r := range e.Records {
		add(Firing{Topic: r.Topic, ID: r.Firing, Began: r.began(), At: r.began(), early: true})
	}
	return byEvent
}

// start is the firing that began this process's conversation, for when no hook
// has left a record of it.
func (e *Evidence) start(known []Firing) (f Firing, ok bool) {
	l, started := e.Ledger, e.Started.Add(-startSlack)
	if e.Started.IsZero() || e.Reading || l.Unreadable || slices.ContainsFunc(known, func(f Firing) bool { return f.At.After(started) }) ||
		slices.ContainsFunc(e.Records, func(r Record) bool { return r.Event == SessionStart && r.At.After(started) && r.Subject != "startup" }) {
		return f, false
	}
	f = Firing{Topic: Topic{SessionStart, "startup"}, Began: e.Started, At: e.Started, Over: true}
	switch {
	case l.First.IsZero():
		f.early = true
		return f, !e.Prompted && e.Status != "waiting"
	case l.First.Before(started):
		f.Subject = "resume"
		return f, true
	}
	f.At = l.Prompted
	return f, !l.Cleared && !l.Prompted.IsZero()
}
