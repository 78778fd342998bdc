// Package watch tells when files change and processes exit.
package watch

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"interlock/model"
)

// Watcher follows one Watchlist at a time. Whatever it begins to watch it
// reports as changed once, which covers the gap since the caller read it.
type Watcher struct {
	ready chan struct{}
	woken atomic.Bool

	mu      sync.Mutex
	tree    tree
	exits   map[int]exitWatch
	paths   map[string]bool
	folders map[string]bool
	exited  []int
	// exitFailure is why an exit could not be waited for. It stands from then on.
	exitFailure error
	lost        bool
	closed      bool
}

// New makes a Watcher of nothing.
func New() *Watcher {
	return &Watcher{
		ready: make(chan struct{}, 1), tree: newTree(),
		exits: map[int]exitWatch{}, paths: map[string]bool{}, folders: map[string]bool{},
	}
}

// Watch replaces the list. After an error the rest of it is watched all the same.
func (w *Watcher) Watch(list model.Watchlist) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return errors.New("the watcher is closed")
	}
	filesErr, exitsErr := w.watchFiles(list), w.watchExits(list.PIDs)
	w.announce()
	return cmp.Or(filesErr, exitsErr)
}

// Ready yields when there is something to Take.
func (w *Watcher) Ready() <-chan struct{} { return w.ready }

// Take returns what has changed since the last call.
func (w *Watcher) Take() model.Changes {
	w.mu.Lock()
	defer w.mu.Unlock()
	changes := model.Changes{
		Paths: slices.Collect(maps.Keys(w.paths)), Folders: slices.Collect(maps.Keys(w.folders)),
		Exited: w.exited, Lost: w.lost,
	}
	clear(w.paths)
	clear(w.folders)
	w.exited, w.lost = nil, false
	select {
	case <-w.ready:
	default:
	}
	changes.Woken = w.woken.Swap(false) // This comes last, so that no Wake goes both unreported and unsignalled.
	return changes
}

// Close releases every descriptor.
func (w *Watcher) Close() {
	w.mu.Lock()
	w.closed = true
	_ = w.watchExits(nil)
	notify := w.tree.notify
	w.mu.Unlock()
	if notify != nil {
		notify.Close()
	}
}

func (w *Watcher) announce() {
	if len(w.paths)+len(w.folders)+len(w.exited) > 0 || w.lost {
		w.signal()
	}
}

// Wake makes the Watcher Ready. It never blocks.
func (w *Watcher) Wake() {
	w.woken.Store(true)
	w.signal()
}

func (w *Watcher) signal() {
	select {
	case w.ready <- struct{}{}:
	default:
	}
}
