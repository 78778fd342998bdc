package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"interlock/model/consent"
	"interlock/model/crash"
	"interlock/sources/procs"
	"interlock/statefiles/runs"
)

// GuardianArg is the first argument that makes this program a guardian. It cannot change,
// because a supervisor from before an upgrade may start the new program.
const GuardianArg = "__guard"

// succeeded is what the guardian reports for exit status 0.
const succeeded = "ok"

// What a guardian is given by its supervisor.
const (
	recordVariable               = "INTERLOCK_GUARDIAN"
	recordFD, beatsFD, verdictFD = 3, 4, 5
)

// Guardian is the guardian's main function. It ends by killing its own group.
func Guardian(argv []string) int {
	var st syscall.Stat_t
	record, given := inheritRecord()
	if len(argv) == 0 || !given || syscall.Getpgrp() != os.Getpid() ||
		syscall.Fstat(verdictFD, &st) != nil || st.Mode&syscall.S_IFMT != syscall.S_IFIFO {
		fmt.Fprintln(os.Stderr, "interlock: "+GuardianArg+" is for interlock's own use")
		return 2
	}
	syscall.CloseOnExec(beatsFD)
	syscall.CloseOnExec(verdictFD)
	TakeName()
	Adopt()
	outcome := runToEnd(argv, record)
	record.End()
	_, _ = syscall.Write(verdictFD, []byte(outcome))
	_ = syscall.Kill(0, syscall.SIGKILL)
	return 1
}

// runToEnd runs the command, ends all that it has started, and says how it ended.
func runToEnd(argv []string, record *runs.Record) (outcome string) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // Our standard error may have died with the supervisor.
	runtime.LockOSThread()                                  // A parent-death signal is sent when this thread ends.
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	deathSignal := lastResort(record.Run, filepath.Base(argv[0]))
	cmd.SysProcAttr = onParentDeath(deathSignal)
	mark(cmd, record)
	if err := cmd.Start(); err != nil {
		return err.Error()
	}
	pid := cmd.Process.Pid
	if cmd.SysProcAttr != nil {
		record.NoteAsked(identity(procs.System{}.Process(pid))) // If we are killed, the kernel sends it that signal.
	}

	exited, empty, alone := make(chan string, 1), make(chan struct{}), make(chan struct{})
	ending := newEnding(record, func() []consent.Process {
		return slices.DeleteFunc(procs.System{}.Descendants(os.Getpid()), func(p consent.Process) bool {
			return record.Run.MayDetach && p.Group != os.Getpid()
		})
	})
	crash.Go(func() { reap(pid, exited, empty) })
	crash.Go(func() {
		defer close(alone)
		awaitSilence()
		ending.hurry(cmd.Process)
	})
	select {
	case outcome = <-exited:
	case <-alone:
		outcome = ErrUnsupervised.Error()
	case sig := <-signals:
		outcome = "signal: " + sig.String()
	}
	if record.Run.MayDetach {
		ending.finish(nil)
	} else {
		ending.finish(empty)
	}
	return outcome
}

// awaitSilence returns when the heartbeats stop. It blocks its thread, which wakes
// sooner than a goroutine in the runtime's poller.
func awaitSilence() {
	for buf := make([]byte, 64); ; {
		ready, err := unix.Poll([]unix.PollFd{{Fd: beatsFD, Events: unix.POLLIN}}, int(silence.Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if ready <= 0 {
			return
		}
		if n, _ := unix.Read(beatsFD, buf); n <= 0 {
			return
		}
	}
}

// reap reports how the command ended, and then when no descendant is left.
func reap(pid int, exited chan<- string, empty chan<- struct{}) {
	defer close(empty)
	for {
		switch got, status, err := Wait(-1, 0); {
		case err != nil:
			return
		case got != pid:
		case status.Signaled():
			exited <- "signal: " + status.Signal().String()
		case status.ExitStatus() != 0:
			exited <- fmt.Sprint("exit status ", status.ExitStatus())
		default:
			exited <- succeeded
		}
	}
}
