package codex

import (
	"path/filepath"
	"slices"
	"strings"

	"interlock/model/core"
	"interlock/model/text"
	"interlock/sources/internal/startup"
	"interlock/sources/procs"
)

// switches are the flags that may stand before a subcommand and that take no value.
const switches = "--strict-config --cloud --oss --approve-for-me --full-auto --yolo --dangerously-bypass-approvals-and-sandbox " +
	"--dangerously-bypass-hook-trust --worktree --ignore-user-config --search --no-alt-screen --no-daemon"

// launch is how a process of Codex was started.
type launch struct {
	startup.Process
	// home is its HOME, and profile its folder of settings and state.
	home, profile string
}

func readLaunch(pid int) launch {
	p := startup.Read(pid, procs.System{}.Args(pid), append([]string{"HOME", "CODEX_HOME"}, startup.TerminalVariables...)...)
	return launch{p, p.Home(), p.Path("CODEX_HOME", filepath.Join(p.Home(), ".codex"))}
}

func launchOf(scope *core.Scope, pid int) launch { return startup.Cached(scope.Cache, pid, readLaunch) }

// subcommand is the first word that is no flag and no flag's value, or "". It may also be
// a prompt. A flag that is not known is taken to have a value, which errs toward none.
func (l launch) subcommand() string {
	for i := 1; i < len(l.Args); i++ {
		switch arg := l.Args[i]; {
		case arg == "--", arg == "-i", arg == "--image": // All that follows is a prompt, or images.
			return ""
		case !strings.HasPrefix(arg, "-"):
			return arg
		case strings.Contains(arg, "="), text.IsOneOf(switches, arg):
		case strings.HasPrefix(arg, "--") || len(arg) == 2:
			i++
		}
	}
	return ""
}

// runs reports whether its subcommand is one of those.
func (l launch) runs(subcommands ...string) bool { return slices.Contains(subcommands, l.subcommand()) }

// workingDir is the directory of a thread that the process runs for itself.
func (l launch) workingDir() string { return l.Resolve(l.Value("-C", "--cd")) }

// listens reports whether other programs can connect to it, as they can to the daemon.
func (l launch) listens() bool {
	address := l.Value("--listen")
	return l.Has("app-server") && (l.Has("--managed-daemon") || (address != "" && address != "off" && !strings.HasPrefix(address, "stdio")))
}

// hasOneCaller reports whether it takes its prompts from the program that started it.
func (l launch) hasOneCaller() bool {
	return l.runs("exec", "e", "review", "mcp-server", "app-server") && !l.listens()
}

// isEphemeral reports whether it runs a thread that has no lock and no transcript.
func (l launch) isEphemeral() bool { return l.Has("--ephemeral") && l.runs("exec", "e", "review") }

// isTerminal reports whether it surely shows a thread of this machine. A prompt of one word
// could be a subcommand.
func (l launch) isTerminal() bool {
	return len(l.Args) > 0 && (l.runs("", "resume", "fork") || strings.Contains(l.subcommand(), " ")) && l.Value("--remote") == ""
}
