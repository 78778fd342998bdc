package codex

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/text"
	"interlock/sources/procs"
)

// switches are the flags that may stand before a subcommand and that take no value.
const switches = "--strict-config --cloud --oss --approve-for-me --full-auto --yolo --dangerously-bypass-approvals-and-sandbox " +
	"--dangerously-bypass-hook-trust --worktree --search --no-alt-screen --no-daemon"

// launch is how a process of Codex was started.
type launch struct {
	args []string
	dir  string
	// home is its HOME, and profile its folder of settings and state.
	home, profile string
	pane          string
}

func readLaunch(pid int) launch {
	var system procs.System
	variables, dirs := system.Variables(pid, "HOME", "CODEX_HOME", "TMUX_PANE"), system.WorkingDir(pid)
	l := launch{args: system.Args(pid), dir: cmp.Or(dirs.Real, dirs.Entered), home: filepath.Clean(procs.HomeOr(variables["HOME"])), pane: variables["TMUX_PANE"]}
	l.profile = l.resolve(cmp.Or(variables["CODEX_HOME"], filepath.Join(l.home, ".codex")))
	return l
}

func launchOf(scope *core.Scope, pid int) launch {
	l, _ := evidence.Unwatched(scope.Cache, "/proc/"+strconv.Itoa(pid), func(string) (launch, error) { return readLaunch(pid), nil })
	return l
}

func (l launch) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(l.dir, path)
}

func (l launch) has(words ...string) bool {
	return slices.ContainsFunc(l.args, func(arg string) bool { return slices.Contains(words, arg) })
}

// follows reports whether a flag is given with that value.
func (l launch) follows(flag, value string) bool {
	return l.has(flag+"="+value) || strings.Contains(strings.Join(l.args, "\x00")+"\x00", "\x00"+flag+"\x00"+value+"\x00")
}

// option is the value that follows one of a flag's spellings, or "".
func (l launch) option(flags ...string) string {
	for i, arg := range l.args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(flags, name):
		case joined:
			return value
		case i+1 < len(l.args):
			return l.args[i+1]
		}
	}
	return ""
}

// subcommand is the first word that is no flag and no flag's value, or "". It may also be
// a prompt. A flag that is not known is taken to have a value, which errs toward none.
func (l launch) subcommand() string {
	for i := 1; i < len(l.args); i++ {
		switch arg := l.args[i]; {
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
func (l launch) workingDir() string { return l.resolve(cmp.Or(l.option("-C", "--cd"), l.dir)) }

// listens reports whether other programs can connect to it, as they can to the daemon.
func (l launch) listens() bool {
	address := l.option("--listen")
	return l.has("app-server") && (l.has("--managed-daemon") || (address != "" && address != "off" && !strings.HasPrefix(address, "stdio")))
}

// hasOneCaller reports whether it takes its prompts from the program that started it.
func (l launch) hasOneCaller() bool {
	return l.runs("exec", "e", "review", "mcp-server", "app-server") && !l.listens()
}

// isEphemeral reports whether it runs a thread that has no lock and no transcript.
func (l launch) isEphemeral() bool { return l.has("--ephemeral") && l.runs("exec", "e", "review") }
