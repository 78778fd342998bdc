package main

// These tests run the code for macOS on Linux. None of them shows that it works on a Mac.

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"howett.net/plist"

	"interlock/cmd/testrig"
	"interlock/cmd/testrig/xnu"
	"interlock/model"
	"interlock/model/gate"
	"interlock/model/guard"
)

func TestAsMacOSEachAgentsCommandsAreFrozenListedAndEnded(t *testing.T) {
	t.Parallel()
	testrig.AsMacOS(t)
	for name, start := range map[string]func(*testing.T) (*guarded, func(string)){
		"claude": func(t *testing.T) (*guarded, func(string)) {
			g := newGuarded(t, "bypassPermissions")
			g.Write("src/web/.claude/settings.json", fmt.Sprintf(`{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "async": true, "command": %q}]}]}}`, g.pauseCommand("hook")))
			return g, g.session("web").Type
		},
		"codex": func(t *testing.T) (*guarded, func(string)) {
			g, c, _ := guardedCodex(t, "--yolo")
			return g, func(prompt string) { c.Type(prompt) }
		},
		"gemini": func(t *testing.T) (*guarded, func(string)) {
			g := unguarded(t, withGemini)
			g.Run("guard", "install")
			g.Home = g.With("PWD=/elsewhere")
			c := g.Gemini("src/web", "--yolo").Ready()
			return g, func(prompt string) { c.Type(prompt) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			testrig.WithOwnPIDs(t, func(t *testing.T) {
				testrig.AsMacOS(t)
				g, say := start(t)
				web := g.awaitNew("web")
				// The server shows its marks and its port. The loop, like the shell that waits, shows none.
				g.Write("src/web/serve.js", `require("net").createServer().listen(3000, () => require("fs").writeFileSync("../../server.pid", process.pid + "\n"))`)
				say("RUN:node serve.js >/dev/null 2>&1 & wait & " + g.pauseCommand("go"))
				command, server := g.paused("go"), g.paused("server")
				awaitListed(g.Home, server, web.Name+" command :3000 running")
				wantText(t, g.Run("halt", "--now", web.ID), "froze")
				awaitStopped(t, command, true)
				awaitStopped(t, server, true)
				if name == "claude" {
					wantRunning(t, g.paused("hook"))
				}
				g.Run("resume", web.ID)
				awaitStopped(t, command, false)
				g.Run("kill", web.ID)
				g.AwaitGone(command, server)
			})
		})
	}
}

func TestAsMacOSAWithheldEnvironmentIsUnknownAndAShownOneIsALeftover(t *testing.T) {
	testrig.AsMacOS(t)
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		testrig.AsMacOS(t)
		g := newGuarded(t, "bypassPermissions")
		c := g.session("web")
		g.finish(c, `RUN:nohup node -e 'setInterval(() => {}, 1000)' >/dev/null 2>&1 & echo $! >`+g.Path("shown.pid"), "one")
		shown := g.paused("shown")
		awaitListed(g.Home, shown, "web detached running")
		g.finish(c, "RUN:nohup sleep 1000 >/dev/null 2>&1 & echo $! >"+g.Path("withheld.pid"), "two")
		withheld := fmt.Sprintf("sleep (pid %d)", g.paused("withheld"))
		wantText(t, g.Exits(1, "halt", "--now", "web"), "NOT ALL FROZEN", "macOS does not show who has started", withheld)
		g.Run("resume", "web")
		g.Run("kill", "web")
		awaitListed(g.Home, shown, "web leftover running")
		wantText(t, g.Run("ps"), "processes may be missing", withheld)
		wantText(t, g.Run("reap", "--processes"), "processes may be missing")
		g.AwaitGone(shown)
		wantRunning(t, g.paused("withheld"))
	})
}

func TestAsMacOSAMonitorIsARouteAndWhatAProbeFailsOnIsUnknown(t *testing.T) {
	t.Parallel()
	testrig.AsMacOS(t)
	g := newGuarded(t, "bypassPermissions")
	g.Run("guard", "uninstall")
	c := g.session("web")
	wantMonitors := func(h *testrig.Home, want guard.RouteState, problem bool) {
		t.Helper()
		if s := h.Status(); routeOf(testrig.Session(s, "web"), guard.Monitors).State != want || slices.Contains(testrig.Codes(s), "probe-failed") != problem {
			t.Errorf("got %+v, want monitors %q", s, want)
		}
	}
	wantMonitors(g.Home, "", false)
	faulty := g.With("XNU_FAULT=" + string(xnu.OtherSizes))
	wantMonitors(faulty, guard.Unknown, true)
	wantText(t, faulty.Exits(1, "doctor"), "descriptors: wrong: it did not name", "arguments: right")
	wantText(t, g.With("XNU_FAULT="+string(xnu.Denies)).Exits(1, "halt", "--now", "web"), "NOT ALL FROZEN", "wrong answer")
	g.Run("resume", "web")

	g.finish(c, `TOOL:Monitor {"description": "log", "timeout_ms": 600000, "command": "`+g.pauseCommand("monitor")+`"}`, "started")
	g.paused("monitor")
	wantMonitors(g.Home, guard.Open, false)
}

func TestAsMacOSCodexsThreadsAreListedOrSaidToBeUnknown(t *testing.T) {
	t.Parallel()
	testrig.AsMacOS(t)
	g := unguarded(t, withCodex)
	g.Codex("src/web").Ready()
	if web := g.awaitNew("web"); web.Agent != "codex" || testrig.Session(g.Status(), web.ID).Detached {
		t.Errorf("got %+v", web)
	}
	wantText(t, g.With("XNU_FAULT="+string(xnu.HidesLocks)).Exits(1, "status", "--check"), "the threads of Codex are not listed", "cannot tell which threads are live")
}

func TestAsMacOSWatchingOpensNoSecret(t *testing.T) {
	t.Parallel()
	testrig.AsMacOS(t)
	testrig.Need(t, "strace")
	h := testrig.NewHome(t)
	for _, path := range []string{".codex/auth.json", ".claude/sessions/1.secret.key", "Documents/letter"} {
		h.Write(path, "secret")
	}
	watch := testrig.Stream{Process: h.Background(h.Program("strace", "-f", "-qq", "-o", "trace", "-e", "trace=/^open,inotify_add_watch", testrig.Binary(t), "watch"))}
	watch.Await("\n")
	h.Agent("web", "src/web")
	h.Run("arm", "web")
	watch.Until("the arm", func(s model.Snapshot) bool { return testrig.Session(s, "web").Armed })
	trace := h.Read("trace")
	for _, unwanted := range []string{"auth.json", ".key", "Documents", "inotify"} {
		if strings.Contains(trace, unwanted) || !strings.Contains(trace, ".pad/sessions") {
			t.Errorf("the trace has %s:\n%s", unwanted, trace)
		}
	}
}

func TestAsMacOSTheGateFollowsIORegOnceThatHasFollowedALock(t *testing.T) {
	t.Parallel()
	testrig.AsMacOS(t)
	ioreg, us := testrig.NewIOReg(t), os.Getuid()
	locked, unlocked := testrig.MacConsole(true, testrig.MacLogin{UID: us, InFront: true, Locked: true}), testrig.MacConsole(false, testrig.MacLogin{UID: us, InFront: true})
	ioreg.Says("console", unlocked)
	ioreg.Says("idle", testrig.HIDSystem("1"))
	h := testrig.NewHome(t)
	h = h.With("PATH=" + ioreg.Dir + ":" + h.Getenv("PATH"))
	h.Config("[consent]\ndisarm_on_lock = true\n[capture.idle]\nenabled = true\nactivitywatch_url = ''\n")
	h.Agent("web", "src/web")
	h.Run("arm", "web")
	wantText(t, h.Exits(1, "doctor"), "Lock the screen once", "launchctl bootstrap", "hid-idle can tell", "ports: right")
	wantText(t, h.With("XDG_CONFIG_HOME="+h.Path("none")).Run("config"), "/Library/Application Support/ClaudeCode/managed-settings.json")

	k := keep(&testrig.Desktop{Home: h})
	k.closes(gate.LockUnknown, gate.CauseUnproven)
	wantText(t, h.Run("status"), "a lock may pass unseen")
	ioreg.Says("console", locked)
	k.closes(gate.Locked, gate.CauseHint)
	testrig.Until(t, "the disarm", func() bool { return !testrig.Session(h.Status(), "web").Armed })
	ioreg.Says("console", unlocked)
	k.opens()
	k.restart()
	k.opens()

	// No poll need come between the lock and the commit.
	ticket := k.ticket()
	ioreg.Says("console", locked)
	h.Exits(1, "capture", "commit", ticket, h.Write("frame", "x"), h.Path("published"))
	k.closes(gate.Locked, gate.CauseHint)
	for answer, cause := range map[string]gate.Cause{
		"hang": gate.CauseFailing, unlocked[:200]: gate.CauseFailing,
		testrig.MacConsole(false, testrig.MacLogin{UID: us}, testrig.MacLogin{UID: us + 501, InFront: true}): gate.CauseInactive,
	} {
		ioreg.Says("console", unlocked)
		k.opens()
		ioreg.Says("console", answer)
		k.closes(gate.LockUnknown, cause)
	}
	ioreg.Says("console", unlocked)
	ioreg.Says("idle", testrig.HIDSystem("900000000000"))
	k.until("the idle pause", func(c model.Capture) bool { return c.Blocked(gate.IdlePause) })
}

func TestOnAMacMakeInstallWritesALaunchAgent(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "make")
	h := testrig.NewHome(t)
	for _, file := range []string{"Makefile", "cmd/interlock/packaging/interlock.plist"} {
		h.Write("tree/"+file, h.Read(testrig.Root()+"/"+file))
	}
	for _, file := range []string{"interlock", "share/interlock.1.gz", "share/completion.bash", "share/completion.zsh", "share/completion.fish"} {
		h.Write("tree/bin/"+file, "new")
	}
	const installed = "Library/LaunchAgents/interlock.plist"
	run := func(target string) {
		h.Do("make", "-C", "tree", "-o", "share", target, "RACE=", "SYSTEM=Darwin", "PREFIX="+h.Path("R&D <tools>"))
	}
	run("install")
	var agent struct {
		ProgramArguments []string
		RunAtLoad        bool
	}
	_, err := plist.Unmarshal([]byte(h.Read(installed)), &agent)
	if err != nil || !slices.Equal(agent.ProgramArguments, []string{h.Path("R&D <tools>/bin/interlock"), "daemon"}) || !agent.RunAtLoad || h.Exists("R&D <tools>/share/systemd") {
		t.Errorf("got %+v and %v", agent, err)
	}
	if run("uninstall"); h.Exists(installed) {
		t.Error("it is still there")
	}
}
