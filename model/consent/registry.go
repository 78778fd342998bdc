package consent

import (
	"path/filepath"
	"strconv"
)

// Registration is an agent's entry in its own registry or in pad's. Its
// text is foreign and not yet cleaned.
type Registration struct {
	// PID is 0 in pad's registry, which records only a short-lived command.
	PID        int
	ProcStart  string
	PIDDomain  string
	Socket     string
	Cwd        string
	Name       string
	SessionID  string
	Status     string
	WaitingFor string
	Tmux       string
	Version    string
	StartedAt  int64 // epoch ms
	PromptedAt int64 // epoch ms; 0 before the first prompt
	StatusAt   int64 // epoch ms; when Status began, or 0
	WrittenAt  int64 // epoch ms; when the entry's file was last written
	// Spare marks a process that was started ahead of need, and has no task yet.
	Spare bool
	// Background is set while an idle session has a command or a monitor running.
	Background bool
	// Job is the id by which the agent's daemon knows a session that it keeps running.
	Job string
	// ParkedJob is set once its conversation has moved to that job, and this process only shows it.
	ParkedJob string
	// RemoteControlled is set while it can be driven from another device.
	RemoteControlled bool
	// Thread is set for a session that may share its process with others. SessionID
	// then tells it from those, and Path is a file that is there for as long as it lives.
	Thread bool
	// Transcript is the path of the conversation's record, where the agent has found it.
	Transcript string

	Path    string // of the registry file
	Profile string // the agent's config folder; empty for pad's registry
	Stamp   string // pad's only: differs between any two writes of the file
	// MountNamespace is that in which newer pad has seen Socket, or 0.
	MountNamespace uint64
}

// ThreadMark tells a thread from every other, and from a later resumption of itself.
func (r *Registration) ThreadMark() string {
	return r.SessionID + "@" + strconv.FormatInt(r.StartedAt, 10)
}

// Switch is push.auto_arm as one of pad's TOML files sets it.
type Switch struct {
	Exists  bool
	Set, On bool
	Fault   string
	// TooLarge is set when the file is too large or too deeply nested for us.
	TooLarge bool
	// Overdue is set when the read has not ended, so that nothing else is known.
	Overdue bool
}

// ResolveAutoArm combines the nearest .pad.toml with the user's pad config.
// Only the project can turn auto_arm on, and the user can only refuse.
func ResolveAutoArm(project Switch, projectFile string, user Switch, userFile string) AutoArm {
	switch {
	case project.Overdue:
		return AutoArm{File: projectFile, Overdue: true}
	case !project.Exists:
		return AutoArm{}
	case project.Fault != "":
		return AutoArm{File: projectFile, Fault: project.Fault, Unsure: project.TooLarge}
	case !project.On:
		return AutoArm{File: projectFile}
	case user.Overdue:
		return AutoArm{File: userFile, Overdue: true}
	case user.Fault != "":
		return AutoArm{File: userFile, Fault: user.Fault, Unsure: user.TooLarge}
	case user.Set && !user.On:
		return AutoArm{File: userFile, Vetoed: true}
	}
	return AutoArm{File: projectFile, On: true}
}

// ProjectFile is the name of the file in which a project turns auto_arm on.
const ProjectFile = ".pad.toml"

// FindAutoArm resolves auto_arm for dir, by the nearest ProjectFile at or above it.
func FindAutoArm(dir, userFile string, read func(path string) Switch) AutoArm {
	for filepath.IsAbs(dir) {
		path := filepath.Join(dir, ProjectFile)
		if project := read(path); project.Exists || project.Overdue {
			return ResolveAutoArm(project, path, read(userFile), userFile)
		}
		if dir == "/" {
			break
		}
		dir = filepath.Dir(dir)
	}
	return AutoArm{}
}
