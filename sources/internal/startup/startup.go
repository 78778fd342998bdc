// Package startup tells how an agent's process was started: with which arguments and
// variables, and in which folder.
package startup

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"interlock/model/evidence"
	"interlock/sources/procs"
)

// TrustDialog is what every agent asks before it starts in a new folder.
const TrustDialog = "whether you trust its folder"

// Args is a command line.
type Args []string

// Has reports whether one of the words is among the arguments.
func (args Args) Has(words ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(words, arg) })
}

// Values gives what follows each use of a flag, after "=" or as the next argument. That
// is "" for a flag that comes last.
func (args Args) Values(spellings ...string) (values []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if slices.Contains(spellings, name) {
			values = append(values, value)
		}
	}
	return values
}

// Value is the first of Values that is not empty, or "".
func (args Args) Value(spellings ...string) string { return cmp.Or(args.Values(spellings...)...) }

// Before gives the arguments that stand before the first of the words.
func (args Args) Before(words ...string) Args {
	if at := slices.IndexFunc(args, func(arg string) bool { return slices.Contains(words, arg) }); at >= 0 {
		return args[:at]
	}
	return args
}

// Process is how a process was started. Whatever cannot be read is empty.
type Process struct {
	Args
	Dir       string
	Variables map[string]string
}

// Read adds to a process's arguments its folder and the named variables.
func Read(pid int, args Args, variables ...string) Process {
	return Process{args, procs.System{}.WorkingDir(pid).Real, procs.System{}.Variables(pid, variables...)}
}

// Cached calls read once for each pid and each type V, so an agent needs a type of its own.
func Cached[V any](cache *evidence.Cache, pid int, read func(pid int) V) V {
	value, _ := evidence.Unwatched(cache, "/proc/"+strconv.Itoa(pid), func(string) (V, error) { return read(pid), nil })
	return value
}

// TerminalVariables are those that Multiplexer goes by.
var TerminalVariables = []string{"TMUX_PANE", "STY", "ZELLIJ_PANE_ID"}

// Multiplexer names the one that the process was started in, or is "".
func (p Process) Multiplexer() string {
	for i, name := range []string{"tmux", "screen", "zellij"} {
		if p.Variables[TerminalVariables[i]] != "" {
			return name
		}
	}
	return ""
}

// Home is the process's HOME, or else the account's.
func (p Process) Home() string { return filepath.Clean(procs.HomeOr(p.Variables["HOME"])) }

// Resolve gives the path as the process would take it.
func (p Process) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.Dir, path)
}

// Path resolves the path that a variable names, or else the default.
func (p Process) Path(variable, byDefault string) string {
	return p.Resolve(cmp.Or(p.Variables[variable], byDefault))
}
