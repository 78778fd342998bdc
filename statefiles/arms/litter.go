package arms

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"interlock/model/consent"
	"interlock/statefiles/internal/disk"
)

// litterAge is far longer than any live writer keeps a temporary file.
const litterAge = time.Minute

// Litter lists the temporary files that crashed writers left.
func (s Store) Litter(now time.Time) (paths []string, err error) {
	paths, err = disk.Matching(s.Dir, tempPattern)
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || now.Sub(info.ModTime()) <= litterAge
	}), err
}

// Discard removes litter, a chat consent or a file of pad's registry, and nothing outside the
// folder. With a stamp, the file must still have that modification time.
func (s Store) Discard(path, stamp string) error {
	if filepath.Dir(path) != s.Dir {
		return fmt.Errorf("%s is not in %s", path, s.Dir)
	}
	if info, err := os.Stat(path); err == nil && stamp != "" && strconv.FormatInt(info.ModTime().UnixNano(), 10) != stamp {
		return consent.ErrChanged
	}
	return disk.Cause(os.Remove(path))
}
