package arms

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"interlock/model/consent"
	"interlock/statefiles/internal/disk"
)

// Lock takes the lock that all of interlock's writers share. pad takes none.
func (s Store) Lock() (unlock func(), err error) { return disk.LockDir(s.Dir, disk.Patience) }

// Replace writes a record atomically, unless the file is no longer the one seen.
func (s Store) Replace(key consent.Key, seen consent.File, with consent.Record) error {
	s.putBack(key)
	return disk.Replace(s.Path(key), tempPattern, encode(with), func() error {
		if s.Read(key).Version != seen.Version {
			return consent.ErrChanged
		}
		return nil
	})
}

// Amend rewrites the very file that was seen. If a rival renames another over
// it meanwhile, the write lands in a file without a name and the rival's stands.
func (s Store) Amend(key consent.Key, seen consent.File, with consent.Record) error {
	s.putBack(key)
	err := s.overwrite(key, with, func(version string) bool { return version == seen.Version })
	if errors.Is(err, fs.ErrNotExist) || (err == nil && s.Read(key).Record != with) {
		return consent.ErrChanged
	}
	return err
}

// Force writes a record whatever is there: atomically if the folder and the
// disk allow a new file, else in place.
func (s Store) Force(key consent.Key, with consent.Record) error {
	s.putBack(key)
	err := disk.Replace(s.Path(key), tempPattern, encode(with), nil)
	if err != nil && s.overwrite(key, with, func(string) bool { return true }) == nil {
		return nil
	}
	return err
}

func (s Store) overwrite(key consent.Key, with consent.Record, wanted func(version string) bool) error {
	f, info, err := disk.Open(s.Path(key), os.O_RDWR)
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", s.Path(key), err)
	}
	defer f.Close()
	old, err := disk.ReadAll(f, info)
	if err != nil {
		return err
	}
	if !wanted(disk.Version(info, old)) {
		return consent.ErrChanged
	}
	return disk.Overwrite(f, old, encode(with))
}

// Blank leaves a zero-byte file: a new one if it can, which also replaces a link.
func (s Store) Blank(key consent.Key) error {
	err := disk.Replace(s.Path(key), tempPattern, nil, nil)
	if err != nil && disk.Blank(s.Path(key)) == nil {
		return nil
	}
	return err
}

// Remove deletes the file if it is the one seen. pad may write at any moment,
// so the file is first moved aside, and what was really moved decides.
func (s Store) Remove(key consent.Key, seen consent.File) error {
	s.putBack(key)
	if s.Read(key).Version != seen.Version {
		return consent.ErrChanged
	}
	if err := os.Rename(s.Path(key), s.aside(key)); err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return fmt.Errorf("%s cannot be removed: %w", s.Path(key), disk.Cause(err))
	}
	if readSettled(s.aside(key), key).Version != seen.Version {
		s.putBack(key)
		return consent.ErrChanged
	}
	if err := os.Remove(s.aside(key)); err != nil {
		s.putBack(key)
		if errors.Is(err, fs.ErrNotExist) {
			return consent.ErrChanged // a disarm that could not wait has put it back
		}
		return fmt.Errorf("%s cannot be removed: %w", s.Path(key), disk.Cause(err))
	}
	return disk.SyncDir(s.Dir)
}

// putBack returns a file that was set aside to its place, unless a newer one
// is there. If that fails it stays aside, where Read still finds it.
func (s Store) putBack(key consent.Key) {
	aside, path := s.aside(key), s.Path(key)
	switch err := os.Link(aside, path); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return
	case err == nil || errors.Is(err, fs.ErrExist):
		_ = os.Remove(aside)
	default: // a folder, or a file system without hard links
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			_ = os.Rename(aside, path)
		}
	}
	_ = disk.SyncDir(s.Dir)
}
