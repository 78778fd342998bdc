// Package instance lets one process at a time have a role. The lock ends with
// its process, however that ends.
package instance

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"interlock/statefiles/internal/disk"
)

// Taken says that another process has the role.
type Taken struct{ PID int }

func (t Taken) Error() string { return fmt.Sprintf("pid %d has that role", t.PID) }

func path(stateDir, role string) string { return filepath.Join(stateDir, "run", role+".lock") }

// Claim takes a role without waiting, or returns Taken.
func Claim(stateDir, role string) (release func(), err error) {
	file := path(stateDir, role)
	// Claims and releases take turns, so that nobody locks a file that is
	// being removed, or reads one whose pid is not yet written.
	turn, err := disk.LockDir(filepath.Dir(file), disk.Patience)
	defer turn()
	if err != nil {
		return nil, err
	}
	unlock, err := disk.LockFile(file, 0)
	if errors.Is(err, disk.ErrBusy) {
		return nil, Taken{LastPID(stateDir, role)}
	}
	if err != nil {
		return nil, err
	}
	_ = os.WriteFile(file, fmt.Appendf(nil, "%d\n", os.Getpid()), 0o600) // only for messages
	ours, _ := os.Lstat(file)
	// If the state folder was removed, the name may be another process's by now.
	isOurs := func() bool {
		now, err := os.Lstat(file)
		return err == nil && os.SameFile(now, ours)
	}
	return func() {
		defer unlock()
		if !isOurs() {
			return
		}
		turn, err := disk.LockDir(filepath.Dir(file), disk.Patience)
		defer turn()
		if err == nil && isOurs() {
			_ = os.Remove(file)
		}
	}, nil
}

// LastPID is the process that has the role or died with it, or 0.
func LastPID(stateDir, role string) int {
	data, _, _ := disk.Read(path(stateDir, role))
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(data)))
	return pid
}
