package tui

import (
	"fmt"
	"slices"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/model/guard"
)

// effect is how the things stand that a request was about.
type effect struct {
	// holds is set while they are as the request asked.
	holds bool
	// details stands for whatever else its report may speak of.
	details string
	// causes stand for what its report may have warned of.
	causes []string
}

// stillShows reports whether a report that agreed with earlier is still true. A further
// cause for a warning does not make that warning false.
func (e effect) stillShows(earlier effect) bool {
	gone := func(cause string) bool { return !slices.Contains(e.causes, cause) }
	return e.holds == earlier.holds && e.details == earlier.details && !slices.ContainsFunc(earlier.causes, gone)
}

func effectOf(r *request, s scene) effect {
	all := effect{holds: true}
	for _, a := range r.parts {
		h := s.hostNamed(a.Host)
		e := effectOn(&h.snap, a)
		all.holds = all.holds && e.holds && !h.old()
		all.details += e.details
		if len(r.result.Warnings) > 0 && (a.All || a.Verb == model.Lockdown) {
			all.causes = append(all.causes, causesOfWarnings(&h.snap)...)
		}
	}
	return all
}

// causesOfWarnings lists what an action on all sessions may warn of.
func causesOfWarnings(snap *model.Snapshot) (causes []string) {
	for i := range snap.Sessions {
		if s := &snap.Sessions[i]; s.Lives && s.Guard != guard.On {
			causes = append(causes, fmt.Sprintln(snap.Host, s.ID, s.Guard))
		}
	}
	if snap.Capture.Keeper.State == model.KeeperNone {
		causes = append(causes, snap.Host+" has no keeper")
	}
	return causes
}

func effectOn(snap *model.Snapshot, a model.Action) effect {
	g := &snap.Capture
	hold := gate.Manual
	if a.Capture.Privacy {
		hold = gate.Privacy
	}
	switch a.Verb {
	case model.Lockdown, model.ReleaseLockdown:
		return effect{holds: g.Blocked(gate.Lockdown) == (a.Verb == model.Lockdown)}
	case model.Pause:
		return effect{holds: g.Blocked(hold), details: fmt.Sprint(len(g.Recorders))}
	case model.Resume:
		if a.Capture.AckLock {
			return effect{holds: !g.Latched, details: fmt.Sprint(g.BlockedBy)}
		}
		return effect{holds: !g.Blocked(hold), details: fmt.Sprint(g.BlockedBy)}
	case model.InstallGuard:
		return effect{holds: !slices.ContainsFunc(snap.Guards, func(g model.GuardSetup) bool { return !g.Installed })}
	case model.Acknowledge:
		return effect{holds: slices.ContainsFunc(snap.Acked, func(p model.Problem) bool { return isTarget(a, p.ID) })}
	case model.TokenClear:
		return effect{holds: a.Token.Expired || !slices.ContainsFunc(snap.Tokens, func(t model.Token) bool {
			return t.Standing > 0 && isTarget(a, t.Target().Name)
		})}
	}
	return effectOnSessions(snap.Sessions, a)
}

func effectOnSessions(sessions []model.Session, a model.Action) effect {
	e, found := effect{holds: true}, 0
	for i := range sessions {
		s := &sessions[i]
		if !a.All && !isTarget(a, s.ID) {
			continue
		}
		found++
		switch a.Verb {
		case model.Arm:
			e.holds = e.holds && s.Armed
		case model.Disarm:
			e.holds = e.holds && !s.Armed && (a.All || s.Consent == consent.Disarmed || !s.Lives)
		case model.Reset:
			e.holds = e.holds && s.File == ""
		case model.Halt, model.Unhalt:
			e.holds = e.holds && (!s.Lives || s.HaltedByName == (a.Verb == model.Halt))
		default:
			continue // What has been cleaned up stays so.
		}
		if !a.All {
			e.details += fmt.Sprintln(s.Lives, s.Guard, s.Armed)
		}
	}
	if found < len(a.Targets) && (a.Verb == model.Arm || a.Verb == model.Halt) {
		e.holds = false
	}
	return e
}

func isTarget(a model.Action, name string) bool {
	return slices.ContainsFunc(a.Targets, func(t model.Target) bool { return t.Name == name })
}
