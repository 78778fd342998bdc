// Package gemini is all that interlock knows of Gemini CLI: which processes are its
// sessions, what its transcripts say, where it declares its hooks, and how it can be
// guarded. It writes nothing.
package gemini

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/sources/gemini/internal/chat"
	"interlock/sources/internal/file"
	"interlock/sources/internal/poll"
	"interlock/sources/internal/startup"
	"interlock/sources/internal/tail"
	"interlock/sources/procs"
)

// Agent is Gemini CLI as one user has it. It is a core.Agent.
type Agent struct {
	home   string
	getenv func(string) string

	chats   *tail.Files[*chat.Summary]
	answers poll.Poller[bool]
}

// New reads nothing yet.
func New(home string, getenv func(string) string) *Agent {
	a := &Agent{home: home, getenv: getenv, chats: chat.NewFiles()}
	a.answers.Patience, a.answers.LongestPause = 10*time.Millisecond, time.Second
	return a
}

// Name is the agent's name in the JSON.
func (*Agent) Name() string { return "gemini" }

// Programs gives the names of the runtimes that it may run in, and the folder in which
// each launch takes a lock for a moment.
func (a *Agent) Programs() (names, launchDirs []string) {
	return runtimes, []string{a.ownLaunch().profile(a.home)}
}

// processes are the running ones of Gemini CLI that have our home.
func (a *Agent) processes(scope *core.Scope) (ours []consent.Process) {
	for _, p := range scope.Processes() {
		if !p.HasName(runtimes) {
			continue
		}
		l := launchOf(scope, p.PID)
		if l.isGemini && l.Home() == a.home && consent.JudgeProcess(scope.Process(p.PID), p.Start) == consent.Running {
			ours = append(ours, p)
		}
	}
	return ours
}

// Sessions lists the processes that hold a conversation: those that a hook has tied to
// one, and those whose arguments say so.
func (a *Agent) Sessions(scope *core.Scope) (entries []*consent.Registration) {
	if profile := a.ownLaunch().profile(a.home); isSetUp(scope, profile) {
		scope.LookedIn(profile)
	}
	tied, transcripts := map[int]bool{}, map[string]bool{}
	for _, tie := range scope.Ties(a.Name()) {
		entry := a.entry(scope.Process(tie.Owner.PID), launchOf(scope, tie.Owner.PID))
		entry.SessionID, entry.Cwd, entry.Transcript = tie.Conversation, cmp.Or(tie.Dir, entry.Cwd), findTranscript(scope, tie)
		entries = append(entries, scope.Entry(entry))
		tied[entry.PID], transcripts[entry.Transcript], transcripts[subagentFolder(&entry)] = true, true, true
	}
	a.chats.Retain(func(path string) bool { return transcripts[path] || transcripts[filepath.Dir(path)] })
	all := a.processes(scope)
	for _, p := range all {
		if !tied[p.PID] && holdsConversation(scope, p, all) && !a.asksForTrust(scope, p) {
			entries = append(entries, scope.Entry(a.entry(p, launchOf(scope, p.PID))))
		}
	}
	return entries
}

// starting lists the processes that ask whether their folder is trusted.
func (a *Agent) starting(scope *core.Scope) (entries []*consent.Registration) {
	all := a.processes(scope)
	for _, p := range all {
		if holdsConversation(scope, p, all) && a.asksForTrust(scope, p) {
			l := launchOf(scope, p.PID)
			entry := a.entry(p, l)
			entry.WaitingFor, entry.Tmux = startup.TrustDialog, l.Variables["TMUX_PANE"]
			entries = append(entries, &entry)
		}
	}
	return entries
}

// asksForTrust is true until the person has answered, since either answer is written down.
func (a *Agent) asksForTrust(scope *core.Scope, p consent.Process) bool {
	l := launchOf(scope, p.PID)
	return l.isInteractive && a.tieOf(scope, &consent.Registration{PID: p.PID}).Agent == "" && a.layersFor(scope.Apart(), l, l.Dir, false).unasked
}

// ended lists the sessions that a hook had tied, and whose process has gone.
func (a *Agent) ended(scope *core.Scope) (entries []*consent.Registration) {
	for _, tie := range scope.EndedTies(a.Name()) {
		entry := consent.Registration{PID: tie.Owner.PID, ProcStart: tie.Owner.Start, SessionID: tie.Conversation, Cwd: tie.Dir, Transcript: findTranscript(scope, tie)}
		if !tie.Since.IsZero() {
			entry.StartedAt = tie.Since.UnixMilli()
		}
		entries = append(entries, scope.Entry(entry))
	}
	return entries
}

// holdsConversation tells a worker from its launcher, and from a fork that is about to
// run another program.
func holdsConversation(scope *core.Scope, p consent.Process, all []consent.Process) bool {
	const launchTime = 5 * time.Second
	l := launchOf(scope, p.PID)
	isFork := slices.ContainsFunc(all, func(parent consent.Process) bool {
		return parent.PID == p.Parent && parent.Group == p.Group && launchOf(scope, parent.PID).isWorker()
	})
	switch launched := procs.StartTime(p).Add(launchTime); {
	case l.isTool() || isFork:
		return false
	case l.isWorker():
		return true
	case launched.After(scope.Cache.Now()):
		scope.Cache.DueAt(launched)
		return false
	}
	// A version that needs no launcher does not mark its worker.
	return !slices.ContainsFunc(all, func(child consent.Process) bool { return child.Parent == p.PID })
}

func (a *Agent) entry(p consent.Process, l launch) consent.Registration {
	return consent.Registration{PID: p.PID, ProcStart: p.Start, Cwd: l.Dir, StartedAt: procs.StartTime(p).UnixMilli(), Profile: l.profile(a.home)}
}

func isSetUp(scope *core.Scope, profile string) bool {
	found, err := evidence.File(scope.Cache, profile, file.IsFolder)
	return found || err != nil
}

// findTranscript makes up for the start of a resumed session, whose hooks are given a
// file that does not exist. The real one has the same id in its name.
func findTranscript(scope *core.Scope, tie *guard.Tie) string {
	if tie.Transcript == "" {
		return ""
	}
	dir, name := filepath.Split(tie.Transcript)
	names, _ := evidence.Folder(scope.Cache, filepath.Clean(dir), file.Names)
	if slices.Contains(names, name) {
		return tie.Transcript
	}
	var found string
	for _, other := range names {
		if strings.HasSuffix(other, "-"+tie.Conversation[:min(len(tie.Conversation), 8)]+".jsonl") {
			found = max(found, filepath.Join(dir, other))
		}
	}
	return found
}

// tieOf is the zero value for a session that no hook has tied yet.
func (a *Agent) tieOf(scope *core.Scope, session *consent.Registration) guard.Tie {
	for _, tie := range scope.Apart().Ties(a.Name()) {
		if tie.Owner.PID == session.PID {
			return *tie
		}
	}
	return guard.Tie{}
}

// IsNoSession is true of each of its processes, since all that are sessions are listed.
func (a *Agent) IsNoSession(scope *core.Scope, p consent.Process) bool {
	return slices.ContainsFunc(a.processes(scope), func(own consent.Process) bool { return own.PID == p.PID })
}

// CallerEntries gives nothing, since no session has a messaging socket.
func (*Agent) CallerEntries(*core.Scope, string, []int) []*consent.Registration { return nil }

// CallingSession is the session whose tool has started this process.
func (a *Agent) CallingSession(*core.Scope) *consent.Registration {
	if a.getenv(toolVariable) == "" {
		return nil
	}
	if session, found := a.HookSession(guard.Call{}); found {
		return &session
	}
	return nil
}

// ownLaunch stands for a `gemini` that is started from here.
func (a *Agent) ownLaunch() launch {
	l := launch{Process: startup.Process{Variables: map[string]string{}}}
	l.Dir, _ = syscall.Getwd() // Unlike os.Getwd, this does not touch a folder that may hang.
	for _, name := range variables {
		l.Variables[name] = a.getenv(name)
	}
	return l
}
