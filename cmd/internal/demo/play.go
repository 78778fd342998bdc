package demo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"interlock/cmd/internal/child"
	"interlock/cmd/internal/standin"
	"interlock/model"
)

const (
	healthy = `[RELAY] VERDICT=HEALTHY reason="inbox checked"`
	mute    = `[RELAY] VERDICT=MUTE reason="wrong store: mail goes elsewhere"`
)

func (s *stage) setUp() {
	s.write("src/web/.pad.toml", "[push]\nauto_arm = true\n")
	for project, hook := range map[string]string{"api": "check-relay.sh", "web": "check-relay.sh", "docs": "lint.sh", "etl": "sync-inbox.sh"} {
		s.hook(project, "PostToolUse", "Bash", hook)
	}
	s.hook("ml", "PreToolUse", "bash", "guard.sh") // The matcher is wrong, so it never runs.
	s.agent("api-91", "api", "busy", nil)
	s.agent("web-12", "web", "waiting", nil)
	s.agent("docs-07", "docs", "idle", nil)
	s.agent("etl-33", "etl", "idle", func(e *standin.Entry) { e.Socket = "" })
	s.agent("infra-55", "infra", "idle", nil)
	s.agent("ml-20", "ml", "busy", nil)
	s.agent("sandbox-04", "sandbox", "idle", func(e *standin.Entry) { e.PIDDomain, e.Socket = "linux:container:pid:[1]", e.Socket+".inside" })
	s.agent("old-01", "api", "idle", nil)
	s.agent("old-02", "docs", "idle", nil)
	s.script.Do(model.Action{Verb: model.InstallGuard, Agents: []string{"claude", "gemini"}})
	s.startCodex("migrate-db", "db")
	s.startGemini("site")
	s.do(model.Halt, "docs-07")
	s.do(model.Arm, "api-91", "infra-55", "old-01", "old-02")
	s.do(model.Disarm, "docs-07")
	s.with("infra-55", (*standin.Agent).Kill)
	s.with("old-01", (*standin.Agent).Exit)
	s.with("old-02", (*standin.Agent).Exit)
	s.with("ml-20", func(a *standin.Agent) { s.write(".pad/sessions/arm-"+string(a.Key())+".json", "{}") })

	for range 3 {
		s.tool("api-91", "check-relay.sh", healthy, 0)
		s.tool("web-12", "check-relay.sh", healthy, 0)
	}
	s.tool("web-12", "check-relay.sh", mute, 0)
	s.tool("docs-07", "lint.sh", "", 2)

	soon, past := time.Now().Add(15*time.Minute), time.Now().Add(-time.Hour)
	for file, content := range map[string]string{
		"commit-approval-token": fmt.Sprintf(`{"diffHash": "0123456789abcdef", "expiresAt": %d}`, soon.UnixMilli()),
		"hotfix-approval-token": fmt.Sprintf(`{"code": "DEMO", "request_id": 7, "expires_at": %q}`, past.Format(time.RFC3339)),
		"protected-action-approvals": fmt.Sprintf(`{"approvals": {"A": {"status": "approved", "server": "db", "tool": "run_sql", "expires_timestamp": %d},
			"B": {"status": "pending", "server": "host", "tool": "deploy", "expires_timestamp": %d}}}`, soon.UnixMilli(), past.UnixMilli()),
		"bypass-approval-token": "{}", "hourly-automation-state": `{"lastRun": 1}`, "protection-state": `{"protected": false}`,
	} {
		s.write("src/api/.claude/"+file+".json", content)
	}
}

// hook declares a project's one hook, and writes its script.
func (s *stage) hook(project, event, matcher, script string) {
	s.write("hooks/"+script, "#!/bin/sh\n")
	s.check(os.Chmod(filepath.Join(s.home, "hooks", script), 0o700))
	s.write("src/"+project+"/.claude/settings.json", fmt.Sprintf(`{
  "hooks": {
    %q: [
      {
        "matcher": %q,
        "hooks": [{"type": "command", "command": "~/hooks/%s"}]
      }
    ]
  }
}
`, event, matcher, script))
}

// play loops through the scenes, one every three seconds.
func (s *stage) play(ctx context.Context) {
	scenes := []func(){
		func() { s.status("api-91", "idle"); s.tool("api-91", "check-relay.sh", healthy, 0) },
		func() { s.agent("web-48", "web", "busy", nil); s.geminiTurn(true) },
		func() { s.locked.Store(true) },
		func() { s.tool("etl-33", "", "", 0) }, // it owes a verdict
		func() { s.locked.Store(false); s.codexTurn(false) },
		func() { s.status("web-12", "busy"); s.tool("web-12", "check-relay.sh", healthy, 0) },
		func() { s.tool("docs-07", "lint.sh", "", 1); s.write(bypassToken, `{"code": "DEMO"}`) },
		func() { s.away.Store(true); s.geminiTurn(false) },
		func() { s.with("web-48", (*standin.Agent).Exit); s.tool("etl-33", "sync-inbox.sh", healthy, 0) },
		func() { s.away.Store(false); s.status("api-91", "busy"); s.codexTurn(true) },
		func() { s.tool("docs-07", "lint.sh", "", 0); s.write(bypassToken, "{}") },
		func() { s.status("web-12", "waiting"); s.tool("web-12", "check-relay.sh", mute, 0) },
	}
	for i := 0; child.Sleep(ctx, 3*time.Second); i++ {
		scenes[i%len(scenes)]()
		s.err = nil
	}
}

const bypassToken = "src/api/.claude/bypass-approval-token.json"

// tool writes a call of Bash to an agent's transcript, with the run of a hook
// after it unless that is empty.
func (s *stage) tool(name, hook, stdout string, exit int) {
	s.calls++
	line := func(format string, args ...any) string {
		return fmt.Sprintf(`{"timestamp": %q, `, time.Now().UTC().Format(time.RFC3339Nano)) + fmt.Sprintf(format, args...) + "}\n"
	}
	lines := line(`"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "t%d", "name": "Bash"}]}`, s.calls) +
		line(`"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t%d"}]}`, s.calls)
	if kind := map[bool]string{true: "hook_success", false: "hook_non_blocking_error"}[exit == 0]; hook != "" {
		lines += line(`"type": "attachment", "attachment": {"type": %q, "hookName": "PostToolUse:Bash", "hookEvent": "PostToolUse", `+
			`"toolUseID": "t%d", "command": "~/hooks/%s", "stdout": %q, "exitCode": %d, "durationMs": %d}`, kind, s.calls, hook, stdout, exit, 20+s.calls%40)
	}
	s.with(name, func(a *standin.Agent) { s.put(".claude/projects/demo/"+a.SessionID+".jsonl", lines, os.O_APPEND) })
}
