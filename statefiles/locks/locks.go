// Package locks keeps a record of each `interlock lock`, until a keeper has taken
// in how it ended. All of a record is in its file's name, so a full disk loses none.
package locks

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model"
	"interlock/statefiles/internal/disk"
)

// kept bounds the records that pile up while no keeper runs.
const kept = 8

// State is how far a lock has come.
type State string

// The states. Abandoned is in no name: it is a running lock whose watcher has died.
const (
	Running   State = "running"
	Clean     State = "clean"
	Failed    State = "failed"
	Abandoned State = "abandoned"
)

// Lock is one record. Its times are uptimes.
type Lock struct {
	State        State
	Began, Ended time.Duration
}

// Store is the records in a state folder, as one boot sees them.
type Store struct{ StateDir, BootID string }

func (s Store) dir() string    { return filepath.Join(s.StateDir, "locks") }
func (s Store) prefix() string { return "v1." + model.Digest(s.BootID) + "." }

func (s Store) path(l Lock) string {
	if l.State == Abandoned {
		l = Lock{State: Running, Began: l.Began}
	}
	return filepath.Join(s.dir(), fmt.Sprintf("%s%d.%d.%s", s.prefix(), l.Began, l.Ended, l.State))
}

func (s Store) parse(name string) (l Lock, ok bool) {
	rest, thisBoot := strings.CutPrefix(name, s.prefix())
	parts := strings.Split(rest, ".")
	if !thisBoot || len(parts) != 3 {
		return l, false
	}
	began, beganErr := strconv.ParseInt(parts[0], 10, 64)
	ended, endedErr := strconv.ParseInt(parts[1], 10, 64)
	l = Lock{State(parts[2]), time.Duration(began), time.Duration(ended)}
	return l, beganErr == nil && endedErr == nil && slices.Contains([]State{Running, Clean, Failed}, l.State)
}

// Begin records a running lock, which lasts until end is called or this process dies.
func (s Store) Begin(now time.Duration) (end func(State, time.Duration), err error) {
	running := s.path(Lock{State: Running, Began: now})
	held, err := disk.CreateHeld(running, nil)
	if err != nil {
		return nil, err
	}
	return func(state State, at time.Duration) {
		defer held.Close()
		ended := s.path(Lock{state, now, at})
		if os.Rename(running, ended) != nil { // The state folder may have been removed meanwhile.
			if f, err := disk.CreateHeld(ended, nil); err == nil {
				f.Close()
			}
		}
		s.prune()
	}, nil
}

func (s Store) prune() {
	names, _ := disk.Names(s.dir())
	for _, name := range names {
		if strings.HasPrefix(name, "v1.") && !strings.HasPrefix(name, s.prefix()) {
			os.Remove(filepath.Join(s.dir(), name))
		}
	}
	all, _ := s.List()
	for _, l := range all[:max(len(all)-kept, 0)] {
		s.Forget(l)
	}
}

// List gives the records of this boot. Those that have ended come in that order,
// after the abandoned ones, whose end is not known.
func (s Store) List() ([]Lock, error) {
	// A record that is renamed while we look is seen at the next try.
	for tries := 1; ; tries++ {
		all, err := s.list()
		if !errors.Is(err, fs.ErrNotExist) || tries == 3 {
			return all, err
		}
	}
}

func (s Store) list() (all []Lock, err error) {
	names, err := disk.Names(s.dir())
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		l, ok := s.parse(name)
		if !ok {
			continue
		}
		if l.State == Running {
			l.State, err = s.stateOfRunning(l)
			if err != nil {
				return nil, err
			}
		}
		all = append(all, l)
	}
	slices.SortFunc(all, func(a, b Lock) int { return cmp.Or(cmp.Compare(a.Ended, b.Ended), cmp.Compare(a.Began, b.Began)) })
	return all, nil
}

func (s Store) stateOfRunning(l Lock) (State, error) {
	held, err := disk.IsHeld(s.path(l))
	if held || err != nil {
		return Running, err
	}
	// A watcher renames its record before it lets go, so look at the name once more.
	_, err = os.Lstat(s.path(l))
	return Abandoned, err
}

// Forget removes a record, unless its lock is running.
func (s Store) Forget(l Lock) {
	if l.State != Running {
		os.Remove(s.path(l))
	}
}
