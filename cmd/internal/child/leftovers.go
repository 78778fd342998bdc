package child

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"interlock/model/consent"
	"interlock/model/crash"
	"interlock/sources/procs"
	"interlock/statefiles/runs"
)

// SweepArg is the first argument that makes this program end what is left of one run.
const SweepArg = "__sweep"

// A run's processes inherit two marks, since some programs clear their environment
// and others close their descriptors. No script is likely to use this descriptor.
const (
	markVariable = "INTERLOCK_RUN"
	markFD       = 27
)

func mark(cmd *exec.Cmd, record *runs.Record) {
	if record.Held == nil {
		return
	}
	cmd.Env = append(os.Environ(), markVariable+"="+record.ID)
	// It is opened anew, so that it does not share the record's lock.
	if file, err := os.Open(record.Path()); err == nil {
		const firstExtraFD = 3
		cmd.ExtraFiles = append(make([]*os.File, markFD-firstExtraFD), file)
	}
}

func isMarked(pid int, record *runs.Record) bool {
	sys := procs.System{}
	return strings.Contains(sys.OpenFile(pid, markFD), record.ID) || sys.Getenv(pid, markVariable) == record.ID
}

// endMarked ends a run that has lost its guardian. group is that guardian's pid if
// it cannot have been reused, and else 0.
func endMarked(record *runs.Record, group int) {
	seen := map[string]bool{} // A process stays a member when it loses its marked parent.
	ending := newEnding(record, func() []consent.Process {
		all, _ := procs.System{}.All()
		all = slices.DeleteFunc(all, func(p consent.Process) bool { return p.PID == os.Getpid() })
		members := procs.Below(all, func(p consent.Process) bool {
			return seen[identity(p)] || (group != 0 && p.Group == group) || isMarked(p.PID, record)
		})
		for _, p := range members {
			seen[identity(p)] = true
		}
		return members
	})
	for _, process := range record.Asked() {
		ending.asked[process] = true
	}
	ending.finish(nil)
}

// EndLeftovers ends the runs whose supervisor and guardian have both died. Each gets
// a process for that, which can give a recorder its whole grace even if we exit. wait
// returns when they are done, or when all but such a recorder must be.
func EndLeftovers(store runs.Store) (wait func()) {
	var sweeps []chan struct{}
	for _, record := range store.Abandoned() {
		done := make(chan struct{})
		sweeps = append(sweeps, done)
		crash.Go(func() {
			defer close(done)
			defer record.End()
			cmd, err := helper("interlock-sweep", []string{SweepArg}, record)
			if err != nil || cmd.Run() != nil {
				endMarked(record, 0)
			}
		})
	}
	return func() {
		enough := time.After(defaultGrace + heartbeat)
		for _, done := range sweeps {
			select {
			case <-done:
			case <-enough:
				return
			}
		}
	}
}

// Sweep is the main function of a process that EndLeftovers starts.
func Sweep() int {
	record, given := inheritRecord()
	if !given || record.Held == nil {
		fmt.Fprintln(os.Stderr, "interlock: "+SweepArg+" is for interlock's own use")
		return 2
	}
	TakeName()
	endMarked(record, 0)
	record.End()
	return 0
}
