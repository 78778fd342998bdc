package main

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
)

func awaitSession(watch testrig.Stream, name, what string, ok func(model.Session) bool) model.Session {
	return testrig.Session(watch.Until(what, func(s model.Snapshot) bool { return ok(testrig.Session(s, name)) }), name)
}

// awaitCommand opens a console, since no other output has the command that a session asks about.
func awaitCommand(h *testrig.Home, name, tool, command string) {
	h.T.Helper()
	screen := h.Console(200, 50, "--read-only").See("1 needs you").Press("n")
	screen.See("asks to use "+tool+`\.`, "^ │ "+regexp.QuoteMeta(command)+" +│")
	// A thread of Codex is named by its id, which stands among the facts.
	screen.Press(testrig.Enter).See(`^ ` + name + ` asks to use|^ Id +` + name + `\b`).Press("q")
}

func TestARealSessionSaysWhatItAsksAndWhyItStopped(t *testing.T) {
	t.Parallel()
	box := testrig.NewHome(t).Sandbox()
	watch, c := box.Watch(), box.Session("api")
	awaitSession(watch, "api", "the mode of its flag", func(s model.Session) bool { return s.Mode == "default" && s.Model == "" })

	began := time.Now().Truncate(time.Millisecond)
	c.Type("RUN:touch first ++ RUN:touch second")
	row := awaitSession(watch, "api", "the question", func(s model.Session) bool { return s.Waiting() && s.Tool == "Bash" })
	if row.StatusSince.Before(began) || row.ModeAt.Before(began) || row.LastActive.Before(began.Truncate(time.Minute)) ||
		!strings.HasPrefix(row.Model, "claude-") || row.SkipsApprovals || row.WaitingFor != "permission prompt" || row.Branch != "" {
		t.Errorf("got %+v", row)
	}
	c.See(`Bash command(?s:.*)touch first(?s:.*)Do you want`)
	awaitCommand(box.Home, "api", "Bash", "touch first")
	c.ApproveOneOfSeveral("touch first")
	awaitCommand(box.Home, "api", "Bash", "touch second")
	c.Approve()
	awaitSession(watch, "api", "the end of the turn", func(s model.Session) bool { return s.Status == "idle" && s.Tool == "" })

	c.Type("WAIT:failure FAIL")
	box.API.Release("failure")
	awaitSession(watch, "api", "the error", func(s model.Session) bool { return s.Status == "idle" && s.APIError && s.Model == row.Model })

	c.Type("AGENT:RUN:touch third")
	awaitCommand(box.Home, "api", "Bash", "touch third")
	c.Approve()
	awaitSession(watch, "api", "the subagent's end", func(s model.Session) bool { return s.Status == "idle" && !s.NeedsYou() })
}

func TestRealSessionsThatDoNotAskAreMarked(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "bypassPermissions")
	g.Write(".claude/settings.json", `{"skipDangerousModePermissionPrompt": true}`)
	g.Write("src/.git/HEAD", "ref: refs/heads/main\n")
	bypass, plain := g.session("bypass"), g.Launch("src/plain", "--name", "plain")
	plain.AwaitStatus("idle")
	plain.See(`^❯`)
	awaitSession(g.watch, "bypass", "the flag", func(s model.Session) bool { return s.SkipsApprovals && s.Branch == "main" })
	awaitSession(g.watch, "plain", "no mode", func(s model.Session) bool { return s.Status == "idle" && s.Mode == "" && !s.SkipsApprovals })

	bypass.Type("RUN:echo ref: refs/heads/fix-login >../.git/HEAD")
	plain.Type("RUN:touch unasked")
	g.awaitMark("src/plain/unasked")
	for name, mode := range map[string]string{"bypass": "bypassPermissions", "plain": "auto"} {
		awaitSession(g.watch, name, "the recorded mode and the new branch", func(s model.Session) bool {
			return s.Mode == mode && s.SkipsApprovals && s.ModeAt.After(s.StartedAt) && s.Branch == "fix-login"
		})
	}
}

func (c *chat) ask(id, tool, input string) {
	c.add(c.path(), stamped(`"type":"assistant","message":{"content":[{"type":"tool_use","id":%q,"name":%q,"input":%s}]}`, id, tool, input))
	c.agent.Status = "waiting"
	testrig.Must(c.T, c.agent.Register())
}

func TestAPendingCommandReachesNoOutputAndNoFile(t *testing.T) {
	t.Parallel()
	h := relayHome(t)
	h.Config(`on_attention = ["sh", "-c", 'env >"$HOME/alert.new"; echo "$0" >>"$HOME/alert.new"; mv "$HOME/alert.new" "$HOME/alert"', "{}"]`)
	c := &chat{Home: h, agent: h.Agent("api", "api")}
	c.add(c.path(), strings.Repeat(stamped(`"type":"user","message":{"content":%q}`, strings.Repeat("private ", 1000)), 100))
	h.Start("daemon").Await("the system bus cannot be reached")
	watch := h.Watch()
	c.add(c.path(), c.tool(saysMute))
	c.ask("a", "Bash", `{"command":"curl private.example\u001b[2J"}`)
	awaitCommand(h, "api", "Bash", "curl private.example\ufffd[2J")
	awaitSession(watch, "api", "the tool", func(s model.Session) bool { return s.Tool == "Bash" })
	h.Run("arm", "api")
	testrig.Until(t, "the alert", func() bool { return h.Exists("alert") })

	outputs := map[string]string{"watch": watch.Output(), "the alert": h.Read("alert")}
	for _, command := range []string{"status", "status --json", "status --line", "status --prometheus", "log", "log --json", "hook list --json"} {
		outputs[command] = h.Run(strings.Fields(command)...)
	}
	testrig.Must(t, filepath.WalkDir(h.Place().StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			outputs[path] = h.Read(path)
		}
		return nil
	}))
	for name, output := range outputs {
		if strings.Contains(output, "private") {
			t.Errorf("%s has the command: %q", name, output)
		}
	}
}

func TestWhatAnEarlierProcessLeftInATranscriptIsNotShownAsNow(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := &chat{Home: h, agent: h.Agent("api", "api")}
	const then = `{"timestamp":"2020-01-01T00:00:00Z","gitBranch":"old",`
	c.add(c.path(), then+`"type":"user","permissionMode":"plan","message":{"content":"hello"}}`+"\n"+
		then+`"type":"assistant","message":{"model":"m","content":[{"type":"tool_use","id":"a","name":"Bash"}]}}`+"\n"+
		then+`"type":"assistant","isApiErrorMessage":true,"message":{"model":"<synthetic>"}}`+"\n")
	if row := testrig.Session(h.Status(), "api"); row.APIError || row.Mode != "" || row.Model != "m" || row.Branch != "old" {
		t.Errorf("got %+v", row)
	}
	c.add(c.path(), stamped(`"type":"user","permissionMode":"default","message":{"content":"go on"}`))
	c.ask("b", "Write", `{"content":"`+strings.Repeat("x", 200_000)+`","file_path":"/etc/motd"}`)
	awaitCommand(h, "api", "Write", "/etc/motd")
}

func TestTheBranchFollowsTheRepository(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t).Isolated()
	h.Agent("deep", "repo/a/b")
	h.Agent("tree", "tree")
	watch := h.Watch()
	awaitBranch := func(name, branch string) {
		t.Helper()
		awaitSession(watch, name, "the branch "+branch, func(s model.Session) bool { return s.Lives && s.Branch == branch })
	}
	h.Write("repo/.git/HEAD", "ref: refs/heads/feature/x\n")
	awaitBranch("deep", "feature/x")
	h.Write("repo/.git/HEAD", strings.Repeat("0123456789", 4)+"\n")
	awaitBranch("deep", "0123456")
	h.Write("repo/.git/HEAD", "ref: refs/heads/.invalid\n")
	awaitBranch("deep", "")
	h.Write("repo/.git/worktrees/tree/HEAD", "ref: refs/heads/side\n")
	h.Write("tree/.git", "gitdir: ../repo/.git/worktrees/tree\n")
	awaitBranch("tree", "side")

	h.In("mnt")
	h.HangMount("mnt")
	h.Write("tree/.git", "gitdir: "+h.Path("mnt/tree")+"\n")
	awaitBranch("tree", "")
	if s := h.Status(); len(s.Problems) > 0 || len(s.Sessions) != 2 {
		t.Errorf("beside a repository that does not answer: %+v", s.Problems)
	}
}
