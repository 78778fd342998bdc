// Package hookruns keeps the runs of wrapped hooks: for each session a file of
// JSON lines, with one line when a hook starts and another when it ends.
package hookruns

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/statefiles/internal/disk"
)

const (
	version = 1
	// A file past maxSize is cut to half of that.
	maxSize = 128 << 10
	// Beyond the newest keptFiles, a file goes after keptFor. Beyond maxFiles, at once.
	keptFiles, maxFiles = 256, 4096
	keptFor             = 7 * 24 * time.Hour
	// lockTimeout is how long a hook is held up for the lock.
	lockTimeout = 250 * time.Millisecond
)

type entry struct {
	Version int `json:"version"`
	verdict.Record
}

// Store is the runs in a state folder.
type Store struct{ Dir string }

// Folder holds the files.
func (s Store) Folder() string { return filepath.Join(s.Dir, "hooks") }

// Path is a session's file.
func (s Store) Path(session string) string {
	return filepath.Join(s.Folder(), model.Digest(session)+".jsonl")
}

// List gives the path of every session's file.
func (s Store) List() (paths []string, err error) { return disk.Matching(s.Folder(), "*.jsonl") }

// Modified is when a file was last written, or the zero time.
func (Store) Modified(path string) (time.Time, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// Append records a start or an end. It does not wait for the disk: no session
// outlives a crash of the machine.
func (s Store) Append(r verdict.Record) error {
	line, err := json.Marshal(entry{version, r})
	if err != nil {
		return err
	}
	// The lock only keeps a line from being lost while the file is cut.
	unlock, lockErr := disk.LockDir(s.Folder(), lockTimeout)
	defer unlock()
	path := s.Path(r.Session)
	f, info, err := disk.Open(path, os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return cmp.Or(lockErr, fmt.Errorf("%s cannot be written: %w", path, err))
	}
	defer f.Close()
	if info.Size() > 2*maxSize && lockErr != nil {
		return lockErr
	}
	if err := disk.AppendLines(f, info.Size(), append(line, '\n')); err != nil {
		return fmt.Errorf("%s cannot be written: %w", path, disk.Cause(err))
	}
	switch {
	case lockErr != nil:
	case info.Size() == 0:
		disk.Prune(s.Folder(), keptFiles, maxFiles, r.At.Add(-keptFor))
	case info.Size() > maxSize:
		return s.cut(path, r)
	}
	return nil
}

// Read returns the latest runs of each hook in a file, oldest first. Beside an
// error come those that could be read.
func (Store) Read(path string) (runs []verdict.Record, err error) {
	data, _, err := disk.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	type wrapper struct {
		pid   int
		start string
	}
	seen, count := map[wrapper]bool{}, map[series]int{}
	lines := bytes.Split(data, []byte{'\n'})
	for _, line := range slices.Backward(lines[:len(lines)-1]) { // The last one is not whole yet.
		var e entry
		if json.Unmarshal(line, &e) != nil || e.Version != version {
			err = errors.New("it holds a line that is damaged, or that a newer interlock wrote")
			continue
		}
		w := wrapper{e.PID, e.ProcStart}
		if !seen[w] && count[seriesOf(e.Record)] < verdict.History {
			e.Line, e.Complaint = e.Line.Clean(), text.Cut(e.Complaint, verdict.ReasonLimit)
			runs = append(runs, e.Record)
			count[seriesOf(e.Record)]++
		}
		seen[w] = true
	}
	slices.Reverse(runs)
	if err != nil {
		err = fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return runs, err
}

type series struct{ event, name, command string }

func seriesOf(r verdict.Record) series { return series{r.Event, r.Name, r.Command} }

// cut keeps every hook's latest run, then every hook's run before that, and so
// on while there is room, so that a busy hook cannot push out a rare one.
func (s Store) cut(path string, latest verdict.Record) error {
	runs, _ := s.Read(path)
	if len(runs) == 0 {
		runs = append(runs, latest)
	}
	lines, room := make([][]byte, len(runs)), maxSize/2
	for range verdict.History {
		served := map[series]bool{}
		for i, r := range slices.Backward(runs) {
			if lines[i] != nil || served[seriesOf(r)] {
				continue
			}
			served[seriesOf(r)] = true
			if line, _ := json.Marshal(entry{version, r}); len(line) < room {
				lines[i], room = append(line, '\n'), room-len(line)-1
			}
		}
	}
	return disk.Replace(path, ".cut-*.tmp", bytes.Join(lines, nil), nil)
}
