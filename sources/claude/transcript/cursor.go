package transcript

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"interlock/model/activity"
	"interlock/model/verdict"
	"interlock/sources/internal/file"
	"interlock/sources/internal/tail"
)

// keepOfTalk is how much is kept of each end of a string in a line that cannot concern a hook.
// It is enough for an id.
const keepOfTalk = 128

// inputsWithin is how near to the end of a file the input of a call is taken as it is read. That
// spares a live view a second read, and costs a long one nothing.
const inputsWithin = 256 << 10

// cursor is our place in one file.
type cursor struct {
	parser
	// seen is the file as it was when it was last read to its end.
	seen    stamp
	reached tail.Place
}

var errRewritten = errors.New("rewritten")

// advance reads about budget bytes, and reports whether that was all there is.
// Only then does the result show: half a story would raise false alarms.
// progress is called whenever the disk has answered.
func (t *session) advance(paths []string, budget int64, progress func()) (done bool) {
	var fault string
	for _, path := range paths {
		c := t.cursors[path]
		if c == nil {
			c = &cursor{parser: parser{ledger: &t.ledger, texts: &t.texts, place: place{path: path}}}
			t.cursors[path] = c
		}
		from := c.reached.Offset
		err := c.read(&budget, progress)
		t.unsaved += c.reached.Offset - from
		progress()
		switch {
		case errors.Is(err, errRewritten):
			t.ledger, t.texts, t.cursors = verdict.Ledger{}, textIndex{}, map[string]*cursor{}
			return false
		case err != nil && !file.Missing(err):
			fault = fmt.Sprintf("%s cannot be read: %v", filepath.Base(path), file.Cause(err))
		}
		if budget <= 0 {
			return false
		}
	}
	summary := t.summary(paths)
	if fault != "" {
		// What was read earlier may be out of date by now.
		summary = &Summary{Ledger: &verdict.Ledger{Fault: fault, Unreadable: true}}
	}
	t.published.Store(summary)
	return true
}

func (c *cursor) read(budget *int64, progress func()) error {
	if info, err := os.Stat(c.path); err == nil && stampOf(info) == c.seen {
		return nil
	}
	f, info, err := file.Open(c.path)
	if err != nil {
		return err
	}
	defer f.Close()
	opened := stampOf(info)
	isAnotherFile := c.seen.file != "" && c.seen.file != opened.file
	if isAnotherFile || (c.reached.Offset > 0 && !c.reached.IsIn(f)) {
		return errRewritten
	}
	if c.at.IsZero() {
		c.at = info.ModTime().UTC()
	}
	lines := newLineReader()
	end, err := lines.Lines(reporting{f, progress}, c.reached.Offset, info.Size(), func(line tail.Line) bool {
		c.offset, c.size = line.Start, line.End-line.Start
		if info.Size()-line.Start < inputsWithin {
			c.line = line.Text
		}
		if !lines.long.overflow {
			c.take(line.Text, lines)
		} else if isHookRecord(line.Text) {
			c.ledger.Fail("a hook record is larger than 1 MiB without its long strings")
		} else if maySpeak(line.Text) {
			c.emit(activity.Event{Kind: activity.Unreadable})
		}
		if c.texts.hasGrown() {
			c.texts.keepOnly(c.ledger)
		}
		*budget -= c.size
		return *budget > 0
	})
	c.reached, c.line = tail.PlaceAt(f, end), nil
	if err == nil && *budget > 0 {
		c.seen = opened
	}
	return err
}

// reporting calls progress after each read.
type reporting struct {
	file     *os.File
	progress func()
}

func (r reporting) ReadAt(p []byte, offset int64) (int, error) {
	defer r.progress()
	return r.file.ReadAt(p, offset)
}

// lineReader abridges each line that is larger than its buffer.
type lineReader struct {
	tail.Reader
	long, short abridger
	skimmed     record
}

// newLineReader also takes a last line that lacks only its line break.
func newLineReader() *lineReader {
	r := &lineReader{long: abridger{keep: verdict.Examined}, short: abridger{keep: keepOfTalk}}
	r.Long, r.IsWhole = &r.long, func(line []byte) bool { return !r.long.overflow && json.Valid(line) }
	return r
}

// brief trims the latest line, and leaves little of each string in it, unless it may tell of a hook.
func (r *lineReader) brief(line []byte) []byte {
	if !r.long.overflow && !mayTellOfHook(line) {
		r.short.Reset()
		line = r.short.Add(line)
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte(file.ByteOrderMark)))
}

func mayTellOfHook(line []byte) bool {
	return holdsAny(line, `"hook`, `HookNotice"`, `<local-command-std`)
}
