// Package sightings keeps which processes were seen to belong to which agent, in sightings.json.
package sightings

import (
	"path/filepath"

	"interlock/model/guard"
	"interlock/statefiles/internal/disk"
)

const version = 1

// Store is the file in a state folder.
type Store struct{ StateDir string }

// Path is where the file lies.
func (s Store) Path() string { return filepath.Join(s.StateDir, "sightings.json") }

// Read gives the sightings, oldest first.
func (s Store) Read() ([]guard.Sighting, error) {
	list, err := disk.ReadJSON[[]guard.Sighting](s.Path(), version)
	if list == nil {
		return nil, err
	}
	return *list, nil
}

// Update rewrites them under a lock. A file that cannot be read starts afresh, which only
// leaves some processes untied.
func (s Store) Update(change func([]guard.Sighting) []guard.Sighting) error {
	if err := disk.MakeDir(s.StateDir); err != nil {
		return err
	}
	unlock, err := disk.LockFile(filepath.Join(s.StateDir, "sightings.lock"), disk.Patience)
	defer unlock()
	if err != nil {
		return err
	}
	old, _ := s.Read()
	return disk.WriteJSON(s.Path(), version, change(old))
}
