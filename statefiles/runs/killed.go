package runs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"interlock/model"
	"interlock/statefiles/internal/disk"
)

// killedKept bounds the list, since a recorder that is set up wrongly is killed at every lock.
const killedKept = 10

// KilledPath is the list of the recorders that had to be killed.
func (s Store) KilledPath() string { return filepath.Join(s.StateDir, "killed.json") }

// Killed reads that list, oldest first.
func (s Store) Killed() ([]model.KilledRecorder, error) {
	list, err := disk.ReadJSON[[]model.KilledRecorder](s.KilledPath(), version)
	if list == nil {
		return nil, err
	}
	return *list, nil
}

// NoteKilled adds to the list. It replaces one that cannot be read.
func (s Store) NoteKilled(killed model.KilledRecorder) error {
	unlock, _ := disk.LockDir(s.dir(), disk.Patience) // Without the lock, at worst another entry is lost.
	defer unlock()
	list, _ := s.Killed()
	list = append(list[max(len(list)+1-killedKept, 0):], killed)
	return disk.WriteJSON(s.KilledPath(), version, list)
}

// Exists reports whether a recording is there, unless it is known not to be.
func (Store) Exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
