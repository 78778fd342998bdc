package core

import (
	"time"

	"interlock/model/consent"
)

// Agent is one kind of coding agent. It alone knows that agent's files. It reads
// them only through its scope's cache, which gives each read a deadline and has
// the file watched. Its methods may be called from several goroutines at once.
//
// The interfaces below, and Guardable, are for what an agent can do beyond that.
type Agent interface {
	// Name is the "agent" of its sessions in the JSON.
	Name() string
	// Sessions lists its sessions. The core judges which of them still live. An
	// entry is never changed: one that differs from the last call's is a new value.
	Sessions(*Scope) []*consent.Registration
}

// Describer is an agent that can say more of a session than its entry holds. It is
// asked only for what is shown, so an action never waits for it.
type Describer interface {
	Activity(*Scope, *consent.Registration) Activity
}

// Activity is what a live session is doing. Its text is foreign and not yet cleaned.
// The fields are those of a model.Session.
type Activity struct {
	// Status is "busy", "idle" or "waiting", or empty if that is unknown.
	Status, WaitingFor string
	Since, LastActive  time.Time
	APIError           bool
	Tool, Command      string
	ModeAt             time.Time
	Mode, Model        string
	SkipsApprovals     bool
	Version, Tmux      string
	TerminalPID        int
	Detached, MayWait  bool
	// Branch is the one that the agent has recorded. It is shown only where the
	// session's directory does not say.
	Branch string
	// Unknown has a sentence for each thing that cannot be told.
	Unknown []string
}

// ProcessSeeker is an agent that finds its sessions among the running processes.
type ProcessSeeker interface {
	// Programs gives the names that its processes may have, and the folders that change
	// when one is launched. Scope.Processes then has those processes.
	Programs() (names, launchDirs []string)
}

// CallerRecogniser is an agent whose tools do not name their session in the
// variables that World.Caller is made from.
type CallerRecogniser interface {
	// CallingSession is the session whose tool has started this process, or nil.
	CallingSession(*Scope) *consent.Registration
}

// HookFinder is an agent that runs hooks.
type HookFinder interface {
	SessionHooks(*Scope, *consent.Registration) SessionHooks
	// ProjectHooks gives the hooks that a new session in dir would have, once for
	// each of the agent's profiles.
	ProjectHooks(scope *Scope, dir string) []Declarations
}

// CallerFinder is an agent that can find one session without listing them all,
// which matters because hooks ask often.
type CallerFinder interface {
	// CallerEntries gives the sessions that may own the socket. pids are hints.
	CallerEntries(scope *Scope, socket string, pids []int) []*consent.Registration
}

// ProcessExplainer is an agent whose program also runs without a session.
type ProcessExplainer interface {
	// IsNoSession is asked about a process that has an agent's name and is in no
	// registry. In doubt it says no.
	IsNoSession(*Scope, consent.Process) bool
}

// Pad is the tool whose arm files hold the consent of every agent's sessions.
type Pad interface {
	// Sessions lists its own registry, whose entries have no pid.
	Sessions(*Scope) []*consent.Registration
	AutoArm(scope *Scope, dir string) consent.AutoArm
	// Configured reports whether the user has settings for it.
	Configured(*Scope) bool
}
