// Package core is the fail-closed core. It folds evidence into a Snapshot, and
// checks, applies and audits every Action. It reaches the world only through
// the interfaces that it declares.
package core

import (
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
)

// World is everything that the core may touch.
type World struct {
	Host       string
	Home       string
	ConfigFile string
	ClaudeDirs []string // the profiles that apply without config
	PadDir     string   // pad's registry and the arm files
	PadConfig  string   // the user's pad config
	BootID     string
	PIDDomain  string
	PID        int
	Caller     Caller

	Now func() time.Time
	// Config returns the best settings it can even beside an error.
	Config    func(path string) (config.Config, error)
	Registry  Registry
	Processes Processes
	Arms      ArmStore
	Acks      AckStore
	Log       AuditLog
	Capture   CaptureWorld
	Hooks     HookWorld
	Hosts     Hosts // may be nil
	Tokens    TokenWorld
}

// Caller is where a command was started from.
type Caller struct {
	Socket string // CLAUDE_CODE_MESSAGING_SOCKET
	Cwd    string
	Agent  int // CLAUDE_PID
	Parent int
}

// Registry reads what Claude Code and pad say about sessions. A file that is
// not there gives fs.ErrNotExist; a folder that is not there is empty.
type Registry interface {
	List(dir string) (paths []string, err error)
	Claude(path string) (consent.Registration, error)
	Pad(path string) (consent.Registration, error)
	Switch(path string) consent.Switch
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
