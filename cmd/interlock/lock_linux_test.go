package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/gate"
	"interlock/sources/lockers"
	"interlock/sources/procs"
)

// forkingLocker returns at once, as `swaylock -f` does. Its child leaves its pid in
// the file locker, and ends with the status that is written to the FIFO unlock.
const forkingLocker = `rm -f locker unlock; mkfifo unlock; setsid sh -c 'echo $$ >locker; read status <unlock; exit $status' >/dev/null 2>&1 &`

func (k *kept) lockWithFork() (pid int) {
	k.T.Helper()
	k.Run("lock", "--", "sh", "-c", forkingLocker)
	testrig.Until(k.T, "the locker", func() bool { return len(k.PIDs("locker")) == 1 })
	pid = k.PIDs("locker")[0]
	k.T.Cleanup(func() {
		if fifo, err := os.OpenFile(k.Path("unlock"), os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			fifo.Close()
		}
	})
	return pid
}

func TestLockClosesTheGateFirstAndReturnsWithTheLockersOwnProcess(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	supervisor := k.Start("capture", "run", "--", "sh", "-c", `trap 'sleep 0.3; exit' TERM; echo $$ >recorder; while :; do sleep 0.05; done`)
	testrig.Until(t, "the recorder", func() bool { return len(k.PIDs("recorder")) == 1 })
	out := k.Run("lock", "--", "sh", "-c", `interlock capture begin; kill -0 $(cat recorder) 2>/dev/null || echo stopped`)
	wantText(t, out, "screen locked", "stopped")
	k.ticket()
	supervisor.Signal(syscall.SIGTERM)
	supervisor.Wait()

	k.lockWithFork()
	k.Exits(1, "capture", "begin")
	k.Run("capture", "resume")
	k.restart()
	k.staysClosed(0)
	k.Hint(true)
	k.Write("unlock", "0\n")
	k.until("the end of the lock command", func(c model.Capture) bool {
		return !slices.ContainsFunc(c.Sources, func(s gate.Source) bool { return s.ID == gate.SourceLockCommand })
	})
	k.staysClosed(0)
	k.Hint(false)
	k.opens()
}

func TestALockerThatFailsIsAProblemUntilAResumeOrACleanUnlock(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	k.Write("no-shebang", "exit 4\n")
	testrig.Must(t, os.Chmod(k.Path("no-shebang"), 0o700))
	failures := []func(){
		func() { k.Exits(3, "lock", "--", "sh", "-c", "exit 3") },
		func() { k.Exits(139, "lock", "--", "sh", "-c", "kill -SEGV $$") },
		func() { wantText(t, k.Exits(127, "lock", "--", "no-such-locker"), "NOT locked") },
		func() { k.Exits(126, "lock", "--", k.Write("not-executable", "")) },
		func() { k.Exits(4, "lock", "./no-shebang") },
		func() { k.lockWithFork(); k.Write("unlock", "1\n") },
		func() { testrig.Must(t, syscall.Kill(k.lockWithFork(), syscall.SIGTERM)) },
		func() {
			watcher := procs.System{}.Process(k.lockWithFork()).Parent
			testrig.Must(t, syscall.Kill(watcher, syscall.SIGKILL))
		},
	}
	for i, fail := range failures {
		open := k.opens()
		fail()
		k.watch.Until(fmt.Sprint("failure ", i), hasProblem("locker-failed"))
		k.staysClosed(open.Generation)
		if i%2 == 0 {
			k.Run("capture", "resume")
		} else {
			k.Run("lock", "--", "true")
		}
		k.ticket()
	}
}

func TestAFailedLockerIsRememberedWithoutAKeeper(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	hasFailed := func() bool { return slices.Contains(testrig.Codes(d.Status()), "locker-failed") }
	for _, mend := range [][]string{{"capture", "resume"}, {"lock", "--", "true"}} {
		d.Exits(1, "lock", "--", "false")
		if !hasFailed() {
			t.Error("the failure is no problem")
		}
		d.Run(mend...)
		if hasFailed() {
			t.Errorf("%v did not end the problem", mend)
		}
	}
	for range 12 {
		d.Exits(1, "lock", "--", "false")
	}
	if records, _ := os.ReadDir(d.Place().StateDir + "/locks"); len(records) > 8 {
		t.Errorf("%d records have piled up", len(records))
	}
	k := keep(d)
	k.closes(gate.Locked, gate.CauseLockerFailed)
	k.restart()
	k.staysClosed(0)
}

func TestWhateverIsWrongWithInterlockTheScreenGetsLocked(t *testing.T) {
	t.Parallel()
	locks := func(h *testrig.Home, flags ...string) string {
		t.Helper()
		out := h.Exits(7, append(flags, "lock", "--", "sh", "-c", "echo locked; exit 7")...)
		wantText(t, out, "locked")
		return out
	}
	h := testrig.NewHome(t)
	wantText(t, locks(h.With("HOME=")), "HOME is not set")
	locks(h, "--read-only")
	if h.Exists(".local") {
		t.Error("--read-only wrote state")
	}
	h.Config("bell = tru")
	locks(h)

	unwritable := testrig.NewHome(t)
	unwritable.Write(".local", "")
	wantText(t, locks(unwritable), "locking all the same")

	k := openGate(t)
	k.daemon.Signal(syscall.SIGSTOP)
	locks(k.Home)

	hung := testrig.NewHome(t).Isolated()
	hung.In(".local")
	mend := hung.HangMount(".local")
	command := hung.Start("lock", "--", "echo", "locked")
	command.Await("locked\n")
	mend()
}

func TestLockHandsOnDescriptorsAndOutlastsItsCaller(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	// xss-lock delays sleep until the locker has closed the descriptor that it was given.
	sleepLock, lockersEnd, err := os.Pipe()
	testrig.Must(t, err)
	defer sleepLock.Close()
	cmd := k.Command("lock", "--", "sh", "-c", `trap 'exit 0' USR1; echo $$ >locker; echo ready >&3; exec 3>&-; while :; do sleep 0.05; done`)
	cmd.ExtraFiles = []*os.File{lockersEnd}
	command := k.Background(cmd)
	lockersEnd.Close()
	testrig.Must(t, sleepLock.SetReadDeadline(time.Now().Add(testrig.Patience)))
	said, err := io.ReadAll(sleepLock)
	if err != nil || strings.TrimSpace(string(said)) != "ready" {
		t.Fatalf("read %q, %v", said, err)
	}
	locker := k.PIDs("locker")[0]
	command.Signal(syscall.SIGTERM)
	command.Wait()
	k.Exits(1, "capture", "begin")
	testrig.Must(t, syscall.Kill(locker, syscall.SIGUSR1))
	k.opens()
}

func waylandDesktop(t *testing.T, config string) (*testrig.Desktop, *testrig.Compositor) {
	t.Helper()
	h := testrig.NewHome(t)
	h.Config(config)
	d := h.Desktop()
	d.SetType("wayland")
	return d, d.Compositor()
}

func TestHyprlandsLockNotifier(t *testing.T) {
	t.Parallel()
	d, hyprland := waylandDesktop(t, "")
	hyprland.Set(testrig.CompositorLocked, true)
	k := keep(d)
	k.closes(gate.Locked, gate.CauseOpinion)
	k.staysClosed(0)
	hyprland.Set(testrig.CompositorLocked, false)
	k.opens()
	ticket := k.ticket()
	hyprland.Set(testrig.CompositorLocked, true)
	hyprland.Set(testrig.CompositorLocked, false)
	k.Exits(1, "capture", "check", ticket)

	k.opens()
	hyprland.Freeze()
	k.source(gate.SourceHyprland, gate.Timeout)
	k.Hint(true)
	locked := k.closes(gate.Locked, gate.CauseHint)
	k.Hint(false)
	hyprland.Quit()
	k.source(gate.SourceHyprland, gate.Unavailable)
	stop := k.Babble("run/wayland-1", strings.Repeat(private, 50))
	k.source(gate.SourceHyprland, gate.Malformed)
	k.staysClosed(locked.Generation)
	k.checkPrivacy()
	stop()
	k.Compositor()
	k.opens()
}

func TestTheNewerIdleProtocolCountsOnlyInput(t *testing.T) {
	t.Parallel()
	d, compositor := waylandDesktop(t, idleConfig("", "threshold_seconds = 1"))
	k := keep(d)
	for range 2 {
		k.until("activity", func(c model.Capture) bool { return c.Open && c.IdleSource == gate.SourceWayland })
		compositor.Set(testrig.CompositorIdle, true)
		k.closes(gate.IdlePause, "")
		compositor.Set(testrig.CompositorIdle, false)
	}
}

func TestAKeeperThatCannotSeeTheDesktopsProcessesSaysSo(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	blind := func(command string) *testrig.Process {
		return d.Background(d.Program("unshare", "--pid", "--mount", "--fork", "--kill-child", "--mount-proc", testrig.Binary(t), command))
	}
	blind("doctor").Await("cannot be seen from this pid namespace")
	k := &kept{d, blind("daemon"), d.Watch()}
	k.source(gate.SourceLockers, gate.ProcessesHidden)
	k.staysClosed(0)
	wantText(t, k.Run("status"), "cannot see the desktop's processes")
}

func TestUnderHidepidTheLockerSensorSaysThatItCannotSee(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).Login()
	d := h.Desktop()
	h.AsUser(0).Do("mount", "-t", "proc", "-o", "hidepid=2", "proc", "/proc")
	k := &kept{d, d.Start("daemon"), d.Watch()}
	k.source(gate.SourceLockers, gate.ProcessesHidden)
	k.staysClosed(0)
	wantText(t, d.Exits(1, "doctor"), "/proc has hidepid")
}

func TestALockerStartsOnceWheneverItsWatcherIsKilled(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	const runs = 60
	for range runs {
		lock := h.Start("lock", "--", "sh", "-c", "echo >>starts")
		childrenOf := func(pid string) (children []string) {
			lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
			for _, list := range lists {
				children = append(children, strings.Fields(h.Read(list))...)
			}
			return children
		}
		for testrig.Running(lock.PID) { // The worst moment is when the watcher has just forked.
			if watchers := childrenOf(strconv.Itoa(lock.PID)); len(watchers) == 1 && len(childrenOf(watchers[0])) > 0 {
				pid, _ := strconv.Atoi(watchers[0])
				_ = syscall.Kill(pid, syscall.SIGKILL)
				break
			}
		}
		lock.Wait()
	}
	if starts := len(h.Read("starts")); starts != runs {
		t.Errorf("the locker was started %d times in %d runs", starts, runs)
	}
}

func TestAKeeperWithoutTheSystemBusSaysThat(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config("consent.disarm_on_lock = true")
	h.Start("daemon").Await("the system bus cannot be reached")
	out, _ := h.Try("doctor")
	if all := out + h.Run("status"); strings.Contains(all, "desktop session") || strings.Contains(all, "graphical session") {
		t.Errorf("got\n%s", all)
	}
	wantText(t, h.Run("status"), "a lock may pass unseen")
}

func TestTheIdleHintEndsThePauseThatItBeganButNotOnATerminal(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config(idleConfig("", ""))
	k := keep(h.Desktop())
	k.opens()
	k.Call("2", "SetIdleHint", true)
	k.closes(gate.IdlePause, "")
	k.Call("2", "SetIdleHint", false)
	k.opens()

	h.Config("capture.session = \"2\"\n" + idleConfig("", ""))
	k.SetType("tty")
	k.source(gate.SourceIdleHint, gate.Unavailable)
}

func TestOnWaylandOnlyALockersOwnFailureOrASignalIsACrash(t *testing.T) {
	t.Parallel()
	d, _ := waylandDesktop(t, "")
	if !lockers.SeesCrashes() {
		testrig.Skip(t, "needs a kernel that tells how a process ended")
	}
	unused := d.Named(d.Tag + "-locker") // This makes the program of that name.
	unused.Signal(syscall.SIGKILL)
	unused.Wait()
	k := keep(d)
	k.Home.Do("mkfifo", "first", "second")
	for script, crashes := range map[string]bool{
		`(read x <first; exit 7); read x <second`:                     false,
		`(read x <first; exec false); read x <second`:                 false,
		`read x <first; named/* -c 'read x <second; kill -9 $$'; :`:   true,
		`read x <first; read x <second; exit 1`:                       true,
		`read x <first; exec sh -c 'read x <second; kill -ABRT $$'`:   true,
		`(read x <first; read x <second; exit 1) >/dev/null 2>&1 & :`: true,
	} {
		k.Run("capture", "resume")
		open := k.opens()
		locker := k.Background(k.Program(k.Path("named/"+k.Tag+"-locker"), "-c", script))
		for _, name := range []string{"first", "second"} {
			fifo, err := os.OpenFile(k.Path(name), os.O_WRONLY, 0)
			testrig.Must(t, err)
			k.Exits(1, "capture", "begin")
			fmt.Fprintln(fifo)
			fifo.Close()
		}
		locker.Wait()
		if crashes {
			k.closes(gate.Locked, gate.CauseLockerFailed)
			k.staysClosed(open.Generation)
		} else {
			k.until("an unlock after "+script, func(c model.Capture) bool { return c.Open && c.Generation > open.Generation })
		}
	}
}
