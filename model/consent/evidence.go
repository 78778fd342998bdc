package consent

import (
	"slices"
	"strings"
)

// Node is what lies at a socket's path.
type Node int

// The kinds of node. The zero value proves nothing.
const (
	NodeUnknown   Node = iota // stat was refused
	NodeGone                  // nothing is there
	NodeOther                 // not a socket
	NodeUnprobed              // a socket that we may not probe
	NodeDeaf                  // a socket with no listener
	NodeListening             // a socket with a listener
)

// Socket is one look at a socket's path.
type Socket struct {
	Node     Node
	Ino, Dev uint64
	Mtime    int64
}

// Exists reports whether there is a node whose identity can be recorded.
func (s Socket) Exists() bool { return s.Node > NodeGone }

// Life is the state of a pid.
type Life int

// The states of a pid. The zero value proves nothing.
const (
	LifeUnknown Life = iota
	LifeGone
	LifeZombie
	LifeRunning
)

// Process is one look at a pid.
type Process struct {
	PID, Parent, Group int
	Life               Life
	Name               string
	Start              string // with the pid, identifies the process within one boot
	// StartedAt is in seconds since 1970. It is set only where Start is not: on macOS.
	StartedAt int64
	// Stopped is set while a signal or a debugger keeps it from running.
	Stopped bool
	// Leader is the pid of the process that leads its session in the kernel's sense, and
	// HasTerminal is set if that session has a terminal.
	Leader      int
	HasTerminal bool
}

// AnyVersion stands in a list of names for each that is a version, such as 2.1.358.
const AnyVersion = "N.N.N"

// IsVersion reports whether a process's name is one that AnyVersion stands for.
func IsVersion(name string) bool {
	return strings.Trim(name, "0123456789.") == "" && strings.Count(name, ".") == 2
}

// HasName reports whether its name, which the kernel may have cut short, is in names.
func (p Process) HasName(names []string) bool {
	const shortestCut = 15
	isCut, undotted := len(p.Name) >= shortestCut, strings.TrimLeft(p.Name, ".")
	return slices.ContainsFunc(names, func(name string) bool {
		if undotted != p.Name && name != p.Name { // NixOS runs a program that it has wrapped as .NAME-wrapped.
			return strings.HasPrefix(undotted, name+"-wrapped") || (isCut && (strings.HasPrefix(name+"-wrapped", undotted) || strings.HasPrefix(name, p.Name)))
		}
		return name == p.Name || (name == AnyVersion && IsVersion(p.Name)) || (isCut && strings.HasPrefix(name, p.Name))
	})
}

// WorkingDir is a process's directory, by its real path and by the path along
// which it was entered, which may lead through links. Either is "" if unknown.
type WorkingDir struct{ Real, Entered string }

// AutoArm is how pad's push.auto_arm resolves for a directory.
type AutoArm struct {
	On     bool
	File   string // the file that decided, if any
	Vetoed bool   // the project asks for it and the user's pad config refuses
	Fault  string // why File could not be read, which means off
	// Unsure is set when File is beyond our limits, so pad may read it as on.
	Unsure bool
	// Overdue is set when File has not answered, so auto_arm may be on or off.
	Overdue bool
}

// Evidence is all that is known of one session.
type Evidence struct {
	Headless bool
	File     File
	Socket   Socket  // socket-keyed: the node as it is now
	Bound    Process // headless: the process that File names
	// Agent is what is known of the agent's own process: from its
	// registry, or because it is the one asking. Empty when nothing is.
	Agent Reason
	// Foreign is set when the session or its file belongs to another pid domain.
	Foreign bool
	// OtherNamespace is set when File was written where other sockets, or other pids, can be seen.
	OtherNamespace bool
	// Rebooted is set when File was written before this boot.
	Rebooted bool
	// ThreadEnded is set when File is bound to a thread that has ended, though its
	// process may run on.
	ThreadEnded bool
	// Occupied is set when a registered session lives in a headless key's directory.
	Occupied bool
	// InheritsDisarm is set when it has no file, and its conversation has come from a disarmed process.
	InheritsDisarm bool
	Auto           AutoArm
	// Lockdown is set while the operator has forbidden all arming.
	Lockdown bool
}

// SaysNo reports whether the file is a disarm, or may be one.
func (f File) SaysNo() bool {
	return f.State == FileUnreadable || (f.State == FileValid && f.Record.Disarmed)
}
