package codex

// This file finds the sessions that have no live thread: those that have yet to begin,
// and those whose process has gone.

import (
	"path/filepath"
	"slices"
	"time"

	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/codex/internal/rollout"
	"interlock/sources/internal/gitdir"
	"interlock/sources/internal/startup"
	"interlock/sources/procs"
)

// starting lists the terminals that have no thread, and that have something to ask.
func (a *Agent) starting(scope *core.Scope) (entries []*consent.Registration) {
	for _, p := range a.processes(scope) {
		l := launchOf(scope, p.PID)
		if !l.isTerminal() || a.hasThread(scope, p, l) {
			continue
		}
		if dialog := dialogOf(scope, l); dialog != "" && !a.showsThread(scope, p, l) {
			entries = append(entries, &consent.Registration{
				PID: p.PID, ProcStart: p.Start, Cwd: l.workingDir(), StartedAt: procs.StartTime(p).UnixMilli(),
				WaitingFor: dialog, Tmux: l.Variables["TMUX_PANE"], Profile: l.profile,
			})
		}
	}
	return entries
}

// hasThread reports whether a terminal runs a thread, or one may have begun for it in the daemon.
func (a *Agent) hasThread(scope *core.Scope, p consent.Process, l launch) bool {
	return slices.ContainsFunc(a.threads(scope, l.profile), func(t thread) bool {
		return t.holder.PID == p.PID || (t.inDaemon && (t.dir == "" || t.dir == l.workingDir()) && t.loaded().After(procs.StartTime(p)))
	})
}

// showsThread asks the daemon, since a terminal can join a thread that is older than itself.
func (a *Agent) showsThread(scope *core.Scope, p consent.Process, l launch) bool {
	if daemon := daemonOf(scope, l.profile); daemon.PID != 0 && len(a.threads(scope, l.profile)) > 0 {
		for _, found := range a.terminalsOf(scope, l.profile, daemon).terminals {
			if found.process.PID == p.PID {
				return true
			}
		}
	}
	return false
}

// dialogOf says what Codex must ask before it begins a thread, or gives "".
func dialogOf(scope *core.Scope, started launch) string {
	dir := started.workingDir()
	l := layersFor(scope, started.profile, dir, started)
	if root, _ := gitdir.Top(scope.Cache, dir, ".git"); root != "" && l.trustUnknown() == nil {
		main, _ := gitdir.MainCheckout(scope.Cache, root)
		if _, listed := l.trustOf(scope, dir, root, main); !listed {
			return startup.TrustDialog
		}
	}
	for _, layer := range l.all {
		for _, hook := range layer.Hooks {
			state := l.stateOf(scope, layer, hook)
			if layer.untrustedProject == "" && l.disabledBy(layer) == "" && !state.Disabled && l.whyUntrusted(layer, hook, state) != "" {
				return "whether you trust its new hooks"
			}
		}
	}
	return ""
}

// ended lists the threads whose locks a killed process has left. Codex removes those when it next starts.
func (a *Agent) ended(scope *core.Scope) (entries []*consent.Registration) {
	for _, profile := range a.profiles(scope) {
		locks, _ := evidence.Folder(scope.Cache, filepath.Join(profile, lockFolder), listLocks)
		live := a.threads(scope, profile)
		for _, l := range locks {
			if slices.ContainsFunc(live, func(t thread) bool { return t.id == l.id }) {
				continue
			}
			if taken := time.UnixMilli(l.made).Add(youngLock); taken.After(scope.Cache.Now()) {
				scope.Cache.DueAt(taken)
				continue
			}
			entry := l.entry(profile)
			entry.Transcript, entry.Name = findTranscript(scope, profile, l), threadNames(scope, profile)[l.id]
			if record := a.readEnded(scope, entry.Transcript); record != nil && record.Session == l.id {
				entry.Cwd = record.Dir
				entries = append(entries, scope.Entry(entry))
			}
		}
	}
	return entries
}

// readEnded gives nil for a transcript that cannot be read.
func (a *Agent) readEnded(scope *core.Scope, transcript string) *rollout.Summary {
	if transcript == "" {
		return nil
	}
	record, _ := evidence.File(scope.Cache, transcript, a.rollouts.ReadFromAnchor)
	return record
}

// lastTurn is that of a thread that has ended, or nil.
func (a *Agent) lastTurn(scope *core.Scope, session *consent.Registration) *activity.Progress {
	if record := a.readEnded(scope, session.Transcript); record != nil {
		return &record.Progress
	}
	return nil
}
