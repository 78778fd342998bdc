package settings

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"interlock/model/hookcheck"
	"interlock/model/verdict"
)

func entry(event, entryMembers, hookMembers string) string {
	return `{"hooks": {"` + event + `": [{` + entryMembers + `"hooks": [{` + hookMembers + `"type": "command", "command": "a"}]}]}}`
}

func TestFindingsSayWhereAndHowToMend(t *testing.T) {
	const dead, warning = verdict.LevelDead, verdict.LevelWarning
	for _, c := range []struct {
		text     string
		severity verdict.Level
		line     int
		says     string
	}{
		{entry("PreToolUse", "\r\n\"matcher\": \"edit|Write\",", ""), warning, 2, `write "matcher": "Edit|Write"`},
		{entry("PreToolUse", `"matcher": "Edit Write",`, ""), dead, 1, `write "matcher": "Edit|Write"`},
		{entry("PreToolUse", `"matcher": "mcp__github",`, ""), dead, 1, `write "matcher": "mcp__github__.*"`},
		{entry("PreToolUse", `"matcher": "tool == \"Bash\"",`, ""), dead, 1, `write "matcher": "Bash"`},
		{entry("PreToolUse", `"matcher": "Bas",`, ""), warning, 1, `did you mean "Bash"?`},
		{entry("PreToolUse", `"matcher": "*.py",`, ""), dead, 1, "no valid regular expression"},
		{entry("PreToolUse", `"matcher": ["Edit", "Write"],`, ""), dead, 1, `write "matcher": "Edit|Write"`},
		{entry("PreToolUse", `"matcher": "Bash",`, "\n\n\"if\": \"git *\","), dead, 3, `write "if": "Bash(git *)"`},
		{entry("PreToolUse", "", `"if": "Bash(a *)|Bash(b *)",`), dead, 1, "one rule only"},
		{entry("PreToolUse", "", `"timeout": "5",`), dead, 1, `rules are off too: "timeout" must be a number, not a string; write "timeout": 5`},
		{entry("PreToolUse", "", `"matcher": "Bash",`), warning, 1, `move it out, beside "hooks"`},
		{entry("PreToolUse", `"if": "Bash",`, ""), warning, 1, "move it into the hook"},
		{entry("SessionStart", `"matcher": "Bash",`, ""), dead, 1, "matched against startup, resume"},
		{entry("Stop", `"matcher": "Bash",`, ""), warning, 1, "Stop ignores its matcher"},
		{entry("PostToolUs", "", ""), warning, 1, `did you mean "PostToolUse"?`},
		{"{\n// note\n" + entry("Stop", "", "")[1:], dead, 2, "no comment"},
		{strings.Replace(entry("Stop", "", ""), `"a"}`, "\"a\",\n\n}", 1), dead, 1, "no comma after the last item"},
		{entry("PreToolUse", `"matcher": "Bash(git *)",`, ""), dead, 1, `write "matcher": "Bash", and in the hook "if": "Bash(git *)"`},
		{entry("PreToolUse", `"matcher": "^bash$",`, ""), dead, 1, `write "matcher": "^Bash$"`},
		{entry("PreToolUse", `"matcher": "|",`, ""), dead, 1, "it names nothing"},
		{entry("PreToolUse", `"matcher": "Edit",`, `"if": "Task",`), dead, 1, `the matcher "Edit" leaves out Task`},
		{entry("Stop", "", `"if": "Bash",`), dead, 1, "no tool call to try it on"},
		{entry("Stop", "", `"timeout": 5000,`), warning, 1, `for milliseconds write "timeout": 5`},
		{entry("Stop", "", `"timeout_ms": 5000,`), warning, 1, `write "timeout": 5 in the hook`},
		{entry("Stop", "", `"shell": "zsh",`), dead, 1, `"shell" must be "bash" or "powershell"`},
		{`{"permissions": {"defaultMode": "Plan"}, ` + entry("Stop", "", "")[1:], dead, 1, `write "defaultMode": "plan"`},
		{`{"cleanupPeriodDays": 0, ` + entry("Stop", "", "")[1:], dead, 1, "at least 1"},
		{entry("PreToolUse", "", `"if": "bash(a)",`), dead, 1, `write "if": "Bash(a)"`},
		{entry("PreToolUse", "", `"if": " Bash",`), dead, 1, "the spaces around it count"},
		{entry("PreToolUse", "", `"if": "Bas",`), warning, 1, `did you mean "Bash"?`},
		{entry("Stop", "", `"onFailure": "retry",`), warning, 1, `does not know "onFailure"`},
		{`{"statusLine": {}, ` + entry("Stop", "", "")[1:], dead, 1, `"statusLine" has no "type"`},
		{`{"enabledPlugins": {"p": "true"}, ` + entry("Stop", "", "")[1:], dead, 1, `write "p": true`},
		{entry("PreToolUse", `"matcher": "Skill(plan)",`, ""), dead, 1, "for each call of Skill, and have the script"},
		{entry("PreToolUse", `"matcher": "Agent(reviewer)",`, ""), dead, 1, "for each call of Agent, and have the script"},
		{entry("PreToolUse", `"matcher": "Bash(a *)|Bash(b *)",`, ""), dead, 1, "for each call of Bash, and have the script"},
		{entry("PreToolUse", `"matcher": "tool == \"Edit\" && tool_input.file_path matches \"x\"",`, ""), dead, 1, "have the script"},
		{entry("PreToolUse", `"matcher": "Bash(git (push|pull).*)",`, ""), dead, 1, "have the script"},
		{entry("PreToolUse", `"matcher": "Bash(git [cp]*)",`, ""), dead, 1, "have the script"},
		{entry("PreToolUse", `"matcher": "Bash(^git push$)",`, ""), dead, 1, "have the script"},
		{entry("PreToolUse", `"matcher": "Bash",`, `"if": "tool_input.command matches x",`), dead, 1, "have the script"},
		{entry("PreToolUse", `"matcher": "Bash(git commit.*)",`, ""), dead, 1, `"if": "Bash(git commit*)"`},
		{entry("PreToolUse", `"matcher": "tool == \"Edit\" || tool == \"Write\"",`, ""), warning, 1, `fires for everything`},
		{entry("PreToolUse", `"matcher": "Agent",`, `"if": "agent(reviewer)",`), dead, 1, "have the script"},
		{entry("PreToolUse", `"matcher": "Skill",`, `"if": "plan*",`), dead, 1, "have the script"},
		{entry("PreToolUse", "", `"if": "Bash(.*rm *.log.*)",`), warning, 1, `no regular expression`},
		{entry("PreToolUse", "", `"if": "Bash(echo.*)",`), warning, 1, `no regular expression; write "if": "Bash(echo*)"`},
		{`{"hooks": {"description": "b", "preEditHook": {"command": "a"}}}`, dead, 1, `there is no event "preEditHook"`},
		{`{"hooks": {"pre-commit": "a"}}`, dead, 1, `there is no event "pre-commit"`},
		{`{"hooks": {"Stop": "a"}}`, dead, 1, "must be a list of entries"},
		{`{"hooks": [{"event": "Stop", "command": "a"}]}`, dead, 1, `"hooks" must be an object`},
	} {
		content, _ := Parse("f", []byte(c.text), time.Time{}, Own)
		if len(content.Hooks) != 1 || content.Hooks[0].Command != "a" || len(content.Hooks[0].Findings) == 0 {
			t.Errorf("%s: got %+v", c.text, content.Hooks)
			continue
		}
		if f := content.Hooks[0].Findings[0]; f.File != "f" || f.Severity != c.severity || f.Line != c.line || !strings.Contains(f.Message, c.says) {
			t.Errorf("%s: got %+v, want %q", c.text, f, c.says)
		}
	}
}

func TestHowMuchIsLostDependsOnTheKindOfFile(t *testing.T) {
	const others = `{"crossSessionInbound": "refuse", `
	wrongKey, badGuard := others+`"model": 1, `+entry("Stop", "", "")[1:], others+entry("PreToolUse", "", `"timeout": 0,`)[1:]
	for _, c := range []struct {
		text            string
		kind            Kind
		rejected, keeps bool
	}{
		{wrongKey, Own, true, false},
		{badGuard, Own, true, false},
		{others + entry("Stop", "", `"timeout": 0,`)[1:], Own, false, true},
		{wrongKey, Managed, false, true},
		{badGuard, Managed, true, true},
		{wrongKey, PluginHooks, false, false},
		{badGuard, PluginHooks, true, false},
	} {
		content, err := Parse("f", []byte(c.text), time.Time{}, c.kind)
		if (err != nil) != c.rejected || (content.Inbound == "refuse") != c.keeps {
			t.Errorf("%s, as kind %d: got %q and %v", c.text, c.kind, content.Inbound, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		entry("PreToolUse", `"matcher": "Bash(git *)|[a",`, `"if": "Bash(a)|Edit(b)",`), `{"hooks": {"Stop": [null, {"hooks": [1, {}]}]}}`, "{/*", "[", "é",
		strings.Replace(entry("Stop", "", ""), `"a"`, `"cd ~ && x=1 interlock hook run --name -- env bash -c 'uv run $x/a.py' | [[ -f ${a:-b} ]]"`, 1),
	} {
		f.Add(text)
	}
	place := hookcheck.Place{
		Home: "/h", Project: "/p q", LacksProgram: func(string) bool { return true },
		File: func(path string) hookcheck.File {
			return hookcheck.File{Kind: hookcheck.Kind(len(path) % 4), Executable: true, FirstLine: "#!" + path}
		},
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted, _ := json.Marshal(text)
		asCommand := strings.Replace(entry("PreToolUse", `"matcher": "a",`, `"if": "a",`), `"a"`, string(quoted), 3)
		for _, text := range []string{text, asCommand} {
			content, _ := Parse("f", []byte(text), time.Time{}, Own)
			for i, hook := range content.Hooks {
				content.Hooks[i] = hookcheck.Check(hook, place)
			}
			results, _ := verdict.Assess(verdict.Evidence{Declared: content.Hooks, Ledger: &verdict.Ledger{}, Gave: func(verdict.Declared) bool { return false }})
			for _, s := range results {
				for _, finding := range s.Findings {
					if finding.Line < 1 || finding.Line > strings.Count(text, "\n")+1 || finding.Message == "" || finding.Code == "" {
						t.Errorf("got %+v", finding)
					}
				}
			}
		}
	})
}

func TestHooksThatTheAgentDoesNotUseAreStillListed(t *testing.T) {
	const entries = `[{"matcher": "Bash", "hooks": [{"type": "http", "url": "http://a"}]}]`
	for _, c := range []struct {
		text, code string
		kind       Kind
		rejected   bool
	}{
		{`{"x": {"PostToolUse": ` + entries + `}}`, "misplaced", Own, false},
		{`{"Hooks": {"PreToolUse": ` + entries + `}}`, "misplaced", Own, true},
		{`{"hooks": {"hooks": {"PreToolUse": ` + entries + `}}}`, "misplaced", Manifest, false},
		{`{"hooks": {"PreToolUse": ` + entries + `, "PreToolUse": null}}`, "duplicate-key", Own, false},
		{`{"hooks": {"PreToolUse": ` + entries + `}, "hooks": {}}`, "duplicate-key", Own, false},
		{`{"hooks": {"pre_tool_use": ` + entries + `}}`, "event-name", Own, false},
	} {
		content, err := Parse("f", []byte(c.text), time.Time{}, c.kind)
		if len(content.Hooks) != 1 || (err != nil) != c.rejected {
			t.Errorf("%s: got %+v and %v", c.text, content.Hooks, err)
		} else if d := content.Hooks[0]; d.Command != "http://a" || d.Matcher.Text != "Bash" || d.Findings[len(d.Findings)-1].Code != c.code {
			t.Errorf("%s: got %+v", c.text, d)
		}
	}
}

func TestNoAdviceIsGivenThatWouldFireForOtherCalls(t *testing.T) {
	for _, matcher := range []string{`"Bash git push"`, `"!(tool == \"Bash\")"`} {
		content, _ := Parse("f", []byte(entry("PreToolUse", `"matcher": `+matcher+",", "")), time.Time{}, Own)
		if f := content.Hooks[0].Findings[0]; f.Severity != verdict.LevelDead || strings.Contains(f.Message, "; ") {
			t.Errorf("%s: got %+v", matcher, f)
		}
	}
}

func TestAGlobsOwnDotAndStarAreLeftAlone(t *testing.T) {
	for _, rule := range []string{"Bash(cat *.*)", "Bash(rm *.log.*)", "Read(**/.env.*)"} {
		content, _ := Parse("f", []byte(entry("PreToolUse", "", `"if": "`+rule+`",`)), time.Time{}, Own)
		if findings := content.Hooks[0].Findings; len(findings) > 0 {
			t.Errorf("%s: got %+v", rule, findings)
		}
		content, _ = Parse("f", []byte(entry("PreToolUse", `"matcher": "`+rule+`",`, "")), time.Time{}, Own)
		if findings := content.Hooks[0].Findings; len(findings) == 0 || !strings.HasSuffix(findings[0].Message, `"if": "`+rule+`"`) {
			t.Errorf("%s as a matcher: got %+v", rule, findings)
		}
	}
}
