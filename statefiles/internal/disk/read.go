// Package disk has the careful reads, writes and locks that every kind of state
// file shares. It never follows a link in a path's last element.
package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"interlock/model"
)

// Limit is the size past which a state file is refused.
const Limit = 1 << 20

// Why a file is refused.
var (
	ErrTooLarge = errors.New("it is larger than 1 MiB")
	ErrLink     = errors.New("it is a symbolic link")
)

// Open opens a regular file without blocking on a FIFO. Its errors leave the
// path out.
func Open(path string, flag int) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, flag|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, Cause(err)
	}
	if err != nil {
		if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
			err = irregular(info.Mode())
		}
		return nil, nil, Cause(err)
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = irregular(info.Mode())
	}
	if err != nil {
		f.Close()
		return nil, nil, Cause(err)
	}
	if flag&os.O_CREATE != 0 && isRootsAndNew(info) {
		LeaveToOwner(path)
	}
	return f, info, nil
}

func irregular(mode fs.FileMode) error {
	switch mode.Type() {
	case fs.ModeSymlink:
		return ErrLink
	case fs.ModeDir:
		return errors.New("it is a folder")
	case fs.ModeNamedPipe:
		return errors.New("it is a FIFO")
	default:
		return errors.New("it is not a regular file")
	}
}

// Read returns a regular file's content.
func Read(path string) ([]byte, fs.FileInfo, error) {
	f, info, err := Open(path, os.O_RDONLY)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	data, err := ReadAll(f, info)
	return data, info, err
}

// ReadAll reads an open file from its start, up to Limit.
func ReadAll(f *os.File, info fs.FileInfo) ([]byte, error) {
	if info.Size() > Limit {
		return nil, ErrTooLarge
	}
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := buf.ReadFrom(io.NewSectionReader(f, 0, Limit+1)); err != nil {
		return nil, Cause(err)
	}
	if buf.Len() > Limit {
		return nil, ErrTooLarge
	}
	return buf.Bytes(), nil
}

// Names lists a folder, in no order. One that does not exist is empty.
func Names(dir string) ([]string, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	if err == nil {
		defer f.Close()
		names, err = f.Readdirnames(-1)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be listed: %w", dir, Cause(err))
	}
	return names, nil
}

// Matching gives the paths in a folder whose names fit a pattern of filepath.Match, in order.
func Matching(dir, pattern string) (paths []string, err error) {
	names, err := Names(dir)
	slices.Sort(names)
	for _, name := range names {
		if fits, _ := filepath.Match(pattern, name); fits {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// Version differs between any two writes of a file, and survives its renaming.
func Version(info fs.FileInfo, content []byte) string {
	var inode uint64
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		inode = st.Ino
	}
	return fmt.Sprintf("%d.%d.%s", inode, info.ModTime().UnixNano(), model.Digest(string(content)))
}

// Cause strips the operation and the paths from a file error. Where another user's file
// is in the way, it names that and the mend.
func Cause(err error) error {
	if shutOut, ok := errors.AsType[shutOutError](err); ok {
		return shutOut
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, syscall.EACCES) {
		return explainDenial(pathErr.Path)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
