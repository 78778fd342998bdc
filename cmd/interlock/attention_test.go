package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
)

// waitSince has an agent wait for its user, as it has for that long.
func waitSince(t *testing.T, a *standin.Agent, ago time.Duration) {
	t.Helper()
	a.Status, a.WaitingFor, a.StatusAt = "waiting", "permission prompt", time.Now().Add(-ago).UnixMilli()
	testrig.Must(t, a.Register())
}

func TestThoseWhoNeedYouComeFirstAndTheCursorStaysOnItsSession(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api, docs := h.Agent("api", "src/api"), h.Agent("docs", "src/docs")
	etl, web := &chat{Home: h, agent: h.Agent("etl", "src/etl")}, &chat{Home: h, agent: h.Agent("web", "src/web")}
	screen := h.Console(80, 24).See("web").Press("n").See("No session is waiting for you").Press("j").See(`> +docs`)

	web.add(web.path(), stamped(`"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"git push -f"}}]}`))
	waitSince(t, web.agent, 3*time.Hour)
	etl.add(etl.path(), stamped(`"type":"assistant","isApiErrorMessage":true,"message":{"model":"<synthetic>","content":"API Error: 529"}`))
	screen.See("2 need you", `web .*◆ asks Bash 3h`, `etl .*◆ API error`, `(web|etl) .*\n +(web|etl) .*\n +api .*\n> +docs`)
	screen.Press("d").See("disarmed docs")
	if h.Exists(h.ArmPath(api.Key())) || !h.Exists(h.ArmPath(docs.Key())) {
		t.Error("the key went to another session than the cursor's")
	}

	screen.Press("/web", testrig.Enter, "n").See(`> +web`, "web asks to use Bash\\. It has waited for 3h", "│ git push -f")
	screen.Press(testrig.Esc, "n").See(`> +etl`, "etl has stopped on API error 529").Press("n").See(`> +web`)
	screen.Press("/api$", testrig.Enter).See("Nothing matches").Press("5", "n").See(`> +(web|etl)`, "docs")

	setStatus(t, web.agent, "busy")
	screen.See("1 needs you", `docs .*\n. +web .*busy`)
}

func TestTheAgeOfAWaitTicksByItself(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api := h.Agent("api", "src/api")
	screen := h.Console(80, 24).See("api")
	waitSince(t, api, 5*time.Minute-2*time.Second)
	screen.See("◆ waiting 5m")
}

func TestTheBellRingsOnceForEachWaitIfAlertOnAsks(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]int{"": 0, `alert_on = ["problem", "waiting"]`: 2} {
		h := testrig.NewHome(t)
		h.Config("bell = true\n" + setting)
		api := h.Agent("api", "src/api")
		screen := h.Console(80, 24).See("api")
		for i := range 2 {
			waitSince(t, api, time.Duration(i)*time.Minute)
			screen.See("1 needs you")
			h.Agent(fmt.Sprint("other", i), "src/other") // This makes a snapshot with the same wait.
			screen.See(fmt.Sprint("other", i))
			setStatus(t, api, "busy")
			screen.SeeNo("needs you")
		}
		screen.Press("q").Wait()
		screen.AwaitRestored()
		if got := screen.Bells(); got != want {
			t.Errorf("with %q the bell rang %d times, want %d", setting, got, want)
		}
	}
}

func TestAPushableSessionThatNeverAsksIsTheRiskiestRow(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "src/api")
	h.Write("src/web/.git/HEAD", "ref: refs/heads/fix-login\n")
	web := &chat{Home: h, agent: h.Agent("web", "src/web")}
	web.add(web.path(), stamped(`"type":"user","permissionMode":"bypassPermissions","message":{"content":"go"}`)+
		stamped(`"type":"assistant","message":{"model":"claude-opus-5","content":"ok","stop_reason":"end_turn"}`))
	h.Run("ack", "done")
	screen := h.Console(80, 24).See("1 risky", `web +web.* +! idle, never asks .*! open`)
	screen.Press("ss").See(`web .*\n> +api`).Press("k").See("Risky: web can be pushed to", `claude-opus-5 · bypassPermissions\s+mode`)
	screen.Press("a").See(`will run tools without asking you`).Press("n")
	screen.Resize(160, 50).See(`web +claude +web fix-login +idle +a reply +! never asks +! open +✓ alive +opus-5 +(<1|1)m`, `Mode +bypassPermissions, as recorded \S+ ago`)
	screen.Resize(40, 10).See(`web +! never asks`)
}

func TestProblemsTakeOneLineAndEnterListsThem(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "src/api")
	for i := range 12 {
		h.Write(fmt.Sprintf(".claude/sessions/%d.json", 4000000+i), "{")
	}
	screen := h.Console(80, 24).See("12 problems", `^ +! .*and 11 more *\n +SESSION .*\n> +api`)
	screen.Press("k", testrig.Enter).See("PROBLEM", "esc back").Press("/4000011", testrig.Enter, "x").See("11 problems", "silenced: ")
	screen.Press(testrig.Esc, "g", strings.Repeat(" ", 11), "x").See("12 silenced").SeeNo(`\d problem`)
	screen.Press(testrig.Esc).See(`api .*\n. +▸ 12 silenced problems`)
}

func TestCaptureIsOneWordWhereThereIsNothingToCapture(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	statusMentions := func(want bool) {
		t.Helper()
		if status := h.Run("status"); strings.Contains(status, "capture") != want || (!want && strings.Contains(status, "bus")) {
			t.Errorf("the status is\n%s", status)
		}
	}
	statusMentions(false)
	screen := h.Console(80, 24).See(`5 Log *\n─+ capture off ──`).SeeNo("pause capture")
	statusMentions(false)
	screen.Press("p").See(`5 Log *\n Capture ‖ PAUSED, manual hold`, "p resume capture")
	statusMentions(true)
	screen.Press("py").See("capture off")
}

func TestAMessageGoesWhenItIsNoLongerTrue(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ keys, message, undo string }{
		{"!!", "locked down", "lockdown --release"},
		{"ay", "✓ armed api", "disarm api"},
		{"d", "disarmed api", "arm api"},
		{"p", "capture paused", "capture resume"},
		{"U", "There is no lockdown", "lockdown"},
	} {
		t.Run(c.message, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			h.Agent("api", "src/api")
			screen := h.Console(100, 30).See("api").Press(c.keys).See(c.message)
			h.Agent("web", "src/web") // A change of something else leaves it.
			screen.See("web", c.message)
			h.Run(strings.Fields(c.undo)...)
			screen.SeeNo(c.message)
		})
	}
}

func TestAMarkedRowThatTheFilterHidesIsLeftOut(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("src")
	aaa, bbb, ccc := h.Agent("aaa", "src/a"), h.Agent("bbb", "src/b"), h.Agent("ccc", "src/c")
	screen := h.Console(80, 24).See("ccc").Press(" ").See(`> +bbb`, "Actions take what is marked: aaa").SeeNo("Press d")
	screen.Press("/ccc", testrig.Enter).See("1 mark left out", `ccc is armed(?s:.*)Press\s+d\s+to\s+disarm`).Press("d").See("disarmed ccc")
	h.As(aaa).Run("should-arm")
	h.As(ccc).Exits(1, "should-arm")
	screen.Press(testrig.Esc).See("1 marked").Press("d").See("disarmed aaa")
	h.As(bbb).Run("should-arm")
}
