package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/verdict"
)

// replay is a session with one of the recorded transcripts that were once misread.
type replay struct {
	*chat
	sample string
}

var replayedAt = time.Date(2026, 12, 25, 8, 8, 0, 0, time.UTC)

func newReplay(t *testing.T, sample string) replay {
	h := testrig.NewHome(t)
	r := replay{&chat{Home: h, agent: h.Agent("api", "api")}, filepath.Join(testrig.Root(), "sources/claude/transcript/testdata/misread", sample)}
	r.agent.StartedAt = replayedAt.UnixMilli()
	testrig.Must(t, r.agent.Register())
	for _, name := range strings.Fields("syntax.sh vw.sh lint.py track.js slow.sh asyncfail.sh deny.sh pre_a.py pre_b.py precompact.sh") {
		script(h, ".claude/hooks/"+name, "#!/bin/sh\n")
	}
	testrig.Must(t, os.Chtimes(h.Write(".claude/settings.json", h.Read(r.sample+"/settings.json")), replayedAt, replayedAt))
	r.add(r.path(), h.Read(r.sample+"/transcript.jsonl"))
	for line := range strings.Lines(h.Read(r.sample + "/wrapper-runs.jsonl")) {
		var record verdict.Record
		testrig.Must(t, json.Unmarshal([]byte(line), &record))
		record.Session = r.agent.SessionID
		testrig.Must(t, h.Place().HookRuns().Append(record))
	}
	return r
}

func (r replay) look() model.Snapshot {
	world := r.Place().World()
	world.Now = func() time.Time { return replayedAt.Add(time.Hour) }
	return core.New(world, core.Options{}).Snapshot()
}

func TestRecordsThatWereMisread(t *testing.T) {
	t.Parallel()
	const (
		wentOn = `; the call went on, which "onFailure": "block" in the hook would prevent`
		lint   = "lint.py FAILED: exit 1: KeyError: 'file_path'"
		track  = "track.js FAILED: exit 1: Error: Cannot find module 'left-pad'"
	)
	for sample, want := range map[string][]string{
		"broken-guard-blocks-everything": {"missing.py DEAD: ~/.claude/hooks/missing.py does not exist"},
		"clear-flashes-missing":          nil,
		"http-200-is-failed":             nil,
		"http-error-and-timeout-unnamed": {
			"127.0.0.1:8787/hook-500 FAILED: HTTP 404 from http://127.0.0.1:8787/hook-500",
			"slow.sh TIMEOUT: it ran out of time, and its output was discarded",
		},
		"json-deny-unnamed":         {"(one of 3 hooks) BLOCKED: denied: no force push (it was one of deny.sh, pre_a.py, pre_b.py)"},
		"name-collision-ack":        {"pre_a.py FAILED: exit 1: security check crashed" + wentOn, "pre_b.py FAILED: exit 1: pre_b: no config" + wentOn},
		"precompact-failure-missed": {"precompact.sh FAILED: backup failed"},
		"queued-prompt-missing":     nil,
		"stderr-first-line-only":    {lint, track},
	} {
		r := newReplay(t, sample)
		s := r.look()
		var got []string
		for _, h := range s.Hooks {
			if h.Verdict.Severity() > verdict.Unsure {
				got = append(got, fmt.Sprintf("%s %s: %s", h.Name, h.Verdict, strings.ReplaceAll(h.Reason, r.Dir, "~")))
			}
		}
		shown, _ := json.Marshal(s)
		if !slices.Equal(got, want) || strings.Contains(string(shown), "SECRET") || strings.Contains(string(shown), "Traceback") {
			t.Errorf("%s: got %q, want %q, in %s", sample, got, want, shown)
		}
	}
}

func TestAnAccidentalExit2IsAFailure(t *testing.T) {
	t.Parallel()
	r := newReplay(t, "broken-guard-blocks-everything")
	r.Write(".claude/settings.json", "") // As if --settings had declared it.
	testrig.Must(t, os.Chtimes(r.Path(".claude/settings.json"), replayedAt, replayedAt))
	if got := hookNamed(r.look(), "missing.py"); got.Verdict != verdict.Failed || !strings.Contains(got.Reason, "took that for a refusal: python3: can't open file") {
		t.Errorf("got %+v", got)
	}
	saved := replayedAt.Add(10 * time.Minute)
	testrig.Must(t, os.Chtimes(r.Write(".claude/settings.json", "{}"), saved, saved))
	if s := r.look(); len(s.Hooks)+len(s.Problems) > 0 {
		t.Errorf("after the settings were saved: %+v", s.Hooks)
	}
}

func TestAnAckSilencesOneHookAndAnOldOneOnlyIfItFitsOne(t *testing.T) {
	t.Parallel()
	r := newReplay(t, "name-collision-ack")
	released := testrig.ReleasedBinary(t)
	if r.Background(r.Program(released, "ack", "hook-failing:PreToolUse:uv run")).Wait() != 0 {
		t.Fatal("the first release did not take the ack")
	}
	if s := r.Status(); len(s.Problems) != 2 {
		t.Fatalf("with two hooks of the old name: %+v", s.Problems)
	}
	r.Run("ack", "hook-failing:PreToolUse:pre_b.py")
	if s := r.Status(); len(s.Problems) != 1 || !strings.Contains(s.Problems[0].Message, "security check crashed") {
		t.Fatalf("after the ack of the other: %+v", s.Problems)
	}

	r.Write(".claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "uv run ~/.claude/hooks/pre_a.py"}]}]}}`)
	later := replayedAt.Add(time.Hour)
	testrig.Must(t, os.Chtimes(r.Path(".claude/settings.json"), later, later))
	r.Config(`hooks.owe = ["uv run"]`)
	if s := r.Status(); len(s.Problems) != 0 || len(s.Acked) != 1 || !hookNamed(s, "pre_a.py").Owes {
		t.Errorf("with one hook of the old name: %+v and %+v", s.Problems, s.Hooks)
	}
}

const traceback = `Traceback (most recent call last):\n  File \"lint.py\", line 4, in main\n    return private_\u001b[31m_code\nKeyError: 'file_path'`

func (c *chat) crash() {
	c.add(c.path(), c.tool("")+stamped(`"type":"attachment","attachment":{"type":"hook_non_blocking_error","hookName":"PostToolUse:Bash",`+
		`"hookEvent":"PostToolUse","toolUseID":"t%d","command":"~/relay.sh","stderr":"%s","exitCode":1,"durationMs":30}`, c.calls, traceback))
}

func TestOperatorMendsHooksInTheWorkbench(t *testing.T) {
	t.Parallel()
	h := relayHome(t)
	h.Config("")
	// The editor notes its arguments, and mends the matcher once it is told to.
	h = h.With("EDITOR=" + script(h, "editor.sh", `#!/bin/sh
echo "editing $*"; read -r answer; sed -i.old s/bash/Bash/ "$HOME/it's web/.claude/settings.json"`) + " --wait")
	api, web := &chat{Home: h, agent: h.Agent("api", "api")}, &chat{Home: h, agent: h.Agent("web", "it's web")}
	api.add(api.path(), api.tool(saysHealthy))
	web.crash()
	screen := h.Console(110, 50).See(`web .*✗ FAILED relay.sh`).Press("3")
	screen.See(`relay.sh +PostToolUse +✗ FAILED +1 of 2 .*KeyError: 'file_path'`).Press(testrig.Enter)
	screen.See(`│ +return private_�\[31m_code`, `Sessions\s+✗ FAILED +web +✗\s+✓ HEALTHY +api`, `Recent runs\s+.*web 30ms: FAILED.*\s+.*api 12ms: HEALTHY`)
	for _, args := range [][]string{{"status"}, {"status", "--json"}, {"status", "--prometheus"}, {"hook", "list", "--json"}, {"log"}} {
		if output := h.Run(args...); strings.Contains(output, "private") {
			t.Errorf("%v shows the stderr: %s", args, output)
		}
	}
	screen.Press(testrig.Enter, "E").See(`editing --wait /\S+/relay.sh`).Press(testrig.Enter).See("1 of 2")
	web.add(web.path(), web.tool(saysHealthy))
	screen.See(`✓ HEALTHY +all 2`).SeeNo("problem")

	h.Write("it's web/.claude/settings.json", `{"hooks": {"PreToolUse": [{
		"matcher": "bash",
		"hooks": [{"type": "command", "command": "~/relay.sh before", "timeout": 5000}]}]}}`)
	screen.See(`relay.sh before +PreToolUse +✗ DEAD +web`, "1 problem").Press("g").See(`write "matcher": "Bash"`, "Press e to edit")
	screen.Press("e").See(`editing --wait \+2 /\S+/it's web/.claude/settings.json`).Press(testrig.Enter)
	screen.See(`relay.sh before +PreToolUse +! warning`, `Line 3: "timeout" is in seconds`).SeeNo("problem")
	screen.Press("1", "G").See("Its turn was stopped", "HEALTHY relay.sh").SeeNo("relay.sh before")
}

func TestAWrappedHooksStderrIsShownFromAnotherHost(t *testing.T) {
	t.Parallel()
	near, far := nearAndFar(t)
	runHook(far.Home, far.Command("hook", "run", "--name", "backup", "sh", "-c", "echo copying private >&2; echo disk full >&2; exit 1"), hookInput("s", "SessionEnd"))
	screen := near.Console(110, 40, "--host", "far").Press("3").See(`far +backup +SessionEnd +✗ FAILED +an ended session`)
	screen.See("exit 1: disk full", "│ copying private").Press("e").See("No such file is known for backup")
	if output := near.Run("status", "--json", "--host", "far"); strings.Contains(output, "private") {
		t.Errorf("status shows the stderr: %s", output)
	}
}
