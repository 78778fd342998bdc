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

	opus, sonnet  = "claude-opus-5-6", "claude-sonnet-5"
	pushCommand   = "git push origin fix-login"
	scriptCommand = "cat >notes.md <<EOF\nThe login is mended.\nEOF\ngit reset --hard"
	trainCommand  = "python train.py --epochs 3"
)

func (s *stage) setUp() {
	s.write("src/web/.pad.toml", "[push]\nauto_arm = true\n")
	for project, hook := range map[string]string{"api": "check-relay.sh", "web": "check-relay.sh", "docs": "lint.sh", "etl": "sync-inbox.sh"} {
		s.hook(project, "PostToolUse", "Bash", hook)
	}
	s.hook("ml", "PreToolUse", "bash", "guard.sh") // The matcher is wrong, so it never runs.
	for project, branch := range map[string]string{
		"api": "main", "web": "fix-login", "docs": "main", "etl": "backfill-2026", "ml": "tune-ranker", "db": "add-indexes", "site": "main",
	} {
		s.write("src/"+project+"/.git/HEAD", "ref: refs/heads/"+branch+"\n")
	}
	s.agent("api-91", "api", "busy", nil)
	s.agent("web-12", "web", "busy", nil)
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
	s.prompt("infra-55", "default", sonnet)
	s.run("infra-55", "terraform plan", succeeds)
	s.begin("infra-55", "terraform apply -auto-approve")
	s.with("infra-55", (*standin.Agent).Kill)
	s.with("old-01", (*standin.Agent).Exit)
	s.with("old-02", (*standin.Agent).Exit)
	s.with("ml-20", func(a *standin.Agent) { s.write(".pad/sessions/arm-"+string(a.Key())+".json", "{}") })

	s.prompt("api-91", "bypassPermissions", opus)
	s.prompt("web-12", "default", opus)
	s.prompt("docs-07", "acceptEdits", sonnet)
	s.prompt("etl-33", "default", sonnet)
	s.prompt("ml-20", "plan", opus)
	for range 3 {
		s.tool("api-91", "check-relay.sh", healthy, 0)
		s.tool("web-12", "check-relay.sh", healthy, 0)
	}
	s.tool("web-12", "check-relay.sh", mute, 0)
	s.ask("web-12", pushCommand)
	s.edit("docs-07", "guide/install.md")
	s.tool("docs-07", "lint.sh", "", 2)
	s.endTurn("docs-07", interrupted, "idle")
	s.edit("etl-33", "etl/load.py")
	s.endTurn("etl-33", finished, "idle")
	s.run("api-91", "rm -rf /var/cache/api", isDenied)
	s.begin("api-91", "go test ./...")
	for range 4 {
		s.run("ml-20", trainCommand, fails)
	}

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
		func() { s.approve("api-91", "check-relay.sh", healthy); s.endTurn("api-91", finished, "shell") },
		func() {
			s.agent("web-48", "web", "busy", nil)
			s.prompt("web-48", "default", sonnet)
			s.delegate("web-48", "npm run build")
			s.geminiTurn(true)
			s.startAtDialog("blog")
		},
		func() { s.locked.Store(true); s.run("ml-20", trainCommand, fails); s.suspend("web-48", true) },
		func() { s.prompt("etl-33", "default", sonnet); s.run("etl-33", "make load", succeeds) }, // Its hook owes a verdict.
		func() { s.locked.Store(false); s.codexTurn(false); s.endTurn("etl-33", overloaded, "idle") },
		func() {
			s.approve("web-12", "check-relay.sh", healthy)
			s.ask("web-12", scriptCommand)
			s.suspend("web-48", false)
		},
		func() {
			s.hookRun("docs-07", "lint.sh", "", 1)
			s.write(bypassToken, `{"code": "DEMO"}`)
			s.refuse("ml-20", "GPU watch")
			s.hold("docs-07", "./wipe.sh --all")
		},
		func() {
			s.away.Store(true)
			s.geminiTurn(false)
			s.answerDialog()
			s.endTurn("web-48", interrupted, "idle")
		},
		func() {
			s.with("web-48", (*standin.Agent).Exit)
			s.prompt("etl-33", "default", sonnet)
			s.tool("etl-33", "sync-inbox.sh", healthy, 0)
			s.endTurn("etl-33", finished, "idle")
		},
		func() {
			s.away.Store(false)
			s.status("api-91", "busy")
			s.record("api-91", pushed, compacted)
			s.begin("api-91", "go test ./...")
			s.codexTurn(true)
		},
		func() {
			s.hookRun("docs-07", "lint.sh", "", 0)
			s.write(bypassToken, "{}")
			s.hold("docs-07", "")
			s.prompt("ml-20", "plan", opus)
			for range 3 {
				s.run("ml-20", trainCommand, fails)
			}
		},
		func() { s.approve("web-12", "check-relay.sh", mute); s.ask("web-12", pushCommand) },
	}
	for i := 0; child.Sleep(ctx, 3*time.Second); i++ {
		scenes[i%len(scenes)]()
		s.err = nil
	}
}

const bypassToken = "src/api/.claude/bypass-approval-token.json"

func (s *stage) suspend(name string, stopped bool) {
	s.with(name, func(a *standin.Agent) { a.Suspend(stopped) })
}
