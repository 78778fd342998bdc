package main

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/gate"
)

func TestXScreenSaverIsSeenHoweverItLocks(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "xss-lock", "loginctl")
	s := onX(t, "none", "320x240", "")
	daemon := s.startXScreenSaver()
	checkFrames := s.takeFrames()
	checkFrames()
	out, _ := s.Try("doctor")
	wantText(t, out, "xscreensaver by its events")

	lock := func() { s.Home.Do("xscreensaver-command", "-lock") }
	for _, way := range []func(){
		lock,
		func() { s.Run("lock", "--", "xscreensaver-command", "-lock") },
		func() { s.Call("2", "Lock"); lock() }, // as its own listener on logind does
		func() {
			s.spawn("xss-lock", "--session=2", "--", "xscreensaver-command", "-lock")
			testrig.Until(t, "xss-lock to lock", func() bool {
				s.Call("2", "Lock") // It may not be listening yet.
				return !s.Status().Capture.Latched
			})
		},
	} {
		way()
		s.awaitLockScreen()
		s.staysClosed(s.closes(gate.Locked, gate.CauseOpinion).Generation)
		s.unlock()
		checkFrames()
	}

	lock()
	locked := s.closes(gate.Locked, gate.CauseOpinion)
	daemon.Signal(syscall.SIGKILL)
	s.until("the memory of the lock", func(c model.Capture) bool { return c.Latched })
	s.staysClosed(locked.Generation)
	s.Run("capture", "resume", "--ack-lock")
	s.opens()
}

func TestAnXServerThatFailsBlocksOnlyIfThereIsAnXScreenSaver(t *testing.T) {
	t.Parallel()
	s := onX(t, "none", "320x240", idleConfig("", ""))
	s.source(gate.SourceX11, "")
	s.server.Signal(syscall.SIGSTOP)
	s.source(gate.SourceX11, gate.Timeout)
	s.source(gate.SourceXScreenSaver, gate.Timeout)
	s.ticket()
	s.server.Signal(syscall.SIGCONT)

	s.startXScreenSaver()
	s.opens()
	s.Write("no-cookie", "")
	wantText(t, s.With("XAUTHORITY="+s.Path("no-cookie")).Exits(1, "doctor"), "xscreensaver runs, but its X server cannot be read: permission-denied")
	s.server.Signal(syscall.SIGSTOP)
	s.source(gate.SourceXScreenSaver, gate.Timeout)
	s.Exits(1, "capture", "begin")
	s.Hint(true)
	s.closes(gate.Locked, gate.CauseHint)
	s.Hint(false)
	unknown := s.closes(gate.LockUnknown, gate.CauseFailing)
	s.server.Signal(syscall.SIGKILL)
	s.source(gate.SourceXScreenSaver, gate.Unavailable)
	s.watch.Until("the fault", hasProblem("gate-source-failing"))
	s.staysClosed(unknown.Generation)
}

func TestSlockIsSeenWhenItRunsAsNobody(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "slock")
	s := onX(t, "slock", "320x240", "")
	// Debian's build stays the user, and has file capabilities that a container may refuse.
	installed, err := exec.LookPath("slock")
	testrig.Must(t, err)
	s.Home.Do("cp", installed, "slock")
	s.Home.Do("chmod", "a+rX", ".", "slock", ".Xauthority")
	checkFrames := s.takeFrames()
	checkFrames()
	s.Background(s.AsUser(testrig.Nobody).Program(s.Path("slock")))
	s.awaitLockScreen()
	s.staysClosed(s.closes(gate.Locked, gate.CauseOpinion).Generation)
	s.unlock()
	checkFrames()
}

func TestNoFrameOfFFmpegShowsALockThatInterlockBegan(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "i3lock", "xsecurelock")
	s := onX(t, "none", "320x240", "")
	s.record(s.recipe("ffmpeg")...)
	for i, locker := range [][]string{{"i3lock", "-c", "0000ff"}, {"xsecurelock"}} {
		r := s.awaitRecording(i + 1)
		stop := time.Now()
		command := s.Start(append([]string{"lock", "--"}, locker...)...)
		s.awaitLockScreen()
		if video := r.playsUntil(stop, "ffmpeg"); video.LockedFrames > 0 {
			t.Errorf("under %s: %+v", locker[0], video)
		}
		s.staysClosed(s.closes(gate.Locked, gate.CauseOpinion).Generation)
		s.unlock()
		if status := command.Wait(); status != 0 {
			t.Errorf("%s gave %d: %s", locker[0], status, command.Output())
		}
	}
	s.opens()
}

// This one is not parallel, because the encoder needs the processors.
func TestFFmpegFinishesItsFileAt4KEvenUnderAWrapper(t *testing.T) {
	s := onX(t, "none", "3840x2160", "")
	s.record("timeout", "1h", "ffmpeg", "-loglevel", "error", "-f", "x11grab", "-framerate", "5", "-i", ":0", "{}")
	r := s.awaitRecording(1)
	stop := time.Now()
	s.Hint(true)
	r.playsUntil(stop, "ffmpeg")
}

func TestTheRecipesSurviveAKilledRecorder(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "wf-recorder")
	for program, s := range map[string]screen{"ffmpeg": onX(t, "none", "320x240", ""), "wf-recorder": onSway(t, "")} {
		s.Start(append([]string{"capture", "run", "--stop-signal", "KILL", "--out", "rec", "--"}, s.recipe(program)...)...)
		r := s.awaitRecording(1)
		stop := time.Now()
		s.Run("capture", "pause")
		r.playsUntil(stop, program)
	}
}

func TestSwayIdleLocksThroughInterlockAndWfRecorderKeepsItsFile(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "wf-recorder", "swayidle")
	s := onSway(t, "")
	s.record("wf-recorder", "-D", "-f", "{}") // Unlike the recipe, this leaves 0 bytes unless it is stopped as it needs.
	r := s.awaitRecording(1)
	stop := time.Now()
	swayidle := s.spawn("swayidle", "-w", "timeout", "1", "interlock lock -- swaylock -f -c 0000ff; echo returned $?")
	swayidle.Await("returned 0")
	swayidle.Signal(syscall.SIGTERM)
	s.awaitLockScreen()
	if video := r.playsUntil(stop, "wf-recorder"); video.LockedFrames > 0 {
		t.Errorf("got %+v", video)
	}
	s.staysClosed(s.closes(gate.Locked, gate.CauseOpinion).Generation)
	s.unlock()

	r = s.awaitRecording(2)
	stop = time.Now()
	s.Home.Do("swaylock", "-f", "-c", "0000ff")
	r.playsUntil(stop, "wf-recorder")
}

func TestOnWaylandACrashedLockerIsNoUnlock(t *testing.T) {
	t.Parallel()
	s := onSway(t, "")
	if out, _ := s.Try("doctor"); strings.Contains(out, "this kernel cannot tell") {
		testrig.Skip(t, "needs a kernel that tells how a process ended")
	}
	checkFrames := s.takeFrames()
	checkFrames()
	lock := func() *testrig.Process {
		swaylock := s.spawn("swaylock", "-c", "0000ff")
		s.awaitLockScreen()
		s.closes(gate.Locked, gate.CauseOpinion)
		return swaylock
	}
	lock()
	s.unlock()
	checkFrames()

	for _, mend := range []func(){
		func() { lock(); s.unlock() },
		func() { wantText(t, s.Run("capture", "resume"), "failed locker") },
		func() {
			s.Console(100, 30).See("the locker failed").Press("p").See("Resume capture").Press("y").See("● OPEN")
		},
	} {
		swaylock := lock()
		locked := s.Status().Capture
		swaylock.Signal(syscall.SIGKILL)
		s.closes(gate.Locked, gate.CauseLockerFailed)
		s.watch.Until("the problem", hasProblem("locker-failed"))
		s.staysClosed(locked.Generation)
		if !s.LooksGreen() { // Newer versions of sway stay locked, and take a new locker.
			mend = func() { lock(); s.unlock() }
		}
		mend()
		checkFrames()
	}
}

func TestDoctorsAdviceWorksOnAKernelThatCannotTellACrash(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "strace")
	h, _ := testrig.NewHome(t).Login().GreenSway()
	h.ConfigWithLocker("swaylock", "")
	d := h.Desktop()
	d.SetType("wayland")
	onOldKernel := func(command string) *testrig.Process {
		return d.Background(d.Program("strace", "-fo", "/dev/null", "-e", "trace=ioctl", "-e", "inject=ioctl:error=ENOTTY", testrig.Binary(t), command))
	}
	onOldKernel("doctor").Await("Lock with `interlock lock -- swaylock`")
	s := screen{kept: &kept{d, onOldKernel("daemon"), d.Watch()}}
	crash := func(argv ...string) {
		s.opens()
		s.spawn(argv...)
		s.closes(gate.Locked, gate.CauseOpinion)
		testrig.Until(t, "both of swaylock's processes", func() bool { return len(s.pidsOf("swaylock")) == 2 })
		for _, pid := range s.pidsOf("swaylock") {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	crash("swaylock")
	s.opens()
	crash(testrig.Binary(t), "lock", "--", "swaylock")
	s.closes(gate.Locked, gate.CauseLockerFailed)
}

func TestIdleNeedsNoHelperProgram(t *testing.T) {
	t.Parallel()
	config := idleConfig("", "threshold_seconds = 2")
	for source, s := range map[string]screen{gate.SourceX11: onX(t, "none", "320x240", config), gate.SourceWayland: onSway(t, config)} {
		input := []string{"wtype", "-s", "100", "-k", "Shift_L"}
		if source == gate.SourceX11 {
			input = []string{"xdotool", "key", "shift"}
			s.Home = s.With("PATH=" + s.Dir) // Only the keeper that is started next lacks xprintidle.
			s.restart()
		}
		for range 2 {
			s.until("an idle pause by "+source, func(c model.Capture) bool { return c.Blocked(gate.IdlePause) && c.IdleSource == source })
			s.until("the user's return", func(c model.Capture) bool {
				s.Home.Do(input[0], input[1:]...)
				return c.Open
			})
		}
		s.closes(gate.IdlePause, "")
		s.restart() // A new timer has seen no input, and that must not count as the user's return.
		s.staysClosed(0)
		s.server.Signal(syscall.SIGSTOP)
		s.source(source, gate.Timeout)
		s.server.Signal(syscall.SIGKILL)
		s.until("the loss of "+source, func(c model.Capture) bool { return c.Idle == gate.IdleUnknown })
		s.staysClosed(0)
	}
}
