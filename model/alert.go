package model

import (
	"slices"
	"time"
)

// AlertOn says what rings the bell and runs on_attention. The zero value is the
// default: problems, and nothing else.
type AlertOn struct {
	// Waiting adds the sessions that need the user.
	Waiting bool
	// NoProblems leaves the problems out.
	NoProblems bool
}

// The codes of the alerts for a session that needs the user. They are no problems:
// they are in no Snapshot, and do not fail a check.
const (
	AlertWaiting  = "waiting"
	AlertAPIError = "api-error"
)

// Alerts lists what is worth an alert in one host's snapshot. Each is to be given once,
// for as long as its ID and its Fingerprint stay the same.
func (on AlertOn) Alerts(s *Snapshot) (alerts []Problem) {
	if !on.NoProblems {
		alerts = slices.Clip(s.Problems)
	}
	if !on.Waiting {
		return alerts
	}
	for i := range s.Sessions {
		row := &s.Sessions[i]
		if need := row.Need(); need.Code != "" {
			alerts = append(alerts, Problem{
				Code: need.Code, ID: need.Code + ":" + row.ID, Message: row.Name + " " + need.Sentence, Area: AreaSessions, Session: row.ID,
				Fingerprint: Digest(row.Identity, row.StatusSince.UTC().Format(time.RFC3339Nano)),
			})
		}
	}
	return alerts
}
