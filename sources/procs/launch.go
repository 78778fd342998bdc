package procs

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"time"

	"interlock/model/consent"
	"interlock/model/platform"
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

// Variables gives those of the named variables that a process was started with, or nil if
// its environment cannot be read.
func (System) Variables(pid int, names ...string) map[string]string {
	all := ask(&system.variables, system.environment, pid)
	if all == nil {
		return nil
	}
	values := map[string]string{}
	for pair := range bytes.SplitSeq(all, []byte{0}) {
		name, value, _ := bytes.Cut(pair, []byte("="))
		if slices.ContainsFunc(names, func(wanted string) bool { return wanted == string(name) }) {
			values[string(name)] = string(value)
		}
	}
	return values
}

// OpenFiles lists what a process's descriptors lead to, as the kernel names it.
func (System) OpenFiles(pid int) []string { return ask(&system.descriptors, system.openFiles, pid) }

// LockedFiles lists the files whose names end in suffix, and on which a process holds a flock.
func (System) LockedFiles(pid int, suffix string) []string {
	return ask(&system.locks, func(pid int) []string { return system.lockedFiles(pid, suffix) }, pid)
}

// RemovedFiles gives the files whose names ended in suffix, and that a process keeps open though
// they have been removed, each with the time of its last change.
func (System) RemovedFiles(pid int, suffix string) map[string]time.Time {
	return ask(&system.descriptors, func(pid int) map[string]time.Time { return system.removedFiles(pid, suffix) }, pid)
}

// LockHolders finds the process that holds a flock on each of the files. It takes no
// lock itself, and touches none.
func (System) LockHolders(paths []string) (pids map[string]int, err error) {
	if err := system.doubt(&system.locks); err != nil {
		return nil, err
	}
	return system.lockHolders(paths)
}

// Listeners gives the socket that listens on each TCP port in the network of a process,
// named as in OpenFiles.
func (System) Listeners(pid int) (sockets map[int]string, err error) {
	if err := system.doubt(&system.ports); err != nil {
		return nil, err
	}
	asked := []consent.Process{{PID: pid}}
	if platform.IsMacOS { // It has no table of a network's sockets.
		asked, err = all()
	}
	sockets = map[int]string{}
	for _, p := range asked {
		ports, readErr := system.listeningSockets(p.PID, "tcp")
		for socket, port := range ports {
			sockets[port] = socket
		}
		err = cmp.Or(err, readErr)
	}
	return sockets, err
}
