package procs

import (
	"bytes"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/consent"
)

// GuardianName is the process name of a gated recorder's guardian.
const GuardianName = "interlock-gate"

// GuardName is the released name of GuardianName.
const GuardName = GuardianName

// youth is how long a process is expected to change its name, by exec.
const youth = 5 * time.Second

// Scanner finds processes by name again and again, at less cost than Named.
type Scanner struct {
	// SetUID names programs that may have given up the user's ids, as slock does.
	SetUID []string

	firstSeen map[int]time.Time
	found     []consent.Process
}

// Scan is Named. Unless it is thorough it looks only at young processes and at
// those that it found before, so it misses an old one that takes a new name.
func (s *Scanner) Scan(names []string, thorough bool) ([]consent.Process, error) {
	now, seen := time.Now(), make(map[int]time.Time, len(s.firstSeen))
	found, err := scan(names, s.SetUID, func(pid int) bool {
		first, known := s.firstSeen[pid]
		if !known && s.firstSeen != nil {
			first = now
		}
		seen[pid] = first
		return thorough || s.firstSeen == nil || now.Sub(first) < youth ||
			slices.ContainsFunc(s.found, func(p consent.Process) bool { return p.PID == pid })
	})
	if err == nil {
		s.firstSeen, s.found = seen, found
	}
	return found, err
}

// NotGated picks the recorders that descend from no gate's guardian.
func (sys System) NotGated(found []consent.Process, recorders []string) []model.Program {
	programs := []model.Program{}
	for _, p := range found {
		at := slices.IndexFunc(recorders, func(name string) bool { return HasName([]string{name}, p.Name) })
		if at < 0 || (p.Name == "ffmpeg" && !sys.GrabsScreen(p.PID)) {
			continue
		}
		// Looked at last, so that one which ended with its guardian is not reported.
		if !sys.isGated(p) && sys.Process(p.PID).Life == consent.LifeRunning {
			programs = append(programs, model.Program{PID: p.PID, Name: recorders[at]})
		}
	}
	return programs
}

func (sys System) isGated(p consent.Process) bool {
	const deepest = 64
	if sys.Process(p.Group).Name == GuardianName {
		return true
	}
	for range deepest {
		p = sys.Process(p.Parent)
		if p.Life != consent.LifeRunning || p.Name == GuardianName {
			break
		}
	}
	return p.Life == consent.LifeRunning && p.Name == GuardianName
}

// GrabsScreen tells a recording ffmpeg from one that converts a file. In doubt
// it records.
func (System) GrabsScreen(pid int) bool {
	args := ask(&system.args, system.arguments, pid)
	return len(args) == 0 || slices.ContainsFunc([]string{"x11grab", "kmsgrab", "fbdev", "pipewiregrab", "avfoundation"},
		func(device string) bool { return bytes.Contains(args, []byte(device)) })
}
