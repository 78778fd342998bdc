// Package alerted remembers which problems the operator has been alerted to, so
// that several consoles and a daemon alert once between them. Each is an empty
// file, named by the format's version and a digest.
package alerted

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"interlock/statefiles/internal/disk"
)

const prefix = "v1-"

// Store is the folder in a state folder.
type Store struct{ StateDir string }

func (s Store) dir() string { return filepath.Join(s.StateDir, "alerted") }

// First reports whether nobody has claimed key. If that cannot be recorded, an
// alert too many is the lesser harm.
func (s Store) First(key string) bool {
	_ = disk.MakeDir(s.dir())
	f, _, err := disk.Open(filepath.Join(s.dir(), prefix+key), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err == nil {
		f.Close()
	}
	return !errors.Is(err, fs.ErrExist)
}

// Forget makes key new again.
func (s Store) Forget(key string) { os.Remove(filepath.Join(s.dir(), prefix+key)) }

// Keys lists what has been claimed.
func (s Store) Keys() (keys []string) {
	names, _ := disk.Names(s.dir())
	for _, name := range names {
		if key, ok := strings.CutPrefix(name, prefix); ok {
			keys = append(keys, key)
		}
	}
	return keys
}
