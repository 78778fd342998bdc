package procs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"interlock/model/consent"
)

// Table is the part of a core.ProcessTable that only looks.
type Table struct{ System }

// List gives the running processes of every user, unless nothing could be told of whose they are.
func (Table) List() ([]consent.Process, error) {
	if err := cmp.Or(system.doubt(&system.variables), system.doubt(&system.args)); err != nil {
		return nil, err
	}
	return everybodys()
}

// Children lists the running children of every thread of a process.
func (t Table) Children(pid int) (found []consent.Process) {
	if !system.listsChildren() {
		return t.System.Children(pid)
	}
	for _, child := range childrenOfAllThreads(pid) {
		if p := t.Process(child); p.Life == consent.LifeRunning {
			found = append(found, p)
		}
	}
	return found
}

// IsOwn reports whether a process is the user's.
func (Table) IsOwn(pid int) bool { return isOwn(pid) }

// SharesPIDs reports whether a process is proven to be in this one's pid namespace.
func (Table) SharesPIDs(pid int) bool { return sharesPIDs(pid) }

// StartTime is when a process began, or the zero time.
func (Table) StartTime(p consent.Process) time.Time { return StartTime(p) }

// Ports gives the TCP ports that each of the processes listens on, in order.
func (Table) Ports(pids []int) map[int][]int {
	if len(pids) == 0 || system.doubt(&system.ports) != nil {
		return nil
	}
	return system.portsOf(pids)
}

func (s source) portsOf(pids []int) map[int][]int {
	ports, byNetwork := map[int][]int{}, map[string]map[string]int{}
	for _, pid := range pids {
		sockets := slices.DeleteFunc(s.openFiles(pid), func(target string) bool { return !strings.HasPrefix(target, socketLead) })
		if len(sockets) == 0 {
			continue
		}
		network := s.network(pid)
		if byNetwork[network] == nil { // The kernel takes milliseconds to list a network's sockets.
			byNetwork[network], _ = s.listeningSockets(pid, "tcp", "tcp6")
		}
		for _, socket := range sockets {
			if port, listens := byNetwork[network][socket]; listens && !slices.Contains(ports[pid], port) {
				ports[pid] = append(ports[pid], port)
			}
		}
		slices.Sort(ports[pid])
	}
	return ports
}
