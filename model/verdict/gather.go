package verdict

import (
	"cmp"
	"maps"
	"slices"
	"strings"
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

func where(hooks []*hook, fits func(*hook) bool) (found []*hook) {
	for _, h := range hooks {
		if fits(h) {
			found = append(found, h)
		}
	}
	return found
}

// prefer keeps the hooks that fit, unless none does.
func prefer(hooks []*hook, fits func(*hook) bool) []*hook {
	if found := where(hooks, fits); len(found) > 0 {
		return found
	}
	return hooks
}

func (h *hook) isDeclared(fits func(Declared) bool) bool {
	return slices.ContainsFunc(h.declared, fits)
}

// mayRunOn reports whether a declaration leaves it open that the hook runs on subject.
func (h *hook) mayRunOn(subject string) bool {
	return h.isDeclared(func(d Declared) bool { return d.DisabledBy == "" && !d.NeverFires() && !d.Matcher.Excludes(subject) })
}

// ownersOf finds the hooks that a run in the transcript belongs to. One command that
// is declared under two matchers runs once for both.
func (e *Evidence) ownersOf(hooks []*hook, key Key, run Run) []*hook {
	if key.Label == "" {
		if suspects := e.suspects(hooks, run); len(suspects) == 1 {
			return suspects
		}
	}
	owners := where(hooks, func(h *hook) bool {
		// Some records have the command where others have the status message. A refusal's
		// has it only up to its first "]: ".
		return h.Event == key.Event && ((h.Label == key.Label && (key.Label != "" || len(h.declared) == 0)) ||
			(key.Label != "" && h.isDeclared(func(d Declared) bool {
				return Label(d.Command) == key.Label || strings.HasPrefix(d.Command, key.Label+"]: ")
			})))
	})
	owners = prefer(owners, func(h *hook) bool { return h.mayRunOn(run.Subject) })
	owners = prefer(owners, func(h *hook) bool {
		return h.isDeclared(func(d Declared) bool { return d.Script != "" && strings.Contains(run.Stderr, d.Script) })
	})
	for _, h := range owners {
		h.lookalike = h.lookalike || len(where(owners, func(o *hook) bool { return o.Fingerprint != h.Fingerprint })) > 0
	}
	return owners
}

// suspects are the hooks that can be meant by a run whose record names none.
func (e *Evidence) suspects(hooks []*hook, run Run) []*hook {
	suspects := where(hooks, func(h *hook) bool {
		return h.Event == run.Event && !ranIn(h.Runs, run.Firing) && h.mayRunOn(run.Subject) && h.isDeclared(func(d Declared) bool {
			return d.Async == run.Async && (!run.Request || len(d.Words) == 0)
		})
	})
	// A refused connection names the host and the port.
	suspects = prefer(suspects, func(h *hook) bool {
		return run.Request && slices.ContainsFunc(strings.Fields(run.Complaint), func(word string) bool {
			return strings.Contains(h.declared[0].Command, "://"+word+"/")
		})
	})
	if !run.Denied {
		return suspects
	}
	// The wrapper sees a denial for itself.
	wrapperSays := func(h *hook, denied bool) bool {
		return slices.ContainsFunc(e.Records, func(r Record) bool {
			return r.Ending == Exited && r.Denied == denied && apart(r.Run, run) <= slack && h.wraps(r)
		})
	}
	suspects = prefer(suspects, func(h *hook) bool { return wrapperSays(h, true) })
	return prefer(suspects, func(h *hook) bool { return !wrapperSays(h, false) })
}

func (h *hook) add(run Run) {
	h.Runs = insert(h.Runs, run, History, func(r Run) time.Time { return r.At })
	h.Gave = h.Gave || (run.Line.Given() && h.Label != "")
}

// wraps reports whether the hook has the wrapper, under the name in the record.
func (h *hook) wraps(r Record) bool {
	return h.Event == r.Event && h.Wrapped && (h.Short == r.Name || h.old.short == r.Name)
}

// wrappersOf finds the hooks that a record belongs to: by its command, else by its
// name, else, for a wrapper that a script hides, by a run with the same verdict.
func wrappersOf(hooks []*hook, r Record) []*hook {
	mayRun := func(h *hook) bool { return h.mayRunOn(r.Subject) }
	named := where(hooks, func(h *hook) bool { return h.wraps(r) })
	if same := where(named, func(h *hook) bool { return h.Fingerprint == r.Command }); len(same) > 0 {
		return prefer(same, mayRun)
	}
	if named := prefer(named, mayRun); len(named) == 1 {
		return named
	}
	if known := where(hooks, func(h *hook) bool { return h.Key == r.key() || h.hides == r.key() }); len(known) > 0 {
		return known
	}
	outer := where(hooks, func(h *hook) bool {
		return h.Event == r.Event && !h.Wrapped && r.Line.Given() && slices.ContainsFunc(h.Runs, func(t Run) bool {
			return t.Line == r.Line && apart(r.Run, t) <= slack
		})
	})
	if len(outer) != 1 {
		return nil
	}
	outer[0].hides = r.key()
	return outer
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
