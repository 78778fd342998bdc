package child

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/text"
	"interlock/sources/procs"
	"interlock/statefiles/runs"
)

const (
	pollEvery = 20 * time.Millisecond
	// killTimeout is how long we go on killing, since some processes cannot be killed.
	killTimeout = time.Second
)

// ending asks each process of a run to end, once, and kills those that outstay their grace.
type ending struct {
	record *runs.Record
	// members lists the run's processes as they are now.
	members func() []consent.Process

	mu    sync.Mutex
	asked map[string]bool
	begun bool
}

func newEnding(record *runs.Record, members func() []consent.Process) *ending {
	return &ending{record: record, members: members, asked: map[string]bool{}}
}

// identity tells a process from a later one with the same pid.
func identity(p consent.Process) string { return fmt.Sprint(p.PID, ":", p.Start, ":", p.StartedAt) }

// hurry asks the command itself, ahead of the search for its descendants.
func (e *ending) hurry(command *os.Process) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := procs.System{}.Process(command.Pid)
	if e.begun || p.Life != consent.LifeRunning || forwardsSignals(p.Name) {
		return
	}
	sig, _ := policy(e.record.Run, p.Name)
	_ = command.Signal(sig)
	_ = command.Signal(syscall.SIGCONT)
	e.asked[identity(p)] = true
}

func (e *ending) ask(p consent.Process) {
	if !e.asked[identity(p)] {
		e.asked[identity(p)] = true
		sig, _ := policy(e.record.Run, p.Name)
		send(p, sig)
		e.record.NoteAsked(identity(p))
	}
	if p.Stopped {
		send(p, syscall.SIGCONT)
	}
}

// send signals that very process, and no later one with its pid.
func send(p consent.Process, sig syscall.Signal) {
	_ = SignalIf(p.PID, sig, func(now consent.Process) bool { return identity(now) == identity(p) })
}

// finish returns when no process is left. A search can miss one whose parent is just
// ending, so unless empty is nil it also waits until empty is closed, which happens
// when the kernel reports no child left.
func (e *ending) finish(empty <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.begun = true
	began := time.Now()
	_, grace := policy(e.record.Run, "")
	limits := deadlines{usual: began.Add(grace), own: map[string]time.Time{}}
	allow := func(p consent.Process) {
		_, own := policy(e.record.Run, p.Name)
		limits.own[identity(p)] = began.Add(own)
	}
	members, isFirstRound := e.askAll(), true
	for _, p := range members {
		allow(p)
	}
	giveUp := began.Add(longestGrace(e.record.Run) + defaultGrace + killTimeout)
	var killed *model.KilledRecorder
	for (len(members) > 0 || empty != nil) && time.Now().Before(giveUp) {
		select {
		case <-empty:
			empty = nil
		case <-time.After(pollEvery):
		}
		members = e.members()
		overdue := limits.overdue(members, time.Now())
		if killed == nil {
			killed = e.describe(overdue, limits)
		}
		for _, p := range overdue {
			send(p, syscall.SIGKILL)
		}
		for _, p := range members {
			isOrphan := !slices.ContainsFunc(members, func(other consent.Process) bool { return other.PID == p.Parent })
			// While its parent lives, a late process is taken for that parent's clearing up.
			if isOrphan || isRecording(p) {
				e.ask(p)
			}
			if _, known := limits.own[identity(p)]; isOrphan && !known && isFirstRound {
				allow(p)
			}
		}
		isFirstRound = false
	}
	if killed != nil {
		e.report(*killed)
	}
}

// askAll asks every process that there is now. It looks twice, because a process
// whose parent ends during a search can slip through it.
func (e *ending) askAll() (members []consent.Process) {
	for range 2 {
		members = e.members()
		for _, p := range members {
			hasChild := slices.ContainsFunc(members, func(other consent.Process) bool { return other.Parent == p.PID })
			if forwardsSignals(p.Name) && hasChild {
				e.asked[identity(p)] = true
			}
			e.ask(p)
		}
	}
	return members
}

func isRecording(p consent.Process) bool {
	_, known := knownRecorders[p.Name]
	return known && (p.Name != "ffmpeg" || procs.System{}.GrabsScreen(p.PID))
}

// deadlines says when each process is killed. own has those that were there at the start.
type deadlines struct {
	usual time.Time
	own   map[string]time.Time
}

// overdue picks the members whose time is up. One that began late shares its parent's.
func (d deadlines) overdue(members []consent.Process, now time.Time) (late []consent.Process) {
	d.extendForAncestors(members, now)
	byPID := map[int]time.Time{}
	for _, p := range members {
		byPID[p.PID] = cmp.Or(d.own[identity(p)], byPID[p.Parent], d.usual)
		if !now.Before(byPID[p.PID]) {
			late = append(late, p)
		}
	}
	return late
}

// extendForAncestors lets a wrapper wait for a recorder that has more than the usual
// grace, and outlast it by a moment.
func (d deadlines) extendForAncestors(members []consent.Process, now time.Time) {
	waitedFor := map[int]bool{}
	for _, p := range slices.Backward(members) {
		_, known := knownRecorders[p.Name]
		own, later := d.own[identity(p)], now.Add(defaultGrace)
		if waitedFor[p.PID] && !known && later.After(own) {
			d.own[identity(p)] = later
		}
		if waitedFor[p.PID] || (known && own.After(d.usual) && now.Before(own)) {
			waitedFor[p.Parent] = true
		}
	}
}

// describe says what the killing of these processes puts at risk, so it comes first.
// It gives nil if none of them has had the chance to end by itself.
func (e *ending) describe(overdue []consent.Process, limits deadlines) (killed *model.KilledRecorder) {
	for _, p := range overdue {
		if _, early := limits.own[identity(p)]; !early || !e.record.Run.Continuous {
			continue // A frame is dropped in any case, and a monitor has no file.
		}
		files := procs.System{}.FilesBeingWritten(p.PID)
		if killed != nil && len(files) == 0 {
			continue
		}
		_, grace := policy(e.record.Run, p.Name)
		killed = &model.KilledRecorder{At: time.Now().UTC(), Name: p.Name, Grace: grace, File: e.record.Run.File}
		if killed.File == "" && len(files) > 0 {
			killed.File = files[len(files)-1]
		}
	}
	return killed
}

func (e *ending) report(killed model.KilledRecorder) {
	killed.FileExisted = killed.File != "" && e.record.Store.Exists(killed.File)
	err := e.record.Store.NoteKilled(killed)
	fmt.Fprintln(os.Stderr, "interlock:", text.Clean(killed.String()))
	if err != nil {
		fmt.Fprintln(os.Stderr, "interlock:", text.Clean(err.Error()))
	}
}
