// Package grants keeps the arms and resets that agents have given, in grants.json.
package grants

import (
	"path/filepath"

	"interlock/model"
	"interlock/statefiles/internal/disk"
)

const version = 1

// Store is the file in a state folder.
type Store struct{ StateDir string }

// Path is where the file lies.
func (s Store) Path() string { return filepath.Join(s.StateDir, "grants.json") }

// Read gives the grants, oldest first.
func (s Store) Read() ([]model.Entry, error) {
	entries, err := disk.ReadJSON[[]model.Entry](s.Path(), version)
	if entries == nil {
		return nil, err
	}
	return *entries, nil
}

// Write replaces them.
func (s Store) Write(entries []model.Entry) error { return disk.WriteJSON(s.Path(), version, entries) }
