// Package heldcalls keeps a record of each tool call that waits in the guard. The operator's
// answer is a rename of that record. So only one answer can win, it needs no room on the disk,
// and it fits no other call.
package heldcalls

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"interlock/model"
	"interlock/model/guard"
	"interlock/statefiles/internal/disk"
)

const version = 1

// Store is the records in a state folder.
type Store struct{ StateDir string }

// Folder holds the files.
func (s Store) Folder() string { return filepath.Join(s.StateDir, "held") }

// Path is where a record lies once it has that answer.
func (s Store) Path(r guard.HeldRecord, answer guard.HeldAnswer) string {
	name := fmt.Sprintf("%d-%s-%s-%d.%s", r.Guard.PID, filepath.Base(r.Guard.Start), model.Digest(r.Owner.PIDDomain), r.Since.UnixNano(), answer)
	return filepath.Join(s.Folder(), name)
}

// Publish writes a record in place, so that no temporary file can keep its command.
func (s Store) Publish(r guard.HeldRecord) error {
	data, err := json.Marshal(disk.Versioned[guard.HeldRecord]{Version: version, Content: r})
	if err == nil {
		err = disk.MakeDirUnsynced(s.Folder())
	}
	if err != nil {
		return err
	}
	f, _, err := disk.Open(s.Path(r, guard.Unanswered), os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err = f.Write(data); err != nil {
		s.Withdraw(r)
	}
	return err
}

// Withdraw removes a record, answered or not.
func (s Store) Withdraw(r guard.HeldRecord) {
	for _, answer := range []guard.HeldAnswer{guard.Unanswered, guard.Stepped, guard.Denied} {
		os.RemoveAll(s.Path(r, answer))
	}
}

// AnswerTo gives "" if the record is gone or damaged. A step counts only if it is that very record.
func (s Store) AnswerTo(r guard.HeldRecord) guard.HeldAnswer {
	for _, answer := range []guard.HeldAnswer{guard.Unanswered, guard.Denied, guard.Stepped} {
		if found, _ := s.Read(s.Path(r, answer)); found != nil && *found == r {
			return answer
		}
	}
	return ""
}

// Answer fails with fs.ErrNotExist if the call has gone, or has been answered.
func (s Store) Answer(r guard.HeldRecord, answer guard.HeldAnswer) error {
	return os.Rename(s.Path(r, guard.Unanswered), s.Path(r, answer))
}

// List gives the paths of all records.
func (s Store) List() ([]string, error) { return disk.Matching(s.Folder(), "*") }

// Read gives nil if there is no file.
func (Store) Read(path string) (*guard.HeldRecord, error) {
	return disk.ReadJSON[guard.HeldRecord](path, version)
}

// Sweep removes the records of one pid domain whose guard no longer runs, and counts them.
func (s Store) Sweep(domain string, runs func(guard.Process) bool) (removed int) {
	paths, _ := disk.Matching(s.Folder(), "*-*-"+model.Digest(domain)+"-*")
	for _, path := range paths {
		parts := strings.Split(filepath.Base(path), "-")
		if pid, _ := strconv.Atoi(parts[0]); !runs(guard.Process{PID: pid, Start: parts[1]}) && os.RemoveAll(path) == nil {
			removed++
		}
	}
	return removed
}
