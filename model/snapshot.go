// Package model holds what passes between interlock's parts: the Snapshot that
// comes out of the core and the Action that goes in. It is pure: no I/O and no
// wall clock, here or in any package below. Every string in a Snapshot or a
// Result has been through text.Clean.
package model

// Schema is the version of the Snapshot's JSON. Fields are only ever added.
const Schema = 1

// Snapshot is everything that interlock knows at one moment. It holds no
// clock reading, so two snapshots differ only if something happened.
type Snapshot struct {
	Schema   int       `json:"schema"`
	Host     string    `json:"host"`
	Home     string    `json:"home"`
	Sessions []Session `json:"sessions"`
	// Leftovers are the processes that ended sessions have left.
	Leftovers []Process `json:"leftovers"`
	Capture   Capture   `json:"capture"`
	Hooks     []Hook    `json:"hooks"`
	Tokens    []Token   `json:"tokens"`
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
	// Bell, Notify and OnAttention are how to alert the operator, and AlertOn is about what.
	AlertOn     AlertOn  `json:"-"`
	Bell        bool     `json:"-"`
	Notify      bool     `json:"-"`
	OnAttention []string `json:"-"`
	// Agents are the kinds of agent that this interlock knows.
	Agents []AgentName `json:"-"`
	// Log is the end of the audit log, oldest first. Only the console gets it.
	Log []Entry `json:"log,omitempty"`
}

// AgentName is what one kind of agent is called.
type AgentName struct {
	// Name is as in Session.Agent, Title is the product's name, and Command starts it.
	Name, Title, Command string
}
