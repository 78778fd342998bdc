package codex

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/codex/internal/rollout"
	"interlock/sources/internal/file"
	"interlock/sources/internal/tail"
	"interlock/sources/procs"
)

// thread is one live thread: a session, or a subagent of one.
type thread struct {
	lock
	// session is its own id, or that of the session whose subagent it is.
	session, dir string
	// transcript is "" before the first prompt. record is never nil, and readErr says
	// why it is empty.
	transcript string
	record     *rollout.Summary
	readErr    error
	// inDaemon is set when the shared daemon runs it.
	inDaemon bool
	// model is known from the daemon before the first prompt.
	model string
}

// Sessions lists the live threads of every profile, but for subagents.
func (a *Agent) Sessions(scope *core.Scope) (entries []*consent.Registration) {
	transcripts := map[string]bool{}
	for _, profile := range a.profiles(scope) {
		if isSetUp(scope, profile) {
			scope.LookedIn(filepath.Join(profile, lockFolder))
		}
		threads := a.threads(scope, profile)
		for _, t := range threads {
			transcripts[t.transcript] = true
			if t.id != t.session && slices.ContainsFunc(threads, func(other thread) bool { return other.id == t.session }) {
				continue
			}
			entry := t.entry(profile)
			entry.Cwd, entry.Transcript, entry.Name = t.dir, t.transcript, threadNames(scope, profile)[t.id]
			entries = append(entries, scope.Entry(entry))
		}
	}
	a.rollouts.Retain(func(path string) bool { return transcripts[path] })
	for _, p := range a.processes(scope) {
		if l := launchOf(scope, p.PID); l.isEphemeral() {
			started := procs.StartTime(p).UnixMilli()
			entries = append(entries, scope.Entry(consent.Registration{PID: p.PID, ProcStart: p.Start, Cwd: l.workingDir(), StartedAt: started, Profile: l.profile}))
		}
	}
	return entries
}

func isSetUp(scope *core.Scope, profile string) bool {
	found, err := evidence.File(scope.Cache, profile, file.IsFolder)
	return found || err != nil
}

// entry has all that tells the lock's thread from others.
func (l lock) entry(profile string) consent.Registration {
	return consent.Registration{PID: l.holder.PID, ProcStart: l.holder.Start, SessionID: l.id, StartedAt: l.made, Thread: true, Path: l.path, Profile: profile}
}

// threads gives the live threads of a profile, with their transcripts read.
func (a *Agent) threads(scope *core.Scope, profile string) []thread {
	return core.Derive(scope, profile, func(scope *core.Scope) (threads []thread) {
		var unplaced []string
		for _, l := range a.heldLocks(scope, profile) {
			t := thread{lock: l, session: l.id, record: &rollout.Summary{}, inDaemon: l.holder.PID == daemonOf(scope, profile).PID}
			t.transcript = findTranscript(scope.Apart(), profile, l)
			if t.transcript != "" {
				record, err := evidence.Growing(scope.Cache, t.transcript, a.rollouts.Read)
				t.record, t.readErr = cmp.Or(record, t.record), err
			}
			t.session, t.dir = cmp.Or(t.record.Session, t.id), t.record.Dir
			switch owner := launchOf(scope, l.holder.PID); {
			case t.dir != "":
			case t.inDaemon:
				unplaced = append(unplaced, t.id)
			case !owner.runs("app-server", "mcp-server"):
				t.dir = owner.workingDir()
			}
			threads = append(threads, t)
		}
		a.place(scope, profile, threads, unplaced)
		return threads
	})
}

// place asks the daemon about the threads whose transcripts do not name a directory yet.
func (a *Agent) place(scope *core.Scope, profile string, threads []thread, ids []string) {
	if len(ids) == 0 {
		return
	}
	answers, _ := a.newcomers.Latest(scope.Cache, "new threads in "+profile, strings.Join(ids, " "), func() (threadAnswers, bool) {
		answers := readThreads(profile, ids)
		// While it sets a thread up, the daemon gives its own directory and no model.
		maps.DeleteFunc(answers.threads, func(_ string, answer threadAnswer) bool { return answer.state == "notLoaded" })
		return answers, slices.ContainsFunc(ids, func(id string) bool { return answers.threads[id].model == "" })
	})
	for i := range threads {
		if answer, known := answers.threads[threads[i].id]; known && threads[i].dir == "" {
			threads[i].dir, threads[i].session, threads[i].model = answer.dir, cmp.Or(answer.session, threads[i].id), answer.model
		}
	}
}

// findTranscript looks in the folders of the days around the thread's creation, and
// around today. Those are local days, in a zone that we do not know.
func findTranscript(scope *core.Scope, profile string, l lock) (found string) {
	const day = 24 * time.Hour
	// The id begins with the time of its creation.
	created, _ := strconv.ParseInt(strings.ReplaceAll(l.id[:13], "-", ""), 16, 64)
	isOwn := func(path string) bool {
		return strings.Contains(filepath.Base(path), l.id) && strings.HasSuffix(path, ".jsonl")
	}
	for _, around := range []time.Time{time.UnixMilli(created), scope.Cache.Now()} {
		for _, offset := range []time.Duration{-day, 0, day} {
			dir := filepath.Join(profile, "sessions", around.Add(offset).UTC().Format("2006/01/02"))
			names, _ := evidence.Folder(scope.Cache, dir, file.Names)
			for _, name := range names {
				if isOwn(name) {
					found = max(found, filepath.Join(dir, name))
				}
			}
		}
	}
	if found != "" {
		return found
	}
	open, _ := evidence.Unwatched(scope.Cache, fmt.Sprintf("/proc/%d/fd", l.holder.PID), func(string) ([]string, error) {
		return procs.System{}.OpenFiles(l.holder.PID), nil
	})
	if at := slices.IndexFunc(open, isOwn); at >= 0 {
		return open[at]
	}
	return ""
}

// threadNames gives the latest name of each thread that has one.
func threadNames(scope *core.Scope, profile string) map[string]string {
	const newest = 1 << 20 // The file only grows.
	names, _ := evidence.File(scope.Cache, filepath.Join(profile, "session_index.jsonl"), func(path string) (map[string]string, error) {
		f, info, err := file.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		names := map[string]string{}
		_, err = tail.Reader{}.Lines(f, max(info.Size()-newest, 0), info.Size(), func(line tail.Line) bool {
			names[gjson.GetBytes(line.Text, "id").Str] = gjson.GetBytes(line.Text, "thread_name").Str
			return true
		})
		return names, err
	})
	return names
}

// forkedFrom reads what /fork and /side record in the first line of a transcript.
func forkedFrom(scope *core.Scope, session *consent.Registration) (thread string, at time.Time, err error) {
	if session.Transcript == "" {
		return "", at, nil
	}
	header, err := evidence.Growing(scope.Cache, session.Transcript, func(path string) (gjson.Result, error) {
		f, info, err := file.Open(path)
		if err != nil {
			return gjson.Result{}, err
		}
		defer f.Close()
		line := tail.Reader{}.LineAt(f, 0, info.Size())
		if len(line) == 0 {
			err = errors.New("it has no first line yet")
		}
		return gjson.GetBytes(line, "{timestamp,payload.forked_from_id}"), err
	})
	return header.Get("forked_from_id").Str, header.Get("timestamp").Time(), err
}

// family gives a session's own thread, and then those of its subagents. It is empty if
// the session has just ended.
func (a *Agent) family(scope *core.Scope, session *consent.Registration) (family []thread) {
	for _, t := range a.threads(scope.Apart(), session.Profile) {
		if t.id == session.SessionID {
			family = slices.Insert(family, 0, t)
		} else if t.session == session.SessionID {
			family = append(family, t)
		}
	}
	if len(family) == 0 || family[0].id != session.SessionID {
		return nil
	}
	return family
}
