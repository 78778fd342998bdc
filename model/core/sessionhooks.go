package core

import (
	"time"

	"interlock/model/verdict"
)

// Declarations is what an agent's settings say about hooks.
type Declarations struct {
	Declared []verdict.Declared
	// Faults are the findings on whole files.
	Faults []verdict.Finding
	// Saved is when one of the files was last saved.
	Saved time.Time
}

// SessionHooks is what an agent knows of the hooks of one session.
type SessionHooks struct {
	Declarations
	// Ledger is what the transcript records, or nil if there is none. While
	// Behind is set, more of it is still being read.
	Ledger *verdict.Ledger
	Behind bool
	// Rules are how the agent runs and records hooks. The zero value assumes nothing.
	Rules verdict.HookRules
	// Habits is read in place of Rules for a released kind of agent: see released.go.
	Habits verdict.Habits
}
