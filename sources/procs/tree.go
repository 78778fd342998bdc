package procs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"interlock/model/consent"
)

// socketLead begins the name of what a socket's descriptor leads to.
const socketLead = "socket:"

// All lists the user's running processes.
func (System) All() ([]consent.Process, error) { return all() }

// Children lists the running children of a process.
func (sys System) Children(pid int) (found []consent.Process) {
	if !system.listsChildren() {
		found, _ = all()
		return slices.DeleteFunc(found, func(p consent.Process) bool { return p.Parent != pid })
	}
	for _, child := range childrenOfThread(pid, strconv.Itoa(pid)) { // Only the main thread's are listed.
		if p := sys.Process(child); p.Life == consent.LifeRunning {
			found = append(found, p)
		}
	}
	return found
}

// WritesToSocket reports whether a process's standard output is known to be a socket.
func (sys System) WritesToSocket(pid int) bool {
	return strings.HasPrefix(sys.OpenFile(pid, 1), socketLead)
}

// DoubtOfChildren says why it cannot be told what the children of a process are for, or is nil.
func (System) DoubtOfChildren() error {
	return cmp.Or(system.doubt(&system.descriptors), system.doubt(&system.variables), system.doubt(&system.args))
}

// ReadsTerminal reports whether a process's standard input is known to be a terminal.
func (sys System) ReadsTerminal(pid int) bool {
	input := sys.OpenFile(pid, 0)
	return strings.HasPrefix(input, "/dev/pts/") || strings.HasPrefix(input, "/dev/tty")
}

// Descendants lists all that runs below a process, each after its parent. On macOS,
// where an orphan has no other trace, that includes the process group which it leads.
func (sys System) Descendants(pid int) []consent.Process {
	if system.listsChildren() {
		return sys.walkDown(pid)
	}
	everything, _ := all()
	return Below(everything, func(p consent.Process) bool { return p.Parent == pid || (p.Group == pid && p.PID != pid) })
}

func childrenOfAllThreads(pid int) (pids []int) {
	for _, thread := range threads(pid) {
		pids = append(pids, childrenOfThread(pid, thread)...)
	}
	return pids
}

func (sys System) walkDown(pid int) (found []consent.Process) {
	for queue := childrenOfAllThreads(pid); len(queue) > 0; queue = queue[1:] {
		// A zombie may be a process whose other threads run on.
		if p := sys.Process(queue[0]); p.Life == consent.LifeRunning || len(threads(p.PID)) > 1 {
			found, queue = append(found, p), append(queue, childrenOfAllThreads(p.PID)...)
		}
	}
	return found
}

// Below picks the processes that are roots, and then their descendants.
func Below(processes []consent.Process, isRoot func(consent.Process) bool) (found []consent.Process) {
	children := map[int][]consent.Process{}
	for _, p := range processes {
		if isRoot(p) {
			found = append(found, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
		delete(children, found[i].PID)
	}
	return found
}

// OpenFile is the path behind one of a process's descriptors, or "".
func (System) OpenFile(pid, fd int) string {
	return ask(&system.descriptors, func(pid int) string { return system.openFile(pid, fd) }, pid)
}

// FilesBeingWritten lists the regular files that a process has open for writing,
// apart from its standard error.
func (System) FilesBeingWritten(pid int) []string {
	return ask(&system.descriptors, system.filesBeingWritten, pid)
}
