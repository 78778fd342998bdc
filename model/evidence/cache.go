// Package evidence is the one cache of everything that the core and the agents
// read. It remembers each value by the path or pid that it came from and by the
// function that read it. So it is also the list of what to watch, and it gives every read
// a deadline. It does no I/O of its own: the caller passes the function that reads.
package evidence

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"interlock/model"
)

// longestPause is how long a pass waits for a read before it goes on without it.
// The pause is halved for each read that is late already, so that many reads
// from one dead mount cost little more than one.
const longestPause, shortestPause = 50 * time.Millisecond, time.Millisecond

// Cache is evidence that is read on demand. A live view keeps one and forgets
// only what has changed. An action starts with an empty one. It is not safe for
// concurrent use.
type Cache struct {
	reads   *Reads
	worker  worker
	entries map[string][]*entry
	derived map[derivedKey][]*derivation
	// forgotten are the keys that have an outdated entry.
	forgotten map[string]bool
	// watchlist is nil when it must be made anew.
	watchlist *model.Watchlist
	wake      func()

	// now is the time of the current pass, and due the earliest time at which
	// its result changes with no event.
	now, due time.Time
	// pass counts the passes. Outside one, each read is awaited to its deadline.
	pass           int
	inPass, repeat bool
	// late are the reads that this pass has gone on without. incomplete is set
	// if there was no earlier value to stand in for one of them.
	late       []*read
	incomplete bool
	overdue    map[string]bool
	// optional is set within Optional.
	optional bool
	// deriving is the value that Derive is computing just now, if any.
	deriving *derivation
}

// New makes an empty cache for an action, or for one look.
func New(reads *Reads, now time.Time) *Cache {
	return &Cache{reads: reads, now: now, entries: map[string][]*entry{}, derived: map[derivedKey][]*derivation{}, forgotten: map[string]bool{}}
}

// NewLive makes the cache of a live view. wake asks for another pass; it is
// called from any goroutine, and must not block.
func NewLive(reads *Reads, wake func()) *Cache {
	c := New(reads, time.Time{})
	c.wake = wake
	return c
}

// Wake is the function that asks for another pass. It is nil unless the cache is
// live, and then every source must finish before it answers.
func (c *Cache) Wake() func() { return c.wake }

// Now is the time of the current pass.
func (c *Cache) Now() time.Time { return c.now }

// DueAt says that the result of this pass changes at t, with no event.
func (c *Cache) DueAt(t time.Time) {
	if !t.After(c.now) {
		return
	}
	c.due = earliest(c.due, t)
	if c.deriving != nil {
		c.deriving.due = earliest(c.deriving.due, t)
	}
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// Due is the earliest time that this pass has given to DueAt, or the zero time.
func (c *Cache) Due() time.Time { return c.due }

// Overdue lists the paths whose reads this pass has found overdue.
func (c *Cache) Overdue() []string { return slices.Sorted(maps.Keys(c.overdue)) }

// Pass calls look, and holds it up for no slow read. Until its deadline, such a
// read gives the value from before it. If there is none it gives ErrOverdue, and
// the pass is not complete: its result must not be shown. A live cache is woken
// when another pass would get further.
func (c *Cache) Pass(now time.Time, look func()) (complete bool) {
	c.inPass, c.repeat = true, true
	for c.repeat {
		c.pass++
		c.now, c.due, c.late, c.overdue = now, time.Time{}, nil, nil
		c.incomplete, c.repeat = false, false
		look()
	}
	c.inPass = false
	c.worker.release()
	return !c.incomplete
}

// Optional calls look, whose reads are of things that a view can do without. One that
// is late does not keep a live view from being shown, and Overdue never lists it.
func (c *Cache) Optional(look func()) {
	outer := c.optional
	c.optional = true
	look()
	c.optional = outer
}

// Repeat has the current pass made again, because it has learnt something that
// bears on what it derived earlier.
func (c *Cache) Repeat() { c.repeat = true }

// Gather repeats Pass until every read has ended or is overdue. Slow reads thus
// run side by side, and share one deadline.
func (c *Cache) Gather(look func()) {
	for !c.Pass(c.now, look) {
		for _, r := range c.late {
			<-r.settled
		}
	}
}

// Forget outdates whatever the changes name, so that it is read again.
func (c *Cache) Forget(changes model.Changes) {
	forget := func(key string) {
		for _, e := range c.entries[key] {
			e.outdated, c.forgotten[key] = true, true
		}
	}
	for _, path := range changes.Paths {
		forget(path)
	}
	for _, pid := range changes.Exited {
		forget(processKey(pid))
	}
	if len(changes.Folders) == 0 && !changes.Lost {
		return
	}
	whole := make(map[string]bool, len(changes.Folders))
	for _, dir := range changes.Folders {
		whole[dir] = true
	}
	for key := range c.entries {
		if changes.Lost || whole[key] || whole[filepath.Dir(key)] {
			forget(key)
		}
	}
}

// OnlyGrowth reports whether the changes bear on nothing but what Growing has read.
func (c *Cache) OnlyGrowth(changes model.Changes) bool {
	if changes.Lost || changes.Woken || len(changes.Folders)+len(changes.Exited) > 0 {
		return false
	}
	for _, path := range changes.Paths {
		if slices.ContainsFunc(c.entries[path], func(e *entry) bool { return e.watch != asGrowingFile }) {
			return false
		}
	}
	return len(changes.Paths) > 0
}

// Watchlist is everything that the last pass relied on. It also drops what is
// outdated and was not asked for again. The caller must not change the list.
func (c *Cache) Watchlist() model.Watchlist {
	for key, all := range c.derived {
		if used := slices.DeleteFunc(all, func(d *derivation) bool { return d.usedIn != c.pass }); len(used) == 0 {
			delete(c.derived, key)
		} else if len(used) < len(all) {
			c.derived[key] = used
		}
	}
	maps.DeleteFunc(c.forgotten, c.sweep)
	if c.watchlist == nil {
		c.watchlist = &model.Watchlist{}
		for key, entries := range c.entries {
			for _, e := range entries {
				e.addTo(c.watchlist, key)
			}
		}
	}
	return *c.watchlist
}

// sweep drops the entries of a key that nobody wants any more. It reports whether
// none that is outdated is left.
func (c *Cache) sweep(key string, _ bool) (clean bool) {
	before := len(c.entries[key])
	kept := slices.DeleteFunc(c.entries[key], func(e *entry) bool { return e.outdated && e.usedIn != c.pass })
	c.entries[key] = kept
	if len(kept) == 0 {
		delete(c.entries, key)
	}
	if len(kept) < before {
		c.watchlist = nil
	}
	return !slices.ContainsFunc(kept, func(e *entry) bool { return e.outdated })
}
