package main

import (
	"fmt"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/guard"
)

func withGemini(box *testrig.Sandbox) { box.SetUpGemini("") }

func TestGeminiShowsByItsArgumentsAndThenByItsHooks(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withGemini)
	early := g.Gemini("src/api", "--yolo").Ready()
	api := g.awaitNew("api")
	if s := g.Status(); len(s.Sessions) != 1 || api.PID == early.PID || api.Agent != "gemini" || api.Status != "" || !api.SkipsApprovals {
		t.Fatalf("got %+v", s.Sessions)
	}
	wantText(t, api.Unknown, "only a hook can tell", "started with")

	settings := g.Read(".gemini/settings.json")
	wantText(t, g.Run("guard", "install"), "Restart those that run")
	wantText(t, g.Read(".gemini/settings.json"), "// These keep it off the network.", `false}, /* and this */`)
	wantText(t, g.Exits(1, "halt", "api"), "NOT HALTED", "`gemini --resume`")
	g.Run("resume", "api")
	early.Signal(syscall.SIGKILL) // That is only the launcher.
	testrig.Must(t, syscall.Kill(api.PID, syscall.SIGKILL))
	g.awaitGone(api.ID)

	c := g.Gemini("src/web").Ready()
	web := g.awaitRow("web", "the tie", func(s model.Session) bool { return s.Status == "idle" && s.Guard == guard.On && s.AgentSession != "" })
	c.Type("WAIT:reply " + g.pause("go"))
	g.awaitStatus("web", "busy")
	g.API.Release("reply")
	if row := g.awaitStatus("web", "waiting"); row.Tool != "run_shell_command" || row.Model == "" || row.LastActive.IsZero() || testrig.Session(g.Status(), "web").Status != "waiting" {
		t.Errorf("got %+v", row)
	}
	awaitCommand(g.Home, "web", "run_shell_command", g.pauseCommand("go"))
	c.Choose("Allow once", testrig.Enter)
	command := g.paused("go")
	g.awaitRow("web", "the approved command", func(s model.Session) bool { return s.Status == "busy" && !s.MayWait })
	wantText(t, g.Run("halt", "--now", "web"), "froze")
	awaitStopped(t, command, true)
	awaitStopped(t, web.PID, false)
	g.Run("resume", "web")
	g.Write("go", "")
	g.awaitStatus("web", "idle")

	c.Type(g.touch("denied"))
	g.awaitStatus("web", "waiting")
	c.Choose("Allow once", "\x1b")
	g.awaitStatus("web", "idle")
	c.Type("FAIL")
	g.awaitRow("web", "the API error", func(s model.Session) bool { return s.APIError && s.Status == "idle" })
	g.wantQuiet()

	c.Type("/quit")
	g.awaitGone("web")
	g.Gemini("src/web", "--resume").Ready()
	g.awaitRow("web", "the resumed session", func(s model.Session) bool {
		return s.AgentSession == web.AgentSession && s.Status == "idle" && !s.APIError
	})
	g.Run("guard", "uninstall")
	if got := g.Read(".gemini/settings.json"); got != settings {
		t.Errorf("the settings came back as\n%s", got)
	}
}

func TestAGeminiHaltHoldsAcrossClearAndLetsEscThrough(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withGemini)
	g.Run("guard", "install")
	c := g.Gemini("src/web", "--yolo").Ready()
	web := g.awaitRow("web", "the guard", func(s model.Session) bool { return s.Guard == guard.On && s.Status == "idle" })
	g.Run("halt", "web")
	g.awaitHalt("web", guard.Halted)
	c.Type("/clear")
	g.awaitRow("web", "the new conversation", func(s model.Session) bool { return s.AgentSession != web.AgentSession })

	c.Type(g.touch("escaped")).Await(fmt.Sprint("interlock resume ", web.PID))
	waiting := g.awaitWaitingGuard(web)
	c.Press("\x1b")
	g.AwaitGone(waiting)
	g.awaitStatus("web", "idle")

	c.Type(g.touch("held"))
	g.awaitWaitingGuard(web)
	g.awaitHalt("web", guard.Halted)
	g.wantNoMark("held")
	g.Run("resume", "web")
	g.awaitMark("held")
	g.awaitStatus("web", "idle")
	g.wantNoMark("escaped")
	g.wantUnseen("interlock resume")
	g.wantQuiet()

	wantText(t, g.Run("lockdown"), "halted web: tool calls wait")
	c.Type(g.touch("killed"))
	waiting = g.awaitWaitingGuard(web)
	testrig.Must(t, syscall.Kill(web.PID, syscall.SIGKILL))
	g.AwaitGone(waiting)
	g.awaitGone("web")
	g.wantNoMark("killed")
}
