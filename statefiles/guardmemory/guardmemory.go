// Package guardmemory keeps what the guard remembers of each session, in one file
// that is named after the agent's pid, and its thread if it has many.
// It is written in place and never synced,
// because every tool call may change it, and losing it only makes the guard read again.
package guardmemory

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"interlock/model"
	"interlock/model/guard"
	"interlock/statefiles/internal/disk"
)

const (
	version = 1
	// reserved is the size of a new file, so that a full disk still takes its changes.
	reserved = 2048
)

type content = disk.Versioned[guard.Memory]

// Store is the guard's memory in a state folder.
type Store struct{ StateDir string }

func (s Store) folder() string { return filepath.Join(s.StateDir, "guard") }

// Path is the owner's file.
func (s Store) Path(owner guard.Owner) string {
	name := strconv.Itoa(owner.PID)
	if owner.Thread != "" {
		name += "." + filepath.Base(owner.Thread)
	}
	return filepath.Join(s.folder(), name+suffix(owner.PIDDomain))
}

func suffix(domain string) string { return "-" + model.Digest(domain) + ".json" }

// parse gives nil for anything but this owner's memory.
func parse(data []byte, owner guard.Owner) *guard.Memory {
	var c content
	if json.Unmarshal(bytes.TrimRight(data, "\n"), &c) != nil || c.Version != version || c.Content.Owner.Differs(owner) {
		return nil
	}
	return &c.Content
}

// Read gives nil unless the guard has run in the owner's session.
func (s Store) Read(owner guard.Owner) *guard.Memory {
	f, err := disk.OpenSole(s.Path(owner), os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer f.Close()
	data, _, _, _ := f.Content()
	if memory := parse(data, owner); memory != nil || f.Lock() != nil {
		return memory
	}
	data, _, _, _ = f.Content() // It was in the middle of a write.
	return parse(data, owner)
}

// Update calls change on the owner's memory, under the file's lock. After an error
// change may not have been called, and no later run will trust the old content.
func (s Store) Update(owner guard.Owner, change func(*guard.Memory)) error {
	path := s.Path(owner)
	f, err := disk.OpenSole(path, os.O_RDWR|os.O_CREATE)
	if errors.Is(err, fs.ErrNotExist) && disk.MakeDirUnsynced(s.folder()) == nil {
		f, err = disk.OpenSole(path, os.O_RDWR|os.O_CREATE)
	}
	if err == nil {
		defer f.Close()
		err = update(f, owner, change)
	}
	if err != nil {
		os.Remove(path)
		return fmt.Errorf("%s cannot be written: %w", path, disk.Cause(err))
	}
	return nil
}

func update(f disk.Sole, owner guard.Owner, change func(*guard.Memory)) error {
	if err := f.Lock(); err != nil {
		return err
	}
	old, _, _, err := f.Content()
	if err != nil {
		return err
	}
	c := content{Version: version, Content: guard.Memory{Owner: owner}}
	if known := parse(old, owner); known != nil {
		c.Content = *known
	}
	change(&c.Content)
	data, err := json.Marshal(c)
	if err != nil || bytes.Equal(data, bytes.TrimRight(old, "\n")) {
		return err
	}
	padding := max(len(old), reserved) - len(data)
	_, err = f.WriteAt(append(data, bytes.Repeat([]byte("\n"), max(padding, 0))...), 0)
	return err
}

// Forget removes the files of one pid domain whose pid is not to be kept.
func (s Store) Forget(domain string, keep func(pid int) bool) {
	s.ForgetOwners(domain, func(pid int, _ string) bool { return keep(pid) })
}

// ForgetOwners is Forget that also asks about the thread, which may be "".
func (s Store) ForgetOwners(domain string, keep func(pid int, thread string) bool) {
	names, _ := disk.Names(s.folder())
	for _, name := range names {
		owner, ours := strings.CutSuffix(name, suffix(domain))
		number, thread, _ := strings.Cut(owner, ".")
		if pid, err := strconv.Atoi(number); ours && err == nil && !keep(pid, thread) {
			os.Remove(filepath.Join(s.folder(), name))
		}
	}
}
