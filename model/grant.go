package model

import (
	"time"

	"interlock/model/gate"
	"interlock/model/guard"
)

// Grant is an allowance as it is stored.
type Grant struct {
	guard.Allowance
	// Term says when it was given, and for how long, on a clock that cannot be set.
	Term gate.Hold `json:"term"`
	// ArmFile is the version that the session's arm file had then. Any other disarm ends it.
	ArmFile string `json:"arm_file,omitempty"`
	// Caller and CallerName are the session whose command has given it, if one did.
	Caller     string `json:"caller,omitempty"`
	CallerName string `json:"caller_name,omitempty"`
}

// Left is how long it has still to run. A term that cannot be trusted is over.
func (g Grant) Left(now gate.Moment) time.Duration {
	switch term := g.Term; {
	case term.Since.IsZero():
		return 0
	case term.For == 0 && g.Until.IsZero() && len(g.Routes)+len(g.From) > 0:
		return gate.Forever
	case term.For <= 0 || term.Boot != now.Boot || term.From < 0 || term.From > now.Uptime:
		return 0
	}
	return g.Term.Left(now)
}

// Grants are those that one session has been given. Some may have run out.
type Grants struct {
	Owner guard.Owner `json:"owner"`
	All   []Grant     `json:"all"`
}
