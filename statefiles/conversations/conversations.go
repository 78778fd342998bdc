// Package conversations keeps which conversation each process has, so that its halt and its
// disarm can follow that conversation to another process. Each record is one file.
package conversations

import (
	"fmt"
	"os"
	"path/filepath"

	"interlock/model"
	"interlock/model/guard"
	"interlock/statefiles/internal/disk"
)

const version = 1

// Store is the records in a state folder.
type Store struct{ StateDir string }

// Folder holds the files.
func (s Store) Folder() string { return filepath.Join(s.StateDir, "conversations") }

// Path is the owner's file. A thread has the same one in every process.
func (s Store) Path(owner guard.Owner) string {
	name := fmt.Sprintf("%d-%s", owner.PID, model.Digest(owner.Start, owner.PIDDomain))
	if owner.Thread != "" {
		name = "thread-" + filepath.Base(owner.Thread)
	}
	return filepath.Join(s.Folder(), name+".json")
}

// List gives the paths of all records.
func (s Store) List() ([]string, error) { return disk.Matching(s.Folder(), "*.json") }

// Read gives nil if there is no file.
func (Store) Read(path string) (*guard.Conversation, error) {
	return disk.ReadJSON[guard.Conversation](path, version)
}

// Write does not sync, since a lockdown writes one for every session.
func (s Store) Write(c guard.Conversation) error {
	return disk.WriteJSONUnsynced(s.Path(c.Owner), version, c)
}

// Remove drops a record, as far as it can.
func (Store) Remove(path string) { os.Remove(path) }
