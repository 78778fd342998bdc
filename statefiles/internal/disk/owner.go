package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"interlock/model/text"
)

// StateFolder is where a home has the state of all its machines.
const StateFolder = ".local/state/interlock"

// LeaveToOwner gives what root has just made at path to the user whose folder it is in.
// Otherwise one command under `sudo -E` would shut that user out of their own state. It
// changes no link's target, and nothing that a link has led into a folder of root's.
func LeaveToOwner(path string) {
	if os.Geteuid() != 0 {
		return
	}
	resolved, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return
	}
	// The owner is found and set through one descriptor, because the user could meanwhile
	// put a link in the folder's place.
	dir, err := unix.Open(resolved, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(dir)
	if owner, found := nearestUser(dir, resolved == filepath.Dir(path)); found {
		_ = unix.Fchownat(dir, filepath.Base(path), int(owner.Uid), int(owner.Gid), unix.AT_SYMLINK_NOFOLLOW) // Not every file system has owners.
	}
}

// nearestUser describes an open folder if it is not root's. Otherwise, with mayClimb set,
// it describes the nearest such folder above it.
func nearestUser(dir int, mayClimb bool) (st unix.Stat_t, found bool) {
	var below unix.Stat_t
	for up := "."; unix.Fstatat(dir, up, &st, 0) == nil; up, below = up+"/..", st {
		if isTop := st.Dev == below.Dev && st.Ino == below.Ino; st.Uid != 0 || isTop || !mayClimb {
			return st, st.Uid != 0
		}
	}
	return st, false
}

// isRootsAndNew reports whether a file looks as one does that root has just created. A
// hard link to another of root's files does not.
func isRootsAndNew(info fs.FileInfo) bool {
	st, ok := info.Sys().(*syscall.Stat_t)
	return ok && st.Uid == 0 && st.Nlink == 1 && info.Size() == 0
}

// shutOutError is a denial that comes from another user's file among our own.
type shutOutError struct{ path string }

func (shutOutError) Unwrap() error { return syscall.EACCES }

func (e shutOutError) Error() string {
	mend := e.path
	if home, _, inState := strings.Cut(e.path, StateFolder); inState {
		mend = home + StateFolder
	}
	return fmt.Sprintf("permission denied, because %s belongs to another user: run `sudo chown -R \"$USER\" %s`", e.path, text.ShellWord(mend))
}

// explainDenial names the file or folder on the way to path that is another user's and that
// we cannot read, if it lies within a folder of ours.
func explainDenial(path string) error {
	var foreign string
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		var st unix.Stat_t
		switch {
		case unix.Lstat(path, &st) != nil:
		case int(st.Uid) != os.Geteuid() && errors.Is(unix.Access(path, unix.R_OK), unix.EACCES):
			foreign = path
		case int(st.Uid) == os.Geteuid() && foreign != "":
			return shutOutError{foreign}
		}
	}
	return syscall.EACCES
}
