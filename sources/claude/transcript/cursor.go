package transcript

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"interlock/model/verdict"
	"interlock/sources/internal/file"
)

// A line that cannot concern a hook needs no more of a string than an id takes.
const keepOfTalk = 128

// cursor is our place in one file.
type cursor struct {
	parser
	// seen is the file as it was when it was last read to its end.
	seen stamp
	// seal is a digest of what stood before offset, by which a rewritten file is known.
	seal string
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
		from := c.offset
		err := c.read(&budget, progress)
		t.unsaved += c.offset - from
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

type buffers struct {
	reader      *bufio.Reader
	long, short abridger
	skimmed     record
}

var pool sync.Pool

func takeBuffers() *buffers {
	if b, ok := pool.Get().(*buffers); ok {
		return b
	}
	return &buffers{reader: bufio.NewReaderSize(nil, 64<<10)}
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
	if isAnotherFile || (c.offset > 0 && c.seal != seal(f, c.offset)) {
		return errRewritten
	}
	defer func() { c.seal = seal(f, c.offset) }()
	if c.at.IsZero() {
		c.at = info.ModTime().UTC()
	}
	b := takeBuffers()
	defer pool.Put(b)
	b.reader.Reset(reporting{io.NewSectionReader(f, c.offset, info.Size()-c.offset), progress})
	for *budget > 0 {
		line, size, err := b.next()
		c.size = size
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case err != nil && (b.long.overflow || !json.Valid(line)): // the rest of the line is still to come
			c.seen = opened
			return nil
		case !b.long.overflow:
			c.take(line, b)
		case isHookRecord(line):
			c.ledger.Fail("a hook record is larger than 1 MiB without its long strings")
		}
		c.offset, *budget = c.offset+size, *budget-size
		if c.texts.hasGrown() {
			c.texts.keepOnly(c.ledger)
		}
	}
	return nil
}

// reporting calls progress after each read.
type reporting struct {
	io.Reader
	progress func()
}

func (r reporting) Read(p []byte) (int, error) {
	defer r.progress()
	return r.Reader.Read(p)
}

func before(f *os.File, offset int64) []byte {
	tail := make([]byte, min(offset, 256))
	n, _ := f.ReadAt(tail, offset-int64(len(tail)))
	return tail[:n]
}

// newLineReader reads between two offsets.
func newLineReader(f *os.File, from, to int64) *buffers {
	reader := bufio.NewReaderSize(io.NewSectionReader(f, from, to-from), int(min(max(to-from+1, 0), searchStep)))
	return &buffers{reader: reader, long: abridger{empties: true}}
}

// next returns a line and its size in the file. One that is larger than the buffer is abridged.
func (b *buffers) next() (line []byte, size int64, err error) {
	b.long.reset(verdict.Examined)
	line, err = b.reader.ReadSlice('\n')
	size = int64(len(line))
	if errors.Is(err, bufio.ErrBufferFull) {
		for b.long.write(line); errors.Is(err, bufio.ErrBufferFull); size += int64(len(line)) {
			line, err = b.reader.ReadSlice('\n')
			b.long.write(line)
		}
		line = b.long.line
	}
	return line, size, err
}

// brief leaves little of each string in the latest line, unless that may tell of a hook.
func (b *buffers) brief(line []byte) []byte {
	if b.long.overflow || mayTellOfHook(line) {
		return line
	}
	b.short.reset(keepOfTalk)
	b.short.write(line)
	return b.short.line
}

func mayTellOfHook(line []byte) bool {
	return bytes.Contains(line, []byte(`"hook`)) || bytes.Contains(line, []byte(`HookNotice"`)) || bytes.Contains(line, []byte(`<local-command-std`))
}
