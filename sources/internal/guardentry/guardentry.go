// Package guardentry puts the guard's hooks into an agent's settings, finds them
// there, and takes them out again. All agents lay out their hooks alike.
package guardentry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
)

// Entry is one of the guard's hooks.
type Entry struct {
	Event string
	Hook  guard.Hook
	// Options are the members that follow the command, as JSON.
	Options string
}

// Format is how the guard stands in one agent's settings.
type Format struct {
	Agent   string
	Entries []Entry
	// Variable is the shell variable that holds the binary's path.
	Variable string
	// DefaultTimeout is the agent's, for a hook that sets none.
	DefaultTimeout time.Duration
	// Read gives all the hooks that a file's text declares.
	Read func(text string) []verdict.Declared
	// AllowsComments is set if the agent reads a file that has some.
	AllowsComments bool
	// KeepsPlaces is set if the agent knows a hook by its place in its list, so that
	// the hooks after the guard's must not move up.
	KeepsPlaces bool
}

// Mark is in each of the guard's commands, and in no other.
func (f Format) Mark() string { return " guard hook " + f.Agent + " " }

// Split keeps the guard's own hooks apart from the user's.
func (f Format) Split(hooks []verdict.Declared) (own, users []verdict.Declared) {
	for _, d := range hooks {
		if strings.Contains(d.Command, f.Mark()) {
			own = append(own, d)
		} else {
			users = append(users, d)
		}
	}
	return own, users
}

// run follows the binary's path in each command.
func (f Format) run() string {
	return fmt.Sprintf(`; [ -x "$%s" ] || exit 0; "$%[1]s"%s`, f.Variable, f.Mark())
}

// command is the shell command of one of the guard's hooks. A binary that is gone
// lets the agent work. So does one that runs but has no `guard` command. Any other
// failure blocks a tool, and none blocks a prompt.
func (f Format) command(hook guard.Hook, binary string) string {
	command := f.Variable + "=" + text.ShellWord(binary) + f.run() + string(hook)
	if hook != guard.AtTool {
		return command + "; exit 0"
	}
	return command + fmt.Sprintf(` || { "$%s" version && ! "$%[1]s" guard --help; } >/dev/null 2>&1 || `, f.Variable) +
		`{ echo "The guard of interlock has crashed, so no tool can run. Tell the operator to run: interlock doctor" >&2; exit 2; }`
}

// BinaryOf is the program that one of the guard's commands names, or "".
func (f Format) BinaryOf(command string) string {
	word, _, found := strings.Cut(strings.TrimPrefix(command, f.Variable+"="), f.run())
	if words := verdict.Split(word); found && len(words) == 1 {
		return words[0]
	}
	return ""
}

// group is the item in an event's list, as JSON.
func (f Format) group(entry Entry, binary string) string {
	var command bytes.Buffer
	encoder := json.NewEncoder(&command)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(f.command(entry.Hook, binary)) // A string cannot fail.
	return fmt.Sprintf(`{"hooks": [{"type": "command", "command": %s, %s}]}`, &command, entry.Options)
}

// Declaration is what the guard's own hooks in one file amount to, if it has any. fileFault
// is why the agent cannot use that file, and userFile is where the guard belongs.
func (f Format) Declaration(own []verdict.Declared, fileFault error, userFile string) guard.Declaration {
	if len(own) == 0 {
		return guard.Declaration{File: userFile, UserFile: userFile}
	}
	d := guard.Declaration{File: own[0].File, UserFile: userFile, Declared: true, Binary: f.BinaryOf(own[0].Command), Fault: f.fault(own)}
	if fileFault != nil {
		d.Fault = fileFault.Error()
	}
	return d
}

// toolTimeout is the shortest time-out that the guard's tool hook is declared with, or 0
// if it is not among the declared ones.
func (f Format) toolTimeout(declared []verdict.Declared) (shortest time.Duration) {
	for _, d := range declared {
		timeout := cmp.Or(d.Timeout, f.DefaultTimeout)
		if strings.Contains(d.Command, f.Mark()+string(guard.AtTool)) && (shortest == 0 || timeout < shortest) {
			shortest = timeout
		}
	}
	return shortest
}

// ToolTimeout is that of the guard's tool hook over all of a session's files, or 0.
func ToolTimeout[File any](f Format, files []File, hooksOf func(File) []verdict.Declared) time.Duration {
	var declared []verdict.Declared
	for _, file := range files {
		declared = append(declared, hooksOf(file)...)
	}
	return f.toolTimeout(declared)
}

// LongestHold is how long an agent with these hooks lets the guard hold a tool call.
func (f Format) LongestHold(declared []verdict.Declared) time.Duration {
	return cmp.Or(f.toolTimeout(declared), f.DefaultTimeout)
}

// fault says why the guard's hooks in one file cannot do their job, or returns "".
func (f Format) fault(own []verdict.Declared) string {
	for _, entry := range f.Entries {
		works := slices.ContainsFunc(own, func(d verdict.Declared) bool {
			return d.Event == entry.Event && d.Matcher.Matches("") && !d.Async && !d.Conditional && !isRefused(d) &&
				d.Command == f.command(entry.Hook, f.BinaryOf(own[0].Command))
		})
		if !works {
			return fmt.Sprintf("its %s hook in %s is missing, or has been changed", entry.Event, own[0].File)
		}
	}
	return ""
}

// isRefused reports whether the agent passes over a hook for a fault of the hook's own.
func isRefused(d verdict.Declared) bool {
	return slices.ContainsFunc(d.Findings, func(f verdict.Finding) bool {
		return f.Severity == verdict.LevelDead && f.Code != verdict.CodeFileIgnored && f.Code != verdict.CodeUntrusted
	})
}
