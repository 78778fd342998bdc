package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model/activity"
	"interlock/model/guard"
)

// manualPage is a page of the manual, which a test follows from top to bottom.
type manualPage struct {
	home *testrig.Home
	// unread is the rest of the page.
	unread string
}

// next reads on until the pattern has matched, and gives its first group.
func (p *manualPage) next(pattern string) string {
	p.home.T.Helper()
	at := regexp.MustCompile(pattern).FindStringSubmatchIndex(p.unread)
	if at == nil {
		p.home.T.Fatalf("the rest of the page has no %q:\n%s", pattern, p.unread)
	}
	found := p.unread[at[2]:at[3]]
	p.unread = p.unread[at[3]:]
	return found
}

// run expects the page's next command to be this one, and to print what the page says.
func (p *manualPage) run(exit int, command string) {
	p.home.T.Helper()
	if next := p.next(`    \$ interlock (.*)`); next != command {
		p.home.T.Fatalf("the page's next command is %q, not %q", next, command)
	}
	want := p.next(`^((?:\n+    [^$].*)*)`)
	got := p.home.Exits(exit, strings.Fields(command)...)
	got = strings.NewReplacer(testrig.Binary(p.home.T), "~/.local/bin/interlock", p.home.Dir, "~").Replace(got)
	if strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(want), " ") {
		p.home.T.Fatalf("`interlock %s` prints\n%s\nbut the page has%s", command, got, want)
	}
}

// see expects a pattern on the page, and on a screen.
func (p *manualPage) see(screen *testrig.Screen, pattern string) {
	p.home.T.Helper()
	p.next("(" + pattern + ")")
	screen.See(pattern)
}

// save writes the page's next fenced block to a file.
func (p *manualPage) save(path string) string {
	p.home.T.Helper()
	return p.home.Write(path, p.next("(?s)```\\w+\n(.*?)```"))
}

// repeatUntil is for settings that a running agent takes up only after some seconds.
func repeatUntil(h *testrig.Home, agent *testrig.Claude, prompt string, ok func() bool) {
	h.T.Helper()
	testrig.Until(h.T, "new settings to be taken up", func() bool {
		// The registry may say nothing of a turn that is over at once.
		before := time.Now()
		agent.Type(prompt)
		testrig.Until(h.T, "the turn to end", func() bool {
			turn := testrig.Session(h.Status(), agent.Entry().Name).Turn
			return turn.State == activity.Done && turn.EndedAt.After(before)
		})
		return ok()
	})
}

func TestTheWalkThroughIsTrue(t *testing.T) { testrig.WithOwnPIDs(t, followTheWalkThrough) }

func followTheWalkThrough(t *testing.T) {
	testrig.Need(t, "git", "/usr/bin/python3")
	box := testrig.NewHome(t).Sandbox()
	if output, status := box.RunToEnd("src", "git", "init", "-b", "main"); status != 0 {
		t.Fatal(output)
	}
	console := box.Console(80, 24).See("No agent sessions are running")
	web, api := box.Session("web"), box.Session("api")
	page := &manualPage{box.In("src/api"), box.Read(filepath.Join(testrig.Root(), "docs/walkthrough.md"))}

	web.Type("RUN:git push origin fix-login")
	page.see(console, "◆ 1 needs you · 0 armed · 2 open to pushes · 2 sessions")
	console.Press("n")
	page.see(console, `> +web .*◆ asks Bash \S+ +git push origin.* ! open`)
	page.see(console, "── ~/src/web on main ─")
	page.see(console, "│ git push origin fix-login")
	page.see(console, "Press I to install the guard, a hook that refuses them")
	web.Deny()

	page.run(0, "guard install")
	repeatUntil(box.Home, web, "hello", func() bool { return testrig.Session(box.Status(), "web").Guard == guard.On })
	repeatUntil(box.Home, api, "hello", func() bool { return testrig.Session(box.Status(), "api").Guard == guard.On })
	api.Type("SEND:web please rebase")
	page.see(web.Screen, "interlock: refused a push from api. This session is not armed")
	page.run(0, "guard status")
	page.run(0, "arm web")
	page.run(0, "disarm web")

	web.Type("RUN:sleep 15")
	page.see(console, `> +web .*busy \S+ +sleep 15 +○ closed`)
	console.Press("v")
	page.see(console, `push +from api +! refused by the guard`)
	testrig.UntilWithin(t, 3*testrig.Patience, "the sleep to end", func() bool { return web.Entry().Status == "idle" })
	page.see(console, `Bash +sleep 15 +✓ ok`)
	page.see(console, `> .* end +of the turn +✓ done`)
	console.Press(testrig.Esc)

	page.run(0, "halt web")
	web.Type("RUN:touch oops")
	page.see(console, `web .*◆ held \S+ +touch oops +○ closed`)
	page.see(console, "web is halted. This call waits. Press b to deny it")
	console.Press("b").See(`web .*halted.*done`)
	page.run(0, "resume web")
	if box.Exists("src/web/oops") {
		t.Fatal("the call that was denied has run")
	}

	web.Type("RUN:" + page.next("`(nohup .*&)`"))
	web.Approve()
	testrig.Until(t, "the server to listen", func() bool { return strings.Contains(box.Run("ps"), ":3000") })
	web.AwaitStatus("idle")
	web.Type("/exit")
	page.see(console, `web .*ended +1 left: python3 :3000 .*✗ dead`)
	page.run(0, "reap --processes web")

	testrig.Must(t, os.Chmod(page.save("src/api/.claude/hooks/no-force-push.sh"), 0o700))
	settings := page.save("src/api/.claude/settings.json")
	page.see(console, `! no-force-push.sh \(PreToolUse\) never runs: its matcher "bash" never matches`)
	page.see(console, "✗ DEAD no-f")
	page.run(1, "hook check")
	box.Write(settings, strings.Replace(box.Read(settings), `"bash"`, `"Bash"`, 1))
	page.run(0, "hook check")
	repeatUntil(box.Home, api, "RUN:echo git push --force", func() bool { return strings.Contains(box.Run("hook", "list"), "BLOCKED") })
	page.run(0, "hook list")
}
