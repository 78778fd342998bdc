package main

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
)

func consentIs(name string, want consent.State) func(model.Snapshot) bool {
	return func(s model.Snapshot) bool { return testrig.Session(s, name).Consent == want }
}

func hasProblem(code string) func(model.Snapshot) bool {
	return func(s model.Snapshot) bool { return slices.Contains(testrig.Codes(s), code) }
}

func TestWatchFollowsEveryKindOfEvidence(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	watch := h.Watch()
	api := h.Agent("api", "src/api")
	watch.Until("a folder that appears", consentIs("api", consent.Off))
	h.AutoArm("src")
	watch.Until("a .pad.toml above the project", consentIs("api", consent.Auto))
	h.Write(".pad/config.toml", "push.auto_arm = false")
	watch.Until("the veto", consentIs("api", consent.Off))
	h.Run("arm", "api")
	watch.Until("the arm", consentIs("api", consent.Armed))
	testrig.Must(t, os.Rename(h.Path(".pad"), h.Path("pad-old")))
	watch.Until("a folder that is moved away", consentIs("api", consent.Auto))
	testrig.Must(t, os.Rename(h.Path("pad-old"), h.Path(".pad")))
	watch.Until("and back", consentIs("api", consent.Armed))
	h.Config("claude_dirs = 1")
	watch.Until("the bad config", hasProblem("bad-config"))
	h.Run("ack", "bad-config", "--for", "50ms")
	h.Kill(api)
	watch.Until("the death, and the end of the ack", func(s model.Snapshot) bool {
		return testrig.Session(s, "api").Owner == consent.Dead && hasProblem("bad-config")(s)
	})
	watch.Signal(syscall.SIGTERM)
	watch.Wait()
	if lines := strings.Split(watch.Output(), "\n"); len(slices.Compact(slices.Clone(lines))) != len(lines) {
		t.Error("a snapshot was printed twice in a row")
	}
}

func TestAFileThatAReapHasSetAsideIsFollowedToItsEnd(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api := h.Agent("api", "api")
	h.Run("arm", "api")
	aside := strings.Replace(h.ArmPath(api.Key()), "/arm-", "/.reap-", 1)
	testrig.Must(t, os.Rename(h.ArmPath(api.Key()), aside))
	watch := h.Watch()
	h.As(api).Start("while-armed", "--", "sh", "-c", monitor)
	pids := awaitStarts(h, 1)
	watch.Until("the arm", consentIs("api", consent.Armed))
	testrig.Must(t, os.Remove(aside))
	watch.Until("its end", consentIs("api", consent.Off))
	h.AwaitGone(pids...)
}

func TestWithoutWatchesTheRescanTakesOver(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "unshare")
	h := testrig.NewHome(t)
	// The limit is per user namespace, so nothing else on the machine feels it.
	const starve = "echo 0 >/proc/sys/user/max_inotify_watches"
	if err := h.Program("unshare", "-Ur", "sh", "-c", starve).Run(); err != nil {
		testrig.Skip(t, "needs user namespaces: "+err.Error())
	}
	watch := testrig.Stream{Process: h.Background(h.Program("unshare", "-Ur", "sh", "-c", starve+" && exec $0 watch", testrig.Binary(t)))}
	watch.Await("\n")
	watch.Until("the problem", hasProblem("watch-failing"))
	h.Agent("api", "api")
	watch.Until("the session", consentIs("api", consent.Off))
}

// monitor records its own pid and a grandchild's, and both ignore SIGTERM.
const monitor = `trap '' TERM; sleep 1000 & echo $$ $! >>"$HOME/pids"; wait`

func awaitStarts(h *testrig.Home, n int) []int {
	h.T.Helper()
	testrig.Until(h.T, "the command to start", func() bool { return len(h.PIDs("pids")) >= 2*n })
	return h.PIDs("pids")[2*n-2:]
}

func TestWhileArmedRunsAMonitorOnlyWhileArmed(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api := h.Agent("api", "api")
	supervisor := h.As(api).Start("while-armed", "--", "sh", "-c", monitor)
	supervisor.Await("not armed; waiting")
	if out := h.As(api).Exits(1, "while-armed", "--", "true"); !strings.Contains(out, "already has a monitor") {
		t.Errorf("a second one said %q", out)
	}
	if h.Exists("pids") {
		t.Fatal("started before the arm")
	}
	h.Run("arm", "api")
	first := awaitStarts(h, 1)
	h.Run("disarm", "api")
	h.AwaitGone(first...)

	h.Run("arm", "api")
	second := awaitStarts(h, 2)
	h.Kill(api)
	if status := supervisor.Wait(); status != 0 || !strings.Contains(supervisor.Output(), "the session has ended") {
		t.Errorf("exit status %d after:\n%s", status, supervisor.Output())
	}
	h.AwaitGone(second...)
}

func TestWhileArmedBacksOffAndPassesOutputThrough(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm(".")
	if out := h.Exits(1, "while-armed", "--", "no-such-program"); !strings.Contains(out, "cannot be run") {
		t.Errorf("said %q", out)
	}
	supervisor := h.Start("while-armed", "sh", "-c", "echo pushed; exit 3")
	supervisor.Await("ended (exit status 3); starting it again in 500ms")
	if n := strings.Count(supervisor.Output(), "pushed\n"); n < 2 {
		t.Errorf("%d runs in:\n%s", n, supervisor.Output())
	}
}

func TestAMonitorNeverOutlivesItsSupervision(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			h.AutoArm(".")
			supervisor := h.Start("while-armed", "--", "sh", "-c", monitor)
			pids := awaitStarts(h, 1)
			supervisor.Signal(sig)
			h.AwaitGone(pids...)
		})
	}
}
