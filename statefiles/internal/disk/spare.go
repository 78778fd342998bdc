package disk

import (
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// spareFiles is how many halts and holds can be set on a disk that has no inode left.
const spareFiles = 16

func spareFolder(stateDir string) string { return filepath.Join(stateDir, "spare") }

// KeepSpares makes what BlankOrSpare needs on a full disk: the folders, and empty files.
func KeepSpares(stateDir string, folders ...string) {
	for _, folder := range append(folders, spareFolder(stateDir)) {
		_ = MakeDir(folder) // A folder that cannot be made fails the write that needs it.
	}
	if names, _ := Names(spareFolder(stateDir)); len(names) >= spareFiles {
		return
	}
	for i := range spareFiles {
		if f, _, err := Open(filepath.Join(spareFolder(stateDir), strconv.Itoa(i)), os.O_WRONLY|os.O_CREATE); err == nil {
			f.Close()
		}
	}
}

// BlankOrSpare is Blank, or where not even an empty file can be made, the rename of a spare one.
func BlankOrSpare(stateDir, path string) error {
	err := Blank(path)
	if err == nil {
		return nil
	}
	spares, _ := Matching(spareFolder(stateDir), "*")
	for _, spare := range spares {
		if os.Rename(spare, path) == nil {
			_ = os.Chtimes(path, time.Time{}, time.Now()) // Its time says when the halt began.
			return SyncDir(filepath.Dir(path))
		}
	}
	return err
}
