package main

import (
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/statefiles/instance"
)

// consoleWithSilentHost has an armed session here, and one on a host that has stopped answering.
func consoleWithSilentHost(t *testing.T) (*testrig.Home, *testrig.Screen) {
	near, far := nearAndFar(t)
	near.AutoArm("src")
	near.Agent("web", "src/web")
	screen := near.Console(100, 30, "--host", "far").See("2 armed")
	far.Watch().Until("its keeper", func(s model.Snapshot) bool { return s.Capture.Keeper.State == model.KeeperRunning })
	server := instance.LastPID(far.Place().StateDir, "keeper")
	testrig.Must(t, syscall.Kill(server, syscall.SIGSTOP))
	t.Cleanup(func() { _ = syscall.Kill(server, syscall.SIGCONT) })
	return near, screen
}

func wantUnconfirmed(t *testing.T, near *testrig.Home, screen *testrig.Screen) {
	t.Helper()
	if status := screen.Wait(); status != 1 {
		t.Errorf("exit status %d after\n%s", status, screen.Text())
	}
	screen.See(`interlock: disarm: .*far`).AwaitRestored()
	if near.Status().Totals().Armed != 0 {
		t.Error("this machine's session is still armed")
	}
}

func TestQuittingSaysThatASilentHostHasNotConfirmed(t *testing.T) {
	t.Parallel()
	near, screen := consoleWithSilentHost(t)
	wantUnconfirmed(t, near, screen.Press("Dq"))
}

func TestASignalEndsTheWaitForAnActionThatIsStuck(t *testing.T) {
	t.Parallel()
	near, screen := consoleWithSilentHost(t)
	screen.Press("D").See("1 armed").Signal(syscall.SIGTERM)
	wantUnconfirmed(t, near, screen)
}

func TestQuittingRepeatsThatAHostWasNotReached(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	screen := near.Console(100, 30, "--host", "far").See("1 armed")
	far.Cut()
	screen.See("far is unreachable").Press("D").See("far was not reached").Press("q")
	if status := screen.Wait(); status != 1 || !strings.Contains(screen.See("interlock: ").Text(), "far was not reached") {
		t.Errorf("exit status %d after\n%s", status, screen.Text())
	}
}
