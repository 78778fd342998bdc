// Package halts keeps the halts of sessions, and the record of the commands that a
// halt has frozen. Each is one file, named after the agent's pid or a thread's
// id. A halt's mere existence holds; its content can only prove that it was another process's.
package halts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"interlock/model"
	"interlock/model/guard"
	"interlock/statefiles/internal/disk"
)

const (
	version      = 1
	haltSuffix   = ".json"
	frozenSuffix = ".frozen"
	threadPrefix = "thread-"
)

// Store is the halts in a state folder.
type Store struct{ StateDir string }

// Folder holds the files.
func (s Store) Folder() string { return filepath.Join(s.StateDir, "halts") }

// Path is the file of the owner's halt.
func (s Store) Path(owner guard.Owner) string { return s.base(owner) + haltSuffix }

// FrozenPath is the record of the owner's frozen commands.
func (s Store) FrozenPath(owner guard.Owner) string { return s.base(owner) + frozenSuffix }

func (s Store) base(owner guard.Owner) string {
	if owner.Thread != "" {
		return filepath.Join(s.Folder(), threadPrefix+filepath.Base(owner.Thread))
	}
	return filepath.Join(s.Folder(), fmt.Sprintf("%d-%s", owner.PID, model.Digest(owner.PIDDomain)))
}

// PIDs lists the pids of one domain that have either file.
func (s Store) PIDs(domain string) (pids []int, err error) {
	names, err := disk.Names(s.Folder())
	for _, name := range names {
		number, rest, _ := strings.Cut(name, "-")
		pid, _ := strconv.Atoi(number)
		if pid > 0 && strings.HasPrefix(rest, model.Digest(domain)+".") {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids), err
}

// Threads lists the ids of the threads that have either file.
func (s Store) Threads() (ids []string, err error) {
	names, err := disk.Names(s.Folder())
	for _, name := range names {
		id, isThread := strings.CutPrefix(strings.TrimSuffix(name, filepath.Ext(name)), threadPrefix)
		if isThread && id != "" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// Lock waits at most 2 s. unlock may be called even after an error.
func (s Store) Lock() (unlock func(), err error) { return disk.LockDir(s.Folder(), disk.Patience) }

// Read gives the halt under the owner's pid. It is nil only with proof that there is none.
func (s Store) Read(owner guard.Owner) *guard.Halt {
	halt, err := disk.ReadJSON[guard.Halt](s.Path(owner), version)
	if err != nil {
		halt = &guard.Halt{Fault: err.Error()}
		if info, err := os.Lstat(s.Path(owner)); err == nil {
			halt.Since = info.ModTime().UTC()
		}
	}
	return halt
}

// Write stores a halt. With no room for its content it leaves an empty file,
// which holds as well.
func (s Store) Write(halt guard.Halt) error {
	err := disk.WriteJSON(s.Path(halt.Owner), version, halt)
	if err != nil && disk.BlankOrSpare(s.StateDir, s.Path(halt.Owner)) == nil {
		return nil
	}
	return err
}

// Remove ends a halt, whatever stands in its file's place.
func (s Store) Remove(owner guard.Owner) error { return disk.RemoveAll(s.Path(owner)) }

// ReadFrozen gives nil if nothing is frozen.
func (s Store) ReadFrozen(owner guard.Owner) (*guard.Frozen, error) {
	return disk.ReadJSON[guard.Frozen](s.FrozenPath(owner), version)
}

// WriteFrozen stores the record durably.
func (s Store) WriteFrozen(frozen guard.Frozen) error {
	return disk.WriteJSON(s.FrozenPath(frozen.Owner), version, frozen)
}

// RemoveFrozen forgets commands that have been thawed.
func (s Store) RemoveFrozen(owner guard.Owner) error { return disk.Remove(s.FrozenPath(owner)) }
