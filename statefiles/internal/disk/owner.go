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
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return
	}
	made, throughLink := filepath.Join(dir, filepath.Base(path)), dir != filepath.Dir(path)
	var st unix.Stat_t
	for ; unix.Lstat(dir, &st) == nil && st.Uid == 0; dir = filepath.Dir(dir) {
		if throughLink || dir == filepath.Dir(dir) {
			return
		}
	}
	if st.Uid != 0 {
		_ = os.Lchown(made, int(st.Uid), int(st.Gid)) // Not every file system has owners.
	}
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
