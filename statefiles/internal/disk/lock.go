package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Patience is the longest that a move toward safety waits for a lock.
const Patience = 2 * time.Second

// ErrBusy says that a lock stayed with somebody else.
var ErrBusy = errors.New("another process holds the lock")

// LockDir takes an exclusive lock on a folder, which it creates if need be.
// Locking the folder itself works where no file may be created. unlock may be
// called even after an error.
func LockDir(dir string, patience time.Duration) (unlock func(), err error) {
	if err := MakeDir(dir); err != nil {
		return func() {}, err
	}
	return lock(flock.New(dir, flock.SetFlag(os.O_RDONLY|syscall.O_DIRECTORY)), patience)
}

// LockFile is LockDir for a lock file, in a folder that exists.
func LockFile(path string, patience time.Duration) (unlock func(), err error) {
	const flag = os.O_RDWR | os.O_CREATE | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	if f, _, err := Open(path, flag); err == nil { // This leaves a new one to the folder's owner.
		f.Close()
	}
	return lock(flock.New(path, flock.SetFlag(flag), flock.SetPermissions(0o600)), patience)
}

func lock(l *flock.Flock, patience time.Duration) (unlock func(), err error) {
	got, err := l.TryLock()
	if !got && err == nil && patience > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		got, err = l.TryLockContext(ctx, time.Millisecond)
	}
	switch {
	case got:
		return func() { _ = l.Unlock() }, nil
	case err == nil || errors.Is(err, context.DeadlineExceeded):
		return func() {}, fmt.Errorf("%w on %s", ErrBusy, l.Path())
	}
	return func() {}, fmt.Errorf("%s cannot be locked: %w", l.Path(), Cause(err))
}
