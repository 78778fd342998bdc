package core

import (
	"interlock/model/consent"
	"interlock/model/guard"
)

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

	// The rest is needed only by Core.Guard and Core.Tie.

	// Remember changes the guard's memory of a session, under a lock.
	Remember func(owner guard.Owner, change func(*guard.Memory)) error
	// ForgetOwners drops the memory of the sessions and threads that are not to be kept.
	ForgetOwners func(domain string, keep func(pid int, thread string) bool)
	// UpdateTie changes the owner's tie. Beside a new one, those go whose process has ended.
	UpdateTie func(owner guard.Owner, change func(*guard.Tie), lives func(guard.Process) bool) error
	// HookRunner is the nearest process above this one that is no shell.
	HookRunner func() consent.Process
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
