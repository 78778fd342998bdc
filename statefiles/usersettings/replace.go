package usersettings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"interlock/statefiles/internal/disk"
)

const tempPrefix, tempSuffix = ".interlock-", ".tmp"

// replace swaps the new file in, and then looks at what it has swapped out. If that
// is not what was read, it is swapped back.
func replace(path string, old []byte, info fs.FileInfo, content []byte) error {
	dir := filepath.Dir(path)
	if err := disk.MakeDir(dir); err != nil {
		return err
	}
	unlock, _ := disk.LockDir(dir, disk.Patience) // It only keeps removeLitter away.
	defer unlock()
	temp := filepath.Join(dir, fmt.Sprint(tempPrefix, os.Getpid(), "-", time.Now().UnixNano(), tempSuffix))
	defer os.Remove(temp)
	if info != nil && !holds(path, old) {
		return errChanged
	}
	var err error
	if content != nil {
		err = prepare(temp, content, info)
	}
	switch {
	case err != nil:
	case content == nil:
		err = os.Remove(path)
	case info == nil:
		err = os.Link(temp, path)
		if errors.Is(err, fs.ErrExist) {
			return errChanged
		}
	case !holds(path, old):
		return errChanged
	case exchange(temp, path) != nil: // Not every file system can.
		err = os.Rename(temp, path)
	case !holds(temp, old):
		return errors.Join(errChanged, exchange(temp, path))
	}
	if err != nil {
		return err
	}
	os.Remove(temp)
	return disk.SyncDir(dir)
}

// prepare writes a file with the mode and the owner of like, if that is set. Where the
// system can, the file has no name until it is whole, so that a kill leaves nothing.
func prepare(path string, content []byte, like fs.FileInfo) error {
	f, err := createUnnamed(path)
	unnamed := err == nil
	if !unnamed {
		f, _, err = disk.Open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	}
	if err != nil {
		return err
	}
	return disk.Fill(f, bytes.NewReader(content), func() (err error) {
		if like != nil {
			owner := like.Sys().(*syscall.Stat_t)
			_ = f.Chown(int(owner.Uid), int(owner.Gid)) // Only root can give a file away.
			err = f.Chmod(like.Mode().Perm())
		}
		err = errors.Join(err, f.Sync())
		if err == nil && unnamed {
			err = giveName(f)
		}
		if like == nil {
			disk.LeaveToOwner(path)
		}
		return errors.Join(err, f.Close())
	})
}

// removeLitter removes the temporary files of an edit that was killed.
func removeLitter(dir string) {
	paths, _ := disk.Matching(dir, tempPrefix+"*"+tempSuffix)
	for _, path := range paths {
		unlock, err := disk.LockDir(dir, 0)
		if !errors.Is(err, disk.ErrBusy) {
			os.Remove(path)
		}
		unlock()
	}
}
