// Package staging holds captured output until its ticket has been checked, and
// publishes it. It never overwrites or removes a published file.
package staging

import (
	"errors"
	"os"
	"path/filepath"

	"interlock/statefiles/internal/disk"
)

// Area is one recorder's private folder. Its lock says that it is in use.
type Area struct {
	Dir    string
	unlock func()
}

func root(stateDir string) string { return filepath.Join(stateDir, "staging") }

// Open makes an Area.
func Open(stateDir string) (*Area, error) {
	// Taking turns with Sweep, which would take a new folder for an abandoned one.
	turn, err := disk.LockDir(root(stateDir), disk.Patience)
	defer turn()
	if err != nil {
		return nil, err
	}
	a := &Area{}
	a.Dir, err = os.MkdirTemp(root(stateDir), "run-")
	if err != nil {
		return nil, err
	}
	disk.LeaveToOwner(a.Dir)
	a.unlock, err = disk.LockDir(a.Dir, 0)
	return a, err
}

// Restore makes the Area again if it has been removed, as with the state folder.
func (a *Area) Restore() error {
	if _, err := os.Lstat(a.Dir); err == nil {
		return nil
	}
	again, err := Open(filepath.Dir(filepath.Dir(a.Dir)))
	if err == nil {
		a.unlock()
		*a = *again
	}
	return err
}

// Files lists the regular files in the Area.
func (a *Area) Files() (names []string, err error) {
	entries, err := os.ReadDir(a.Dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Empty deletes whatever is in the Area.
func (a *Area) Empty() error {
	names, err := disk.Names(a.Dir)
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(filepath.Join(a.Dir, name)))
	}
	return err
}

// Close deletes the Area.
func (a *Area) Close() {
	os.RemoveAll(a.Dir)
	a.unlock()
}

// Sweep deletes the areas of recorders that crashed.
func Sweep(stateDir string) {
	if names, _ := disk.Names(root(stateDir)); len(names) == 0 {
		return
	}
	turn, err := disk.LockDir(root(stateDir), disk.Patience)
	defer turn()
	if err != nil {
		return
	}
	names, _ := disk.Names(root(stateDir))
	for _, name := range names {
		dir := filepath.Join(root(stateDir), name)
		unlock, err := disk.LockDir(dir, 0)
		if !errors.Is(err, disk.ErrBusy) {
			os.RemoveAll(dir)
		}
		unlock()
	}
}

// MakeOutput creates the folder that files are published to.
func MakeOutput(dir string) error { return disk.MakeDir(dir) }
