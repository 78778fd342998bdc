package verdict

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// This file finds the hook that a run belongs to.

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
	if run.Ending == TimedOut {
		longest, _ := e.sinceFiring(run)
		suspects = prefer(suspects, func(h *hook) bool { return h.mayTimeOutWithin(longest) })
	}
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

// sinceFiring is how long before a run's end its firing is first known. sure is set
// if that is the tool call itself, so that the run cannot have taken longer.
func (e *Evidence) sinceFiring(run Run) (longest time.Duration, sure bool) {
	for _, event := range []string{run.Event, PreToolUse} {
		for _, f := range e.Ledger.Firings[Topic{event, run.Subject}] {
			if f.ID == run.Firing {
				longest, sure = max(longest, run.At.Sub(f.Began)), event == PreToolUse && f.Over
			}
		}
	}
	return longest, sure
}

func (h *hook) mayTimeOutWithin(d time.Duration) bool {
	return h.isDeclared(func(declared Declared) bool { return cmp.Or(declared.Timeout, defaultTimeout) <= d+slack/4 })
}

// wasOnlyInterrupted reports whether a run ended too soon for any hook's time-out.
// After a tool, Esc and a time-out leave the same record.
func (e *Evidence) wasOnlyInterrupted(hooks []*hook, run Run) bool {
	longest, sure := e.sinceFiring(run)
	suspects := e.suspects(hooks, run)
	return run.Ending == TimedOut && sure && len(suspects) > 0 && !slices.ContainsFunc(suspects, func(h *hook) bool { return h.mayTimeOutWithin(longest) })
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
