package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/gate"
	"interlock/sources/procs"
)

// escapes starts three processes that each leave the process group in another way,
// and adds their pids to the file pids.
const escapes = `stay='echo $$ >>pids; exec sleep 1000'
(setsid sh -c "$stay" &)
env -i setsid sh -c "trap '' TERM; $stay" &
exec timeout 1h sh -c "$stay"`

func awaitEscapes(h *testrig.Home, starts int) []int {
	h.T.Helper()
	testrig.Until(h.T, fmt.Sprint("start ", starts), func() bool { return len(h.PIDs("pids")) >= 3*starts })
	return h.PIDs("pids")
}

func guardianOf(t *testing.T, supervisor *testrig.Process) int {
	t.Helper()
	for _, p := range (procs.System{}).Descendants(supervisor.PID) {
		if strings.HasPrefix(p.Name, "interlock-g") {
			return p.PID
		}
	}
	t.Fatal("there is no guardian")
	return 0
}

// killBoth stops the two first, so that neither can clear up after the other.
func killBoth(t *testing.T, h *testrig.Home, supervisor *testrig.Process) {
	t.Helper()
	guardian := guardianOf(t, supervisor)
	supervisor.Signal(syscall.SIGSTOP)
	testrig.Must(t, syscall.Kill(guardian, syscall.SIGKILL))
	supervisor.Signal(syscall.SIGKILL)
	h.AwaitGone(guardian, supervisor.PID)
}

func TestNoDescendantOfARecorderOutlivesACloseOrItsSupervision(t *testing.T) {
	t.Parallel()
	k := keep(testrig.NewHome(t).Isolated().Desktop())
	supervisor := k.Start("capture", "run", "--", "sh", "-c", escapes)
	for i, end := range []func(){
		func() { k.Hint(true); k.Hint(false) },
		func() { testrig.Must(t, syscall.Kill(guardianOf(t, supervisor), syscall.SIGKILL)) },
		func() {
			testrig.Must(t, syscall.Kill(guardianOf(t, supervisor), syscall.SIGSTOP))
			k.Run("capture", "pause")
			k.Run("capture", "resume")
		},
	} {
		pids := awaitEscapes(k.Home, i+1)
		end()
		awaitEscapes(k.Home, i+2)
		if slices.ContainsFunc(pids, testrig.Running) {
			t.Fatalf("step %d: a second recorder started beside one of %v", i, pids)
		}
	}
	killBoth(t, k.Home, supervisor)
	k.AwaitGone(k.PIDs("pids")...)
}

func TestTheNextKeeperOrPauseEndsWhatIsLeft(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Isolated().Desktop()
	other := d.Background(d.With("INTERLOCK_RUN=another").Program("sleep", "1000"))
	for i, next := range []func(){
		func() { d.Run("capture", "pause"); d.Run("capture", "resume") },
		func() { d.Start("daemon") },
	} {
		supervisor := d.Start("capture", "run", "--", "sh", "-c", escapes)
		pids := awaitEscapes(d.Home, i+1)
		killBoth(t, d.Home, supervisor)
		if !slices.ContainsFunc(pids, testrig.Running) {
			t.Fatal("nothing was left")
		}
		next()
		d.AwaitGone(pids...)
	}
	testrig.Until(t, "the records to go", func() bool {
		records, _ := os.ReadDir(d.Place().StateDir + "/runs")
		return len(records) == 0
	})
	if !testrig.Running(other.PID) {
		t.Error("a process of another run was ended")
	}
}

func TestNoDescendantOfAMonitorOutlivesADisarm(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).Isolated()
	session := h.As(h.Agent("api", "."))
	session.Run("arm")
	supervisor := session.Start("while-armed", "--", "sh", "-c", escapes)
	pids := awaitEscapes(h, 1)
	session.Run("disarm")
	h.AwaitGone(pids...)

	session.Run("arm")
	pids = awaitEscapes(h, 2)
	killBoth(t, h, supervisor)
	session.Run("disarm")
	h.AwaitGone(pids...)
}

func TestStopSignalAndGrace(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	for _, bad := range [][]string{{"--stop-signal", "STOP"}, {"--stop-signal", "nope"}, {"--grace", "0s"}, {"--grace", "-1s"}, {"--grace", "soon"}} {
		wantText(t, k.Exits(2, slices.Concat([]string{"capture", "run"}, bad, []string{"--", "true"})...), bad[0])
	}
	const slow = `trap '' TERM; trap 'sleep 1.5; echo whole >>"$0"; exit' INT; echo begun >"$0"; while :; do sleep 0.05; done`
	k.Start("capture", "run", "--out", "patient", "--stop-signal", "int", "--grace", "30s", "--", "sh", "-c", slow, "{}")
	k.Start("capture", "run", "--out", "hasty", "--", "sh", "-c", slow, "{}")
	k.Start("capture", "run", "--", "sh", "-c", `trap '' TERM; exec sleep 1000 4>its-own.mkv`)
	testrig.Until(t, "three recordings", func() bool { return len(k.files("*/*.mkv")) == 2 && k.Exists("its-own.mkv") })
	k.Run("capture", "pause")
	testrig.Until(t, "the whole file", func() bool { return k.Read(k.files("patient/*")[0]) == "begun\nwhole\n" })
	problems := k.watch.Until("two problems", func(s model.Snapshot) bool { return len(s.Problems) == 2 }).Problems
	wantText(t, fmt.Sprint(problems), k.files("hasty/*")[0]+" may be incomplete", k.Path("its-own.mkv")+" may be incomplete")

	testrig.Must(t, os.Remove(k.Path("its-own.mkv")))
	left := k.watch.Until("one problem", func(s model.Snapshot) bool { return len(s.Problems) == 1 }).Problems[0]
	k.Run("ack", left.ID)
	k.Run("status", "--check")
}

func TestAKnownRecorderGetsItsOwnSignalOnceAndItsWrapperWaits(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	k.Named("wl-screenrec")
	k.Write("recorder", `trap 'echo INT >>log; stop=1' INT; trap 'echo TERM >>log' TERM; echo up >>log
until [ "$stop" ]; do sleep 0.05; done; sleep 1.5; echo finished >>log`)
	k.Start("capture", "run", "--", "sh", "-c", `trap : TERM; timeout 1h named/wl-screenrec recorder; echo renamed >>log`)
	testrig.Until(t, "the recorder", func() bool { return k.Exists("log") })
	k.Run("capture", "pause")
	testrig.Until(t, "its end", func() bool { return strings.Contains(k.Read("log"), "renamed") })
	if log := k.Read("log"); log != "up\nINT\nfinished\nrenamed\n" {
		t.Errorf("the log is %q", log)
	}
}

func TestTheMachineSleepsOnlyOnceTheRecorderHasEnded(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	manager := k.Bus("DBUS_SYSTEM_BUS_ADDRESS").Object(testrig.Logind, "/org/freedesktop/login1")
	inhibitors := func() string { return fmt.Sprint(manager.Call(testrig.Logind+".Manager.ListInhibitors", 0).Body) }
	// logind refuses a caller whose pid it cannot see. That is said, and stops no recording.
	k.Start("capture", "run", "--", "sh", "-c", monitor).Await("logind will not delay sleep")
	awaitStarts(k.Home, 1)
	const recorder = `trap 'echo >asked; until [ -e finish ]; do sleep 0.05; done; exit' TERM; echo >up; sleep 1000 & wait`
	k.Background(k.BesideLogind(testrig.Binary(t), "capture", "run", "--grace", "30s", "--", "sh", "-c", recorder)).Await("capture is open")
	testrig.Until(t, "the recorder", func() bool { return k.Exists("up") })
	wantText(t, inhibitors(), "sleep interlock", "delay")

	testrig.Must(t, manager.Call(testrig.Logind+".Manager.Suspend", 0, false).Err)
	testrig.Until(t, "its signal", func() bool { return k.Exists("asked") })
	k.closes(gate.LockUnknown, gate.CauseSleeping)
	wantText(t, inhibitors(), "interlock")
	k.Run("capture", "pause")
	k.Write("finish", "")
	testrig.Until(t, "the inhibitor to go", func() bool { return !strings.Contains(inhibitors(), "interlock") })
}

func TestAKeeperWithAnotherEnvironmentIsAProblem(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	isolation := d.Read(".config/interlock/config.toml")
	d.Start("daemon").Await("capture is open")
	d.Write("same/interlock/config.toml", isolation)
	d.With("XDG_CONFIG_HOME="+d.Path("same")).Run("status", "--check")

	file := d.Write("shell/interlock/config.toml", isolation+"consent.disarm_on_lock = true\n")
	shell := d.With("XDG_CONFIG_HOME="+d.Path("shell"), "CLAUDE_CONFIG_DIR="+d.Path("profile"))
	wantText(t, shell.Exits(1, "status", "--check"), "ignores the settings in "+file, "does not look in "+d.Path("profile"))
	wantText(t, shell.Exits(1, "doctor"), "ignores the settings in")
	shell.Start("capture", "run", "--", "sleep", "1000").Await("ignores the settings in")

	d.Config(fmt.Sprintf("claude_dirs = [%q]", d.Path("profile")))
	d.With("CLAUDE_CONFIG_DIR="+d.Path("profile")).Run("status", "--check")
}

func TestTheKeeperOutlastsItsStateFolder(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	k.Start("capture", "run", "--", "sh", "-c", monitor)
	k.Start("capture", "run", "--every", "20ms", "--out", "shots", "--", "touch", "{}")
	before := k.until("two recorders", func(c model.Capture) bool { return len(c.Recorders) == 2 })
	awaitStarts(k.Home, 1)
	state := k.Place().StateDir
	testrig.Must(t, os.Rename(state, k.Path("removed")))
	testrig.Must(t, os.RemoveAll(k.Path("removed")))

	if now := k.Status().Capture; now.Keeper != before.Keeper || len(now.Recorders) != 2 || now.Generation < before.Generation {
		t.Errorf("the gate was %+v, and is %+v", before, now)
	}
	wantText(t, k.Exits(1, "daemon"), "a daemon already keeps the gate")
	frames := len(k.files("shots/*"))
	testrig.Until(t, "the files and more frames", func() bool {
		return k.Exists(state+"/gate.json") && k.Exists(state+"/run/keeper.sock") && len(k.files("shots/*")) > frames+1
	})
	k.Run("capture", "pause")
	k.AwaitGone(k.PIDs("pids")...)
}
