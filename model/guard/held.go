package guard

import "time"

// HeldCall is a tool call that waits in the guard.
type HeldCall struct {
	// ID and Tool are empty for a call that its guard has not described, which cannot be answered.
	ID    string    `json:"id"`
	Tool  string    `json:"tool"`
	Since time.Time `json:"since,omitzero"`
	// Command is its command or path. It is part of the conversation, so only the console gets it.
	Command string `json:"-"`
}

// HeldRecord is what a waiting guard says of its call.
type HeldRecord struct {
	Owner Owner   `json:"owner"`
	Guard Process `json:"guard"`
	HeldCall
	// Input stands for Command, which a HeldCall leaves out of all JSON.
	Input string `json:"input"`
}

// HeldAnswer is what the operator has said to a held call.
type HeldAnswer string

// The answers. Unanswered is also the state of a record that waits.
const (
	Unanswered HeldAnswer = "wait"
	Stepped    HeldAnswer = "step"
	Denied     HeldAnswer = "deny"
)
