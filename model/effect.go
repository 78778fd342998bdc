package model

import (
	"fmt"
	"slices"

	"interlock/model/consent"
	"interlock/model/gate"
)

// InEffect reports whether things are as the action asked. details changes with
// whatever else a report of the action may speak of.
func (a Action) InEffect(snap *Snapshot) (holds bool, details string) {
	rules, found := verbs[a.Verb], 0
	if rules.inSnapshot != nil {
		return rules.inSnapshot(snap, a)
	}
	holds = true
	for i := range snap.Sessions {
		s := &snap.Sessions[i]
		if rules.inSession == nil || (!a.All && !a.names(s.ID)) {
			continue
		}
		found++
		holds = holds && rules.inSession(s, a)
		if !a.All {
			details += fmt.Sprintln(s.Lives, s.Guard, s.Armed)
		}
	}
	return holds && (found >= len(a.Targets) || !a.Verb.Has(needsTargets)), details
}

func isDisarmed(s *Session, a Action) bool {
	return !s.Armed && (a.All || s.Consent == consent.Disarmed || !s.Lives)
}

func haltIsAsAsked(s *Session, a Action) bool { return !s.Lives || s.HaltedByName == (a.Verb == Halt) }

func lockdownIsAsAsked(s *Snapshot, a Action) (bool, string) {
	return s.Capture.Blocked(gate.Lockdown) == (a.Verb == Lockdown), ""
}

func isPaused(s *Snapshot, a Action) (bool, string) {
	return s.Capture.Blocked(a.Capture.Hold()), fmt.Sprint(len(s.Capture.Recorders))
}

func isResumed(s *Snapshot, a Action) (bool, string) {
	if a.Capture.AckLock {
		return !s.Capture.Latched, fmt.Sprint(s.Capture.BlockedBy)
	}
	return !s.Capture.Blocked(a.Capture.Hold()), fmt.Sprint(s.Capture.BlockedBy)
}

func isInstalled(s *Snapshot, _ Action) (bool, string) {
	return !slices.ContainsFunc(s.Guards, func(g GuardSetup) bool { return !g.Installed }), ""
}

func isSilenced(s *Snapshot, a Action) (bool, string) {
	return slices.ContainsFunc(s.Acked, func(p Problem) bool { return a.names(p.ID) }), ""
}

func isCleared(s *Snapshot, a Action) (bool, string) {
	return a.Token.Expired || !slices.ContainsFunc(s.Tokens, func(t Token) bool { return t.Standing > 0 && a.names(t.Path) }), ""
}
