// Package ties keeps, for each process of an agent that has no registry, which
// conversation it is in. Each tie is one file, named after the pid. It is never synced,
// because no process outlives a crash of the machine.
package ties

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"interlock/model"
	"interlock/model/guard"
	"interlock/statefiles/internal/disk"
)

const (
	version     = 1
	tempPattern = ".new-*"
	// lockTimeout is how long a hook is held up for the lock.
	lockTimeout = 250 * time.Millisecond
)

// Store is the ties in a state folder.
type Store struct{ StateDir string }

// Folder holds the files.
func (s Store) Folder() string { return filepath.Join(s.StateDir, "ties") }

func suffix(domain string) string { return "-" + model.Digest(domain) + ".json" }

// List gives the paths of the ties of one pid domain.
func (s Store) List(domain string) (paths []string, err error) {
	return disk.Matching(s.Folder(), "*"+suffix(domain))
}

// Read gives nil if there is no file.
func (Store) Read(path string) (*guard.Tie, error) { return disk.ReadJSON[guard.Tie](path, version) }

// Update calls change on the owner's tie, and stores it if that has changed it. Before
// a new tie is stored, those go for which lives reports false.
func (s Store) Update(owner guard.Owner, change func(*guard.Tie), lives func(guard.Process) bool) error {
	path := filepath.Join(s.Folder(), strconv.Itoa(owner.PID)+suffix(owner.PIDDomain))
	unlock, _ := disk.LockDir(s.Folder(), lockTimeout) // Without it, only a parallel hook's news can be lost.
	defer unlock()
	old, _ := s.Read(path)
	if old == nil || old.Owner.Differs(owner) {
		old = &guard.Tie{Owner: owner}
		s.removeEnded(owner.PIDDomain, lives)
	}
	tie := *old
	change(&tie)
	if tie == *old {
		return nil
	}
	return disk.WriteJSONUnsynced(path, version, tie)
}

// removeEnded also removes what a killed writer has left.
func (s Store) removeEnded(domain string, lives func(guard.Process) bool) {
	disk.Sweep(s.Folder(), tempPattern)
	paths, _ := s.List(domain)
	for _, path := range paths {
		if tie, _ := s.Read(path); tie == nil || !lives(tie.Owner.Process) {
			os.Remove(path)
		}
	}
}
