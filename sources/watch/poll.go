package watch

// This file watches by looking. On macOS, fsnotify would open every entry of a watched folder,
// secrets among them. A look opens no file, and lists only the folders that are wanted.

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"interlock/model/crash"
	"interlock/sources/internal/file"
)

const (
	// The wait between looks is a hundred times as long as the last one took, within these bounds.
	shortestWait, longestWait = 50 * time.Millisecond, time.Second
	// keptLooks is for how many looks a path is remembered while its route is being found again.
	keptLooks = 100
)

// notifier is told which folders hold the paths that are wanted.
type notifier interface {
	Add(dir string) error
	Remove(dir string) error
	Close() error
}

// identity differs whenever a path may lead elsewhere. Its zero value is that nothing is there.
type identity struct {
	inode uint64
	mode  fs.FileMode
	// made is set for a link or a socket, since a new one may get the inode of the old.
	made int64
}

// sighting is one look at a path.
type sighting struct {
	identity
	size, modified int64
	// look is the number of that look, and entries are set for a folder that has been listed.
	look    int
	entries map[string]bool
}

func lookAt(path string) (s sighting) {
	info, err := os.Lstat(path)
	if err != nil {
		return s
	}
	if st, ok := info.Sys().(*syscall.Stat_t); ok {
		s.inode = st.Ino
	}
	switch s.mode = info.Mode(); {
	case s.mode&(fs.ModeSymlink|fs.ModeSocket) != 0:
		s.made = info.ModTime().UnixNano()
	case s.mode.IsRegular():
		s.size, s.modified = info.Size(), info.ModTime().UnixNano()
	}
	return s
}

// poller asks the tree itself what is wanted, and so needs to be told of no folder.
type poller struct {
	w      *Watcher
	closed chan struct{}
	close  func()
	seen   map[string]sighting
	looks  int
}

func startPoller(w *Watcher) *poller {
	p := &poller{w: w, closed: make(chan struct{}), seen: map[string]sighting{}}
	p.close = sync.OnceFunc(func() { close(p.closed) })
	crash.Go(p.run)
	return p
}

func (*poller) Add(string) error    { return nil }
func (*poller) Remove(string) error { return nil }

func (p *poller) Close() error {
	p.close()
	return nil
}

// run has everything read again for as long as a look hangs, as it does on a dead mount.
func (p *poller) run() {
	looked := make(chan time.Duration, 1)
	for wait := shortestWait; ; {
		select {
		case <-p.closed:
			return
		case <-time.After(wait):
		}
		crash.Go(func() {
			began := time.Now()
			p.tell(p.look(), false)
			looked <- time.Since(began)
		})
		for isLooking := true; isLooking; {
			select {
			case <-p.closed:
				return
			case took := <-looked:
				wait, isLooking = min(max(100*took, shortestWait), longestWait), false
			case <-time.After(2 * longestWait):
				p.tell(nil, true)
			}
		}
	}
}

func (p *poller) tell(events []fsnotify.Event, isLost bool) {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	for _, event := range events {
		p.w.note(event)
	}
	p.w.lost = p.w.lost || isLost
	p.w.announce()
}

// wanted has each real path to look at, and whether that is a folder to list.
func (p *poller) wanted() map[string]bool {
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	t, paths := &p.w.tree, map[string]bool{}
	for step := range t.byStep {
		paths[step] = false
	}
	for end, nodes := range t.byEnd {
		paths[end] = slices.ContainsFunc(nodes, t.wantsFolder)
	}
	return paths
}

// look takes whatever it sees for the first time as changed, which covers the gap since that was read.
func (p *poller) look() (events []fsnotify.Event) {
	p.looks++
	visit := func(path string) {
		old, isKnown := p.seen[path]
		if old.look == p.looks {
			return
		}
		now := lookAt(path)
		now.look, now.entries = p.looks, old.entries
		switch p.seen[path] = now; {
		case !isKnown || now.identity != old.identity:
			events = append(events, fsnotify.Event{Name: path, Op: fsnotify.Create})
		case now.size != old.size || now.modified != old.modified:
			events = append(events, fsnotify.Event{Name: path, Op: fsnotify.Write})
		}
	}
	for path, isListed := range p.wanted() {
		if visit(path); !isListed {
			continue
		}
		folder, entries := p.seen[path], map[string]bool{}
		names, _ := file.Names(path)
		for _, name := range names {
			entries[name] = true
			visit(filepath.Join(path, name))
		}
		for name := range folder.entries {
			visit(filepath.Join(path, name)) // It may have gone.
		}
		if folder.entries == nil {
			events = append(events, fsnotify.Event{Name: path, Op: fsnotify.Create})
		}
		folder.entries = entries
		p.seen[path] = folder
	}
	maps.DeleteFunc(p.seen, func(_ string, s sighting) bool { return p.looks-s.look > keptLooks })
	return events
}
