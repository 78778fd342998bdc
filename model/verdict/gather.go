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
	old oldNames
	// declared has more than one entry if the same declaration is repeated, which runs once.
	declared []Declared
	Series
	// recorded are the wrapper's runs, until they are merged into Runs.
	recorded []Run
	// hides is the wrapped hook that its script starts, if it starts one.
	hides Key
	// lookalike is set when its runs cannot be told from those of another command.
	lookalike bool
}

// gather files declarations, transcript runs and the wrapper's runs by hook.
func (e *Evidence) gather() []*hook {
	hooks := e.declaredHooks()
	undeclared := func(key Key, command Command, old oldNames) []*hook {
		hooks = append(hooks, &hook{Key: key, Command: command, old: old})
		return hooks[len(hooks)-1:]
	}
	// By label from the last, so that the runs without one are placed last.
	for _, key := range slices.SortedFunc(maps.Keys(e.Ledger.Series), func(a, b Key) int {
		return cmp.Or(cmp.Compare(b.Label, a.Label), cmp.Compare(a.Event, b.Event))
	}) {
		series := e.Ledger.Series[key]
		for _, run := range series.Runs {
			if key.Label == "" && e.wasOnlyInterrupted(hooks, run) {
				run.Ending = Cancelled
			}
			owners := e.ownersOf(hooks, key, run)
			if len(owners) == 0 {
				command, old := e.describeLabel(key.Label, run)
				owners = undeclared(key, command, old)
			}
			for _, h := range owners {
				h.add(run)
				h.Gave = h.Gave || (series.Gave && key.Label != "")
			}
		}
	}
	for _, r := range e.Records {
		owners := wrappersOf(hooks, r)
		if len(owners) == 0 {
			owners = undeclared(r.key(), Command{Name: r.Name}, oldNames{long: r.Name})
		}
		for _, h := range owners {
			h.recorded = append(h.recorded, r.Run)
		}
	}
	for _, h := range hooks {
		h.merge()
	}
	return hooks
}

// key stands for a wrapped hook that nothing else is known of.
func (r Record) key() Key { return Key{r.Event, r.Name + "\x00" + r.Command} }

// declaredHooks makes one hook of each declaration, and of its repeats.
func (e *Evidence) declaredHooks() (hooks []*hook) {
	type identity struct {
		event, matcher, command, plugin string
		// Each declaration that never fires is a hook of its own.
		deadFile string
		deadLine int
	}
	known := map[identity]*hook{}
	for _, d := range e.Declared {
		id := identity{event: d.Event, matcher: d.Matcher.Text, command: d.Command, plugin: d.PluginRoot}
		if d.NeverFires() {
			id.deadFile, id.deadLine = d.File, d.Line
		}
		if known[id] == nil {
			known[id] = &hook{Key: Key{d.Event, d.Label}, Command: d.describe(e.Home, e.Project), old: e.oldNames(d)}
			hooks = append(hooks, known[id])
		}
		known[id].declared = append(known[id].declared, d)
	}
	return hooks
}

func (e *Evidence) oldNames(d Declared) oldNames {
	if len(d.Words) == 0 {
		return oldNames{keep(d.Label, NameLimit), unnamed}
	}
	return oldNamesOf(expand(d.Words, e.Home, e.Project, d.PluginRoot))
}

// describeLabel names a hook that is known only from the transcript.
func (e *Evidence) describeLabel(label string, run Run) (Command, oldNames) {
	d := Declared{Label: label, Command: label}
	if !run.Request {
		d.Words = Split(label)
	}
	return d.describe(e.Home, e.Project), oldNamesOf(expand(Split(label), e.Home, e.Project, ""))
}

func (h *hook) add(run Run) {
	h.Runs = insert(h.Runs, run, History, func(r Run) time.Time { return r.At })
	h.Gave = h.Gave || (run.Line.Given() && h.Label != "")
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
			if t := seen[best]; t.Ending != Exited || (t.Exit != 0 && !t.NoStatus) || t.Denied || w.Ending == Running || w.Ending == Lost {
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
	case w.Firing != "" && t.Firing != "", w.Ending == Exited && t.Ending == Exited && w.Exit != t.Exit && (!t.NoStatus || w.Exit == 0):
		return never
	}
	return min(w.At.Sub(t.At).Abs(), w.began().Sub(t.began()).Abs())
}
