// Package tail follows growing files of JSON lines, such as transcripts. It keeps a place
// in one, notices when the file has been rewritten, reads whole lines of any length, and
// searches backward.
package tail

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"sync"

	"interlock/model"
	"interlock/sources/internal/file"
)

const (
	// LongestLine is where a line is cut, unless the Reader has a Shortener.
	LongestLine = 4 << 20
	bufferSize  = 64 << 10
	// sealSize cannot change, because the guard stores its seals.
	sealSize = 256
)

// Place is how far a file has been read.
type Place struct {
	Offset int64
	// Seal is a digest of what stood before Offset.
	Seal string
}

// PlaceAt seals an offset.
func PlaceAt(f *os.File, offset int64) Place {
	before := make([]byte, min(max(offset, 0), sealSize))
	n, _ := f.ReadAt(before, offset-int64(len(before)))
	return Place{offset, model.Digest(string(before[:n]))}
}

// IsIn reports false if the file has been rewritten or cut short since the place was sealed.
func (p Place) IsIn(f *os.File) bool { return p == PlaceAt(f, p.Offset) }

// Line is one line, with its line break. Text is valid only until the next one is read.
type Line struct {
	Text       []byte
	Start, End int64
}

// Shortener decides what is kept of a line that is larger than the buffer.
type Shortener interface {
	// Reset is called before every line, long or not.
	Reset()
	// Add takes the next piece of a long line, and gives what is kept so far.
	Add(piece []byte) []byte
}

// cutter keeps the start of a line.
type cutter []byte

func (c *cutter) Reset() { *c = (*c)[:0] }

func (c *cutter) Add(piece []byte) []byte {
	*c = append(*c, piece[:min(len(piece), LongestLine-len(*c))]...)
	return *c
}

// Reader reads lines. The zero value is ready.
type Reader struct {
	Long Shortener
	// IsWhole, if set, may accept a last line that has no line break yet.
	IsWhole func(text []byte) bool
}

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}

// Lines calls take on each whole line between two offsets that is not blank, until take
// returns false. It gives the end of the last line that it has read.
func (r Reader) Lines(f io.ReaderAt, from, to int64, take func(Line) bool) (end int64, err error) {
	if r.Long == nil {
		r.Long = new(cutter)
	}
	buffer, _ := buffers.Get().(*bufio.Reader)
	defer buffers.Put(buffer)
	buffer.Reset(io.NewSectionReader(f, from, max(to-from, 0)))
	for end = from; ; {
		text, size, err := r.next(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return end, file.Cause(err)
		}
		if err != nil && (size == 0 || r.IsWhole == nil || !r.IsWhole(text)) {
			return end, nil
		}
		end += size
		if len(bytes.TrimSpace(text)) > 0 && !take(Line{text, end - size, end}) {
			return end, nil
		}
	}
}

// next gives a line, and the size that it has in the file.
func (r Reader) next(buffer *bufio.Reader) (text []byte, size int64, err error) {
	r.Long.Reset()
	for isLong := false; ; isLong = true {
		text, err = buffer.ReadSlice('\n')
		size += int64(len(text))
		goesOn := errors.Is(err, bufio.ErrBufferFull)
		if isLong || goesOn {
			text = r.Long.Add(text)
		}
		if !goesOn {
			return text, size, err
		}
	}
}

// LineAt gives the text of the first line between two offsets, or nil.
func (r Reader) LineAt(f io.ReaderAt, from, to int64) (text []byte) {
	_, _ = r.Lines(f, from, to, func(line Line) bool {
		text = bytes.Clone(line.Text)
		return false
	})
	return text
}

// Anchor describes the kind of line from which on a file's end can be understood.
type Anchor struct {
	// One of Marks is in such a line, and Is tells it from other lines that have one.
	Marks []string
	Is    func(text []byte) bool
}

// Last finds the start of the last anchor that ends by the offset size, however far back
// that is. It gives 0 if there is none.
func (r Reader) Last(f *os.File, size int64, anchor Anchor) (start int64, found bool) {
	for start = size; !found; {
		at := LastIndex(f, 0, start, anchor.Marks...)
		if at < 0 {
			return 0, false
		}
		start = lineStart(f, at)
		text := r.LineAt(f, start, size)
		found = text != nil && anchor.Is(text)
	}
	return start, true
}

func lineStart(f *os.File, offset int64) int64 { return LastIndex(f, 0, offset, "\n") + 1 }

// LastIndex is the offset of the last of any of the marks between two offsets, or -1.
func LastIndex(f *os.File, from, to int64, marks ...string) int64 {
	buf := make([]byte, 16<<10)
	for begin := to; begin > from; {
		begin = max(to-int64(len(buf)), from)
		n, _ := f.ReadAt(buf[:to-begin], begin)
		last, overlap := -1, 0
		for _, mark := range marks {
			overlap = max(overlap, len(mark)-1)
			if bytes.Contains(buf[:n], []byte(mark)) { // This is much quicker than a search from the end.
				last = max(last, bytes.LastIndex(buf[:n], []byte(mark)))
			}
		}
		if last >= 0 {
			return begin + int64(last)
		}
		to = begin + int64(min(overlap, len(buf)/2))
	}
	return -1
}
