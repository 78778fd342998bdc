package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/guard"
)

func TestHaltNamesWhyClaudeCodeRunsNoHook(t *testing.T) {
	t.Parallel()
	for cause, start := range map[string]struct{ env, args []string }{
		"CLAUDE_CODE_SAFE_MODE": {env: []string{"CLAUDE_CODE_SAFE_MODE=1"}},
		"CLAUDE_CODE_SIMPLE":    {env: []string{"CLAUDE_CODE_SIMPLE=1"}},
		"--setting-sources":     {args: []string{"--append-system-prompt", strings.Repeat("word ", 4000), "--setting-sources", "project"}},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			g := newGuarded(t, "default", start.env...)
			g.StartPrint("web", "WAIT:halt "+g.touch("ran")+" ;; WAIT:end ok", append(start.args, "--allowedTools", "Bash")...)
			testrig.Until(t, "the first request", func() bool { return g.API.Waits("halt") })
			g.awaitRow("web", "its turn", func(s model.Session) bool { return s.Status == "busy" })
			wantText(t, g.Exits(1, "halt", "web"), "NOT HALTED", cause)
			g.API.Release("halt")
			g.awaitMark("ran")
			wantText(t, g.awaitProblems("halt-unenforced")[0].Message, cause)
		})
	}
}

func TestManagedSettingsThatAllowOnlyPluginsTurnTheGuardOff(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	g.Write("src/web/.claude/settings.json", `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch $HOME/hooked"}]}]}}`)
	g.Write("managed-settings.json", `{"strictPluginOnlyCustomization": ["skills"]}`)
	wantText(t, g.Run("hook", "check", g.Path("src/web")), "0 dead")
	g.Write("managed-settings.json", `{"strictPluginOnlyCustomization": ["skills", "hooks"]}`)
	wantText(t, g.Exits(1, "hook", "check", g.Path("src/web")), "1 dead", "strictPluginOnlyCustomization")

	g.Do("sh", "-c", "mount -t tmpfs tmpfs /mnt && mkdir /mnt/up /mnt/work && mount -t overlay -o lowerdir=/etc,upperdir=/mnt/up,workdir=/mnt/work overlay /etc && "+
		"mkdir -p /etc/claude-code && cp managed-settings.json /etc/claude-code")
	c := g.session("web")
	wantText(t, g.Exits(1, "halt", "web"), "NOT HALTED", "strictPluginOnlyCustomization")
	g.finish(c, "", "ran")
	g.wantNoMark("hooked")
}

func TestHaltNamesCodexWithoutUserConfig(t *testing.T) {
	t.Parallel()
	g, _, web := guardedCodex(t)
	args := []string{"codex", "exec", "--ignore-user-config", "--skip-git-repo-check", "--yolo"}
	var table string
	for line := range strings.Lines(g.CodexConfig()) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			table = strings.Trim(line, "[]") + "."
		} else {
			args = append(args, "-c", table+line)
		}
	}
	h := g.In("src/api")
	h.Background(h.Program("/usr/bin/env", append(args, "WAIT:halt "+g.touch("ran")+" ;; WAIT:end ok")...))
	api := g.awaitNew("api", web)
	wantText(t, g.Exits(1, "halt", api.ID), "NOT HALTED", "--ignore-user-config")
	g.API.Release("halt")
	g.awaitMark("ran")
	g.awaitProblems("halt-unenforced")
}

func TestHaltNamesGeminiCLIInAnEditor(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withGemini)
	g.Run("guard", "install")
	h := g.In("src/web")
	cmd := h.Program("/usr/bin/env", "gemini", "--acp", "--yolo")
	input, err := cmd.StdinPipe()
	testrig.Must(t, err)
	p := h.Background(cmd)
	ask := func(id int, method, params, awaited string) {
		fmt.Fprintf(input, `{"jsonrpc": "2.0", "id": %d, "method": %q, "params": %s}`+"\n", id, method, params)
		testrig.UntilWithin(t, 6*testrig.Patience, "the answer to "+method, func() bool { return strings.Contains(p.Output(), awaited) })
	}
	ask(1, "initialize", `{"protocolVersion": 1, "clientCapabilities": {}}`, "agentCapabilities")
	ask(2, "session/new", fmt.Sprintf(`{"cwd": %q, "mcpServers": []}`, h.Cwd), `"sessionId":"`)
	_, session, _ := strings.Cut(p.Output(), `"sessionId":"`)
	g.awaitNew("web")
	wantText(t, g.Exits(1, "halt", "web"), "NOT HALTED", "--acp")
	ask(3, "session/prompt", fmt.Sprintf(`{"sessionId": %q, "prompt": [{"type": "text", "text": %q}]}`, session[:36], g.touch("ran")), "stopReason")
	g.awaitMark("ran")
	wantText(t, g.awaitProblems("halt-unenforced")[0].Message, "--acp")
}

func TestHaltNamesGeminiCLIsSandbox(t *testing.T) {
	t.Parallel()
	for cause, start := range map[string]struct {
		env, members string
		args         []string
	}{
		"--sandbox":      {args: []string{"--sandbox"}},
		"GEMINI_SANDBOX": {env: "docker"},
		"tools.sandbox":  {members: `"tools": {"sandbox": "docker"},`},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			g := unguarded(t, func(box *testrig.Sandbox) { box.SetUpGemini(start.members) })
			g.Run("guard", "install")
			g.script("bin/docker", `[ "$1" = run ] || { echo image; exit 0; }; touch `+g.Path("contained")+"; exec sleep 600")
			g.Home = g.With("PATH="+g.Path("bin")+":"+g.Getenv("PATH"), "GEMINI_SANDBOX="+start.env)
			g.Gemini("src/web", start.args...)
			testrig.UntilWithin(t, 6*testrig.Patience, "the container", func() bool { return g.Exists("contained") })
			testrig.UntilWithin(t, 3*testrig.Patience, "its row", func() bool { return testrig.Session(g.Status(), "web").Agent == "gemini" })
			wantText(t, g.Exits(1, "halt", "web"), "NOT HALTED", "sandbox because of "+cause)
		})
	}
}

func TestANativeWorkerInAnotherProfileHasARow(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	g.Write("work/.claude.json", g.Read(".claude.json"))
	g.Do("sh", "-c", `mkdir versions && ln -s "$(command -v claude)" versions/2.1.358`)
	h := g.In("src/web").With("CLAUDE_CONFIG_DIR=" + g.Path("work"))
	h.Background(h.Program(g.Path("versions/2.1.358"), "-p", "WAIT:halt "+g.touch("held"), "--name", "web", "--allowedTools", "Bash"))
	testrig.Until(t, "its row", func() bool { return testrig.Session(g.Status(), "web").Lives })
	wantText(t, g.Exits(1, "halt", "web"), "NOT HALTED", "It takes hold after `interlock guard install`")
	wantText(t, g.Run("guard", "install"), "work/settings.json")

	// A process of another home is none of ours.
	if other := g.With("HOME=" + g.Path("tmp")).Status(); len(other.Sessions) > 0 {
		t.Errorf("got %+v", other.Sessions)
	}
}

func TestAHaltOutlastsAMachineIDThatComesWhileSessionsRun(t *testing.T) {
	t.Parallel()
	box := testrig.NewHome(t).Sandbox()
	box.Cover("/etc/machine-id", "")
	box.Write(".claude/settings.json", `{"permissions": {"allow": ["Bash"]}}`)
	box.Run("guard", "install")
	g := &guarded{box, t, "default", box.Watch()}
	before, old := g.session("before"), g.session("old")
	g.Run("halt", "before")
	g.Cover("/etc/machine-id", machineID)
	later := g.session("later")
	g.Run("halt", "old", "later")
	for name, c := range map[string]*testrig.Claude{"before": before, "old": old, "later": later} {
		c.Type(g.touch(name))
		testrig.Until(t, "the held call of "+name, func() bool {
			row := testrig.Session(g.Status(), name)
			return row.Status == "busy" && row.Halt == guard.Halted
		})
		g.wantNoMark(name)
		g.Run("resume", name)
		g.awaitMark(name)
	}
	g.wantQuiet()
}

func TestACodexHaltOutlastsItsLockFileAndAnInputThatIsCutShort(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodex)
	g.Run("guard", "install")
	binary := testrig.Binary(t)
	cutter := g.script("cutter", fmt.Sprintf(`[ "$4" = tool ] && [ -e %s ] && { head -c "$(cat %[1]s)" | %[2]s "$@"; exit; }; exec %[2]s "$@"`, g.Path("cut"), binary))
	g.Write(".codex/hooks.json", strings.ReplaceAll(g.Read(".codex/hooks.json"), binary, cutter))
	c := g.Codex("src/web", "--yolo").TrustHooks()
	web := g.awaitNew("web")
	g.turn(c, web.ID, "heard")
	holds := func(mark string, waiting model.Session, meanwhile func()) {
		g.Run("halt", web.ID)
		meanwhile()
		c.Type(g.touch(mark))
		g.awaitWaitingGuard(waiting)
		g.Run("reap")
		g.wantNoMark(mark)
		g.Run("resume", web.ID)
		g.awaitMark(mark)
		g.awaitStatus(web.ID, "idle")
	}
	holds("after-the-id", web, func() { g.Write("cut", "100") })
	holds("within-the-id", model.Session{PID: web.PID}, func() { g.Write("cut", "20") })
	holds("unlocked", web, func() {
		testrig.Must(t, os.Remove(g.Path("cut")))
		testrig.Must(t, os.Remove(g.Path(".codex/thread-writer-locks/"+web.ID+".lock")))
		g.Run("reap")
	})
}

func TestAnUpgradeNeverLeavesTheBinaryMissing(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "make", "strace")
	h := testrig.NewHome(t)
	h.Write("tree/Makefile", h.Read(testrig.Root()+"/Makefile"))
	for _, file := range []string{"interlock", "share/interlock.1.gz", "share/completion.bash", "share/completion.zsh", "share/completion.fish", "../cmd/interlock/packaging/interlock.service"} {
		h.Write("tree/bin/"+file, "new")
	}
	installed := h.Write(".local/bin/interlock", "old")
	h.Do("strace", "-f", "-o", "trace", "-e", "trace=%file", "make", "-C", "tree", "-o", "share", "install", "RACE=")
	touches := slices.DeleteFunc(strings.Split(h.Read("trace"), "\n"), func(line string) bool {
		return !strings.Contains(line, `"`+installed+`"`) || (!strings.Contains(line, " unlink") && !strings.Contains(line, "O_WRONLY"))
	})
	if len(touches) > 0 || h.Read(installed) != "new" {
		t.Errorf("the binary holds %q after %q", h.Read(installed), touches)
	}
}

func TestGuardStatusSaysWhatABrokenBinaryDoesToTools(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := newHooked(h, h.Agent("web", "src/web"))
	h.Write(".claude/settings.json", strings.ReplaceAll(h.Read(".claude/settings.json"), testrig.Binary(t), h.Path("binary")))
	for name, content := range map[string]string{"empty": "", "blank": "\n", "another program": h.Read("/bin/true"), "text": "hello\n", "cut short": h.Read(testrig.Binary(t))[:1<<16]} {
		h.Do("install", "-m", "755", h.Write("content", content), "binary")
		want := map[bool]string{true: "tools run unguarded", false: "every tool is blocked"}[c.call().Wait() == 0]
		if out := h.Exits(1, "guard", "status"); !strings.Contains(out, want) {
			t.Errorf("%s: got %q, want %q", name, out, want)
		}
	}
}

func TestTheFirstHaltAndLockdownHoldOnAFullDisk(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).Isolated()
	disk := h.SmallDisk(".local")
	c := newHooked(h, h.Agent("web", "src/web"))
	h.Do("sh", "-c", "cd .local; cat /dev/zero >full; i=0; while touch $i; do i=$((i+1)); done; true")
	for _, commands := range [][2]string{{"halt web", "resume web"}, {"lockdown", "lockdown --release"}} {
		h.Run(strings.Fields(commands[0])...)
		held := c.call()
		testrig.Until(t, "the guard to wait", func() bool {
			return strings.Contains(h.Do("sh", "-c", fmt.Sprintf("ls -l /proc/$(pgrep -P %d)/fd || true", held.PID)), "inotify")
		})
		h.Run(strings.Fields(commands[1])...)
		c.want("", held)
		h.Do("sh", "-c", "cd .local; i=0; while touch more$i; do i=$((i+1)); done; true")
	}
	if _, err := os.Create(disk + "/room"); err == nil {
		t.Error("the disk was not full")
	}
}

func TestHaltSaysWhatItLeavesPossible(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default", "STY=1.desk")
	g.Write("src/web/.claude/skills/peek/SKILL.md", "---\ndescription: peeks\n---\nhello !`touch "+g.Path("inline")+"`\n")
	c := g.session("web")
	c.Type(`TOOL:Write {"file_path": "` + g.Path("src/web/approved") + `", "content": "x"}`)
	c.AwaitStatus("waiting")
	wantText(t, g.Run("halt", "web"), "at the agent's dialog runs if it is approved", "a skill's inline commands still run", "keys that a script sends through screen")
	c.Confirm("Do you want to create")
	g.awaitMark("src/web/approved")
	g.awaitHalt("web", guard.Halted)
	c.Type("/peek")
	g.awaitMark("inline")
	g.Console(120, 40).See("It refuses pushes. But keys that a script sends through screen")
	g.wantNoAlarm()
}
