package main

// This file has the advice that changes more of a file than one value. The tests of
// hookadvice_linux_test.go follow it too, so that each agent has to run only once.

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model/verdict"
)

// rewrite is the members of a faulty file, a pattern that its advice must fit, and the members once that
// is followed. In mended, <1> and <2> stand for what the pattern has taken from the advice. In both texts,
// NOTE stands for a sound command, HOOK for a hook that runs it, and ENTRY for that hook with a matcher.
type rewrite struct{ faulty, advice, mended, meantFor string }

// rewrittenFile is a file of hooks, the folder in which it is checked, and the tool that ENTRY is for.
type rewrittenFile struct {
	path, dir, tool string
	rewrites        []rewrite
}

func (f rewrittenFile) mark(i int) string {
	return fmt.Sprint(regexp.MustCompile(`\W`).ReplaceAllString(f.path, ""), i)
}

// followAll checks each fault alone and follows its advice. It leaves all that was mended in the file.
func (f rewrittenFile) followAll(t *testing.T, h *testrig.Home) {
	t.Helper()
	check := func(content string) []verdict.Finding {
		h.Write(f.path, content)
		return slices.DeleteFunc(findingsIn(h, f.dir), func(finding verdict.Finding) bool { return finding.File != h.Path(f.path) })
	}
	var all any
	for i, r := range f.rewrites {
		fill := func(members string) string {
			members = strings.ReplaceAll(members, "ENTRY", fmt.Sprintf(`{"matcher": %q, "hooks": [HOOK]}`, f.tool))
			members = strings.ReplaceAll(members, "HOOK", `{"type": "command", "command": "NOTE"}`)
			return "{" + strings.NewReplacer("NOTE", "~/note.sh "+f.mark(i), "MARK", f.mark(i)).Replace(members) + "}"
		}
		findings, advice, mended := check(fill(r.faulty)), regexp.MustCompile(r.advice), r.mended
		at := slices.IndexFunc(findings, func(finding verdict.Finding) bool { return advice.MatchString(finding.Message) })
		if at < 0 {
			t.Errorf("%s gets no advice that fits %s: %+v", r.faulty, r.advice, findings)
			continue
		}
		for n, taken := range advice.FindStringSubmatch(findings[at].Message) {
			mended = strings.ReplaceAll(mended, fmt.Sprint("<", n, ">"), taken)
		}
		var members any
		if err := json.Unmarshal([]byte(fill(mended)), &members); err != nil {
			t.Fatalf("%s: %v", fill(mended), err)
		}
		all = mergeJSON(all, members)
	}
	content, _ := json.Marshal(all)
	if left := check(string(content)); len(left) > 0 {
		t.Errorf("the advice has left %+v", left)
	}
}

// mergeJSON unites objects and joins lists.
func mergeJSON(old, added any) any {
	switch old := old.(type) {
	case map[string]any:
		for key, value := range added.(map[string]any) {
			old[key] = mergeJSON(old[key], value)
		}
		return old
	case []any:
		return append(old, added.([]any)...)
	}
	return added
}

func (f rewrittenFile) wantFiredAsMeant(t *testing.T, h *testrig.Home) {
	t.Helper()
	for i, r := range f.rewrites {
		if got := firedFor(h, f.mark(i)); got != r.meantFor {
			t.Errorf("%+v has fired for %q", r, got)
		}
	}
}

// hooksOn is the member "hooks" with one event.
func hooksOn(event, entries string) string { return fmt.Sprintf(`"hooks": {%q: [%s]}`, event, entries) }

// offeredPlace takes the text on either side of the dots from advice such as: write "hooks": {"Stop": [...]}.
const offeredPlace = `write ("hooks": .*)\.\.\.(.*)$`

// shapeRewrites are those that all three agents share. event is the one before a call of tool.
func shapeRewrites(event, tool, meantFor string) []rewrite {
	sound, matcher := hooksOn(event, "ENTRY"), fmt.Sprintf(`{"matcher": %q, `, tool)
	inList := func(hook string) string { return hooksOn(event, matcher+`"hooks": [`+hook+"]}") }
	return []rewrite{
		{fmt.Sprintf(`%q: [ENTRY]`, event), offeredPlace, "<1>ENTRY<2>", meantFor},
		{fmt.Sprintf(`%q: [ENTRY]`, strings.ToLower(event)), offeredPlace, "<1>ENTRY<2>", meantFor},
		{fmt.Sprintf(`"hooks": {%q: ENTRY}`, event), `put (\[) (\]) around it$`, fmt.Sprintf(`"hooks": {%q: <1>ENTRY<2>}`, event), meantFor},
		{hooksOn(event, matcher+`"command": "NOTE"}`), `write (.*)\.\.\.(.*)$`, hooksOn(event, "<1>NOTE<2>"), meantFor},
		{inList(`"NOTE"`), `write (.*)\.\.\.(.*)$`, inList("<1>NOTE<2>"), meantFor},
		{inList(`{"command": "NOTE"}`), `add (.*)$`, inList(`{<1>, "command": "NOTE"}`), meantFor},
		{inList(`{"type": "Command", "command": "NOTE"}`), `write (.*)$`, inList(`{<1>, "command": "NOTE"}`), meantFor},
		{inList(`{"type": "command", "command": "NOTE", "Timeout": 900}`), `(?:write|did you mean) ("\w+")`, inList(`{"type": "command", "command": "NOTE", <1>: 900}`), meantFor},
		{hooksOn(event, fmt.Sprintf(`{"hooks": [{"matcher": %q, "type": "command", "command": "NOTE"}]}`, tool)), `move it out, beside "hooks"$`, sound, meantFor},
		{sound + ",", "no comma after the last item; remove it$", sound, meantFor},
	}
}

// claudeRewrites are for a project's settings, and for calls of Write among others.
func claudeRewrites() []rewrite {
	const pre, member = "PreToolUse", `(?:write|add) (".*)$`
	sound := hooksOn(pre, "ENTRY")
	setting := func(faulty, mended string) rewrite {
		return rewrite{faulty + ", " + sound, member, mended + ", " + sound, "Write"}
	}
	onBash := func(beside, within string) string {
		return hooksOn(pre, `{"matcher": "Bash", `+beside+`"hooks": [{`+within+`"type": "command", "command": "NOTE"}]}`)
	}
	onWrite := func(hook string) string {
		return hooksOn(pre, `{"matcher": "Write", "hooks": [{"type": "command", `+hook+`}]}`)
	}
	const onPush, onCommit = `"if": "Bash(git push*)", `, `"if": "Bash(git commit*)", `
	return append(shapeRewrites(pre, "Write", "Write"), []rewrite{
		setting(`"permissions": {"defaultMode": "acceptedits"}`, `"permissions": {<1>}`),
		setting(`"permissions": {"allow": "Skill"}`, `"permissions": {<1>}`),
		setting(`"enabledPlugins": {"listed@market": "true"}`, `"enabledPlugins": {<1>}`),
		setting(`"statusLine": {"command": "true"}`, `"statusLine": {<1>, "command": "true"}`),
		setting(`"disableAllHooks": "false"`, "<1>"), setting(`"cleanupPeriodDays": "30"`, "<1>"),
		{"// a note\n" + sound, "no comment; remove it$", sound, "Write"},
		{`"Hooks": {"PreToolUse": [ENTRY]}`, offeredPlace, "<1>ENTRY<2>", "Write"},
		{`"hooks": {"hooks": {"PreToolUse": [ENTRY]}}`, offeredPlace, "<1>ENTRY<2>", "Write"},
		{`"Stop": [{"hooks": [HOOK]}]`, offeredPlace, `<1>{"hooks": [HOOK]}<2>`, "event"},
		{`"hooks": [ENTRY]`, `write ("hooks": \{)"EVENT"(.*)\.\.\.(.*)$`, `<1>"PreToolUse"<2>ENTRY<3>`, "Write"},
		{`"hooks": {"PreToolUse": [ENTRY], "PreToolUse": []}`, "merge the two$", sound, "Write"},
		{hooksOn(pre, `{"Matcher": "Write", "hooks": [HOOK]}`), `write ("\w+") beside "hooks"$`, hooksOn(pre, `{<1>: "Write", "hooks": [HOOK]}`), "Write"},
		{onBash(onPush, ""), "move it into the hook$", onBash("", onPush), "git push"},
		{onBash(`"If": "Bash(git push*)", `, ""), `write ("\w+") in the hook$`, onBash("", `<1>: "Bash(git push*)", `), "git push"},
		{
			onBash("", `"if": "Bash(git commit*)|Bash(git push*)", `), "declare the hook once for each$",
			hooksOn(pre, `{"matcher": "Bash", "hooks": [{`+onCommit+`"type": "command", "command": "NOTE"}, {`+onPush+`"type": "command", "command": "NOTE"}]}`),
			"git commit -m x, git push",
		},
		{hooksOn("Stop", `{"hooks": [{`+onPush+`"type": "command", "command": "NOTE"}]}`), `leave the "if" out$`, hooksOn("Stop", `{"hooks": [HOOK]}`), "event"},
		{hooksOn("Stop", "ENTRY"), "leave the matcher out$", hooksOn("Stop", `{"hooks": [HOOK]}`), "event"},
		{onWrite(`"command": "${CLAUDE_PROJECT_DIR}/note.sh", "args": "MARK"`), member, onWrite(`"command": "${CLAUDE_PROJECT_DIR}/note.sh", <1>`), "Write"},
		{onWrite(`"command": "./note.sh", "args": ["MARK"]`), `write (.*)$`, onWrite(`"command": "<1>", "args": ["MARK"]`), "Write"},
		{onWrite(`"command": "$CLAUDE_PROJECT_DIR/note.sh", "args": ["MARK"]`), `begins with (.*)$`, onWrite(`"command": "<1>/note.sh", "args": ["MARK"]`), "Write"},
		{onWrite(`"command": "sh -e", "args": ["MARK"]`), `keep only the program in "command"$`, onWrite(`"command": "sh", "args": ["-e", "${CLAUDE_PROJECT_DIR}/note.sh", "MARK"]`), "Write"},
		{onWrite(`"command": "${CLAUDE_PLUGIN_ROOT}/note.sh MARK"`), "write the folder itself$", sound, "Write"},
		{onWrite(`"command": "interlock hook run --nme n -- NOTE"`), `write (.*) \[--name.*\] (--) CMD$`, onWrite(`"command": "<1> <2> NOTE"`), "Write"},
		{onWrite(`"command": "echo $CLAUDE_TOOL_NAME >>~/MARK"`), "`(jq .*)`", onWrite(`"command": "<1> >>~/MARK"`), "Write"},
		{onWrite(`"command": "basename $CLAUDE_FILE_PATHS >>~/MARK"`), "`(jq .*)`", onWrite(`"command": "basename \"$(<1>)\" >>~/MARK"`), "a.py"},
		{onWrite(`"command": "echo $CLAUDE_TOOL_INPUT | grep -o a.py >>~/MARK"`), "`(jq .*)`", onWrite(`"command": "<1> | grep -o a.py >>~/MARK"`), "a.py"},
		{
			hooksOn(pre, `{"matcher": "Skill(plan)", "hooks": [HOOK]}`), `for each call of (\w+), and have the script read "(\w+)"`,
			hooksOn(pre, `{"matcher": "<1>", "hooks": [{"type": "command", "command": "jq -r .<2>.skill | grep -x plan >>~/MARK || exit 0"}]}`), "plan",
		},
	}...)
}

// pluginRewrites are for the two files of a plugin in the folder "my plugin", which has a script own.sh.
func pluginRewrites() []rewrittenFile {
	onWrite := func(hook string) string {
		return hooksOn("PreToolUse", `{"matcher": "Write", "hooks": [{"type": "command", `+hook+`}]}`)
	}
	const quotedRoot = `write "(.*)"(/own.sh)$`
	return []rewrittenFile{
		{"my plugin/.claude-plugin/plugin.json", "my plugin", "Write", []rewrite{
			{`"name": "p", "hooks": {"hooks": {"PreToolUse": [ENTRY]}}`, offeredPlace, `"name": "p", <1>ENTRY<2>`, "Write"},
		}},
		{"my plugin/hooks/hooks.json", "my plugin", "Write", []rewrite{
			{`"PreToolUse": [ENTRY]`, offeredPlace, "<1>ENTRY<2>", "Write"},
			{onWrite(`"command": "./own.sh MARK"`), quotedRoot, onWrite(`"command": "\"<1>\"<2> MARK"`), "Write"},
			{onWrite(`"command": "${CLAUDE_PLUGIN_ROOT}/own.sh MARK"`), quotedRoot, onWrite(`"command": "\"<1>\"<2> MARK"`), "Write"},
			{onWrite(`"command": "./own.sh", "args": ["MARK"]`), `write (.*)$`, onWrite(`"command": "<1>", "args": ["MARK"]`), "Write"},
		}},
	}
}
