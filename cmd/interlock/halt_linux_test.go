package main

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/guard"
	"interlock/sources/procs"
)

func (g *guarded) awaitHalt(name string, state guard.HaltState) {
	g.t.Helper()
	g.awaitRow(name, fmt.Sprintf("the halt to be %q", state), func(s model.Session) bool { return s.Lives && s.Halt == state })
}

func awaitStopped(t *testing.T, pid int, stopped bool) {
	t.Helper()
	testrig.Until(t, fmt.Sprint("pid ", pid, " to be stopped: ", stopped), func() bool { return procs.System{}.Process(pid).Stopped == stopped })
}

func TestAHaltHoldsAcrossClearAndInASubagent(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		c := g.session("web")
		wantText(g.t, g.Run("halt", "web"), "nothing proves that the halt of web will hold")
		g.awaitHalt("web", guard.Pending)
		before := c.Entry().SessionID
		c.Type("/clear")
		testrig.Until(g.t, "the new conversation", func() bool { return c.Entry().SessionID != before })
		c.Type(g.touch("cleared"))
		c.See("interlock resume")
		g.awaitHeld(c)
		g.awaitHalt("web", guard.Halted)
		g.wantNoMark("cleared")
		wantText(g.t, g.Exits(1, "guard", "uninstall"), "a halt stands (web)")
		g.Run("resume", "web")
		g.awaitMark("cleared")
		c.AwaitStatus("idle")

		c.Type("AGENT:" + g.pause("go") + " %% " + g.touch("subagent"))
		g.paused("go")
		g.Run("halt", "web")
		g.awaitHalt("web", guard.Pending)
		g.Write("go", "")
		g.awaitHeld(c)
		g.wantNoMark("subagent")
		g.Run("resume", "--all")
		g.awaitMark("subagent")
		g.wantUnseen("interlock resume")
		g.wantQuiet()
	})
}

func TestAHaltOutlastsEscAndTheConsoleButNotItsAgent(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	c := g.session("web")
	g.finish(c, "", "heard")
	screen := g.Console(100, 30).See(`web .*○ closed`).Press("h").See(`web .*‖ halted`, "1 halted", "Press h to resume")
	screen.Press("h").See(`Resume web\?`).Press("n").See("Cancelled")
	wantText(t, g.Run("status", "--line"), "1 halted")
	wantText(t, g.Run("status", "--prometheus"), `state="halted"} 1`, `route="peers",state="closed"} 1`)
	screen.Signal(syscall.SIGKILL)

	c.Type(g.touch("escaped"))
	waiting := g.awaitHeld(c)
	c.Press("\x1b")
	g.AwaitGone(waiting)
	c.AwaitStatus("idle")
	g.awaitHalt("web", guard.Halted)
	g.wantQuiet()

	c.Type(g.touch("killed"))
	waiting = g.awaitHeld(c)
	c.Signal(syscall.SIGKILL)
	g.AwaitGone(waiting)
	wantText(t, g.Run("reap"), "removed the halt of web")
	g.wantNoMark("escaped")
	g.wantNoMark("killed")
}

func TestALockdownHaltsEveryGuardedSession(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	named := g.session("named")
	g.Console(100, 30).See("named").Press("H").See("halted named")
	wantText(t, g.Run("lockdown"), "nothing proves that the halt will hold in named")
	later := g.session("later")
	named.Type(g.touch("by-name"))
	later.Type(g.touch("later"))
	later.See("lockdown --release")
	g.awaitHeld(named)
	g.awaitHalt("later", guard.Halted)
	wantText(t, g.Run("lockdown"), "halted later", "tool calls wait for `interlock lockdown --release`")
	wantText(t, g.Exits(1, "resume", "later"), "because of the lockdown")
	g.wantNoMark("later")

	g.Run("lockdown", "--release")
	g.awaitMark("later")
	g.wantNoMark("by-name")
	g.Console(100, 30).See(`named .*◆ held`).Press("g", "h").See(`Resume named\?`).Press("y")
	g.awaitMark("by-name")
}

func TestAFreezeMayOutlastTheToolsTimeOut(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "bypassPermissions")
	g.Write("src/web/.claude/settings.json", fmt.Sprintf(`{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "async": true, "command": %q}]}]}}`,
		g.pauseCommand("hook")))
	c := g.session("web")
	c.Type(fmt.Sprintf(`TOOL:Bash {"timeout": 5000, "command": %q} ;; %s`, g.pauseCommand("go")+"; touch "+g.Path("finished"), g.touch("next")))
	command, hook := g.paused("go"), g.paused("hook")
	wantText(t, g.Run("halt", "--now", "web"), "froze", "time-outs run on")
	awaitStopped(t, command, true)
	awaitStopped(t, hook, false)
	awaitStopped(t, c.PID, false)

	g.Write("go", "")
	g.Write("hook", "")
	g.awaitHeld(c) // The time-out has passed, and the turn has gone on.
	g.wantNoMark("finished")
	g.wantNoMark("next")
	wantText(t, g.Run("resume", "web"), "thawed")
	g.awaitMark("finished")
	g.awaitMark("next")
}

func TestReapThawsWhatAKilledAgentLeftFrozen(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	c := g.session("web")
	// The command that asks for the freeze is itself one of the session's.
	c.Type(fmt.Sprintf(`TOOL:Bash {"run_in_background": true, "command": %q} ;; RUN:until [ -s %s ]; do sleep 0.05; done; interlock halt --now; touch %s`,
		g.pauseCommand("go")+"; touch "+g.Path("finished"), g.Path("go.pid"), g.Path("asked")))
	command := g.paused("go")
	g.awaitMark("asked")
	awaitStopped(t, command, true)
	c.Signal(syscall.SIGKILL)
	g.watch.Until("the frozen orphan", func(s model.Snapshot) bool { return slices.Contains(testrig.Codes(s), model.LeftFrozen.Code) })
	g.Write("go", "")
	wantText(t, g.Run("reap"), "and thawed")
	g.awaitMark("finished")
	g.wantQuiet()
}
