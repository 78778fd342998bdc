package gemini

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"interlock/model/core"
	"interlock/model/guard"
	"interlock/sources/internal/startup"
	"interlock/sources/procs"
)

const (
	// toolVariable is set for the commands of its shell tool, and for nothing else.
	toolVariable = "GEMINI_CLI_IN_SHELL"
	// workerVariable is set by the launcher for the process that does the work.
	workerVariable = "GEMINI_CLI_NO_RELAUNCH"
	// sandboxVariable asks for a sandbox, or for none, whatever the flags and the settings say.
	sandboxVariable = "GEMINI_SANDBOX"
)

var (
	// runtimes are the names that its processes may have. Newer Nodes name theirs after
	// the main thread.
	runtimes = []string{"node", "nodejs", "MainThread", "node-MainThread", "bun", "gemini"}
	// variables are all that is read of its environment.
	variables = append([]string{
		"HOME", sandboxVariable, workerVariable, "GEMINI_CLI_HOME", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
		"GEMINI_CLI_TRUSTED_FOLDERS_PATH", "GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_RESTRICTED_MODE", "GEMINI_CLI_IDE_SERVER_PORT",
	}, startup.TerminalVariables...)
	// toolCommands and toolFlags are the arguments with which it holds no conversation.
	toolCommands = []string{"mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma", "models"}
	toolFlags    = []string{"--version", "-v", "--help", "-h", "--list-sessions", "--list-extensions", "-l", "--delete-session"}
)

// launch is how a process was started. The rest is empty unless isGemini is set.
// Its Args are those after the program's name.
type launch struct {
	startup.Process
	isGemini bool
	// isInteractive is set if it takes its prompts from a terminal.
	isInteractive bool
}

func readLaunch(pid int) launch {
	args, isScript := ownArguments(procs.System{}.Args(pid))
	if args == nil {
		return launch{}
	}
	l := launch{Process: startup.Read(pid, args, variables...), isGemini: true}
	l.isInteractive = procs.System{}.ReadsTerminal(pid) && l.Value("-p", "--prompt") == "" && !l.servesEditor()
	if !isScript && !l.isWorker() {
		return launch{} // Other programs have that name too.
	}
	return l
}

func launchOf(scope *core.Scope, pid int) launch { return startup.Cached(scope.Cache, pid, readLaunch) }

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

// servesEditor reports whether it speaks the Agent Client Protocol, in which it runs no hook for a tool.
func (l launch) servesEditor() bool { return l.isSet("--acp", "--experimental-acp") == "true" }

// isSet is "true" or "false" for the last use of a switch, and "" if there is none.
func (l launch) isSet(spellings ...string) (value string) {
	args := l.Before("--")
	for i, arg := range args {
		name, given, _ := strings.Cut(arg, "=")
		switch {
		case slices.Contains(spellings, name):
			value = strconv.FormatBool(given != "false" && (i+1 == len(args) || args[i+1] != "false"))
		case slices.Contains(spellings, strings.Replace(name, "--no-", "--", 1)):
			value = "false"
		}
	}
	return value
}

func (l launch) isWorker() bool { return l.Variables[workerVariable] != "" }

func (l launch) isTool() bool {
	return len(l.Args) > 0 && (slices.Contains(toolCommands, l.Args[0]) || l.Has(toolFlags...))
}

// approvalMode is the one that its arguments first ask for, or "".
func (l launch) approvalMode() string {
	before := l.Before("--yolo", "-y")
	if len(before) < len(l.Args) {
		return cmp.Or(before.Value("--approval-mode"), "yolo")
	}
	return l.Value("--approval-mode")
}

// profile is its folder of settings and state.
func (l launch) profile(home string) string {
	return filepath.Join(l.Path("GEMINI_CLI_HOME", home), ".gemini")
}

var markVariables = []string{"GEMINI_CLI", toolVariable, "GEMINI_PROJECT_DIR"}

// readMark names no session, since no variable does. Only a hook is told the project.
func readMark(variables map[string]string) (mark guard.Mark, found bool) {
	mark.IsServer = variables[toolVariable] == "" && variables["GEMINI_CLI"] != "" && variables["GEMINI_PROJECT_DIR"] == ""
	return mark, mark.IsServer || variables[toolVariable] != ""
}
