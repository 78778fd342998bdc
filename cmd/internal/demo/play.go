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
	"interlock/model/gate"
)

// scene is one thing that happens to the good day. end puts it right again.
type scene struct{ begin, end func() }

func (s *stage) scenes() []scene {
	workOn := func(name string) func() {
		return func() {
			s.prompt(name, "default", opus)
			s.tool(name, map[string]string{"web": "relay.sh", "api": "relay.sh", "docs": "inbox.sh"}[name], healthy, 0)
		}
	}
	approval := func(command string) scene {
		return scene{func() { s.ask("web", command) }, func() { s.approve("web", "relay.sh", healthy) }}
	}
	leave := func(name string) func() {
		return func() {
			s.with(name, (*standin.Agent).Exit)
			s.do(model.Reap, name)
		}
	}
	removeTokens := func() { s.removeAll("src/api/.claude/*-*.json") }
	return []scene{
		approval("git push origin fix-login"),
		{func() { s.endTurn("docs", finished, "shell"); s.codexTurn(true) }, func() { workOn("docs")(); s.codexTurn(false) }},
		{func() { s.tool("web", "relay.sh", `[RELAY] VERDICT=MUTE reason="wrong store: mail goes elsewhere"`, 0) }, workOn("web")},
		{func() { s.locked.Store(true) }, func() { s.locked.Store(false) }},
		{func() { s.refuse("docs", "link checker") }, workOn("docs")},
		{func() {
			for range 4 {
				s.run("web", "npm test", fails)
			}
		}, workOn("web")},
		{s.dieArmed, func() { s.do(model.Reap, "infra"); leave("infra")() }},
		{func() { s.endTurn("docs", overloaded, "idle") }, workOn("docs")},
		// The matcher is wrong, so the hook never runs.
		{func() { s.hook("etl", "PreToolUse", "bash", "check.sh") }, func() { s.write("src/etl/.claude/settings.json", "{}") }},
		{func() { s.startAtDialog("blog") }, s.answerDialog},
		approval("cat >notes.md <<EOF\nThe login is mended.\nEOF\ngit reset --hard"),
		{s.leaveTokens, removeTokens},
		{func() { s.write("src/api/.claude/bypass-approval-token.json", `{"code": "DEMO"}`) }, removeTokens},
		{func() {
			s.agent("ui", nil)
			s.prompt("ui", "acceptEdits", sonnet)
			s.delegate("ui", "npm run build")
			s.with("ui", func(a *standin.Agent) { a.Suspend(true) })
		}, func() { s.with("ui", func(a *standin.Agent) { a.Suspend(false) }) }},
		{func() { s.endTurn("ui", interrupted, "idle"); s.geminiTurn(false) }, func() { leave("ui")(); s.geminiTurn(true) }},
		{func() { s.prompt("api", "bypassPermissions", opus) }, workOn("api")},
		{func() { s.tool("api", "relay.sh", "", 1) }, workOn("api")},
		// Its hook owes a verdict, and gives none.
		{func() { s.run("docs", "make html", succeeds); s.endTurn("docs", finished, "idle") }, workOn("docs")},
		{func() { s.away.Store(true) }, func() {
			s.away.Store(false)
			if new(s.script.Keeper.Status()).Blocked(gate.IdlePause) {
				s.script.Do(model.Action{Verb: model.Resume})
			}
		}},
		{func() {
			s.agent("ml", nil)
			s.with("ml", func(a *standin.Agent) { s.write(".pad/sessions/arm-"+string(a.Key())+".json", "{}") })
		}, func() { s.do(model.Disarm, "ml"); leave("ml")() }},
		{func() {
			s.agent("sandbox", func(e *standin.Entry) { e.PIDDomain, e.Socket = "linux:container:pid:[1]", e.Socket+".inside" })
		}, leave("sandbox")},
	}
}

// play leaves the newcomer some time with the good day, and then loops through the scenes.
func (s *stage) play(ctx context.Context) {
	const beat, firstScene, beatsInScene = time.Second / 4, 40, 24
	scenes, end := s.scenes(), func() {}
	for i := -firstScene; child.Sleep(ctx, beat); i++ {
		s.obey("etl")
		if i >= 0 && i%beatsInScene == 0 {
			end()
			next := scenes[i/beatsInScene%len(scenes)]
			next.begin()
			end, s.err = next.end, nil
		}
	}
}

// dieArmed kills an armed session in the middle of a call.
func (s *stage) dieArmed() {
	s.agent("infra", nil)
	s.do(model.Arm, "infra")
	s.prompt("infra", "default", sonnet)
	s.run("infra", "terraform plan", succeeds)
	s.begin("infra", "terraform apply -auto-approve")
	s.with("infra", (*standin.Agent).Kill)
}

func (s *stage) leaveTokens() {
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

func (s *stage) removeAll(pattern string) {
	paths, _ := filepath.Glob(filepath.Join(s.home, pattern))
	for _, path := range paths {
		s.check(os.Remove(path))
	}
}
