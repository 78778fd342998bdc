package settings

import (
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
	hooks := Parse("f", text, time.Time{}).Declared()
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
	sound := entry("AfterAgent", "", "")
	with := func(old, replacement string) string { return strings.Replace(sound, old, replacement, 1) }
	for _, c := range [][2]string{
		{with("{", "{// note\n"), ""},
		{entry("BeforeTool", "read_.*|mcp_a_b", ""), ""},
		{entry("SessionStart", " startup ", ""), ""},
		{entry("BeforeTool", "Bash", ""), `dead matcher: write "matcher": "^run_shell_command$"`},
		{entry("BeforeTool", "*.py", ""), "dead matcher: no valid regular expression"},
		{entry("BeforeTool", "a b", ""), "dead matcher: no name can fit it"},
		{entry("SessionStart", "startup|resume", ""), "dead matcher: one exact word"},
		{entry("SessionStart", "Startup", ""), "dead matcher: case counts"},
		{entry("AfterAgent", "x", ""), "warning ignored-key: ignores its matcher"},
		{entry("PreToolUse", "", ""), `dead event-name: write "BeforeTool"`},
		{entry("AfterToo", "", ""), `warning unknown-event: did you mean "AfterTool"?`},
		{entry("AfterAgent", "", `, "timeout": 30`), `warning timeout-unit: write "timeout": 30000`},
		{entry("AfterAgent", "", `, "timeout": 0`), "dead timeout-limit"},
		{entry("AfterAgent", "", `, "matcher": "x"`), "warning ignored-key: move it out"},
		{with(`"a"`, `""`), "dead empty-command"},
		{with(`"type": "command",`, ""), `dead malformed: no "type"`},
		{with(`"command",`, `"Command",`), "dead malformed: case counts"},
		{with(`"command",`, `"http",`), "warning unknown-type: if Gemini CLI does not either"},
		{with(`"a"`, `"a",`), "dead file-ignored: no comma after the last item"},
		{`{"hooks": {"AfterAgent": {"command": "a"}}}`, "dead malformed: must be a list of entries"},
		{`{"hooks": {"AfterAgent": [{"hooks": ["a"]}]}}`, "dead malformed: a hook must be an object"},
		{`{"AfterAgent": [{"hooks": [{"command": "a"}]}]}`, "dead misplaced"},
	} {
		expect(t, c[0], c[1])
	}
}

func TestAHookIsDeclaredAsGeminiRunsIt(t *testing.T) {
	hook := Parse("f", entry("BeforeTool", "shell", `, "name": "lint", "timeout": 1500`), time.Time{}).Hooks[0]
	if !hook.Matcher.Matches("run_shell_command") || hook.Label != "lint" || hook.Timeout != 1500*time.Millisecond || hook.NamesOfProject()[0] != "GEMINI_PROJECT_DIR" {
		t.Errorf("got %+v", hook)
	}
}

func TestRead(t *testing.T) {
	s, err := Read(write(t, `{"hooksConfig": {"enabled": false, "disabled": ["lint"]}, "security": {"folderTrust": {"enabled": true}}}`))
	if err != nil || *s.HooksOn || !*s.ChecksTrust || !slices.Equal(s.Disabled, []string{"lint"}) {
		t.Errorf("got %+v and %v", s, err)
	}
	if s, err := Read(filepath.Join(t.TempDir(), "none")); err != nil || s.HooksOn != nil || s.Rejection != nil {
		t.Errorf("a missing file gives %+v and %v", s, err)
	}
	for content, want := range map[string]verdict.Level{"\ufeff{}": verdict.LevelDead, "[]": verdict.LevelDead, `{"hooks": [{}]}`: verdict.LevelWarning} {
		if s, _ := Read(write(t, content)); s.Rejection == nil || s.Rejection.Severity != want {
			t.Errorf("%q is rejected with %+v, want %s", content, s.Rejection, want)
		}
	}
}
