// Package mounts keeps this process away from FUSE mounts that do not answer.
//
// Once a FUSE server has taken a request, not even SIGKILL ends the thread that
// waits for the reply, and so its process cannot exit. A command that had touched
// a dead sshfs mount would print its result and then hang the shell. So a child
// process touches such a mount first.
package mounts

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"interlock/sources/procs"
)

// trustedFor is how long a mount's answer, and the list of mounts, are relied on.
const trustedFor = time.Second

// mostLinks ends a loop of links.
const mostLinks = 8

// Guard is the released name of Prober.
type Guard = Prober

// Prober knows which FUSE mounts have answered lately. It is safe for concurrent use.
type Prober struct {
	// Home is never probed: without it nothing works in any case.
	Home string

	mu     sync.Mutex
	table  *table
	mounts map[string]*mount // by mount point
}

// table is where the FUSE mounts were at one time.
type table struct {
	readAt time.Time
	points []string
	// realDirs remembers where the folders on the way to earlier paths lead.
	realDirs sync.Map
}

type mount struct {
	mu         sync.Mutex
	answeredAt time.Time
}

// Reach returns when path may be touched, which is at once unless it leads to a
// FUSE mount. If that mount does not answer, it never returns.
func (p *Prober) Reach(path string) {
	t := p.currentTable()
	if len(t.points) == 0 || !filepath.IsAbs(path) {
		return
	}
	point := t.pointOf(t.follow(filepath.Clean(path), mostLinks))
	if point == "" {
		return
	}
	m := p.mountAt(point)
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.answeredAt) > trustedFor {
		probe(path)
		m.answeredAt = time.Now()
	}
}

func (p *Prober) currentTable() *table {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.table == nil || time.Since(p.table.readAt) > trustedFor {
		text, _ := os.ReadFile("/proc/self/mounts")
		points := slices.DeleteFunc(fusePoints(string(text)), func(point string) bool { return isUnder(p.Home, point) })
		p.table = &table{readAt: time.Now(), points: points}
	}
	return p.table
}

func (p *Prober) mountAt(point string) *mount {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mounts == nil {
		p.mounts = map[string]*mount{}
	}
	if p.mounts[point] == nil {
		p.mounts[point] = &mount{}
	}
	return p.mounts[point]
}

// pointOf is the FUSE mount that a path without links lies on, or "".
func (t *table) pointOf(path string) string {
	for _, point := range slices.Backward(t.points) { // A mount comes after those above it.
		if isUnder(path, point) {
			return point
		}
	}
	return ""
}

// follow resolves the links in a path, but only as far as the first FUSE mount.
func (t *table) follow(path string, linksLeft int) string {
	dir := filepath.Dir(path)
	if dir == path {
		return path
	}
	known, _ := t.realDirs.Load(dir)
	realDir, ok := known.(string)
	if !ok {
		realDir = t.follow(dir, linksLeft)
		t.realDirs.Store(dir, realDir)
	}
	path = filepath.Join(realDir, filepath.Base(path))
	if t.pointOf(path) != "" || linksLeft == 0 {
		return path
	}
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(realDir, target)
	}
	return t.follow(filepath.Clean(target), linksLeft-1)
}

func isUnder(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// fusePoints lists where the FUSE mounts of a mount table are.
func fusePoints(table string) (points []string) {
	for line := range strings.Lines(table) {
		const point, kind = 1, 2
		fields := strings.SplitN(line, " ", kind+2)
		if len(fields) > kind && strings.HasPrefix(fields[kind], "fuse") && fields[kind] != "fusectl" {
			points = append(points, strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(fields[point]))
		}
	}
	return points
}

// probe has a child look for path, and for a name beside it that the kernel
// cannot have cached. The child holds none of our streams, so nobody waits for it.
func probe(path string) {
	uncached := filepath.Join(filepath.Dir(path), ".interlock-probe-"+strconv.FormatInt(time.Now().UnixNano(), 36))
	cmd := exec.Command("/bin/sh", "-c", `test -e "$0"; test -e "$1"`, path, uncached)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, procs.DieWithUs()
	_ = cmd.Run() // If it cannot start, the read's own deadline is all that is left.
}
