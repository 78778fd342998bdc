package gemini

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"interlock/sources/procs"
)

const (
	// toolVariable is set for the commands of its shell tool, and for nothing else.
	toolVariable = "GEMINI_CLI_IN_SHELL"
	// workerVariable is set by the launcher for the process that does the work.
	workerVariable = "GEMINI_CLI_NO_RELAUNCH"
)

var (
	// runtimes are the names that its processes may have. Newer Nodes name theirs after
	// the main thread.
	runtimes = []string{"node", "nodejs", "MainThread", "node-MainThread", "bun", "gemini"}
	// variables are all that is read of its environment.
	variables = []string{
		"HOME", "TMUX_PANE", workerVariable, "GEMINI_CLI_HOME", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
		"GEMINI_CLI_TRUSTED_FOLDERS_PATH", "GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_RESTRICTED_MODE", "GEMINI_CLI_IDE_SERVER_PORT",
	}
	// toolCommands and toolFlags are the arguments with which it holds no conversation.
	toolCommands = []string{"mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma", "models"}
	toolFlags    = []string{"--version", "-v", "--help", "-h", "--list-sessions", "--list-extensions", "-l", "--delete-session"}
)

// launch is how a process was started. The rest is empty unless isGemini is set.
type launch struct {
	isGemini bool
	// args are those after the program's name.
	args      []string
	dir       string
	variables map[string]string
}

func readLaunch(pid int) launch {
	var system procs.System
	args, isScript := ownArguments(system.Args(pid))
	if args == nil {
		return launch{}
	}
	dirs := system.WorkingDir(pid)
	l := launch{isGemini: true, args: args, dir: cmp.Or(dirs.Real, dirs.Entered), variables: system.Variables(pid, variables...)}
	if !isScript && !l.isWorker() {
		return launch{} // Other programs have that name too.
	}
	return l
}

// ownArguments gives nil unless a command line runs Gemini CLI: as a script, after the
// runtime's own flags, or as a program of its own.
func ownArguments(commandLine []string) (args []string, isScript bool) {
	for i, word := range commandLine {
		name := filepath.Base(word)
		switch {
		case name == "gemini" || name == "gemini.js" || (name == "index.js" && strings.Contains(word, "/@google/gemini-cli/")):
			return append([]string{}, commandLine[i+1:]...), i > 0
		case i > 0 && !strings.HasPrefix(word, "-"):
			return nil, false
		}
	}
	return nil, false
}

func (l launch) isWorker() bool { return l.variables[workerVariable] != "" }

func (l launch) isTool() bool {
	return len(l.args) > 0 && (slices.Contains(toolCommands, l.args[0]) || l.has(toolFlags...))
}

func (l launch) has(flags ...string) bool {
	return slices.ContainsFunc(l.args, func(arg string) bool { return slices.Contains(flags, arg) })
}

// approvalMode is the one that its arguments ask for, or "".
func (l launch) approvalMode() string {
	const flag = "--approval-mode"
	for i, arg := range l.args {
		switch value, joined := strings.CutPrefix(arg, flag+"="); {
		case arg == "--yolo" || arg == "-y":
			return "yolo"
		case joined:
			return value
		case arg == flag && i+1 < len(l.args):
			return l.args[i+1]
		}
	}
	return ""
}

// path is the one that a variable names, or else the default.
func (l launch) path(variable, byDefault string) string {
	path := cmp.Or(l.variables[variable], byDefault)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(l.dir, path)
}

// profile is its folder of settings and state.
func (l launch) profile(home string) string {
	return filepath.Join(l.path("GEMINI_CLI_HOME", home), ".gemini")
}
