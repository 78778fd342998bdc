package core

import (
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/guard"
)

// GuardWorld is what the guard and halts need beside the agents.
type GuardWorld struct {
	Halts    HaltStore
	Memory   GuardMemory
	Settings SettingsEditor
	Freezer  Freezer
	// Ties and Sightings may be nil. Without Table, a session has only the commands that
	// are below its agent, and no process can be ended.
	Ties      TieStore
	Sightings SightingStore
	Table     ProcessTable
	// Without Heard no bypass is noticed, and without Conversations nothing follows a move.
	Heard         HeardStore
	Conversations ConversationStore
	// Without Held no call can be shown or answered, and without Allowances none can be given.
	Held       HeldStore
	Allowances AllowanceStore
	// IsOlder, if set, reports whether the guard at path knows no limit and no allowance.
	IsOlder func(path string) bool
	// Prepare, if set, makes ahead of need what the stores cannot on a full disk.
	Prepare func()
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
	// ConfigStamp differs after each save of the config, and is "" without one. LoadConfig gives the
	// last good limits beside an error. Without these there is no limit.
	ConfigStamp func() string
	LoadConfig  func() (config.Config, error)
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

// HeardStore keeps the guard's record of the calls of each conversation.
type HeardStore interface {
	Path(conversation string) string
	// Read gives the zero value if the record is missing.
	Read(conversation string) guard.Heard
	Update(conversation string, change func(*guard.Heard)) error
}

// ConversationStore keeps which conversation each process has.
type ConversationStore interface {
	Folder() string
	Path(guard.Owner) string
	List() (paths []string, err error)
	// Read gives nil if there is no file.
	Read(path string) (*guard.Conversation, error)
	Write(guard.Conversation) error
	Remove(path string)
}

// HeldStore keeps a record of each call that waits, and the one answer to it.
type HeldStore interface {
	Folder() string
	// Path is where a record lies once it has that answer.
	Path(guard.HeldRecord, guard.HeldAnswer) string
	List() (paths []string, err error)
	Read(path string) (*guard.HeldRecord, error)
	// Answer fails with fs.ErrNotExist if the call has gone, or has been answered.
	Answer(guard.HeldRecord, guard.HeldAnswer) error
	// Sweep removes the records of one pid domain whose guard no longer runs.
	Sweep(domain string, runs func(guard.Process) bool) (removed int)

	Publish(guard.HeldRecord) error
	// AnswerTo gives "" if the record is gone or damaged.
	AnswerTo(guard.HeldRecord) guard.HeldAnswer
	Withdraw(guard.HeldRecord)
}

// AllowanceStore keeps what each session has been allowed.
type AllowanceStore interface {
	Folder() string
	Path(guard.Owner) string
	List() (paths []string, err error)
	// Read gives nil if there is no file.
	Read(path string) (*model.Grants, error)
	Write(model.Grants) error
	Remove(path string) error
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

// ProcessTable tells what ties processes to sessions, and ends them. Like a Freezer, it signals
// a process only if it is the very one that is named, and succeeds if that has ended.
type ProcessTable interface {
	// List gives the running processes of every user.
	List() ([]consent.Process, error)
	Children(pid int) []consent.Process
	// IsOwn reports whether a process is the user's, and SharesPIDs whether a pid means the
	// same to it as to this process.
	IsOwn(pid int) bool
	SharesPIDs(pid int) bool
	// Variables gives those of the named variables that a process was started with, or nil
	// if its environment cannot be read.
	Variables(pid int, names ...string) map[string]string
	Args(pid int) []string
	StartTime(consent.Process) time.Time
	// Ports gives the TCP ports that each of the processes listens on.
	Ports(pids []int) map[int][]int

	// Terminate asks a process to end, even if it is stopped. Kill forces it to.
	Terminate(guard.Process) error
	Kill(guard.Process) error
	// AwaitEnd returns when all the processes have ended, or after the time-out.
	AwaitEnd(processes []guard.Process, timeout time.Duration)
}

// SightingStore keeps which processes were seen to belong to which agent.
type SightingStore interface {
	Path() string
	Read() ([]guard.Sighting, error)
	Update(change func([]guard.Sighting) []guard.Sighting) error
}
