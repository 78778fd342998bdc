// Package runs keeps a record of each supervised command, so that what is left of
// it can be ended after its supervisors have died. It also lists the recorders
// that had to be killed.
package runs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"interlock/statefiles/internal/disk"
)

const version = 1

// Store is the records in a state folder, as one boot and pid domain see them.
// The zero value records nothing.
type Store struct{ StateDir, BootID, PIDDomain string }

// Run says how a command is to be ended.
type Run struct {
	// Signal and Grace are zero where the default for each process applies.
	Signal syscall.Signal `json:"signal,omitempty"`
	Grace  time.Duration  `json:"grace_ns,omitempty"`
	// Gated marks a command that captures the screen.
	Gated bool `json:"gated,omitempty"`
	// Continuous marks a recorder that must finish its own file, and File is that
	// file if we have chosen it.
	Continuous bool   `json:"continuous,omitempty"`
	File       string `json:"file,omitempty"`
	// MayDetach spares the processes that leave the command's process group.
	MayDetach bool `json:"may_detach,omitempty"`
}

// header is a record's first line. Each further line names a process that has been
// asked to end.
type header struct {
	Version   int    `json:"version"`
	BootID    string `json:"boot_id"`
	PIDDomain string `json:"pid_domain"`
	Run       Run    `json:"run"`
}

// Record is a run whose file this process holds. Another process that is given Held
// holds it too.
type Record struct {
	Store Store
	// ID is the file's name. The command's processes carry it as their mark.
	ID   string
	Run  Run
	Held *os.File `json:"-"`
}

func (s Store) dir() string { return filepath.Join(s.StateDir, "runs") }

// Path is the record's file.
func (r *Record) Path() string { return filepath.Join(r.Store.dir(), r.ID) }

// Begin records a run. If no file can be written, Held is nil: the command can be
// supervised all the same.
func (s Store) Begin(run Run) *Record {
	r := &Record{Store: s, ID: fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()), Run: run}
	r.Keep()
	return r
}

// Keep writes the record if its file is not there, as after the state folder was removed.
func (r *Record) Keep() {
	if _, err := os.Lstat(r.Path()); err == nil || r.Store.StateDir == "" {
		return
	}
	line, _ := json.Marshal(header{version, r.Store.BootID, r.Store.PIDDomain, r.Run})
	if held, err := disk.CreateHeld(r.Path(), append(line, '\n')); err == nil {
		r.Held.Close()
		r.Held = held
	}
}

// NoteAsked remembers that a process has had its signal, since a second one makes
// ffmpeg abandon its file.
func (r *Record) NoteAsked(process string) {
	if _, err := r.Held.Seek(0, io.SeekEnd); err == nil {
		fmt.Fprintln(r.Held, process)
	}
}

// Asked lists what NoteAsked was given, by any holder.
func (r *Record) Asked() []string {
	data, _, _ := disk.Read(r.Path())
	_, lines, _ := bytes.Cut(data, []byte("\n"))
	return strings.Fields(string(lines))
}

// End removes the record.
func (r *Record) End() {
	if r.Held != nil {
		os.Remove(r.Path())
		r.Held.Close()
	}
}

func (s Store) read(id string) (h header, ok bool) {
	data, _, err := disk.Read(filepath.Join(s.dir(), id))
	line, _, _ := bytes.Cut(data, []byte("\n"))
	return h, err == nil && json.Unmarshal(line, &h) == nil && h.Version == version
}

func (s Store) ids() []string {
	names, _ := disk.Names(s.dir())
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") })
}

// Abandoned takes over the records that nobody holds, and removes those of an
// earlier boot. It leaves those whose processes we could not see.
func (s Store) Abandoned() (records []*Record) {
	for _, id := range s.ids() {
		r := &Record{Store: s, ID: id}
		held, err := disk.TakeOver(r.Path())
		if err != nil {
			continue
		}
		h, readable := s.read(id)
		r.Run, r.Held = h.Run, held
		switch {
		case readable && h.BootID != s.BootID:
			r.End()
		case readable && h.PIDDomain != s.PIDDomain:
			held.Close()
		default: // A record that cannot be read still has its mark, and gets the defaults.
			records = append(records, r)
		}
	}
	return records
}

// Capturing reports whether any command that captures the screen may still run.
func (s Store) Capturing() bool {
	for _, id := range s.ids() {
		held, _ := disk.IsHeld(filepath.Join(s.dir(), id))
		if h, _ := s.read(id); held && h.Run.Gated {
			return true
		}
	}
	return false
}
