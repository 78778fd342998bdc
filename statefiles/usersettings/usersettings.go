// Package usersettings changes a settings file that belongs to the user and to
// another program. It keeps the file's mode, its owner and a link to it, and never
// writes over an edit that it has not read.
package usersettings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"interlock/statefiles/internal/disk"
)

var errChanged = errors.New("something else keeps writing it: try again")

// Editor changes files.
type Editor struct{}

// Edit gives change the file's content, and stores what it returns. nil stands for
// no file, either way. change is called again if the file is written meanwhile.
// With dryRun set it only reports whether anything would change.
func (Editor) Edit(path string, dryRun bool, change func(old []byte) ([]byte, error)) (changed bool, err error) {
	const attempts = 20
	for range attempts {
		changed, err = edit(path, dryRun, change)
		if !errors.Is(err, errChanged) {
			break
		}
	}
	if err != nil {
		return false, fmt.Errorf("%s is unchanged: %w", path, disk.Cause(err))
	}
	return changed, nil
}

func edit(path string, dryRun bool, change func([]byte) ([]byte, error)) (changed bool, err error) {
	target, err := follow(path)
	if err != nil {
		return false, err
	}
	old, info, err := disk.Read(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	content, err := change(old)
	if err != nil || (bytes.Equal(content, old) && (content == nil) == (old == nil)) {
		return false, err
	}
	if content == nil && target != path {
		content = []byte("{}\n") // A link must not be left dangling.
	}
	if info != nil && unix.Access(target, unix.W_OK) != nil {
		return false, errors.New("it is read-only")
	}
	if dryRun {
		return true, nil
	}
	return true, replace(target, old, info, content)
}

// follow resolves a link to the file.
func follow(path string) (string, error) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSymlink {
		return path, nil
	}
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it is a link to a file that does not exist")
	}
	return target, err
}

// replace swaps the new file in, and then looks at what it has swapped out. If that
// is not what was read, it is swapped back.
func replace(path string, old []byte, info fs.FileInfo, content []byte) error {
	temp, err := prepare(filepath.Dir(path), content, info)
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	holdsOld := func(path string) bool {
		now, _, err := disk.Read(path)
		return err == nil && bytes.Equal(now, old)
	}
	switch {
	case info == nil:
		err = os.Link(temp, path)
		if errors.Is(err, fs.ErrExist) {
			return errChanged
		}
	case !holdsOld(path):
		return errChanged
	case content == nil:
		err = os.Remove(path)
	case exchange(temp, path) != nil: // Not every file system can.
		err = os.Rename(temp, path)
	case !holdsOld(temp):
		return errors.Join(errChanged, exchange(temp, path))
	}
	if err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(path))
}

// prepare writes a temporary file with the mode and the owner of like, if that is set.
func prepare(dir string, content []byte, like fs.FileInfo) (path string, err error) {
	if err := disk.MakeDir(dir); err != nil {
		return "", err
	}
	f, err := os.CreateTemp(dir, ".interlock-*.tmp")
	if err != nil {
		return "", err
	}
	_, err = f.Write(content)
	if like != nil {
		if st, ok := like.Sys().(*syscall.Stat_t); ok {
			_ = f.Chown(int(st.Uid), int(st.Gid)) // Only root can give a file away.
		}
		err = errors.Join(err, f.Chmod(like.Mode().Perm()))
	}
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}
