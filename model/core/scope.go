package core

import (
	"errors"
	"io/fs"
	"slices"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/guard"
)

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

// Proposed gives the content that a dry run would have written to a settings file.
func (s *Scope) Proposed(path string) (content []byte, found bool) {
	content, found = s.reader.proposed[path]
	return content, found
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
	type keyAndCode struct {
		key  K
		code evidence.Code
	}
	result := evidence.Derive(s.Cache, keyAndCode{key, evidence.CodeOf(compute)}, func() reported {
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
	s.LookedIn(dir)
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
	entry, err := evidence.FileWith(s.Cache, path, evidence.CodeOf(read), func(path string, _ evidence.Code) (*consent.Registration, error) {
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

// LookedIn adds a folder to those in which sessions were looked for.
func (s *Scope) LookedIn(dir string) { s.searched = append(s.searched, dir) }

// Entry gives the same pointer for as long as each pass asks for an equal entry.
func (s *Scope) Entry(entry consent.Registration) *consent.Registration {
	return evidence.Derive(s.Cache, entry, func() *consent.Registration { return &entry })
}

// Process looks at a pid, and has its exit watched for.
func (s *Scope) Process(pid int) consent.Process { return s.reader.process(pid) }

// Processes are the user's that had the name of some agent's program at the last scan.
func (s *Scope) Processes() []consent.Process { return s.reader.scan(s).found }

// Ties gives what interlock's own hooks have recorded of an agent's running processes.
func (s *Scope) Ties(agent string) []*guard.Tie { return s.ties(agent, true) }

// EndedTies is Ties for the processes that have gone.
func (s *Scope) EndedTies(agent string) []*guard.Tie { return s.ties(agent, false) }

func (s *Scope) ties(agent string, running bool) (ties []*guard.Tie) {
	r := s.reader
	if r.w.Guard == nil || r.w.Guard.Ties == nil {
		return nil
	}
	store := r.w.Guard.Ties
	paths, err := evidence.Folder(s.Cache, store.Folder(), func(string) ([]string, error) { return store.List(r.w.PIDDomain) })
	s.Report(model.SourceFailing, store.Folder(), err)
	for _, path := range paths {
		// A tie that cannot be read leaves its session untied, and the next hook writes it anew.
		tie, _ := evidence.File(s.Cache, path, store.Read)
		if tie != nil && tie.Agent == agent && running == (tie.Owner.BootID == r.w.BootID && tie.Owner.Is(r.process(tie.Owner.PID))) {
			ties = append(ties, tie)
		}
	}
	return ties
}
