package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/gate"
)

func (k *kept) files(pattern string) []string {
	found, _ := filepath.Glob(k.Path(pattern))
	return found
}

func (k *kept) staged() []string { return k.files(k.Place().StateDir + "/staging/*/*") }

func TestARecorderLivesOnlyWhileTheGateIsOpen(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	supervisor := k.Start("capture", "run", "--out", "rec", "--", "sh", "-c", `echo >"$0"; `+monitor, "{}")
	for i, stretch := range []struct{ end, begin func() }{
		{func() { k.Hint(true) }, func() { k.Hint(false) }},
		{func() { k.Run("capture", "pause") }, func() { k.Run("capture", "resume") }},
		{func() { k.Hint(true); k.Hint(false) }, func() {}},
		{func() { supervisor.Signal(syscall.SIGSTOP) }, func() { supervisor.Signal(syscall.SIGCONT) }},
		{func() { k.daemon.Signal(syscall.SIGSTOP) }, func() { k.daemon.Signal(syscall.SIGCONT) }},
		{func() { k.daemon.Signal(syscall.SIGKILL) }, func() {}}, // it takes over
		{func() { supervisor.Signal(syscall.SIGKILL) }, func() {}},
	} {
		testrig.Until(t, fmt.Sprint("start ", i+1), func() bool {
			pids := k.PIDs("pids")
			return len(pids) >= 2*(i+1) && testrig.Running(pids[len(pids)-1])
		})
		pids := k.PIDs("pids")
		stretch.end()
		k.AwaitGone(pids...)
		stretch.begin()
	}
	if files, starts := k.files("rec/*.mkv"), len(k.PIDs("pids"))/2; len(files) < starts {
		t.Errorf("%d starts wrote %v", starts, files)
	}
}

func TestRecordersThatCrashOrRunOutsideAreProblems(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	stray := k.Named(k.Tag + "-rec")
	k.Start("capture", "run", "--", k.Path("named/"+k.Tag+"-rec"), "-c", monitor)
	awaitStarts(k.Home, 1)
	if got := k.Status().Capture.NotGated; !slices.Equal(got, []model.Program{{PID: stray.PID, Name: k.Tag + "-rec"}}) {
		t.Errorf("not gated: %v", got)
	}
	k.Start("capture", "run", "--", "false").Await("starting it again in 500ms")
	k.Console(100, 30).See("CANNOT BE PAUSED").Press("2").See("✗ crashing", "● recording")
	if out := k.Run("capture", "pause"); !strings.Contains(out, "CANNOT BE PAUSED") {
		t.Errorf("said %q", out)
	}
	k.Do("--kill-logind")
	k.watch.Until("the fault", hasProblem("recorder-blocked"))
}

func TestCommit(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	elsewhere, err := os.MkdirTemp("/dev/shm", "il")
	testrig.Must(t, err)
	defer os.RemoveAll(elsewhere)
	commit := func(status int, ticket, dst string, srcStays bool, want string) {
		t.Helper()
		out := k.Exits(status, "capture", "commit", ticket, k.Write("src", "new"), dst)
		if k.Exists("src") != srcStays || k.Read(dst) != want {
			t.Errorf("commit to %s said %q; the source exists: %t; the destination holds %q", dst, out, k.Exists("src"), k.Read(dst))
		}
	}
	ticket := k.ticket()
	commit(0, ticket, "a", false, "new")
	commit(0, ticket, elsewhere+"/b", false, "new")
	commit(1, ticket, k.Write("old", "old"), true, "old")
	commit(1, ticket, "no/such/folder", true, "")
	commit(2, ticket+"x", "c", true, "")
	k.Hint(true)
	k.Hint(false)
	commit(2, ticket, "src", true, "new")
	commit(1, ticket, "c", false, "")
	commit(1, ticket, elsewhere+"/c", false, "")
	commit(1, ticket, "old", false, "old")
	if left, _ := os.ReadDir(elsewhere); len(left) != 1 {
		t.Errorf("left %v", left)
	}
	if log := k.Run("log"); !strings.Contains(log, "dead-ticket") || strings.Contains(log, k.Dir) {
		t.Errorf("the log is\n%s", log)
	}
}

func TestNothingCommitsOnceAPauseHasReturned(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	ticket := k.ticket()
	k.In("out")
	var commits []*testrig.Process
	for i := range 8 {
		commits = append(commits, k.Start("capture", "commit", ticket, k.Write(fmt.Sprint("in/", i), ""), fmt.Sprint("out/", i)))
	}
	k.Run("capture", "pause")
	published := k.files("out/*")
	k.Run("capture", "resume")
	for _, p := range commits {
		p.Wait()
	}
	if now := k.files("out/*"); !slices.Equal(now, published) || len(k.files("in/*")) > 0 {
		t.Errorf("published %v, then %v; left %v", published, now, k.files("in/*"))
	}
}

func TestFramesPassTheirStagesAndAreDroppedAcrossALock(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	// Each step hangs while its file exists, and leaves its pid behind.
	step := func(name string) string {
		return fmt.Sprintf(`if [ -e %[1]s ]; then echo secret >"$f"; echo $$ >%[1]s; exec sleep 1000; fi`, name)
	}
	start := func() *testrig.Process {
		return k.Start("capture", "run", "--every", "20ms", "--out", "it's out", "--then", "f={}; "+step("staging"),
			"--then", "tr a-z A-Z <{} >{}.txt", "--", "sh", "-c", `f=$0; echo frame >"$f"; `+step("taking"), "{}")
	}
	hang := func(name string) int {
		k.Write(name, "")
		testrig.Until(t, name+" to hang", func() bool { return len(k.PIDs(name)) == 1 })
		defer os.Remove(k.Path(name))
		return k.PIDs(name)[0]
	}
	supervisor := start()
	for _, name := range []string{"taking", "staging"} {
		published := len(k.files("it's out/*"))
		testrig.Until(t, "a frame", func() bool { return len(k.files("it's out/*")) > published })
		pid := hang(name)
		k.Hint(true)
		k.AwaitGone(pid)
		testrig.Until(t, "staging to be emptied", func() bool { return len(k.staged()) == 0 })
		k.Hint(false)
	}

	pid := hang("staging")
	supervisor.Signal(syscall.SIGKILL)
	k.AwaitGone(pid)
	left := k.staged()
	k.Run("capture", "pause")
	start().Await("manual hold")
	if len(left) != 1 || len(k.staged()) != 0 {
		t.Errorf("a crash left %v, and the next start %v", left, k.staged())
	}
	for _, file := range k.files("it's out/*.png") {
		if k.Read(file) != "frame\n" || k.Read(file+".txt") != "FRAME\n" {
			t.Errorf("%s holds %q and %q", file, k.Read(file), k.Read(file+".txt"))
		}
	}
}

func TestARealLockerStopsARealRecorder(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "i3lock", "ffmpeg", "ffprobe")
	h, _ := testrig.NewHome(t).Xvfb()
	h.Write(".config/interlock/config.toml", `processes = {agents = [], lockers = ["i3lock"], recorders = ["ffmpeg"]}
hooks.managed_settings = "~/none.json"`)
	k := &kept{Desktop: h.Desktop()}
	k.watch = k.Watch()
	k.Start("capture", "run", "--out", "rec", "--", "ffmpeg", "-loglevel", "error", "-stats", "-f", "x11grab", "-i", h.Getenv("DISPLAY"), "{}").Await("frame=")
	if c := k.Status().Capture; len(c.NotGated) > 0 || c.Keeper.Role != model.RoleRecorder {
		t.Errorf("got %+v", c)
	}
	locker := k.Background(k.Program("i3lock", "--nofork"))
	k.closes(gate.Locked, gate.CauseOpinion)
	testrig.Until(t, "a playable recording", func() bool {
		files := k.files("rec/*.mkv")
		return len(files) > 0 && k.Program("ffprobe", files[0]).Run() == nil
	})
	locker.Signal(syscall.SIGKILL)
	testrig.Until(t, "a second recording", func() bool { return len(k.files("rec/*.mkv")) > 1 })
}
