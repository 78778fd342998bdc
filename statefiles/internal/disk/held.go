package disk

import (
	"errors"
	"os"
	"syscall"
)

// CreateHeld makes a file that is locked from the moment that it has its name. The
// lock lasts while any process has this descriptor, so it shows that one of them lives.
func CreateHeld(path string, data []byte) (*os.File, error) {
	return writeAndRename(path, ".new-*", data, func(temp *os.File) error { return syscall.Flock(int(temp.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) })
}

// TakeOver locks a file from CreateHeld whose holders have all ended. It gives
// ErrBusy while one lives.
func TakeOver(path string) (*os.File, error) { return openLocked(path, os.O_RDWR, syscall.LOCK_EX) }

// IsHeld reports whether a holder of the file lives.
func IsHeld(path string) (bool, error) {
	f, err := openLocked(path, os.O_RDONLY, syscall.LOCK_SH)
	if errors.Is(err, ErrBusy) {
		return true, nil
	}
	if err == nil {
		f.Close()
	}
	return false, err
}

func openLocked(path string, flag, how int) (*os.File, error) {
	f, _, err := Open(path, flag)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB)
	if err == nil {
		return f, nil
	}
	f.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrBusy
	}
	return nil, err
}
