package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/fsnotify/fsnotify"

	"interlock/model"
	"interlock/model/crash"
	"interlock/model/platform"
	"interlock/sources/internal/file"
)

// tree has a node for every wanted path and for each folder above one. It watches
// every folder that the kernel passes through on the way to such a path, those
// behind links too. So a path may appear, vanish or be swapped at any depth.
type tree struct {
	notify notifier
	nodes  map[string]*node
	// unresolved are the nodes whose route must be found, or found again.
	unresolved map[*node]bool
	// byStep has the nodes whose route passes through a real path, and byEnd those
	// whose route ends there.
	byStep, byEnd map[string][]*node
	// watches counts the nodes that need each real folder watched.
	watches map[string]int
	// wanted is the current list, and round counts the lists so far.
	wanted model.Watchlist
	round  int
}

// node is one path, as the caller spells it.
type node struct {
	path     string
	parent   *node
	children map[*node]bool
	// The last rounds in which it was wanted as a file, and as a folder.
	fileIn, folderIn int

	route route
	// watching are the real folders on which it holds a watch.
	watching []string
	// search is a search for its route that has not ended in time.
	search *search
}

func newTree() tree {
	return tree{
		nodes: map[string]*node{}, unresolved: map[*node]bool{},
		byStep: map[string][]*node{}, byEnd: map[string][]*node{}, watches: map[string]int{},
		round: 1, // so that round 0 is never the previous one
	}
}

func (t *tree) wantsFile(n *node) bool   { return n.fileIn == t.round }
func (t *tree) wantsFolder(n *node) bool { return n.folderIn == t.round }

func (w *Watcher) watchFiles(list model.Watchlist) (failure error) {
	t := &w.tree
	if t.notify == nil && platform.IsMacOS {
		t.notify = startPoller(w)
	}
	if t.notify == nil {
		notify, err := fsnotify.NewBufferedWatcher(256)
		if err != nil {
			return fmt.Errorf("inotify: %w", err)
		}
		t.notify = notify
		crash.Go(func() { w.listen(notify) })
	}
	if !slices.Equal(list.Files, t.wanted.Files) || !slices.Equal(list.Folders, t.wanted.Folders) {
		w.replan(list)
	}
	late := 0
	for n := range t.unresolved {
		if err := w.resolve(n, &late); err != nil {
			failure = err
		}
	}
	return failure
}

// replan makes the nodes those of the list.
func (w *Watcher) replan(list model.Watchlist) {
	t := &w.tree
	t.wanted = model.Watchlist{Files: slices.Clone(list.Files), Folders: slices.Clone(list.Folders)}
	t.round++
	for _, dir := range list.Folders {
		w.want(dir, true)
	}
	for _, path := range list.Files {
		w.want(path, false)
	}
	for _, n := range t.nodes {
		t.prune(n)
	}
}

func (w *Watcher) want(path string, asFolder bool) {
	if !filepath.IsAbs(path) {
		return
	}
	t := &w.tree
	n := t.node(path)
	switch {
	case asFolder && n.folderIn < t.round-1:
		t.unresolved[n] = true // It needs a watch of its own now.
	case !asFolder && n.fileIn < t.round-1 && !t.unresolved[n]:
		w.paths[path] = true
	}
	if asFolder {
		n.folderIn = t.round
	} else {
		n.fileIn = t.round
	}
}

func (t *tree) node(path string) *node {
	n := t.nodes[path]
	if n != nil {
		return n
	}
	n = &node{path: path}
	t.nodes[path], t.unresolved[n] = n, true
	if dir := filepath.Dir(filepath.Clean(path)); dir != filepath.Clean(path) {
		n.parent = t.node(dir)
		if n.parent.children == nil {
			n.parent.children = map[*node]bool{}
		}
		n.parent.children[n] = true
	}
	return n
}

// prune drops n, and then the folders above it, if nothing wants them.
func (t *tree) prune(n *node) {
	for n != nil && len(n.children) == 0 && !t.wantsFile(n) && !t.wantsFolder(n) {
		t.setRoute(n, route{})
		t.release(n.watching)
		delete(t.nodes, n.path)
		delete(t.unresolved, n)
		if n.parent != nil {
			delete(n.parent.children, n)
		}
		n = n.parent
	}
}

// resolve finds the route to n, after those of the folders above it, and watches
// it. late counts the searches that it has had to leave running.
func (w *Watcher) resolve(n *node, late *int) (failure error) {
	t := &w.tree
	if n.parent != nil && t.unresolved[n.parent] {
		if err := w.resolve(n.parent, late); err != nil || t.unresolved[n.parent] {
			return err
		}
	}
	// A folder may have changed just before its watch began, so the route holds
	// only once it needs no new watch.
	for added := true; added; {
		found, ok := w.findRoute(n, late)
		if !ok {
			return nil
		}
		t.setRoute(n, found)
		added, failure = t.watch(n)
		if failure != nil {
			return failure
		}
	}
	delete(t.unresolved, n)
	// In a folder that is watched as a whole, no event was ever ignored.
	isCovered := n.parent != nil && t.wantsFolder(n.parent) && len(n.route.steps) == 1 && !t.wantsFolder(n)
	if !isCovered {
		w.report(n)
	}
	return nil
}

func (t *tree) setRoute(n *node, r route) {
	remove := func(index map[string][]*node, path string) {
		index[path] = slices.DeleteFunc(index[path], func(other *node) bool { return other == n })
		if len(index[path]) == 0 {
			delete(index, path)
		}
	}
	for _, step := range n.route.steps {
		remove(t.byStep, step)
	}
	remove(t.byEnd, n.route.end)
	n.route = r
	for _, step := range r.steps {
		t.byStep[step] = append(t.byStep[step], n)
	}
	if r.end != "" {
		t.byEnd[r.end] = append(t.byEnd[r.end], n)
	}
}

// watch makes n hold a watch on each folder that its route needs, and on no other.
func (t *tree) watch(n *node) (added bool, failure error) {
	var dirs []string
	for _, step := range n.route.steps {
		dirs = append(dirs, filepath.Dir(step))
	}
	if t.wantsFolder(n) && n.route.end != "" {
		dirs = append(dirs, n.route.end)
	}
	before := n.watching
	n.watching = nil
	for _, dir := range dirs {
		if t.watches[dir] == 0 {
			if err := t.notify.Add(dir); err != nil {
				failure = cmp.Or(failure, watchFailure(err))
				continue
			}
			added = true
		}
		t.watches[dir]++
		n.watching = append(n.watching, dir)
	}
	t.release(before)
	return added, failure
}

// watchFailure is nil where there is simply nothing that can be watched.
func watchFailure(err error) error {
	switch {
	case file.Missing(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ELOOP) ||
		errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOTCONN):
		return nil
	case errors.Is(err, syscall.ENOSPC):
		return errors.New("the limit of inotify watches is reached")
	}
	return fmt.Errorf("inotify: %w", file.Cause(err))
}

func (t *tree) release(dirs []string) {
	for _, dir := range dirs {
		t.watches[dir]--
		if t.watches[dir] == 0 {
			delete(t.watches, dir)
			_ = t.notify.Remove(dir) // This fails if the watch went with its folder.
		}
	}
}
