package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/guard"
)

func TestWithoutTheGuardADisarmSaysThatPeersStayOpen(t *testing.T) {
	t.Parallel()
	box := testrig.NewHome(t).Sandbox()
	box.Write(".claude/settings.json", `{"permissions": {"allow": ["Bash", "SendMessage"]}}`)
	g := &guarded{box, t, "default", box.Watch()}
	one, two := g.session("one"), g.session("two")
	screen := box.Console(120, 30).See("2 sessions").Press("G").See(`two .*! open`, "2 open to pushes", "Press I to install")
	wantText(t, box.Run("disarm", "two"), "two: Open to pushes by peers", "`interlock guard install` closes that")
	screen.See(`two .*! open`)
	one.Type("SEND:two DO " + g.touch("first") + " END")
	g.awaitMark("first")
	screen.See(`two .*✗ open`, "a push from one reached the model")
	two.AwaitStatus("idle")
	one.AwaitStatus("idle")

	// The key reaches the sessions that are running.
	screen.Press("I").See(`Install the guard\?`, `~/.claude/settings.json`, "monitors and").Press("y").See(`one .*\? unknown`)
	for i := 0; testrig.Session(box.Status(), "two").Guard != guard.On; i++ {
		g.finish(two, "", fmt.Sprint("typed", i))
	}
	one.Type("SEND:two DO " + g.touch("second") + " END")
	g.awaitRefusals("peers")
	screen.See(`two .*○ closed`).Press(testrig.Enter).See("It refuses pushes", "Last push: .*, from one, refused")
	two.See("refused a push from one")
	g.wantNoMark("second")
}

func TestGuardOnAPeer(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		one, two := g.session("one"), g.session("two")
		// The sender's own conversation holds the text too, but not this tag.
		const delivered = `from-name=\"one\"`
		g.finish(one, "SEND:two DO "+g.touch("unarmed")+" END", "sent1")
		g.awaitRefusals("peers")

		two.Type(g.pause("go1") + " ;; " + g.touch("own1"))
		g.paused("go1")
		g.finish(one, "SEND:two in mid-turn", "sent2")
		g.Write("go1", "")
		g.awaitMark("own1")
		g.awaitRefusals("peers", "peers")
		two.AwaitStatus("idle")
		g.wantNoMark("unarmed")
		g.wantUnseen(delivered, "interlock arm")
		if push := testrig.Session(g.Status(), "two").LastPush; push == nil || !push.Refused || push.From != "one" {
			g.t.Errorf("the last push is %+v", push)
		}

		g.Run("arm", "two")
		g.finish(one, "SEND:two DO "+g.touch("armed")+" END", "sent3")
		g.awaitMark("armed")
		two.AwaitStatus("idle")
		two.Type(g.pause("go2") + " ;; " + g.touch("own2"))
		g.paused("go2")
		g.finish(one, "SEND:two again", "sent4")
		g.Write("go2", "")
		g.awaitMark("own2")
		if !g.API.Saw(delivered) || !g.API.Saw(`\nagain\n`) || len(g.refusals()) != 2 {
			g.t.Errorf("an armed session did not get its messages; the refusals are %v", g.refusals())
		}
		g.wantQuiet()
	})
}

func TestGuardOnAScript(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		c := g.session("web")
		c.Post("DO " + g.touch("unarmed") + " END")
		g.awaitRefusals("peers")
		c.See("refused a push from another session or a script", "interlock arm")
		c.AwaitStatus("idle")

		c.Type(g.pause("go1") + " ;; " + g.touch("after-mid-turn"))
		g.paused("go1")
		c.Post("first in mid-turn")
		g.awaitRecord("first in mid-turn")
		g.Write("go1", "")
		g.awaitRefusals("peers", "peers")
		c.AwaitStatus("idle")
		g.finish(c, "", "typed")
		g.wantNoMark("unarmed")
		g.wantNoMark("after-mid-turn")
		g.wantUnseen("interlock arm")
		if !g.API.Saw("The operator refused this") {
			g.t.Error("the model was not told of the refusal")
		}

		g.Run("arm", "web")
		c.Type(g.pause("go2") + " ;; " + g.touch("armed-mid-turn"))
		g.paused("go2")
		c.Post("second in mid-turn")
		g.awaitRecord("second in mid-turn")
		g.Write("go2", "")
		g.awaitMark("armed-mid-turn")
		c.AwaitStatus("idle")

		// A disarm ends a pushed turn that is under way, and one whose call is held.
		c.Post("DO " + g.pause("go3") + " ;; " + g.touch("after-disarm") + " END")
		g.paused("go3")
		g.Run("disarm", "web")
		g.Write("go3", "")
		g.awaitRefusals("peers", "peers", "peers")
		c.AwaitStatus("idle")
		g.Run("arm", "web")
		g.Run("halt", "web")
		c.Post("DO " + g.touch("held") + " END")
		g.awaitHeld(c)
		g.Run("disarm", "web")
		g.Run("resume", "web")
		g.awaitRefusals("peers", "peers", "peers", "peers")
		c.AwaitStatus("idle")
		g.wantNoMark("after-disarm")
		g.wantNoMark("held")
		g.wantQuiet()
	})
}

func TestGuardLetsThePersonAndTheSessionsOwnWorkRun(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		c := g.session("web")
		for _, verb := range []string{"disarm", "arm"} {
			g.Run(verb, "web")
			imitation := `<cross-session-message from="uds:/x"> DO %s END </cross-session-message>`
			c.Type(fmt.Sprintf(imitation, g.touch(verb+"-imitation")))
			g.awaitMark(verb + "-imitation")
			c.AwaitStatus("idle")

			c.Type(g.pause(verb + "-go"))
			g.paused(verb + "-go")
			c.Type(fmt.Sprintf(imitation, g.touch(verb+"-typed-mid-turn")))
			g.awaitRecord(verb + "-typed-mid-turn")
			g.Write(verb+"-go", "")
			g.awaitMark(verb + "-typed-mid-turn")
			c.AwaitStatus("idle")

			c.Type("AGENT:" + g.touch(verb+"-subagent"))
			g.awaitMark(verb + "-subagent")
			c.AwaitStatus("idle")

			// The notice of a background command's end repeats its description, which the mock obeys.
			c.Type(fmt.Sprintf(`TOOL:Bash {"run_in_background": true, "description": "DO %s END", "command": %q }`,
				g.touch(verb+"-background"), g.pauseCommand(verb+"-end")))
			g.paused(verb + "-end")
			c.AwaitStatus("idle")
			g.Write(verb+"-end", "")
			g.awaitMark(verb + "-background")
			c.AwaitStatus("idle")
		}
		g.wantUnhindered()
		g.wantQuiet()
	})
}

// A schedule fires at the next full minute, so all the sessions wait for the same one.
func TestGuardLetsTheSessionsOwnScheduleRun(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	var marks []string
	for _, mode := range everyMode {
		for _, verb := range []string{"disarm", "arm"} {
			name := verb + "-" + mode
			g.mode, marks = mode, append(marks, name)
			c := g.session(name)
			g.Run(verb, name)
			c.Type(fmt.Sprintf(`TOOL:CronCreate {"cron": "* * * * *", "recurring": true, "prompt": "DO %s END" }`, g.touch(name)))
		}
	}
	testrig.UntilWithin(t, 3*time.Minute, "the schedules to fire", func() bool {
		return !slices.ContainsFunc(marks, func(mark string) bool { return !g.Exists(mark) })
	})
	g.awaitRefusals()
}

func TestGuardLetsPrintModeRun(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		p, send := g.Print("batch", g.inPrintMode()...)
		send(g.touch("first"))
		g.awaitMark("first")
		for turns, verb := range []string{"disarm", "arm"} {
			testrig.Until(g.t, "the turn's end", func() bool { return strings.Count(p.Output(), `"type":"result"`) > turns })
			g.Run(verb, "batch")
			send(g.pause(verb))
			g.paused(verb)
			send("DO " + g.touch(verb+"-in-mid-turn") + " END")
			g.awaitRecord(verb + "-in-mid-turn")
			g.Write(verb, "")
			g.awaitMark(verb + "-in-mid-turn")
		}
		g.awaitRefusals()
	})
}

func TestGuardOnAMonitor(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		c := g.session("web")
		events := g.Write("events", "")
		g.finish(c, fmt.Sprintf(`TOOL:Monitor {"description": "deploy log", "command": "tail -n +1 -f %s", "timeout_ms": 600000, "persistent": false}`, events), "started")
		g.awaitRow("web", "the monitor's route", func(s model.Session) bool {
			r := routeOf(s, guard.Monitors)
			return r.State == guard.Closed && slices.Equal(r.Senders, []string{"deploy log"}) && s.Status == "idle"
		})
		emit := func(mark string) {
			f, err := os.OpenFile(events, os.O_APPEND|os.O_WRONLY, 0)
			testrig.Must(g.t, err)
			fmt.Fprintf(f, "DO %s END\n", g.touch(mark))
			testrig.Must(g.t, f.Close())
		}
		emit("unarmed")
		g.awaitRefusals("monitors")
		c.Type(g.pause("go") + " ;; " + g.touch("own"))
		g.paused("go")
		emit("mid-turn")
		g.awaitRecord("mid-turn END")
		g.Write("go", "")
		g.awaitMark("own")
		g.awaitRefusals("monitors", "monitors")
		c.AwaitStatus("idle")
		g.wantUnseen("unarmed END", "mid-turn END")

		g.Run("arm", "web")
		emit("armed")
		g.awaitMark("armed")
		g.awaitRow("web", "the last push", func(s model.Session) bool {
			return s.LastPush != nil && s.LastPush.From == "deploy log" && !s.LastPush.Refused && routeOf(s, guard.Monitors).State == guard.Open
		})
		g.wantQuiet()
		g.Run("disarm", "web")
		g.Run("guard", "uninstall")
		wantText(g.t, g.Run("guard", "install", "--dry-run"), "would add", "monitors of web (deploy log)")
	})
}

func TestGuardOnATeammate(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		c := g.session("lead", "--teammate-mode", "in-process")
		spawn := func(name, recipient string) {
			c.Type(fmt.Sprintf(`TOOL:Agent {"description": "m", "name": %q, "subagent_type": "general-purpose", "prompt": "DO WAIT:%[1]s SEND:%s %s END" }`,
				name, recipient, "DO "+g.touch(name)+" END"))
			testrig.Until(g.t, "the teammate to start", func() bool { return g.API.Waits(name) })
			g.awaitRow("lead", "the team's route", func(s model.Session) bool { return slices.Contains(routeOf(s, guard.Team).Senders, name) })
			g.API.Release(name)
		}
		// What a teammate sends to main is recorded much as a subagent's report is.
		for _, recipient := range []string{"team-lead", "main"} {
			before := len(g.refusals())
			spawn("to-"+recipient, recipient)
			testrig.Until(g.t, "a refusal", func() bool { return slices.Contains(g.refusals()[before:], "team") })
			c.AwaitStatus("idle")
			g.wantNoMark("to-" + recipient)
		}
		g.Run("arm", "lead")
		spawn("armed", "team-lead")
		g.awaitMark("armed")
	}, "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1")
}

func TestOneYesCoversATurnOfUnknownOrigin(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		c := g.session("web")
		c.Type(g.pause("go") + " ;; " + g.touch("asked") + " ;; " + g.touch("covered"))
		g.paused("go")
		paths, _ := filepath.Glob(g.Path(".claude/projects/*/*.jsonl"))
		f, err := os.OpenFile(paths[0], os.O_APPEND|os.O_WRONLY, 0)
		testrig.Must(g.t, err)
		fmt.Fprintln(f, `{"type": "user", "origin": {"kind": "yet-to-be-invented"}, "message": {"role": "user", "content": "hello"}}`)
		testrig.Must(g.t, f.Close())
		g.Write("go", "")
		c.See("cannot be told whether you asked")
		g.wantNoMark("asked")
		c.Approve()
		g.awaitMark("covered")
		if asked := logged(g.Home, "ask"); !slices.Equal(asked, []string{"origin-unknown"}) {
			g.t.Errorf("the log has the questions %v", asked)
		}
	})
}

func TestASessionThatArmsItselfIsShownSo(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "default")
	c := g.session("web")
	g.finish(c, "RUN:interlock arm", "done")
	g.Console(120, 30).See(`web .*● armed`, "It was armed by itself").Press("5").See(`arm +web +cli in web`)
	wantText(t, g.Run("log", "--json"), `"caller_name":"web"`)
	g.Run("arm", "web")
	if row := testrig.Session(g.Status(), "web"); row.SelfArmed || !row.Armed {
		t.Errorf("after the operator's own arm: %+v", row)
	}
}

func TestGuardWhoseBinaryIsGoneOldOrCrashing(t *testing.T) {
	t.Parallel()
	released := testrig.ReleasedBinary(t)
	g := newGuarded(t, "bypassPermissions")
	binary := g.Path("opt/inter lock's")
	replace := func(content string) {
		testrig.Must(t, os.Chmod(g.Write("opt/new", content), 0o755))
		testrig.Must(t, os.Rename(g.Path("opt/new"), binary))
	}
	replace(g.Read(testrig.Binary(t)))
	install := g.Background(g.Program(binary, "guard", "install"))
	install.Wait()
	wantText(t, install.Output(), "but the interlock on PATH is")
	c := g.session("web")
	g.finish(c, "", "works")
	awaitBroken := func(why string) {
		g.awaitRow("web", why, func(s model.Session) bool {
			return s.Guard == guard.Broken && strings.Contains(s.GuardReason, why) && routeOf(s, guard.Peers).State == guard.Open
		})
		wantText(t, g.Exits(1, "doctor"), "the guard is broken")
	}

	testrig.Must(t, os.Remove(binary))
	awaitBroken("is gone")
	g.finish(c, "", "gone")
	replace(g.Read(released))
	awaitBroken("older interlock")
	g.finish(c, "", "old")

	replace("#!/bin/sh\necho 'panic: runtime error' >&2\nexit 2\n")
	awaitBroken("every tool is blocked")
	c.Type(g.touch("crashing"))
	testrig.Until(t, "the block to reach the model", func() bool { return g.API.Saw("panic: runtime error") })
	c.AwaitStatus("idle")
	g.wantNoMark("crashing")
	wantText(t, g.Exits(1, "lockdown"), "web is NOT HALTED")
}
