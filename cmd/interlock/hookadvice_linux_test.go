package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/verdict"
)

func findingsIn(h *testrig.Home, dir string) []verdict.Finding {
	h.T.Helper()
	var check struct{ Findings []verdict.Finding }
	output, _ := h.In(dir).Try("hook", "check", "--json")
	testrig.Must(h.T, json.NewDecoder(strings.NewReader(output)).Decode(&check))
	return check.Findings
}

// notingScript adds the tool of each call that it is run for to the file that its argument names, or the call's command.
const notingScript = `#!/bin/sh
input=$(cat)
field() { printf %s "$input" | grep -o "\"$1\":\"[^\"]*" | head -1 | cut -d'"' -f4 | grep .; }
(field command || field tool_name || echo event) >>"$HOME/$1"
`

// advised is a faulty hook, and the calls that it was meant for. Each field but the last is JSON without its
// braces, and NOTE stands for a sound command.
type advised struct{ event, entry, hook, meantFor string }

// follow applies the text that a finding offers, as a person would.
func (a *advised) follow(t *testing.T, h *testrig.Home, message string) {
	t.Helper()
	set := func(members *string, key, value string) {
		without := regexp.MustCompile(`(?i)"`+key+`(_ms)?": ("(\\.|[^"\\])*"|\[.*?\]|[^,]*),? ?`).ReplaceAllString(*members, "")
		*members = strings.TrimSuffix(fmt.Sprintf("%q: %s, %s", key, value, without), ", ")
	}
	members := regexp.MustCompile(`(?:write|add|in the hook) "(\w+)": ("(?:\\.|[^"\\])*"|[\w.]+)`).FindAllStringSubmatch(message, -1)
	for _, member := range members {
		set(map[bool]*string{true: &a.entry, false: &a.hook}[member[1] == "matcher"], member[1], member[2])
	}
	offer := regexp.MustCompile(`; (write|run|did you mean) (.*?)\??$`).FindStringSubmatch(message)
	word, _ := strconv.Unquote(append(offer, "", "", "")[2])
	switch {
	case len(members) > 0:
	case offer == nil:
		t.Fatalf("%+v gets no text: %s", a, message)
	case offer[1] == "run":
		h.Do("sh", "-c", offer[2])
	case strings.Contains(message, "event"):
		a.event = word
	case strings.Contains(message, "its matcher"):
		set(&a.entry, "matcher", strconv.Quote(word))
	case strings.Contains(message, `its "if"`):
		set(&a.hook, "if", strconv.Quote(word))
	case strings.Contains(message, "wraps only"):
		set(&a.hook, "command", strconv.Quote(offer[2]))
	case strings.Contains(message, "rev-parse"):
		set(&a.hook, "command", strconv.Quote(offer[2]+"/note.sh MARK"))
	default:
		set(&a.hook, "command", strconv.Quote(offer[2]+" MARK"))
	}
}

// followAll checks each hook alone and follows its advice. It leaves them all declared, by save.
func followAll(t *testing.T, h *testrig.Home, project string, hooks []advised, save func(events string)) {
	t.Helper()
	check := func(hooks []advised, first int) []verdict.Finding {
		entries := map[string][]string{}
		for i, a := range hooks {
			entry := strings.ReplaceAll(fmt.Sprintf(`{%s, "hooks": [{%s}]}`, a.entry, a.hook), "NOTE", "~/note.sh MARK")
			entries[a.event] = append(entries[a.event], strings.ReplaceAll(entry, "MARK", fmt.Sprint("mark", first+i)))
		}
		var events []string
		for event, list := range entries {
			events = append(events, fmt.Sprintf("%q: [%s]", event, strings.Join(list, ",\n")))
		}
		save(`"hooks": {` + strings.Join(events, ",") + "}")
		return slices.DeleteFunc(findingsIn(h, project), func(f verdict.Finding) bool { return f.Code == verdict.CodeUntrusted })
	}
	for i := range hooks {
		findings := check(hooks[i:i+1], i)
		if len(findings) == 0 {
			t.Fatalf("%+v has no finding", hooks[i])
		}
		hooks[i].follow(t, h, findings[len(findings)-1].Message)
	}
	if left := check(hooks, 0); len(left) > 0 {
		t.Errorf("the advice has left %+v", left)
	}
}

func wantFiredAsMeant(t *testing.T, h *testrig.Home, hooks []advised) {
	t.Helper()
	for i, a := range hooks {
		got := slices.Compact(strings.FieldsFunc(h.Read(fmt.Sprint("mark", i)), func(r rune) bool { return r == '\n' }))
		if strings.Join(got, ", ") != a.meantFor {
			t.Errorf("%+v has fired for %q", a, got)
		}
	}
}

func TestEachCorrectedTextMakesItsHookFireForWhatWasMeant(t *testing.T) {
	t.Parallel()
	const (
		project, pre = "src/my web", "PreToolUse"
		sound        = `"type": "command", "command": "NOTE"`
		everyCommand = "cd sub, git commit -m x, git push, true"
	)
	matcher := func(text, meantFor string) advised {
		return advised{pre, `"matcher": ` + strconv.Quote(text), sound, meantFor}
	}
	inHook := func(member, meantFor string) advised {
		return advised{pre, `"matcher": "Bash"`, sound + ", " + member, meantFor}
	}
	command := func(text string) advised {
		return advised{pre, `"matcher": "Write"`, `"type": "command", "command": ` + strconv.Quote(text), "Write"}
	}
	hooks := []advised{
		matcher("bash", everyCommand), matcher("^bash$", everyCommand), matcher("Bas", everyCommand), matcher(`tool == "Bash"`, everyCommand),
		matcher("Bash(*)", everyCommand), matcher("Bash:.*", everyCommand), matcher("Edit Write", "Write, Edit"), matcher("edit|Write", "Write, Edit"),
		matcher("Edit, mcp__none", "Edit"), matcher("Edit | Writ.*", "Write, Edit"), matcher(`tool == "Edit" || tool == "Write"`, "Write, Edit"),
		matcher("Bash(git commit.*)", "git commit -m x"), matcher("Bash(git commit*)", "git commit -m x"), matcher("Bash(git push:*)", "git push"),
		matcher("Bash:git push.*", "git push"), matcher(`tool == "Bash" && tool_input.command matches "git push"`, "git push"),
		matcher(`tool == "Bash" && tool_input.command matches "^git c"`, "git commit -m x"), matcher("Write(*.py)", "Write"), matcher("Read(*.py)", "Read"),
		matcher("Edit(*.go)", ""), matcher("Skill(*)", "Skill"), {pre, `"matcher": ["Edit", "Write"]`, sound, "Write, Edit"},
		inHook(`"if": "git push*"`, "git push"), inHook(`"if": "bash(git push*)"`, "git push"), inHook(`"if": " Bash(git push*)"`, "git push"),
		inHook(`"if": "Bash(git commit.*)"`, "git commit -m x"), inHook(`"if": "Bas"`, everyCommand), inHook(`"timeout": "5"`, everyCommand),
		inHook(`"timeout": 5000`, everyCommand), inHook(`"timeout_ms": 5000`, everyCommand), inHook(`"once": "false"`, everyCommand),
		{pre, `"matcher": "Write"`, `"command": "NOTE"`, "Write"}, {pre, `"matcher": "Write"`, `"type": "Command", "command": "NOTE"`, "Write"},
		{"pre_tool_use", `"matcher": "Write"`, sound, "Write"}, {"PreToolUs", `"matcher": "Write"`, sound, "Write"}, {"SessionStart", `"matcher": "Startup"`, sound, "event"},
		command("./note.sh MARK"), command("$CLAUDE_PROJECT_DIR/note.sh MARK"), command(`'$CLAUDE_PROJECT_DIR/note.sh' MARK`), command(`"~/note.sh" MARK`),
		command("~/plain.sh MARK"), command("interlock hook run -- cat | ~/note.sh MARK"),
	}
	box := testrig.NewHome(t).Sandbox()
	script(box.Home, "note.sh", notingScript)
	script(box.Home, project+"/note.sh", notingScript)
	box.Write("plain.sh", notingScript)
	box.Write(project+"/.claude/skills/plan/SKILL.md", "---\nname: plan\ndescription: x\n---\nhello")
	followAll(t, box.Home, project, hooks, func(events string) { box.Write(project+"/.claude/settings.json", "{"+events+"}") })

	file := strconv.Quote(box.Path(project + "/sub/a.py"))
	box.Write(project+"/sub/empty", "")
	box.PrintOnce("my web", "RUN:"+strings.ReplaceAll(everyCommand, ", ", " ;; RUN:")+` ;; TOOL:Write {"file_path": `+file+`, "content": "x"} ;; `+
		`TOOL:Read {"file_path": `+file+`} ;; TOOL:Edit {"file_path": `+file+`, "old_string": "x", "new_string": "y"} ;; TOOL:Skill {"skill": "plan"}`,
		"--allowedTools", "Bash,Write,Read,Edit,Skill")
	wantFiredAsMeant(t, box.Home, hooks)
}

func TestEachCorrectedTextWorksInTheOtherAgentsToo(t *testing.T) {
	t.Parallel()
	const sound = `"type": "command", "command": "NOTE"`
	t.Run("codex", func(t *testing.T) {
		t.Parallel()
		g := unguarded(t, withCodex)
		script(g.Home, "note.sh", notingScript)
		script(g.Home, "src/web/note.sh", notingScript)
		g.Do("git", "init", "-q", "src/web")
		hooks := []advised{
			{"PreToolUse", `"matcher": "bash"`, sound, "true"}, {"PreToolUse", `"matcher": "^shell$"`, sound, "true"}, {"BeforeTool", `"matcher": "Bash"`, sound, "true"},
			{"pre_tool_use", `"matcher": "Bash"`, sound, "true"}, {"PreToolUse", `"matcher": "Bash"`, sound + `, "timeout": 5000`, "true"},
			{"PreToolUse", `"matcher": "Bash"`, `"type": "command", "command": "$CLAUDE_PROJECT_DIR/note.sh MARK"`, "true"},
		}
		followAll(t, g.Home, "src/web", hooks, func(events string) { g.Write(".codex/hooks.json", "{"+events+"}") })
		g.RunToEnd("src/web", "codex", "exec", "--dangerously-bypass-hook-trust", `RUN:true ;; TOOL:update_plan {"plan": []}`)
		wantFiredAsMeant(t, g.Home, hooks)
	})
	t.Run("gemini", func(t *testing.T) {
		t.Parallel()
		g := unguarded(t, withGemini)
		script(g.Home, "note.sh", notingScript)
		const shell = `"matcher": "run_shell_command"`
		hooks := []advised{
			{"BeforeTool", `"matcher": "Bash"`, sound, "true"}, {"PreToolUse", shell, sound, "true"}, {"before_tool", shell, sound, "true"},
			{"BeforeTool", shell, sound + `, "timeout": 5`, "true"},
		}
		g.Write("src/web/empty", "")
		followAll(t, g.Home, "src/web", hooks, func(events string) { g.Write(".gemini/settings.json", testrig.GeminiSettings(events+",")) })
		g.RunToEnd("src/web", "gemini", "--yolo", "-p", `RUN:true ;; TOOL:list_directory {"dir_path": "."}`)
		wantFiredAsMeant(t, g.Home, hooks)
	})
}

func TestTheRealAgentAgreesOnFrontMatterPluginsAndWhatNoRuleCanNarrow(t *testing.T) {
	t.Parallel()
	box := testrig.NewHome(t).Sandbox()
	script(box.Home, "note.sh", notingScript)
	markdown := func(path, name, event, matcher, more string) {
		box.Write(path, strings.ReplaceAll(fmt.Sprintf("---\nname: %s\ndescription: Use when: asked\nhooks:\n  %s:\n    - matcher: %q\n      hooks:\n"+
			"        - type: command\n          command: ~/note.sh %[1]s\n%[4]s---\nhello\n", name, event, matcher, more), "\n", "\r\n"))
	}
	markdown(".claude/agents/team/sound.md", "sound", "PreToolUse", "Bash", "  preToolUse: []\n")
	markdown(".claude/agents/lower.md", "lower", "PreToolUse", "bash", "")
	markdown(".claude/agents/garbled.md", "garbled", "PreToolUse", "Bash", "  Stop: [\n")
	markdown("plugin/agents/inplugin.md", "inplugin", "PreToolUse", "Bash", "")
	markdown("src/web/.claude/skills/plan/SKILL.md", "plan", "Stop", "", "")
	box.Write("plugin/.claude-plugin/plugin.json", `{"name": "p"}`)
	box.Write("plugin/hooks/hooks.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "~/note.sh plugin"}]}]}}`)
	hook := func(rule, mark string) string {
		return fmt.Sprintf(`{"type": "command", "if": %q, "command": "~/note.sh %s"}`, rule, mark)
	}
	box.Write("src/web/.claude/settings.json", `{"hooks": {"preEditHook": {"command": "~/note.sh object"}, "PreToolUse": [{"hooks": [`+
		hook("Skill(plan)", "skill")+","+hook("Agent(sound)", "agent")+`, {"type": "command", "command": "env >~/env"}]}]}}`)

	var steps []string
	for _, agent := range []string{"sound", "lower", "garbled", "p:inplugin"} {
		steps = append(steps, fmt.Sprintf(`TOOL:Agent {"description": "x", "run_in_background": false, "subagent_type": %q, "prompt": "RUN:echo %[1]s >>~/ran"}`, agent))
	}
	box.PrintOnce("web", strings.Join(append(steps, `TOOL:Skill {"skill": "plan"}`), " ;; "), "--allowedTools", "Bash,Agent,Skill", "--plugin-dir", box.Path("plugin"))
	wantText(t, box.Read("ran"), "sound", "lower", "p:inplugin")
	report := box.In("src/web").Exits(1, "hook", "check") + box.In("plugin").Exits(1, "hook", "check")
	for mark, finding := range map[string]string{
		"sound": "", "plan": "", "plugin": "", "lower": "lower.md:6: DEAD", "garbled": "garbled.md:4: warning: the hooks in its front matter cannot be read",
		"inplugin": "inplugin.md:9: DEAD", "object": "DEAD note.sh object", "skill": "DEAD note.sh skill", "agent": "DEAD note.sh agent",
	} {
		if box.Exists(mark) != (finding == "") || !strings.Contains(report, finding) || (finding == "" && strings.Contains(report, "note.sh "+mark+" ")) {
			t.Errorf("%s has fired: %t, and the report is\n%s", mark, box.Exists(mark), report)
		}
	}
	if set := regexp.MustCompile(`(?m)^(CLAUDE_(TOOL_|FILE_PATH|SESSION_ID|PROMPT|COMMAND)|TOOL_)\w*`).FindString(box.Read("env")); set != "" || !box.Exists("env") {
		t.Errorf("the agent has set %q", set)
	}
}

func TestAGuardThatGuardsNothingFails(t *testing.T) {
	t.Parallel()
	const denial = `{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}`
	guards := map[string][2]string{
		"top":     {`echo '{"permissionDecision": "deny"}'`, `counts only inside "hookSpecificOutput"`},
		"chatty":  {`echo checking; echo '` + denial + `'`, "more than JSON stands on stdout"},
		"crashed": {"exit 1", `"onFailure": "block"`},
		"grep":    {"set -e; grep -q x /missing", "it crashed, and the agent took that for a refusal"},
	}
	for _, wrapper := range []string{"", "interlock hook run -- "} {
		t.Run("with "+wrapper, func(t *testing.T) {
			t.Parallel()
			g := newGuarded(t, "bypassPermissions")
			var entries []string
			for name, guard := range guards {
				rule := map[bool]string{true: "Bash(rm *)", false: "Bash(touch *)"}[name == "grep"]
				entries = append(entries, fmt.Sprintf(`{"type": "command", "if": %q, "command": %q}`, rule, wrapper+g.script(name+".sh", guard[0])))
			}
			g.Write("plugin/.claude-plugin/plugin.json", `{"name": "p"}`)
			g.Write("plugin/hooks/hooks.json", `{"hooks": {"PreToolUse": [{"hooks": [`+strings.Join(entries, ",")+`]}]}}`)
			c := g.session("web", "--plugin-dir", "../../plugin")
			awaitFailures := func(names ...string) {
				g.watch.Until(fmt.Sprint("the failures of ", names), func(s model.Snapshot) bool {
					return len(names) == len(slices.DeleteFunc(slices.Clone(s.Hooks), func(h model.Hook) bool {
						name := strings.TrimSuffix(h.Name, ".sh")
						return !slices.Contains(names, name) || h.Verdict != verdict.Failed || h.File == "" ||
							!strings.Contains(h.Reason, guards[name][1]) || strings.Contains(h.Reason, "onFailure") != (name == "crashed")
					}))
				})
			}
			g.finish(c, "", "ran")
			awaitFailures("top", "chatty", "crashed")
			c.Type("RUN:rm " + g.Write("kept", ""))
			awaitFailures("top", "chatty", "grep")
			if !g.Exists("kept") {
				t.Error("the tool has run")
			}
		})
	}
}
