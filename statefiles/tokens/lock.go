package tokens

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"interlock/statefiles/internal/disk"
)

// staleLock is the age at which GENTYR's writers break a lock.
const staleLock = 10 * time.Second

// lockBeside takes GENTYR's lock: a file beside path, created exclusively, that
// holds a pid. Where none may be created, GENTYR cannot lock either, and that is
// no error. unlock may be called even after one.
func lockBeside(path string) (unlock func(), err error) {
	path += ".lock"
	for deadline := time.Now().Add(disk.Patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			fmt.Fprint(f, os.Getpid())
			return func() { release(f) }, nil
		}
		if errors.Is(err, fs.ErrExist) {
			if held, statErr := os.Lstat(path); statErr != nil || time.Since(held.ModTime()).Abs() <= staleLock {
				continue
			}
			err = os.Remove(path)
			if err == nil || errors.Is(err, fs.ErrNotExist) {
				continue
			}
		}
		if errors.Is(err, fs.ErrPermission) {
			return func() {}, nil
		}
		return func() {}, fmt.Errorf("%s cannot be taken: %w", filepath.Base(path), disk.Cause(err))
	}
	return func() {}, fmt.Errorf("%w %s", disk.ErrBusy, filepath.Base(path))
}

// release spares a lock that somebody broke as stale and then took.
func release(f *os.File) {
	defer f.Close()
	ours, _ := f.Stat()
	if there, err := os.Lstat(f.Name()); err == nil && os.SameFile(ours, there) {
		os.Remove(f.Name())
	}
}
