// Package file reads other programs' small files without trusting them.
package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Limit is the size past which a file is refused.
const Limit = 1 << 20

// ErrTooLarge is the refusal of a file past Limit.
var ErrTooLarge = errors.New("it is larger than 1 MiB")

// Read returns a regular file's content without a byte-order mark. It follows
// links, never blocks on a FIFO, and leaves the path out of its errors.
func Read(path string) ([]byte, fs.FileInfo, error) {
	f, info, err := Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	if info.Size() > Limit {
		return nil, nil, ErrTooLarge
	}
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(f, Limit+1)); err != nil {
		return nil, nil, Cause(err)
	}
	if buf.Len() > Limit {
		return nil, nil, ErrTooLarge
	}
	return bytes.TrimPrefix(buf.Bytes(), []byte(ByteOrderMark)), info, nil
}

// Open opens a regular file of any size, with Read's precautions.
func Open(path string) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, Cause(err)
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		f.Close()
		return nil, nil, Cause(err)
	}
	return f, info, nil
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

// Missing reports whether err says that nothing is at the path.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Cause strips the operation and the path from a file error.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
