package lockers

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"interlock/model/crash"
	"interlock/sources/clock"
)

// looksAfterStart are the pauses between the searches that follow the opening of a
// locker's file. The process takes its name only a moment later.
var looksAfterStart = []time.Duration{time.Millisecond, 4 * time.Millisecond, 15 * time.Millisecond, 50 * time.Millisecond}

// startWatch prompts a search when a locker's file is opened, as it is to be run. So
// a locker is seen at once, even one that crashes before the next regular search.
type startWatch struct {
	events *os.File
	fd     int
	// names were looked for on the PATH at lookedAt.
	names    []string
	lookedAt time.Duration
	openedAt atomic.Int64
}

// watch looks for the files again now and then, since an upgrade replaces them.
func (w *startWatch) watch(names []string, getenv func(string) string, thorough bool, search func()) {
	const lookEvery = time.Minute
	now := clock.Uptime()
	if slices.Equal(names, w.names) && (!thorough || now-w.lookedAt < lookEvery) {
		return
	}
	w.names, w.lookedAt = names, now
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if filepath.IsAbs(path) && unix.Access(path, unix.X_OK) == nil && w.open(search) {
				_, _ = unix.InotifyAddWatch(w.fd, path, unix.IN_OPEN) // The regular search does not depend on it.
			}
		}
	}
}

func (w *startWatch) open(search func()) bool {
	if w.events != nil {
		return true
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return false
	}
	events := os.NewFile(uintptr(fd), "locker starts")
	w.fd, w.events = fd, events
	crash.Go(func() {
		for buf := make([]byte, 4096); ; {
			if _, err := events.Read(buf); err != nil {
				return
			}
			for _, pause := range looksAfterStart {
				time.Sleep(pause)
				w.openedAt.Store(int64(clock.Uptime()))
				search()
			}
		}
	})
	return true
}

// isRecent reports whether a locker may just have been started, perhaps by an old process.
func (w *startWatch) isRecent() bool {
	return clock.Uptime()-time.Duration(w.openedAt.Load()) < 100*time.Millisecond
}

func (w *startWatch) close() { w.events.Close() }
