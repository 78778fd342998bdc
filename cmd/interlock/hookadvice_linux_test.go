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

// findingsIn leaves out that Codex does not trust a hook, which no text mends.
func findingsIn(h *testrig.Home, dir string) []verdict.Finding {
	h.T.Helper()
	var check struct{ Findings []verdict.Finding }
	output, _ := h.In(dir).Try("hook", "check", "--json")
	testrig.Must(h.T, json.NewDecoder(strings.NewReader(output)).Decode(&check))
	return slices.DeleteFunc(check.Findings, func(f verdict.Finding) bool { return f.Code == verdict.CodeUntrusted })
}

// notingScript adds the tool of each call that it is run for to the file that its argument names, or the call's command.
const notingScript = `#!/bin/sh
input=$(sed 's/"mcp_context".*//') # Gemini CLI names the server's command there.
field() { printf %s "$input" | grep -o "\"$1\":\"[^\"]*" | head -1 | cut -d'"' -f4 | grep .; }
(field command || field tool_name || echo event) >>"$HOME/$1"
`

// oneToolServer is an MCP server with the tool that its argument names.
const oneToolServer = `
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method, params} = JSON.parse(line)
  const result = {
    "initialize": {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "notes", version: "1"}},
    "tools/list": {tools: [{name: process.argv[2], description: "x", inputSchema: {type: "object", properties: {}}}]},
    "tools/call": {content: [{type: "text", text: "done"}]},
  }[method]
  const answer = result ? {result} : {error: {code: -32601, message: "no such method"}}
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}))
})`

// serverWith declares such a server, as JSON.
func serverWith(h *testrig.Home, tool string) string {
	return fmt.Sprintf(`{"command": "node", "args": [%q, %q]}`, h.Write("server.js", oneToolServer), tool)
}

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
	case strings.Contains(offer[2], "sh -c "):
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
		return findingsIn(h, project)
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

// firedFor lists what notingScript has noted under a mark.
func firedFor(h *testrig.Home, mark string) string {
	return strings.Join(slices.Compact(strings.FieldsFunc(h.Read(mark), func(r rune) bool { return r == '\n' })), ", ")
}

func wantFiredAsMeant(t *testing.T, h *testrig.Home, hooks []advised) {
	t.Helper()
	for i, a := range hooks {
		if got := firedFor(h, fmt.Sprint("mark", i)); got != a.meantFor {
			t.Errorf("%+v has fired for %q", a, got)
		}
	}
}

func TestEachCorrectedTextMakesItsHookFireForWhatWasMeant(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "jq")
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
		matcher("mcp__notes2", "mcp__notes2__Edit"), matcher("Edit | Writ.*", "Write, Edit"), matcher(`tool == "Edit" || tool == "Write"`, "Write, Edit"),
		matcher("Bash(git commit.*)", "git commit -m x"), matcher("Bash(git commit*)", "git commit -m x"), matcher("Bash(git push:*)", "git push"),
		matcher("Bash:git push.*", "git push"), matcher(`tool == "Bash" && tool_input.command matches "git push"`, "git push"),
		matcher(`tool == "Bash" && tool_input.command matches "^git c"`, "git commit -m x"), matcher("Write(*.py)", "Write"), matcher("Read(*.py)", "Read"),
		matcher("Edit(*.go)", ""), matcher("Bash(git *.*)", ""), matcher("Read(**/a.*)", "Read"), matcher("Skill(*)", "Skill"), {pre, `"matcher": ["Edit", "Write"]`, sound, "Write, Edit"},
		matcher("mcp__notes", "mcp__notes__Edit"), matcher("Edit, mcp__notes", "Edit, mcp__notes__Edit"), matcher("Edit mcp__notes", "Edit, mcp__notes__Edit"),
		matcher("edit write", "Write, Edit"), matcher("Bash(^git commit)", "git commit -m x"), matcher(strings.Repeat("NotebookEdit|", 10)+"Glob|write", "Write"),
		inHook(`"if": "git push*"`, "git push"), inHook(`"if": "bash(git push*)"`, "git push"), inHook(`"if": " Bash(git push*)"`, "git push"),
		inHook(`"if": "Bash(git commit.*)"`, "git commit -m x"), inHook(`"if": "Bas"`, everyCommand), inHook(`"timeout": "5"`, everyCommand),
		inHook(`"timeout": 5000`, everyCommand), inHook(`"timeout_ms": 5000`, everyCommand), inHook(`"once": "false"`, everyCommand),
		{pre, `"matcher": "Write"`, `"command": "NOTE"`, "Write"}, {pre, `"matcher": "Write"`, `"type": "Command", "command": "NOTE"`, "Write"},
		{"pre_tool_use", `"matcher": "Write"`, sound, "Write"}, {"PreToolUs", `"matcher": "Write"`, sound, "Write"}, {"SessionStart", `"matcher": "Startup"`, sound, "event"},
		command("./note.sh MARK"), command("$CLAUDE_PROJECT_DIR/note.sh MARK"), command(`'$CLAUDE_PROJECT_DIR/note.sh' MARK`), command(`"~/note.sh" MARK`),
		command("~/plain.sh MARK"), command("interlock hook run -- cat | ~/note.sh MARK"),
		command("[[ abc == a* ]] && ~/note.sh MARK"), command("source ~/bashful.sh MARK"), command(`[[ 'a b' =~ ^a ]] && "$CLAUDE_PROJECT_DIR"/note.sh MARK`),
	}
	box := testrig.NewHome(t).Sandbox()
	script(box.Home, "note.sh", notingScript)
	script(box.Home, project+"/note.sh", notingScript)
	script(box.Home, "my plugin/own.sh", notingScript)
	box.Write("plain.sh", notingScript)
	box.Write("bashful.sh", `marks=("$1"); ~/note.sh "${marks[0]}"`)
	box.Write(project+"/.claude/skills/plan/SKILL.md", "---\nname: plan\ndescription: x\n---\nhello")
	followAll(t, box.Home, project, hooks, func(events string) { box.Write(project+"/.claude/settings.json", "{"+events+"}") })

	// This plugin runs only once the settings enable it. Its hook notes the mode that they ask for.
	box.Write("market/.claude-plugin/marketplace.json", `{"name": "market", "owner": {"name": "x"}, "plugins": [{"name": "listed", "source": "./listed"}]}`)
	box.Write("market/listed/hooks/hooks.json", "{"+hooksOn("Stop", `{"hooks": [{"type": "command", "command": "jq -r .permission_mode >~/mode"}]}`)+"}")
	box.Write(".claude/plugins/known_marketplaces.json", fmt.Sprintf(
		`{"market": {"source": {"source": "directory", "path": %q}, "installLocation": %[1]q, "lastUpdated": "2026-01-01T00:00:00Z"}}`, box.Path("market")))
	box.Write(".claude/plugins/installed_plugins.json", fmt.Sprintf(`{"version": 2, "plugins": {"listed@market": [{"scope": "user", "installPath": %q}]}}`, box.Path("market/listed")))
	files := append(pluginRewrites(), rewrittenFile{project + "/.claude/settings.local.json", project, "Write", claudeRewrites()})
	for _, f := range files {
		f.followAll(t, box.Home)
	}

	servers := box.Write("mcp.json", fmt.Sprintf(`{"mcpServers": {"notes": %s, "notes2": %[1]s}}`, serverWith(box.Home, "Edit")))
	file := strconv.Quote(box.Path(project + "/sub/a.py"))
	box.Write(project+"/sub/empty", "")
	box.PrintOnce("my web", "RUN:"+strings.ReplaceAll(everyCommand, ", ", " ;; RUN:")+` ;; TOOL:Write {"file_path": `+file+`, "content": "x"} ;; `+
		`TOOL:Read {"file_path": `+file+`} ;; TOOL:Edit {"file_path": `+file+`, "old_string": "x", "new_string": "y"} ;; `+
		`TOOL:mcp__notes__Edit {} ;; TOOL:mcp__notes2__Edit {} ;; TOOL:Skill {"skill": "plan"}`, // A skill's text ends the prompt's steps.
		"--allowedTools", "Bash,Write,Read,Edit,Skill,mcp__notes,mcp__notes2", "--mcp-config", servers, "--plugin-dir", box.Path("my plugin"))
	wantFiredAsMeant(t, box.Home, hooks)
	for _, f := range files {
		f.wantFiredAsMeant(t, box.Home)
	}
	wantText(t, box.Read("mode"), "acceptEdits")
}

func TestEachCorrectedTextWorksInTheOtherAgentsToo(t *testing.T) {
	t.Parallel()
	const sound = `"type": "command", "command": "NOTE"`
	t.Run("codex", func(t *testing.T) {
		t.Parallel()
		g := unguarded(t, withCodex)
		script(g.Home, "note.sh", notingScript)
		script(g.Home, "src/web/note.sh", notingScript) // The project is in no repository.
		server := fmt.Sprintf("command = 'node'\nargs = [%q, 'Bash']\nrequired = true\n", g.Write("server.js", oneToolServer))
		g.Write(".codex/config.toml", g.Read(".codex/config.toml")+"\n[mcp_servers.notes]\n"+server+"[mcp_servers.notes2]\n"+server)
		hooks := []advised{
			{"PreToolUse", `"matcher": "mcp__notes"`, sound, "mcp__notes__Bash"}, {"PreToolUse", `"matcher": "Bash|mcp__notes"`, sound, "true, mcp__notes__Bash"},
			{"PreToolUse", `"matcher": "bash"`, sound, "true"}, {"PreToolUse", `"matcher": "^shell$"`, sound, "true"}, {"BeforeTool", `"matcher": "Bash"`, sound, "true"},
			{"pre_tool_use", `"matcher": "*"`, sound, "true, view_image, mcp__notes__Bash, mcp__notes2__Bash"}, {"PreToolUse", `"matcher": "Bash"`, sound + `, "timeout": 5000`, "true"},
			{"PreToolUse", `"matcher": "Bash"`, `"type": "command", "command": "$CLAUDE_PROJECT_DIR/note.sh MARK"`, "true"},
			{"PreToolUse", `"matcher": "Bash"`, sound + `, "async": "false"`, "true"}, {"PreToolUse", `"matcher": "Bas"`, sound, "true"},
			{"PreToolUse", `"matcher": "Bash"`, `"type": "command", "command": "interlock hook run -- cat | { [[ a ]] && NOTE; }"`, "true"},
		}
		followAll(t, g.Home, "src/web", hooks, func(events string) { g.Write(".codex/hooks.json", "{"+events+"}") })
		// This one is left as it was, to show that it is indeed dead.
		unmended := "[[hooks.PreToolUse]]\nmatcher = 'mcp__notes'\n[[hooks.PreToolUse.hooks]]\ntype = 'command'\ncommand = '~/note.sh unmended'\n"
		project := rewrittenFile{"src/web/.codex/hooks.json", "src/web", "Bash", append(shapeRewrites("PreToolUse", "Bash", "true"),
			rewrite{`"hooks": [ENTRY]`, `write ("hooks": \{)"EVENT"(.*)\.\.\.(.*)$`, `<1>"PreToolUse"<2>ENTRY<3>`, "true"})}
		project.followAll(t, g.Home)
		g.Write(".codex/config.toml", g.Read(".codex/config.toml")+unmended+strings.NewReplacer("'mcp__notes'", "'mcp__notes__Bash'", "unmended", "exact").Replace(unmended))
		g.RunToEnd("src/web", "codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust",
			`RUN:true ;; TOOL:view_image {"path": "a.png"} ;; TOOL:mcp__notes.Bash {} ;; TOOL:mcp__notes2.Bash {}`)
		if server, tool := firedFor(g.Home, "unmended"), firedFor(g.Home, "exact"); server != "" || tool != "mcp__notes__Bash" {
			t.Errorf("the server's name has fired for %q, and the tool's for %q", server, tool)
		}
		wantFiredAsMeant(t, g.Home, hooks)
		project.wantFiredAsMeant(t, g.Home)
	})
	t.Run("gemini", func(t *testing.T) {
		t.Parallel()
		g := unguarded(t, withGemini)
		script(g.Home, "note.sh", notingScript)
		const dir, shell = "src/my web", `"matcher": "run_shell_command"`
		script(g.Home, dir+"/note.sh", notingScript)
		command := func(text string) advised {
			return advised{"BeforeTool", shell, `"type": "command", "command": ` + strconv.Quote(text), "true"}
		}
		hooks := []advised{
			{"BeforeTool", `"matcher": "Bash"`, sound, "true"}, {"PreToolUse", shell, sound, "true"}, {"before_tool", shell, sound, "true"},
			{"BeforeTool", shell, sound + `, "timeout": 5`, "true"}, {"BeforeTool", `"matcher": "Write"`, sound, "write_file"},
			{"SessionStart", `"matcher": "Startup"`, sound, "event"},
			command(`"$GEMINI_PROJECT_DIR"/note.sh MARK`), command("${GEMINI_PROJECT_DIR}/note.sh MARK"),
			command("interlock hook run -- cat | $GEMINI_PROJECT_DIR/note.sh MARK"),
		}
		// The agent quotes the folder for this hook, which therefore needs no mending.
		others := hooksOn("BeforeTool", `{"hooks": [{"type": "command", "command": "$GEMINI_PROJECT_DIR/note.sh unquoted"}]}`)
		g.Write(".gemini/extensions/extra/gemini-extension.json", `{"name": "extra", "version": "1.0.0"}`)
		g.Write(".gemini/extensions/extra/hooks/hooks.json", "{"+others+"}")
		servers := `"mcpServers": {"notes": ` + serverWith(g.Home, "write_file") + "},"
		followAll(t, g.Home, dir, hooks, func(events string) { g.Write(".gemini/settings.json", testrig.GeminiSettings(servers+events+",")) })
		project := rewrittenFile{dir + "/.gemini/settings.json", dir, "run_shell_command", append(shapeRewrites("BeforeTool", "run_shell_command", "true"), rewrite{
			hooksOn("SessionStart", `{"matcher": "startup|resume", "hooks": [HOOK]}`), "declare the hook once for each",
			hooksOn("SessionStart", `{"matcher": "startup", "hooks": [HOOK]}, {"matcher": "resume", "hooks": [HOOK]}`), "event",
		})}
		project.followAll(t, g.Home)
		g.RunToEnd(dir, "gemini", "--yolo", "-p", `RUN:true ;; TOOL:write_file {"file_path": "a", "content": "x"} ;; TOOL:mcp_notes_write_file {}`)
		wantFiredAsMeant(t, g.Home, hooks)
		project.wantFiredAsMeant(t, g.Home)
		wantText(t, firedFor(g.Home, "unquoted"), "true, write_file, mcp_notes_write_file")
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

// TestAGuardThatIsMendedAsAdvisedRefuses follows the reasons that the test above requires.
func TestAGuardThatIsMendedAsAdvisedRefuses(t *testing.T) {
	t.Parallel()
	const denial = `echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}}'`
	const failsClosed = `"command": "exit 1", "onFailure": "block"`
	g := unguarded(t, withCodex)
	var hooks, steps []string
	guards := map[string]string{
		"top": `"command": ` + strconv.Quote(denial), "chatty": `"command": ` + strconv.Quote("echo checking >&2; "+denial),
		"crashed": failsClosed, "unmended": `"command": "exit 1"`,
	}
	for name, members := range guards {
		hooks, steps = append(hooks, fmt.Sprintf(`{"type": "command", "if": "Bash(touch %s)", %s}`, name, members)), append(steps, "RUN:touch "+name)
	}
	g.Write(".claude/settings.json", "{"+hooksOn("PreToolUse", `{"hooks": [`+strings.Join(hooks, ",")+"]}")+"}")
	g.PrintOnce("web", strings.Join(steps, " ;; "), "--allowedTools", "Bash")
	for name := range guards {
		if ran := g.Exists("src/web/" + name); ran != (name == "unmended") {
			t.Errorf("the tool has run past %s: %t", name, ran)
		}
	}

	g.Write(".codex/hooks.json", "{"+hooksOn("PreToolUse", `{"hooks": [{"type": "command", `+failsClosed+"}]}")+"}")
	output, _ := g.RunToEnd("src/api", "codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "RUN:true")
	wantText(t, output, "PreToolUse Blocked")
}
