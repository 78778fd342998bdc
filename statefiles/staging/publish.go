package staging

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"interlock/model/gate"
	"interlock/statefiles/internal/disk"
)

// Files moves captured output. The slow steps are apart from Publish, which
// runs while the gate's transitions wait.
type Files struct{}

// Prepare checks a move and makes its data durable. Across file systems it
// makes a hidden copy beside the destination, and returns the move for that.
func (Files) Prepare(m gate.Move) (gate.Move, error) {
	src, _, err := disk.Open(m.From, os.O_RDONLY)
	if err != nil {
		return m, fmt.Errorf("%s: %w", m.From, err)
	}
	defer src.Close()
	if _, err := os.Lstat(m.To); err == nil {
		return m, fmt.Errorf("%s already exists", m.To)
	}
	// Renaming a name that does not exist tells mounts apart, which comparing
	// devices would not: the kernel checks them first.
	dir := filepath.Dir(m.To)
	if err := syscall.Rename(m.From+".absent\x01", m.To+".absent\x01"); !errors.Is(err, syscall.EXDEV) && sameDevice(m.From, dir) {
		return m, src.Sync()
	}
	SweepCopies(dir)
	copied, err := os.CreateTemp(dir, fmt.Sprintf(copyPattern, os.Getpid())+"*")
	if err == nil {
		err = disk.Fill(copied, src, func() error { return errors.Join(copied.Sync(), copied.Close()) })
	}
	if err != nil {
		return m, fmt.Errorf("%s: %w", dir, disk.Cause(err))
	}
	return gate.Move{From: copied.Name(), To: m.To}, nil
}

func sameDevice(a, b string) bool {
	var x, y syscall.Stat_t
	return syscall.Stat(a, &x) == nil && syscall.Stat(b, &y) == nil && x.Dev == y.Dev
}

const copyPattern = ".interlock-unpublished-%d-"

// SweepCopies deletes the hidden copies in dir whose maker has died.
func SweepCopies(dir string) {
	names, _ := disk.Names(dir)
	for _, name := range names {
		var pid int
		if len(name) == 0 || name[0] != '.' {
			continue
		}
		if _, err := fmt.Sscanf(name, copyPattern, &pid); err == nil && pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			os.Remove(filepath.Join(dir, name))
		}
	}
}

// Publish gives a prepared file its name, unless that is taken.
func (Files) Publish(m gate.Move) error {
	err := os.Link(m.From, m.To)
	if errors.Is(err, syscall.EPERM) || errors.Is(err, errors.ErrUnsupported) { // no hard links here
		_, err = os.Lstat(m.To)
		if err == nil {
			err = syscall.EEXIST
		} else if errors.Is(err, fs.ErrNotExist) {
			err = os.Rename(m.From, m.To)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.To, disk.Cause(err))
	}
	os.Remove(m.From)
	return nil
}

// Settle makes a published name durable, and reports whether it exists.
func (Files) Settle(path string) bool {
	_ = disk.SyncDir(filepath.Dir(path))
	_, err := os.Lstat(path)
	return err == nil
}

// Discard deletes unpublished output. It leaves a folder alone.
func (Files) Discard(path string) error {
	if err := syscall.Unlink(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be deleted: %w", path, err)
	}
	return nil
}

// Same reports whether two paths are one directory entry.
func (Files) Same(a, b string) bool {
	x, errX := os.Stat(filepath.Dir(a))
	y, errY := os.Stat(filepath.Dir(b))
	return filepath.Base(a) == filepath.Base(b) && errX == nil && errY == nil && os.SameFile(x, y)
}
