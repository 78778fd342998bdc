// Package statefiles is interlock's hands. The packages below it are the only
// code that writes state, and each also reads the format that it writes.
package statefiles

import (
	"errors"
	"path/filepath"
	"syscall"

	"interlock/model"
	"interlock/statefiles/internal/disk"
)

// Dir is this machine's state folder. No variable moves it: an ssh login, a
// hook and the desktop must all find the same one. Homes may be shared between
// machines, so each has its own.
func Dir(home, machineID string) string {
	return filepath.Join(home, disk.StateFolder, model.Digest("interlock", machineID))
}

// LeaveToOwner gives what root has just made in a user's state to that user. The packages
// below do so by themselves.
func LeaveToOwner(path string) { disk.LeaveToOwner(path) }

// CheckFolders says why one of the state's folders cannot be looked into. One that is not
// there can.
func CheckFolders(folders ...string) error {
	for _, folder := range folders {
		if _, err := disk.Names(folder); err != nil && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	return nil
}

// PrepareForFullDisk makes the folders, and spare files for them, while there is room.
func PrepareForFullDisk(stateDir string, folders ...string) { disk.KeepSpares(stateDir, folders...) }
