package procs

// This file asks the system each kind of question about this very process, whose answers are
// known, before it believes an answer about another.

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"interlock/model"
)

// source is one system's way to tell of other processes. What it cannot read is empty.
type source struct {
	realDir                      func(pid int) string
	arguments, environment       func(pid int) []byte
	openFile                     func(pid, fd int) string
	openFiles, filesBeingWritten func(pid int) []string
	lockedFiles                  func(pid int, suffix string) []string
	removedFiles                 func(pid int, suffix string) map[string]time.Time
	lockHolders                  func(paths []string) (map[string]int, error)
	// listeningSockets gives the same for all processes whose network is the same.
	listeningSockets func(pid int, protocols ...string) (map[string]int, error)
	network          func(pid int) string
	listsChildren    func() bool
}

// fact is one kind of answer, and what has come of its probe.
type fact struct {
	name, neededFor string
	probe           func(source) error

	once  sync.Once
	fault error
	tried atomic.Bool
}

// facts is a source, with the probes that vouch for it.
type facts struct {
	source
	folder, args, variables, descriptors, locks, ports fact
	// unprobed is set where there is no time to probe.
	unprobed atomic.Bool
}

var system = newFacts(nativeSource())

func newFacts(s source) *facts {
	const launches = "how each agent was started, and which processes are a session's"
	return &facts{
		source:      s,
		folder:      fact{name: "folder", neededFor: "the folder of an agent that has no registry", probe: probeFolder},
		args:        fact{name: "arguments", neededFor: launches, probe: probeArguments},
		variables:   fact{name: "environment", neededFor: launches, probe: probeEnvironment},
		descriptors: fact{name: "descriptors", neededFor: "which monitors run, and which agents have a terminal", probe: probeDescriptors},
		locks:       fact{name: "locks", neededFor: "which threads are live", probe: probeLocks},
		ports:       fact{name: "ports", neededFor: "the ports of processes", probe: probePorts},
	}
}

// SkipProbes is for a hook, which must be quick.
func SkipProbes() { system.unprobed.Store(true) }

// errUntried marks a probe that could not even ask. That is no wrong answer.
var errUntried = errors.New("it could not be tried")

func untried(err error) error { return fmt.Errorf("%w: %w", errUntried, err) }

// doubt says why a fact must count as unknown, or is nil.
func (f *facts) doubt(of *fact) error {
	if f.unprobed.Load() {
		return nil
	}
	of.once.Do(func() {
		of.fault = of.probe(f.source)
		of.tried.Store(true)
	})
	if of.fault == nil || errors.Is(of.fault, errUntried) {
		return nil
	}
	return fmt.Errorf("this system gives a wrong answer about a process's %s: %w", of.name, of.fault)
}

// ask gives the zero value in place of an answer that cannot be believed.
func ask[V any](of *fact, answer func(pid int) V, pid int) (none V) {
	if system.doubt(of) != nil {
		return none
	}
	return answer(pid)
}

// Probes gives the result of each. Unless all are wanted, that of the ports is left out until
// they have been needed, since it takes milliseconds.
func Probes(wantsAll bool) (results []model.Probe) {
	for _, of := range []*fact{&system.folder, &system.args, &system.variables, &system.descriptors, &system.locks, &system.ports} {
		if of == &system.ports && !wantsAll && !of.tried.Load() {
			continue
		}
		result := model.Probe{Fact: of.name, NeededFor: of.neededFor, Failed: system.doubt(of) != nil}
		if of.fault != nil {
			result.Details = of.fault.Error()
		}
		results = append(results, result)
	}
	return results
}

// The probes name no path and no variable, so that their faults can be pasted into a report.

func probeFolder(s source) error {
	got := s.realDir(os.Getpid())
	switch want, err := syscall.Getwd(); {
	case err != nil:
		return untried(err)
	case got != want:
		return fmt.Errorf("it gave a path of %d bytes for ours, which has %d", len(got), len(want))
	}
	return nil
}

func probeArguments(s source) error {
	join := func(args []string) string { return strings.Trim(strings.Join(args, "\x00"), "\x00") }
	if got := splitAtNUL(s.arguments(os.Getpid())); join(got) != join(os.Args) {
		return fmt.Errorf("it gave %d arguments that are not our %d", len(got), len(os.Args))
	}
	return nil
}

// probeEnvironment asks for no more than an overlap, since a program may change its own variables.
func probeEnvironment(s source) error {
	got, ours := splitAtNUL(s.environment(os.Getpid())), os.Environ()
	switch {
	case len(ours) == 0:
		return untried(errors.New("our own is empty"))
	case !slices.ContainsFunc(got, func(pair string) bool { return slices.Contains(ours, pair) }):
		return fmt.Errorf("it gave %d variables, and none of our %d", len(got), len(ours))
	}
	return nil
}

// withRoot opens the one path that every system has, so that no probe needs to write.
func withRoot(use func(fd int) error) error {
	fd, err := unix.Open("/", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return untried(err)
	}
	defer unix.Close(fd)
	return use(fd)
}

func probeDescriptors(s source) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return untried(err)
	}
	defer unix.Close(socket)
	return withRoot(func(fd int) error {
		switch pid := os.Getpid(); {
		case s.openFile(pid, fd) != "/":
			return errors.New("it did not name a folder that we have open")
		case !strings.HasPrefix(s.openFile(pid, socket), socketLead):
			return errors.New("it did not know our socket for one")
		case !slices.Contains(s.openFiles(pid), "/"):
			return errors.New("its list lacks a folder that we have open")
		}
		return nil
	})
}

func probeLocks(s source) error {
	return withRoot(func(fd int) error {
		isLocked := func() bool { return slices.Contains(s.lockedFiles(os.Getpid(), "/"), "/") }
		if isLocked() {
			return errors.New("it showed a lock that we do not hold")
		}
		if err := unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB); err != nil {
			return untried(err)
		}
		if !isLocked() {
			return errors.New("it did not show a lock that we hold")
		}
		return nil
	})
}

func probePorts(s source) error {
	var plain net.ListenConfig
	plain.SetMultipathTCP(false)
	listener, err := plain.Listen(context.Background(), "tcp4", "127.0.0.1:0")
	if err != nil {
		return untried(err)
	}
	defer listener.Close()
	want := int(netip.MustParseAddrPort(listener.Addr().String()).Port())
	if got := s.portsOf([]int{os.Getpid()})[os.Getpid()]; !slices.Contains(got, want) {
		return fmt.Errorf("it gave %v while we listened on %d", got, want)
	}
	return nil
}
