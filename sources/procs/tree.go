package procs

import "interlock/model/consent"

// All lists the user's running processes.
func (System) All() ([]consent.Process, error) { return all() }

// Children lists the running children of a process.
func (sys System) Children(pid int) (found []consent.Process) {
	if pids, listed := childPIDs(pid); listed {
		for _, child := range pids {
			if p := sys.Process(child); p.Life == consent.LifeRunning {
				found = append(found, p)
			}
		}
		return found
	}
	everything, _ := all()
	for _, p := range everything {
		if p.Parent == pid {
			found = append(found, p)
		}
	}
	return found
}

// WritesToSocket reports whether a process's standard output is known to be a socket.
func (System) WritesToSocket(pid int) bool { return writesToSocket(pid) }
