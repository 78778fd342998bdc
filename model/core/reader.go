package core

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"interlock/model/activity"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/token"
)

// reader is the core together with one cache of evidence. A live view keeps one
// for as long as it runs. An action starts with a new one, so all that it sees
// is fresh.
type reader struct {
	*Core
	cache *evidence.Cache
	// skipProjects leaves the sessions' own folders unread, and so auto_arm
	// unknown. It is for actions that need only find a session or disarm it,
	// which a project that does not answer must not hold up.
	skipProjects bool
	// skipScan leaves out the search among the processes, and so every session that
	// only it would find.
	skipScan bool
	// socketOwners has the socket that each watched process listens on.
	socketOwners map[int]string
	probes       probes
	tableWatch   tableWatch
	// seenRunning has, by session, the latest call whose command was seen to run past the guard.
	seenRunning map[string]activity.Run
	// sharesTable has the search for agents go by the list of all processes, which is needed anyway.
	sharesTable bool
	// proposed has what a dry run would have written, by path.
	proposed map[string][]byte
	// tokenTable is the kinds that the cached token files were read with.
	tokenTable []token.Kind
}

func (c *Core) newReader() *reader { return c.readerOn(evidence.New(c.w.Reads, c.w.Now())) }

func (c *Core) readerOn(cache *evidence.Cache) *reader {
	return &reader{Core: c, cache: cache, socketOwners: map[int]string{}, seenRunning: map[string]activity.Run{}, probes: probes{
		sockets: map[string]consent.Socket{}, stopped: map[int]bool{}, urgent: map[int]bool{},
	}}
}

func (r *reader) withoutProjects() *reader {
	r.skipProjects = true
	return r
}

func (r *reader) now() time.Time { return r.cache.Now() }

// gather calls look until no read is left that is merely slow, and returns its
// last result.
func gather[V any](r *reader, look func() V) (result V) {
	r.cache.Gather(func() { result = look() })
	return result
}

func isOverdue(err error) bool { return errors.Is(err, evidence.ErrOverdue) }

// config returns the best settings it can, even beside an error.
func (r *reader) config() (config.Config, error) {
	cfg, err := evidence.File(r.cache, r.w.ConfigFile, r.w.Config)
	if !isOverdue(err) {
		return cfg, err
	}
	cfg, lastErr := evidence.Unwatched(r.cache, "the last good config", func(string) (config.Config, error) { return r.w.LastGoodConfig(), nil })
	if lastErr != nil {
		cfg = config.Default()
	}
	return cfg, fmt.Errorf("%s cannot be read: %w", r.w.ConfigFile, err)
}

func (r *reader) armFile(key consent.Key) consent.File {
	read := func(string) (consent.File, error) { return r.w.Arms.Read(key), nil }
	file, err := evidence.File(r.cache, r.w.Arms.Path(key), read)
	if err == nil && file.Aside != "" {
		// No event on its usual path would tell that it has gone from there.
		file, err = evidence.File(r.cache, file.Aside, read)
	}
	if err != nil {
		return consent.File{Fault: err.Error(), PadMayRead: true}
	}
	return file
}

// socket is a node of unknown kind if its folder does not answer.
func (r *reader) socket(path string) consent.Socket {
	node, _ := evidence.File(r.cache, path, func(path string) (consent.Socket, error) { return r.w.Processes.Socket(path), nil })
	return node
}

func (r *reader) process(pid int) consent.Process {
	return evidence.Process(r.cache, pid, r.w.Processes.Process)
}

func (r *reader) running(pid int) bool { return r.process(pid).Life == consent.LifeRunning }

func (r *reader) workingDir(pid int) consent.WorkingDir {
	dir, _ := evidence.Unwatched(r.cache, "/proc/"+strconv.Itoa(pid), func(string) (consent.WorkingDir, error) { return r.w.WorkingDir(pid), nil })
	return dir
}

// enteredDir is the path by which a session's process entered its directory. pad
// goes by that one, which differs from the registry's if it leads through a link.
func (r *reader) enteredDir(entry *consent.Registration) string {
	if r.agentLife(entry) != consent.Running {
		return entry.Cwd
	}
	entered := r.workingDir(entry.PID).Entered
	if entered == entry.Cwd || !filepath.IsAbs(entered) {
		return entry.Cwd
	}
	// A program that changes directory leaves PWD as it was, so it may name another.
	target, err := evidence.Unwatched(r.cache, entered, r.w.RealPath)
	if target == entry.Cwd || isOverdue(err) {
		return filepath.Clean(entered)
	}
	return entry.Cwd
}

// autoArm is on if pad would find it on along either path to the session's directory.
func (r *reader) autoArm(s *session) consent.AutoArm {
	if r.skipProjects {
		return consent.AutoArm{Overdue: true}
	}
	if s.entry == nil || s.caller != nil {
		return r.w.Pad.AutoArm(r.newScope(), s.cwd)
	}
	entry := s.entry.Registration
	return evidence.Derive(r.cache, entry, func() consent.AutoArm {
		auto := r.w.Pad.AutoArm(r.newScope(), entry.Cwd)
		if auto.On || auto.Overdue {
			return auto
		}
		if entered := r.enteredDir(entry); entered != entry.Cwd {
			if other := r.w.Pad.AutoArm(r.newScope(), entered); other.On || other.Overdue || other.Unsure {
				return other
			}
		}
		return auto
	})
}
