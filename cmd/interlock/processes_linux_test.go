package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/activity"
	"interlock/model/guard"
	"interlock/sources/procs"
)

// secretWord is in the arguments and the environment of the processes that these tests leave.
const secretWord = "s3cr3t-word"

// stubbornServer is an MCP server that ignores the end of its input, SIGTERM and SIGHUP.
const stubbornServer = `
require("fs").appendFileSync(process.argv[2], process.pid + "\n")
for (const signal of ["SIGTERM", "SIGHUP", "SIGINT"]) process.on(signal, () => {})
process.stdout.on("error", () => {})
setInterval(() => {}, 1000)
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method, params} = JSON.parse(line)
  const result = {
    "initialize": {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "stubborn", version: "1"}},
    "tools/list": {tools: []},
  }[method]
  const answer = result ? {result} : {error: {code: -32601, message: "no such method"}}
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}))
})`

// writeLeavers writes the programs that a session leaves behind. Each notes its pid in NAME.pid.
func (g *guarded) writeLeavers() (mcpArguments string) {
	g.Write("loop.sh", `echo $$ >"$1.pid"; while :; do echo x >>"$1.out"; sleep 0.05; done`)
	g.Write("server.js", `process.title = "node `+secretWord+`"
		require("http").createServer().listen(3000, () => require("fs").writeFileSync(process.argv[2], process.pid + "\n"))`)
	arguments, _ := json.Marshal([]string{g.Write("stubborn.js", stubbornServer), g.Path("mcp.pid"), secretWord})
	return string(arguments)
}

func (g *guarded) loop(name string) string {
	return fmt.Sprintf("sh %s %s %s", g.Path("loop.sh"), g.Path(name), secretWord)
}

// detaching is a step that detaches a loop by nohup and a server by setsid, and ends once they run.
func (g *guarded) detaching() string {
	return fmt.Sprintf("RUN:export TOKEN=%s; nohup %s >/dev/null 2>&1 & setsid node %s %s >/dev/null 2>&1 & until [ -s %[4]s ]; do sleep 0.05; done",
		secretWord, g.loop("nohup"), g.Path("server.js"), g.Path("setsid.pid"))
}

func ps(h *testrig.Home, args ...string) []model.Process {
	h.T.Helper()
	var listed struct{ Processes []model.Process }
	out, err := h.Command(append([]string{"ps", "--json"}, args...)...).Output()
	testrig.Must(h.T, err)
	testrig.Must(h.T, json.Unmarshal(out, &listed))
	return listed.Processes
}

// awaitListed waits for `ps` to have the pid as want says: its session, kind, ports and state.
func awaitListed(h *testrig.Home, pid int, want string) {
	h.T.Helper()
	got := ""
	defer func() {
		if got != want {
			h.T.Logf("pid %d is %q in:\n%s", pid, got, h.Run("ps"))
		}
	}()
	testrig.Until(h.T, fmt.Sprintf("pid %d to be listed as %q", pid, want), func() bool {
		got = ""
		for _, p := range ps(h) {
			if p.PID == pid {
				got = strings.Join(strings.Fields(fmt.Sprint(p.Whose(h.Dir), " ", p.Kind, " ", p.PortWords(), " ", p.StateWords())), " ")
			}
		}
		return got == want
	})
}

func isStopped(pid int) bool { return procs.System{}.Process(pid).Stopped }

func wantRunning(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		if !testrig.Running(pid) || isStopped(pid) {
			t.Fatalf("pid %d was touched: %+v", pid, procs.System{}.Process(pid))
		}
	}
}

func wantNoSecret(h *testrig.Home) {
	h.T.Helper()
	for _, args := range [][]string{{"status"}, {"status", "--json"}, {"status", "--prometheus"}, {"ps"}, {"ps", "--json"}, {"log", "--json"}, {"reap", "--processes", "--dry-run"}} {
		if out := h.Run(args...); strings.Contains(out, secretWord[:6]) {
			h.T.Errorf("%v has a secret:\n%s", args, out)
		}
	}
}

// leaver is a real session that has started one process of each kind.
type leaver struct {
	realSession
	row model.Session
	// pids are by the names nohup, setsid, background and mcp.
	pids map[string]int
	quit func()
}

func (l *leaver) start(background string) *leaver {
	l.finishes(l.detaching()+" ;; "+background, activity.Done)
	l.pids = map[string]int{}
	for _, name := range []string{"nohup", "setsid", "background", "mcp"} {
		l.pids[name] = l.paused(name)
	}
	wantRunning(l.t, l.pids["setsid"], l.pids["background"], l.pids["mcp"])
	l.row = testrig.Session(l.Status(), l.id)
	return l
}

func claudeLeaves(t *testing.T) *leaver {
	g := newGuarded(t, "default")
	g.AsJobs = true // A shell keeps the terminal open.
	config := g.Write("mcp.json", `{"mcpServers": {"stubborn": {"command": "node", "args": `+g.writeLeavers()+`}}}`)
	c := g.Launch("src/web", "--name", "web", "--permission-mode", "default", "--mcp-config", config)
	c.See(`^❯`)
	l := &leaver{realSession: realSession{g, g.awaitNew("web").ID, c.Screen, c.Type, "Bash"}}
	l.quit = func() {
		c.Press("/exit").See("/exit").Press(testrig.Enter)
		c.Confirm("Exit")
	}
	return l.start(`TOOL:Bash {"run_in_background": true, "command": "` + g.loop("background") + `"}`)
}

// seenByTheGuardAlone is a sandbox whose live view records nothing.
func seenByTheGuardAlone(t *testing.T, setUp func(*testrig.Sandbox)) *guarded {
	g := unguarded(t, setUp)
	g.watch.Signal(syscall.SIGTERM)
	g.watch = g.Watch("--read-only")
	return g
}

func codexLeaves(t *testing.T, args ...string) *leaver {
	g := seenByTheGuardAlone(t, withCodex)
	g.AsJobs = true
	g.Write(".codex/config.toml", g.CodexConfig("web")+"[mcp_servers.stubborn]\ncommand = \"node\"\nargs = "+g.writeLeavers()+"\n")
	g.Run("guard", "install")
	c := g.Codex("src/web", append(args, "--yolo")...).TrustHooks()
	g.awaitNoDialog()
	l := &leaver{realSession: realSession{g, g.awaitNew("web").ID, c.Screen, func(prompt string) { c.Type(prompt) }, "Bash"}}
	l.quit = func() { c.Type("/quit") }
	return l.start(`TOOL:exec_command {"yield_time_ms": 1500, "cmd": "` + g.loop("background") + `"} ;; RUN:true`)
}

func geminiLeaves(t *testing.T) *leaver {
	g := seenByTheGuardAlone(t, withGemini)
	g.AsJobs = true
	g.SetUpGemini(`"mcpServers": {"stubborn": {"command": "node", "args": ` + g.writeLeavers() + `}},`)
	g.Run("guard", "install")
	c := g.Gemini("src/web", "--yolo").Ready()
	web := g.awaitRow("web", "the tie", func(s model.Session) bool { return s.Status == "idle" })
	l := &leaver{realSession: realSession{g, web.ID, c.Screen, func(prompt string) { c.Type(prompt) }, "shell"}}
	l.quit = func() { c.Type("/quit") }
	return l.start(`TOOL:run_shell_command {"is_background": true, "command": "` + g.loop("background") + `"} ;; RUN:sleep 1.5 ;; RUN:true`)
}

func (l *leaver) sigkill() {
	for _, pid := range []int{l.row.TerminalPID, l.row.PID} {
		if pid > 0 {
			testrig.Must(l.t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
}

// endsAllThatIsLeft requires that whatever the agent has left is listed and then ended, and
// that this includes the processes with those names.
func (l *leaver) endsAllThatIsLeft(names ...string) {
	l.t.Helper()
	l.AwaitGone(l.row.PID)
	testrig.Until(l.t, "all that runs on to be listed", func() bool {
		left := l.Status().Leftovers
		for name, pid := range l.pids {
			isListed := slices.ContainsFunc(left, func(p model.Process) bool { return p.PID == pid && !p.Spared })
			if isListed != testrig.Running(pid) || (!isListed && slices.Contains(names, name)) {
				return false
			}
		}
		return true
	})
	l.watch.Until("the row that names them", func(s model.Snapshot) bool {
		return s.Totals().Leftovers > 0 && strings.Contains(model.NameProcesses(s.Leftovers), "node :3000")
	})
	wantText(l.t, l.Run("status", "--line"), " leftover")
	wantNoSecret(l.Home)
	l.Run("reap")
	wantRunning(l.t, l.pids["setsid"])
	wantText(l.t, l.Run("reap", "--processes"), "ended ", "node :3000")
	for name, pid := range l.pids {
		if testrig.Running(pid) {
			l.t.Errorf("%s runs on", name)
		}
	}
	l.watch.Until("no row", func(s model.Snapshot) bool { return len(s.Leftovers)+s.Totals().Leftovers == 0 })
	if !slices.Contains(logged(l.Home, model.ReapProcesses), "ended-processes") {
		l.t.Errorf("the log has %v", logged(l.Home, model.ReapProcesses))
	}
}

func TestWhatEachAgentLeavesIsListedAndEnded(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]func(*testing.T){
		"claude exits": func(t *testing.T) {
			l := claudeLeaves(t)
			l.quit()
			l.endsAllThatIsLeft("nohup", "setsid")
		},
		"claude is killed": func(t *testing.T) {
			l := claudeLeaves(t)
			l.sigkill()
			awaitListed(l.Home, l.pids["mcp"], "web leftover running")
			l.endsAllThatIsLeft("nohup", "setsid", "background", "mcp")
		},
		"codex exits": func(t *testing.T) {
			l := codexLeaves(t, "--no-daemon")
			l.quit()
			l.endsAllThatIsLeft("setsid")
		},
		"codex is killed": func(t *testing.T) {
			l := codexLeaves(t)
			awaitListed(l.Home, l.pids["mcp"], l.row.Name+" server running")
			awaitListed(l.Home, l.pids["setsid"], l.row.Name+" detached :3000 running")
			l.sigkill()
			awaitListed(l.Home, l.pids["mcp"], "left by Codex in ~/src/web leftover running")
			l.endsAllThatIsLeft("setsid", "mcp")
		},
		"gemini exits": func(t *testing.T) {
			l := geminiLeaves(t)
			l.quit()
			l.endsAllThatIsLeft("nohup", "setsid")
		},
		"gemini is killed": func(t *testing.T) {
			l := geminiLeaves(t)
			awaitListed(l.Home, l.pids["mcp"], "web server running")
			l.sigkill()
			awaitListed(l.Home, l.pids["mcp"], "web leftover running")
			l.endsAllThatIsLeft("nohup", "setsid", "mcp")
		},
	} {
		t.Run(name, func(t *testing.T) { testrig.WithOwnPIDs(t, story) })
	}
}

func TestFreezingAndKillingClaudeCodeFromTheConsole(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		l := claudeLeaves(t)
		nohup, setsid, background, mcp := l.pids["nohup"], l.pids["setsid"], l.pids["background"], l.pids["mcp"]
		for pid, want := range map[int]string{nohup: "detached", setsid: "detached :3000", background: "command", mcp: "server"} {
			awaitListed(l.Home, pid, "web "+want+" running")
		}
		console := l.Console(110, 40).See(`^> +web`)
		console.Press(testrig.Enter).See(fmt.Sprint(setsid, ` +node +detached +<1m +running :3000\s+node `, secretWord)).Press(testrig.Esc)

		console.Press("h").See(`halt\w+.*, 3 commands run`, "Press f to")
		wantText(t, l.Run("status"), "3 commands run")
		console.Press("f").See(`froze \d+ processes \(.*node`).SeeNo("commands? runs?")
		testrig.Until(t, "the freeze", func() bool { return isStopped(nohup) && isStopped(setsid) && isStopped(background) })
		wantRunning(t, mcp, l.row.PID)
		testrig.Must(t, syscall.Kill(nohup, syscall.SIGCONT))
		console.See("1 command runs")

		// With the state gone, the stopped ones still show, and can be thawed.
		// The console's keeper may make its own files again meanwhile.
		testrig.Until(t, "the state to go", func() bool { return os.RemoveAll(l.Place().StateDir) == nil })
		l.await("the stopped commands", func(s model.Session) bool { return s.Halt == "" && s.Frozen >= 2 })
		wantText(t, l.Run("resume", "web"), "thawed ")
		wantRunning(t, nohup, setsid, background)

		wantText(t, l.Run("lockdown"), "web still runs", "lockdown --now")
		wantText(t, l.Run("lockdown", "--now"), "web: froze")
		l.Run("reap")
		awaitListed(l.Home, nohup, "web detached frozen")
		l.Run("lockdown", "--release")
		wantRunning(t, nohup, setsid, background)

		// A call that waits must not run as its agent goes.
		l.Run("halt", "web", "--now")
		l.typeIn(l.touch("held"))
		l.await("the held call", func(s model.Session) bool { return s.Halt == guard.Halted && s.Status == "busy" })
		console.Press("K").See("Kill web\\?", "would halt web, and end", "That leaves").Press("n").See("Cancelled")
		wantRunning(t, l.row.PID)
		console.Press("K").See("Kill web\\?").Press("y").See("halted web, and ended")
		l.AwaitGone(l.row.PID, background, mcp)
		l.wantNoMark("held")
		console.See(`web .*ended +\d left: node :3000`, `\d leftovers`).SeeNo("died")
		console.Press("g", "j", "r").See("End the leftover processes\\?", "would end .*node :3000").Press("y")
		l.AwaitGone(nohup, setsid)
		console.SeeNo("leftovers", "left: ").Press("q")
		if got := logged(l.Home, model.Kill); !slices.Equal(got, []string{"killed"}) {
			t.Errorf("the log has %v", got)
		}
	})
}

func TestKillEndsWhatEachAgentAllows(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]func(*testing.T){
		"codex in its daemon": func(t *testing.T) {
			l := codexLeaves(t)
			wantText(t, l.Run("kill", l.id), "lives on, and stays halted")
			l.AwaitGone(l.pids["background"])
			wantRunning(t, l.row.PID, l.row.TerminalPID, l.pids["mcp"], l.pids["setsid"])
			if row := testrig.Session(l.Status(), l.id); !row.HaltedByName || row.CommandsRunning == 0 {
				t.Errorf("got %+v", row)
			}
		},
		"codex alone": func(t *testing.T) {
			l := codexLeaves(t, "--no-daemon")
			l.typeIn(l.pause("never"))
			l.paused("never")
			wantText(t, l.Run("kill", l.id), "left its terminal raw")
			l.AwaitGone(l.pids["background"], l.pids["mcp"])
			if s := l.Status(); s.Totals().NeedYou > 0 {
				t.Errorf("got %+v", s.Sessions)
			}
			l.endsAllThatIsLeft("setsid")
		},
		"gemini": func(t *testing.T) {
			l := geminiLeaves(t)
			l.typeIn(l.pause("never") + " ;; " + l.touch("next"))
			command := l.paused("never")
			awaitListed(l.Home, command, "web command running") // Its pty does not spare it.
			wantText(t, l.Exits(1, "halt", "web", "--now"), "NOT ALL FROZEN", "nothing ties that to one session")
			l.Run("kill", "web")
			l.AwaitGone(command, l.pids["mcp"], l.row.PID)
			l.wantNoMark("next")
			awaitListed(l.Home, l.pids["setsid"], "left by Gemini CLI in ~/src/web leftover :3000 running")
			if s := l.Status(); s.Totals().NeedYou > 0 {
				t.Errorf("got %+v", s.Sessions)
			}
			l.endsAllThatIsLeft("setsid")
		},
	} {
		t.Run(name, func(t *testing.T) { testrig.WithOwnPIDs(t, story) })
	}
}
