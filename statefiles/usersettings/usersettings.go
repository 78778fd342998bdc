// Package usersettings changes a settings file that belongs to the user and to
// another program. It keeps the file's mode, its owner and every link to it, and never
// writes over an edit that it has not read, or that is still being made.
package usersettings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"interlock/statefiles/internal/disk"
)

const (
	// patience is how long another program gets to finish writing the file.
	patience = 5 * time.Second
	// blankFor is how long an empty file is taken for one that is about to be filled.
	blankFor = 2 * time.Second
	// readLimit leaves room to take the guard out of a file that it has pushed past disk.Limit.
	readLimit = 2 * disk.Limit
)

var errChanged = errors.New("something else keeps writing it, or has it open for that: try again")

// Editor changes files.
type Editor struct{}

// Edit gives change the file's content, and stores what it returns. nil stands for
// no file, either way. change is called again if the file is written meanwhile.
// With dryRun set it only reports whether anything would change, or would fail.
func (Editor) Edit(path string, dryRun bool, change func(old []byte) ([]byte, error)) (changed bool, err error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		changed, err = edit(path, dryRun, change)
		if !errors.Is(err, errChanged) || time.Now().After(deadline) {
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
	if !dryRun {
		removeLitter(filepath.Dir(target))
	}
	old, info, err := readAtRest(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	content, err := change(old)
	if err != nil || (bytes.Equal(content, old) && (content == nil) == (old == nil)) {
		return false, err
	}
	hardLinked := info != nil && info.Sys().(*syscall.Stat_t).Nlink > 1
	if content == nil && (target != path || hardLinked) {
		content = []byte("{}\n") // A link must not be left dangling, or left behind.
	}
	switch {
	case len(content) > max(disk.Limit, len(old)):
		return false, errors.New("it would grow past 1 MiB, which is the most that interlock reads")
	case info != nil && unix.Access(target, unix.W_OK) != nil:
		return false, errors.New("it is read-only")
	case !hardLinked && !mayCreate(target):
		return false, errors.New("its folder is read-only")
	case dryRun:
		return true, nil
	case hardLinked:
		return true, overwrite(target, old, content)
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

// readAtRest gives errChanged while the file seems to be in the middle of being saved. A
// program that has it open would write on into the file that we had swapped out.
func readAtRest(path string) ([]byte, fs.FileInfo, error) {
	f, info, err := disk.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if hasWriter(f) || (info.Size() == 0 && time.Since(info.ModTime()).Abs() < blankFor) {
		return nil, nil, errChanged
	}
	content, err := io.ReadAll(io.LimitReader(f, readLimit+1))
	if len(content) > readLimit {
		err = disk.ErrTooLarge
	}
	return content, info, err
}

func holds(path string, content []byte) bool {
	now, _, err := readAtRest(path)
	return err == nil && bytes.Equal(now, content)
}

// mayCreate looks at the nearest folder above path that exists.
func mayCreate(path string) bool {
	dir := filepath.Dir(path)
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return mayCreate(dir)
	}
	return unix.Access(dir, unix.W_OK|unix.X_OK) == nil
}

// overwrite changes a file in place, which alone keeps its other names. One write leaves
// it whole, padded with line breaks if it has shrunk.
func overwrite(path string, old, content []byte) error {
	if !holds(path, old) {
		return errChanged
	}
	f, _, err := disk.Open(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := disk.Overwrite(f, old, content); err != nil {
		return err
	}
	return f.Truncate(int64(len(content)))
}
