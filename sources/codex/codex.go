// Package codex is all that interlock knows of Codex CLI: how its threads show in its
// locks, transcripts and daemon, where it declares and trusts its hooks, and how it can
// be pushed to and guarded. It writes nothing, and never opens Codex's credentials or
// shell snapshots.
package codex

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/platform"
	"interlock/sources/codex/internal/rollout"
	"interlock/sources/internal/file"
	"interlock/sources/internal/poll"
	"interlock/sources/internal/tail"
)

// programs are the names of its process: from npm, and as it is released on its own.
var programs = []string{"codex", "codex-x86_64-unknown", "codex-aarch64-unknown", "codex-x86_64-apple", "codex-aarch64-apple"}

// Agent is Codex as one user has it. It is a core.Agent.
type Agent struct {
	home string
	// ownProfiles are looked in whether or not Codex runs. The first is the one that a
	// `codex` started from here would use.
	ownProfiles []string
	getenv      func(string) string

	rollouts  *tail.Files[*rollout.Summary]
	newcomers poll.Poller[threadAnswers]
	statuses  poll.Poller[threadAnswers]
	terminals poll.Poller[terminalAnswers]
}

// New finds Codex's folders. It reads nothing yet.
func New(home string, getenv func(string) string) *Agent {
	a := &Agent{home: home, getenv: getenv, ownProfiles: []string{filepath.Join(home, ".codex")}, rollouts: rollout.NewFiles()}
	if dir := getenv("CODEX_HOME"); dir != "" {
		dir, _ = filepath.Abs(dir)
		a.ownProfiles = slices.Compact(append([]string{dir}, a.ownProfiles...))
	}
	a.newcomers.Patience, a.newcomers.LongestPause = 30*time.Millisecond, 16*time.Second
	a.statuses.Patience, a.statuses.LongestPause = 10*time.Millisecond, time.Second
	a.terminals.LongestPause = 16 * time.Second
	return a
}

// Name is the agent's name in the JSON.
func (*Agent) Name() string { return "codex" }

// Programs gives the names of its processes, and the folders in which each one makes a
// folder of its own as it starts.
func (a *Agent) Programs() (names, launchDirs []string) {
	for _, profile := range a.ownProfiles {
		launchDirs = append(launchDirs, launchDir(profile))
	}
	return programs, launchDirs
}

// launchDir gains an entry whenever Codex starts. Its name on macOS is not known beforehand.
func launchDir(profile string) string {
	if !platform.IsMacOS {
		return filepath.Join(profile, "tmp", "arg0-linux")
	}
	names, _ := file.Names(filepath.Join(profile, "tmp"))
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "arg0") })
	return filepath.Join(profile, "tmp", cmp.Or(names...))
}

// processes are the running ones of Codex that have our home.
func (a *Agent) processes(scope *core.Scope) (ours []consent.Process) {
	for _, p := range scope.Processes() {
		if p.HasName(programs) && launchOf(scope, p.PID).home == a.home && consent.JudgeProcess(scope.Process(p.PID), p.Start) == consent.Running {
			ours = append(ours, p)
		}
	}
	// A fork that is about to run another program has its parent's arguments and locks.
	return slices.DeleteFunc(slices.Clone(ours), func(p consent.Process) bool {
		return slices.ContainsFunc(ours, func(parent consent.Process) bool {
			return parent.PID == p.Parent && slices.Equal(launchOf(scope, parent.PID).Args, launchOf(scope, p.PID).Args)
		})
	})
}

// profiles are the folders to look in: our own, and any other that a process names.
func (a *Agent) profiles(scope *core.Scope) []string {
	profiles := slices.Clone(a.ownProfiles)
	for _, p := range a.processes(scope) {
		if profile := launchOf(scope, p.PID).profile; !slices.Contains(profiles, profile) {
			profiles = append(profiles, profile)
		}
	}
	return profiles
}

// IsNoSession is true of each process whose threads, if it has any, are listed by their locks.
func (a *Agent) IsNoSession(scope *core.Scope, p consent.Process) bool {
	return p.HasName(programs) && slices.Contains(a.profiles(scope), launchOf(scope, p.PID).profile)
}

// CallerEntries gives nothing, since no thread has a messaging socket.
func (*Agent) CallerEntries(*core.Scope, string, []int) []*consent.Registration { return nil }

// CallingSession is the thread that a tool's environment names.
func (a *Agent) CallingSession(scope *core.Scope) *consent.Registration {
	id := cmp.Or(a.getenv("CODEX_SESSION_ID"), a.getenv("CODEX_THREAD_ID"))
	if id == "" {
		return nil
	}
	for _, entry := range a.Sessions(scope) {
		if entry.SessionID == id {
			return entry
		}
	}
	return nil
}
