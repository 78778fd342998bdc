package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
)

// These tests are of Codex and Gemini CLI on stand-ins, for what the real ones cannot be
// made to write.

const (
	codexTurn     = `"type": "event_msg", "payload": {"type": "task_started", "turn_id": "1", "turn_attribution": {"turn_trigger": "user"}}`
	codexSettings = `"type": "turn_context", "payload": {"approval_policy": "%s", "permission_profile": {"type": "managed"}}`
)

func codexStandIn(h *testrig.Home, name string) *standin.Other {
	h.T.Helper()
	if !h.Exists("/proc/locks") {
		testrig.Skip(h.T, "needs Linux, where the holder of a lock can be told")
	}
	thread, err := standin.StartCodex(h.Dir, name, h.Path("src/"+name))
	testrig.Must(h.T, err)
	h.T.Cleanup(thread.Kill)
	return thread
}

// geminiStandIn is tied to its transcript.
func geminiStandIn(h *testrig.Home, name string) *standin.Other {
	h.T.Helper()
	session, err := standin.StartGemini(h.Dir, h.Path("src/"+name))
	testrig.Must(h.T, err)
	h.T.Cleanup(session.Kill)
	place, call := h.Place(), guard.Call{Conversation: session.ID, Transcript: session.Transcript, Dir: h.Path("src/" + name)}
	testrig.Must(h.T, place.Open(noOptions).Tie("gemini", &consent.Registration{PID: session.PID}, call, true))
	return session
}

func wantOneFormatProblem(t *testing.T, s model.Snapshot, agent string, texts ...string) {
	t.Helper()
	if len(s.Problems) != 1 || s.Problems[0].ID != model.UnknownFormat.Code+":"+agent {
		t.Fatalf("got the problems %+v", s.Problems)
	}
	wantText(t, s.Problems[0].Message, texts...)
}

func TestATranscriptOfAnUnknownShapeHidesNoRow(t *testing.T) {
	t.Parallel()
	for cause, line := range map[string]string{
		`unknown event "turn_finished"`: `"type": "event_msg", "payload": {"type": "turn_finished"}`,
		"no known shape":                `"kind": "event"`,
	} {
		h := testrig.NewHome(t)
		good, watch := codexStandIn(h, "good"), h.Watch()
		testrig.Must(t, good.Record(codexTurn))
		newer := []*standin.Other{codexStandIn(h, "a"), codexStandIn(h, "b")}
		for _, thread := range newer {
			h.Write(thread.Transcript, strings.Replace(h.Read(thread.Transcript), "0.177.3", "9.0.0", 1))
			testrig.Must(t, thread.Record(codexTurn, line))
		}
		s := watch.Until("the doubt", func(s model.Snapshot) bool {
			return len(s.Sessions) == 3 && s.Sessions[0].Status+s.Sessions[1].Status == "" && s.Sessions[2].Status == "busy"
		})
		wantOneFormatProblem(t, s, "codex", cause, "Codex 9.0.0 wrote it")
		wantText(t, s.Sessions[0].Unknown, "Its state and its mode are unknown", cause)
		h.Run("disarm", "--all")
	}

	h := testrig.NewHome(t)
	thread := codexStandIn(h, "web")
	testrig.Must(t, thread.Record(codexTurn, fmt.Sprintf(codexSettings, "sometimes")))
	s := h.Status()
	wantOneFormatProblem(t, s, "codex", `unknown approval policy "sometimes"`)
	if row := s.Sessions[0]; row.Status != "busy" || row.Mode != "" {
		t.Errorf("got %+v", row)
	}

	for cause, line := range map[string]string{
		`unknown type "agent"`:    `"type": "agent"`,
		`unknown status "parked"`: `"type": "gemini", "toolCalls": [{"name": "glob", "status": "parked"}]`,
	} {
		h := testrig.NewHome(t)
		session := geminiStandIn(h, "web")
		testrig.Must(t, errors.Join(session.Record(line), geminiStandIn(h, "api").Record(line)))
		s := h.Status()
		wantOneFormatProblem(t, s, "gemini", cause)
		if len(s.Sessions) != 2 || s.Sessions[0].Status != "" {
			t.Errorf("got %+v", s.Sessions)
		}
		testrig.Must(t, session.Record(`"type": "user", "content": [{"text": "go on"}]`))
		if row := testrig.Session(h.Status(), "web"); row.Status != "busy" {
			t.Errorf("after a line that is understood, got %+v", row)
		}
	}
}

func TestSettingsOfAnUnknownShapeMakeOnlyTheirHooksUnknown(t *testing.T) {
	t.Parallel()
	const hooks = `"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}`
	for _, tc := range []struct{ agent, file, content, cause string }{
		{"codex", ".codex/hooks.json", `{"version": 2, ` + hooks + `}`, `the key "version"`},
		{"codex", ".codex/config.toml", "token = \"secret\nmodel = 1", "line 1 is not valid TOML"},
		{"gemini", ".gemini/settings.json", `{"hooks": [{"event": "BeforeTool", "run": "true"}]}`, `its "hooks" is a list`},
		{"gemini", ".gemini/trustedFolders.json", `{"/": "TRUST_SOMETIMES"}`, "a level of trust"},
	} {
		h := testrig.NewHome(t)
		if tc.agent == "codex" {
			codexStandIn(h, "web")
			h.Write(".codex/hooks.json", "{"+hooks+"}")
		} else {
			session, err := standin.StartGemini(h.Dir, h.Path("src/web"))
			testrig.Must(t, err)
			t.Cleanup(session.Kill)
		}
		h.Write(tc.file, tc.content)
		s := h.Status()
		wantOneFormatProblem(t, s, tc.agent, tc.cause)
		checked := h.Exits(1, "hook", "check", "src/web")
		if len(s.Sessions) != 1 || strings.Contains(checked, "DEAD") || strings.Contains(checked+s.Problems[0].Message, "secret") {
			t.Errorf("%s: got %+v, and\n%s", tc.file, s.Sessions, checked)
		}
	}
}

func TestHookCheckKnowsEachAgentsMistakes(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ file, event, matcher, options, want string }{
		{".codex/hooks.json", "PreToolUse", "exec_command", "", `DEAD true (PreToolUse): its matcher "exec_command" never matches: hooks know that tool by another name; write "matcher": "Bash"`},
		{".codex/hooks.json", "PreToolUse", "bash", "", `DEAD true (PreToolUse): its matcher "bash" never matches: case counts`},
		{".codex/hooks.json", "PreToolUse", "Bas", "", `warning true (PreToolUse): its matcher "Bas" may miss`},
		{".codex/hooks.json", "PreToolUse", "^Ba|mcp__.*", "", "0 dead, 0 warnings"},
		{".codex/hooks.json", "BeforeTool", "", "", `Codex has no event "BeforeTool"; write "PreToolUse"`},
		{".codex/hooks.json", "Stop", "", `, "timeout": 5000`, `warning true (Stop): "timeout" is in seconds`},
		{".codex/hooks.json", "SessionEnd", "", `, "timeout": 30`, "for 3 s at most"},
		{".gemini/settings.json", "BeforeTool", "Bash", "", `DEAD true (BeforeTool): its matcher "Bash" never matches: hooks know that tool by another name; write "matcher": "^run_shell_command$"`},
		{".gemini/settings.json", "BeforeTool", "shell|write_.*", `, "timeout": 5000 /* ms */`, "0 dead, 0 warnings"},
		{".gemini/settings.json", "SessionStart", "startup|resume", "", "DEAD true (SessionStart): its matcher \"startup|resume\" never matches: SessionStart takes one exact word"},
		{".gemini/settings.json", "PreToolUse", "", "", `Gemini CLI has no event "PreToolUse"; write "BeforeTool"`},
		{".gemini/settings.json", "AfterAgent", "", `, "timeout": 30`, `warning true (AfterAgent): "timeout" is in milliseconds`},
		{".gemini/settings.json", "AfterAgent", "", `, "timeout": 2147483648`, "DEAD true (AfterAgent): a \"timeout\" of 2147483648 ends the hook at once"},
		{".gemini/settings.json", "AfterAgent", "", `,`, "Gemini CLI cannot read this file: JSON allows no comma"},
	} {
		h := testrig.NewHome(t)
		h.Write("src/web/"+tc.file, fmt.Sprintf(`{"hooks": {%q: [{"matcher": %q, "hooks": [{"type": "command", "command": "true"%s}]}]}}`, tc.event, tc.matcher, tc.options))
		output, status := h.Try("hook", "check", "src/web")
		wantText(t, output, tc.want)
		if (status == 1) != strings.Contains(output, "DEAD") {
			t.Errorf("exit status %d after\n%s", status, output)
		}
	}
}

func TestOnlyTheEndOfALongTranscriptIsNeeded(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	thread := codexStandIn(h, "web")
	talk := fmt.Sprintf(`"type": "response_item", "payload": {"type": "reasoning", "text": "\"task_started\" %s"}`, strings.Repeat("x", 5<<20))
	testrig.Must(t, thread.Record(`"kind": "something old"`, talk, codexTurn, fmt.Sprintf(codexSettings, "never"), talk))
	if s := h.Status(); s.Sessions[0].Status != "busy" || !s.Sessions[0].SkipsApprovals || len(s.Problems) > 0 {
		t.Errorf("got %+v and %+v", s.Sessions, s.Problems)
	}
}

func TestCodexSecretsAreNeverOpened(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	thread := codexStandIn(h, "web")
	secrets := []string{h.Write(".codex/auth.json", "{}"), h.Write(".codex/shell_snapshots/"+thread.ID+".sh", "export KEY=1")}
	testrig.Need(t, "strace")
	trace := h.Program("strace", "-f", "-e", "trace=open,openat", "-o", h.Path("trace"), testrig.Binary(t), "doctor")
	_ = trace.Run() // It has findings, since there is no desktop.
	opened := h.Read("trace")
	wantText(t, opened, thread.Transcript)
	if slices.ContainsFunc(append(secrets, "shell_snapshots"), func(path string) bool { return strings.Contains(opened, path) }) {
		t.Errorf("a secret was opened:\n%s", opened)
	}
}

func TestAnotherHomesSessionsAreNotShown(t *testing.T) {
	t.Parallel()
	ours, theirs := testrig.NewHome(t), testrig.NewHome(t)
	codexStandIn(theirs, "web")
	geminiStandIn(theirs, "api")
	testrig.Must(t, os.Mkdir(ours.Path(".gemini"), 0o700))
	if len(ours.Status().Sessions) != 0 || len(theirs.Status().Sessions) != 2 {
		t.Errorf("got %+v and %+v", ours.Status().Sessions, theirs.Status().Sessions)
	}
}
