// Package transcript follows Claude Code's transcripts. They are private
// conversations: it keeps hook runs and the times of events, and nothing else.
package transcript

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"interlock/model/verdict"
	"interlock/sources/internal/file"
)

const (
	// atOnce is how much news a live view waits for.
	atOnce = 256 << 10
	// turnSize is how much one session reads before the next has its turn.
	turnSize = 4 << 20
	// headStart lets the first frame be drawn before a long read competes with it.
	headStart = 100 * time.Millisecond
	// A line that cannot concern a hook needs no more of a string than an id takes.
	keepOfTalk = 128
)

// Source follows any number of sessions. The zero value is ready.
type Source struct {
	mu       sync.Mutex
	sessions map[string]*session
	// turn is held while reading in the background, which so takes one core and
	// one buffer at most.
	turn sync.Mutex
}

// session is a transcript and those of its subagents.
type session struct {
	// behind is set while a goroutine catches up.
	behind, dropped atomic.Bool
	published       atomic.Pointer[verdict.Ledger]

	mu      sync.Mutex
	ledger  verdict.Ledger
	cursors map[string]*cursor
}

type cursor struct {
	parser
	// offset is the end of the last whole line, and seen the file as it was
	// when it was last read to its end.
	offset int64
	seen   fs.FileInfo
	// tail is what stood before offset, by which a rewritten file is known.
	tail []byte
	// err is why the last read failed.
	err error
}

// List gives the paths in a folder that end in suffix. Anything that is no
// folder is empty.
func (*Source) List(dir, suffix string) (paths []string, err error) {
	names, err := file.Names(dir)
	if file.Missing(err) {
		return nil, nil
	}
	slices.Sort(names)
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

// Exists reports whether anything is, or may be, at path.
func (*Source) Exists(path string) (bool, error) {
	_, err := os.Lstat(path)
	return !file.Missing(err), nil
}

// Retain forgets every session whose transcript is not wanted.
func (s *Source) Retain(wanted map[string]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, session := range s.sessions {
		if !wanted[path] {
			session.dropped.Store(true)
			delete(s.sessions, path)
		}
	}
}

// Follow reads what is new in a transcript, paths[0], and in its subagents'.
// With wake set it leaves a long read to the background, answers with what it
// had and with behind set, and calls wake when it is worth asking again.
func (s *Source) Follow(paths []string, wake func()) (ledger *verdict.Ledger, behind bool) {
	s.mu.Lock()
	if s.sessions == nil {
		s.sessions = map[string]*session{}
	}
	t, known := s.sessions[paths[0]]
	if !known {
		t = &session{cursors: map[string]*cursor{}}
		t.published.Store(&verdict.Ledger{})
		s.sessions[paths[0]] = t
	}
	s.mu.Unlock()

	switch {
	case wake == nil:
		for done := false; !done; {
			done = t.advance(paths, turnSize)
		}
	case t.behind.Load():
		return t.published.Load(), true
	case !known || !t.advanceBriefly(paths):
		t.behind.Store(true)
		go s.catchUp(t, paths, wake)
		return t.published.Load(), true
	}
	return t.published.Load(), false
}

func (s *Source) catchUp(t *session, paths []string, wake func()) {
	if info, err := os.Stat(paths[0]); err == nil && info.Size() > turnSize {
		time.Sleep(headStart)
	}
	for done := false; !done && !t.dropped.Load(); {
		s.turn.Lock()
		done = t.advance(paths, turnSize)
		s.turn.Unlock()
	}
	t.behind.Store(false)
	wake()
}

// advanceBriefly reads the news if it is short and nobody else is at it.
func (t *session) advanceBriefly(paths []string) bool {
	if !t.mu.TryLock() {
		return false
	}
	var news int64
	for _, path := range paths {
		info, err := os.Stat(path)
		switch c := t.cursors[path]; {
		case err != nil:
		case c == nil:
			news += info.Size()
		case c.err == nil && !c.current(info):
			news += max(info.Size()-c.offset, 0)
		}
	}
	t.mu.Unlock()
	return news <= atOnce && t.advance(paths, atOnce+1)
}

func (c *cursor) current(info fs.FileInfo) bool {
	return c.seen != nil && os.SameFile(c.seen, info) && c.seen.Size() == info.Size() && c.seen.ModTime().Equal(info.ModTime())
}

var errRewritten = errors.New("rewritten")

// advance reads about budget bytes, and reports whether that was all there is.
// Only then does the result show: half a story would raise false alarms.
func (t *session) advance(paths []string, budget int64) (done bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var fault string
	for _, path := range paths {
		c := t.cursors[path]
		if c == nil {
			c = &cursor{parser: parser{ledger: &t.ledger}}
			t.cursors[path] = c
		}
		switch c.err = c.read(path, &budget); {
		case errors.Is(c.err, errRewritten):
			t.ledger, t.cursors = verdict.Ledger{}, map[string]*cursor{}
			return false
		case c.err != nil && !file.Missing(c.err):
			fault = fmt.Sprintf("%s cannot be read: %v", filepath.Base(path), file.Cause(c.err))
		}
		if budget <= 0 {
			return false
		}
	}
	ledger := t.ledger.Clone()
	if fault != "" {
		// What was read earlier may be out of date by now.
		ledger = &verdict.Ledger{Fault: fault, Unreadable: true}
	}
	t.published.Store(ledger)
	return true
}

type buffers struct {
	reader      *bufio.Reader
	long, short abridger
}

var pool sync.Pool

func (c *cursor) read(path string, budget *int64) error {
	if info, err := os.Stat(path); err == nil && c.current(info) {
		return nil
	}
	f, info, err := file.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if !bytes.Equal(c.tail, before(f, c.offset)) {
		return errRewritten
	}
	defer func() { c.tail = before(f, c.offset) }()
	if c.at.IsZero() {
		c.at = info.ModTime().UTC()
	}
	b, ok := pool.Get().(*buffers)
	if !ok {
		b = &buffers{reader: bufio.NewReaderSize(nil, 64<<10)}
	}
	defer pool.Put(b)
	b.reader.Reset(io.NewSectionReader(f, c.offset, info.Size()-c.offset))
	for *budget > 0 {
		line, size, err := b.next()
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case err != nil && (b.long.overflow || !json.Valid(line)): // the rest of the line is still to come
			c.seen = info
			return nil
		case !b.long.overflow:
			c.parse(line)
		case isHookRecord(line):
			c.ledger.Fail("a hook record is larger than 1 MiB without its long strings")
		}
		c.offset, *budget = c.offset+size, *budget-size
	}
	return nil
}

func before(f *os.File, offset int64) []byte {
	tail := make([]byte, min(offset, 256))
	n, _ := f.ReadAt(tail, offset-int64(len(tail)))
	return tail[:n]
}

// next returns a line, abridged, and its size in the file.
func (b *buffers) next() (line []byte, size int64, err error) {
	b.long.reset(verdict.Examined)
	line, err = b.reader.ReadSlice('\n')
	if size = int64(len(line)); errors.Is(err, bufio.ErrBufferFull) {
		for b.long.write(line); errors.Is(err, bufio.ErrBufferFull); size += int64(len(line)) {
			line, err = b.reader.ReadSlice('\n')
			b.long.write(line)
		}
		line = b.long.line
	}
	if !b.long.overflow && !bytes.Contains(line, []byte(`"hook`)) && !bytes.Contains(line, []byte(`HookNotice"`)) {
		b.short.reset(keepOfTalk)
		b.short.write(line)
		line = b.short.line
	}
	return line, size, err
}
