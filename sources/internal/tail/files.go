package tail

import (
	"bytes"
	"maps"
	"os"
	"sync"

	"interlock/sources/internal/file"
)

// window is how much of a file's end is read in any case.
const window = 256 << 10

// Summary is what is kept of one file.
type Summary[S any] interface {
	// Take is given each line, which it must not keep.
	Take(line []byte)
	// Clone gives a copy that later lines leave alone.
	Clone() S
}

// Files follows any number of files whose end says all that matters. It reads a file's
// first line, then its last part, and after that whatever is appended.
type Files[S Summary[S]] struct {
	New    func() S
	Anchor Anchor

	mu      sync.Mutex
	cursors map[string]*cursor[S]
}

type cursor[S Summary[S]] struct {
	mu      sync.Mutex
	summary S
	place   Place
}

// Read reads what is new in a file.
func (all *Files[S]) Read(path string) (summary S, err error) { return all.read(path, window) }

// ReadFromAnchor is Read for a caller that needs nothing from before the last anchor.
func (all *Files[S]) ReadFromAnchor(path string) (summary S, err error) { return all.read(path, 0) }

func (all *Files[S]) read(path string, window int64) (summary S, err error) {
	f, info, err := file.Open(path)
	if err != nil {
		return summary, err
	}
	defer f.Close()
	c := all.cursor(path)
	c.mu.Lock()
	defer c.mu.Unlock()
	offset := c.place.Offset
	if offset == 0 || !c.place.IsIn(f) {
		c.summary = all.New()
		offset, err = Reader{}.Lines(f, 0, info.Size(), func(header Line) bool {
			c.summary.Take(bytes.TrimPrefix(header.Text, []byte(file.ByteOrderMark)))
			return false
		})
		if offset > 0 && info.Size()-offset > window {
			offset = max(offset, all.beginning(f, info.Size(), window))
		}
	}
	if err == nil && offset > 0 {
		offset, err = Reader{}.Lines(f, offset, info.Size(), func(line Line) bool {
			c.summary.Take(line.Text)
			return true
		})
	}
	c.place = PlaceAt(f, offset)
	return c.summary.Clone(), err
}

// beginning is the start of the line from which a long file is first read.
func (all *Files[S]) beginning(f *os.File, size, window int64) int64 {
	begin := lineStart(f, size-window)
	if anchor, found := (Reader{}).Last(f, size, all.Anchor); found {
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

// Retain forgets every file that is not wanted.
func (all *Files[S]) Retain(wanted func(path string) bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.cursors, func(path string, _ *cursor[S]) bool { return !wanted(path) })
}
