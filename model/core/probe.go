package core

import (
	"maps"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/consent"
)

// probeEvery is how often a live view looks at what changes without any event. While nothing is
// stopped, the process of a session at work is looked at only every probeBusyEvery, and that of
// a session at rest only every probeRestingEvery.
const probeEvery, probeBusyEvery, probeRestingEvery = time.Second, 2 * time.Second, 6 * time.Second

// probes are the things of the latest pass that change without any event.
type probes struct {
	// sockets have a listener whose process is unknown.
	sockets map[string]consent.Socket
	// stopped says of each session's process whether it was stopped. urgent are those to
	// look at every time.
	stopped, urgent map[int]bool
	// lastAt is when any were last looked at, and allAt when all were.
	lastAt, allAt time.Time
}

func (p *probes) reset() {
	clear(p.sockets)
	clear(p.stopped)
	clear(p.urgent)
}

func (p *probes) addProcess(pid int, stopped, urgent bool) {
	p.stopped[pid] = stopped
	if urgent {
		p.urgent[pid] = true
	}
}

// addCommand has a process that is stopped looked at every time, since "frozen" is a claim.
func (p *probes) addCommand(process consent.Process) {
	p.addProcess(process.PID, process.Stopped, process.Stopped)
}

// due yields when it is time for the next look, and is nil if there is nothing to look at.
// The wait is never longer than one period, whatever the clock did.
func (p *probes) due(now time.Time) <-chan time.Time {
	switch {
	case len(p.sockets) > 0 || slices.Contains(slices.Collect(maps.Values(p.stopped)), true):
		return time.After(min(probeEvery-now.Sub(p.lastAt), probeEvery))
	case len(p.urgent) > 0:
		return time.After(min(probeBusyEvery-now.Sub(p.lastAt), probeBusyEvery))
	case len(p.stopped) > 0:
		return time.After(min(probeRestingEvery-now.Sub(p.allAt), probeRestingEvery))
	}
	return nil
}

// probe gives what has changed. A socket that is slow counts as changed.
func (r *reader) probe() (changes model.Changes) {
	p := &r.probes
	p.lastAt = r.w.Now()
	all := p.lastAt.Sub(p.allAt).Abs() >= probeRestingEvery
	if all {
		p.allAt = p.lastAt
	}
	for pid, stopped := range p.stopped {
		if (all || p.urgent[pid]) && r.w.Processes.Process(pid).Stopped != stopped {
			changes.Exited = append(changes.Exited, pid) // That has the cache look at it again.
		}
	}
	if len(p.sockets) == 0 {
		return changes
	}
	fresh := r.newReader()
	fresh.cache.Pass(fresh.now(), func() {
		for path, node := range p.sockets {
			if fresh.socket(path) != node {
				changes.Paths = append(changes.Paths, path)
			}
		}
	})
	return changes
}
