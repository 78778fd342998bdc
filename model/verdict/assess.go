package verdict

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// slack is how far two accounts of one moment may differ.
	slack = 2 * time.Second
	// startSlack is how long before it registers an agent may run hooks.
	startSlack = 10 * time.Second
	// defaultTimeout is how long Claude Code lets a hook run.
	defaultTimeout = 10 * time.Minute
)

// Evidence is what is known of one session's hooks.
type Evidence struct {
	Declared []Declared
	// Ledger is never nil. While Reading, it is behind the transcripts.
	Ledger  *Ledger
	Reading bool
	// Records are the wrapper's runs, oldest first. Elsewhere is set when the
	// session's wrappers keep theirs where we cannot see them.
	Records   []Record
	Elsewhere bool

	// From the registry.
	Home, Project, Status string
	Started               time.Time
	Prompted              bool

	// Owe has patterns for the names of hooks that owe a verdict. Gave reports
	// whether a hook has given one in another session.
	Owe   []string
	Gave  func(Declared) bool
	Grace time.Duration
	Now   time.Time
}

// Standing is one hook's latest result.
type Standing struct {
	Event, Name, Command string
	// Declared is empty for a hook that no settings file is known to hold.
	Declared                      []Declared
	Wrapped, Owes, Gave, Disabled bool
	Word                          Word
	Reason                        string
	// At is the time of the run, or of the firing, that the result is about.
	// Run is set if it is a run.
	At  time.Time
	Run *Run
	// Recent are the latest results, oldest first.
	Recent []Word
}

type assessment struct {
	*Evidence
	hooks   []*hook
	firings map[string][]Firing
	due     time.Time
}

// Assess gives each hook's standing, and the time at which one may change
// without new evidence.
func Assess(e Evidence) (all []Standing, due time.Time) {
	a := assessment{Evidence: &e, hooks: e.gather(), firings: e.firings()}
	for _, h := range a.hooks {
		all = append(all, a.standing(h))
	}
	slices.SortStableFunc(all, func(a, b Standing) int {
		return cmp.Or(cmp.Compare(a.Event, b.Event), cmp.Compare(a.Name, b.Name))
	})
	return all, a.due
}

// reached reports whether t has come, and if not, asks to be back then.
func (a *assessment) reached(t time.Time) bool {
	if t.After(a.Now) && (a.due.IsZero() || t.Before(a.due)) {
		a.due = t
	}
	return !t.After(a.Now)
}

func (a *assessment) owes(h *hook) bool {
	return h.Wrapped || len(h.recorded) > 0 || h.Gave || slices.ContainsFunc(h.declared, a.Gave) ||
		slices.ContainsFunc(a.Owe, func(pattern string) bool {
			long, _ := path.Match(pattern, h.Name)
			short, _ := path.Match(pattern, h.Short)
			return h.Label != "" && (long || short)
		})
}

func (a *assessment) standing(h *hook) Standing {
	s := Standing{
		Event: h.Event, Name: h.Name, Declared: h.declared, Wrapped: h.Wrapped || len(h.recorded) > 0,
		Owes: a.owes(h), Gave: h.Gave, Word: Pending, Reason: a.unheard(h), Recent: []Word{},
	}
	if !strings.Contains(h.Label, "\x00") {
		s.Command = h.Label
	}
	if len(h.declared) > 0 {
		s.Command = h.declared[0].Command
	}
	a.lastRun(h, &s)
	if len(h.declared) > 0 && !slices.ContainsFunc(h.declared, func(d Declared) bool { return d.DisabledBy == "" }) {
		s.Owes, s.Disabled = false, true
		s.set(Pending, time.Time{}, "it is turned off by "+h.declared[0].DisabledBy)
		return s
	}
	a.absence(h, &s)
	if s.Word == Healthy && a.Reading {
		s.set(Pending, s.At, "the transcript is still being read")
	}
	return s
}

func (s *Standing) set(word Word, at time.Time, reason string) {
	s.Word, s.At, s.Reason, s.Run = word, at, reason, nil
}

func (a *assessment) unheard(h *hook) string {
	switch {
	case a.Reading:
		return "the transcript is still being read"
	case a.Ledger.Unreadable:
		return "the transcript cannot be read"
	case h.Wrapped:
		return "it has not run yet"
	case slices.Contains([]string{SessionEnd, "Notification", "PermissionRequest", "StopFailure", "ConfigChange", "CwdChanged", "PreCompact", "PostCompact"}, h.Event):
		return "Claude Code records no " + h.Event + " hooks: wrap it to see it"
	case a.Ledger.First.IsZero():
		return "there is no transcript before the first prompt"
	}
	return "no run of it is recorded yet"
}

// lastRun takes the result of the latest run that has ended. Where several runs
// of one firing cannot be told apart, the worst counts.
func (a *assessment) lastRun(h *hook, s *Standing) {
	for i := range h.Runs {
		run := &h.Runs[i]
		word, reason := run.Result(s.Owes)
		if run.Ending == Running {
			// A brief run leaves the last result standing. A long one ends only good news.
			if s.Run == nil || (!s.Word.Alarming() && a.reached(run.At.Add(a.Grace))) {
				s.set(word, run.At, reason)
			}
			continue
		}
		if run.Ending == Signalled && len(h.declared) > 0 && run.Duration+slack/4 >= cmp.Or(h.declared[0].Timeout, defaultTimeout) {
			word, reason = Run{Ending: TimedOut}.Result(true)
		}
		s.Recent = append(s.Recent, word)
		together := s.Run != nil && (ranIn(h.Runs[i:i+1], s.Run.Firing) || (h.Label == "" && run.Async && run.At.Sub(s.At) < slack))
		if !together || word.Severity() >= s.Word.Severity() {
			s.Word, s.Reason, s.At, s.Run = word, reason, run.At, run
		}
	}
}

// absence is the rule for a firing that the hook has not answered.
func (a *assessment) absence(h *hook, s *Standing) {
	var missed, unknown, quiet Firing
	var why string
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
		if !runsOn || (f.early && !wrapped) || h.answered(f, d) || (!f.overtaken && !a.reached(f.At.Add(a.Grace))) {
			continue
		}
		switch doubt := a.doubt(h, d, f, wrapped); {
		case s.Owes && doubt == "":
			later(&missed, f)
		case !s.Owes && doubt != stillRunning && doubt != resumed && doubt != edited:
			later(&quiet, f)
		case s.Word.Alarming() && (doubt == stillRunning || (s.Owes && (doubt == resumed || (d == nil && len(h.declared) > 0)))):
			// Bad news stands: the hook may not have run, or would have recorded a change.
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
		s.set(Missing, missed.At, missed.String()+" fired, and the hook left no verdict"+was)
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
	if slices.Contains(f.Listed, h.Label) && (d == nil || !d.Async) {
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
	resumed      = "on a resume Claude Code does not record an unchanged result again"
	edited       = "its settings have changed since its event last fired"
)

// doubt says why the lack of a record of f proves nothing, if it does not.
func (a *assessment) doubt(h *hook, d *Declared, f Firing, wrapped bool) string {
	timeout := defaultTimeout
	if d != nil {
		timeout = cmp.Or(d.Timeout, timeout)
	}
	switch {
	case !wrapped && f.Event == SessionStart && f.Subject != "startup" && f.Subject != "clear":
		return resumed
	case !wrapped && !f.Over && a.Status != "idle" && !a.Ledger.Replied.After(f.At) && !a.reached(f.At.Add(timeout+a.Grace)):
		return stillRunning
	case d == nil:
		return "its event has fired again, and no settings file says that it had to run"
	case d.Since.After(f.Began):
		return edited
	case len(d.Words) == 0:
		return "it runs no command, so it has no output"
	case wrapped:
		return ""
	case d.Async:
		return "an asynchronous hook is recorded late or never: wrap it to see it"
	case f.Event == UserPromptSubmit:
		return "Claude Code does not record a verdict on stderr at UserPromptSubmit: wrap it to see it"
	case slices.ContainsFunc(a.hooks, func(o *hook) bool { return o.Key == Key{Event: h.Event} && ranIn(o.Runs, f.ID) }):
		return "a hook that the record does not name was cut short, and it may be this one"
	}
	return ""
}
