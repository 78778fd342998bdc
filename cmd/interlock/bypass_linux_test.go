package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/activity"
	"interlock/model/guard"
)

func (g *guarded) script(path, body string) string {
	g.t.Helper()
	path = g.Write(path, "#!/bin/sh\n"+body+"\n")
	testrig.Must(g.t, os.Chmod(path, 0o755))
	return path
}

// installSwallowed installs a guard whose tool hook never reaches interlock while the file "swallow" exists.
func (g *guarded) installSwallowed(settings string) {
	g.t.Helper()
	g.Run("guard", "install")
	binary := testrig.Binary(g.t)
	wrapper := g.script("wrapper", fmt.Sprintf(`[ "$4" = tool ] && [ -e %s ] && exit 0; exec %s "$@"`, g.Path("swallow"), binary))
	g.Write(settings, strings.ReplaceAll(g.Read(settings), binary, wrapper))
}

func (g *guarded) awaitProblems(codes ...string) (problems []model.Problem) {
	g.t.Helper()
	return g.watch.Until(fmt.Sprint("the problems ", codes), func(s model.Snapshot) bool {
		return slices.Equal(slices.Sorted(slices.Values(testrig.Codes(s))), codes)
	}).Problems
}

// wantNoAlarm requires that no snapshot so far has doubted the guard or a halt.
func (g *guarded) wantNoAlarm() {
	g.t.Helper()
	g.wantQuiet()
	for line := range strings.Lines(g.watch.Output()) {
		if strings.Contains(line, "guard-broken") || strings.Contains(line, "halt-unenforced") || strings.Contains(line, "has missed a call") {
			g.t.Fatalf("a false alarm: %s", line)
		}
	}
}

// wantBypassNoticed halts a session whose guard is swallowed, and has it run a command.
func (g *guarded) wantBypassNoticed(id string, say func(prompt string), run func(command string) string) {
	g.t.Helper()
	g.Write("swallow", "")
	g.Run("halt", id)
	say(run(g.pauseCommand("go")))
	g.paused("go")
	g.awaitProblems("guard-broken", "halt-unenforced") // The command still runs.
	g.Write("go", "")
	row := g.awaitRow(id, "the turn's end", func(s model.Session) bool { return s.Status == "idle" && s.Turn.State == activity.Done })
	if row.Guard != guard.Broken || row.Halt != guard.Pending || row.GuardInstallable {
		g.t.Errorf("got %+v", row)
	}
	for _, route := range row.Routes() {
		if route.Guardable() && route.State != guard.Open {
			g.t.Errorf("got the route %+v", route)
		}
	}
	for _, command := range []string{"guard status", "doctor", "halt " + id, "lockdown"} {
		wantText(g.t, g.Exits(1, strings.Fields(command)...), "bypassed")
	}
	wantText(g.t, g.Exits(1, "status", "--check"), "not halted")
	g.Run("lockdown", "--release")

	testrig.Must(g.t, os.Remove(g.Path("swallow")))
	say(run("touch " + g.Path("held")))
	g.awaitWaitingGuard(row)
	g.awaitHalt(id, guard.Halted)
	g.awaitProblems()
	g.wantNoMark("held")
}

func plainly(command string) string { return "RUN:" + command }

func inCodeMode(command string) string {
	return fmt.Sprintf("CODE:text(await tools.exec_command({cmd: %q, yield_time_ms: 60000}))", command)
}

func withCodeMode(box *testrig.Sandbox) {
	withCodex(box)
	box.Write(".codex/config.toml", strings.Replace(box.Read(".codex/config.toml"), "[features]", "[features]\ncode_mode = true", 1))
}

func TestAHookThatIsTurnedOffByUnknownMeansIsNoticedInClaudeCode(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"after it was heard", "from the start"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			g := newGuarded(t, autoMode)
			prefix := g.script("prefix", fmt.Sprintf(`case $1 in *" guard hook "*) [ -e %s ] && exit 0;; esac; exec bash -c "$1"`, g.Path("swallow")))
			g.Home = g.With("CLAUDE_CODE_SHELL_PREFIX=" + prefix)
			c := g.session("web")
			if when == "after it was heard" {
				g.finish(c, "", "heard")
			}
			g.wantBypassNoticed("web", c.Type, plainly)
		})
	}
}

func TestABypassIsNoticedInCodex(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(string) string{"plainly": plainly, "in code mode": inCodeMode} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := unguarded(t, withCodeMode)
			g.installSwallowed(".codex/hooks.json")
			c := g.Codex("src/web", "--yolo").TrustHooks()
			web := g.awaitNew("web")
			g.turn(c, web.ID, "heard")
			g.wantBypassNoticed(web.ID, func(prompt string) { c.Type(prompt) }, run)
		})
	}
}

func TestABypassIsNoticedInGeminiCLI(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withGemini)
	g.installSwallowed(".gemini/settings.json")
	c := g.Gemini("src/web", "--yolo").Ready()
	g.awaitStatus("web", "idle")
	g.wantBypassNoticed("web", func(prompt string) { c.Type(prompt) }, plainly)
}

func TestTextForAnOpenShellBreaksACodexHalt(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodeMode)
	g.Run("guard", "install")
	c := g.Codex("src/web", "--yolo").TrustHooks()
	web := g.awaitNew("web")
	c.Type(`TOOL:exec_command {"cmd": "bash", "tty": true, "yield_time_ms": 300}`)
	var shell string
	testrig.Until(t, "the shell's number", func() bool {
		_, rest, found := strings.Cut(g.Do("sh", "-c", "cat .codex/sessions/*/*/*/* || true"), "Process running with session ID ")
		shell, _, _ = strings.Cut(rest, `\n`)
		return found
	})
	g.awaitStatus(web.ID, "idle")
	steps := map[string]string{
		"plain":  `TOOL:write_stdin {"session_id": %s, "chars": %q, "yield_time_ms": 300}`,
		"script": `CODE:text(await tools.write_stdin({session_id: %s, chars: %q, yield_time_ms: 300}))`,
	}
	for mark, step := range steps {
		wantText(t, g.Run("halt", web.ID), "a shell that is already open")
		c.Type(fmt.Sprintf(step, shell, "") + " ;; WAIT:poll-" + mark + " " + fmt.Sprintf(step, shell, "touch "+g.Path(mark)+"\n"))
		testrig.UntilWithin(t, 2*testrig.Patience, "the poll", func() bool { return g.API.Waits("poll-" + mark) })
		g.wantQuiet()
		g.API.Release("poll-" + mark)
		g.awaitMark(mark)
		wantText(t, g.awaitProblems("halt-unenforced")[0].Message, "has run since the halt began")
		wantText(t, g.Exits(1, "halt", web.ID), "NOT HALTED")
		g.awaitStatus(web.ID, "idle")

		c.Type(g.touch("held-" + mark))
		g.awaitWaitingGuard(web)
		g.awaitProblems()
		g.Run("resume", web.ID)
		g.awaitMark("held-" + mark)
		g.awaitStatus(web.ID, "idle")
	}
}

func TestOrdinaryWorkInClaudeCodeRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	g.Run("guard", "uninstall")
	g.Write("src/web/.claude/settings.json", `{"permissions": {"deny": ["Read(./secret)", "Bash(rm *)", "WebFetch"]}}`)
	g.Write("src/web/secret", "")
	c := g.session("web")
	g.finish(c, "", "unguarded")
	g.Run("guard", "install")
	for i := 0; testrig.Session(g.Status(), "web").Guard != guard.On; i++ {
		g.finish(c, "", fmt.Sprint("taking-up-", i))
	}
	invalid := `TOOL:Nope {} ;; TOOL:Bash {"x": 1} ;; TOOL:WebFetch {"url": "http://localhost", "prompt": "x"} ;; ` +
		`TOOL:Read {"file_path": "` + g.Path("src/web/secret") + `"} ;; TOOL:Edit {"file_path": "/none", "old_string": "a", "new_string": "b"}`
	g.finish(c, invalid+" ;; RUN:rm x ;; RUN:false ;; RUN:sleep 2 ++ RUN:true ++ RUN:true ;; AGENT:RUN:true %% "+g.touch("subagent"), "mixed")
	g.awaitMark("subagent")
	c.AwaitStatus("idle")

	// None of this runs a tool, so it leaves a halt whole.
	g.Run("halt", "web")
	c.Type(invalid + " ;; WAIT:invalid ok")
	testrig.Until(t, "the invalid calls", func() bool { return g.API.Waits("invalid") })
	g.API.Release("invalid")
	g.awaitHalt("web", guard.Halted)
	c.Send("!").Send("sleep 2; touch " + g.Path("escape")).See("escape").Press(testrig.Enter)
	g.awaitMark("escape")
	c.AwaitStatus("idle")

	// A second process works on the conversation, and a third on a copy of it.
	first := c.Entry().SessionID
	g.PrintOnce("web", "RUN:sleep 2 ;; "+g.touch("resumed"), "--resume", first)
	g.wantQuiet()
	g.Run("resume", "web")
	fork := g.session("web", "--resume", first, "--fork-session", "--name", "fork")
	g.Run("halt", "fork")
	g.wantQuiet()
	g.Run("resume", "fork")
	g.finish(fork, "", "forked")

	for i, command := range []string{"/branch", "/clear", "/resume " + first} {
		before := c.Entry().SessionID
		c.Type(command)
		testrig.Until(t, command, func() bool { return c.Entry().SessionID != before })
		g.wantQuiet()
		g.finish(c, "", fmt.Sprint("after-", i))
	}

	// The guard's record goes missing, and then an older guard runs.
	testrig.Must(t, os.RemoveAll(g.Place().StateDir))
	g.wantQuiet()
	g.finish(c, "", "recorded")
	g.Write(".claude/settings.json", strings.ReplaceAll(g.Read(".claude/settings.json"), testrig.Binary(t), testrig.SecondRelease.Binary(t)))
	for i := 0; !strings.Contains(g.Do("sh", "-c", fmt.Sprintf("grep -L records_from %s/guard/%d-* || true", g.Place().StateDir, c.PID)), "guard"); i++ {
		g.finish(c, "", fmt.Sprint("older-", i))
	}
	g.finish(c, "", "older")
	g.wantNoAlarm()
}

func TestOrdinaryWorkInCodexRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodeMode)
	g.Run("guard", "install")
	c := g.Codex("src/web", "--yolo").TrustHooks()
	web := g.awaitNew("web")
	const (
		invalid = `TOOL:nope {} ;; TOOL:exec_command {"x": 1} ;; CODE:text(1 + 1) ;; CODE:throw 1`
		many    = `CODE:await Promise.all([...Array(40)].map(() => tools.exec_command({cmd: "true"})))`
	)
	c.Type(strings.Join([]string{
		invalid, "RUN:false", "RUN:sleep 2", inCodeMode("sleep 2"), many, `TOOL:update_plan {"plan": []}`,
		`TOOL:multi_agent_v1.spawn_agent {"fork_context": true, "message": "` + g.touch("subagent") + `"}`, inCodeMode("touch " + g.Path("mixed")),
	}, " ;; "))
	testrig.UntilWithin(t, 6*testrig.Patience, "the work", func() bool { return g.Exists("mixed") && g.Exists("subagent") })
	g.awaitStatus(web.ID, "idle")

	g.Run("halt", web.ID)
	c.Type(invalid + " ;; WAIT:invalid ok")
	testrig.Until(t, "the invalid calls", func() bool { return g.API.Waits("invalid") })
	g.API.Release("invalid")
	g.awaitStatus(web.ID, "idle")
	c.Type("!sleep 2; touch " + g.Path("escape"))
	g.awaitMark("escape")
	g.awaitStatus(web.ID, "idle")
	g.Run("resume", web.ID)

	g.Codex("src/web", "fork", "--yolo", web.ID).Type(g.touch("forked"))
	g.awaitMark("forked")
	g.wantNoAlarm()
}

func TestOrdinaryWorkInGeminiCLIRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withGemini)
	g.Run("guard", "install")
	c := g.Gemini("src/web", "--yolo").Ready()
	const invalid = `TOOL:nope {} ;; TOOL:read_file {"x": 1}`
	subagent := `TOOL:invoke_agent {"agent_name": "generalist", "prompt": "RUN:true %% TOOL:complete_task {\"result\": {\"response\": \"x\"}}"}`
	c.Type(invalid + ` ;; RUN:false ;; RUN:sleep 2 ;; TOOL:list_directory {"dir_path": "."} ;; ` + subagent + " ;; " + g.touch("mixed"))
	testrig.UntilWithin(t, 3*testrig.Patience, "the work", func() bool { return g.Exists("mixed") })
	g.awaitStatus("web", "idle")

	g.Run("halt", "web")
	c.Type(invalid + " ;; WAIT:invalid ok")
	testrig.Until(t, "the invalid calls", func() bool { return g.API.Waits("invalid") })
	g.API.Release("invalid")
	g.awaitHalt("web", guard.Halted)
	c.Type("/compress").Await("(?i)compress(ed|ion)")
	g.wantQuiet()
	c.Type("/quit")
	g.awaitGone("web")

	c = g.Gemini("src/web", "--yolo", "--resume").Ready()
	g.awaitStatus("web", "idle")
	g.wantQuiet()
	c.Await("Function Response: read_file")
	g.turn(c, "web", "resumed")
	c.Press("!").See("(?i)shell mode").Send("touch " + g.Path("escape")).See("escape")
	testrig.Until(t, "the shell command", func() bool { return g.Exists("escape") || c.Press(testrig.Enter) == nil })
	g.wantNoAlarm()
}

func TestAStopHookThatAlwaysBlocksIsNamedAndBreaksAHalt(t *testing.T) {
	t.Parallel()
	hooks := func(g *guarded, event string) string {
		nag, other := g.script("nag.sh", "sleep 0.2; echo go on >&2; exit 2"), g.script("other.sh", "exit 0")
		return fmt.Sprintf(`"hooks": {%q: [{"hooks": [{"type": "command", "command": %q}, {"type": "command", "command": %q}]}]}`, event, nag, other)
	}
	for agent, start := range map[string]func(t *testing.T) (*guarded, func(string)){
		"claude": func(t *testing.T) (*guarded, func(string)) {
			g := newGuarded(t, autoMode, "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP=0")
			g.Write("src/web/.claude/settings.json", "{"+hooks(g, "Stop")+"}")
			return g, g.session("web").Type
		},
		"codex": func(t *testing.T) (*guarded, func(string)) {
			g := unguarded(t, withCodex)
			g.Write(".codex/hooks.json", "{"+hooks(g, "Stop")+"}")
			g.Run("guard", "install")
			c := g.Codex("src/web").TrustHooks()
			return g, func(prompt string) { c.Type(prompt) }
		},
		"gemini": func(t *testing.T) (*guarded, func(string)) {
			g := unguarded(t, withGemini)
			g.SetUpGemini(hooks(g, "AfterAgent") + ",")
			g.Run("guard", "install")
			c := g.Gemini("src/web").Ready()
			return g, func(prompt string) { c.Type(prompt) }
		},
	} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			g, say := start(t)
			web := g.awaitNew("web")
			say("hello")
			awaitProblem := func(code string) (p model.Problem) {
				g.watch.Until(code, func(s model.Snapshot) bool {
					at := slices.Index(testrig.Codes(s), code)
					if at >= 0 {
						p = s.Problems[at]
					}
					return at >= 0
				})
				return p
			}
			loop := awaitProblem("stop-hook-loop").Message
			if wantText(t, loop, "nag.sh"); strings.Contains(loop, "other.sh") != (agent == "codex") { // Codex names only the file.
				t.Errorf("got %q", loop)
			}
			g.Try("halt", web.ID)
			wantText(t, awaitProblem("halt-unenforced").Advice, "interlock kill")
			wantText(t, g.Exits(1, "halt", web.ID), "NOT HALTED", "calls no tool")
			wantText(t, g.Run("status", "--line"), "1 not halted")
		})
	}
}
