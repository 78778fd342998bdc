package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/fsnotify/fsnotify"

	"interlock/model"
	"interlock/sources/internal/file"
)

// tree watches the folder of every wanted path and all the folders above it.
// So a path may appear, vanish or be swapped at any depth.
type tree struct {
	notify *fsnotify.Watcher

	files, folders map[string]bool
	// needed has every folder to watch, with the wanted files directly in it.
	needed map[string][]string
	// watched maps a folder to its real path, or to "" if it is not there.
	// names is the reverse: links give one real folder several names.
	watched map[string]string
	names   map[string][]string
	// targets has where a wanted file leads if it is a link, else "".
	// links is the reverse.
	targets map[string]string
	links   map[string][]string
}

func (w *Watcher) watchFiles(list model.Watchlist) error {
	t := &w.tree
	if t.notify == nil {
		notify, err := fsnotify.NewBufferedWatcher(256)
		if err != nil {
			return fmt.Errorf("inotify: %w", err)
		}
		t.notify = notify
		go w.listen(notify)
	}
	known := t.files
	knownFolders := t.folders
	t.plan(list)
	for dir := range t.watched {
		if _, ok := t.needed[dir]; !ok {
			t.drop(dir)
		}
	}
	var failure error
	for dir := range t.needed {
		if err := w.add(dir); err != nil {
			failure = err
		}
	}
	for path := range t.files {
		// In a folder that is watched as a whole, no event was ever ignored.
		if !known[path] && !knownFolders[filepath.Dir(path)] {
			w.paths[path] = true
		}
	}
	for dir := range t.folders {
		if !knownFolders[dir] {
			w.folders[dir] = true
		}
	}
	return failure
}

func (t *tree) plan(list model.Watchlist) {
	targets := t.targets
	t.files, t.folders = make(map[string]bool, len(list.Files)), map[string]bool{}
	t.needed, t.targets, t.links = map[string][]string{}, make(map[string]string, len(list.Files)), map[string][]string{}
	for _, dir := range list.Folders {
		t.folders[dir] = true
		t.need(dir)
	}
	for _, path := range list.Files {
		if !filepath.IsAbs(path) {
			continue
		}
		t.files[path] = true
		t.needFile(path, path)
		target, ok := targets[path]
		if !ok {
			target = linkTarget(path)
		}
		if t.targets[path] = target; target != "" {
			t.links[target] = append(t.links[target], path)
			t.needFile(target, path)
		}
	}
}

func linkTarget(path string) string {
	if _, err := os.Readlink(path); err != nil {
		return ""
	}
	target, _ := filepath.EvalSymlinks(path)
	return target
}

func (t *tree) needFile(location, wanted string) {
	dir := filepath.Dir(location)
	t.need(dir)
	t.needed[dir] = append(t.needed[dir], wanted)
}

func (t *tree) need(dir string) {
	for {
		if _, ok := t.needed[dir]; ok {
			return
		}
		t.needed[dir] = nil
		dir = filepath.Dir(dir)
	}
}

// add watches dir, after the folders above it: one that is missing now will
// then be seen to appear.
func (w *Watcher) add(dir string) error {
	t := &w.tree
	if _, ok := t.watched[dir]; ok {
		return nil
	}
	var above error
	if parent := filepath.Dir(dir); parent != dir {
		above = w.add(parent)
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil && len(t.names[resolved]) == 0 {
		err = t.notify.Add(resolved)
	}
	switch {
	case err == nil:
		t.watched[dir], t.names[resolved] = resolved, append(t.names[resolved], dir)
	case file.Missing(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ELOOP) ||
		errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL):
		t.watched[dir] = "" // nothing that can be watched
	case errors.Is(err, syscall.ENOSPC):
		return errors.New("the limit of inotify watches is reached")
	default:
		return fmt.Errorf("inotify: %w", file.Cause(err))
	}
	w.reportAllIn(dir)
	return above
}

func (t *tree) drop(dir string) {
	resolved := t.watched[dir]
	delete(t.watched, dir)
	if resolved == "" {
		return
	}
	t.names[resolved] = slices.DeleteFunc(t.names[resolved], func(name string) bool { return name == dir })
	if len(t.names[resolved]) == 0 {
		delete(t.names, resolved)
		_ = t.notify.Remove(resolved) // fails if it went with its folder
	}
}

func (w *Watcher) reportAllIn(dir string) {
	for _, path := range w.tree.needed[dir] {
		w.paths[path] = true
	}
	if w.tree.folders[dir] {
		w.folders[dir] = true
	}
}

func (w *Watcher) listen(notify *fsnotify.Watcher) {
	for {
		var event fsnotify.Event
		var open, failed bool
		select {
		case event, open = <-notify.Events:
		case _, open = <-notify.Errors: // above all, the queue overflowed
			failed = true
		}
		if !open {
			return
		}
		w.mu.Lock()
		if failed {
			w.lost = true
			w.forgetBelow("/")
		} else {
			w.note(event)
		}
		w.announce()
		w.mu.Unlock()
	}
}

func (w *Watcher) note(event fsnotify.Event) {
	t, name := &w.tree, filepath.Clean(event.Name)
	reshapes := event.Op != fsnotify.Write
	var paths []string
	for _, dir := range t.names[filepath.Dir(name)] {
		paths = append(paths, filepath.Join(dir, filepath.Base(name)))
	}
	paths = append(paths, t.names[name]...)
	for _, path := range paths {
		dir := filepath.Dir(path)
		if t.files[path] || t.folders[dir] {
			w.paths[path] = true
		}
		for _, link := range t.links[path] {
			w.paths[link] = true
		}
		if !reshapes {
			continue
		}
		delete(t.targets, path)
		if t.folders[dir] && event.Op != fsnotify.Chmod {
			w.paths[dir] = true
		}
		if _, ok := t.watched[path]; ok {
			w.forgetBelow(path)
		}
	}
}

// forgetBelow drops the watches at and under a folder that may be another one
// now. The next Watch sets them up again.
func (w *Watcher) forgetBelow(top string) {
	prefix := strings.TrimSuffix(top, "/") + "/"
	for dir := range w.tree.watched {
		if dir == top || strings.HasPrefix(dir, prefix) {
			w.tree.drop(dir)
			w.reportAllIn(dir)
			w.paths[dir] = true
		}
	}
}
