package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"interlock/cmd/testrig"
)

const denyRules = `{"permissions": {"deny": ["Bash(rm *)"]}}` + "\n"

func TestAnInstallWaitsForAFileThatIsBeingSaved(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"kept open": `(echo emptied >&2; sleep 2.5; cat template) >"$0"`,
		"reopened":  `: >"$0"; echo emptied; sleep 0.5; cat template >"$0"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			h.Write("template", denyRules)
			writer := h.Background(h.Program("sh", "-c", script, h.Write(".claude/settings.json", "{}")))
			writer.Await("emptied")
			h.Run("guard", "install")
			writer.Wait()
			wantText(t, h.Read(".claude/settings.json"), "Bash(rm *)", "guard hook claude")
		})
	}
}

func TestAnInstallKeepsAHardLink(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	testrig.Must(t, os.Link(h.Write(".claude/settings.json", denyRules), h.Path("dotfile")))
	h.Run("guard", "install")
	wantText(t, h.Read("dotfile"), "Bash(rm *)", "guard hook claude")
	if h.Run("guard", "uninstall"); h.Read("dotfile") != denyRules || h.Read(".claude/settings.json") != denyRules {
		t.Errorf("got %q", h.Read("dotfile"))
	}
}

func nearlyTooLarge() string { return `{"x": "` + strings.Repeat("x", 1<<20-20) + `"}` }

func TestTheGuardComesOutOfAFileThatItHasMadeTooLarge(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Write(".claude/settings.json", `{"x": ""}`)
	h.Run("guard", "install")
	h.Write(".claude/settings.json", strings.Replace(h.Read(".claude/settings.json"), `{"x": ""`, strings.TrimSuffix(nearlyTooLarge(), "}"), 1))
	if h.Run("guard", "uninstall"); h.Read(".claude/settings.json") != nearlyTooLarge() {
		t.Error("the file did not come back")
	}
}

func TestADryRunFailsWhereAnInstallWould(t *testing.T) {
	t.Parallel()
	const bom = "\xef\xbb\xbf"
	for name, tc := range map[string]struct {
		path, content string
		status        int
	}{
		"a byte-order mark that is ignored": {".claude/settings.json", bom + denyRules, 0},
		"hooks that want trust":             {".codex/hooks.json", "{}", 0},
		"no JSON":                           {".claude/settings.json", "{", 1},
		"a file that would grow too large":  {".claude/settings.json", nearlyTooLarge(), 1},
		"a file that is dropped":            {".claude/settings.json", `{"cleanupPeriodDays": "7"}`, 1},
		"disableAllHooks":                   {".claude/settings.json", `{"disableAllHooks": true}`, 1},
		"allowManagedHooksOnly":             {"managed-settings.json", `{"allowManagedHooksOnly": true}`, 1},
		"strictPluginOnlyCustomization":     {"managed-settings.json", `{"strictPluginOnlyCustomization": true}`, 1},
		"a read-only folder":                {".claude/settings.json", denyRules, 1},
		"Codex without hooks":               {".codex/config.toml", "features.hooks = false", 1},
		"a byte-order mark in Codex":        {".codex/hooks.json", bom + "{}", 1},
		"Gemini CLI without hooks":          {".gemini/settings.json", `{"hooksConfig": {"enabled": false}}`, 1},
		"a byte-order mark in Gemini CLI":   {".gemini/settings.json", bom + "{}", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			dir := filepath.Dir(h.Write(tc.path, tc.content))
			h = h.Unprivileged()
			if name == "a read-only folder" {
				testrig.Must(t, os.Chmod(dir, 0o500))
				t.Cleanup(func() { _ = os.Chmod(dir, 0o700) })
			}
			install := []string{"guard", "install", "--agent", "claude"}
			if agent, isOwn := strings.CutPrefix(filepath.Dir(tc.path), "."); isOwn && agent != "" {
				install[3] = agent
			}
			if h.Exits(tc.status, append(install, "--dry-run")...); h.Read(tc.path) != tc.content {
				t.Error("the dry run has written")
			}
			h.Exits(tc.status, install...)
		})
	}
}

func TestKillingAnInstallAtEachStep(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	litter := func() []string {
		paths, _ := filepath.Glob(h.Path(".claude/.*"))
		return paths
	}
	littered := 0
	atEachStep(h, func() []string {
		h.Write(".claude/settings.json", denyRules)
		return []string{"guard", "install"}
	}, func(bool) {
		littered += len(litter())
		if h.Run("guard", "uninstall"); h.Read(".claude/settings.json") != denyRules || len(litter()) > 0 {
			t.Errorf("got %q, and %q beside it", h.Read(".claude/settings.json"), litter())
		}
	})
	if littered > 2 { // The file has a name only for its swap, and until its removal.
		t.Errorf("%d steps leave a temporary file", littered)
	}
}
