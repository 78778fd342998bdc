package consent

// Registration is an agent's entry in Claude Code's registry or in pad's. Its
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

	Path    string // of the registry file
	Profile string // Claude Code's config folder; empty for pad's registry
	Stamp   string // pad's only: differs between any two writes of the file
}

// Switch is push.auto_arm as one of pad's TOML files sets it.
type Switch struct {
	Exists   bool
	Set, On  bool
	Fault    string
	TooLarge bool
}

// ResolveAutoArm combines the nearest .pad.toml with the user's pad config.
// Only the project can turn auto_arm on, and the user can only refuse.
func ResolveAutoArm(project Switch, projectFile string, user Switch, userFile string) AutoArm {
	switch {
	case !project.Exists:
		return AutoArm{}
	case project.Fault != "":
		return AutoArm{File: projectFile, Fault: project.Fault, Unsure: project.TooLarge}
	case !project.On:
		return AutoArm{File: projectFile}
	case user.Fault != "":
		return AutoArm{File: userFile, Fault: user.Fault, Unsure: user.TooLarge}
	case user.Set && !user.On:
		return AutoArm{File: userFile, Vetoed: true}
	}
	return AutoArm{File: projectFile, On: true}
}
