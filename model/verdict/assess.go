package verdict

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"interlock/model/text"
)

const (
	// slack is how far two accounts of one moment may differ.
	slack = 2 * time.Second
	// startSlack is how long before it registers an agent may run hooks.
	startSlack = 10 * time.Second
	// defaultTimeout is assumed for a hook that declares none. It is long, so that a slow
	// hook is not called missing.
	defaultTimeout = 10 * time.Minute
	// reloadTime is how long a running agent may take to act on saved settings.
	reloadTime = 3 * time.Second
)

// Evidence is what is known of one session's hooks.
type Evidence struct {
	Declared []Declared
	// Saved is when a settings file was last saved.
	Saved time.Time
	// Ledger is never nil. While Reading, it is behind the transcripts.
	Ledger  *Ledger
	Reading bool
	// Records are the wrapper's runs, oldest first. Elsewhere is set when the
	// session's wrappers keep theirs where we cannot see them.
	Records   []Record
	Elsewhere bool

	// From the registry. Registered is when the entry was last written.
	Home, Project, Status string
	Started, Registered   time.Time
	Prompted              bool
	// Ended is set for a conversation that is over, whose hooks will not run again.
	Ended bool
	// Rules are the agent's. Habits is read only if they are nil: see released.go.
	Rules  *HookRules
	Habits Habits

	// Owe has patterns for the names of hooks that owe a verdict. Gave reports
	// whether a hook has given one in another session.
	Owe   []string
	Gave  func(Declared) bool
	Grace time.Duration
	Now   time.Time
}

// HookResult is one hook's latest result.
type HookResult struct {
	Event, Name, Command string
	// ID stands for its declaration. OldName is what the first release called it.
	ID, OldName string
	// Findings are the faults in its declaration. Cause is the one that makes it Dead.
	Findings []Finding
	Cause    *Finding
	// Declared is empty for a hook that no settings file is known to hold.
	Declared                      []Declared
	Wrapped, Owes, Gave, Disabled bool
	Word                          Word
	Reason                        string
	// FailedOpen is set when its failure has let a tool run, and a setting would have prevented that.
	FailedOpen bool
	// At is the time of the run, or of the firing, that the result is about.
	// Run is set if it is a run.
	At  time.Time
	Run *Run
	// Recent are the latest results, oldest first.
	Recent []Word
	// Runs are those of them that are on record.
	Runs []Outcome
}

// Outcome is one run in brief.
type Outcome struct {
	At         time.Time `json:"at"`
	Word       Word      `json:"verdict"`
	Reason     string    `json:"reason"`
	DurationMS int64     `json:"duration_ms"`
}

type assessment struct {
	*Evidence
	hooks   []*hook
	firings map[string][]Firing
	due     time.Time
}

// Assess gives each hook's result, and the time at which one may change
// without new evidence.
func Assess(e Evidence) (all []HookResult, due time.Time) {
	if e.Rules == nil {
		e.Rules = new(withReleasedRules(e.Habits))
	}
	a := assessment{Evidence: &e, hooks: e.gather(), firings: e.firings()}
	for _, h := range a.hooks {
		if !a.isPast(h) {
			all = append(all, a.judge(h))
		}
	}
	slices.SortStableFunc(all, func(a, b HookResult) int {
		return cmp.Or(cmp.Compare(a.Event, b.Event), cmp.Compare(a.Name, b.Name))
	})
	return all, a.due
}

// isPast reports whether all that is known of a hook is from before it was deleted,
// or in a conversation that has ended, from before it was mended.
func (a *assessment) isPast(h *hook) bool {
	if len(h.Runs) == 0 {
		return a.Ended
	}
	lastRun := h.Runs[len(h.Runs)-1].At
	if len(h.declared) == 0 {
		return a.Saved.After(lastRun)
	}
	return a.Ended && h.declared[0].ScriptChanged.After(lastRun)
}

// reached reports whether t has come. If not, the assessment is due again at t.
func (a *assessment) reached(t time.Time) bool {
	if t.After(a.Now) && (a.due.IsZero() || t.Before(a.due)) {
		a.due = t
	}
	return !t.After(a.Now)
}

func (a *assessment) owes(h *hook) bool {
	return h.Wrapped || len(h.recorded) > 0 || h.Gave || slices.ContainsFunc(h.declared, a.Gave) ||
		slices.ContainsFunc(a.Owe, func(pattern string) bool {
			return h.Label != "" && slices.ContainsFunc([]string{h.Name, h.Short, h.old.long, h.old.short}, func(name string) bool {
				matches, _ := path.Match(pattern, name)
				return matches
			})
		})
}

func (a *assessment) judge(h *hook) HookResult {
	s := HookResult{
		Event: h.Event, Name: h.Name, OldName: h.old.long, Declared: h.declared, Wrapped: h.Wrapped || len(h.recorded) > 0,
		Owes: a.owes(h), Gave: h.Gave, Word: Pending, Reason: a.unheard(h), Recent: []Word{},
	}
	h.identify(&s)
	a.lastRun(h, &s)
	if s.Run != nil && s.Run.Denied && len(a.suspectNames(h, *s.Run)) > 1 {
		s.Name = "(one of " + text.Count(len(a.suspectNames(h, *s.Run)), "hook") + ")"
	}
	if len(h.declared) > 0 && !h.isDeclared(func(d Declared) bool { return d.DisabledBy == "" }) {
		s.Owes, s.Disabled = false, true
		s.set(Pending, time.Time{}, "it is turned off by "+h.declared[0].DisabledBy)
		return s
	}
	s.Findings = h.findings()
	s.Cause = firstDead(s.Findings)
	if s.Cause != nil {
		s.set(Dead, time.Time{}, s.Cause.Message)
		return s
	}
	if s.Word == Failed && len(h.declared) > 0 && h.declared[0].isMendedSince(s.Run) {
		s.set(Pending, s.At, "its script could not be started, and has been mended since")
	}
	a.absence(h, &s)
	if run := h.unmendedDenial(); run != nil && !s.Word.Alarming() {
		if word, reason := a.result(h, *run, s.Owes); word == Failed {
			s.Word, s.Reason, s.At, s.Run = word, reason, run.At, run
		}
	}
	if run := s.Run; run != nil && (s.Word == Failed || s.Word == Timeout) && h.isDeclared(func(d Declared) bool { return d.FailsOpen }) {
		s.FailedOpen = s.Word == Timeout || (run.Exit != 0 && run.Exit != 2)
	}
	if s.Word == Healthy && a.Reading {
		s.set(Pending, s.At, "the transcript is still being read")
	}
	return s
}

// unmendedDenial is the latest denial that was ignored, unless the hook has since been edited or has
// refused something. The calls that it has let pass meanwhile say nothing of that fault.
func (h *hook) unmendedDenial() *Run {
	for i, run := range slices.Backward(h.Runs) {
		isUnchanged := h.isDeclared(func(d Declared) bool { return !d.Since.After(run.At) && !d.ScriptChanged.After(run.At) })
		switch {
		case run.Denied || run.Exit == 2 || !isUnchanged:
			return nil
		case run.Unheeded:
			return &h.Runs[i]
		}
	}
	return nil
}

// identify sets the hook's command, and the id by which it is the same in every session.
func (h *hook) identify(s *HookResult) {
	identity := []string{h.Event, h.Label}
	if !strings.Contains(h.Label, "\x00") {
		s.Command = h.Label
	}
	if len(h.declared) > 0 {
		d := h.declared[0]
		s.Command, identity = d.Command, []string{d.File, d.Event, d.Matcher.Text, d.Command}
		if d.NeverFires() {
			identity = append(identity, firstDead(d.Findings).Code) // It may have a twin that fires.
		}
	}
	s.ID = Fingerprint(identity)
}

// findings are those of the hook's declarations. A finding that it never fires becomes a
// warning if the hook has run since it was declared.
func (h *hook) findings() (all []Finding) {
	for _, d := range h.declared {
		hasFired := len(h.Runs) > 0 && !d.Since.IsZero() && h.Runs[len(h.Runs)-1].began().After(d.Since.Add(reloadTime))
		for _, f := range d.Findings {
			f.Hook, f.Event = h.Name, h.Event
			if hasFired && f.Severity == LevelDead && !f.AtStart && f.Code != CodeFileIgnored && f.Code != CodeUntrusted {
				f.Severity, f.Message = LevelWarning, "it has run, though "+f.Message
			}
			all = append(all, f)
		}
	}
	return all
}

// isMendedSince reports whether a run failed for want of a script that can now be started.
func (d Declared) isMendedSince(run *Run) bool {
	couldNotStart := run.Exit == 126 || run.Exit == 127 || strings.Contains(run.Complaint, "open")
	return couldNotStart && d.ScriptChanged.After(run.At) && strings.Contains(run.Complaint, path.Base(d.Script)) &&
		!strings.Contains(run.Complaint, path.Base(d.Script)+": line ") && !strings.HasPrefix(run.Complaint, d.Script)
}

func (s *HookResult) set(word Word, at time.Time, reason string) {
	s.Word, s.At, s.Reason, s.Run = word, at, reason, nil
}

func (a *assessment) unheard(h *hook) string {
	switch {
	case a.Reading:
		return "the transcript is still being read"
	case a.Ledger.Unreadable:
		return "the transcript cannot be read"
	case h.isDeclared(a.mayNotBeLoaded):
		return notLoaded
	case h.Wrapped:
		return "it has not run yet"
	case a.Rules.unrecorded() != "":
		return a.Rules.unrecorded()
	case text.IsOneOf(a.Rules.UnrecordedEvents, h.Event):
		return a.Rules.RecordedBy + " records no " + h.Event + " hooks: wrap it to see it"
	case a.Ledger.First.IsZero():
		return "there is no transcript before the first prompt"
	}
	return "no run of it is recorded yet"
}

// lastRun takes the result of the latest run that has ended. Where several runs
// of one firing cannot be told apart, the worst counts.
func (a *assessment) lastRun(h *hook, s *HookResult) {
	for i := range h.Runs {
		run := &h.Runs[i]
		word, reason := a.result(h, *run, s.Owes)
		if run.Ending == Running {
			// The last result is kept during a brief run. After the grace, only a failure is kept.
			if s.Run == nil || (!s.Word.Alarming() && a.reached(run.began().Add(a.Grace))) {
				s.set(word, run.began(), reason)
			}
			continue
		}
		s.Recent = append(s.Recent, word)
		s.Runs = append(s.Runs, Outcome{run.At.UTC(), word, reason, run.Duration.Milliseconds()})
		together := s.Run != nil && (ranIn(h.Runs[i:i+1], s.Run.Firing) || (h.Label == "" && run.Async && run.At.Sub(s.At) < slack))
		if !together || word.Severity() >= s.Word.Severity() {
			s.Word, s.Reason, s.At, s.Run = word, reason, run.At, run
		}
	}
}

// result judges a run by the agent's rules, the hook's declaration and its session.
func (a *assessment) result(h *hook, run Run, owes bool) (Word, string) {
	var d Declared
	if len(h.declared) > 0 {
		d = h.declared[0]
	}
	rules := *a.Rules
	if len(h.recorded) > 0 {
		rules = rules.forStoredRuns()
	}
	run.Ending = rules.ending(run, d)
	switch {
	case run.Ending == Signalled && len(h.declared) > 0 && run.Duration+slack/4 >= cmp.Or(d.Timeout, defaultTimeout):
		run.Ending = TimedOut
	case run.Ending == Signalled && run.Signal == rules.CancelSignal && run.Signal != "" && !a.Started.IsZero() && run.Event != SessionEnd && !run.Effect.Known:
		run.Ending = Cancelled // If the person did not stop the turn, the transcript will say so.
	case run.Ending == Exited && run.Exit == 2 && !run.Accident && d.Rewakes:
		return Blocked, run.explain("exit 2, which wakes the model")
	case run.Ending == Exited && run.Exit == 2 && d.Async:
		return Failed, run.explain("exit 2, though an asynchronous hook can block nothing")
	}
	word, reason := rules.result(run, owes)
	if h.lookalike && word.Severity() >= Refusal {
		reason += " (or it was another hook, which the record names alike)"
	}
	if names := a.suspectNames(h, run); len(names) > 1 {
		reason += " (it was one of " + text.List(names) + ")"
	}
	return word, reason
}

// suspectNames are the hooks that can be meant, if h stands for runs whose records name none.
func (a *assessment) suspectNames(h *hook, run Run) (names []string) {
	if h.Label != "" || len(h.declared) > 0 {
		return nil
	}
	for _, suspect := range a.suspects(a.hooks, run) {
		names = append(names, suspect.Name)
	}
	return names
}
