package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/consent"
)

func TestOperatorFollowsTwoRealSessions(t *testing.T) {
	t.Parallel()
	box := testrig.NewHome(t).Sandbox()
	box.AutoArm("src")
	screen := box.Console(120, 30).See("No agent sessions")
	one, two := box.Session("one"), box.Session("two")
	screen.See(`one +claude +one +idle .*● armed +✓ alive`, `two +claude +two +idle .*● armed +✓ alive`)

	one.Type("WAIT:thinking RUN:touch ran")
	screen.See(`one .* busy`, `two .* idle`)
	box.API.Release("thinking")
	screen.See(`one .*◆ asks Bash`, "1 needs you", "│ touch ran")
	one.Approve()
	screen.See(`one .*✓ done`)
	if !box.Exists("src/one/ran") {
		t.Error("the approved command did not run")
	}

	// The session's own tools get the answer that the console shows, also after /clear.
	screen.Press("G", "d").See("disarmed two", `one .*● armed`, `two .*! open`)
	before := two.Entry().SessionID
	two.Type("/clear")
	box.Watch().Until("the new conversation", func(s model.Snapshot) bool {
		row := testrig.Session(s, "two")
		return row.AgentSession != before && row.Agent == "claude" && row.Consent == consent.Disarmed
	})
	for _, c := range []*testrig.Claude{one, two} {
		c.Type("RUN:interlock should-arm; echo $? >answer")
		c.Approve()
	}
	testrig.Until(t, "yes in one and no in two", func() bool { return box.Read("src/one/answer")+box.Read("src/two/answer") == "0\n1\n" })

	box.Run("arm", "one")
	one.Signal(syscall.SIGKILL)
	screen.See(`one .*! stale +.*✗ dead`, "0 armed")
	box.Run("reap")
	screen.SeeNo(`one +claude`, "problem").See(`two .*! open`)
}

func TestClaudesOtherProcessesAreNoSessions(t *testing.T) {
	t.Parallel()
	box := testrig.NewHome(t).Sandbox()
	box.Write("src/broken/.claude/settings.json", "{,}")
	atDialog := box.Launch("untrusted")
	atDialog.See("Trust this folder")
	box.Launch("src/broken").See("Settings Error")
	server := box.Launch("src", "mcp", "serve")
	testrig.Until(t, "the server to start", func() bool { return box.Exists(fmt.Sprintf("run/cc-socks/%d.sock", server.PID)) })
	agents := box.Launch("src", "agents")
	agents.See("nothing running")
	testrig.Until(t, "the spare to register", func() bool { return len(registryFiles(box, "*.json")) > 0 })
	box.Watch().Until("a row for each dialog, and no other", func(s model.Snapshot) bool {
		return len(s.Sessions) == 2 && testrig.Session(s, "untrusted").Starting && testrig.Session(s, "broken").Starting
	})
	for _, key := range registryFiles(box, "*.key") { // None of them counts as just starting, or as its key's writer.
		testrig.Must(t, os.Chtimes(key, longAgo, longAgo))
	}
	if s := box.Status(); len(s.Sessions)+len(s.Problems) > 0 {
		t.Fatalf("got %+v and %+v", s.Sessions, s.Problems)
	}

	agents.Press("hello").See("hello").Press(testrig.Enter)
	s := box.Watch().Until("the spare to become a session", func(s model.Snapshot) bool { return len(s.Sessions) == 1 })
	box.Launch("src", "attach", s.Sessions[0].AgentSession[:8]).See("hello")
	atDialog.Press("\x1b[B").See("❯ Yes").Press(testrig.Enter)
	atDialog.AwaitStatus("idle")
	if s := box.Status(); len(s.Sessions) != 2 || len(s.Problems) > 0 {
		t.Errorf("got %+v and %+v", s.Sessions, s.Problems)
	}
}

var longAgo = time.Now().Add(-time.Hour)

func registryFiles(box *testrig.Sandbox, pattern string) []string {
	paths, _ := filepath.Glob(box.Path(".claude/sessions/" + pattern))
	return paths
}

func TestARealSessionInNoRegistryIsNamedWithItsDirectory(t *testing.T) {
	t.Parallel()
	box := testrig.NewHome(t).Sandbox()
	box.Write("work/.claude.json", box.Read(".claude.json"))
	elsewhere := testrig.Sandbox{Home: box.With("CLAUDE_CONFIG_DIR=" + box.Path("work"))}
	elsewhere.Launch("src/hidden").See(`^❯`)
	lost := box.Session("lost")
	testrig.Must(t, os.Remove(lost.Entry().Path))
	for _, key := range registryFiles(box, "*.key") {
		testrig.Must(t, os.Chtimes(key, longAgo, longAgo))
	}
	wantText(t, box.Exits(1, "disarm", "--all"),
		"is running in "+box.Path("src/hidden")+" but is in no registry", "is running in "+box.Path("src/lost"))
	if codes := testrig.Codes(box.Status()); !slices.Equal(codes, []string{"unregistered-agent", "unregistered-agent"}) {
		t.Errorf("the problems are %v", codes)
	}
}

func TestAProjectEnteredThroughALinkIsArmedAsPadSeesIt(t *testing.T) {
	t.Parallel()
	box := testrig.NewHome(t).Sandbox()
	box.AutoArm("linked")
	box.In("src/api")
	testrig.Must(t, os.Symlink("../src/api", box.Path("linked/api")))
	c := box.Launch("linked/api", "--name", "api", "--permission-mode", "default")
	c.AwaitStatus("idle")
	c.See(`^❯`)
	if row := testrig.Session(box.Status(), "api"); row.Cwd != box.Path("src/api") || row.AutoArmFile != box.Path("linked/.pad.toml") || !row.Armed {
		t.Errorf("got %+v", row)
	}
	box.Run("lockdown")
	if row := testrig.Session(box.Status(), "api"); row.Consent != consent.Disarmed || row.PadArmed {
		t.Errorf("after the lockdown: %+v", row)
	}
}
