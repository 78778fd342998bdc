// Package holds keeps the operator's holds on capture, one file each. A file's
// mere existence blocks; its content can only say when it ends.
package holds

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"interlock/model/gate"
	"interlock/statefiles/internal/disk"
)

const version = 1

type content struct {
	Version int `json:"version"`
	gate.Hold
}

// Store is the holds in a state folder.
type Store struct{ StateDir string }

// Dir holds the files.
func (s Store) Dir() string { return filepath.Join(s.StateDir, "holds") }

// Path is the file of one kind of hold.
func (s Store) Path(kind gate.Block) string { return filepath.Join(s.Dir(), string(kind)+".json") }

// Read reports a hold unless there is proof that its file does not exist.
func (s Store) Read(kind gate.Block) (hold gate.Hold, exists bool) {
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
	if err != nil && disk.Blank(s.Path(kind)) == nil {
		return nil
	}
	return err
}

// Remove releases a hold.
func (s Store) Remove(kind gate.Block) error {
	if err := os.RemoveAll(s.Path(kind)); err != nil {
		return fmt.Errorf("%s cannot be removed: %w", s.Path(kind), disk.Cause(err))
	}
	return disk.SyncDir(s.Dir())
}

// Expire removes a hold whose time is up, unless somebody is extending it.
func (s Store) Expire(kind gate.Block, now gate.Moment) {
	unlock, err := disk.LockDir(s.Dir(), 0)
	defer unlock()
	if hold, exists := s.Read(kind); err == nil && exists && hold.Left(now) <= 0 {
		_ = s.Remove(kind) // it no longer blocks either way
	}
}
