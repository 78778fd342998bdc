package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/activity"
	"interlock/model/gate"
	"interlock/sources/procs"
)

// claudeAtWork is the real Claude Code, as the session web.
func claudeAtWork(t *testing.T) (realSession, *testrig.Claude) {
	g := newGuarded(t, "default")
	g.writeLeavers()
	c := g.session("web")
	return realSession{g, g.awaitNew("web").ID, c.Screen, c.Type, "Bash"}, c
}

func TestWhatRunsInATmuxServerThatAToolHasStartedIsSpared(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		testrig.Need(t, "tmux")
		s, web := claudeAtWork(t)
		tmux := "tmux -u -f /dev/null -S " + s.Path("tmux.sock")
		inTmux := func(command string) string { return s.Do("sh", "-c", tmux+" "+command) }
		s.finishes("RUN:"+tmux+" new -d -s console -x 110 -y 30 interlock; nohup "+s.loop("own")+" >/dev/null 2>&1 &", activity.Done)
		s.Write("src/api/.keep", "")
		inTmux("new -d -s api -x 150 -y 40 -c " + s.Path("src/api") + " 'env -u CLAUDECODE -u CLAUDE_CODE_CHILD_SESSION claude --name api --permission-mode default \"" + s.pause("api") + "\"'")
		inTmux("new -d -s shell '(setsid " + s.loop("persons") + " >/dev/null 2>&1 &); sleep 1000'")
		api, own, persons, apisCommand := s.awaitNew("api"), s.paused("own"), s.paused("persons"), 0
		server, _ := strconv.Atoi(strings.TrimSpace(inTmux("display -p '#{pid}'")))
		awaitListed(s.Home, server, "web detached running, spared: a multiplexer")
		awaitListed(s.Home, persons, "web detached running, spared: a multiplexer")
		testrig.Until(t, "the command of api", func() bool {
			for _, p := range ps(s.Home, "api") {
				if p.Kind == model.CommandProcess && p.Name == "bash" {
					apisCommand = p.PID
				}
			}
			return apisCommand != 0 && s.Exists("api.pid")
		})

		wantText(t, s.Run("halt", "web", "--now"), "froze ", "it is a multiplexer")
		testrig.Until(t, "the freeze", func() bool { return isStopped(own) })
		wantRunning(t, server, persons, api.PID, apisCommand)
		s.Run("halt", "api", "--now") // An agent that runs in tmux is not spared by that.
		testrig.Until(t, "the freeze", func() bool { return isStopped(apisCommand) })
		s.Run("resume", "api")

		// The console in there kills the session that it descends from.
		see := func(text string) {
			testrig.Until(t, "the console to show "+text, func() bool { return strings.Contains(inTmux("capture-pane -p -t console"), text) })
		}
		for _, step := range [][2]string{{"/", "web"}, {"w", "/w"}, {"e", "/we"}, {"b", "/web"}, {"Enter", "K kill"}, {"K", "Kill web?"}, {"y", "halted web, and ended"}} {
			time.Sleep(20 * time.Millisecond) // Keys that come closer together count as a paste.
			inTmux("send-keys -t console " + step[0])
			see(step[1])
		}
		s.AwaitGone(web.PID)
		wantText(t, s.Run("reap", "--processes"), "ended ", "it is a multiplexer")
		s.AwaitGone(own)
		wantRunning(t, server, persons, api.PID, apisCommand)
		if status := s.Status(); status.Totals().Leftovers != 0 || len(status.Leftovers) == 0 {
			t.Errorf("only spared ones should be left: %+v", status.Leftovers)
		}
		s.Run("kill", "api")
		s.AwaitGone(api.PID, apisCommand)
		wantRunning(t, server, persons)
	})
}

func TestANestedAgentAnOldCommandAndTheAskerAreNotTouched(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		s, web := claudeAtWork(t)
		s.finishes(`TOOL:Bash {"run_in_background": true, "command": "`+s.loop("old")+`"} ;; RUN:nohup `+s.loop("detached")+" >/dev/null 2>&1 &", activity.Done)
		old, detached, before := s.paused("old"), s.paused("detached"), testrig.Session(s.Status(), "web")
		web.Type("/clear")
		s.await("the new conversation", func(row model.Session) bool { return row.AgentSession != before.AgentSession })
		wantText(t, s.Run("reap", "--processes"), "no ended session has left a process")
		wantText(t, s.Exits(1, "reap", "--processes", "web"), "has not ended")
		awaitListed(s.Home, old, "web command running")
		awaitListed(s.Home, detached, "web detached running")

		s.finishes("RUN:interlock kill web 2>"+s.Path("said")+"; echo status $? >>"+s.Path("said"), activity.Done)
		wantText(t, s.Read("said"), "this command runs inside it", "status 1")
		if row := testrig.Session(s.Status(), "web"); row.Halt != "" {
			t.Errorf("got %+v", row)
		}

		s.Write("src/api/prompt", s.pause("nested"))
		web.Type("RUN:cd " + s.Path("src/api") + "; claude -p --name api --permission-mode default <prompt >/dev/null; true")
		nestedCommand, nested := s.paused("nested"), s.awaitNew("api")
		awaitListed(s.Home, nested.PID, "web command running, spared: the session api")
		awaitListed(s.Home, nestedCommand, "api command running")
		wantText(t, s.Run("halt", "web", "--now"), fmt.Sprintf("the session api (pid %d) was started by web, and is not halted with it", nested.PID))
		testrig.Until(t, "the freeze", func() bool { return isStopped(old) && isStopped(detached) })
		wantRunning(t, nested.PID, nestedCommand)
		out := s.Run("kill", "web", "--dry-run")
		wantText(t, out, "is not killed with it")
		if strings.Contains(out, "2 claude") {
			t.Errorf("got %s", out)
		}
	})
}

func TestABackgroundSessionOutlastsItsStarterAndKillSaysThatItWillComeBack(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		g, _ := claudeAtWork(t)
		g.Write("src/api/prompt", g.pause("go"))
		g.finishes("RUN:cd "+g.Path("src/api")+`; claude --bg --permission-mode default "$(cat prompt)"`, activity.Done)
		command, api := g.paused("go"), g.awaitNew("api")
		untouched := []int{command}
		for pid := api.PID; pid > 1; pid = (procs.System{}).Process(pid).Parent { // These are its daemon and its terminal's host.
			untouched = append(untouched, pid)
		}
		g.Run("halt", "web", "--now")
		g.Run("kill", "web")
		g.Run("reap", "--processes")
		wantRunning(t, untouched...)

		out := g.Run("kill", api.ID)
		g.AwaitGone(api.PID, command)
		_, stop, _ := strings.Cut(out, "again: `claude ")
		stop, _, _ = strings.Cut(stop, "`")
		if said, status := g.RunToEnd("src/api", "claude", strings.Fields(stop)...); status != 0 || !strings.HasPrefix(stop, "stop ") {
			t.Errorf("kill said %q, and that command %q", out, said)
		}
	})
}

// asToolOf runs a script with the marks that Claude Code gives to a tool's command, and gives
// the pid that the script prints.
func asToolOf(h *testrig.Home, a *standin.Agent, script string) int {
	h.T.Helper()
	marks := []string{"AI_AGENT=claude-code_2_agent", fmt.Sprint("CLAUDE_PID=", a.PID), "CLAUDE_CODE_SESSION_ID=" + a.SessionID, "CLAUDE_CODE_MESSAGING_SOCKET=" + a.Socket}
	pid, err := strconv.Atoi(strings.TrimSpace(h.With(marks...).In(a.Cwd).Do("bash", "-c", script)))
	testrig.Must(h.T, err)
	return pid
}

func detach(command string) string {
	return "setsid " + command + " </dev/null >/dev/null 2>&1 & echo $!"
}

// guardedHome is for stand-ins, which the guard is installed for.
func guardedHome(t *testing.T) *testrig.Home {
	h := testrig.NewHome(t)
	h.Write(".claude/settings.json", "{}")
	h.Run("guard", "install")
	return h
}

func TestThePersonsOwnProgramsAreSpared(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		testrig.Need(t, "ssh", "ssh-agent", "script")
		h := guardedHome(t)
		h.Serve("far", testrig.NewHome(t))
		h.Write(".config/interlock/config.toml", "[processes]\nagents = []\nspare = [\"mine\"]\n")
		web := h.Agent("web", "src/web")
		ssh := "ssh -F " + h.Path("ssh/config") + " -o ControlPath=" + h.Path("mux")
		// A master that goes into the background writes its title over its marks.
		persisting := asToolOf(h, web, ssh+" -o ControlMaster=auto -o ControlPersist=yes far true </dev/null >/dev/null 2>&1; "+ssh+" -O check far 2>&1 | tr -dc 0-9")
		spared := map[int]string{
			asToolOf(h, web, detach(ssh+"2 -MN far")):                     "an ssh master",
			asToolOf(h, web, detach("ssh-agent -D -a "+h.Path("agent"))):  "a key agent",
			asToolOf(h, web, detach("script -qc 'sleep 1000' /dev/null")): "a program with a terminal",
		}
		named := func(name, args string) int {
			testrig.Must(t, os.Symlink("/bin/sh", h.Path(name)))
			return asToolOf(h, web, detach(h.Path(name)+" -c 'sleep 1000; true' "+args))
		}
		spared[named("firefox", "")], spared[named("nvim", "")], spared[named("swaylock", "")], spared[named("mine", "")] = "a browser", "an editor", "a locker", "named in processes.spare"
		headless := named("chromium", "--headless=new")
		for pid, what := range spared {
			awaitListed(h, pid, "web detached running, spared: "+what)
		}
		h.Run("halt", "web", "--now")
		awaitListed(h, headless, "web detached frozen")
		h.Kill(web)
		h.Run("reap", "--processes", "web")
		h.AwaitGone(headless)
		wantRunning(t, persisting)
		for pid, what := range spared {
			awaitListed(h, pid, "web leftover running, spared: "+what)
		}
	})
}

func TestWhatIsNoLeftoverOfOursIsLeftAlone(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		h, other := guardedHome(t), testrig.NewHome(t)
		ofOtherHome, ended := other.Agent("far", "src/far"), h.Agent("old", "src/old")
		unlisted, err := standin.Start(h.Path("another-profile"), "hidden", h.Path("src/hidden"), h.NewSocketPath())
		testrig.Must(t, err)
		pids := []int{
			asToolOf(other, ofOtherHome, detach("sleep 1000")), asToolOf(h, unlisted, detach("sleep 1000")),
			asToolOf(h, ended, "env -i HOME=$HOME "+detach("sleep 1000")),
		}
		// In a container the same marks mean other pids.
		container := asToolOf(h, ended, "marks=$(env | grep -e CLAUDE -e AI_AGENT); env -i HOME=$HOME "+detach("unshare --pid --fork env $marks setsid sleep 1000"))
		testrig.Until(t, "the container", func() bool { return len(procs.System{}.Children(container)) > 0 })
		pids = append(pids, procs.System{}.Children(container)[0].PID)
		testrig.Until(t, "all to have started", func() bool {
			return !slices.ContainsFunc(pids, func(pid int) bool { return procs.System{}.Process(pid).Name != "sleep" })
		})
		other.Kill(ofOtherHome)
		h.Kill(ended)
		wantText(t, h.Run("reap", "--processes"), "no ended session has left a process")
		wantRunning(t, pids...)
		if listed := ps(h); len(listed) > 0 {
			t.Errorf("got %+v", listed)
		}
	})
}

func TestAReusedPIDProvesNothing(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		h := guardedHome(t)
		var left int
		var reuser *standin.Agent
		testrig.Until(t, "a later session with the same pid", func() bool { // A thread of this test may get the pid first.
			if reuser != nil {
				h.Kill(reuser)
			}
			old := h.Agent("old", "src/old")
			left = asToolOf(h, old, detach("sleep 1000")+"; sleep 0.02") // Start times are in ticks of 10 ms.
			h.Kill(old)
			testrig.Must(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(old.PID-1)), 0))
			reuser = h.Agent("new", "src/new")
			return reuser.PID == old.PID
		})
		awaitListed(h, left, "old leftover running")
		wantText(t, h.Run("halt", "new", "--now"), "it has no command running")
		wantRunning(t, left)
		h.Run("reap", "--processes")
		h.AwaitGone(left)
		wantRunning(t, reuser.PID)
	})
}

func TestProcessesThatResistAreFrozenAndEnded(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		h := guardedHome(t)
		h.Serve("far", h)
		h.Config(h.SSHConfig())
		web := h.Agent("web", "src/web")
		deaf := asToolOf(h, web, detach(`bash -c "trap '' TERM; while :; do sleep 0.01; done"`))
		forking := asToolOf(h, web, detach(`bash -c "trap '' TERM; while :; do (setsid sleep 0.3 &); done"`))
		testrig.Until(t, "many forks", func() bool { return len(ps(h)) > 5 })
		wantText(t, h.Run("halt", "web", "--now", "--host", "far"), "froze ")
		testrig.Until(t, "all to be frozen", func() bool { return !strings.Contains(h.Run("ps", "--host", "far"), "running") })
		wantText(t, h.Run("kill", "web", "--host", "far"), "That leaves")
		wantText(t, h.Run("reap", "--processes", "--host", "far"), "ended ")
		if listed := ps(h); len(listed) > 0 || testrig.Running(deaf) || testrig.Running(forking) {
			t.Errorf("these run on: %+v", listed)
		}
	})
}

func TestACommandOfAnotherUserIsNamedAsNotFrozen(t *testing.T) {
	testrig.WithOwnPIDs(t, func(t *testing.T) {
		testrig.Need(t, "setpriv")
		h := guardedHome(t)
		// As under sudo, the command is root's and its environment cannot be read.
		agent := h.Background(h.Program("bash", "-c", fmt.Sprintf("setsid sleep 1000 & echo $! >%s; exec setpriv --reuid=%d tail -f /dev/null", h.Path("root.pid"), testrig.Nobody)))
		testrig.Until(t, "the agent", func() bool { return procs.System{}.Process(agent.PID).Name == "tail" })
		web := h.Agent("web", "src/web")
		testrig.Must(t, os.Remove(h.Path(fmt.Sprint(".claude/sessions/", web.PID, ".json"))))
		entry := *web
		entry.PID, entry.ProcStart, entry.Socket = agent.PID, procs.System{}.Process(agent.PID).Start, ""
		testrig.Must(t, entry.Register())
		user, command := h.Unprivileged(), h.PIDs("root.pid")[0]
		awaitListed(user, command, "web command running")
		wantText(t, user.Exits(1, "halt", "web", "--now"), fmt.Sprintf("NOT ALL FROZEN: sleep (pid %d) cannot be signalled", command))
		if row := testrig.Session(user.Status(), "web"); row.Frozen != 0 || row.CommandsRunning != 1 {
			t.Errorf("got %+v", row)
		}
		user.Run("resume", "web")
		wantText(t, user.Exits(1, "kill", "web"), fmt.Sprintf("sleep (pid %d) cannot be signalled", command))
		h.AwaitGone(agent.PID)
		testrig.Must(t, syscall.Kill(command, syscall.SIGKILL))
	})
}

func TestAnOlderHostGetsItsHaltAndItsLockdownAndTheRestIsReported(t *testing.T) {
	t.Parallel()
	released := testrig.SecondRelease.Binary(t)
	near, far := testrig.NewHome(t), guardedHome(t)
	near.Serve("far", far)
	near.Config(near.SSHConfig())
	binary := far.Path(".local/bin/interlock")
	testrig.Must(t, errors.Join(os.Remove(binary), os.Symlink(released, binary)))
	far.Agent("web", "src/web")
	wantText(t, near.Exits(1, "kill", "web", "--dry-run", "--host", "far"), "no process was signalled: far runs an older interlock")
	wantText(t, near.Exits(1, "reap", "--processes", "--dry-run", "--host", "far"), "no process was signalled: far runs an older interlock")
	wantText(t, near.Exits(1, "halt", "web", "--now", "--host", "far"), "halted web", "does NOT FREEZE detached processes")
	wantText(t, near.Exits(1, "lockdown", "--now", "--host", "far"), "which cannot freeze")
	if s := far.Status(); !s.Capture.Blocked(gate.Lockdown) || !testrig.Session(s, "web").HaltedByName {
		t.Errorf("got %+v", s)
	}
}

func TestAnOlderInterlockThawsNothingThatALockdownHasFrozen(t *testing.T) {
	t.Parallel()
	released, h := testrig.SecondRelease.Binary(t), guardedHome(t).Isolated()
	near := testrig.NewHome(t)
	near.Serve("far", h)
	near.Config(near.SSHConfig())
	pid := asToolOf(h, h.Agent("web", "src/web"), detach("sleep 1000"))
	wantText(t, near.Run("lockdown", "--now", "--host", "far"), "web: froze 1 process (sleep)")
	h.Do(released, "reap")
	h.Do(released, "lockdown", "--release")
	awaitListed(h, pid, "web detached frozen")
	h.Run("resume", "web")
	wantRunning(t, pid)
}
