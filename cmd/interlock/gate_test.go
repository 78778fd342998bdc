package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/godbus/dbus/v5"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/gate"
)

// kept is a desktop with a daemon on it, and a watch on that.
type kept struct {
	*testrig.Desktop
	daemon *testrig.Process
	watch  testrig.Stream
}

func keep(d *testrig.Desktop) *kept {
	d.T.Helper()
	return &kept{d, d.Start("daemon"), d.Watch()}
}

func openGate(t testing.TB) *kept {
	t.Helper()
	k := keep(testrig.NewHome(t).Desktop())
	k.opens()
	return k
}

func (k *kept) until(what string, ok func(c model.Capture) bool) model.Capture {
	k.T.Helper()
	return k.watch.Until(what, func(s model.Snapshot) bool { return ok(s.Capture) }).Capture
}

func (k *kept) opens() model.Capture {
	k.T.Helper()
	return k.until("an open gate", func(c model.Capture) bool { return c.Open })
}

func (k *kept) closes(b gate.Block, cause gate.Cause) model.Capture {
	k.T.Helper()
	return k.until(fmt.Sprint("the block ", b, " ", cause), func(c model.Capture) bool {
		return c.Keeper.State == model.KeeperRunning && c.Blocked(b) && (cause == "" || c.LockCause == cause)
	})
}

func (k *kept) source(id string, failure gate.Failure) model.Capture {
	k.T.Helper()
	return k.until(fmt.Sprintf("%s to report %q", id, failure), func(c model.Capture) bool {
		return slices.ContainsFunc(c.Sources, func(s gate.Source) bool { return s.ID == id && s.Failure == failure })
	})
}

func (k *kept) ticket() string { k.T.Helper(); return strings.TrimSpace(k.Run("capture", "begin")) }

// staysClosed has the keeper read everything afresh, and checks that the gate has
// not been open for an instant since that generation.
func (k *kept) staysClosed(since uint64) {
	k.T.Helper()
	k.Exits(1, "capture", "begin")
	for _, change := range k.Status().Capture.Transitions {
		if change.Open && change.Generation > since {
			k.T.Fatalf("the gate opened: %+v", change)
		}
	}
}

func (k *kept) restart() {
	k.T.Helper()
	k.daemon.Signal(syscall.SIGKILL)
	k.daemon.Wait()
	k.daemon = k.Start("daemon")
	k.until("the new keeper", func(c model.Capture) bool {
		return c.Keeper.PID == k.daemon.PID && c.Keeper.State == model.KeeperRunning
	})
}

func TestStartAndRestartWhileLocked(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	d.Hint(true)
	k := keep(d)
	first := k.closes(gate.Locked, gate.CauseHint)
	k.staysClosed(0)
	k.restart()
	k.staysClosed(0)
	k.Run("capture", "resume", "--ack-lock")
	k.staysClosed(0)
	d.Hint(false)
	if open := k.opens(); open.Generation <= first.Generation+1 {
		t.Errorf("generation %d follows %d", open.Generation, first.Generation)
	}
}

func TestLockWithoutAHintLatches(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	for _, end := range []func(){
		func() { k.Hint(true); k.Hint(false) },
		func() { k.Call("2", "Unlock") },
		func() {
			locker := k.Named(k.Tag + "-locker")
			k.closes(gate.Locked, gate.CauseOpinion)
			locker.Signal(syscall.SIGKILL)
		},
		func() {
			k.restart()
			k.staysClosed(0)
			k.Run("capture", "resume")
			k.staysClosed(0)
			k.Run("capture", "resume", "--ack-lock")
		},
		func() { k.Do("--end-session", "2"); k.Do("--new-session") },
	} {
		k.Call("2", "Lock")
		k.staysClosed(k.closes(gate.Locked, gate.CauseLatch).Generation)
		end()
		k.opens()
	}
}

func TestUnlockAloneOpensNothing(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	k.Hint(true)
	locked := k.closes(gate.Locked, gate.CauseHint)
	k.Call("2", "Unlock")
	k.staysClosed(locked.Generation)
}

func TestOtherSessionsAndImpostorsAreIgnored(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	ticket := k.ticket()
	k.Call("c1", "Lock")
	k.Call("c1", "SetLockedHint", true)
	k.Run("capture", "check", ticket)

	k.Call("2", "Lock")
	locked := k.closes(gate.Locked, gate.CauseLatch)
	k.Call("c1", "Unlock")
	impostor := k.Bus("DBUS_SYSTEM_BUS_ADDRESS")
	var names []string
	testrig.Must(t, impostor.BusObject().Call("org.freedesktop.DBus.ListNames", 0).Store(&names))
	for _, name := range slices.DeleteFunc(names, func(n string) bool { return n[0] != ':' }) {
		impostor.Send(&dbus.Message{Type: dbus.TypeSignal, Headers: map[dbus.HeaderField]dbus.Variant{
			dbus.FieldPath: dbus.MakeVariant(k.SessionObject("2").Path()), dbus.FieldDestination: dbus.MakeVariant(name),
			dbus.FieldInterface: dbus.MakeVariant(testrig.Logind + ".Session"), dbus.FieldMember: dbus.MakeVariant("Unlock"),
		}}, nil)
	}
	testrig.Must(t, impostor.BusObject().Call("org.freedesktop.DBus.GetId", 0).Err)
	k.staysClosed(locked.Generation)
}

func TestTheSSHSessionIsNeverTheTarget(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	k.Config(`capture.session = "c1"`)
	k.source(gate.SourceLogind, gate.WrongSession)
	k.Config("")
	k.opens()
	k.Do("--close-session", "2")
	k.closes(gate.LockUnknown, gate.CauseClosing)
	k.Do("--end-session", "2")
	k.closes(gate.LockUnknown, gate.CauseNoDesktop)
	k.Run("status", "--check") // nothing wants to capture
	k.Do("--new-session")
	k.opens()
}

func TestLogindOrItsBusFailingClosesTheGate(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		fail, recover string
		code          gate.Failure
	}{
		{"--kill-logind", "--start-logind", gate.Disconnected},
		{"--freeze-logind", "--thaw-logind", gate.Timeout},
		{"--stop-bus", "--start-bus", gate.Disconnected},
		{"--freeze-bus", "--thaw-bus", gate.Timeout},
	} {
		t.Run(tc.fail, func(t *testing.T) {
			t.Parallel()
			k := openGate(t)
			ticket := k.ticket()
			k.Do(tc.fail)
			k.Exits(1, "capture", "check", ticket)
			if c := k.source(gate.SourceLogind, tc.code); c.Open || c.Lock != gate.IsUnknown {
				t.Errorf("got %+v", c)
			}
			k.watch.Until("the problem", hasProblem("gate-source-failing"))
			k.Do(tc.recover)
			k.opens()
			k.Exits(1, "capture", "check", ticket)
		})
	}
}

func TestARestartedLogindForgetsTheLockButWeDoNot(t *testing.T) {
	t.Parallel()
	for _, restart := range []string{"--restart-logind", "--restart-bus"} {
		t.Run(restart, func(t *testing.T) {
			t.Parallel()
			k := openGate(t)
			k.Hint(true)
			locked := k.closes(gate.Locked, gate.CauseHint)
			k.Do(restart)
			k.closes(gate.Locked, gate.CauseLatch)
			k.source(gate.SourceLogind, "")
			k.staysClosed(locked.Generation)
			k.Console(80, 24).See("PAUSED, no unlock was seen").Press("L").See(`Take the screen to be unlocked\?`).Press("y").See("● OPEN")
		})
	}
}

func TestUserSwitchAndSleepClose(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	k.Do("--new-session", "65534")
	k.closes(gate.LockUnknown, gate.CauseInactive)
	k.Call("2", "Activate")
	before := k.opens()

	manager := k.Bus("DBUS_SYSTEM_BUS_ADDRESS").Object(testrig.Logind, "/org/freedesktop/login1")
	k.Do("--delay-sleep")
	testrig.Must(t, manager.Call(testrig.Logind+".Manager.Suspend", 0, false).Err)
	k.closes(gate.LockUnknown, gate.CauseSleeping)
	k.restart()
	k.staysClosed(before.Generation)
	k.Do("--allow-sleep")
	k.opens()
}

func TestNoTicketSurvivesItsKeeper(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	if out := k.Exits(1, "daemon"); !strings.Contains(out, fmt.Sprint("under pid ", k.daemon.PID)) {
		t.Errorf("a second daemon said %q", out)
	}
	ticket := k.ticket()
	k.daemon.Signal(syscall.SIGKILL)
	k.daemon.Wait()
	if out := k.Exits(1, "capture", "begin"); !strings.Contains(out, "nothing watches the screen lock") {
		t.Errorf("said %q", out)
	}
	testrig.Must(t, os.Remove(k.Place().StateDir+"/gate.json")) // so that the same numbers come round again
	k.restart()
	k.opens()
	k.Exits(1, "capture", "check", ticket)
}

func TestAKeeperFrozenAcrossALockAndUnlock(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	ticket := k.ticket()
	k.daemon.Signal(syscall.SIGSTOP)
	locker := k.Named(k.Tag + "-locker") // which leaves no signal to find afterwards
	if out := k.Exits(1, "capture", "check", ticket); !strings.Contains(out, fmt.Sprintf("(pid %d) does not answer", k.daemon.PID)) {
		t.Errorf("said %q", out)
	}
	k.watch.Until("the problem", hasProblem("keeper-silent"))
	locker.Signal(syscall.SIGKILL)
	locker.Wait()
	k.daemon.Signal(syscall.SIGCONT)
	k.Exits(1, "capture", "check", ticket)
	k.opens()
	k.Exits(1, "capture", "check", ticket)
}

func TestCorruptGateStateIsClosedUntilAcknowledged(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	ticket := k.ticket()
	k.Run("capture", "pause")
	before := k.closes(gate.Manual, "")
	k.daemon.Signal(syscall.SIGKILL)
	k.daemon.Wait()
	k.Write(k.Place().StateDir+"/gate.json", `{"version":1,"gener`)
	k.restart()
	k.restart()
	if c := k.closes(gate.LockUnknown, gate.CauseLost); !c.Blocked(gate.Manual) || c.Generation <= before.Generation {
		t.Errorf("got %+v", c)
	}
	k.Run("capture", "resume")
	if out := k.Exits(1, "status", "--check"); !strings.Contains(out, "capture resume --ack-lock") {
		t.Errorf("said %s", out)
	}
	k.staysClosed(0)
	k.daemon.Signal(syscall.SIGTERM)
	k.daemon.Wait()
	k.Run("capture", "resume", "--ack-lock") // which needs no keeper
	k.restart()
	k.opens()
	k.Exits(1, "capture", "check", ticket)
}

func TestConfigReloadsLive(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	ticket := k.ticket()
	k.Config("capture.idle.threshold_seconds = 500")
	k.Run("capture", "check", ticket)
	k.Config("capture.idle.threshold_seconds = 400")
	k.Exits(1, "capture", "check", ticket)
	k.opens()
	k.Config("[capture.idle]\nthreshold_seconds = 0")
	k.closes(gate.BadConfig, "")
	k.Run("capture", "pause", "--for", "50ms")
	k.Config("")
	k.opens()
	testrig.Until(t, "the ended hold to be removed", func() bool { return !k.Exists(k.Place().StateDir + "/holds/manual.json") })
}

func TestTheKeeperDisarmsOnLockAndInALockdown(t *testing.T) {
	t.Parallel()
	k := openGate(t)
	k.AutoArm("src")
	k.Agent("api", "src/api")
	k.Config("consent.disarm_on_lock = true")
	k.ticket()
	k.Hint(true)
	k.watch.Until("the disarm", consentIs("api", "disarmed"))

	k.Run("lockdown")
	k.Agent("late", "src/late")
	k.watch.Until("the newcomer's disarm", consentIs("late", "disarmed"))
	k.Run("lockdown", "--release")
	k.Run("arm", "api") // the lock has had its one disarm
	testrig.Until(t, "the log", func() bool { return strings.Count(k.Run("log"), "keeper  done     disarmed") == 2 })
}

func TestAConsoleKeepsTheGateOnlyWhileNobodyElseDoes(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	d.Console(80, 24, "--read-only").See("PAUSED, nothing watches the screen lock").Press("q").Wait()
	screen := d.Console(80, 24).See("Capture ● OPEN", "no recorder", "lock ✓ logind").Press("2").See(`watcher +console`)
	daemon := d.Start("daemon")
	screen.See(`watcher +daemon`, "● OPEN")
	daemon.Signal(syscall.SIGTERM)
	screen.See(`watcher +console`, "● OPEN")

	screen.Press("p").See("PAUSED, manual hold", `No recorder is attached`, "p resume")
	screen.Press("P").See("PAUSED, privacy hold")
	screen.Press("p").See(`Resume capture\?`).Press("y").See("stays closed: privacy hold")
	screen.Press("P").See(`End the privacy hold\?`).Press("y").See("● OPEN", `history +gen \d+ +‖ closed +\S+ ago: manual`)
	screen.Press("!").See("Press ! again").Press("y").See("Cancelled")
	screen.Press("!!").See("LOCKDOWN").Press("Uy").See("● OPEN")
}

func TestAConsoleLetsGoBeforeItIsSuspended(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "bash")
	h := testrig.NewHome(t)
	testrig.Binary(t)
	screen := h.OnTerminal(h.Program("bash", "--norc", "-i"), 80, 24).Press("interlock\r").See("capture off").Press("2").See("the system bus cannot be reached")
	screen.Press("\x1a").See("Stopped")
	if keeper := h.Status().Capture.Keeper; keeper.State != model.KeeperNone {
		t.Errorf("the keeper is %+v", keeper)
	}
	screen.Press("fg\r").See("the system bus cannot be reached", `watcher +console`).Press("q").See("fg")

	// With no shell to return to, Ctrl-Z must not strand it.
	h.Console(80, 24).See("capture off").Press("\x1a", "2").See(`watcher +console`)
}

func TestAHomeTooLongForASocketAddress(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h = h.With("HOME=" + h.In(strings.Repeat("long", 30)).Cwd)
	h.Start("daemon").Await("the system bus cannot be reached")
	if keeper := h.Status().Capture.Keeper; keeper.State != model.KeeperRunning {
		t.Errorf("the keeper is %+v", keeper)
	}
}
