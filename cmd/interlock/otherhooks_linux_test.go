package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/verdict"
)

// wantResults waits until each named hook has that result, with a reason that holds the
// text after it.
func (g *guarded) wantResults(want map[string]string) {
	g.t.Helper()
	for name, result := range want {
		word, reason, _ := strings.Cut(result, " ")
		g.watch.Until(name+" to be "+result, func(s model.Snapshot) bool {
			for _, h := range s.Hooks {
				if h.Name == name && h.Verdict == verdict.Word(word) && strings.Contains(h.Reason, reason) {
					return true
				}
			}
			return false
		})
	}
}

// hookScripts writes a script for each name, and gives the hooks that run them, as JSON.
// A name that begins with "w-" is wrapped, and options follow the command.
func (g *guarded) hookScripts(options string, bodies map[string]string) string {
	var hooks []string
	for name, body := range bodies {
		script(g.Home, "hooks/"+name, "#!/bin/bash\n"+body+"\n")
		command := "$HOME/hooks/" + name
		if strings.HasPrefix(name, "w-") {
			command = "interlock hook run -- " + command
		}
		hooks = append(hooks, fmt.Sprintf(`{"type": "command", "command": %q%s}`, command, options))
	}
	return strings.Join(hooks, ", ")
}

const sourcesHelper = `eval "$(interlock hook shell)"; relay_verdict_set HEALTHY checked; `

func TestGeminiHooksGoByItsOwnRules(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withGemini)
	tool := g.hookScripts("", map[string]string{
		"w-helper": sourcesHelper + `echo '{}'`, "w-silent": "exit 2", "flaky": "[ -e ~/mended ] || exit 1",
		"w-claudes": `echo '{"hookSpecificOutput": {"permissionDecision": "deny"}}'`, "quiet-exit": sourcesHelper + "exit 2",
		"w-denies": sourcesHelper + `[ ! -e ~/deny ] || echo '{"decision": "deny", "reason": "not now"}'`,
	}) + ", " + g.hookScripts(`, "timeout": 1500`, map[string]string{"w-slow": "[ -e ~/mended ] || exec sleep 60"})
	g.Write(".gemini/settings.json", testrig.GeminiSettings(`"hooks": {"BeforeTool": [{"hooks": [`+tool+`]}]},`))
	c := g.Gemini("src/web", "--yolo").Ready()

	// None of these blocks the tool, and the wrapper alone ties the session to its transcript.
	g.turn(c, "web", "first")
	g.wantResults(map[string]string{
		"w-helper": "HEALTHY checked", "w-silent": "FAILED blocks nothing", "w-claudes": "FAILED permissionDecision", "w-slow": "TIMEOUT ",
		"flaky": "FAILED no cause is recorded", "quiet-exit": "FAILED ",
	})
	g.Write("mended", "")
	g.Write("deny", "")
	c.Type("WAIT:later " + g.touch("second"))
	g.awaitStatus("web", "busy")
	g.API.Release("later")
	g.wantResults(map[string]string{"w-denies": "BLOCKED not now"})
	g.awaitStatus("web", "idle")
	g.wantNoMark("second")

	// In a folder that is not trusted, even the user's own hooks do not run. An extension's do.
	g.Write(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER", %q: "DO_NOT_TRUST"}`, g.Path("src"), g.Path("src/api")))
	g.Write(".gemini/settings.json", testrig.GeminiSettings(`"hooks": {"BeforeAgent": [{"hooks": [`+g.hookScripts("", map[string]string{"own": "touch ~/ran"})+`]}]},`))
	g.Write(".gemini/extensions/extra/gemini-extension.json", `{"name": "extra", "version": "1.0.0"}`)
	g.Write(".gemini/extensions/extra/hooks/hooks.json", `{"hooks": {"BeforeAgent": [{"hooks": [`+g.hookScripts("", map[string]string{"extra": "touch ~/extended"})+`]}]}}`)
	g.Run("guard", "install")
	g.Gemini("src/api").Ready().Type("WAIT:untrusted ok")
	testrig.Until(t, "its request", func() bool { return g.API.Waits("untrusted") })
	g.wantNoMark("ran")
	g.awaitMark("extended")
	g.wantResults(map[string]string{"own": "DEAD you have not trusted that folder", "extra": "PENDING its runs are unknown"})
	wantText(t, g.Exits(1, "halt", "api"), "NOT HALTED", "you have not trusted that folder")
	wantText(t, g.Exits(1, "hook", "check", "src/api"), "1 dead")
	g.Run("hook", "check", "src/web")
}

func TestCodexHooksGoByItsOwnRules(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodex)
	tool := g.hookScripts("", map[string]string{
		"w-helper": sourcesHelper, "w-silent": "exit 2", "w-deny": `echo '{"decision": "deny", "reason": "no"}'`, "quiet-exit": sourcesHelper + "exit 2",
		"w-stdout": `echo '[X] VERDICT=HEALTHY reason="fine"'`, "w-hangs": "[ ! -e ~/hang ] || { touch ~/hanging; sleep 60; }",
		"blocks": sourcesHelper + `[ ! -e ~/deny ] || echo '{"decision": "block", "reason": "not now"}'`,
	}) + ", " + g.hookScripts(`, "timeout": 3`, map[string]string{"w-slow": "[ -e ~/deny ] || sleep 60"})
	hooks := `{"hooks": {"PreToolUse": [{"hooks": [` + tool + `]}]}}`
	g.Write(".codex/hooks.json", hooks)
	c := g.Codex("src/web").Await("Hooks need review")
	wantText(t, g.Exits(1, "hook", "check", "src/web"), "8 dead", "you have not trusted it")
	c.TrustHooks()
	g.Run("hook", "check", "src/web")
	web := g.awaitNew("web")

	g.turn(c, web.ID, "src/web/first")
	g.wantResults(map[string]string{
		"w-helper": "HEALTHY checked", "w-silent": "FAILED blocks nothing", "w-deny": "FAILED no such decision", "w-stdout": "FAILED broken JSON", "w-slow": "TIMEOUT ",
	})
	g.Write("deny", "")
	c.Type(g.touch("src/web/second"))
	g.watch.Until("the refusal", func(s model.Snapshot) bool {
		return strings.Contains(fmt.Sprint(s.Hooks), "BLOCKED false denied: not now")
	})
	g.awaitStatus(web.ID, "idle")
	g.wantNoMark("src/web/second")

	g.Write("hang", "")
	c.Type("RUN:true")
	g.awaitMark("hanging")
	c.Press("\x1b")
	g.wantResults(map[string]string{"w-hangs": "CANNOT-JUDGE cancelled"})

	g.Write(".codex/hooks.json", strings.Replace(hooks, `"timeout": 3`, `"timeout": 4`, 1))
	g.wantResults(map[string]string{"w-slow": "DEAD edited or moved"})
	wantText(t, g.Exits(1, "hook", "check", "src/web"), "1 dead")
}

// codexLists asks the real Codex which hooks it has in each folder.
func codexLists(g *guarded, dirs []string) []gjson.Result {
	g.t.Helper()
	cmd := g.Program("/usr/bin/env", "codex", "app-server")
	input, err := cmd.StdinPipe()
	testrig.Must(g.t, err)
	defer input.Close()
	p := g.Background(cmd)
	cwds, _ := json.Marshal(dirs)
	fmt.Fprintf(input, `{"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
{"method": "initialized"}
{"id": 2, "method": "hooks/list", "params": {"cwds": %s}}
`, cwds)
	var lists []gjson.Result
	testrig.UntilWithin(g.t, 4*testrig.Patience, "the lists of hooks", func() bool {
		_, reply, _ := strings.Cut(p.Output(), `{"id":2,`)
		if reply, _, whole := strings.Cut(reply, "\n"); whole {
			lists = gjson.Get("{"+reply, "result.data").Array()
		}
		return len(lists) == len(dirs)
	})
	return lists
}

// TestHookCheckAgreesWithCodex has Codex list many declarations, trusts each by the hash
// that Codex gives, and requires that interlock calls exactly those hooks alive.
func TestHookCheckAgreesWithCodex(t *testing.T) {
	t.Parallel()
	const x = `"type": "command", "command": "true"`
	on := func(event, beside, hooks string) map[string]string {
		return map[string]string{".codex/hooks.json": fmt.Sprintf(`{"hooks": {%q: [{%s"hooks": [%s]}]}}`, event, beside, hooks)}
	}
	whole := func(name, content string) map[string]string { return map[string]string{".codex/" + name: content} }
	plain := on("Stop", "", "{"+x+"}")[".codex/hooks.json"]
	inTOML := "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = \"command\"\ncommand = \"true\"\n"
	cases := []map[string]string{
		on("PreToolUse", `"matcher": "",`, "{"+x+"}"), on("PreToolUse", `"matcher": "*",`, "{"+x+"}"), on("PreToolUse", `"matcher": null,`, "{"+x+`, "timeout": null}`),
		on("PreToolUse", `"matcher": "Edit|Bash",`, "{"+x+"}"), on("PreToolUse", `"matcher": "^Ba",`, "{"+x+"}"), on("PreToolUse", `"matcher": "(",`, "{"+x+"}"),
		on("PreToolUse", `"matcher": "(?!a)",`, "{"+x+"}"), on("PreToolUse", `"matcher": ["Bash"],`, "{"+x+"}"), on("Stop", `"matcher": "(",`, "{"+x+"}"),
		on("Interrupt", `"matcher": "a",`, "{"+x+`, "timeout": 30}`), on("SessionEnd", `"matcher": "other",`, "{"+x+`, "async": true}`),
		on("PreModelRequest", `"matcher": "a",`, "{"+x+"}"), on("PostModelRequest", `"matcher": "a",`, "{"+x+"}"), on("SubagentStop", `"matcher": "a",`, "{"+x+"}"),
		on("PreToolUse", `"other": 1,`, "{"+x+`, "timeout": 0, "other": 1}`), on("PreToolUse", "", "{"+x+`, "timeout": 1.5}`), on("PreToolUse", "", "{"+x+`, "timeout": "5"}`),
		on("PreToolUse", "", "{"+x+`, "onFailure": "continue", "statusMessage": "é<\u2028\t\"", "commandWindows": "y", "additionalContextLimit": 5}`),
		on("PreToolUse", "", "{"+x+`, "statusMessage": "", "additionalContextLimit": 2500, "async": true}`), on("Stop", "", "{"+x+`, "additionalContextLimit": 5}`),
		on("PreToolUse", "", "{"+x+`, "onFailure": "stop"}`), on("PreToolUse", "", `{"command": "true"}`), on("PreToolUse", "", `{"type": "http", "url": "x"}, {`+x+"}"),
		on("PreToolUse", "", `{"type": "prompt"}, {"type": "command", "command": " "}, {"type": "mcp_tool", "server": "a", "tool": "b"}, {`+x+"}"),
		on("pretooluse", "", "{"+x+"}"), on("BeforeTool", "", "{"+x+"}"), on("Notification", "", "{"+x+"}"),
		whole("hooks.json", `{"Stop": [{"hooks": [{`+x+`}]}]}`), whole("hooks.json", `{"description": "d", "hooks": {"Stop": [{`+x+`}, {"hooks": [{`+x+`, "timeout": 9}]}]}}`),
		whole("hooks.json", `{"$schema": "s",`+plain[1:]), whole("hooks.json", "\ufeff"+plain), whole("hooks.json", strings.Replace(plain, "]}]", "]},]", 1)),
		whole("hooks.json", strings.Replace(plain, `{"Stop"`, `{"Stop": [], "Stop"`, 1)), whole("hooks.json", `{"hooks": {"Stop": {"hooks": [{`+x+`}]}}}`),
		whole("hooks.json", strings.ReplaceAll(plain, " ", "\r\n")), whole("config.toml", inTOML), whole("config.toml", "\ufeff"+strings.ReplaceAll(inTOML, "\n", "\r\n")),
		whole("config.toml", "features.hooks = false\n"+inTOML),
		{"../.codex/hooks.json": plain, "../.git/HEAD": "ref: refs/heads/main\n"}, {"../.codex/hooks.json": plain},
	}
	var projects, dirs []string
	g := unguarded(t, func(box *testrig.Sandbox) {
		for i, files := range cases {
			projects, dirs = append(projects, fmt.Sprint(i), fmt.Sprint(i, "/in")), append(dirs, box.In(fmt.Sprint("src/", i, "/in")).Cwd)
			for name, content := range files {
				box.Write(filepath.Join(dirs[i], name), content)
			}
		}
		dirs = append(dirs, filepath.Dir(filepath.Dir(box.Write("untrusted/.codex/hooks.json", plain))))
		box.SetUpCodex(projects...)
	})
	agree := func(config string) {
		g.Write(".codex/config.toml", config)
		lists := codexLists(g, dirs)
		for _, list := range lists {
			for _, hook := range list.Get("hooks").Array() {
				if table := fmt.Sprintf("[hooks.state.%s]\n", hook.Get("key").Raw); !strings.Contains(config, table) {
					config += table + "trusted_hash = " + hook.Get("currentHash").Raw + "\n"
				}
			}
		}
		g.Write(".codex/config.toml", config)
		for i, list := range lists {
			output, _ := g.In(dirs[i]).Try("hook", "list", "--json")
			alive := slices.DeleteFunc(gjson.Get(output[strings.Index(output, "{"):], "hooks").Array(), func(hook gjson.Result) bool {
				return hook.Get("verdict").Str == "DEAD" || hook.Get("disabled").Bool() || hook.Get(`findings.#(code%"unknown-*")`).Exists()
			})
			if len(alive) != len(list.Get("hooks").Array()) {
				t.Errorf("in %s Codex has\n%s\nand interlock\n%s", dirs[i], list.Raw, output)
			}
		}
	}
	agree(g.CodexConfig(projects...))

	dirs = []string{g.In("src/empty").Cwd}
	for _, version := range []string{"1.9.0", "1.10.0", "1.10.0-rc.1"} { // Only the latest has a hook.
		g.Write(".codex/plugins/cache/market/tool/"+version+"/.codex-plugin/plugin.json", `{"name": "tool"}`)
	}
	g.Write(".codex/plugins/cache/market/tool/1.10.0/hooks/hooks.json", plain)
	agree(strings.Replace(g.CodexConfig(), "plugins = false", "plugins = true", 1) + "[plugins.\"tool@market\"]\nenabled = true\n")
	wantText(t, g.Run("hook", "check", "src/empty"), "1 hook checked")
}

func TestCodexRunsTheManagedConfigsHooksUnderTheAccountsShell(t *testing.T) {
	t.Parallel()
	g := unguarded(t, withCodex)
	g.Write("managed_config.toml", fmt.Sprintf("[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = 'command'\ncommand = 'echo $0 >%s; source /dev/null'\n", g.Path("shell")))
	g.Write("passwd", fmt.Sprintf("root:x:0:0::%s:/bin/sh\n", g.Dir))
	g.Do("sh", "-c", `mount -t tmpfs tmpfs /mnt && mkdir /mnt/up /mnt/work && mount -t overlay -o lowerdir=/etc,upperdir=/mnt/up,workdir=/mnt/work overlay /etc &&
		mkdir -p /etc/codex && cp managed_config.toml /etc/codex && cp passwd /etc`)
	g.Home = g.With("SHELL=/bin/bash")
	g.RunToEnd("src/web", "codex", "exec", "--skip-git-repo-check", "RUN:true")
	wantText(t, g.Read("shell"), "/bin/sh")
	wantText(t, g.In("src/web").Run("hook", "check"), "/etc/codex/managed_config.toml", "hooks run under sh")

	// The advice for that shell, and for a plugin's own script, makes each hook fire.
	const plugin = ".codex/plugins/cache/market/tool/1.0.0/"
	g.Write(plugin+".codex-plugin/plugin.json", `{"name": "tool"}`)
	g.Write(".codex/config.toml", strings.Replace(g.CodexConfig("web"), "plugins = false", "plugins = true", 1)+"[plugins.\"tool@market\"]\nenabled = true\n")
	script(g.Home, "note.sh", notingScript)
	script(g.Home, plugin+"own.sh", notingScript)
	onBash := func(command string) string {
		return hooksOn("PreToolUse", `{"matcher": "Bash", "hooks": [{"type": "command", "command": "`+command+`"}]}`)
	}
	files := []rewrittenFile{
		{".codex/hooks.json", "src/web", "Bash", []rewrite{{onBash("[[ abc == a* ]] && NOTE"), `write (bash .*)$`, onBash("<1>"), "true"}}},
		{plugin + "hooks/hooks.json", "src/web", "Bash", []rewrite{{onBash("./own.sh MARK"), `write "(.*)"(/own.sh)$`, onBash(`\"<1>\"<2> MARK`), "true"}}},
	}
	for _, f := range files {
		f.followAll(t, g.Home)
	}
	g.RunToEnd("src/web", "codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", `RUN:true ;; TOOL:view_image {"path": "a.png"}`)
	for _, f := range files {
		f.wantFiredAsMeant(t, g.Home)
	}
}
