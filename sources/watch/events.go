package watch

import (
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"
)

func (w *Watcher) listen(notify *fsnotify.Watcher) {
	for {
		var event fsnotify.Event
		var open, failed bool
		select {
		case event, open = <-notify.Events:
		case _, open = <-notify.Errors: // Above all, the queue has overflowed.
			failed = true
		}
		if !open {
			return
		}
		w.mu.Lock()
		if root := w.tree.nodes["/"]; failed && root != nil {
			w.unresolve(root)
		} else if !failed {
			w.note(event)
		}
		w.lost = w.lost || failed
		w.announce()
		w.mu.Unlock()
	}
}

// note turns an event on a real path into changes of the wanted paths.
func (w *Watcher) note(event fsnotify.Event) {
	t, path := &w.tree, filepath.Clean(event.Name)
	onlyContent := event.Op == fsnotify.Write
	for _, n := range t.byEnd[filepath.Dir(path)] {
		if !t.wantsFolder(n) {
			continue
		}
		w.paths[filepath.Join(n.path, filepath.Base(path))] = true
		if !onlyContent && event.Op != fsnotify.Chmod {
			w.paths[n.path] = true
		}
	}
	if onlyContent {
		for _, n := range t.byEnd[path] {
			if t.wantsFile(n) {
				w.paths[n.path] = true
			}
		}
		return
	}
	for _, n := range slices.Clone(t.byStep[path]) {
		w.unresolve(n)
	}
}

// unresolve drops the routes at and under a path that may lead elsewhere now.
// The next Watch finds them again.
func (w *Watcher) unresolve(n *node) {
	t := &w.tree
	t.setRoute(n, route{})
	t.release(n.watching)
	n.watching, n.search, t.unresolved[n] = nil, nil, true
	w.report(n)
	for child := range n.children {
		w.unresolve(child)
	}
}

// report counts n as changed in every way in which it is wanted.
func (w *Watcher) report(n *node) {
	if w.tree.wantsFile(n) {
		w.paths[n.path] = true
	}
	if w.tree.wantsFolder(n) {
		w.folders[n.path] = true
	}
}
