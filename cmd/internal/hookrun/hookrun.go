// Package hookrun runs a hook so that it always leaves a result, and holds the
// shell helper that hooks source. To the agent and to the hook, the wrapper
// shows only by the verdict that it adds when the hook gave none, and it adds
// that only where no agent would act on it.
package hookrun

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"interlock/cmd/internal/child"
	"interlock/model/crash"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/procs"
)

// Shell is the helper.
//
//go:embed helper.sh
var Shell string

// Hook is a hook to run on this process's standard streams.
type Hook struct {
	Argv []string
	Name string
	// Verdicts is where a verdict is added: os.Stdout or os.Stderr.
	Verdicts *os.File
	Machine  procs.Machine
	// AgentSession and AgentPID are what the environment says of the agent, if anything.
	AgentSession string
	AgentPID     int
	// Project is the session's folder, if the environment names it.
	Project string
	// Identify finds the agent by the start of the hook's input. It gives the zero value
	// for an agent that names itself in the environment, and for a run by hand.
	Identify func(input []byte) Runner
	Record   func(verdict.Record) error
}

// Runner is an agent with rules of its own, as it has run this hook.
type Runner struct {
	verdict.EventRules
	// PID is 0 if the agent is not among the hook's ancestors.
	PID      int
	EffectOf func(verdict.Output) verdict.Effect
}

// Run runs the hook and returns its exit status. If a signal ends the hook, the
// same one ends this process.
func (h Hook) Run() int {
	// Catching signals is slow enough to be worth doing meanwhile.
	caught := make(chan (<-chan os.Signal), 1)
	crash.Go(func() { caught <- catchSignals() })
	in := peek(os.Stdin)
	began, runner := time.Now(), h.Identify(in.read.Bytes())
	rec := h.start(in)
	rec.Agent = cmp.Or(runner.PID, rec.Agent)
	recordErr := h.Record(rec)

	stopHeartbeat := h.heartbeat(rec, began, runner.KillsOutright)
	out, status, told, err := h.supervise(in, <-caught)
	stopHeartbeat()
	rec.At, rec.Duration, rec.Ending, rec.Exit = time.Now().UTC(), time.Since(began), verdict.Exited, status.ExitStatus()
	ending := fmt.Sprint("exited ", rec.Exit)
	stdout, stderr := out.tails()
	switch {
	case err != nil:
		stderr = "interlock: " + text.Clean(h.Argv[0]+" cannot be run: "+explain(h.Argv[0], err))
		fmt.Fprintln(os.Stderr, stderr) // A shell would have said something too.
		rec.Exit, ending = 126, "could not be started, and so ended"
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
			rec.Exit = 127
		}
	case status.Signaled():
		told, ending = status.Signal(), "was ended by "+signalName(status.Signal())
		rec.Exit = 128 + int(told)
	}
	if told != 0 { // even if the hook then exits 0: it did not get to finish
		rec.Ending, rec.Signal = verdict.Signalled, signalName(told)
		// The agent's time-out counts from the start of this process, which on a busy machine is well before began.
		// Only Linux tells that to less than a second.
		if started := procs.StartTime(procs.System{}.Process(os.Getpid())); !started.IsZero() && runtime.GOOS == "linux" {
			rec.Duration = max(rec.Duration, rec.At.Sub(started))
		}
	}
	own := out.verdict()
	rec.Line = cmp.Or(own, verdict.Line{Word: verdict.CannotJudge, Reason: "the hook " + ending + " without a verdict", Count: 1})
	if rec.Exit != 0 {
		rec.Fail(strings.Join(h.Argv, " "), stderr)
	} else {
		rec.Complaint, rec.Denied = denial(stdout)
		rec.Succeed(stdout)
	}
	if runner.EffectOf != nil {
		rec.Effect = runner.EffectOf(verdict.Output{Event: rec.Event, Exit: rec.Exit, Stdout: stdout, Stderr: stderr})
		rec.Denied = rec.Denied && rec.Effect.Refuses
	}
	_ = h.Record(rec) // if this fails, the start is left to show as MISSING

	e := audience{
		isAgent: in.event != "", readsStderr: runner.ReadsStderr, expectsJSON: rec.Effect.Known, succeeded: rec.Exit == 0 && told == 0, stdout: stdout,
	}
	if recordErr != nil && e.ignoresStderr() {
		out.add(os.Stderr, "interlock: this run is not recorded: "+text.Clean(recordErr.Error())+"\n")
	}
	line := fmt.Sprintf("[RELAY] VERDICT=%s reason=\"%s\"\n", rec.Line.Word, rec.Line.Reason)
	switch {
	case own.Given():
	case h.Verdicts == os.Stdout && e.toleratesStdout():
		out.add(os.Stdout, line)
	case e.ignoresStderr():
		out.add(os.Stderr, line)
	}
	if in.feed != nil {
		in.feed.handOver() // The hook's children get the rest of the input after we have gone.
	}
	out.handOver()
	if status.Signaled() {
		// The runtime would survive some signals, and dump its stacks on others.
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", status.Signal(), rec.Exit)}, nil)
	}
	return rec.Exit
}

// heartbeat records again and again that the hook still runs, if the agent would kill it
// without warning. The last record then shows whether that was at its time-out.
func (h Hook) heartbeat(rec verdict.Record, began time.Time, needed bool) (stop func()) {
	if !needed {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var beating crash.Group
	beating.Go(func() {
		child.Every(ctx, verdict.Heartbeat, func(now time.Time) {
			rec.At, rec.Duration = now.UTC(), now.Sub(began)
			_ = h.Record(rec)
		})
	})
	return func() {
		cancel()
		beating.Wait()
	}
}

func signalName(sig syscall.Signal) string {
	return cmp.Or(unix.SignalName(sig), fmt.Sprint("signal ", int(sig)))
}

func explain(name string, err error) string {
	if _, statErr := os.Stat(name); statErr == nil && errors.Is(err, fs.ErrNotExist) {
		return "the interpreter on its #! line does not exist"
	}
	return cmp.Or(errors.Unwrap(err), err).Error()
}

func (h Hook) start(in *input) verdict.Record {
	cut := func(s string) string { return text.Cut(s, 128) }
	rec := verdict.Record{
		Run: verdict.Run{
			Topic:  verdict.Topic{Event: cut(cmp.Or(in.event, "(no event)")), Subject: cut(in.subject)},
			Firing: cut(in.firing), At: time.Now().UTC(), Ending: verdict.Running,
		},
		Session: cut(cmp.Or(in.session, h.AgentSession, "(no session)")), Command: verdict.Fingerprint(h.Argv),
		Project: text.Clean(cmp.Or(h.Project, in.dir)),
		Name:    text.Cut(cmp.Or(h.Name, verdict.ShortName(h.Argv)), verdict.NameLimit),
		PID:     os.Getpid(), ProcStart: procs.System{}.Process(os.Getpid()).Start, BootID: h.Machine.BootID, PIDDomain: h.Machine.PIDDomain,
	}
	// Another agent that this one has started inherits its environment, but has its own id.
	if rec.Session == h.AgentSession {
		rec.Agent = h.AgentPID
	}
	return rec
}

func endingSignals() []os.Signal {
	return []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}
}

func catchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 8)
	passed := append(endingSignals(), syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGABRT)
	// One that is ignored, as under nohup, stays so for the hook.
	signal.Notify(signals, slices.DeleteFunc(passed, signal.Ignored)...)
	// Caught, a closed pipe is an error that can be passed on to the hook.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals
}

// supervise runs the hook to its end. told is the signal that asked it to stop.
func (h Hook) supervise(in *input, signals <-chan os.Signal) (out output, status syscall.WaitStatus, told syscall.Signal, err error) {
	stdin, err := in.replay()
	if err != nil {
		return nil, 0, 0, err
	}
	toldToEnd := make(chan struct{})
	out, err = tapOutput(toldToEnd)
	if err != nil {
		return nil, 0, 0, err
	}
	pid, err := spawn(h.Argv, []uintptr{stdin.Fd(), out[0].inlet.Fd(), out[len(out)-1].inlet.Fd()})
	stdin.Close()
	out.run()
	defer out.finish()
	if err != nil {
		return out, 0, 0, err
	}
	var ending atomic.Int32
	var ended atomic.Bool
	crash.Go(func() {
		tell := sync.OnceFunc(func() { close(toldToEnd) })
		for caught := range signals {
			isEnding := slices.Contains(endingSignals(), caught)
			if isEnding {
				tell()
			}
			if sig, _ := caught.(syscall.Signal); !ended.Load() {
				if isEnding {
					ending.Store(int32(sig))
				}
				_ = syscall.Kill(pid, sig)
			}
		}
	})
	_, status, err = child.Wait(pid, 0)
	ended.Store(true)
	return out, status, syscall.Signal(ending.Load()), err
}

// spawn starts argv as a shell would, in our own process group, which is the
// one that the agent signals. os/exec would first fork once more, to test pidfd.
func spawn(argv []string, files []uintptr) (pid int, err error) {
	path, err := exec.LookPath(argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, errors.Unwrap(err)
	}
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: procs.DieWithUs()}
	pid, err = syscall.ForkExec(path, argv, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line
		return syscall.ForkExec("/bin/sh", append([]string{"sh", path}, argv[1:]...), attr)
	}
	return pid, err
}
