package guard

import "time"

// Conversation records which conversation a process has. It is all that links the halt and
// the disarm of that process to the one that its agent moves the conversation to.
type Conversation struct {
	Agent string `json:"agent"`
	Owner Owner  `json:"owner"`
	// ID, Dir, Profile, Socket and Job are those of its entry in the registry.
	ID      string `json:"id"`
	Dir     string `json:"dir"`
	Profile string `json:"profile"`
	Socket  string `json:"socket,omitempty"`
	Job     string `json:"job,omitempty"`
	// Since is the earliest time at which this process can have passed the conversation on.
	Since time.Time `json:"since"`
	// Disarmed stands in for a disarm whose file has been reaped.
	Disarmed bool `json:"disarmed,omitempty"`
	// ForkedFrom is the halted thread whose halt this one has been given.
	ForkedFrom string `json:"forked_from,omitempty"`
}

// Move is where an agent has moved a conversation. The zero value is nowhere.
type Move struct {
	// Conversation is its id there, if that is known, and Job the background job that has it.
	Conversation, Job string
	JobExists         bool
}
