package core

import (
	"interlock/model/consent"
	"interlock/model/guard"
)

// Guardable is an agent that can be pushed to, and that can run the guard.
type Guardable interface {
	// Inbound gives a session's routes, but for pad's, as if there were no guard.
	// Without withTranscript it leaves out what only a transcript shows, which may be long.
	Inbound(scope *Scope, session *consent.Registration, withTranscript bool) Inbound
	SessionGuard(*Scope, *consent.Registration) guard.Declaration
	// GuardSetups has one entry for each of the agent's profiles that is set up.
	GuardSetups(*Scope) []guard.Declaration
	// DefaultGuardFile is where the guard goes if the agent is named and none is set up.
	DefaultGuardFile() string
	// WithGuard and WithoutGuard change the content of a settings file. nil is no file.
	WithGuard(content []byte, binary string) ([]byte, error)
	WithoutGuard(content []byte) ([]byte, error)
	// IsCommand reports whether a child of the agent runs a tool's command, and so is
	// no hook and no MCP server.
	IsCommand(agent, child consent.Process) bool
}

// ThreadHost is a Guardable agent that runs many sessions in one process.
type ThreadHost interface {
	// ThreadOf gives the id of the session whose tool has started a command.
	ThreadOf(command consent.Process) string
}

// LateGuard is a Guardable agent whose running sessions do not simply take the guard up.
type LateGuard interface {
	// AfterInstall says what the person must still do.
	AfterInstall() string
}

// Inbound is what an agent knows of the pushes to one session.
type Inbound struct {
	Routes guard.Routes
	// LastPush is the latest that reached the model, or the zero value.
	LastPush guard.Push
}

// GuardWorld is what the guard and halts need beside the agents.
type GuardWorld struct {
	Halts    HaltStore
	Memory   GuardMemory
	Settings SettingsEditor
	Freezer  Freezer
	// Ties may be nil.
	Ties TieStore
	// Binary gives this program's absolute path, and a warning if `interlock` on
	// PATH is another.
	Binary func() (path, warning string, err error)
	// Probe says why the program at path cannot serve as the guard.
	Probe func(path string) error
}

// HaltStore keeps the halts, and the records of frozen commands.
type HaltStore interface {
	Folder() string
	Path(guard.Owner) string
	FrozenPath(guard.Owner) string
	// PIDs lists the pids of one domain that have either.
	PIDs(domain string) ([]int, error)
	// Threads lists the ids of the threads that have either.
	Threads() ([]string, error)
	// Lock waits at most 2 s. unlock may be called even after an error.
	Lock() (unlock func(), err error)

	// Read gives nil only with proof that there is no halt under the owner's pid.
	Read(guard.Owner) *guard.Halt
	Write(guard.Halt) error
	Remove(guard.Owner) error

	ReadFrozen(guard.Owner) (*guard.Frozen, error)
	WriteFrozen(guard.Frozen) error
	RemoveFrozen(guard.Owner) error
}

// GuardMemory reads what the guard's hook keeps of each session.
type GuardMemory interface {
	Path(guard.Owner) string
	// Read gives nil unless the guard has run in that session.
	Read(guard.Owner) *guard.Memory
	// Forget drops the sessions of one pid domain that are not to be kept.
	Forget(domain string, keep func(pid int) bool)
}

// TieStore reads which conversation each process of an agent without a registry is in.
type TieStore interface {
	Folder() string
	// List gives the paths of the ties of one pid domain.
	List(domain string) ([]string, error)
	Read(path string) (*guard.Tie, error)
}

// SettingsEditor changes an agent's settings file without losing another's edit.
type SettingsEditor interface {
	Edit(path string, dryRun bool, change func(old []byte) ([]byte, error)) (changed bool, err error)
}

// Freezer stops processes and lets them go on. It signals a process only if it is
// the very one that is named, and succeeds if that has ended.
type Freezer interface {
	// All lists the user's running processes.
	All() ([]consent.Process, error)
	Stop(guard.Process) error
	Continue(guard.Process) error
}
