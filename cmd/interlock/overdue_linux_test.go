package main

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
)

// hungProject is a desktop with four sessions that auto_arm arms. The project of
// "stuck" is on a mount that never answers.
func hungProject(t testing.TB) (d *testrig.Desktop, mend func()) {
	d = testrig.NewHome(t).Desktop()
	d.Home = d.Isolated()
	d.AutoArm(".")
	for _, name := range []string{"api", "docs", "web"} {
		d.Agent(name, "src/"+name)
	}
	d.Agent("stuck", "mnt/stuck")
	return d, d.HangMount("mnt")
}

func TestOneHungProjectHoldsUpNoCommand(t *testing.T) {
	t.Parallel()
	d, _ := hungProject(t)
	d.Write("src/web/.claude/commit-approval-token.json", `{"diffHash": "a", "expiresAt": "2999-01-01T00:00:00Z"}`)
	d.Run("disarm", "api")
	d.Run("arm", "api")
	s := d.Status()
	if stuck := testrig.Session(s, "stuck"); stuck.Consent != consent.Undecided || stuck.Armed || !testrig.Session(s, "web").Armed ||
		len(s.Problems) != 1 || s.Problems[0].Session != stuck.ID {
		t.Errorf("got %+v with %+v", stuck, s.Problems)
	}
	wantText(t, d.Exits(1, "hook", "list"), "mnt/stuck/.claude does not answer")
	wantText(t, d.Run("token", "list"), "mnt/stuck/.claude does not answer")
	wantText(t, d.Exits(1, "token", "clear", "mnt/stuck/.claude/commit-approval-token.json"), "does not answer")
	wantText(t, d.Exits(1, "doctor"), "does not answer")
	wantText(t, d.Exits(1, "lockdown"), "disarmed stuck", "disarmed web", "is cleared", "mnt/stuck/.claude may hold tokens")
}

func TestOneHungProjectHoldsUpNoKeyAndNoLock(t *testing.T) {
	t.Parallel()
	d, mend := hungProject(t)
	d.Config("consent.disarm_on_lock = true")
	screen := d.Console(120, 30).See("● OPEN", `api .*● armed`, `stuck .*\? unknown .*✓ alive`)
	screen.Press("d").See(`api .*disarmed`).Press("jj").See("Whether stuck is armed is unknown")
	screen.Press("p").See("PAUSED, manual hold").Press("py").See("● OPEN")
	d.Hint(true)
	screen.See("PAUSED, screen locked", "0 armed", "stuck is disarmed")
	screen.Press("!!").See("LOCKDOWN", "may hold tokens")
	mend()
	screen.SeeNo("problem").Press("q").Wait()
}

func TestAMountThatHangsUnderAnOpenViewIsNoticed(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).Isolated()
	h.AutoArm(".")
	h.Agent("api", "src/api")
	stuck := h.Agent("stuck", "src/stuck")
	watch := h.Watch()
	watch.Until("both", consentIs("stuck", consent.Auto))
	h.In("far")
	h.HangMount("far")
	testrig.Must(t, os.Symlink(h.Path("far/settings"), stuck.Cwd+"/.pad.toml"))
	watch.Until("the doubt", consentIs("stuck", consent.Undecided))
	h.Run("disarm", "api")
	watch.Until("the other session", consentIs("api", consent.Disarmed))
	wantText(t, h.Run("status"), ".pad.toml does not answer") // It ends, though the mount is behind a link.
}

func TestTranscriptsThatHangHideNoSession(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).Isolated()
	c := &chat{Home: h, agent: h.Agent("api", "api")}
	c.add(c.path(), c.tool(saysHealthy))
	h.HangMount(".claude/projects")
	if s := h.Status(); len(s.Sessions) != 1 || len(s.Hooks) != 1 || !s.Hooks[0].Overdue || !slices.Equal(testrig.Codes(s), []string{"evidence-overdue"}) {
		t.Errorf("got %+v", s)
	}
}

func TestATranscriptThatStopsAnsweringIsNoLongerHealthy(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).Isolated()
	stuck, other := &chat{Home: h, agent: h.Agent("stuck", "stuck")}, &chat{Home: h, agent: h.Agent("other", "other")}
	stuck.add(stuck.path(), stuck.tool(saysHealthy))
	watch := h.Watch()
	watch.Until("the verdict", func(s model.Snapshot) bool { return len(s.Hooks) == 1 && s.Hooks[0].Healthy })
	h.In("far")
	h.HangMount("far")
	testrig.Must(t, errors.Join(os.Symlink(h.Path("far/chat"), h.Path("link")), os.Rename(h.Path("link"), h.Path(stuck.path()))))
	other.add(other.path(), other.tool(saysHealthy))
	watch.Until("one unknown and one healthy", func(s model.Snapshot) bool {
		return len(s.Hooks) == 2 && s.Hooks[0].Healthy && s.Hooks[1].Overdue && hasProblem("evidence-overdue")(s)
	})
}

func TestADisarmOnLockThatFailsIsAProblemUntilItHolds(t *testing.T) {
	t.Parallel()
	d := testrig.NewHome(t).Desktop()
	d.Home = d.Isolated()
	d.AutoArm("src")
	d.Agent("api", "src/api")
	d.Config("consent.disarm_on_lock = true")
	makeWritable := d.MakeReadOnly(".pad/sessions")
	k := keep(d)
	k.opens()
	k.Hint(true)
	k.watch.Until("the problem", hasProblem("disarm-owed"))
	k.Hint(false)
	k.opens()
	wantText(t, k.Exits(1, "status", "--check"), "the disarm for the lock has failed", "read-only file system")
	makeWritable()
	k.watch.Until("the disarm", func(s model.Snapshot) bool { return consentIs("api", consent.Disarmed)(s) && len(s.Problems) == 0 })
}

// BenchmarkBesideAHungProject times what must work within 2 s.
// The target is at most 2 s for each.
func BenchmarkBesideAHungProject(b *testing.B) {
	once(b, func() {
		d, _ := hungProject(b)
		d.Config("consent.disarm_on_lock = true")
		report := func(name string, took time.Duration) { b.ReportMetric(took.Seconds()*1000, name+"-ms") }
		command := func(args ...string) {
			began := time.Now()
			d.Try(args...)
			report(args[0], time.Since(began))
		}
		command("disarm", "api")
		command("status")
		screen := d.Console(120, 30)
		report("first-frame", screen.When("stuck .*unknown", func() {}).Sub(screen.Began))
		screen.See("OPEN").Press("/stuck", testrig.Enter)
		report("disarm-on-lock", latency(screen, `(?s)screen locked.*stuck is disarmed`, func() { d.Hint(true) }))
		report("pause-key", latency(screen, "manual hold", func() { screen.Press("dp") }))
		command("lockdown")
	})
}

// A library that looks for programs when it is loaded would hang every hook.
func TestAHungFolderOnPathHoldsUpNoHook(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).Isolated()
	h.AutoArm("src")
	api := h.Agent("api", "src/api")
	h.Write("mnt/bin/tool", "")
	h.HangMount("mnt")
	h.As(api).With("PATH=" + h.Path("mnt/bin")).Run("should-arm")
}
