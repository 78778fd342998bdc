// Package claude is all that interlock knows of Claude Code: where it registers
// its sessions, declares its hooks and keeps its transcripts, how it can be pushed
// to and guarded, and which of its processes are no sessions. It writes nothing.
package claude

import (
	"path/filepath"
	"slices"
	"strconv"

	"interlock/model/config"
	"interlock/model/core"
	"interlock/sources/claude/transcript"
)

// Agent is Claude Code as one user has it. It is a core.Agent.
type Agent struct {
	home string
	// ownProfiles apply without any config. The first is the one that a `claude`
	// started from here would use.
	ownProfiles []string
	getenv      func(string) string
	transcripts transcript.Source
}

// New finds Claude Code's folders. It reads nothing yet.
func New(home string, getenv func(string) string) *Agent {
	a := &Agent{home: home, getenv: getenv, ownProfiles: []string{filepath.Join(home, ".claude")}}
	if dir := getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		dir, _ = filepath.Abs(dir)
		a.ownProfiles = append([]string{dir}, a.ownProfiles...)
	}
	return a
}

// WithSummaries has the agent keep in store what it has read of long transcripts.
func (a *Agent) WithSummaries(store transcript.Store) *Agent {
	a.transcripts.Store = store
	return a
}

// Name is the agent's name in the JSON.
func (*Agent) Name() string { return "claude" }

// profiles are the config folders to look in: first and those of config.toml.
func (a *Agent) profiles(scope *core.Scope, first []string) []string {
	return a.expand(slices.Concat(first, scope.Config().ClaudeDirs))
}

// Folders are the profiles in which its sessions are looked for.
func (a *Agent) Folders(cfg config.Config) []string {
	return a.expand(slices.Concat(a.ownProfiles, cfg.ClaudeDirs))
}

func (a *Agent) expand(profiles []string) (dirs []string) {
	for _, profile := range profiles {
		dir := config.Expand(profile, a.home)
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Environment is what Claude Code tells the hooks and commands that it starts.
type Environment struct {
	Socket, SessionID string
	PID               int
}

// ReadEnvironment is empty for a process that Claude Code did not start.
func ReadEnvironment(getenv func(string) string) Environment {
	pid, _ := strconv.Atoi(getenv("CLAUDE_PID"))
	return Environment{Socket: getenv("CLAUDE_CODE_MESSAGING_SOCKET"), SessionID: getenv("CLAUDE_CODE_SESSION_ID"), PID: max(pid, 0)}
}
