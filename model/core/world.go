// Package core is the fail-closed core. It folds evidence into a Snapshot, and
// checks, applies and audits every Action. It reaches the world only through
// the interfaces that it declares.
package core

import (
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/evidence"
)

// World is everything that the core may touch.
type World struct {
	Host       string
	Home       string
	ConfigFile string
	PadDir     string // the folder of the arm files
	BootID     string
	PIDDomain  string
	// OtherPIDDomain, if set, is another name for PIDDomain.
	OtherPIDDomain string
	PID            int
	Caller         Caller

	Drivers []Driver
	Pad     Pad

	Now func() time.Time
	// Config returns the best settings it can even beside an error.
	Config    func(path string) (config.Config, error)
	Processes Processes
	Arms      ArmStore
	Acks      AckStore
	Log       AuditLog
	Capture   CaptureWorld
	Hooks     HookWorld
	Tokens    TokenWorld

	// The rest may be left out.

	// Probes says which facts about processes the system can be believed on.
	Probes func() []model.Probe
	// Namespaces gives those of this process.
	Namespaces func() consent.Namespaces
	Chats      ChatStore
	Hosts      Hosts
	Debts      DebtStore
	Grants     GrantStore
	// Guard is nil in a world without the guard and without halts.
	Guard *GuardWorld
	// Reads gives every read its deadline.
	Reads *evidence.Reads
	// LastGoodConfig stands in while the config's file does not answer.
	LastGoodConfig func() config.Config
	WorkingDir     func(pid int) consent.WorkingDir
	// Branch gives the git branch of a directory, and Repository the one that it lies in a worktree of. Each may give "".
	Branch, Repository func(cache *evidence.Cache, dir string) string
	// CheckState says why it cannot be seen whether there is a lockdown or a halt.
	CheckState func() error
	// RealPath resolves the links in a path.
	RealPath func(path string) (string, error)

	// The rest are earlier ways to describe the agents and pad. New code sets Drivers and Pad.

	Agents     []Agent
	ClaudeDirs []string
	PadConfig  string
	Registry   Registry
}

// agents has every agent of a World, whichever way it was described.
func (w World) agents() (agents []*agent) {
	if w.Agents == nil && w.Registry != nil {
		return []*agent{adapt(releasedClaude{w})}
	}
	for _, d := range w.Drivers {
		agents = append(agents, checked(d))
	}
	for _, old := range w.Agents {
		agents = append(agents, adapt(old))
	}
	return agents
}

// withDefaults fills in what a World may leave out.
func (w World) withDefaults() World {
	if w.Pad == nil {
		w.Pad = releasedPad{w}
	}
	if w.Reads == nil {
		w.Reads = &evidence.Reads{}
	}
	if w.CheckState == nil {
		w.CheckState = func() error { return nil }
	}
	if w.LastGoodConfig == nil {
		w.LastGoodConfig = config.Default
	}
	if w.WorkingDir == nil || w.RealPath == nil {
		w.WorkingDir = func(int) consent.WorkingDir { return consent.WorkingDir{} }
	}
	return w
}

// Caller is where a command was started from.
type Caller struct {
	// Socket and Agent are the messaging socket and the pid of the agent whose
	// hook or tool started it, if any.
	Socket string
	Cwd    string
	Agent  int
	Parent int
	// AgentVariable is where the environment has named Agent.
	AgentVariable string
}

// Pad is the tool whose arm files hold the consent of every agent's sessions.
type Pad interface {
	// Sessions lists its own registry, whose entries have no pid.
	Sessions(*Scope) []*consent.Registration
	AutoArm(scope *Scope, dir string) consent.AutoArm
	// Configured reports whether the user has settings for it.
	Configured(*Scope) bool
}

// Processes looks at processes and their sockets.
type Processes interface {
	Process(pid int) consent.Process
	Socket(path string) consent.Socket
	// Named returns the user's running processes that have one of the names.
	Named(names []string) ([]consent.Process, error)
}

// ArmStore keeps the arm files. Its methods that take what was seen change
// nothing, and return consent.ErrChanged, if the file has been written since.
type ArmStore interface {
	Path(consent.Key) string
	Keys() ([]consent.Key, error)
	Read(consent.Key) consent.File
	// Lock waits at most 2 s. unlock may be called even after an error.
	Lock() (unlock func(), err error)

	Replace(key consent.Key, seen consent.File, with consent.Record) error
	Amend(key consent.Key, seen consent.File, with consent.Record) error
	Remove(key consent.Key, seen consent.File) error
	// Force writes whatever is there now, in place if it cannot be replaced.
	Force(key consent.Key, with consent.Record) error
	// Blank leaves a zero-byte file, which every reader takes as not armed.
	Blank(consent.Key) error

	// Litter lists the temporary files that crashed writers left.
	Litter(now time.Time) ([]string, error)
	// Discard removes litter, or with its stamp, a file of pad's registry.
	Discard(path, stamp string) error
}

// ChatStore reads pad's consents to chat messages. ArmStore.Discard removes them.
type ChatStore interface {
	ChatPath(consent.Key) string
	ChatKeys() ([]consent.Key, error)
	ReadChat(consent.Key) consent.File
}

// AckStore keeps the acknowledged problems.
type AckStore interface {
	Path() string
	Read() ([]model.Ack, error)
	Update(change func([]model.Ack) []model.Ack) error
}

// AuditLog records every action.
type AuditLog interface {
	Path() string
	Append([]model.Entry) error
	Tail(n int) ([]model.Entry, error)
}

// Watcher tells when something on a Watchlist changes.
type Watcher interface {
	// Watch replaces the list. After an error some of it goes unwatched.
	Watch(model.Watchlist) error
	Ready() <-chan struct{}
	Take() model.Changes
	// Wake makes it Ready though nothing on the list has changed.
	Wake()
}
