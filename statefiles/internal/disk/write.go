package disk

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// MakeDir creates a private folder and those above it, durably.
func MakeDir(dir string) error { return makeDir(dir, SyncDir) }

// MakeDirUnsynced is MakeDir for what a crash may lose.
func MakeDirUnsynced(dir string) error { return makeDir(dir, func(string) error { return nil }) }

func makeDir(dir string, sync func(dir string) error) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := makeDir(parent, sync); err != nil {
			return err
		}
	}
	if os.Mkdir(dir, 0o700) == nil {
		LeaveToOwner(dir)
	} else if err := os.MkdirAll(dir, 0o700); err != nil { // Another process may have been quicker.
		return fmt.Errorf("%s cannot be created: %w", dir, Cause(err))
	}
	return sync(parent)
}

// CreateTemp is os.CreateTemp in a folder that it makes if need be.
func CreateTemp(dir, pattern string) (*os.File, error) {
	if err := MakeDir(dir); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return nil, fmt.Errorf("no file can be created in %s: %w", dir, Cause(err))
	}
	LeaveToOwner(f.Name())
	return f, nil
}

// Replace is the atomic discipline: a temporary file named by pattern, fsync,
// rename, and fsync of the folder. check, if set, has the last word before the
// rename. After an error the old file is whole.
func Replace(path, pattern string, data []byte, check func() error) error {
	dir := filepath.Dir(path)
	temp, err := CreateTemp(dir, pattern)
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err == nil {
		err = temp.Sync()
	}
	if closeErr := temp.Close(); err == nil {
		err = closeErr
	}
	if err == nil && check != nil {
		err = check()
	}
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		os.Remove(temp.Name())
		return fmt.Errorf("%s cannot be written: %w", path, Cause(err))
	}
	return SyncDir(dir)
}

// Overwrite is the write of the in-place discipline: one, at offset 0, and no
// create, rename or unlink. It pads with newlines to the old length. Spaces
// would let a racing reader see valid JSON with altered content, because JSON
// allows them inside a string. A write that fails is undone.
func Overwrite(f *os.File, old, data []byte) error {
	padded := append(bytes.Clone(data), bytes.Repeat([]byte("\n"), max(len(old)-len(data), 0))...)
	if _, err := f.WriteAt(padded, 0); err != nil {
		_, _ = f.WriteAt(old, 0)
		if len(padded) > len(old) {
			_ = f.Truncate(int64(len(old)))
		}
		return fmt.Errorf("%s cannot be written: %w", f.Name(), Cause(err))
	}
	if err := f.Sync(); err != nil {
		return fmt.Errorf("%s cannot be synced: %w", f.Name(), Cause(err))
	}
	return nil
}

// SyncDir makes a folder's names durable, where the file system can.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err == nil {
		defer f.Close()
		err = f.Sync()
	}
	if err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%s cannot be synced: %w", dir, Cause(err))
	}
	return nil
}
