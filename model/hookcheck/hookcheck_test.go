package hookcheck

import (
	"strings"
	"testing"
	"time"

	"interlock/model/verdict"
)

func script(firstLine string) File {
	return File{Kind: Regular, Executable: true, FirstLine: firstLine, Changed: time.Unix(7, 0)}
}

var files = map[string]File{
	"/bin/sh": script(""), "/usr/bin/env": script(""), "/p/dir": {Kind: Folder}, "/p/unseen.sh": {},
	"/p/ok.sh": script("#!/bin/sh"), "/h/my dir/ok.sh": script("#!/bin/sh"), "/p/plain.sh": {Kind: Regular},
	"/p/crlf.sh": script("#!/bin/sh\r"), "/p/crlf.pl": script("#!/bin/perl -w\r"), "/p/bom.sh": script("\ufeff#!/bin/sh"),
	"/p/orphan.py": script("#!/gone/python"), "/p/env.py": script("#!/usr/bin/env absent"), "/p/split.py": script("#!/usr/bin/env -S absent -u"),
}

var place = Place{
	Home: "/h", Project: "/p", LacksProgram: func(name string) bool { return name == "absent" }, Repository: func() string { return "/p" },
	File: func(path string) File {
		if found, known := files[path]; known {
			return found
		}
		return File{Kind: Missing}
	},
}

func shellHook(command string) verdict.Declared {
	return verdict.Declared{Command: command, Words: verdict.Split(command), ProjectVariables: []string{"PROJECT"}, UnsetVariables: "AGENT_FILE", File: "f", Line: 3}
}

// expect checks a hook's only finding, given as "severity code: part of the message", or "" for none.
func expect(t *testing.T, hook verdict.Declared, want string) {
	t.Helper()
	got := Check(hook, place).Findings
	if want == "" && len(got) == 0 {
		return
	}
	kind, says, _ := strings.Cut(want, ": ")
	if len(got) != 1 || string(got[0].Severity)+" "+got[0].Code != kind || !strings.Contains(got[0].Message, says) {
		t.Errorf("%s: got %+v, want %q", hook.Command, got, want)
	} else if f := got[0]; f.File != "f" || f.Line != 3 || !f.AtStart {
		t.Errorf("%s: the finding is misplaced: %+v", hook.Command, f)
	}
}

func TestWhatKeepsACommandFromStarting(t *testing.T) {
	for command, want := range map[string]string{
		`"$PROJECT"/ok.sh`:                           "",
		`/p/unseen.sh`:                               "",
		`$OTHER/gone.sh`:                             "",
		`sh /p/plain.sh`:                             "",
		`npx absent`:                                 "",
		`PATH=/x absent`:                             "",
		`cd sub; ./gone.sh`:                          "",
		`cd /p; ./ok.sh`:                             "",
		`[ -d /p/x ] && /p/x/gone.sh`:                "",
		`/p/gone.sh`:                                 "dead missing-script: /p/gone.sh does not exist",
		`/p/gone.sh && lint`:                         "dead missing-script",
		`/p/gone.sh; lint`:                           "warning missing-script",
		`/p/gone.sh || true`:                         "warning missing-script",
		`cd /p; bash gone.sh`:                        "warning missing-script: must be on the agent's PATH",
		`/p/plain.sh`:                                "dead not-executable: chmod +x /p/plain.sh",
		`/p/ok.sh || absent`:                         "",
		`sh /p/ok.sh || /p/gone.sh || absent`:        "",
		`command -v jq || absent`:                    "",
		`absent || /p/ok.sh`:                         "warning not-on-path",
		`grep -q x || absent`:                        "warning not-on-path",
		`"$(git rev-parse --show-toplevel)"/ok.sh`:   "",
		`"$(git rev-parse --show-toplevel)"/gone.sh`: "dead missing-script: /p/gone.sh",
		`sh "$(git rev-parse --show-toplevel 2>/dev/null || pwd)/gone.sh"`: "dead missing-script",
		`cd /x; "$(git rev-parse --show-toplevel)"/gone.sh`:                "",
		`echo "$(echo $TOOL_INPUT_file_path)" | lint`:                      "warning unset-variable: $TOOL_INPUT_file_path",
		`sh -c 'lint ${AGENT_FILES}'`:                                      "warning unset-variable",
		`TOOL_INPUT=$(cat); lint "$TOOL_INPUT"`:                            "",
		`read -r TOOL_NAME; lint $TOOL_NAME ${TOOL_INPUT:-x} '$TOOL_ARGS'`: "",
		`/p/dir`:                       "dead not-executable: is a folder",
		`./ok.sh`:                      `warning relative-path: write "$PROJECT"/ok.sh`,
		`./gone.sh`:                    "warning relative-path: there is no /p/gone.sh",
		`'~/a.sh'`:                     `dead quoted-variable: write "$HOME/a.sh"`,
		`d="$HOME/my dir"; $d/ok.sh`:   `dead unquoted-path: write "$d"/ok.sh`,
		`absent`:                       "warning not-on-path",
		`/p/env.py`:                    "warning not-on-path: names absent",
		`/p/split.py`:                  "warning not-on-path: names absent",
		`/p/orphan.py`:                 "dead missing-interpreter: /gone/python",
		`/p/crlf.sh`:                   "dead carriage-return",
		`/p/crlf.pl`:                   "warning carriage-return",
		`bash /p/crlf.sh`:              "warning carriage-return",
		`/p/bom.sh`:                    "warning byte-order-mark",
		`lint 'a`:                      "dead syntax-error",
		`lint <<< a`:                   "warning syntax-doubt: run under sh",
		`source /p/ok.sh`:              "warning needs-bash: write bash -c 'source /p/ok.sh'",
		"[[ a ]]\nlint":                "warning needs-bash: put it into a script, and write bash SCRIPT",
		`interlock hook run --x -- a`:  `dead wrapper-usage: "--x"`,
		`interlock hook run --`:        "dead wrapper-usage: no command",
		`interlock hook run -- a | b`:  "warning partly-wrapped: -- sh -c 'a | b'",
		`interlock hook run -- /p/x.y`: "dead missing-script",
	} {
		expect(t, shellHook(command), want)
	}
}

func TestTheAdviceFitsHowTheAgentStartsAHook(t *testing.T) {
	for command, want := range map[string]string{
		`source /p/ok.sh`: "",
		"lint\nfmt 'a":    "warning syntax-doubt: bash may not",
		`./ok.sh`:         `warning relative-path: write "$(git rev-parse --show-toplevel)"/ok.sh`,
	} {
		hook := shellHook(command)
		hook.Bash, hook.ProjectVariables = true, []string{}
		expect(t, hook, want)
	}
	for program, want := range map[string]string{
		`${PROJECT}/ok.sh`: "",
		`lint --all`:       `dead no-shell: keep only the program`,
		`~/a.sh`:           "dead no-shell: begins with ${PROJECT}",
		`./ok.sh`:          "warning relative-path: write ${PROJECT}/ok.sh",
	} {
		hook := shellHook(program)
		hook.Direct, hook.Words = true, []string{program}
		expect(t, hook, want)
	}
	hook := shellHook(`$PLUGIN/gone.sh`)
	hook.PluginVariable, hook.PluginRoot = "PLUGIN", "/plugin"
	expect(t, hook, "dead missing-script: /plugin/gone.sh")
	hook.ForeignShell = true
	expect(t, hook, "")

	hook = shellHook("./ok.sh")
	hook.FixedFolder = true
	expect(t, hook, "")
	hook.PluginVariable, hook.PluginRoot = "PLUGIN", "/p"
	expect(t, hook, `warning relative-path: write "$PLUGIN"/ok.sh`)
	hook = shellHook("if [[ -n x ]] { lint }")
	hook.Bash, hook.OtherShell = true, "zsh"
	expect(t, hook, "warning syntax-error: unless zsh reads it otherwise")
}

func TestAReleasedCallerNeedNotNameTheProjectsVariable(t *testing.T) {
	hook := shellHook("./ok.sh")
	hook.ProjectVariables = nil
	expect(t, hook, `warning relative-path: write "$CLAUDE_PROJECT_DIR"/ok.sh`)
}

func TestCheckFindsTheScript(t *testing.T) {
	if got := Check(shellHook(`cat | sh "$PROJECT/ok.sh"`), place); got.Script != "/p/ok.sh" || got.ScriptChanged.Unix() != 7 {
		t.Errorf("got %q, changed at %v", got.Script, got.ScriptChanged)
	}
}
