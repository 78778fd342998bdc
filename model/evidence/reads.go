package evidence

import (
	"errors"
	"sync"
	"time"

	"interlock/model/crash"
)

// Deadline is how long a read may take before it is overdue.
const Deadline = time.Second

// ErrOverdue is the error of a read that has not ended in time.
var ErrOverdue = errors.New("it does not answer")

// Reads runs the reads of any number of caches, never on the caller's goroutine,
// because a read from a dead network or FUSE mount cannot be interrupted. It
// remembers the overdue ones, so that nobody waits for the same path twice. The
// zero value is ready, and it is safe for concurrent use.
type Reads struct {
	// Reach, if set, is called before each read. It may block for as long as
	// touching the path would be unsafe.
	Reach func(path string)

	mu      sync.Mutex
	overdue map[string]*read
}

// read is one call of a function that may never return.
type read struct {
	path string
	// done is closed when it has returned, and settled when it has returned or
	// has become overdue.
	done, settled chan struct{}

	// The rest is guarded by Reads.mu.
	isOverdue bool
	timer     *time.Timer
	// waiting are the live caches to wake when it becomes overdue, and when it ends.
	waiting map[*Cache]bool
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// start has run call f on another goroutine. If a read of the same path is overdue it
// returns that one instead, and started is false.
func (all *Reads) start(path string, run func(func()), f func()) (r *read, started bool) {
	all.mu.Lock()
	r = all.overdue[path]
	all.mu.Unlock()
	if r != nil {
		return r, false
	}
	r = &read{path: path, done: make(chan struct{}), settled: make(chan struct{})}
	run(func() {
		if all.Reach != nil {
			all.Reach(path)
		}
		f()
		all.finish(r)
	})
	return r, true
}

func (all *Reads) finish(r *read) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.overdue[r.path] == r {
		delete(all.overdue, r.path)
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	close(r.done)
	if !r.isOverdue {
		close(r.settled)
	}
	r.wakeWaiting()
}

// watchLate starts the clock on a read that did not end at once. It has c woken
// by what becomes of the read, if c is live.
func (all *Reads) watchLate(r *read, c *Cache) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if isClosed(r.done) {
		return
	}
	if c.wake != nil {
		if r.waiting == nil {
			r.waiting = map[*Cache]bool{}
		}
		r.waiting[c] = true
	}
	if r.timer == nil {
		r.timer = time.AfterFunc(Deadline, crash.Guarded(func() { all.markOverdue(r) }))
	}
}

func (all *Reads) markOverdue(r *read) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if isClosed(r.done) {
		return
	}
	if all.overdue == nil {
		all.overdue = map[string]*read{}
	}
	r.isOverdue, all.overdue[r.path] = true, r
	close(r.settled)
	r.wakeWaiting()
}

func (r *read) wakeWaiting() {
	for c := range r.waiting {
		c.wake()
	}
}

// Within calls f, which touches path, and gives up on it with ErrOverdue at the
// deadline. f may then still be running, so it must share nothing with its caller.
func Within[V any](all *Reads, path string, f func() (V, error)) (V, error) {
	return Unwatched(New(all, time.Time{}), path, func(string) (V, error) { return f() })
}
