package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model/guard"
)

// held starts a call of a halted session, and gives its guard and the file that describes it.
func (c *hooked) held() (p *testrig.Process, record string) {
	c.T.Helper()
	p = c.call()
	return p, c.awaitHeldRecord()
}

func (c *hooked) heldRecords() []string {
	paths, _ := filepath.Glob(c.Place().StateDir + "/held/*")
	return paths
}

func (c *hooked) awaitHeldRecord() string {
	c.T.Helper()
	c.awaitHeld(1)
	var paths []string
	testrig.Until(c.T, "one call to wait", func() bool {
		paths = c.heldRecords()
		row := testrig.Session(c.Status(), c.agent.Name)
		return len(paths) == 1 && strings.HasSuffix(paths[0], string(guard.Unanswered)) && len(row.HeldCalls()) == 1 && row.HeldCalls()[0].ID != ""
	})
	return paths[0]
}

func haltedStandIn(h *testrig.Home) *hooked {
	c := newHooked(h, h.Agent("web", "src/web"))
	c.want("", c.call())
	h.Run("halt", "web")
	return c
}

func TestOfTwoAnswersToOneCallOnlyOneCounts(t *testing.T) {
	t.Parallel()
	c := haltedStandIn(testrig.NewHome(t))
	for range 8 {
		p, _ := c.held()
		step, deny := c.Start("step", "web"), c.Start("deny", "web")
		switch stepped, denied := step.Wait() == 0, deny.Wait() == 0; {
		case stepped == denied:
			t.Fatalf("got %q and %q", step.Output(), deny.Output())
		case stepped:
			c.want("", p)
		default:
			c.want("deny", p)
		}
	}
}

func TestNoCorruptOrLeftOverAnswerLetsACallRun(t *testing.T) {
	t.Parallel()
	c := haltedStandIn(testrig.NewHome(t))
	stepped := func(record string) string { return strings.TrimSuffix(record, "wait") + "step" }
	killed, record := c.held()
	if info, err := os.Stat(record); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	old := c.Read(record)
	testrig.Must(t, syscall.Kill(c.Place().GuardMemory().Read(c.owner()).Waiting[0].PID, syscall.SIGKILL))
	killed.Wait()
	wantText(t, c.Exits(1, "step", "web"), "no call of web waits")
	testrig.Must(t, os.Rename(record, stepped(record)))

	p, record := c.held() // That has removed what was left.
	for _, content := range []string{"", "{", old} {
		c.Write(stepped(record), content)
		testrig.Must(t, os.Remove(record))
		c.awaitHeldRecord()
	}
	c.Run("deny", "web")
	c.want("deny", p)

	c.Write(stepped(record), old)
	c.Run("reap")
	if left := c.heldRecords(); len(left) > 0 {
		t.Errorf("reap has left %v", left)
	}
}

func TestOnAFullDiskACallIsAnsweredOrWaitsAndALimitHolds(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	disk, _ := smallDisk(h)
	h.Config("[limits]\ncalls = 1\n")
	c := newHooked(h, h.Agent("web", "src/web"))
	c.typePrompt()
	c.want("", c.call())
	p, _ := c.held()
	fill := func() {
		if filler, err := os.CreateTemp(disk, ""); err == nil {
			_, _ = filler.Write(make([]byte, 1<<20))
			filler.Close()
		}
	}
	fill()
	wantText(t, h.Exits(1, "allow", "web", "--for", "1h"), "nothing was allowed to web", "no space left")
	h.Try("deny", "web")
	c.want("deny", p)

	fill()
	p = c.call()
	c.awaitHeld(1)
	wantText(t, h.Exits(1, "step", "web"), "still waits, and cannot be answered")
	h.Try("resume", "web")
	c.want("", p)
	fill()
	c.call()
	c.awaitHeld(1)
}

func TestBadAllowancesAndLimitsAreNamed(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("web", "src/web")
	h.Config("[limits]\ncalls = 5\n")
	report, _ := h.Try("doctor")
	wantText(t, report, "limits need the guard")
	wantText(t, h.Run("allow", "web", "--from", "api"), "only the guard honours an allowance")
	wantText(t, h.Run("guard", "install"), "always_allow")
	h.Run("reset", "web")
	for args, says := range map[string]string{
		"allow web": "give --from, --route or --for", "allow web --route pigeon": `"pigeon" is no route`, "allow web --route pad": `"pad" is no route`,
		"allow web --for soon": "invalid duration", "allow web --for -5m": "--for", "allow web --for 0s --from api": "--for", "allow web --from=": "cannot be empty",
		"arm web --for 5m": "interlock allow SESSION --for", "arm web --from api": "interlock allow SESSION --from", "step web --call=": "needs the id",
	} {
		wantText(t, h.Exits(2, strings.Fields(args)...), says)
	}
	if row := testrig.Session(h.Status(), "web"); row.Armed || row.Allowed != nil {
		t.Errorf("got %+v", row)
	}
	for config, says := range map[string]string{
		"[limits]\ncalls = -1": `(key "limits.calls"): it must be`, "[limits]\nminutes = nan": `"limits.minutes"`, "[limits]\nrepeats = 1.5": `"limits.repeats"`,
		"[guard]\nalways_allow = [\"pigeon\"]": `"pigeon" is no route`, "[guard]\nalways_allow = \"team\"": "a list of routes",
	} {
		h.Config(config)
		wantText(t, h.Exits(1, "config"), says)
	}
}

func TestASessionThatBeginsUnderABrokenConfigHasTheLastGoodLimits(t *testing.T) {
	t.Parallel()
	for name, broken := range map[string]string{"garbled": "[limits\n", "negative": "[limits]\ncalls = -1\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			earlier, c := newHooked(h, h.Agent("earlier", "src/a")), newHooked(h, h.Agent("web", "src/web"))
			h.Write(h.Place().ConfigFile(), "\ufeff[limits]\r\ncalls = 1\r\n")
			earlier.typePrompt()
			h.Config(broken)
			c.want("", c.call())
			c.held()
		})
	}
}

func TestHeldCallsAndAllowancesOverSSH(t *testing.T) {
	t.Parallel()
	near, far := testrig.NewHome(t), testrig.NewHome(t)
	near.Serve("far", far)
	near.Config(near.SSHConfig())
	c := haltedStandIn(far)
	screen := near.Console(120, 30, "--host", "far")
	p := c.call()
	screen.See(`far +web .*◆ held`, "This call waits", "│ ls").Press("o").See(`Let this call of far:web`).Press("y")
	c.want("", p)
	p, _ = c.held()
	wantText(t, near.Run("deny", "web", "--host", "far"), "denied")
	c.want("deny", p)
	near.Run("resume", "web", "--host", "far")

	c.add(c.path(), pushedRecord)
	c.want("deny", c.call())
	wantText(t, near.Run("allow", "web", "--route", "peers", "--for", "30m", "--host", "far"), "now takes pushes by peers, for 30m")
	screen.See(`far +web .*◐ peers, 30m`)
	c.want("", c.call())
	screen.Press("d").See("far: disarmed web")
	c.want("deny", c.call())
}

func TestAHostAndAGuardOfTheSecondReleaseStayOnTheSafeSide(t *testing.T) {
	t.Parallel()
	released := testrig.SecondRelease.Binary(t)
	near, far := testrig.NewHome(t), testrig.NewHome(t)
	near.Serve("far", far)
	near.Config(near.SSHConfig())
	c := haltedStandIn(far)
	far.Run("allow", "web", "--route", "peers")
	binary := far.Path(".local/bin/interlock")
	testrig.Must(t, errors.Join(os.Remove(binary), os.Symlink(released, binary)))
	far.Write(".claude/settings.json", strings.ReplaceAll(far.Read(".claude/settings.json"), testrig.Binary(t), released))
	c.add(c.path(), pushedRecord)
	c.agent.Status = "busy"
	testrig.Must(t, c.agent.Register())
	p := c.call()
	c.awaitHeld(1)

	for _, args := range []string{"step web", "deny web", "allow web --for 1h"} {
		wantText(t, near.Exits(1, append(strings.Fields(args), "--host", "far")...), "far runs an older interlock")
		wantText(t, far.Exits(1, strings.Fields(args)...), "an older interlock")
	}
	wantText(t, far.Exits(1, "status", "--check"), "knows no limit and no allowance")
	near.Console(120, 30, "--host", "far").See(`far +web .*◆ held`, "cannot be stepped or denied")
	far.Run("resume", "web")
	c.want("deny", p)
}
