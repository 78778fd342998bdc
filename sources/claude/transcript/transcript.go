// Package transcript follows Claude Code's transcripts. They are private
// conversations: it keeps hook runs, the session's state, and the times and origins of
// events, never what was said. A call's command and an API error are read on demand.
package transcript

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"interlock/model/crash"
	"interlock/model/evidence"
	"interlock/model/verdict"
	"interlock/sources/internal/file"
)

const (
	// A live view waits for news of up to briefSize bytes, and for at most briefTime.
	briefSize = 256 << 10
	briefTime = 100 * time.Millisecond
	// turnSize is how much one session reads before the next has its turn.
	turnSize = 4 << 20
)

// Source follows any number of sessions. The zero value is ready.
type Source struct {
	// Store, if set, carries what has been read over to the next process.
	Store Store

	mu       sync.Mutex
	sessions map[string]*session
	// turn is held during a long read, so that all of them together take one core
	// and one buffer at most.
	turn sync.Mutex
}

// session is a transcript and those of its subagents.
type session struct {
	dropped   atomic.Bool
	published atomic.Pointer[Summary]
	// job is the read under way, if any. Source.mu guards it.
	job *job

	// Only the job's goroutine uses these.
	ledger  verdict.Ledger
	texts   textIndex
	cursors map[string]*cursor
	// unsaved counts the bytes that have been read since the state was saved or restored.
	unsaved int64
}

// job reads one session's news on a goroutine of its own, since a read may hang.
type job struct {
	// done is closed when it has read everything, long when it has found more than
	// a live view would wait for, and stalled when the disk has stopped answering.
	done, long, stalled chan struct{}
	holdsTurn           atomic.Bool
	// wake is set once a live view has gone on without it. Source.mu guards it.
	wake func()
}

// List gives the paths in a folder that end in suffix. Anything that is no
// folder is empty.
func (*Source) List(dir, suffix string) (paths []string, err error) {
	names, err := file.Names(dir)
	if file.Missing(err) {
		return nil, nil
	}
	slices.Sort(names)
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// Exists reports whether anything is, or may be, at path.
func (*Source) Exists(path string) (bool, error) {
	_, err := os.Lstat(path)
	return !file.Missing(err), nil
}

// Retain forgets every session whose transcript is not wanted.
func (s *Source) Retain(wanted map[string]bool) {
	s.RetainFunc(func(path string) bool { return wanted[path] })
}

// RetainFunc is Retain with a test in place of a set.
func (s *Source) RetainFunc(wanted func(path string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.sessions, func(path string, t *session) bool {
		t.dropped.Store(!wanted(path))
		return t.dropped.Load()
	})
}

// Follow is Summarize for the ledger alone.
func (s *Source) Follow(paths []string, wake func()) (ledger *verdict.Ledger, behind bool) {
	summary, behind := s.Summarize(paths, wake)
	return summary.Ledger, behind
}

// Summarize reads what is new in a transcript, paths[0], and in its subagents'.
// With wake set it leaves a long read to the background, answers with what it
// had and with behind set, and calls wake when it is worth asking again. If the
// disk stops answering, the ledger is empty and Overdue, with or without wake.
func (s *Source) Summarize(paths []string, wake func()) (summary *Summary, behind bool) {
	t, j, started := s.start(paths, wake != nil)
	switch {
	case wake == nil:
		select {
		case <-j.stalled:
		case <-j.done:
			if !started { // It may have passed over what is new to this caller.
				return s.Summarize(paths, nil)
			}
		}
	case started:
		select {
		case <-j.done:
		case <-j.long:
		case <-time.After(briefTime):
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if t.job != j {
		if !started && wake != nil {
			wake()
		}
		return t.published.Load(), !started
	}
	if wake != nil {
		j.wake = wake
	}
	select {
	case <-j.stalled:
		return &Summary{Ledger: &verdict.Ledger{Unreadable: true, Overdue: true}}, true
	default:
		return t.published.Load(), true
	}
}

// start begins a job for the session, unless one is under way.
func (s *Source) start(paths []string, live bool) (t *session, j *job, started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, known := s.sessions[paths[0]]
	if !known {
		t = &session{cursors: map[string]*cursor{}}
		t.published.Store(&Summary{Ledger: &verdict.Ledger{}})
		if s.sessions == nil {
			s.sessions = map[string]*session{}
		}
		s.sessions[paths[0]] = t
	}
	if t.job != nil {
		return t, t.job, false
	}
	j = &job{done: make(chan struct{}), long: make(chan struct{}), stalled: make(chan struct{})}
	t.job = j
	crash.Go(func() {
		s.read(t, j, paths, live, !known)
		s.mu.Lock()
		defer s.mu.Unlock()
		t.job = nil
		close(j.done)
		j.wakeView()
	})
	return t, j, true
}

func (j *job) wakeView() {
	if j.wake != nil {
		j.wake()
	}
}

// read is a job's work. A live view does not wait for its first read of a session.
func (s *Source) read(t *session, j *job, paths []string, live, first bool) {
	endTurn := func() {
		if j.holdsTurn.Swap(false) {
			s.turn.Unlock()
		}
	}
	markStalled := sync.OnceFunc(func() { close(j.stalled) })
	watchdog := time.AfterFunc(evidence.Deadline, crash.Guarded(func() {
		endTurn()
		markStalled()
		s.mu.Lock()
		defer s.mu.Unlock()
		j.wakeView()
	}))
	defer watchdog.Stop()
	progress := func() { watchdog.Reset(evidence.Deadline) }

	inBackground := live && first
	if inBackground {
		close(j.long)
	}
	if first {
		t.restore(s.Store, paths, progress)
	}
	done := !inBackground && t.advance(paths, briefSize, progress)
	if !done && !inBackground {
		close(j.long)
	}
	for !done && !t.dropped.Load() {
		watchdog.Stop()
		s.turn.Lock()
		j.holdsTurn.Store(true)
		progress()
		done = t.advance(paths, turnSize, progress)
		endTurn()
	}
	if done && !t.published.Load().Ledger.Unreadable && (first || !live || t.unsaved >= saveLiveEvery) {
		t.save(s.Store, paths)
	}
}
