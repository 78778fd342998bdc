package main

import (
	"strings"
	"testing"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
)

func TestANotificationReachesTheTerminalWithNoCommandInIt(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"directly", "by a pane out of sight", "by ssh", "by ssh from within tmux", "during a visit"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			h.Config("notify = true")
			server := startTmux(h, "tmux")
			var screen *testrig.Screen
			switch path {
			case "directly":
				screen = h.Console(140, 40).See("No agent sessions")
			case "by a pane out of sight":
				screen = server.client(testrig.Binary(t)).See("No agent sessions").Press("\x02c").SeeNo("No agent sessions")
			case "by ssh":
				desk := testrig.NewHome(t)
				desk.Serve("vm", h)
				screen = desk.OnTerminal(desk.Program("ssh", "-t", "-F", desk.Path("ssh/config"), "vm", testrig.Binary(t)), 140, 40).See("No agent sessions")
			case "by ssh from within tmux":
				desk := testrig.NewHome(t)
				desk.Serve("vm", h)
				near := startTmux(desk, "tmux")
				near.run("set-option", "-g", "allow-passthrough", "on")
				screen = near.client("ssh -t -F " + desk.Path("ssh/config") + " vm " + testrig.Binary(t)).See("No agent sessions")
			default:
				server.agent("first")
				screen = h.Console(140, 40).See("t go there").Press("t").See("the agent at work")
			}
			web := h.Agent("web", "web")
			testrig.Must(t, standin.Record(h.Path(".claude/projects/p/"+web.SessionID+".jsonl"),
				`"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "cat secret"}}]}`))
			web.Status = "waiting"
			testrig.Must(t, web.Register())
			testrig.Until(t, "the notification", func() bool { return strings.Contains(screen.Raw(), "\x1b]9;interlock: web ") })
			_, sent, _ := strings.Cut(screen.Raw(), "\x1b]9;")
			if sent, _, _ = strings.Cut(sent, "\a"); strings.Contains(sent, "secret") {
				t.Errorf("got %q", sent)
			}
			if path == "directly" {
				testrig.Until(t, "the title", func() bool { return strings.Contains(screen.Raw(), "\x1b]2;1 needs you - interlock\a") })
			}
		})
	}
}

func TestARealTerminalRaisesTheNotification(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"on its own", "in tmux"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			testrig.Need(t, "foot", "tmux")
			h, _ := testrig.NewHome(t).Login().GreenSway()
			h.Config("notify = true")
			h.Write("foot.ini", "notify = sh -c 'echo \"$0: $1\" >>shown' ${title} ${body}\nnotify-focus-inhibit = no\n")
			h.GiveToUser()
			console := []string{testrig.Binary(t)}
			if place == "in tmux" {
				server := startTmux(h, "tmux")
				console = append([]string{"tmux", "-S", server.socket, "new-session"}, console...)
			}
			foot := h.Background(h.Program("foot", append([]string{"--config", h.Path("foot.ini")}, console...)...))

			// Its screen cannot be read, so the session asks anew until the console is there to see it.
			web := &standin.Agent{Profile: h.Path(".claude"), Entry: standin.Entry{PID: foot.PID, Name: "web; 2", Cwd: h.Dir}}
			testrig.Until(t, "foot to raise it", func() bool {
				web.Status = map[bool]string{true: "idle", false: "waiting"}[web.Status == "waiting"]
				testrig.Must(t, web.Register())
				h.GiveToUser()
				h.Try("status")
				return strings.HasPrefix(h.Read("shown"), "interlock: web, 2 ")
			})
		})
	}
}
