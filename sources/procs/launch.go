package procs

import (
	"os"
	"slices"
	"strings"
	"time"

	"interlock/model/consent"
)

// shells may stand between an agent and its hook.
var shells = []string{"sh", "dash", "bash", "zsh"}

// Ancestor is the nearest process above this one that fits, if there is one.
func (sys System) Ancestor(fits func(consent.Process) bool) (p consent.Process, found bool) {
	const farthest = 32
	p = sys.Process(os.Getppid())
	for range farthest {
		if p.Life != consent.LifeRunning || fits(p) {
			break
		}
		p = sys.Process(p.Parent)
	}
	return p, p.Life == consent.LifeRunning && fits(p)
}

// HookRunner is the nearest process above this one that is no shell.
func (sys System) HookRunner() consent.Process {
	p, _ := sys.Ancestor(func(p consent.Process) bool { return p.Parent <= 1 || !slices.Contains(shells, p.Name) })
	return p
}

// StartTime is when a process began, or the zero time.
func StartTime(p consent.Process) time.Time {
	if p.StartedAt != 0 {
		return time.Unix(p.StartedAt, 0)
	}
	return startTime(p.Start)
}

// Variables gives those of the named variables that a process was started with.
func (System) Variables(pid int, names ...string) map[string]string {
	values := map[string]string{}
	for _, pair := range splitAtNUL(environment(pid)) {
		if name, value, _ := strings.Cut(pair, "="); slices.Contains(names, name) {
			values[strings.Clone(name)] = strings.Clone(value)
		}
	}
	return values
}

// OpenFiles lists what a process's descriptors lead to, as the kernel names it.
func (System) OpenFiles(pid int) []string { return openFiles(pid) }

// LockedFiles lists the files whose names end in suffix, and on which a process holds a flock.
func (System) LockedFiles(pid int, suffix string) []string { return lockedFiles(pid, suffix) }

// LockHolders finds the process that holds a flock on each of the files. It takes no
// lock itself, and touches none.
func (System) LockHolders(paths []string) (pids map[string]int, err error) { return lockHolders(paths) }

// Listeners gives the socket that listens on each TCP port in the network of a process,
// named as in OpenFiles.
func (System) Listeners(pid int) (sockets map[int]string, err error) { return listeners(pid) }
