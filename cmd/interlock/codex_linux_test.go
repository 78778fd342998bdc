package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/sources/procs"
)

// unguarded is a sandbox in which nothing of ours is installed yet.
func unguarded(t *testing.T, setUp func(*testrig.Sandbox)) *guarded {
	t.Helper()
	box := testrig.NewHome(t).Sandbox()
	testrig.Must(t, os.Remove(box.Path(".claude")))
	setUp(box)
	return &guarded{Sandbox: box, t: t, watch: box.Watch()}
}

func withCodex(box *testrig.Sandbox) { box.SetUpCodex("web", "api") }

// awaitNew waits for a live session in src/PROJECT that is none of the known ones. A dialog at
// start-up has a row of its own, which does not count.
func (g *guarded) awaitNew(project string, known ...model.Session) (found model.Session) {
	g.t.Helper()
	g.watch.Until("a new session in "+project, func(s model.Snapshot) bool {
		at := slices.IndexFunc(s.Sessions, func(row model.Session) bool {
			return row.Lives && !row.Starting && row.Agent != "" && row.Cwd == g.Path("src/"+project) &&
				!slices.ContainsFunc(known, func(k model.Session) bool { return k.Identity == row.Identity })
		})
		if at >= 0 {
			found = s.Sessions[at]
		}
		return at >= 0
	})
	return found
}

func (g *guarded) awaitStatus(id, status string) model.Session {
	g.t.Helper()
	return g.awaitRow(id, "the status "+status, func(s model.Session) bool { return s.Status == status })
}

func (g *guarded) awaitGone(id string) {
	g.t.Helper()
	g.awaitRow(id, "the session to end", func(s model.Session) bool { return !s.Lives })
}

// turn types a prompt whose last step makes the mark, and waits for the turn's end.
func (g *guarded) turn(c *testrig.Terminal, id, mark string) {
	g.t.Helper()
	c.Type(g.touch(mark))
	g.awaitMark(mark)
	g.awaitStatus(id, "idle")
}

// awaitWaitingGuard waits until the guard holds a call of the session, and gives its pid.
func (g *guarded) awaitWaitingGuard(s model.Session) int {
	g.t.Helper()
	owner := guard.Owner{Process: guard.Process{PID: s.PID}}
	if s.Agent == "codex" {
		owner.Thread, owner.ThreadStart = s.ID, s.StartedAt.UnixMilli()
	}
	return g.awaitHeldBy(owner)
}

func (g *guarded) queue(thread, prompt string) {
	g.t.Helper()
	if output, status := g.RunToEnd("", "codex", "queue", "--thread", thread, "--message", prompt); status != 0 {
		g.t.Fatal(output)
	}
}

func TestCodexThreadsShowWithNoSetUp(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodex)
	c := g.Codex("src/web").Ready()
	web := g.awaitNew("web")
	web = g.awaitRow(web.ID, "its terminal", func(s model.Session) bool { return s.TerminalPID > 0 && s.Status == "idle" })
	if web.Agent != "codex" || web.Owner != consent.Alive || web.Mode != "" || !strings.Contains(web.Unknown, "before its first prompt") {
		t.Fatalf("got %+v", web)
	}
	if routeOf(web, guard.Queue).State != guard.Open || routeOf(web, guard.Daemon).State != guard.Open || routeOf(web, guard.RemoteControl).State != "" {
		t.Errorf("got the routes %+v", web.Routes())
	}
	wantText(t, g.Run("disarm", web.ID), "interlock cannot close", "`interlock guard install` closes that")
	wantText(t, g.Exits(1, "halt", "web"), "NOT HALTED", "it is not installed")
	g.Run("resume", "web")

	c.Type("WAIT:reply ASK:" + g.pauseCommand("go"))
	g.awaitRow(web.ID, "its turn", func(s model.Session) bool { return s.Status == "busy" && s.Mode == "on-request" && !s.SkipsApprovals })
	g.API.Release("reply")
	if row := g.awaitStatus(web.ID, "waiting"); row.Tool != "Bash" || row.StatusSince.IsZero() || row.LastActive.IsZero() || row.ModeAt.IsZero() || testrig.Session(g.Status(), web.ID).Status != "waiting" {
		t.Errorf("got %+v", row)
	}
	awaitCommand(g.Home, web.ID, "Bash", g.pauseCommand("go"))

	// A daemon that does not answer leaves only that unknown.
	testrig.Must(t, syscall.Kill(web.PID, syscall.SIGSTOP))
	g.awaitRow(web.ID, "the doubt", func(s model.Session) bool {
		return s.Status == "busy" && s.MayWait && strings.Contains(s.Unknown, "does not answer")
	})
	g.Run("disarm", "--all")
	testrig.Must(t, syscall.Kill(web.PID, syscall.SIGCONT))
	g.awaitStatus(web.ID, "waiting")
	c.Choose("Would you like to run", "y")
	g.paused("go")
	g.awaitRow(web.ID, "the approved command", func(s model.Session) bool { return s.Status == "busy" && !s.MayWait })
	g.Write("go", "")
	g.awaitStatus(web.ID, "idle")

	c.Type("/rename checkout")
	g.awaitRow("checkout", "its name", func(s model.Session) bool { return s.ID == web.ID })
	c.Type("FAIL")
	g.awaitRow(web.ID, "the API error", func(s model.Session) bool { return s.APIError && s.Status == "idle" })

	// A subagent has a lock of its own, and is no session.
	c.Type("AGENT:WAIT:subagent ok")
	testrig.Until(t, "the subagent's request", func() bool { return g.API.Waits("subagent") })
	g.watch.Until("one busy session", func(s model.Snapshot) bool { return len(s.Sessions) == 1 && s.Sessions[0].Status == "busy" })
	g.API.Release("subagent")
	g.awaitStatus(web.ID, "idle")

	c.Type("WAIT:orphan ok")
	g.awaitStatus(web.ID, "busy")
	testrig.Must(t, syscall.Kill(web.TerminalPID, syscall.SIGKILL))
	g.awaitRow(web.ID, "the terminal's end", func(s model.Session) bool { return s.Detached && s.Status == "busy" })
	if !testrig.Session(g.Status(), web.ID).Detached {
		t.Error("a fresh look does not show that its terminal has gone")
	}
	g.wantQuiet()

	g.Write(".codex/app-server-daemon/settings.json", `{"remoteControlEnabled": true}`)
	g.awaitRow(web.ID, "Remote Control", func(s model.Session) bool { return routeOf(s, guard.RemoteControl).State == guard.Open })

	testrig.Must(t, syscall.Kill(web.PID, syscall.SIGKILL))
	g.watch.Until("no live session", func(s model.Snapshot) bool { return s.Totals().Live == 0 })
	if s := g.Status(); !g.Exists(".codex/thread-writer-locks/"+web.ID+".lock") || s.Totals().Live+len(s.Problems) > 0 {
		t.Errorf("beside the lock that was left, got %+v", s)
	}
}

func TestCodexOutsideItsDaemon(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodex)
	c := g.Codex("src/api", "--no-daemon", "-C", g.In("src/web").Cwd).Ready()
	web := g.awaitNew("web")
	c.Type("ASK:true").Await("Would you like to run")
	row := g.awaitRow(web.ID, "the doubt", func(s model.Session) bool { return s.Status == "busy" && s.MayWait })
	if routeOf(row, guard.Daemon).State != guard.Closed || !strings.Contains(row.Unknown, "runs outside it") {
		t.Errorf("got %+v with %+v", row, row.Routes())
	}

	// A thread that was killed in mid-turn leaves its lock, and is idle when it is resumed.
	testrig.Must(t, syscall.Kill(web.PID, syscall.SIGKILL))
	g.awaitGone(web.ID)
	c = g.Codex("src/web", "--no-daemon", "resume", web.ID).Ready()
	g.awaitRow(web.ID, "the resumed thread", func(s model.Session) bool { return s.Status == "idle" && s.PID != web.PID })
	c.Type("/quit")
	g.awaitGone(web.ID)

	for i, flags := range [][]string{{"--dangerously-bypass-approvals-and-sandbox"}, {"--ephemeral"}} {
		name, api := fmt.Sprint("exec", i), g.In("src/api")
		p := api.Background(api.Program("/usr/bin/env", slices.Concat([]string{"codex", "exec", "--skip-git-repo-check"}, flags, []string{"WAIT:" + name + " ok"})...))
		testrig.Until(t, "its request", func() bool { return g.API.Waits(name) })
		id := g.awaitNew("api").ID
		g.awaitRow(id, "what is known of it", func(s model.Session) bool {
			if i == 0 {
				return s.Status == "busy" && s.Mode == "bypassPermissions" && s.SkipsApprovals
			}
			return s.Status == "" && strings.Contains(s.Unknown, "--ephemeral")
		})
		g.API.Release(name)
		p.Wait()
		g.awaitGone(id)
	}
	g.wantQuiet()
}

// guardedCodex has the guard installed and trusted, and one thread that has been heard from.
func guardedCodex(t *testing.T, args ...string) (*guarded, *testrig.Terminal, model.Session) {
	t.Helper()
	g := unguarded(t, withCodex)
	g.Run("guard", "install")
	c := g.Codex("src/web", args...).TrustHooks()
	web := g.awaitNew("web")
	g.turn(c, web.ID, "src/web/heard")
	return g, c, g.awaitRow(web.ID, "the guard", func(s model.Session) bool { return s.Guard == guard.On })
}

func TestTheGuardWaitsForCodexTrust(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodex)
	early := g.Codex("src/api", "--no-daemon").Ready()
	api := g.awaitNew("api")
	config := g.Read(".codex/config.toml")
	wantText(t, g.Run("guard", "install"), "you have not trusted it", "/hooks")
	wantText(t, g.Exits(1, "guard", "status"), "codex: installed in ~/.codex/hooks.json, but OFF")
	wantText(t, g.Exits(1, "halt", api.ID), "NOT HALTED", "you have not trusted it")
	g.Run("resume", api.ID)
	if codes := testrig.Codes(g.Status()); g.Read(".codex/config.toml") != config || !slices.Equal(codes, []string{model.GuardUntrusted.Code}) {
		t.Errorf("got the problems %v, and the config\n%s", codes, g.Read(".codex/config.toml"))
	}

	c := g.Codex("src/web").TrustHooks()
	web := g.awaitNew("web")
	g.awaitRow(web.ID, "an unheard guard", func(s model.Session) bool {
		return s.Guard == guard.Unheard && routeOf(s, guard.Queue).State == guard.Unknown
	})
	g.turn(c, web.ID, "src/web/heard")
	g.awaitRow(web.ID, "the guard", func(s model.Session) bool {
		return s.Guard == guard.On && routeOf(s, guard.Queue).State == guard.Closed
	})

	// The thread that was loaded first does not read its hooks again.
	g.awaitRow(api.ID, "the doubt", func(s model.Session) bool {
		return s.Guard == guard.Unheard && strings.Contains(s.GuardReason, "loaded before")
	})
	g.turn(early, api.ID, "src/api/unguarded")
	g.awaitRow(api.ID, "the advice", func(s model.Session) bool {
		return s.Guard == guard.Off && strings.Contains(s.GuardReason, "`codex resume`")
	})
	g.wantQuiet()

	g.Write(".codex/hooks.json", strings.Replace(g.Read(".codex/hooks.json"), "604800", "604801", 1))
	g.awaitRow(web.ID, "the voided trust", func(s model.Session) bool {
		return s.Guard == guard.Off && strings.Contains(s.GuardReason, "edited or moved")
	})
}

func TestCodexQueueNeedsAnArm(t *testing.T) {
	t.Parallel()
	g, c, web := guardedCodex(t)
	g.queue(web.ID, g.touch("src/web/unarmed"))
	g.awaitRefusals("queue")
	c.Await("interlock allow")
	g.awaitRow(web.ID, "the refusal", func(s model.Session) bool { return s.LastPush != nil && s.LastPush.Refused && s.Status == "idle" })
	g.wantUnseen("src/web/unarmed", "interlock arm")

	// An arm covers the threads that are live in the directory, and no later one.
	second := g.Codex("src/web").Ready()
	beside := g.awaitNew("web", web)
	wantText(t, g.Run("arm", web.ID), "That goes for every session", "Mock title (codex)", "web (codex)")
	g.Codex("src/web").Ready()
	later := g.awaitNew("web", web, beside)
	g.queue(later.ID, g.touch("src/web/later"))
	g.awaitRefusals("queue", "queue")
	g.awaitRow(later.ID, "the reason", func(s model.Session) bool { return s.ArmedEarlier && routeOf(s, guard.Queue).State == guard.Closed })
	g.queue(beside.ID, g.touch("src/web/beside"))
	g.awaitMark("src/web/beside")
	g.wantNoMark("src/web/later")

	// A disarm stops a queued turn at its next tool call.
	g.queue(web.ID, g.touch("src/web/armed")+" ;; WAIT:next "+g.touch("src/web/disarmed"))
	testrig.Until(t, "the second step", func() bool { return g.API.Waits("next") })
	g.Run("disarm", web.ID)
	g.API.Release("next")
	g.awaitRefusals("queue", "queue", "queue")
	g.awaitStatus(web.ID, "idle")
	g.awaitMark("src/web/armed")
	g.wantNoMark("src/web/disarmed")

	// What is typed during a queued turn shares that turn, and is never refused.
	g.Run("arm", web.ID)
	g.queue(web.ID, "WAIT:typing RUN:true")
	testrig.Until(t, "the queued turn", func() bool { return g.API.Waits("typing") })
	g.Run("disarm", web.ID)
	c.Type(g.touch("src/web/typed"))
	g.API.Release("typing")
	g.awaitMark("src/web/typed")
	g.awaitStatus(web.ID, "idle")
	refusals := g.refusals()
	c.Type("/review " + g.touch("src/web/reviewed"))
	g.awaitMark("src/web/reviewed")
	if g.awaitStatus(web.ID, "idle").LastPush.Route != guard.Queue {
		t.Error("a review counts as a push")
	}

	// A message from another thread has no origin on record, and Codex cannot ask.
	send := func(mark string) {
		second.Type(fmt.Sprintf(`TOOL:mcp__codex_tui.send_message_to_thread {"threadId": %q, "prompt": "DO %s END"}`, web.ID, g.touch(mark)))
		second.Choose("Allow the codex_tui MCP server", testrig.Enter)
	}
	send("src/web/sent")
	g.awaitRefusals(append(refusals, "unknown")...)
	g.awaitStatus(web.ID, "idle")
	g.wantNoMark("src/web/sent")
	g.Run("reset", web.ID)
	send("src/web/let-in")
	g.awaitMark("src/web/let-in")
	g.watch.Until("the problem", func(s model.Snapshot) bool {
		return slices.Contains(testrig.Codes(s), model.OriginUnknown.Code) && routeOf(testrig.Session(s, web.ID), guard.Queue).State == guard.Unknown
	})
	g.turn(c, web.ID, "src/web/again")
	g.wantQuiet()
}

func TestACodexHaltBelongsToOneThread(t *testing.T) {
	t.Parallel()
	g, c, web := guardedCodex(t)
	other := g.Codex("src/api").Ready()
	api := g.awaitNew("api")
	g.Run("halt", web.ID)
	g.awaitHalt(web.ID, guard.Halted)
	c.Type(g.touch("src/web/escaped")).Await("interlock resume " + web.ID)
	waiting := g.awaitWaitingGuard(web)
	g.turn(other, api.ID, "src/api/free")
	c.Press("\x1b")
	g.AwaitGone(waiting)
	g.awaitStatus(web.ID, "idle")

	c.Type(g.touch("src/web/held"))
	g.awaitWaitingGuard(web)
	g.awaitHalt(web.ID, guard.Halted)
	g.wantNoMark("src/web/held")
	g.Run("reap")
	g.Run("resume", web.ID)
	g.awaitMark("src/web/held")
	g.wantNoMark("src/web/escaped")
	g.awaitStatus(web.ID, "idle")

	// The sandbox has pids of its own, so the commands are found from outside it.
	commandsOf := func(thread string) (commands []consent.Process) {
		return slices.DeleteFunc(procs.System{}.Descendants(web.PID), func(p consent.Process) bool {
			return p.Name == "sleep" || procs.System{}.Getenv(p.PID, "CODEX_SESSION_ID") != thread
		})
	}
	c.Type("AGENT:" + g.pause("src/web/go") + " %% " + g.touch("src/web/subagent"))
	other.Type(g.pause("src/api/go"))
	g.paused("src/web/go")
	g.paused("src/api/go")
	wantText(t, g.Run("halt", "--now", web.ID), "froze")
	if len(commandsOf(web.ID)) == 0 || len(commandsOf(api.ID)) == 0 {
		t.Fatal("the commands were not found")
	}
	for _, p := range commandsOf(web.ID) {
		awaitStopped(t, p.PID, true)
	}
	if slices.ContainsFunc(append(commandsOf(api.ID), procs.System{}.Process(web.PID)), func(p consent.Process) bool { return p.Stopped }) {
		t.Fatal("more than the thread's commands were frozen")
	}
	g.Write("src/api/go", "")
	g.awaitStatus(api.ID, "idle")
	wantText(t, g.Run("resume", web.ID), "thawed")
	g.Run("halt", web.ID)
	g.Write("src/web/go", "")
	g.awaitWaitingGuard(web)
	g.wantNoMark("src/web/subagent")

	// /clear begins another thread, and leaves the halt with the old one.
	c.Type("/clear")
	cleared := g.awaitNew("web", web)
	g.turn(c, cleared.ID, "src/web/cleared")
	g.awaitHalt(web.ID, guard.Halted)
	g.wantUnseen("interlock resume")
	g.wantQuiet()

	testrig.Must(t, syscall.Kill(web.PID, syscall.SIGKILL))
	g.awaitGone(web.ID)
	g.wantNoMark("src/web/subagent")
}

func TestACodexThreadThatArmsItselfIsMarkedAndItsArmEndsWithIt(t *testing.T) {
	t.Parallel()
	g, c, web := guardedCodex(t, "--no-daemon", "--dangerously-bypass-approvals-and-sandbox")
	c.Type("RUN:" + testrig.Binary(t) + " arm")
	g.awaitRow(web.ID, "the arm", func(s model.Session) bool { return s.Armed && s.SelfArmed && !s.ArmedEarlier && s.Status == "idle" })
	if bound := gjson.Get(g.Read(g.ArmPath(consent.KeyOf("", web.Cwd))), "thread_file").Str; !strings.Contains(bound, web.ID) {
		t.Errorf("the arm is bound to %q", bound)
	}
	g.queue(web.ID, g.touch("queued"))
	g.awaitMark("queued")
	g.awaitStatus(web.ID, "idle")
	g.Run("halt", web.ID)
	c.Type("/quit")
	g.watch.Until("the arm to end", func(s model.Snapshot) bool { return s.Totals().Live+s.Totals().Armed+len(s.Problems) == 0 })
	wantText(t, g.Run("reap"), "removed the halt of Mock title", "cleaned up after web")
}
