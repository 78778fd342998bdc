package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/guard"
	"interlock/sources/procs"
)

func secondReleasesFile(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/released/c6b14a7/" + pattern)
	content, err := os.ReadFile(strings.Join(paths, ""))
	testrig.Must(t, err)
	return string(content)
}

// withSecondReleasesSettings gives the settings that it has written, by their paths. They
// name the binary under test in place of its own.
func withSecondReleasesSettings(t *testing.T, h *testrig.Home) map[string]string {
	t.Helper()
	files := map[string]string{".claude/settings.json": "claude.json", ".codex/hooks.json": "codex.json", ".gemini/settings.json": "gemini.json"}
	for path, name := range files {
		files[path] = strings.ReplaceAll(secondReleasesFile(t, name), "/home/user/.local/bin/interlock", testrig.Binary(t))
		h.Write(path, files[path])
	}
	return files
}

func TestTheSecondReleasesEntriesAreTodays(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	files := withSecondReleasesSettings(t, h)
	if output := h.Run("guard", "install"); strings.Count(output, "the guard is already in") != len(files) {
		t.Errorf("said %q", output)
	}
	h.Run("guard", "uninstall")
	if h.Read(".claude/settings.json") != "{\n  \"permissions\": {\"deny\": [\"Bash(rm *)\"]}\n}\n" || h.Exists(".codex/hooks.json") {
		t.Errorf("an uninstall has left %q", h.Read(".claude/settings.json"))
	}
	h.Run("guard", "install")
	for path, want := range files {
		if got := h.Read(path); got != want {
			t.Errorf("%s is now written as\n%s\nand was\n%s", path, got, want)
		}
	}
}

func TestTheSecondReleasesStateOpensWhole(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	withSecondReleasesSettings(t, h)
	c := &hooked{chat: &chat{Home: h, agent: h.Agent("web", "src/web")}, calls: 1}
	c.add(c.path(), strings.Repeat(`{"type":"system"}`+"\n", 20000)+secondReleasesFile(t, "transcript-end.jsonl"))
	command := h.Background(h.Program("sleep", "1000"))
	command.Signal(syscall.SIGSTOP)

	// The files name processes and a boot that are long gone, so they get those of today.
	place := h.Place()
	named := func(pid int) string {
		return fmt.Sprintf(`"pid":%d,"start":%q`, pid, procs.System{}.Process(pid).Start)
	}
	today := strings.NewReplacer(
		`"pid":4214,"start":"277735"`, named(c.agent.PID), `"pid":4216,"start":"277735"`, named(command.PID),
		"11111111-2222-4333-8444-555555555555", place.Machine.BootID,
		"linux:0123456789abcdef0123456789abcdef:pid:[4026532174]", place.Machine.PIDDomain,
		"/home/user/.claude/projects/p/00000000-0000-4000-8000-000000000001.jsonl", c.path(),
		"4214-929d84074a49", fmt.Sprint(c.agent.PID, "-", model.Digest(place.Machine.PIDDomain)), "fe491b7836ec", model.Digest(c.path()))
	for _, name := range []string{
		"halts/4214-929d84074a49.json", "halts/4214-929d84074a49.frozen", "guard/4214-929d84074a49.json", "summaries/fe491b7836ec", "audit.jsonl", "machine.json",
	} {
		h.Write(filepath.Join(place.StateDir, today.Replace(name)), today.Replace(secondReleasesFile(t, "state/"+name)))
	}

	row := testrig.Session(h.Status(), "web")
	if !row.HaltedByName || row.HaltedAt.IsZero() || row.Frozen != 1 || row.Guard != guard.On || row.LastPush == nil || !row.LastPush.Refused || row.LastPush.From != "api" {
		t.Errorf("got %+v with the push %+v", row, row.LastPush)
	}
	if log := h.Run("log", "--json"); log != secondReleasesFile(t, "state/audit.jsonl") {
		t.Errorf("the log reads\n%s", log)
	}
	held := c.call()
	c.awaitHeld(1)
	wantText(t, h.Run("resume", "web"), "thawed 1 process")
	awaitStopped(t, command.PID, false)
	wantText(t, c.want("deny", held), "a push from api")
	c.add(c.path(), typedRecord)
	c.want("", c.call())
}

func TestAGuardThatTheSecondReleaseInstalledOutlastsAnUpgradeInMidTurn(t *testing.T) {
	t.Parallel()
	old := testrig.SecondRelease.Binary(t)
	g := newGuarded(t, autoMode)
	g.Run("guard", "uninstall")
	upgrade := func(to string) string {
		testrig.Must(t, os.Chmod(g.Write("opt/new", g.Read(to)), 0o755))
		testrig.Must(t, os.Rename(g.Path("opt/new"), g.Path("opt/interlock")))
		return g.Path("opt/interlock")
	}
	binary := upgrade(old)
	older := g.Write("opt/older", g.Read(old))
	testrig.Must(t, os.Chmod(older, 0o755))
	g.Do(binary, "guard", "install")
	c := g.session("web")
	c.Type(g.pause("go") + " ;; " + g.touch("upgraded"))
	g.paused("go")
	upgrade(testrig.Binary(t))
	g.Write("go", "")
	g.awaitMark("upgraded")
	c.AwaitStatus("idle")
	g.wantUnhindered()

	// An older console still reads what today's guard writes, and halts through it.
	c.Post("DO " + g.touch("pushed") + " END")
	g.awaitRefusals("peers")
	c.AwaitStatus("idle")
	wantText(t, g.Do(older, "guard", "status"), "web      on     refused")
	g.Do(older, "halt", "web")
	c.Type(g.touch("halted"))
	g.awaitHeld(c)
	g.Do(older, "resume", "web")
	g.awaitMark("halted")
	g.wantNoMark("pushed")
}
