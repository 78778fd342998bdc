package main

// These are the stories of the key that takes you to a session.

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
)

// hostileName would do harm if a shell or tmux took it for more than text.
const hostileName = `a';touch pwned;'$(touch pwned)#(touch pwned)\;`

// tmuxServer is a real one, with no config.
type tmuxServer struct {
	home   *testrig.Home
	socket string
}

func startTmux(h *testrig.Home, socket string) tmuxServer {
	testrig.Need(h.T, "tmux")
	s := tmuxServer{h, h.Path(socket)}
	s.run("new-session", "-d", "-s", "first", "echo the first pane; exec cat")
	h.T.Cleanup(func() { s.run("kill-server") })
	return s
}

func (s tmuxServer) run(args ...string) string {
	s.home.T.Helper()
	return strings.TrimSpace(s.home.Do("tmux", append([]string{"-u", "-S", s.socket, "-f", os.DevNull}, args...)...))
}

// client attaches a terminal to a new session that runs the command.
func (s tmuxServer) client(command string) *testrig.Screen {
	return s.home.OnTerminal(s.home.Program("tmux", "-u", "-S", s.socket, "new-session", command), 140, 40)
}

// agent registers a session that waits in a pane which is out of sight.
func (s tmuxServer) agent(name string) *standin.Agent {
	s.home.T.Helper()
	var pane string
	var pid int
	_, err := fmt.Sscan(s.run("new-window", "-d", "-t", "first", "-P", "-F", "#{pane_id} #{pane_pid}", "echo the agent at work; exec cat"), &pane, &pid)
	testrig.Must(s.home.T, err)
	entry := standin.Entry{PID: pid, Name: name, Cwd: s.home.Dir, Status: "waiting", Tmux: "x; kill-server:@0." + pane}
	a := &standin.Agent{Profile: s.home.Path(".claude"), Entry: entry}
	testrig.Must(s.home.T, a.Register())
	s.home.T.Cleanup(func() {
		if s.home.Exists("pwned") {
			s.home.T.Error("a name has run as a command")
		}
	})
	return a
}

const tmuxDetach = "\x02d"

// goThereAndBack types into the session, to show that it has the keyboard. leave are the keys that end the visit.
func goThereAndBack(screen *testrig.Screen, leave string) {
	screen.See("Press t to go there").Press("t").See("the agent at work").Press("hello").See("^hello")
	screen.Press(leave).See("Back from ", "SESSION").Press("?").See("To arm a session")
}

func TestGoingToAPaneOfTheConsolesOwnTmux(t *testing.T) {
	t.Parallel()
	server := startTmux(testrig.NewHome(t), "tmux")
	server.agent(hostileName)
	server.client(testrig.Binary(t)).See("t go there").Press("t").See("the agent at work")
	if clients := server.run("list-clients"); strings.Contains(clients, "\n") {
		t.Errorf("it has nested a client:\n%s", clients)
	}
}

func TestGoingToAPaneFromOutsideTmuxAndFromAnotherServer(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	startTmux(h, "a,socket;").agent(hostileName)
	outside := h.Console(140, 40)
	goThereAndBack(outside, tmuxDetach)
	outside.Press("q").Wait()
	outside.AwaitRestored()
	goThereAndBack(startTmux(h, "other").client(testrig.Binary(t)), "\x02"+tmuxDetach)
}

func TestGoingToAPaneOnAnotherHost(t *testing.T) {
	t.Parallel()
	h, far := testrig.NewHome(t), testrig.NewHome(t)
	link := h.Serve("vm", far)
	h.Config(h.SSHConfig() + `hosts = ["vm"]`)
	agent := startTmux(far, "tmux").agent(hostileName)
	screen := h.Console(140, 40)
	goThereAndBack(screen, tmuxDetach)

	// The far side's reason stays on the screen until it has been read.
	agent.Tmux = "%0"
	testrig.Must(t, agent.Register())
	screen.Press(testrig.Esc, "t").See("names the tmux pane %0, but does", "Press Enter to go back").Press(testrig.Enter).See("Could not go to vm:")
	link.Cut()
	screen.See(`vm \(old\)`).SeeNo("go there").Press("t").See("vm is unreachable\\.")
}

func TestSIGTERMEndsAConsoleThatIsOnAVisit(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"here", "on another host"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			there := h
			if place != "here" {
				there = testrig.NewHome(t)
				h.Serve("vm", there)
				h.Config(h.SSHConfig() + `hosts = ["vm"]`)
			}
			server := startTmux(there, "tmux")
			agent := server.agent("web")
			screen := h.Console(140, 40).See("t go there").Press("t").See("the agent at work")
			screen.Signal(syscall.SIGTERM)
			if status := screen.Wait(); status != 0 {
				t.Errorf("the console has exited with %d:\n%s", status, screen.Text())
			}
			screen.AwaitRestored()
			testrig.Until(t, "tmux to lose its client", func() bool { return server.run("list-clients") == "" })
			if !testrig.Running(agent.PID) {
				t.Error("the agent has ended too")
			}
		})
	}
}

func TestAReadOnlyConsoleGoesThereAndWritesNothing(t *testing.T) {
	t.Parallel()
	h, far := testrig.NewHome(t), testrig.NewHome(t)
	h.Serve("vm", far)
	h.Config(h.SSHConfig() + `hosts = ["vm"]`)
	startTmux(far, "tmux").agent("web")
	screen := h.Console(140, 40, "--read-only").See("t go there").Press("t").See("the agent at work").Press("hello").See("^hello")
	screen.Press(tmuxDetach).See("Back from ", "SESSION").Press("?").See("To arm a session")
	if h.Exists(h.Place().StateDir) || far.Exists(far.Place().StateDir) {
		t.Error("a state folder has been made")
	}
}

func TestAnOlderHostIsNotOfferedAndSaysWhy(t *testing.T) {
	t.Parallel()
	h, far := testrig.NewHome(t), testrig.NewHome(t)
	h.Serve("vm", far)
	h.Config(h.SSHConfig() + fmt.Sprintf("hosts = [\"vm\"]\nremote.binary = %q", testrig.SecondRelease.Binary(t)))
	startTmux(far, "tmux").agent("web")
	h.Console(140, 40).See("vm +web .*◆ waiting", "runs an older interlock").SeeNo("go there")
}

func TestGoingThereFromAPopupClosesIt(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"own server", "other server", "other host"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			own := startTmux(h, "tmux")
			switch place {
			case "own server":
				own.agent(hostileName)
			case "other server":
				startTmux(h, "other").agent(hostileName)
			default:
				far := testrig.NewHome(t)
				h.Serve("vm", far)
				h.Config(h.SSHConfig() + `hosts = ["vm"]`)
				startTmux(far, "tmux").agent(hostileName)
			}
			own.run("bind-key", "i", "display-popup", "-w", "90%", "-h", "80%", testrig.Binary(t)) // Without -E, tmux would keep it open.
			screen := own.client("echo my own work; exec cat").See("my own work").Press("\x02i").See("t go there").Press("t")
			screen.See("^the agent at work").SeeNo("┌").Press("hello").See("^hello")
		})
	}
}

func TestGoingToAnyOtherTerminalRunsTheUsersCommand(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	dir := h.Path(hostileName)
	testrig.Must(t, os.Mkdir(dir, 0o700))
	window := h.OnTerminal(h.Program("/bin/sh", "-c", "tty >tty; exec cat"), 80, 24)
	entry := standin.Entry{PID: window.PID, Name: hostileName, Cwd: dir, Status: "waiting"}
	testrig.Must(t, (&standin.Agent{Profile: h.Path(".claude"), Entry: entry}).Register())
	screen := h.Console(140, 40).See("is not in tmux", "set go_there").SeeNo("go there")

	h.Config(`go_there = ["sh", "-c", '[ -t 0 ] && printf "%s\n" "$INTERLOCK_PID" "$INTERLOCK_TTY" "$INTERLOCK_DIR" "$INTERLOCK_NAME" >got']`)
	screen.See("t go there").Press("t").See("Back from")
	if got, want := h.Read("got"), strconv.Itoa(window.PID)+"\n"+h.Read("tty")+dir+"\n"+hostileName+"\n"; got != want || h.Exists("pwned") {
		t.Errorf("got %q, want %q", got, want)
	}
	h.Config(`go_there = ["sh", "-c", "echo no such window >&2; exit 1"]`)
	screen.Press("t").See("Could not go to .*: no such window")
	h.Config(`go_there = ["sh", "-c", "echo searching; exec sleep 1000"]`)
	screen.Press("t").See("searching").Press(testrig.CtrlC).See("Could not go to .*interrupt", "SESSION")
}

func TestASessionThatOnlyNamesAPaneIsNotGoneTo(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	server := startTmux(h, "tmux")
	a := h.Agent("web", "web")
	a.Tmux = "%0"
	testrig.Must(t, a.Register())
	server.client(testrig.Binary(t)).See("t go there").Press("t").See("web names the tmux pane %0, but does not run there")
}

func TestGoingToARealBackgroundSessionAttachesToIt(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		g := withoutConsole(t)
		g.Write("work/.claude.json", g.Read(".claude.json"))
		g.Config(fmt.Sprintf("claude_dirs = [%q]", g.Path("work")))
		// The console runs in the profile that is the wrong one for each.
		for name, profiles := range map[string][2]string{"web": {"-uCLAUDE_CONFIG_DIR", g.Path("work")}, "etl": {"CLAUDE_CONFIG_DIR=" + g.Path("work"), ""}} {
			g.RunToEnd("src/"+name, profiles[0], "claude", "--bg", "--name", name, "--permission-mode", "default", "RUN:echo from "+name)
			testrig.UntilWithin(t, 6*testrig.Patience, name+" to finish", func() bool { return testrig.Session(g.Status(), name).Unseen })
			screen := g.With("CLAUDE_CONFIG_DIR="+profiles[1]).Console(140, 40).See(`> +`+name+" .*✓ done", "t go there")
			screen.Press("t").See("RUN:echo from "+name, `^❯`).Press("\x1a").See("Back from "+name, "SESSION").SeeNo("✓ done").Press("q").Wait()
		}
	})
}

func TestGoingToEachRealAgentInTmux(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		box := testrig.NewHome(t).Sandbox()
		box.SetUpCodex("codex")
		box.SetUpGemini("")
		server, screen := startTmux(box.Home, "tmux.sock"), box.Console(140, 40)
		for _, agent := range [][2]string{{"claude", "Claude Code"}, {"codex", "Ask Codex"}, {"gemini", "Type your message"}} {
			name, prompt := agent[0], agent[1]
			server.run("new-window", "-d", "-t", "first", "-c", box.In("src/"+name).Cwd, name)
			testrig.UntilWithin(t, 6*testrig.Patience, name+" in its pane", func() bool {
				for _, s := range box.Status().Sessions {
					if s.Agent == name && s.Way == model.WayTmux {
						return true
					}
				}
				return false
			})
			screen.Press("/"+name, testrig.Enter).See("t go there").Press("t").See(prompt).Press(tmuxDetach).See("Back from").Press(testrig.Esc)
		}
	})
}
