// Package model holds what passes between interlock's parts: the Snapshot that
// comes out of the core and the Action that goes in. It is pure: no I/O and no
// wall clock, here or in any package below. Every string in a Snapshot or a
// Result has been through text.Clean.
package model

import "interlock/model/guard"

// Schema is the version of the Snapshot's JSON. Fields are only ever added.
const Schema = 1

// Snapshot is everything that interlock knows at one moment. It holds no
// clock reading, so two snapshots differ only if something happened.
type Snapshot struct {
	Schema   int       `json:"schema"`
	Host     string    `json:"host"`
	Home     string    `json:"home"`
	Sessions []Session `json:"sessions"`
	Capture  Capture   `json:"capture"`
	Hooks    []Hook    `json:"hooks"`
	Tokens   []Token   `json:"tokens"`
	// TokenFolders are the folders that Tokens lie in.
	TokenFolders []TokenFolder `json:"token_folders"`
	// Problems need attention. Acked ones would, had they not been silenced.
	Problems []Problem `json:"problems"`
	Acked    []Problem `json:"acked"`
	Hosts    []Host    `json:"hosts"`
	// Searched are the folders in which sessions were looked for.
	Searched []string `json:"searched"`
	// Guards has the guard in each settings file that could declare it.
	Guards []GuardSetup `json:"guards"`
	// PadInUse is false when nothing suggests that pad is used.
	PadInUse bool `json:"pad_in_use"`
	ReadOnly bool `json:"read_only,omitempty"`
	Demo     bool `json:"demo,omitempty"`
	// Bell and OnAttention are how to alert the operator, and AlertOn is about what.
	AlertOn     AlertOn  `json:"-"`
	Bell        bool     `json:"-"`
	OnAttention []string `json:"-"`
	// Log is the end of the audit log, oldest first. Only the console gets it.
	Log []Entry `json:"log,omitempty"`
}

// Totals are the counts of the header.
type Totals struct {
	Live, Armed, Waiting, Stale, Ended int
	// Exposed are not armed, and yet may be pushed to. Halting have a halt that is pending.
	Exposed, Halted, Halting int
}

// Totals counts the sessions.
func (s Snapshot) Totals() Totals {
	var t Totals
	count := func(n *int, yes bool) {
		if yes {
			*n++
		}
	}
	for i := range s.Sessions {
		row := &s.Sessions[i]
		count(&t.Live, row.Lives)
		count(&t.Armed, row.Armed)
		count(&t.Waiting, row.Waiting())
		count(&t.Stale, row.Stale)
		count(&t.Ended, row.Ended())
		count(&t.Exposed, row.Exposed())
		count(&t.Halted, row.Halt == guard.Halted)
		count(&t.Halting, row.Halt == guard.Pending)
	}
	return t
}
