package tui

import (
	"fmt"
	"slices"

	"interlock/model"
	"interlock/model/guard"
)

// effect is the present state of what a request was about.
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
		holds, details := a.InEffect(&h.snap)
		all.holds = all.holds && holds && !h.old()
		all.details += details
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
