// Package tail follows files of JSON lines whose end says all that matters. It reads a
// file's first line, then its last part, and after that whatever is appended.
package tail

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"sync"

	"interlock/sources/internal/file"
)

const (
	// window is how much of a file's end is read in any case.
	window = 256 << 10
	// LongestLine is where a line is cut.
	LongestLine = 4 << 20
	sealSize    = 256
)

// Summary is what is kept of one file.
type Summary[S any] interface {
	// Take is given each line, which it must not keep.
	Take(line []byte)
	// Clone gives a copy that later lines leave alone.
	Clone() S
}

// Anchor describes the kind of line from which on a file's end can be understood.
type Anchor struct {
	// Mark is in such a line, and Is tells it from others that have Mark.
	Mark string
	Is   func(line []byte) bool
}

// Files follows any number of files of one kind.
type Files[S Summary[S]] struct {
	New    func() S
	Anchor Anchor

	mu      sync.Mutex
	cursors map[string]*cursor[S]
}

// cursor is our place in one file.
type cursor[S Summary[S]] struct {
	mu      sync.Mutex
	summary S
	// offset is the end of the last whole line. seal is what stood before it, by which
	// a rewritten file is known.
	offset int64
	seal   []byte
}

// Read reads what is new in a file.
func (all *Files[S]) Read(path string) (summary S, err error) {
	f, info, err := file.Open(path)
	if err != nil {
		return summary, err
	}
	defer f.Close()
	c := all.cursor(path)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.offset == 0 || !bytes.Equal(c.seal, sealAt(f, c.offset)) {
		c.summary = all.New()
		c.offset, err = Lines(f, 0, info.Size(), func(line []byte) bool {
			c.summary.Take(bytes.TrimPrefix(line, []byte(file.ByteOrderMark)))
			return false
		})
		if c.offset > 0 && info.Size()-c.offset > window {
			c.offset = max(c.offset, all.beginning(f, info.Size()))
		}
	}
	if err == nil && c.offset > 0 {
		c.offset, err = Lines(f, c.offset, info.Size(), func(line []byte) bool {
			c.summary.Take(line)
			return true
		})
	}
	c.seal = sealAt(f, c.offset)
	return c.summary.Clone(), file.Cause(err)
}

// beginning is the start of the line from which a long file is first read.
func (all *Files[S]) beginning(f *os.File, size int64) int64 {
	begin := lineStart(f, size-window)
	if anchor, found := all.Anchor.Last(f, size); found {
		return min(begin, anchor)
	}
	return begin
}

func (all *Files[S]) cursor(path string) *cursor[S] {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.cursors[path] == nil {
		if all.cursors == nil {
			all.cursors = map[string]*cursor[S]{}
		}
		all.cursors[path] = &cursor[S]{}
	}
	return all.cursors[path]
}

// Retain forgets every other file.
func (all *Files[S]) Retain(paths map[string]bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.cursors, func(path string, _ *cursor[S]) bool { return !paths[path] })
}

func sealAt(f *os.File, offset int64) []byte {
	seal := make([]byte, min(offset, sealSize))
	n, _ := f.ReadAt(seal, offset-int64(len(seal)))
	return seal[:n]
}

// Lines calls take on each whole line between two offsets, until that returns false. It
// gives the end of the last line taken.
func Lines(f *os.File, from, to int64, take func(line []byte) bool) (end int64, err error) {
	reader := bufio.NewReaderSize(io.NewSectionReader(f, from, to-from), int(min(max(to-from, 0), 32<<10)))
	var long []byte
	for at, end := from, from; ; {
		part, err := reader.ReadSlice('\n')
		at += int64(len(part))
		if len(long) > 0 || errors.Is(err, bufio.ErrBufferFull) {
			long = append(long, part[:min(len(part), LongestLine-len(long))]...)
			part = long
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return end, nil
		case err != nil:
			return end, err
		}
		end, long = at, long[:0]
		if len(bytes.TrimSpace(part)) > 0 && !take(part) {
			return end, nil
		}
	}
}

// Last finds the start of the last such line that ends by the offset size, however far
// back that is.
func (a Anchor) Last(f *os.File, size int64) (start int64, found bool) {
	for before := size; !found; before = start {
		at := LastIndex(f, a.Mark, 0, before)
		if at < 0 {
			return 0, false
		}
		start = lineStart(f, at)
		_, _ = Lines(f, start, size, func(line []byte) bool {
			found = a.Is(line)
			return false
		})
	}
	return start, true
}

func lineStart(f *os.File, offset int64) int64 { return LastIndex(f, "\n", 0, offset) + 1 }

// LastIndex is the offset of the last mark between two offsets, or -1.
func LastIndex(f *os.File, mark string, from, to int64) int64 {
	buf := make([]byte, 16<<10)
	for to-from >= int64(len(mark)) {
		begin := max(to-int64(len(buf)), from)
		n, _ := f.ReadAt(buf[:to-begin], begin)
		if bytes.Contains(buf[:n], []byte(mark)) { // This is much quicker than a search from the end.
			return begin + int64(bytes.LastIndex(buf[:n], []byte(mark)))
		}
		to = begin + int64(len(mark)) - 1
	}
	return -1
}
