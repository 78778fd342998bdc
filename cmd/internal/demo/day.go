package demo

// This file sets up the good day with which the demo opens: all is in order, and one call waits.

import (
	"fmt"
	"os"
	"path/filepath"

	"interlock/model"
	"interlock/model/guard"
	"interlock/statefiles/heldcalls"
)

const (
	healthy      = `[RELAY] VERDICT=HEALTHY reason="inbox checked"`
	opus, sonnet = "claude-opus-5-6", "claude-sonnet-5"
	heldCommand  = "rm -r /data/staging"
)

func (s *stage) setUp() {
	for project, hook := range map[string]string{"api": "relay.sh", "web": "relay.sh", "docs": "inbox.sh"} {
		s.hook(project, "PostToolUse", "Bash", hook)
	}
	for project, branch := range map[string]string{
		"api": "main", "web": "fix-login", "docs": "main", "etl": "backfill", "db": "add-indexes", "site": "main",
	} {
		s.write("src/"+project+"/.git/HEAD", "ref: refs/heads/"+branch+"\n")
	}
	for _, name := range []string{"api", "web", "docs", "etl"} {
		s.agent(name, nil)
		s.prompt(name, "default", opus)
	}
	s.script.Do(model.Action{Verb: model.InstallGuard, Agents: []string{"claude", "codex", "gemini"}})
	s.startCodex("db")
	s.startGemini("site")
	s.do(model.Arm, "api")

	s.record("api", pushed, compacted)
	s.run("api", "rm -rf /var/cache/api", isDenied)
	s.tool("api", "relay.sh", healthy, 0)
	s.begin("api", "go test ./...")
	s.tool("web", "relay.sh", healthy, 0)
	s.edit("web", "src/login.ts")
	s.tool("docs", "inbox.sh", healthy, 0)
	s.edit("docs", "guide/install.md")
	s.edit("etl", "etl/load.py")
	s.run("etl", "make load", fails)
	s.hold("etl", heldCommand)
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

// hold halts a session at a call, and leaves what the guard does while that waits. The agent
// stands in for that guard.
func (s *stage) hold(name, command string) {
	s.begin(name, command)
	s.do(model.Halt, name)
	if halt := s.haltOf(name); halt != nil {
		call := guard.HeldCall{ID: s.open[name], Tool: "Bash", Since: halt.Since}
		s.held = &guard.HeldRecord{Owner: halt.Owner, Guard: halt.Owner.Process, HeldCall: call, Input: command}
		s.check(heldcalls.Store{StateDir: s.script.StateDir}.Publish(*s.held))
	}
}

// obey ends the held call once the operator has answered it, or has resumed its session.
func (s *stage) obey(name string) {
	store := heldcalls.Store{StateDir: s.script.StateDir}
	if s.held == nil || (store.AnswerTo(*s.held) == guard.Unanswered && s.haltOf(name) != nil) {
		return
	}
	outcome := succeeds
	if store.AnswerTo(*s.held) == guard.Denied {
		outcome = isRefusedByGuard
	}
	s.end(name, outcome)
	s.endTurn(name, finished, "idle")
	store.Withdraw(*s.held)
	s.held = nil
}
