// Package tokens reads and writes approval tokens and the state files beside
// them. Outside init.go it creates nothing but GENTYR's lock file.
package tokens

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"interlock/model/token"
	"interlock/statefiles/internal/disk"
)

// Store is every folder of state files. Its errors leave the path out.
type Store struct {
	// SudoUID and SudoGID, if set, are the user for whom root acts.
	SudoUID, SudoGID int
}

// Folder lists dir, and is empty if there is none.
func (Store) Folder(dir string) (token.Folder, error) {
	names, err := disk.Names(dir)
	if len(names) == 0 && (err == nil || errors.Is(err, syscall.ENOTDIR)) {
		return token.Folder{}, nil
	}
	var own, project unix.Stat_t
	err = cmp.Or(err, unix.Stat(dir, &own), unix.Stat(filepath.Dir(dir), &project))
	if err != nil {
		return token.Folder{}, disk.Cause(err)
	}
	return token.Folder{
		Names: names, ID: fmt.Sprint(own.Dev, ".", own.Ino), Owner: own.Uid, ProjectOwner: project.Uid,
		Mode:     uint32(own.Mode) & 0o7777, //nolint:unconvert,nolintlint // it is narrower on macOS
		Writable: unix.Access(dir, unix.W_OK) == nil, ForRoot: os.Geteuid() == 0,
	}, nil
}

// Project fails unless the folder above dir exists.
func (Store) Project(dir string) error {
	_, err := os.Stat(filepath.Dir(dir) + "/.")
	return disk.Cause(err)
}

// Read never fails and never hangs. It tries again while a faulty file is very
// new, since GENTYR truncates a token before it writes one.
func (Store) Read(path string, kind token.Kind) token.File {
	const fresh, pause = 50 * time.Millisecond, 2 * time.Millisecond
	for tries := fresh / pause; ; tries-- {
		f, written, err := read(path, kind)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return token.File{Missing: true}
		case err != nil:
			return token.File{Content: token.Content{Fault: err.Error(), Doubtful: true}}
		case f.Fault == "" || tries == 0 || time.Since(written).Abs() > fresh:
			return f
		}
		time.Sleep(pause)
	}
}

func read(path string, kind token.Kind) (_ token.File, written time.Time, _ error) {
	f, err := disk.OpenSole(path, os.O_RDONLY)
	if err != nil {
		return token.File{}, written, err
	}
	defer f.Close()
	data, stamp, info, err := f.Content()
	if err != nil {
		return token.File{}, written, err
	}
	return token.File{Content: kind.Parse(data), Identity: stamp}, info.ModTime(), nil
}

// Edit changes a file in place, under GENTYR's lock if it has one and our own.
// unlocked is why an urgent edit went on without either.
func (Store) Edit(path string, kind token.Kind, edit token.Edit) (unlocked, err error) {
	if kind.Locked() { // before the file is opened: the holder may replace it
		var unlock func()
		unlock, unlocked = lockBeside(path)
		defer unlock()
	}
	f, err := disk.OpenSole(path, os.O_RDWR)
	if err != nil {
		return nil, unfit(err)
	}
	defer f.Close()
	if unlocked == nil {
		unlocked = f.Lock()
	}
	if unlocked != nil && !edit.Urgent {
		return nil, fmt.Errorf("%w, so nothing was changed: try again", unlocked)
	}
	old, stamp, _, err := f.Content()
	if err != nil {
		return nil, unfit(err)
	}
	values, err := edit.Values(old, stamp)
	for i := 0; i < len(values) && err == nil; i++ {
		old, err = f.Rewrite(old, values[i])
	}
	return unlocked, err
}

// unfit tells what we refuse from what the system does.
func unfit(err error) error {
	if _, system := errors.AsType[syscall.Errno](err); system {
		return err
	}
	return token.Refuse(err)
}
