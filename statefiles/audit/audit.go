// Package audit keeps the audit log: JSON lines in audit.jsonl, and before
// those, in audit.jsonl.1.
package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/text"
	"interlock/statefiles/internal/disk"
)

const (
	// rotateAt is the size at which the file replaces the older one.
	rotateAt = 1 << 20
	// longestLine bounds an entry, whose text has been cut to text.Limit.
	longestLine = 16 << 10
	// patience is short: the action is done, and its caller is waiting.
	patience = 250 * time.Millisecond
)

// Log is the audit log in a state folder.
type Log struct{ Dir string }

// Path is the file that is being appended to.
func (l Log) Path() string { return filepath.Join(l.Dir, "audit.jsonl") }

// Append adds entries with a single write, so that concurrent writers never mix
// their lines. The lock is only for rotating.
func (l Log) Append(entries []model.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var lines bytes.Buffer
	for _, e := range entries {
		if err := json.NewEncoder(&lines).Encode(e); err != nil {
			return err
		}
	}
	if err := disk.MakeDir(l.Dir); err != nil {
		return err
	}
	unlock, lockErr := disk.LockFile(filepath.Join(l.Dir, "audit.lock"), patience)
	defer unlock()
	if info, err := os.Lstat(l.Path()); lockErr == nil && err == nil && info.Size() >= rotateAt {
		_ = os.Rename(l.Path(), l.Path()+".1") // if not, it grows until it can be
	}
	f, info, err := disk.Open(l.Path(), os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err == nil {
		err = errors.Join(disk.AppendLines(f, info.Size(), lines.Bytes()), f.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.Path(), disk.Cause(err))
	}
	return nil
}

// Tail returns the last n entries, oldest first. A line that is no entry is
// passed over. With n at 0 it only checks that the log can be read.
func (l Log) Tail(n int) ([]model.Entry, error) {
	var newestFirst []model.Entry
	for _, path := range []string{l.Path(), l.Path() + ".1"} {
		data, err := readEnd(path, min(n, rotateAt)*longestLine)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: %w", path, disk.Cause(err))
		}
		for len(data) > 0 && len(newestFirst) < n {
			start := bytes.LastIndexByte(data, '\n') + 1
			var e model.Entry
			if json.Unmarshal(data[start:], &e) == nil && e.Version >= 1 {
				newestFirst = append(newestFirst, clean(e))
			}
			data = data[:max(start-1, 0)]
		}
		if len(newestFirst) >= n {
			break
		}
	}
	slices.Reverse(newestFirst)
	return newestFirst, nil
}

func readEnd(path string, want int) ([]byte, error) {
	f, info, err := disk.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size := min(info.Size(), int64(want), 4*rotateAt)
	data := make([]byte, size)
	n, err := f.ReadAt(data, info.Size()-size)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

func clean(e model.Entry) model.Entry {
	e.Action, e.By = model.Verb(text.Clean(string(e.Action))), model.Via(text.Clean(string(e.By)))
	e.Outcome = model.Status(text.Clean(string(e.Outcome)))
	e.Target, e.Name, e.Code = text.Clean(e.Target), text.Clean(e.Name), text.Clean(e.Code)
	e.Caller, e.CallerName, e.From = text.Clean(e.Caller), text.Clean(e.CallerName), text.Clean(e.From)
	return e
}
