package disk

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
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

// Fill writes the content of a temporary file that has just been made, and then calls
// finish. After an error from either, the file is closed and removed.
func Fill(temp *os.File, content io.Reader, finish func() error) error {
	_, err := io.Copy(temp, content)
	if err == nil {
		err = finish()
	}
	if err != nil {
		temp.Close()
		os.Remove(temp.Name())
	}
	return err
}

// writeAndRename writes a temporary file named by pattern, has ready sync, close or lock
// it, and renames it to path. It makes the folder if need be. After an error the old file is whole.
func writeAndRename(path, pattern string, data []byte, ready func(temp *os.File) error) (*os.File, error) {
	dir := filepath.Dir(path)
	if err := MakeDir(dir); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return nil, fmt.Errorf("no file can be created in %s: %w", dir, Cause(err))
	}
	LeaveToOwner(temp.Name())
	err = Fill(temp, bytes.NewReader(data), func() error {
		if err := ready(temp); err != nil {
			return err
		}
		return os.Rename(temp.Name(), path)
	})
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", path, Cause(err))
	}
	return temp, nil
}

// Replace is the atomic discipline: a temporary file named by pattern, fsync,
// rename, and fsync of the folder. check, if set, is called just before the
// rename, and its error stops that.
func Replace(path, pattern string, data []byte, check func() error) error {
	_, err := writeAndRename(path, pattern, data, func(temp *os.File) error {
		if err := cmp.Or(temp.Sync(), temp.Close()); err != nil || check == nil {
			return err
		}
		return check()
	})
	if err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// ReplaceUnsynced is Replace for what a crash of the machine may lose.
func ReplaceUnsynced(path, pattern string, data []byte) error {
	_, err := writeAndRename(path, pattern, data, (*os.File).Close)
	return err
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

// AppendLines adds whole lines, with a single write, to a file of that size which is open
// for appending. It first ends a last line that a full disk has cut short.
func AppendLines(f *os.File, size int64, lines []byte) error {
	var last [1]byte
	if _, err := f.ReadAt(last[:], size-1); err == nil && last[0] != '\n' {
		lines = append([]byte("\n"), lines...)
	}
	_, err := f.Write(lines)
	return err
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
