package model

import "time"

// Via is the door through which an action came.
type Via string

// The doors.
const (
	ViaConsole Via = "console"
	ViaCLI     Via = "cli"
	ViaKeeper  Via = "keeper"
	ViaGuard   Via = "guard"
	ViaSSH     Via = "ssh"
)

// LogVersion is the version of an Entry.
const LogVersion = 1

// Entry is one line of the audit log.
type Entry struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Action  Verb      `json:"action"`
	Target  string    `json:"target"`
	Name    string    `json:"name,omitempty"`
	By      Via       `json:"by"`
	Outcome Status    `json:"outcome"`
	Code    string    `json:"code"`
	// Caller and CallerName are the session whose hook or tool made the call, if any.
	Caller     string `json:"caller,omitempty"`
	CallerName string `json:"caller_name,omitempty"`
}

// Actor says in words who acted.
func (e Entry) Actor() string {
	if e.Caller == "" {
		return string(e.By)
	}
	return string(e.By) + " in " + e.CallerName
}
