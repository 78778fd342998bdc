package verdict

import (
	"strings"
	"testing"
)

func TestAHookIsNamedAfterItsScript(t *testing.T) {
	for command, want := range map[string]string{
		`uv run .claude/hooks/pre_tool_use.py --log`:                              "pre_tool_use.py",
		`uv run --with rich --script "$CLAUDE_PROJECT_DIR"/hooks/stop.py`:         "stop.py",
		`cd "$CLAUDE_PROJECT_DIR" && npx tsx hooks/check.ts`:                      "check.ts",
		`[ -f ~/hooks/a.sh ] && ~/hooks/a.sh start`:                               "a.sh start",
		`if [ -x "$HOME/b.sh" ]; then "$HOME/b.sh"; fi`:                           "b.sh",
		`jq -r .tool_input.file_path | xargs -I {} prettier --write {}`:           "prettier",
		`f=$(jq -r .tool_input.file_path); case $f in *.go) gofmt -w "$f";; esac`: "gofmt",
		`. ~/env.sh && python3 -m hooks.notify`:                                   "hooks.notify",
		`bash -c 'cat | node ~/track.js'`:                                         "track.js",
		`npx -y @acme/guard@latest hook pre`:                                      "guard@latest hook pre",
		`npm run lint 2>&1 | tail -5`:                                             "npm run lint",
		`jq -r .tool_input.command >> ~/.claude/bash-log.txt`:                     "jq > bash-log.txt",
		`jq -e '.tool_input.command | test("rm -rf") | not' || exit 2`:            "jq -e '.tool_input.command | ...",
		`cd /x && interlock hook run -- uv run a.py 2>&1`:                         "a.py",
		`interlock hook run --name mine -- sh -c 'a.sh | b.sh'`:                   "mine",
		`~/unclosed.sh 'x`: "unclosed.sh x",
	} {
		d := Declared{Command: command, Label: command, Words: Split(command)}
		if got := d.describe("/h", "/p").Name; got != want {
			t.Errorf("%s is %q, want %q", command, got, want)
		}
	}
	const url = "https://user:pw@hooks.example.com/services/T1/AAAAAAAAAAAAAAAAAAAAAAAA?token=x"
	if got := (Declared{Command: url, Label: url}).describe("", "").Name; got != "hooks.example.com/services/T1/..." {
		t.Errorf("a URL is named %q", got)
	}
}

func TestExit2IsARefusalUnlessItIsAnAccident(t *testing.T) {
	const command = `"$CLAUDE_PROJECT_DIR"/guard.sh --strict`
	for stderr, want := range map[string]Word{
		"":                          Blocked,
		"Blocked: rm -rf is banned": Blocked,
		"src/x.sh: line 3: syntax error near unexpected token `fi'":                Blocked, // It has linted that file.
		"  File \"a.py\", line 1\nSyntaxError: invalid syntax":                     Blocked,
		"make: *** [Makefile:2: lint] Error 1":                                     Blocked,
		"/p/guard.sh: line 3: syntax error near unexpected token `fi'":             Failed,
		"/p/guard.sh: line 9: unexpected EOF while looking for matching `\"'":      Failed,
		"/p/guard.sh: 4: Syntax error: end of file unexpected":                     Failed,
		"/p/guard.sh: 2: set: Illegal option -o pipefail":                          Failed,
		"/bin/sh: 1: Syntax error: redirection unexpected":                         Failed,
		"sh: 0: cannot open /p/gone.sh: No such file":                              Failed,
		"/usr/bin/python3.12: can't open file '/p/x.py': [Errno 2]":                Failed,
		"error: Failed to spawn: `x.py`":                                           Failed,
		"usage: guard [-h]\nguard: error: unrecognized arguments: --strict":        Failed,
		"panic: boom\n\ngoroutine 1 [running]:\nmain.main()":                       Failed,
		"interlock: unknown flag: --n\nRun `interlock hook run --help` for usage.": Failed,
	} {
		run := Run{Topic: Topic{Event: PreToolUse}, Ending: Exited, Exit: 2}
		run.Fail(command, stderr)
		if got, _ := run.Result(false); got != want {
			t.Errorf("%q is %s, want %s", stderr, got, want)
		}
		run.Event = "Notification"
		if got, _ := run.Result(false); got != Failed {
			t.Errorf("%q is %s on an event that cannot be blocked", stderr, got)
		}
	}
}

func TestTheReasonIsTheLineThatMatters(t *testing.T) {
	const trace = "Traceback (most recent call last):\n  File \"a.py\", line 1\n    x\n"
	for stderr, want := range map[string]string{
		trace + "KeyError: 'a'\n\nDuring handling, another occurred:\n\n" + trace + "hook.Refused: no\r\n": "hook.Refused: no",
		"/h/a.js:1\nthrow err;\n^\n\nTypeError [ERR_X]: bad\n    at main\n\nNode.js v20":                   "TypeError [ERR_X]: bad",
		"starting\n./a.sh: line 4: jq: command not found\ncleaning up":                                     "./a.sh: line 4: jq: command not found",
		"step 1\nstep 2\nthe disk is full\n[A] VERDICT=CANNOT-JUDGE reason=\"\"\n":                         "the disk is full",
		strings.Repeat("noise\n", 100_000) + "POST https://x.test/a?key=1 failed":                          "POST https://x.test/a failed",
	} {
		run := Run{Exit: 1}
		run.Fail("a", stderr)
		if run.Complaint != want || strings.Count(run.Stderr, "\n") >= stderrLines || strings.Contains(run.Stderr, "key=") {
			t.Errorf("got %q with %q, want %q", run.Complaint, run.Stderr, want)
		}
	}
}

func TestAMarkerInAJSONStringIsNoVerdict(t *testing.T) {
	for _, stdout := range []string{
		`{"context":"mail: [RELAY] VERDICT=MUTE"}`,
		`{"context":"[RELAY] VERDICT=MUTE was seen\nby \"bob\"","more":1}`,
		`{"context":"[RELAY] VERDICT=MUTE reason=\u0022x\u0022"}`,
		"{\r\n  \"context\": \"[RELAY] VERDICT=MUTE reason=x\"\r\n}\r\n",
		`{"context":["` + strings.Repeat("long ", Examined) + `[RELAY] VERDICT=MUTE"]}`,
	} {
		if got := Parse(stdout, `[RELAY] VERDICT=HEALTHY reason=", fine"`); got.Word != Healthy || got.Count != 1 {
			t.Errorf("%.60q gives %+v", stdout, got)
		}
	}
}
