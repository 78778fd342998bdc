package core

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/verdict"
)

// Agent is one kind of coding agent. It alone knows that agent's files. It reads
// them only through its scope's cache, which gives each read a deadline and has
// the file watched. Its methods may be called from several goroutines at once.
//
// An agent may also be a HookFinder, a CallerFinder, a ProcessExplainer and Guardable.
type Agent interface {
	// Name is the "agent" of its sessions in the JSON.
	Name() string
	// Sessions lists its sessions. The core judges which of them still live. An
	// entry is never changed: one that differs from the last call's is a new value.
	Sessions(*Scope) []*consent.Registration
}

// HookFinder is an agent that runs hooks.
type HookFinder interface {
	SessionHooks(*Scope, *consent.Registration) SessionHooks
	// ProjectHooks gives the hooks that a new session in dir would have, once for
	// each of the agent's profiles.
	ProjectHooks(scope *Scope, dir string) []Declarations
}

// Declarations is what an agent's settings say about hooks.
type Declarations struct {
	Declared []verdict.Declared
	// Faults are the findings on whole files.
	Faults []verdict.Finding
	// Saved is when one of the files was last saved.
	Saved time.Time
}

// SessionHooks is what an agent knows of the hooks of one session.
type SessionHooks struct {
	Declarations
	// Ledger is what the transcript records, or nil if there is none. While
	// Behind is set, more of it is still being read.
	Ledger *verdict.Ledger
	Behind bool
}

// CallerFinder is an agent that can find one session without listing them all,
// which matters because hooks ask often.
type CallerFinder interface {
	// CallerEntries gives the sessions that may own the socket. pids are hints.
	CallerEntries(scope *Scope, socket string, pids []int) []*consent.Registration
}

// ProcessExplainer is an agent whose program also runs without a session.
type ProcessExplainer interface {
	// IsNoSession is asked about a process that has an agent's name and is in no
	// registry. In doubt it says no.
	IsNoSession(*Scope, consent.Process) bool
}

// Pad is the tool whose arm files hold the consent of every agent's sessions.
type Pad interface {
	// Sessions lists its own registry, whose entries have no pid.
	Sessions(*Scope) []*consent.Registration
	AutoArm(scope *Scope, dir string) consent.AutoArm
	// Configured reports whether the user has settings for it.
	Configured(*Scope) bool
}

// Scope is what an agent reads through and reports to, during one call.
type Scope struct {
	Cache *evidence.Cache

	reader *reader
	report
}

// report is what has gone wrong within a scope, and where it has looked.
type report struct {
	problems []model.Problem
	searched []string
	overdue  bool
}

func (r *reader) newScope() *Scope { return &Scope{Cache: r.cache, reader: r} }

// Config is the settings in force.
func (s *Scope) Config() config.Config {
	cfg, _ := s.reader.config()
	return cfg
}

// IsHere reports whether a session's pid means the same to this process.
func (s *Scope) IsHere(entry *consent.Registration) bool { return !s.reader.foreign(entry.PIDDomain) }

// Report makes a problem of err, unless it is nil. An overdue read gets a
// problem of its own from the core.
func (s *Scope) Report(kind model.ProblemKind, subject string, err error) {
	switch {
	case errors.Is(err, evidence.ErrOverdue):
		s.overdue = true
	case err != nil:
		s.problems = append(s.problems, kind.New(subject, err.Error()))
	}
}

// SawAll reports whether every read so far has succeeded.
func (s *Scope) SawAll() bool { return len(s.problems) == 0 && !s.overdue }

// Problems are those reported so far.
func (s *Scope) Problems() []model.Problem { return slices.Clip(s.problems) }

// Apart is a scope on the same cache whose problems are not shown.
func (s *Scope) Apart() *Scope { return s.reader.newScope() }

// Derive is evidence.Derive for a computation that may report problems. They are
// reported again each time that its result is used.
func Derive[K comparable, V any](s *Scope, key K, compute func(*Scope) V) V {
	type reported struct {
		value V
		report
	}
	result := evidence.Derive(s.Cache, key, func() reported {
		inner := s.Apart()
		value := compute(inner)
		return reported{value, inner.report}
	})
	s.problems, s.overdue = append(s.problems, result.problems...), s.overdue || result.overdue
	return result.value
}

// EntryReader reads one file of a registry. A file that is not there gives
// fs.ErrNotExist.
type EntryReader func(path string) (consent.Registration, error)

// ReadRegistry reads a folder that has one file for each session.
func (s *Scope) ReadRegistry(dir string, list func(dir string) ([]string, error), read EntryReader) (entries []*consent.Registration) {
	s.searched = append(s.searched, dir)
	paths, err := evidence.Folder(s.Cache, dir, list)
	s.Report(model.SourceFailing, dir, err)
	for _, path := range paths {
		if entry := s.ReadEntry(path, read); entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// ReadEntry reads one file of a registry. It gives nil if it cannot.
func (s *Scope) ReadEntry(path string, read EntryReader) *consent.Registration {
	entry, err := evidence.File(s.Cache, path, func(path string) (*consent.Registration, error) {
		entry, err := read(path)
		return &entry, err
	})
	if err == nil {
		return entry
	}
	if !errors.Is(err, fs.ErrNotExist) {
		s.Report(model.BadRegistryFile, path, err)
	}
	return nil
}
