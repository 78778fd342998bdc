package disk

import (
	"os"
	"path/filepath"
)

// Blank leaves a zero-byte file. It needs no free block, and where a file
// exists, no right to the folder.
func Blank(path string) error {
	f, _, err := Open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Sync(); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}
