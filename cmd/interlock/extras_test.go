package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/sources/procs"
)

func TestTheDemoIsRealAndLeavesNothing(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	mine := h.Agent("mine", "mine")
	h.AutoArm("mine")
	screen := h.As(mine).Console(160, 40, "--demo").
		See("DEMO +◆ 1 needs you", "● OPEN +recording", "> +etl .*◆ held", "Press b to deny it", "api .*claude.*● armed", "db .*codex.*○ closed", "site .*gemini")
	screen.SeeNo("mine").Press("b").See("etl .*halted.*done")
	screen.See("web .*◆ asks Bash") // The play goes on.
	screen.Press("!!").See("LOCKDOWN", "0 armed")

	standIns, err := procs.System{}.Named([]string{"cat", procs.GuardianName})
	testrig.Must(t, err)
	var pids []int
	var home string
	for _, p := range standIns {
		if p.Parent == screen.PID {
			pids = append(pids, p.PID)
		}
	}
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", screen.PID))
	for _, fd := range descriptors {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", screen.PID, fd.Name()))
		if before, _, ok := strings.Cut(target, "/.local/state"); ok {
			home = before
		}
	}
	screen.Signal(syscall.SIGHUP)
	screen.Wait()
	h.AwaitGone(pids...)
	if len(pids) < 4 || home == "" || h.Exists(home) || h.Exists(".local") || h.Exists(".pad") {
		t.Errorf("%d processes in %q", len(pids), home)
	}
}

func TestDoctorGivesTheMendForEachFault(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	check := func(status int, wants ...string) {
		t.Helper()
		out := d.Exits(status, "doctor")
		for _, want := range wants {
			if !strings.Contains(out, want) {
				t.Errorf("want %q in\n%s", want, out)
			}
		}
	}
	check(0, "reads unlocked", "no known locker", "none runs just now")
	if d.Exists(".local") {
		t.Error("the doctor wrote something")
	}
	testrig.Must(t, os.Chmod(d.Write("bin/"+d.Tag+"-locker", ""), 0o700))
	d.Home = d.With("PATH=" + d.Path("bin") + ":" + d.Getenv("PATH"))
	check(0, "-locker by its process")

	testrig.Must(t, os.Chmod(d.Write(".pad/sessions/notes", ""), 0o644))
	d.Write(".claude/settings.json", "{")
	d.Config("go_there = [\"no-such-way\"]\non_attention = [\"no-such-program\"]\nconsent.disarm_on_lock = true\n" + idleConfig("", ""))
	check(1, "chmod -R go=", "settings.json", "no-such-program", "go_there runs no-such-way", "no source can tell", "systemctl --user enable")
	d.Config("bel = true")
	d.Do("--freeze-logind")
	check(1, `(key "bel")`, "it cannot be read: timeout")
}

func TestMetricsPassPromtool(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "promtool")
	h := testrig.NewHome(t)
	h.Write(".claude/settings.json", `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"a","statusMessage":"a\"} 1\nb\\"}]}]}}`)
	h.AutoArm("a")
	api := h.Agent("api", "a")
	hook := h.As(api).Command("hook", "run", "--name", "x\"} 1\ny\\", "--", "false")
	hook.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":%q,"hook_event_name":"Stop"}`, api.SessionID))
	h.Background(hook).Wait()
	h.Config(`remote.ssh = ["false"]`)
	metrics := h.Run("status", "--prometheus", "--host", "far")
	for _, want := range []string{`consent="auto"} 1`, `interlock_host_up{host="far"} 0`, `hook="x\"} 1 y\\",event="Stop",verdict="FAILED"} 1`} {
		if !strings.Contains(metrics, want) {
			t.Errorf("want %s in\n%s", want, metrics)
		}
	}
	promtool := h.Program("promtool", "check", "metrics")
	promtool.Stdin = strings.NewReader(metrics)
	if out, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("%v: %s\n%s", err, out, metrics)
	}
}

func TestEachNewProblemAlertsOnce(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Config(`bell = true` + "\n" + `on_attention = ["sh", "-c", 'printf "%s %s\n" "$INTERLOCK_CODE" "$0" >>"$HOME/alerts"', "{}"]`)
	h.Start("daemon").Await("the system bus cannot be reached")
	screen := h.Console(80, 24).See("No agent sessions")
	alerts := func(n int) {
		t.Helper()
		testrig.Until(t, fmt.Sprint(n, " alerts"), func() bool { return strings.Count(h.Read("alerts"), "\n") >= n })
	}
	bells := func() int { return screen.Bells() }
	for i, name := range []string{"$(touch pwned)", "web"} {
		a := h.Agent(name, "a")
		h.As(a).Run("arm")
		h.Kill(a)
		alerts(i + 1)
		testrig.Until(t, "the bell", func() bool { return bells() == i+1 })
	}
	if got := h.Read("alerts"); strings.Count(got, "stale-file ") != 2 || !strings.Contains(got, ": $(touch pwned): it still looks armed") || h.Exists("pwned") {
		t.Errorf("the alerts are\n%s", got)
	}
}

func TestEveryListInTheJSONIsThere(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Start("daemon").Await("the system bus cannot be reached")
	watch := h.Watch()
	watch.Until("the keeper", func(s model.Snapshot) bool { return s.Capture.Keeper.State == model.KeeperRunning })
	if out := watch.Output() + h.Run("status", "--json"); strings.Contains(out, "null") {
		t.Error(out)
	}
}
