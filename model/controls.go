package model

// This file has the words for held calls, limits and allowances.

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"interlock/model/guard"
	"interlock/model/text"
)

// The kinds of problem with limits and allowances.
var (
	UnreadableAllowance = ProblemKind{"unreadable-allowance", AreaSessions,
		"Give the allowance again with `interlock allow`, or remove the file with `interlock reap`."}
	GuardOutdated = ProblemKind{"guard-outdated", AreaSessions,
		"No limit stops a session, and no allowance lets a push in. Run `interlock guard install` with this interlock."}
)

// WhyUndescribed explains a held call that has no id.
const WhyUndescribed = "its guard has not said what it is. That guard is an older interlock, or could not write, as on a full disk"

// HeldCalls are the calls that wait in the guard, oldest first.
func (s *Session) HeldCalls() []guard.HeldCall {
	if s.Held == nil {
		return nil
	}
	return *s.Held
}

// LimitWords says what the reason of a halt means.
func LimitWords(reason string) string {
	name := strings.TrimPrefix(reason, guard.LimitLead)
	return cmp.Or(map[string]string{
		"repeats":   "it has reached its limit of repeats of one call",
		"uncounted": "its limits cannot be counted while the guard cannot write",
	}[name], "it has reached its limit of "+name)
}

// CheckAllowance says why an allowance for that long, or with 0 for good, cannot be given.
func CheckAllowance(a guard.Allowance, lasts time.Duration) error {
	switch {
	case lasts < 0:
		return errors.New("the time of an allowance must be above zero")
	case lasts == 0 && len(a.Routes)+len(a.From) == 0:
		return errors.New("give --from, --route or --for. To let every push in for good, use `interlock arm`")
	}
	return a.Check()
}

// IsAllowed reports whether it has been given an allowance of its own.
func (s *Session) IsAllowed() bool {
	return slices.ContainsFunc(s.Allowed.List(), func(a guard.Allowance) bool { return !a.Always })
}

// allowedState is empty unless an allowance is what lets pushes in. It ends when the first of them does.
// open is what to say if other pushes get in too.
func (s *Session) allowedState(open string) (state Phrase) {
	if s.Guard != guard.On && s.Guard != guard.Unheard {
		return state
	}
	var names []string
	otherRoutes := slices.DeleteFunc(slices.Clone(s.Routes()), func(r guard.Route) bool { return r.State != guard.Open })
	for _, a := range s.Allowed.List() {
		opens := func(r guard.Route) bool { return r.Guardable() && a.Opens(r.Route) }
		if a.Always && !slices.ContainsFunc(otherRoutes, opens) {
			continue
		}
		names, otherRoutes = append(names, a.Brief()), slices.DeleteFunc(otherRoutes, opens)
		if state.Until.IsZero() || (!a.Until.IsZero() && a.Until.Before(state.Until)) {
			state.Until = a.Until
		}
	}
	if len(names) == 0 {
		return state
	}
	if len(otherRoutes) > 0 {
		return MoodWarning.says(open)
	}
	state.Words, state.Mood = text.Cut(strings.Join(names, "+"), 24), MoodAllowed
	return state
}

// At gives the phrase with the time that it has left, if it ends.
func (p Phrase) At(now time.Time) Phrase {
	if !p.Until.IsZero() {
		p.Words += ", " + Minutes(p.Until.Sub(now))
	}
	return p
}

// Minutes rounds a time up to the minute, and writes it as --for takes it.
func Minutes(d time.Duration) string {
	words := strings.TrimSuffix(max(d+time.Minute-1, time.Minute).Truncate(time.Minute).String(), "0s")
	return strings.Replace(words, "h0m", "h", 1)
}
