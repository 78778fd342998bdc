// Package holds keeps the operator's holds on capture, one file each. A file's
// mere existence blocks; its content can only say when it ends.
package holds

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"interlock/model/gate"
	"interlock/statefiles/internal/disk"
	"interlock/statefiles/machine"
)

const version = 1

type content struct {
	Version int `json:"version"`
	gate.Hold
}

// Store is the holds in a state folder.
// The holds in a folder that was made without a machine id count too, since that
// folder may be this machine's.
type Store struct {
	StateDir string
	// FormerDir, if set, is a folder that this process would once have used.
	FormerDir string
}

// all is this store, and then those whose holds count with it.
func (s Store) all() []Store {
	stores := []Store{s}
	for _, dir := range append(machine.Anonymous(s.StateDir), s.FormerDir) {
		if dir != "" && dir != s.StateDir {
			stores = append(stores, Store{StateDir: dir})
		}
	}
	return stores
}

// Dir holds the files.
func (s Store) Dir() string { return filepath.Join(s.StateDir, "holds") }

// Path is the file of one kind of hold.
func (s Store) Path(kind gate.Block) string { return filepath.Join(s.Dir(), string(kind)+".json") }

// Read reports a hold unless there is proof that it has no file. Of several, it
// gives the one that ends last.
func (s Store) Read(kind gate.Block) (hold gate.Hold, exists bool) {
	for _, store := range s.all() {
		found, ok := store.readOwn(kind)
		endsLater := hold.For > 0 && (found.For <= 0 || found.Until.After(hold.Until))
		if ok && (!exists || endsLater) {
			hold, exists = found, true
		}
	}
	return hold, exists
}

func (s Store) readOwn(kind gate.Block) (hold gate.Hold, exists bool) {
	data, _, err := disk.Read(s.Path(kind))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return gate.Hold{}, false
	}
	var c content
	if err != nil || json.Unmarshal(data, &c) != nil || c.Version != version {
		return gate.Hold{}, true
	}
	return c.Hold, true
}

// Lock waits at most 2 s. unlock may be called even after an error.
func (s Store) Lock() (unlock func(), err error) { return disk.LockDir(s.Dir(), disk.Patience) }

// Write stores a hold. With no room for its content it leaves an empty file,
// which holds until it is released.
func (s Store) Write(kind gate.Block, hold gate.Hold) error {
	data, err := json.Marshal(content{version, hold})
	if err == nil {
		err = disk.Replace(s.Path(kind), ".hold-*.tmp", data, nil)
	}
	if err != nil && disk.BlankOrSpare(s.StateDir, s.Path(kind)) == nil {
		return nil
	}
	return err
}

// Remove releases a hold.
func (s Store) Remove(kind gate.Block) error {
	for _, store := range s.all() {
		if _, exists := store.readOwn(kind); !exists {
			continue
		}
		if err := disk.RemoveAll(store.Path(kind)); err != nil {
			return err
		}
	}
	return nil
}

// Expire removes a hold whose time is up, unless somebody is extending it.
func (s Store) Expire(kind gate.Block, now gate.Moment) {
	unlock, err := disk.LockDir(s.Dir(), 0)
	defer unlock()
	if hold, exists := s.Read(kind); err == nil && exists && hold.Left(now) <= 0 {
		_ = s.Remove(kind) // It no longer blocks, even if it cannot be removed.
	}
}
