package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Remove deletes a file durably. It succeeds if there is none.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return syncRemoval(path, err)
	}
	return nil
}

// RemoveAll durably deletes whatever is at path.
func RemoveAll(path string) error { return syncRemoval(path, os.RemoveAll(path)) }

func syncRemoval(path string, err error) error {
	if err != nil {
		return fmt.Errorf("%s cannot be removed: %w", path, Cause(err))
	}
	return SyncDir(filepath.Dir(path))
}

// Sweep removes the files in a folder that fit a pattern, as far as it can.
func Sweep(dir, pattern string) {
	paths, _ := Matching(dir, pattern)
	for _, path := range paths {
		os.Remove(path)
	}
}

// Prune keeps the newest files of a folder. The first least of them stay in any case, and
// up to most stay if they were written since oldest.
func Prune(dir string, least, most int, oldest time.Time) {
	names, _ := Names(dir)
	if len(names) <= least {
		return
	}
	modified := make(map[string]time.Time, len(names))
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			modified[name] = info.ModTime()
		}
	}
	slices.SortFunc(names, func(a, b string) int { return modified[b].Compare(modified[a]) })
	for i, name := range names {
		if i >= most || (i >= least && modified[name].Before(oldest)) {
			os.Remove(filepath.Join(dir, name))
		}
	}
}
