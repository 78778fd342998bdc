// Package allowances keeps what each session has been allowed, in one file for each.
package allowances

import (
	"fmt"
	"path/filepath"

	"interlock/model"
	"interlock/model/guard"
	"interlock/statefiles/internal/disk"
)

const version = 1

// Store is the allowances in a state folder.
type Store struct{ StateDir string }

// Folder holds the files.
func (s Store) Folder() string { return filepath.Join(s.StateDir, "allowances") }

// Path is the owner's file.
func (s Store) Path(owner guard.Owner) string {
	return filepath.Join(s.Folder(), fmt.Sprintf("%d-%s.json", owner.PID, model.Digest(owner.PIDDomain, owner.Thread)))
}

// List gives the paths of all the files.
func (s Store) List() ([]string, error) { return disk.Matching(s.Folder(), "*.json") }

// Read gives nil if there is no file.
func (Store) Read(path string) (*model.Grants, error) {
	return disk.ReadJSON[model.Grants](path, version)
}

// Write replaces the owner's file.
func (s Store) Write(grants model.Grants) error {
	return disk.WriteJSON(s.Path(grants.Owner), version, grants)
}

// Remove ends all that a file allows. Where it cannot be removed, it is emptied.
func (Store) Remove(path string) error {
	err := disk.RemoveAll(path)
	if err != nil && disk.Blank(path) == nil {
		return nil
	}
	return err
}
