package lock

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"interlock/cmd/internal/child"
	"interlock/model/crash"
)

// WatchArg is the first argument that makes this program a lock's watcher.
const WatchArg = "__lock"

// CloseGate records the lock, calls recorded with the function that ends it, and
// returns when the recorders have stopped. It may hang.
type CloseGate func(recorded func(end func(well bool))) error

// Watch is the watcher's main function. args are the descriptor for its reports, and
// the locker's command line.
func Watch(args []string, closeGate CloseGate) int {
	reports := openReports(args)
	if reports == nil {
		return notOurs(WatchArg)
	}
	outlastSignals()
	child.TakeName()
	child.Adopt()

	ends, closed := make(chan func(bool), 1), make(chan error, 1)
	crash.Go(func() { closed <- closeGate(func(end func(bool)) { ends <- end }) })
	var trouble error
	select {
	case trouble = <-closed:
	case <-time.After(gatePatience):
		trouble = errors.New("the gate could not be closed in time")
	}
	locker, err := startHelper(StartArg, reports, args[1:])
	if trouble != nil {
		warn(fmt.Errorf("%w; locking all the same", trouble))
	}

	// end is called before the last status is reported, so that whoever waits for us
	// finds the gate up to date.
	end := func(well bool) {
		select {
		case end := <-ends:
			ended := make(chan struct{})
			crash.Go(func() { end(well); close(ended) })
			select {
			case <-ended:
			case <-time.After(gatePatience):
			}
		default:
		}
	}
	if err != nil {
		end(false)
		return cannotRun // The first process then becomes the locker.
	}
	closeInherited()
	leaveStreams()
	reap(locker.Pid, end, func(status int) { fmt.Fprintln(reports, status) })
	return 0
}

func notOurs(arg string) int {
	fmt.Fprintln(os.Stderr, "interlock: "+arg+" is for interlock's own use")
	return 2
}

func openReports(args []string) *os.File {
	if len(args) < 2 {
		return nil
	}
	var st syscall.Stat_t
	fd, err := strconv.Atoi(args[0])
	if err != nil || syscall.Fstat(fd, &st) != nil || st.Mode&syscall.S_IFMT != syscall.S_IFIFO {
		return nil
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "reports")
}

// outlastSignals keeps the watcher alive through a signal to its whole group. It
// catches them, because the locker would inherit their being ignored.
func outlastSignals() {
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE, syscall.SIGTSTP} {
		if !signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}

// leaveStreams spares a caller that reads our output from waiting for the unlock.
func leaveStreams() {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	for _, fd := range []int{unix.Stdin, unix.Stdout, unix.Stderr} {
		_ = unix.Dup2(null, fd)
	}
}

// reap waits for the locker and for every orphan of it. It reports the locker's status
// as soon as others are seen to run on, and else after it has ended the lock.
func reap(locker int, end func(well bool), report func(status int)) {
	ends := endings{began: time.Now()}
	flags, lockerStatus := 0, 0
	for {
		switch pid, status, err := child.Wait(-1, flags); {
		case err != nil:
			end(ends.allWell())
			if flags == syscall.WNOHANG {
				report(lockerStatus)
			}
			return
		case pid == 0:
			report(lockerStatus)
			flags = 0
		default:
			ends.add(status, pid == locker, time.Now())
			if pid == locker {
				flags, lockerStatus = syscall.WNOHANG, shellStatus(status)
			}
		}
	}
}

// endings sums up how a locker and its orphans ended.
type endings struct {
	began, lockerEnded time.Time
	failed             bool
	// terminated is when each orphan ended that died of SIGTERM.
	terminated []time.Time
}

func (e *endings) add(status syscall.WaitStatus, isLocker bool, now time.Time) {
	if isLocker {
		e.lockerEnded = now
	}
	switch {
	case !isLocker && status.Signaled() && status.Signal() == syscall.SIGTERM:
		e.terminated = append(e.terminated, now)
	case shellStatus(status) != 0:
		e.failed = true
	}
}

// allWell forgives the helpers that a locker dismisses with SIGTERM as it unlocks, as
// xsecurelock does. A process that returned at once has only forked the real locker.
func (e *endings) allWell() bool {
	const shortestLock, sameMoment = time.Second, 500 * time.Millisecond
	heldTheLock := e.lockerEnded.Sub(e.began) >= shortestLock
	return !e.failed && !slices.ContainsFunc(e.terminated, func(at time.Time) bool {
		return !heldTheLock || at.Sub(e.lockerEnded).Abs() > sameMoment
	})
}
