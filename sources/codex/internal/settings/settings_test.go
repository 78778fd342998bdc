package settings

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/model/verdict"
)

func entry(event, matcher, members string) string {
	return `{"hooks": {"` + event + `": [{"matcher": "` + matcher + `", "hooks": [{"type": "command", "command": "a"` + members + `}]}]}}`
}

// expect checks the first finding on the only hook, given as "severity code: part of the message", or "" for none.
func expect(t *testing.T, text, want string) {
	t.Helper()
	hooks := ParseHooks("f", text, time.Time{}).Declared()
	if len(hooks) != 1 {
		t.Errorf("%s: got %d hooks", text, len(hooks))
		return
	}
	var got verdict.Finding
	if len(hooks[0].Findings) > 0 {
		got = hooks[0].Findings[0]
	}
	kind, says, _ := strings.Cut(want, ": ")
	if strings.TrimSpace(string(got.Severity)+" "+got.Code) != kind || !strings.Contains(got.Message, says) {
		t.Errorf("%s: got %+v, want %q", text, got, want)
	}
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFindings(t *testing.T) {
	sound := entry("Stop", "", "")
	with := func(old, replacement string) string { return strings.Replace(sound, old, replacement, 1) }
	for _, c := range [][2]string{
		{sound, ""},
		{with(`""`, "null"), ""},
		{entry("PreToolUse", "Edit|mcp__a__b", ""), ""},
		{entry("SubagentStart", "any.*", ""), ""},
		{entry("PreToolUse", "shell", ""), `dead matcher: write "matcher": "Bash"`},
		{entry("PreToolUse", "mcp__a", ""), `dead matcher: write "matcher": "mcp__a__.*"`},
		{entry("SubagentStart", "mcp__a", ""), ""},
		{entry("PreToolUse", "bash|Edit", ""), `warning matcher: write "matcher": "Bash|Edit"`},
		{entry("PreToolUse", "^(?!Edit)", ""), "dead matcher: no look-ahead"},
		{entry("PreToolUse", "Bash(", ""), "dead matcher: no valid regular expression"},
		{entry("SessionStart", "startu", ""), `warning matcher: did you mean "startup"?`},
		{entry("Stop", "Bash", ""), "warning ignored-key: Stop ignores its matcher"},
		{entry("BeforeTool", "", ""), `dead event-name: write "PreToolUse"`},
		{entry("Notification", "", ""), "warning unknown-event: another agent's event"},
		{entry("Stop", "", `, "timeout": 5000`), `warning timeout-unit: write "timeout": 5`},
		{entry("SessionEnd", "", `, "timeout": 10`), "warning timeout-limit: 3 s at most"},
		{entry("Stop", "", `, "timeout": 1.5`), "dead file-ignored: whole number"},
		{entry("Stop", "", `, "async": "true"`), `dead file-ignored: write "async": true`},
		{entry("Stop", "", `, "onFailure": "retry"`), "warning unknown-format"},
		{entry("Stop", "", `, "if": "x"`), `warning ignored-key: Codex ignores "if"`},
		{with(`"a"`, `" "`), "dead empty-command"},
		{with(`"a"`, `"$CLAUDE_PROJECT_DIR/a"`), "warning unset-variable"},
		{with(`"command",`, `"Command",`), "dead file-ignored: case counts"},
		{with(`"command",`, `"prompt",`), "warning unknown-type"},
		{with(`"command",`, `"http",`), "warning unknown-format"},
		{with(`"type": "command",`, ""), `dead file-ignored: no "type"`},
		{with(`""`, "1"), `dead file-ignored: "matcher" must be a string`},
		{with("{", `{"version": 1, `), `warning unknown-format: the key "version"`},
		{with("{", "{// note\n"), "dead file-ignored: no comment"},
		{`{"Stop": [{"hooks": [{"command": "a"}]}]}`, `dead file-ignored: not directly under "hooks"`},
		{`{"hooks": {"Stop": [{"command": "a"}]}}`, `dead malformed: no "hooks" list`},
		{`{"hooks": {"Stop": [{"command": "a"}], "Stop": []}}`, "dead file-ignored: comes again"},
	} {
		expect(t, c[0], c[1])
	}
}

func TestAHookIsDeclaredAsCodexRunsIt(t *testing.T) {
	hook := ParseHooks("f", entry("PreToolUse", "Edit", `, "statusMessage": "a<b", "async": true`), time.Time{}).Hooks[0]
	if !hook.Matcher.Matches("apply_patch") || hook.Label != "a<b" || !hook.Async || !hook.Bash || hook.Timeout != 10*time.Minute || len(hook.NamesOfProject()) != 0 {
		t.Errorf("got %+v", hook)
	}
	const identity = `{"event_name":"pre_tool_use","hooks":[{"async":true,"command":"a","statusMessage":"a<b","timeout":600,"type":"command"}],"matcher":"Edit"}`
	if want := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(identity))); hook.Hash != want || Place(hook) != ":pre_tool_use:0:0" {
		t.Errorf("its trust is at %s with %s, want %s", Place(hook), hook.Hash, want)
	}
}

func TestReadHooks(t *testing.T) {
	if f, err := ReadHooks(filepath.Join(t.TempDir(), "none")); err != nil || len(f.Hooks) > 0 || f.Fault() != nil {
		t.Errorf("a missing file gives %+v and %v", f, err)
	}
	f, err := ReadHooks(write(t, "\ufeff"+entry("Stop", "", "")))
	if err != nil || len(f.Hooks) != 1 || !strings.Contains(fmt.Sprint(f.Fault()), "line 1: Codex ignores every hook in this file: it begins with a byte-order mark") {
		t.Errorf("a byte-order mark gives %v and %v", f.Fault(), err)
	}
}

func TestReadConfig(t *testing.T) {
	c, err := ReadConfig(write(t, `project_root_markers = [".hg"]
features = {codex_hooks = false}
projects = {"/p" = {trust_level = "trusted"}, "/q" = {trust_level = "untrusted"}}
plugins = {"on@m" = {}, "off@m" = {enabled = false}}
[hooks.state."f:stop:0:0"]
trusted_hash = "sha256:1"
enabled = false
[[hooks.Stop]]
[[hooks.Stop.hooks]]
type = "command"
# command = "a"
command = "a"
timeout = 5000
`))
	if err != nil || len(c.Hooks) != 1 {
		t.Fatalf("got %+v and %v", c, err)
	}
	if hook := c.Hooks[0]; hook.Line != 12 || hook.Findings[0].Line != 12 {
		t.Errorf("the hook is %+v", hook)
	}
	if c.States["f:stop:0:0"] != (HookState{"sha256:1", true}) || !c.Projects["/p"] || c.Projects["/q"] || *c.HooksOn || c.PluginsOn != nil ||
		!slices.Equal(c.Plugins, []string{"on@m"}) || !slices.Equal(c.RootMarkers, []string{".hg"}) {
		t.Errorf("got %+v", c)
	}
	if _, err := ReadConfig(write(t, "\nkey = secret")); err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "secret") {
		t.Errorf("faulty TOML gives %v", err)
	}
}
