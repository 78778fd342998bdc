package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"interlock/model/text"
)

// absence changes the result if the hook's event has fired and the hook has left no record.
func (a *assessment) absence(h *hook, s *HookResult) {
	var missed, unknown, quiet Firing
	var why string
	resumed := a.resumed()
	later := func(kept *Firing, f Firing) bool {
		is := cmp.Or(f.At.Compare(kept.At), cmp.Compare(f.Subject, kept.Subject)) > 0
		if is {
			*kept = f
		}
		return is
	}
	for _, f := range a.firings[h.Event] {
		d, runsOn := h.runsOn(f)
		wrapped := h.Wrapped && !a.Elsewhere
		if !runsOn || (f.early && !wrapped) || h.answered(f, d) || (!f.overtaken && !a.reached(cmp.Or(f.graceFrom, f.At).Add(a.Grace))) {
			continue
		}
		switch doubt := a.doubt(h, d, f, wrapped); {
		case s.Owes && doubt == "":
			later(&missed, f)
		case !s.Owes && doubt != stillRunning && doubt != resumed && doubt != edited && (doubt != notLoaded || s.Run != nil):
			later(&quiet, f)
		case s.Word.Alarming() && (doubt == stillRunning || (s.Owes && (doubt == resumed || (d == nil && len(h.declared) > 0)))):
			// A failure is kept, because the hook may not have run again, or would have recorded a change.
		case later(&unknown, f):
			why = doubt
		}
	}
	was := ""
	if s.Run != nil {
		was = "; before that it was " + string(s.Word)
	}
	switch {
	case !missed.At.IsZero():
		s.set(Missing, missed.At, missed.String()+" fired, and the hook left no report"+was)
		s.Recent = append(s.Recent[max(len(s.Recent)+1-History, 0):], Missing)
	case !unknown.At.IsZero() && !quiet.At.After(unknown.At):
		s.set(Pending, unknown.At, why+was)
	case !quiet.At.IsZero():
		s.set(CannotJudge, quiet.At, quiet.String()+" fired, and no failure is recorded"+was)
	case s.Word == Healthy && h.Event == SessionStart && s.At.Before(a.Started.Add(-startSlack)):
		s.set(Pending, s.At, "it has not run since the session was resumed"+was)
	}
}

func (f Firing) String() string {
	if f.Subject == "" {
		return f.Event
	}
	return fmt.Sprintf("%s (%s)", f.Event, f.Subject)
}

// runsOn finds the declaration by which the hook runs on f. Without one, a hook
// is taken to run on what it has run on before, and d is nil.
func (h *hook) runsOn(f Firing) (d *Declared, ok bool) {
	for i := range h.declared {
		if d := &h.declared[i]; d.DisabledBy == "" && !d.Conditional && d.Matcher.Matches(f.Subject) {
			return d, true
		}
	}
	return nil, slices.ContainsFunc(h.Runs, func(r Run) bool {
		return r.Subject == f.Subject || (len(h.declared) == 0 && f.Subject == "resume")
	})
}

// answered reports whether the hook ran on f, or has run since.
func (h *hook) answered(f Firing, d *Declared) bool {
	if slices.Contains(f.Listed, h.Label) && (d == nil || (!d.Async && len(d.Words) > 0)) {
		return true
	}
	early := slack
	if f.Event == SessionStart && f.ID == "" {
		early = startSlack
	}
	return ranIn(h.Runs, f.ID) || slices.ContainsFunc(h.Runs, func(r Run) bool {
		return r.At.After(f.At) || ((r.Firing == "" || f.ID == "") && !r.At.Before(f.Began.Add(-early)))
	})
}

const (
	stillRunning = "it may still be running"
	edited       = "its settings have changed since its event last fired"
	notLoaded    = "its file has changed since the session began, and the session may need a restart to take that up"
)

func (a *assessment) resumed() string {
	return "on a resume " + a.Rules.RecordedBy + " does not record an unchanged result again"
}

// mayNotBeLoaded reports whether a declaration may be newer than the session's reading of it.
func (a *assessment) mayNotBeLoaded(d Declared) bool {
	return !a.Rules.Loaded.IsZero() && d.Since.After(a.Rules.Loaded)
}

// doubt says why the lack of a record of f proves nothing, if it does not.
func (a *assessment) doubt(h *hook, d *Declared, f Firing, wrapped bool) string {
	timeout := defaultTimeout
	if d != nil {
		timeout = cmp.Or(d.Timeout, timeout)
	}
	switch {
	case d != nil && a.mayNotBeLoaded(*d):
		return notLoaded
	case !wrapped && a.Rules.unrecorded() != "" && (f.Over || a.reached(f.At.Add(timeout+a.Grace))):
		return a.Rules.unrecorded()
	case !wrapped && a.Rules.unrecorded() != "":
		return stillRunning
	case !wrapped && f.Event == SessionStart && f.Subject != "startup" && f.Subject != "clear":
		return a.resumed()
	case !wrapped && !f.Over && a.Status != "idle" && !a.Ledger.Replied.After(f.At) && !a.reached(f.At.Add(timeout+a.Grace)):
		return stillRunning
	case d == nil:
		return "its event has fired again, and no settings file says that it had to run"
	case d.Since.After(f.Began), d.Since.After(a.Started) && d.Since.Add(reloadTime).After(f.Began):
		return edited
	case len(d.Words) == 0:
		return "it runs no command, so it has no output"
	case wrapped:
		return ""
	case d.Async:
		return "an asynchronous hook is recorded late or never: wrap it to see it"
	case text.IsOneOf(a.Rules.NoStderrEvents, f.Event):
		return a.Rules.RecordedBy + " does not record a report on stderr at " + f.Event + ": wrap it to see it"
	case slices.ContainsFunc(a.hooks, func(o *hook) bool { return o.Key == Key{Event: h.Event} && ranIn(o.Runs, f.ID) }):
		return "a hook that the record does not name was cut short, and it may be this one"
	}
	return ""
}
