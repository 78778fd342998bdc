// Package gatestate keeps what must outlast a keeper, in gate.json. Only the
// process that has the keeper's role writes it.
package gatestate

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"interlock/model/gate"
	"interlock/statefiles/internal/disk"
)

const version, tempPattern = 1, ".gate-*.tmp"

type content struct {
	Version int `json:"version"`
	gate.Durable
}

// Store is the file in a state folder.
type Store struct{ Dir string }

// Path is where the file lies.
func (s Store) Path() string { return filepath.Join(s.Dir, "gate.json") }

// Read returns the state, and whether it could be read. No file is a first start.
func (s Store) Read() (state gate.Durable, ok bool) {
	data, _, err := disk.Read(s.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return gate.Durable{}, true
	}
	var c content
	if err != nil || json.Unmarshal(data, &c) != nil || c.Version != version || c.Generation == 0 || c.Generation > math.MaxInt64 {
		return gate.Durable{}, false
	}
	return c.Durable, true
}

// Write stores the state durably: in place if no new file can be made, so that
// a full disk loses no latch.
func (s Store) Write(state gate.Durable) error {
	data, err := json.Marshal(content{version, state})
	if err != nil {
		return err
	}
	err = disk.Replace(s.Path(), tempPattern, data, nil)
	if err == nil {
		return nil
	}
	f, info, openErr := disk.Open(s.Path(), os.O_RDWR)
	if openErr != nil {
		return err
	}
	defer f.Close()
	old, err := disk.ReadAll(f, info)
	if err != nil {
		return err
	}
	return disk.Overwrite(f, old, data)
}

// Sweep removes what a keeper that was killed in mid-write left.
func (s Store) Sweep() { disk.Sweep(s.Dir, tempPattern) }
