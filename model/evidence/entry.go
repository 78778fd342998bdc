package evidence

import (
	"strconv"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/crash"
)

// watchKind is how the changes of an entry are noticed.
type watchKind int

const (
	notWatched watchKind = iota
	asFile
	asGrowingFile
	asFolder
	asProcess
)

// reader is one way to read a path.
type reader struct {
	watch watchKind
	// address is that of the function's code, and parameter is what it is given beside the path.
	address   uintptr
	parameter any
}

// entry is what one path gave to one reader.
type entry struct {
	reader
	slot slot
	// version counts the reads that have ended. hasValue is set while the result
	// of the last one may stand in for a read that is late.
	hasValue bool
	version  int
	outdated bool
	usedIn   int // the last pass that asked for it
	// running is the read under way, if any. It is borrowed if another cache
	// started it, and then its end only says that ours may start.
	running  *read
	borrowed bool
}

// slot is an entry's typed part.
type slot interface {
	// accept takes the result of the read that has just ended.
	accept()
}

type result[V any] struct {
	value V
	err   error
}

type slotOf[V any] struct {
	current result[V]
	// next belongs to the running read's goroutine.
	next result[V]
}

func (s *slotOf[V]) accept() { s.current, s.next = s.next, result[V]{} }

// File reads path once, and again whenever the file changes. Callers share the value if
// they pass the same function. What that function has captured cannot be compared, so
// one whose result depends on more than the path belongs in FileWith.
func File[V any](c *Cache, path string, read func(path string) (V, error)) (V, error) {
	return get(c, path, reader{asFile, addressOf(read), nil}, read)
}

// FileWith is File with a value for each parameter.
func FileWith[P comparable, V any](c *Cache, path string, parameter P, read func(path string, parameter P) (V, error)) (V, error) {
	return get(c, path, reader{asFile, addressOf(read), parameter}, func(path string) (V, error) { return read(path, parameter) })
}

// Growing is File for one that may be appended to many times a second, such as a
// transcript. A live view may follow its changes a moment late.
func Growing[V any](c *Cache, path string, read func(path string) (V, error)) (V, error) {
	return get(c, path, reader{asGrowingFile, addressOf(read), nil}, read)
}

// Folder reads a folder once, and again whenever its list of names changes.
func Folder[V any](c *Cache, dir string, read func(dir string) (V, error)) (V, error) {
	return get(c, dir, reader{asFolder, addressOf(read), nil}, read)
}

// FolderWith is Folder with a value for each parameter.
func FolderWith[P comparable, V any](c *Cache, dir string, parameter P, read func(dir string, parameter P) (V, error)) (V, error) {
	return get(c, dir, reader{asFolder, addressOf(read), parameter}, func(dir string) (V, error) { return read(dir, parameter) })
}

// Unwatched is for evidence that announces no change, such as a scan of the
// processes. It is read again only when everything is. name tells it from others
// of the same function, and is what Overdue lists.
func Unwatched[V any](c *Cache, name string, read func(name string) (V, error)) (V, error) {
	return get(c, name, reader{notWatched, addressOf(read), nil}, read)
}

func processKey(pid int) string { return "pid " + strconv.Itoa(pid) }

// Process looks at a pid once, and again when it has exited. The kernel always
// answers that at once, so there is no deadline. All callers share the one look, so that
// they agree on which processes run.
func Process(c *Cache, pid int, look func(pid int) consent.Process) consent.Process {
	e, s := find[consent.Process](c, processKey(pid), reader{watch: asProcess})
	if e.outdated {
		s.current.value = look(pid)
		e.outdated, e.hasValue, c.watchlist = false, true, nil
		e.version++
	}
	c.use(e)
	return s.current.value
}

func find[V any](c *Cache, key string, by reader) (*entry, *slotOf[V]) {
	for _, e := range c.entries[key] {
		if s, ok := e.slot.(*slotOf[V]); ok && e.watch == by.watch && e.parameter == by.parameter && isSameCode(e.address, by.address) {
			return e, s
		}
	}
	s := &slotOf[V]{}
	e := &entry{reader: by, slot: s, outdated: true}
	c.entries[key] = append(c.entries[key], e)
	return e, s
}

func get[V any](c *Cache, path string, by reader, read func(path string) (V, error)) (V, error) {
	e, s := find[V](c, path, by)
	c.collect(e)
	for e.outdated && e.running == nil {
		var started bool
		e.running, started = c.reads.start(path, c.run, func() { s.next.value, s.next.err = read(path) })
		e.borrowed, e.outdated = !started, false
		c.await(e.running)
		c.collect(e)
	}
	c.use(e)
	if e.running != nil && !c.allowsOldValue(e) {
		var none V
		return none, ErrOverdue
	}
	return s.current.value, s.current.err
}

func (c *Cache) run(read func()) {
	if c.inPass {
		c.worker.run(read)
	} else {
		crash.Go(read)
	}
}

// collect takes the result of the running read, if that has ended.
func (c *Cache) collect(e *entry) {
	if e.running == nil || !isClosed(e.running.done) {
		return
	}
	e.running = nil
	if e.borrowed {
		e.outdated = true
		return
	}
	if e.version == 0 {
		c.watchlist = nil
	}
	e.slot.accept()
	e.hasValue = true
	e.version++
}

// await waits for a read that has just started: briefly within a pass, and
// otherwise to its deadline.
func (c *Cache) await(r *read) {
	pause := time.NewTimer(max(longestPause>>min(len(c.late), 8), shortestPause))
	defer pause.Stop()
	select {
	case <-r.settled:
	case <-pause.C:
	}
	if isClosed(r.done) {
		return
	}
	c.worker.release() // No other read may wait behind this one.
	c.reads.watchLate(r, c)
	if !c.inPass {
		<-r.settled
	}
}

// allowsOldValue notes that the read of e is late, and reports whether the value
// from before may stand in for it.
func (c *Cache) allowsOldValue(e *entry) bool {
	c.reads.mu.Lock()
	overdue := e.running.isOverdue
	c.reads.mu.Unlock()
	if overdue {
		if c.overdue == nil {
			c.overdue = map[string]bool{}
		}
		if !c.optional {
			c.overdue[e.running.path] = true
		}
		e.hasValue = false
		return false
	}
	c.late = append(c.late, e.running)
	canFollowLater := c.optional && c.wake != nil
	c.incomplete = c.incomplete || (!e.hasValue && !canFollowLater)
	return e.hasValue
}

// use records that the current pass, and the value being derived, rely on e.
func (c *Cache) use(e *entry) {
	e.usedIn = c.pass
	if c.tracksDeps() {
		c.deriving.entries = append(c.deriving.entries, entryVersion{e, e.version, e.running != nil})
	}
}

func (e *entry) addTo(list *model.Watchlist, key string) {
	switch {
	case e.version == 0: // The path has never answered, so watching it would hang too.
	case e.watch == asFile || e.watch == asGrowingFile:
		list.Files = append(list.Files, key)
	case e.watch == asFolder:
		list.Folders = append(list.Folders, key)
	case e.watch == asProcess:
		if s, ok := e.slot.(*slotOf[consent.Process]); ok && s.current.value.Life == consent.LifeRunning {
			list.PIDs = append(list.PIDs, s.current.value.PID)
		}
	}
}

// ForgetType outdates every value of type V, for when the way to read them has changed.
func ForgetType[V any](c *Cache) {
	for key, entries := range c.entries {
		for _, e := range entries {
			if _, ok := e.slot.(*slotOf[V]); ok {
				e.outdated, c.forgotten[key] = true, true
			}
		}
	}
}
