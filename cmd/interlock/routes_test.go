package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/guard"
	"interlock/sources/procs"
)

// scriptAsAgent registers a shell script, with those arguments, as the session web.
func scriptAsAgent(h *testrig.Home, script string, args ...string) *standin.Agent {
	agent := *h.Unregistered("web", "repo/web", h.NewSocketPath())
	cmd := h.Program("sh", append([]string{"-c", script + "\nread line", "claude"}, args...)...)
	_, err := cmd.StdinPipe()
	testrig.Must(h.T, err)
	agent.PID = h.Background(cmd).PID
	agent.ProcStart, agent.StartedAt = procs.System{}.Process(agent.PID).Start, agent.StartedAt+1
	testrig.Must(h.T, agent.Register())
	return &agent
}

func TestPeersGoByTheLayersOfTheSettings(t *testing.T) {
	t.Parallel()
	const user, managed, project, local = ".claude/settings.json", "managed-settings.json", "repo/web/.claude/settings.json", "repo/.claude/settings.local.json"
	set := func(value string) string { return fmt.Sprintf(`{"crossSessionInbound": %q}`, value) }
	type files map[string]string
	for name, tc := range map[string]struct {
		files files
		args  []string
		want  guard.RouteState
	}{
		"unset":                     {want: guard.Open},
		"refuse":                    {files{user: "\xef\xbb\xbf" + set("refuse") + "\r\n"}, nil, guard.Closed},
		"hold":                      {files{user: set("hold")}, nil, guard.Asks},
		"a misspelt value":          {files{user: set("Refuse")}, nil, guard.Open},
		"invalid JSON":              {files{user: set("refuse") + ","}, nil, guard.Open},
		"a file that is rejected":   {files{user: `{"crossSessionInbound": "refuse", "permissions": {"allow": "Bash"}}`}, nil, guard.Open},
		"a faulty hook beside it":   {files{user: `{"crossSessionInbound": "refuse", "hooks": {"Stop": [{}]}}`}, nil, guard.Closed},
		"a file that is too large":  {files{user: set("refuse") + strings.Repeat(" ", 1<<20)}, nil, guard.Unknown},
		"the flag beats the user":   {files{user: set("refuse")}, []string{"--settings", set("accept")}, guard.Open},
		"managed beats the flag":    {files{managed: set("accept")}, []string{"--settings=" + set("refuse")}, guard.Open},
		"a managed drop-in":         {files{managed: set("accept"), "managed-settings.d/1.json": set("refuse")}, nil, guard.Closed},
		"a stricter git root":       {files{managed: set("accept"), local: set("refuse"), "repo/.git": ""}, nil, guard.Closed},
		"a parent that is no root":  {files{local: set("refuse")}, nil, guard.Open},
		"a project cannot loosen":   {files{user: set("refuse"), project: set("accept")}, nil, guard.Closed},
		"a source that is left out": {files{user: set("refuse")}, []string{"--setting-sources", "project"}, guard.Open},
		"the flag's file":           {files{"repo/web/s.json": set("refuse")}, []string{"--settings", "s.json"}, guard.Closed},
		"the flag's file is gone":   {files{user: set("refuse")}, []string{"--settings", "s.json"}, guard.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			for path, content := range tc.files {
				h.Write(path, content)
			}
			scriptAsAgent(h, "", tc.args...)
			if routes := h.Status().Sessions[0].Routes(); len(routes) != 2 || routes[1].State != tc.want {
				t.Errorf("got %+v, want %s", routes, tc.want)
			}
			if warned := strings.Contains(h.Run("disarm", "web"), "by peers"); warned == (tc.want == guard.Closed) {
				t.Errorf("the disarm warned: %v", warned)
			}
		})
	}
}

func TestAHaltSaysWhenNoGuardWillHoldIt(t *testing.T) {
	t.Parallel()
	for want, tc := range map[string]struct {
		project string
		args    []string
		guard   guard.Status
	}{
		"disableAllHooks in":  {`{"disableAllHooks": true}`, nil, guard.Broken},
		"started with --bare": {"{}", []string{"--bare", "--channels", "x", "--remote-control"}, guard.Off},
	} {
		h := testrig.NewHome(t)
		h.Write("repo/web/.claude/settings.json", tc.project)
		scriptAsAgent(h, "", tc.args...)
		h.Run("guard", "install")
		wantText(t, h.Exits(1, "halt", "web"), "NOT HALTED", want)
		s := h.Status()
		if row := s.Sessions[0]; row.Guard != tc.guard || row.Halt != guard.Pending || !slices.Contains(testrig.Codes(s), model.HaltUnenforced.Code) {
			t.Errorf("got %+v and %v", row, testrig.Codes(s))
		}
		if tc.guard == guard.Off {
			wantText(t, h.Run("status"), "peers, channels, remote-control open")
			wantText(t, h.Run("lockdown"), "web is not halted, because the guard is off: the session was started with --bare")
		}
	}
}

func TestTheGuardIsBrokenOnlyByAFaultThatCostsTheWholeFile(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]guard.Status{`"Stop": [{}],`: guard.Unheard, `"PermissionRequest": [{}],`: guard.Broken} {
		h := testrig.NewHome(t)
		h.Agent("web", "web")
		h.Run("guard", "install")
		h.Write(".claude/settings.json", strings.Replace(h.Read(".claude/settings.json"), `"hooks": {`, `"hooks": {`+fault, 1))
		if row := h.Status().Sessions[0]; row.Guard != want {
			t.Errorf("with %s the guard is %s: %s", fault, row.Guard, row.GuardReason)
		}
	}
}

func TestInstallKeepsALinkAndTheMode(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	const original = "\xef\xbb\xbf{\r\n\t\"model\": \"x\"\r\n}"
	target, link := h.Write("dotfiles/claude.json", original), h.In(".claude").Path(".claude/settings.json")
	testrig.Must(t, errors.Join(os.Chmod(target, 0o640), os.Symlink("../dotfiles/claude.json", link)))
	wantText(t, h.Run("guard", "install", "--dry-run"), "would add", link, "monitors and teammates")
	wantText(t, h.Exits(1, "guard", "status"), "not installed")
	wantText(t, h.Run("guard", "install")+h.Run("guard", "install")+h.Run("guard", "status"), "added two hooks", "already in", "claude: installed")
	h.Run("guard", "uninstall")
	info, _ := os.Stat(target)
	if _, err := os.Readlink(link); err != nil || h.Read(target) != original || info.Mode().Perm() != 0o640 {
		t.Errorf("got %q with the mode %v (%v)", h.Read(target), info.Mode(), err)
	}

	h.Run("guard", "install")
	broken := h.Read(target) + ","
	h.Write(target, broken)
	wantText(t, h.Exits(1, "guard", "uninstall")+h.Exits(1, "guard", "status"), "is unchanged: it does not parse: line", "BROKEN")
	wantText(t, h.Run("guard", "install", "--agent", "codex")+h.Exits(2, "guard", "install", "--agent", "x"), ".codex/hooks.json", "must be one of")
	if h.Read(target) != broken {
		t.Error("a file that does not parse was changed")
	}
}

func TestHaltOnAHostAndOnOneWithAnOlderInterlock(t *testing.T) {
	t.Parallel()
	released := testrig.ReleasedBinary(t)
	near, far := nearAndFar(t)
	near.Run("guard", "install", "--host", "far")
	wantText(t, near.Run("halt", "--host", "far", "api"), "far: halted api")
	wantText(t, near.Run("status", "--line", "--host", "far"), "1 halting")
	wantText(t, near.Run("resume", "--host", "far", "api"), "far: resumed api")

	binary := far.Path(".local/bin/interlock")
	testrig.Must(t, errors.Join(os.Remove(binary), os.Symlink(released, binary)))
	near.Run("capture", "pause", "--host", "far")
	for _, verb := range []string{"halt", "resume"} {
		wantText(t, near.Exits(1, verb, "--host", "far", "api"), "far runs an older interlock")
	}
	wantText(t, near.Run("disarm", "--host", "far", "api"), "may still push")
	var s model.Snapshot
	testrig.Must(t, json.Unmarshal([]byte(near.Run("status", "--json", "--host", "far")), &s))
	if worst, _ := s.Sessions[0].Routes().Worst(); worst != guard.Unknown || len(s.Sessions[0].Routes()) == 0 || len(s.Hosts[0].Capture.Holds) != 1 {
		t.Errorf("got %+v, and the capture %+v", s.Sessions[0], s.Hosts[0].Capture)
	}
}

func TestSessionsThatShareAnArmFileAreHaltedOneByOne(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	for _, name := range []string{"one", "two", "three"} {
		testrig.Must(t, h.Unregistered(name, "src", "").Register())
	}
	h.Run("guard", "install")
	wantText(t, h.Exits(1, "halt"), "name one, or give --all")
	h.Run("halt", "one", "two")
	h.Run("resume", "one")
	s := h.Status()
	if testrig.Session(s, "two").Halt != guard.Pending || s.Totals().Halting != 1 {
		t.Errorf("got %+v", s.Sessions)
	}
}
