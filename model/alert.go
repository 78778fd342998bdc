package model

import (
	"cmp"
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
		if row := &s.Sessions[i]; row.NeedsYou() {
			alerts = append(alerts, row.alert())
		}
	}
	return alerts
}

// alert names the tool at most, since its command must not leave the console.
func (s *Session) alert() Problem {
	code, message := AlertAPIError, s.Name+" has stopped on an API error."
	switch {
	case s.Waiting() && s.Tool != "":
		code, message = AlertWaiting, s.Name+" asks to use "+s.Tool+"."
	case s.Waiting():
		code, message = AlertWaiting, s.Name+" waits for you: "+cmp.Or(s.WaitingFor, "it has a question")+"."
	}
	return Problem{
		Code: code, ID: code + ":" + s.ID, Message: message, Area: AreaSessions, Session: s.ID,
		Fingerprint: Digest(s.Identity, s.StatusSince.UTC().Format(time.RFC3339Nano)),
	}
}
