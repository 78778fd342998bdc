package model

import (
	"strings"
	"time"

	"interlock/model/guard"
)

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
	// From is the name that the sender of a refused push has claimed, if any.
	From string `json:"from,omitempty"`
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

// Sender says in words whose push was refused, and is empty for any other entry.
func (e Entry) Sender() string {
	if e.Action != RefusePush || e.Code == CodeHaltTimedOut {
		return ""
	}
	return guard.Push{Route: guard.RouteName(e.Code), From: e.From}.Sender()
}

// Limit says in words which limit has caused a halt and how to go on, and is empty for any other entry.
func (e Entry) Limit() string {
	if e.Action != Halt || !strings.HasPrefix(e.Code, guard.LimitLead) {
		return ""
	}
	return e.Code + ", until `interlock resume`"
}

// CodeHaltTimedOut is that of the refusal of a call which could be held no longer. Any other
// refusal has the route of its push for a code.
const CodeHaltTimedOut = "halt-timed-out"
