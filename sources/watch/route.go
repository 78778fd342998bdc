package watch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"interlock/model/crash"
)

// route is the way from a folder to one name in it, through any links.
type route struct {
	// steps are the real paths that are looked up. A change to any of them may
	// change the route. The last one need not exist.
	steps []string
	// end is the real path, or "" if there is nothing there.
	end string
}

// walk resolves name in the real folder dir, as the kernel would.
func walk(dir, name string) (r route) {
	const mostLinks = 40
	rest := []string{name}
	for links := 0; len(rest) > 0; {
		part := rest[0]
		rest = rest[1:]
		if part == "" || part == "." || part == ".." {
			dir = filepath.Join(dir, part)
			continue
		}
		step := filepath.Join(dir, part)
		r.steps = append(r.steps, step)
		target, err := os.Readlink(step)
		if errors.Is(err, syscall.EINVAL) { // It exists, and is no link.
			dir = step
			continue
		}
		links++
		if err != nil || links > mostLinks {
			return r
		}
		if filepath.IsAbs(target) {
			dir = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	r.end = dir
	return r
}

// search is a walk on a goroutine of its own, since a dead mount never answers.
type search struct {
	found chan route
	// late is set once nobody waits for it, so that its end must be announced.
	late atomic.Bool
}

// findRoute walks to n, whose parent is resolved. If that is slow it leaves the
// search running, reports n as changed so that the caller's own read finds out
// why, and wakes the Watcher when the search ends.
func (w *Watcher) findRoute(n *node, late *int) (r route, ok bool) {
	const longestPause, shortestPause = 100 * time.Millisecond, time.Millisecond
	switch {
	case n.parent == nil:
		return route{end: "/"}, true
	case n.parent.route.end == "":
		return route{}, true
	case n.search == nil:
		s, dir, name := &search{found: make(chan route, 1)}, n.parent.route.end, filepath.Base(n.path)
		crash.Go(func() {
			s.found <- walk(dir, name)
			if s.late.Load() {
				w.Wake()
			}
		})
		select {
		case r = <-s.found:
			return r, true
		case <-time.After(max(longestPause>>min(*late, 8), shortestPause)):
		}
		s.late.Store(true)
		*late++
		n.search = s
		w.tree.setRoute(n, route{steps: []string{filepath.Join(dir, name)}})
		w.report(n)
	}
	select {
	case r = <-n.search.found:
		n.search = nil
		return r, true
	default:
		return route{}, false
	}
}
