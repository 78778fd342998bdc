package claude

import (
	"slices"
	"strconv"
	"strings"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/text"
	"interlock/sources/internal/startup"
	"interlock/sources/procs"
)

// arguments is the command line that a session was started with.
type arguments []string

// startedWith is how a session's process was started. It is empty if that is not known.
type startedWith struct {
	args arguments
	home string
	// hooksOffBy is the variable that has it run no hook.
	hooksOffBy, multiplexer string
}

// isOn is how Claude Code reads a switch in its environment.
func isOn(value string) bool {
	return text.IsOneOf("1 true yes on", strings.ToLower(strings.TrimSpace(value)))
}

func startOf(scope *core.Scope, session *consent.Registration) startedWith {
	if session.PID == 0 || !scope.IsHere(session) {
		return startedWith{}
	}
	name := "/proc/" + strconv.Itoa(session.PID) + " of " + session.ProcStart
	start, _ := evidence.Unwatched(scope.Cache, name, func(string) (startedWith, error) {
		hooksOff := []string{"CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"}
		p := startup.Process{Variables: procs.System{}.Variables(session.PID, slices.Concat(hooksOff, startup.TerminalVariables, []string{"HOME"})...)}
		start := startedWith{args: procs.System{}.Args(session.PID), home: p.Variables["HOME"], multiplexer: p.Multiplexer()}
		if at := slices.IndexFunc(hooksOff, func(name string) bool { return isOn(p.Variables[name]) }); at >= 0 {
			start.hooksOffBy = hooksOff[at]
		}
		return start, nil
	})
	return start
}

func argumentsOf(scope *core.Scope, session *consent.Registration) arguments {
	return startOf(scope, session).args
}

// value is what follows the last use of a flag.
func (args arguments) value(flag string) (value string, given bool) {
	for _, value = range startup.Args(args).Before("--").Values(flag) {
		given = true
	}
	return value, given
}

// firstOf is the first of the flags that is given, or "".
func (args arguments) firstOf(flags ...string) string {
	for _, flag := range flags {
		if _, given := args.value(flag); given {
			return flag
		}
	}
	return ""
}

// mode is the permission mode that the flags ask for, or "".
func (args arguments) mode() string {
	if args.firstOf("--dangerously-skip-permissions") != "" {
		return "bypassPermissions"
	}
	mode, _ := args.value("--permission-mode")
	if mode == "manual" { // Transcripts have the older name.
		return "default"
	}
	return mode
}

// skips gives the flag by which a session leaves out the user's, the project's or
// the local settings, or "".
func (args arguments) skips(source string) string {
	if sources, given := args.value("--setting-sources"); given && !slices.Contains(strings.Split(strings.ReplaceAll(sources, " ", ""), ","), source) {
		return "--setting-sources"
	}
	return args.firstOf("--restricted")
}
