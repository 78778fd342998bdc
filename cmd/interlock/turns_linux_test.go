package main

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/cmd/testrig/told"
	"interlock/model"
	"interlock/model/activity"
	"interlock/model/guard"
)

// refusingHook is the members of a hook that refuses each call with "forbidden" in it.
const refusingHook = `[{"hooks": [{"type": "command", "command": "if grep -q forbidden; then echo no >&2; exit 2; fi"}]}]`

// realSession is a session of any of the real agents, in src/web.
type realSession struct {
	*guarded
	id     string
	screen *testrig.Screen
	typeIn func(prompt string)
	// shell is what a timeline calls its shell tool.
	shell string
}

func (s realSession) await(what string, ok func(model.Session) bool) model.Session {
	s.t.Helper()
	return s.awaitRow(s.id, what, ok)
}

// finishes types a prompt, and waits for its turn to end in that way.
func (s realSession) finishes(prompt string, state activity.Outcome) model.Session {
	s.t.Helper()
	before := testrig.Session(s.Status(), s.id).Turn
	s.typeIn(prompt)
	return s.await(fmt.Sprint("a turn that is ", state), func(row model.Session) bool {
		return row.Status == "idle" && row.Turn.State == state && row.Turn.StartedAt.After(before.StartedAt)
	})
}

// wantTimeline waits for the timeline to end as want says, in which SHELL is the shell tool
// and ~ the home. interlock's own actions are left out.
func (s realSession) wantTimeline(want string) {
	s.t.Helper()
	want = strings.NewReplacer("SHELL", s.shell, "~", s.Dir).Replace(told.Unindented(want))
	var entries []activity.Entry
	defer func() {
		if s.t.Failed() {
			told.Want(s.t, entries, want)
		}
	}()
	testrig.Until(s.t, "the timeline", func() bool {
		entries, _ = s.Timeline(s.id)
		entries = slices.DeleteFunc(entries, func(e activity.Entry) bool { return e.Kind == activity.ActionEntry && e.By != "" })
		return strings.HasSuffix(told.Words(entries), want)
	})
}

// noting is a command that notes in the file "ran" that it has run, and exits with a status.
func (s realSession) noting(word string, status int) string {
	return fmt.Sprintf("RUN:echo %s >>%s; exit %d", word, s.Path("ran"), status)
}

func (s realSession) worksThroughADay() {
	row := s.finishes(s.noting("one", 0)+" ;; "+s.noting("forbidden", 0), activity.Done)
	if !row.Unseen || row.Turn.Calls != 2 || row.Turn.Tool != "" || row.Turn.EndedAt.Before(row.Turn.StartedAt) || row.NeedsYou() {
		s.t.Errorf("after a finished turn: %+v", row)
	}
	wantText(s.t, s.Run("status", "--line"), "1 done")
	s.wantTimeline(`
		prompt from you
		SHELL echo one >>~/ran; exit 0: ok
		SHELL echo forbidden >>~/ran; exit 0: refused by a hook
		end of the turn: done`)

	s.typeIn(strings.Repeat(s.noting("no", 3)+" ;; ", 3) + s.pause("go"))
	s.paused("go")
	s.await("the failing loop", func(row model.Session) bool {
		return row.Turn.FailuresInARow == 3 && row.Turn.Calls == 4 && row.Turn.Tool != "" && !row.Unseen
	})
	console := s.Console(160, 50, "--read-only").See(`busy <1m, 3 failed +echo \$\$`, "its last 3 calls have failed", `✗ echo no >>`)
	s.screen.Press("\x1b")
	row = s.await("the end by Esc", func(row model.Session) bool { return row.Turn.State == activity.Interrupted && row.Status == "idle" })
	if row.Unseen || row.NeedsYou() {
		s.t.Errorf("after Esc: %+v", row)
	}
	s.wantTimeline(`
		prompt from you
		` + strings.Repeat("SHELL echo no >>~/ran; exit 3: failed\n", 3) + `SHELL ` + s.pauseCommand("go") + `: interrupted
		end stopped by you: interrupted`)
	s.Write("go", "")

	if row := s.finishes(s.noting("two", 0)+" ;; FAIL", activity.Failed); row.Needs != model.NeedAPIError || row.Unseen {
		s.t.Errorf("after an API error: %+v", row)
	}
	console.See(`◆ API error <1m +400 mock failure`, "request itself was rejected", `│ mock failure`)
	s.wantTimeline("SHELL echo two >>~/ran; exit 0: ok\nend stopped by an API error 400: failed")
	if got := strings.Fields(s.Read("ran")); fmt.Sprint(got) != "[one no no no two]" {
		s.t.Errorf("what really ran is %v", got)
	}

	s.typeIn(s.pause("end"))
	s.paused("end")
	row = s.await("the last call", func(row model.Session) bool { return row.Turn.Tool != "" })
	testrig.Until(s.t, "Ctrl+Z to be taken", func() bool { // Gemini CLI first takes it for "undo".
		s.screen.Press("\x1a")
		return testrig.Session(s.Status(), s.id).Needs != ""
	})
	s.await("the suspension", func(row model.Session) bool { return row.Needs == model.NeedSuspended })
	console.See("◆ suspended", "type `fg`").Press("v").See("Timeline of")
	s.screen.Press(testrig.Enter)
	s.await("its return", func(row model.Session) bool { return !row.NeedsYou() })

	// A terminal of Codex would start the daemon again, and take the thread up.
	for _, pid := range []int{row.TerminalPID, row.PID} {
		if pid > 0 {
			testrig.Must(s.t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	s.watch.Until("its death", func(snap model.Snapshot) bool {
		at := slices.IndexFunc(snap.Sessions, func(dead model.Session) bool {
			return dead.Needs == model.NeedDied && dead.AgentSession == row.AgentSession
		})
		if at >= 0 {
			s.id = snap.Sessions[at].ID
		}
		return at >= 0
	})
	s.Write("end", "")
	console.See(`end +stopped by the death of its process`).Press(testrig.Esc).See(`^> .*◆ died <1m +‖ echo \$\$.*✗ dead`).Press("q")
	s.wantTimeline("SHELL " + s.pauseCommand("end") + ": interrupted\nend stopped by the death of its process: interrupted")
	wantText(s.t, s.Run("reap"), "which has died")
	s.watch.Until("no row", func(snap model.Snapshot) bool { return snap.Totals().NeedYou == 0 })
}

// awaitDialog waits for the one row of a session at a dialog, which no action on all sessions touches.
func (g *guarded) awaitDialog(agent, project, asks string) {
	g.t.Helper()
	var row model.Session
	testrig.UntilWithin(g.t, 4*testrig.Patience, "a row for the dialog", func() bool {
		row = testrig.Session(g.Status(), project)
		return row.Starting
	})
	g.awaitRow(row.ID, "the dialog in the live view", func(s model.Session) bool { return s.Needs == model.NeedDialog })
	if row.Agent != agent || !testrig.Running(row.PID) || !strings.Contains(row.WaitingFor, asks) || row.Exposed() {
		g.t.Errorf("got %+v", row)
	}
	wantText(g.t, g.Run("halt", "--all"), "no session is running")
	wantText(g.t, g.Run("disarm", "--all"), "no session is armed")
	wantText(g.t, g.Exits(1, "arm", project), "has not started")
}

func (g *guarded) awaitNoDialog() {
	g.t.Helper()
	g.watch.Until("the session in place of its dialog", func(s model.Snapshot) bool { return len(s.Sessions) == 1 && !s.Sessions[0].Starting })
}

func TestADayOfClaudeCode(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, autoMode)
	g.AsJobs = true
	g.Write("src/web/.claude/settings.json", `{"hooks": {"PreToolUse": `+refusingHook+`}}`)
	c := g.Launch("src/web", "--name", "web")
	c.See(`^❯`)
	realSession{g, g.awaitNew("web").ID, c.Screen, c.Type, "Bash"}.worksThroughADay()
}

func TestADayOfCodex(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodex)
	g.AsJobs = true
	g.Write(".codex/hooks.json", `{"hooks": {"PreToolUse": `+refusingHook+`}}`)
	c := g.Codex("src/web", "--yolo")
	g.awaitDialog("codex", "web", "new hooks")
	c.TrustHooks()
	g.awaitNoDialog()
	realSession{g, g.awaitNew("web").ID, c.Screen, func(prompt string) { c.Type(prompt) }, "Bash"}.worksThroughADay()
}

func TestADayOfGemini(t *testing.T) {
	t.Parallel()
	g := unguarded(t, func(box *testrig.Sandbox) { box.SetUpGemini(`"hooks": {"BeforeTool": ` + refusingHook + `},`) })
	g.AsJobs = true
	g.Run("guard", "install")
	c := g.Gemini("src/web", "--yolo").Ready()
	web := g.awaitRow("web", "the tie", func(s model.Session) bool { return s.Status == "idle" })
	realSession{g, web.ID, c.Screen, func(prompt string) { c.Type(prompt) }, "shell"}.worksThroughADay()
}

func TestEachAgentHasARowAtItsTrustDialog(t *testing.T) {
	t.Parallel()
	t.Run("claude", func(t *testing.T) {
		t.Parallel()
		g := newGuarded(t, autoMode)
		g.Write("src/new/.git/HEAD", "ref: refs/heads/main\n") // The trust in src does not reach into a repository.
		c := g.Launch("src/new")
		g.awaitDialog("claude", "new", "trust its folder")
		g.wantQuiet()
		c.Signal(syscall.SIGKILL)
		g.watch.Until("no row", func(s model.Snapshot) bool { return len(s.Sessions) == 0 })
	})
	t.Run("claude's settings", func(t *testing.T) {
		t.Parallel()
		g := newGuarded(t, autoMode)
		g.Write("src/web/.claude/settings.json", "{")
		g.Launch("src/web")
		g.awaitDialog("claude", "web", "settings that it rejects")
	})
	t.Run("codex", func(t *testing.T) {
		t.Parallel()
		g := unguarded(t, withCodex)
		g.Write("new/.git/HEAD", "ref: refs/heads/main\n")
		c := g.Codex("new")
		g.awaitDialog("codex", "new", "trust its folder")
		c.Choose("Trust this folder", testrig.Enter)
		g.awaitNoDialog()
	})
	t.Run("gemini", func(t *testing.T) {
		t.Parallel()
		g := unguarded(t, withGemini)
		c := g.Gemini("new")
		g.awaitDialog("gemini", "new", "trust its folder")
		c.Await("Do you trust the files").Press(testrig.Enter)
		g.awaitNoDialog()
	})
}

func TestClaudeCodesSubagentsBackgroundCommandsMenusAndRefusalsShow(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	c := g.session("web")
	s := realSession{g, g.awaitNew("web").ID, c.Screen, c.Type, "Bash"}
	c.Type("AGENT:" + s.noting("sub", 1) + " %% " + g.pause("sub"))
	g.paused("sub")
	s.await("the subagent's call", func(row model.Session) bool {
		return row.Turn.Tool == "Bash" && row.Turn.Calls == 3 && row.Turn.FailuresInARow == 1 && !row.Unseen
	})
	g.Write("sub", "")
	s.wantTimeline("prompt from its own work\nend of the turn: done") // The session is idle for a moment before that turn.
	c.AwaitStatus("idle")
	s.await("its end", func(row model.Session) bool { return row.Unseen })
	wantText(t, g.Run("timeline", "web"), "sub:Bash", "echo sub >>", "from its own work")

	row := s.finishes(`TOOL:Bash {"run_in_background": true, "command": "`+g.pauseCommand("back")+`; exit 1"}`, activity.Done)
	wantText(t, g.Run("status"), "done, command runs")
	if !row.Background {
		t.Errorf("got %+v", row)
	}
	s.wantTimeline(": running\nend of the turn: done")
	g.Write("back", "")
	s.wantTimeline("exit 1: failed\nend of the turn: done\nprompt from its own work\nend of the turn: done")

	c.Type("/model")
	s.await("the menu", func(row model.Session) bool { return row.Needs == model.NeedDialog && row.Turn.State == activity.Done })
	c.Press("\x1b")
	c.AwaitStatus("idle")

	c.Type(`TOOL:Monitor {"description": "build", "command": "` + g.pauseCommand("event") + `; echo one; ` + g.pauseCommand("again") + `; echo two; sleep 999"}`)
	g.paused("event")
	c.AwaitStatus("idle")
	g.Write("event", "")
	s.await("the refusal", func(row model.Session) bool { return row.Needs == model.NeedRefused })
	wantText(t, g.Run("log", "web", "--since", "1h"), "monitors, from build")
	s.wantTimeline("push from build: refused by the guard")
	g.Console(80, 24).See("◆ refused push", "a push from build").Press("x").SeeNo("needs you").Press("q")
	g.Write("again", "")
	g.awaitRefusals(string(guard.Monitors), string(guard.Monitors))
	if row := testrig.Session(g.Status(), "web"); row.NeedsYou() {
		t.Errorf("after the same sender's second push: %+v", row)
	}
	c.Post("DO " + g.touch("pushed") + " END")
	s.await("the next sender", func(row model.Session) bool {
		return row.Needs == model.NeedRefused && row.Turn.StoppedBy == activity.ByGuard
	})

	c.Type("WAIT:never ok")
	testrig.Until(t, "the request", func() bool { return g.API.Waits("never") })
	s.await("the end of the need", func(row model.Session) bool { return !row.NeedsYou() && row.Turn.State == activity.Running })
	c.Press("\x1b")
	s.await("Esc before any reply", func(row model.Session) bool { return row.Turn.State == activity.Interrupted })
	s.wantTimeline("prompt from you\nend of the turn: interrupted")
}

func TestCodexsSubagentsBackgroundCommandsAndRefusalsShow(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodex)
	g.Run("guard", "install")
	c := g.Codex("src/web", "--yolo").TrustHooks()
	g.awaitNoDialog()
	s := realSession{g, g.awaitNew("web").ID, c.Screen, func(prompt string) { c.Type(prompt) }, "Bash"}
	c.Type("AGENT:" + s.noting("sub", 1) + " %% " + g.pause("sub"))
	g.paused("sub")
	s.await("the subagent's call", func(row model.Session) bool { return row.Turn.Tool == "Bash" && row.Turn.Calls == 3 && !row.Unseen })
	g.Write("sub", "")
	s.await("its end", func(row model.Session) bool { return row.Unseen })
	wantText(t, g.Run("timeline", s.id), "sub:Bash", "echo sub >>")

	s.finishes(`TOOL:exec_command {"yield_time_ms": 250, "cmd": "`+g.pauseCommand("back")+`; exit 1"}`, activity.Done)
	s.await("the command in the background", func(row model.Session) bool { return row.Background })
	g.Write("back", "")
	s.await("its end", func(row model.Session) bool { return !row.Background })

	g.queue(s.id, g.touch("pushed"))
	s.await("the refusal", func(row model.Session) bool {
		return row.Needs == model.NeedRefused && row.Unseen && row.Status == "idle"
	})
	s.wantTimeline("exit 1: failed\nend of the turn: done\npush from the session's queue: refused by the guard")
}

func TestCodexsCallsShowInCodeMode(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodex)
	script := func(command string) string {
		return fmt.Sprintf("CODE:text(await tools.exec_command({cmd: %q, yield_time_ms: 60000}))", command)
	}
	h := g.In("src/web")
	h.Background(h.Program("/usr/bin/env", "codex", "exec", "--skip-git-repo-check", "--yolo", "-m", "gpt-6-sol",
		strings.Repeat(script("exit 1")+" ;; ", 3)+script(g.pauseCommand("go"))))
	g.paused("go")
	s := realSession{guarded: g, id: g.awaitNew("web").ID, shell: "Bash"}
	s.await("the failing loop", func(row model.Session) bool { return row.Turn.Failing() && row.Turn.Calls == 4 })
	wantText(t, g.Run("timeline", s.id), "Bash    failed", "exit 1")
	g.Write("go", "")
}

func TestGeminisSubagentsBackgroundCommandsAndClearShow(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withGemini)
	g.Run("guard", "install")
	c := g.Gemini("src/web", "--yolo").Ready()
	web := g.awaitRow("web", "the tie", func(s model.Session) bool { return s.Status == "idle" })
	s := realSession{g, web.ID, c.Screen, func(prompt string) { c.Type(prompt) }, "shell"}
	c.Type(`TOOL:invoke_agent {"agent_name": "generalist", "prompt": "` + s.noting("sub", 1) + " %% " + g.pause("sub") + `"}`)
	g.paused("sub")
	s.await("the subagent's call", func(row model.Session) bool { return row.Turn.Tool == "run_shell_command" && row.Turn.Calls == 3 })
	g.Write("sub", "")
	s.await("its end", func(row model.Session) bool { return row.Unseen })
	wantText(t, g.Run("timeline", "web"), "sub:shell", "echo sub >>")

	s.finishes(`TOOL:run_shell_command {"is_background": true, "command": "`+g.pauseCommand("back")+`"}`, activity.Done)
	s.await("the command in the background", func(row model.Session) bool { return row.Background })
	g.Write("back", "")
	s.await("its end", func(row model.Session) bool { return !row.Background })

	c.Type("/clear")
	s.await("the new conversation", func(row model.Session) bool { return row.AgentSession != web.AgentSession && !row.Unseen })
	s.wantTimeline("clear a new conversation begins")

	// The start of another session does not sweep away one that has died.
	c.Type(g.pause("end"))
	g.paused("end")
	testrig.Must(t, syscall.Kill(web.PID, syscall.SIGKILL))
	g.Write("end", "")
	g.Gemini("src/api", "--yolo").Ready()
	g.awaitRow("api", "the other session", func(s model.Session) bool { return s.Status == "idle" })
	if row := testrig.Session(g.Status(), "web"); row.Needs != model.NeedDied {
		t.Errorf("got %+v", row)
	}
}
