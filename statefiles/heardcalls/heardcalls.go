// Package heardcalls keeps the guard's record of the tool calls that it has heard, in one
// file for each conversation. Every call changes it, so it is of a fixed size, is written in
// place, and is never synced. The time of the file "since" is when the records begin.
package heardcalls

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"interlock/model"
	"interlock/model/guard"
	"interlock/statefiles/internal/disk"
)

const (
	version = 1
	// A file has the version, the time, both pids, the checksums, and the start time as text.
	callsAt = 1 + 8 + 4 + 4
	startAt = callsAt + 4*guard.KeptCalls
	size    = startAt + 32
	// mostFiles is how many conversations are kept. Past that, the older half goes.
	mostFiles = 2000
)

// Store is the records in a state folder.
type Store struct{ StateDir string }

func (s Store) folder() string { return filepath.Join(s.StateDir, "heard") }
func (s Store) since() string  { return filepath.Join(s.folder(), "since") }

// Path is a conversation's file.
func (s Store) Path(conversation string) string {
	return filepath.Join(s.folder(), model.Digest(conversation))
}

// Begin starts the records, unless they have been, and keeps their number in bounds.
func (s Store) Begin() {
	if _, err := os.Lstat(s.since()); err != nil && disk.MakeDirUnsynced(s.folder()) == nil {
		_ = disk.Blank(s.since()) // Without it no record proves anything.
	}
	if names, _ := disk.Names(s.folder()); len(names) > mostFiles && disk.Blank(s.since()) == nil {
		disk.Prune(s.folder(), 0, mostFiles/2, time.Time{})
	}
}

// Read gives the zero value, which proves nothing, if the guard may have been unable to write.
func (s Store) Read(conversation string) guard.Heard {
	data, _, err := disk.Read(s.Path(conversation))
	heard, isWhole := decode(data)
	began, beganErr := os.Lstat(s.since())
	if beganErr != nil || unix.Access(s.folder(), unix.W_OK) != nil || (!isWhole && !errors.Is(err, fs.ErrNotExist)) {
		return guard.Heard{}
	}
	heard.Since = began.ModTime()
	return heard
}

// Update calls change on a conversation's record, under the file's lock.
func (s Store) Update(conversation string, change func(*guard.Heard)) error {
	f, err := disk.OpenSole(s.Path(conversation), os.O_RDWR|os.O_CREATE)
	if errors.Is(err, fs.ErrNotExist) {
		s.Begin()
		f, err = disk.OpenSole(s.Path(conversation), os.O_RDWR|os.O_CREATE)
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Lock(); err != nil {
		return err
	}
	old := make([]byte, size)
	n, _ := f.ReadAt(old, 0) // A short file is a new record.
	heard, _ := decode(old[:n])
	change(&heard)
	if data := encode(heard); !bytes.Equal(data, old[:n]) {
		_, err = f.WriteAt(data, 0)
	}
	return err
}

func encode(h guard.Heard) []byte {
	order, data := binary.LittleEndian, make([]byte, size)
	data[0] = version
	order.PutUint64(data[1:], uint64(h.LatestAt.UnixMicro()))
	order.PutUint32(data[9:], uint32(h.Settled.PID))
	order.PutUint32(data[13:], uint32(h.LatestPID))
	for i, call := range h.Calls {
		order.PutUint32(data[callsAt+4*i:], call)
	}
	copy(data[startAt:], h.Settled.Start)
	return data
}

func decode(data []byte) (h guard.Heard, isWhole bool) {
	if len(data) != size || data[0] != version {
		return h, false
	}
	order := binary.LittleEndian
	h.LatestAt, h.LatestPID = time.UnixMicro(int64(order.Uint64(data[1:]))), int(order.Uint32(data[13:]))
	h.Settled = guard.Process{PID: int(order.Uint32(data[9:])), Start: string(bytes.TrimRight(data[startAt:], "\x00"))}
	for i := range h.Calls {
		h.Calls[i] = order.Uint32(data[callsAt+4*i:])
	}
	return h, true
}
