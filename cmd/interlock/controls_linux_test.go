package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/guard"
)

// unasking is a guarded session of a real agent that asks before no tool.
type unasking struct {
	*guarded
	id  string
	say func(steps ...string)
	// see waits for text in the agent's own terminal, and escape cancels the call that waits there.
	see    func(text string)
	escape func()
	// delegated is a step that has a subagent take the steps.
	delegated func(steps ...string) string
}

func inEveryAgent(t *testing.T, story func(a *unasking)) {
	t.Parallel()
	viaAgentTool := func(steps ...string) string { return "AGENT:" + strings.Join(steps, " %% ") }
	onTerminal := func(a *unasking, c *testrig.Terminal) *unasking {
		a.say = func(steps ...string) { c.Type(strings.Join(steps, " ;; ")) }
		a.see, a.escape = func(text string) { c.Await(text) }, func() { c.Press("\x1b") }
		return a
	}
	for name, start := range map[string]func(*testing.T) *unasking{
		"claude": func(t *testing.T) *unasking {
			g := newGuarded(t, "bypassPermissions")
			c := g.session("web")
			return &unasking{
				guarded: g, id: "web", delegated: viaAgentTool, say: func(steps ...string) { c.Type(strings.Join(steps, " ;; ")) },
				see: func(text string) { c.See(text) }, escape: func() { c.Press("\x1b") },
			}
		},
		"codex": func(t *testing.T) *unasking {
			g, c, web := guardedCodex(t, "--yolo")
			return onTerminal(&unasking{guarded: g, id: web.ID, delegated: viaAgentTool}, c)
		},
		"gemini": func(t *testing.T) *unasking {
			g := unguarded(t, withGemini)
			g.Run("guard", "install")
			c := g.Gemini("src/web", "--yolo").Ready()
			g.awaitStatus("web", "idle")
			return onTerminal(&unasking{guarded: g, id: "web", delegated: func(steps ...string) string {
				prompt := strings.Join(append(steps, `TOOL:complete_task {"result": {"response": "x"}}`), " %% ")
				return `TOOL:invoke_agent {"agent_name": "generalist", "prompt": ` + strconv.Quote(prompt) + "}"
			}}, c)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(start(t))
		})
	}
}

// awaitCalls waits until so many calls are held, none of which is among the earlier ones.
func (g *guarded) awaitCalls(id string, count int, earlier ...guard.HeldCall) []guard.HeldCall {
	g.t.Helper()
	row := g.awaitRow(id, fmt.Sprint(count, " held calls"), func(s model.Session) bool {
		return len(s.HeldCalls()) == count && s.Needs == model.NeedHeld &&
			!slices.ContainsFunc(s.HeldCalls(), func(call guard.HeldCall) bool { return call.ID == "" || slices.Contains(earlier, call) })
	})
	return row.HeldCalls()
}

func TestAPersonLeadsAnAgentOneCallAtATime(t *testing.T) {
	inEveryAgent(t, func(a *unasking) {
		screen := a.Console(160, 40)
		for _, who := range []string{"main", "sub"} {
			steps := []string{a.pause(who + "-go"), a.touch(who + "-stepped"), a.touch(who + "-denied"), a.touch(who + "-keyed"), a.touch(who + "-resumed")}
			if who == "sub" {
				steps = []string{a.delegated(steps...)}
			}
			a.say(steps...)
			a.paused(who + "-go")
			a.Run("halt", a.id)
			a.Write(who+"-go", "")

			first := a.awaitCalls(a.id, 1)[0]
			held := "◆ held.*" + who
			screen.See("1 needs you", held+"-stepped")
			a.wantNoMark(who + "-stepped")
			if text := a.Run("status", "--json") + a.Run("status") + a.Run("log"); strings.Contains(text, "-stepped") {
				a.t.Errorf("the command is in\n%s", text)
			}
			wantText(a.t, a.Run("step", a.id, "--call", first.ID), "the halt stays")
			a.awaitMark(who + "-stepped")
			a.awaitCalls(a.id, 1, first)
			wantText(a.t, a.Exits(1, "step", a.id, "--call", first.ID), "it has gone")

			screen.See(held + "-denied").Press("b").See(held + "-keyed").Press("o").See(`Let this call of .* run\?`).Press("y")
			a.awaitMark(who + "-keyed")
			screen.See(held+"-resumed").Press("h").See(`Resume .*\?`, who+"-resumed")
			a.wantNoMark(who + "-resumed")
			screen.Press("y")
			a.awaitMark(who + "-resumed")
			a.wantNoMark(who + "-denied")
			a.awaitRow(a.id, "the end of the work", func(s model.Session) bool { return s.Status == "idle" && s.Halt == "" })
		}
		if !a.API.Saw("The operator refused this") {
			a.t.Error("the model was not told of the denial")
		}
		a.wantUnseen("interlock:", "you have denied")
		a.wantNoAlarm()
	})
}

func TestEveryCallThatWaitsIsShownAndAnsweredByItself(t *testing.T) {
	t.Parallel()
	answerEach := func(g *guarded, id string) {
		calls := g.awaitCalls(id, 2)
		g.Console(160, 40).See("2 calls wait", "touch .*left", "touch .*right")
		g.Run("deny", id, "--call", calls[0].ID)
		if rest := g.awaitCalls(id, 1, calls[0]); rest[0] != calls[1] {
			g.t.Errorf("got %+v after %+v", rest, calls)
		}
		g.Run("step", id)
		testrig.Until(g.t, "one command", func() bool { return g.Exists("left") || g.Exists("right") })
		g.awaitStatus(id, "idle")
		if g.Exists("left") && g.Exists("right") {
			g.t.Error("both have run")
		}
	}
	t.Run("Claude Code's subagents", func(t *testing.T) {
		t.Parallel()
		g := newGuarded(t, "bypassPermissions")
		g.session("web").Type("AGENT:" + g.pause("a") + " %% " + g.touch("left") + " ++ AGENT:" + g.pause("b") + " %% " + g.touch("right"))
		g.paused("a")
		g.paused("b")
		g.Run("halt", "web")
		g.Write("a", "")
		g.Write("b", "")
		answerEach(g, "web")
	})
	t.Run("a script in Codex", func(t *testing.T) {
		t.Parallel()
		g := unguarded(t, withCodeMode)
		g.Run("guard", "install")
		c := g.Codex("src/web", "--yolo").TrustHooks()
		web := g.awaitNew("web")
		g.Run("halt", web.ID)
		c.Type(fmt.Sprintf(`CODE:await Promise.allSettled([%q, %q].map(path => tools.exec_command({cmd: "touch " + path})))`, g.Path("left"), g.Path("right")))
		answerEach(g, web.ID)
	})
}

func (a *unasking) awaitLimit(name string, earlier ...guard.HeldCall) guard.HeldCall {
	a.t.Helper()
	call := a.awaitCalls(a.id, 1, earlier...)[0]
	a.awaitRow(a.id, "the limit of "+name, func(s model.Session) bool { return s.HaltReason == "limit: "+name && s.Halt == guard.Halted })
	return call
}

func (a *unasking) wantLines(mark string, want int) {
	a.t.Helper()
	if got := strings.Count(a.Read(mark), "\n"); got != want {
		a.t.Fatalf("%d commands have written to %s, want %d", got, mark, want)
	}
}

// counted are steps that each add a line to the mark. They are all alike unless they are numbered.
func (a *unasking) counted(mark string, count int, numbered bool) (steps []string) {
	for i := range count {
		steps = append(steps, fmt.Sprint("RUN:echo ", map[bool]int{true: i}[numbered], " >>", a.Path(mark)))
	}
	return steps
}

func TestALimitOfCallsStopsARunawayAndLosesNoWork(t *testing.T) {
	inEveryAgent(t, func(a *unasking) {
		a.Config("[limits]\ncalls = 2\n")
		a.say(a.counted("main", 5, true)...)
		held := a.awaitLimit("calls")
		a.wantLines("main", 2)
		a.Console(160, 40).See("limit of calls", "h to resume").Press("q").Wait()
		wantText(a.t, a.Run("log"), "limit: calls, until `interlock resume`")

		a.Config("[limits]\ncalls = = 9\n")
		a.Run("resume", a.id)
		a.awaitLimit("calls", held)
		a.wantLines("main", 4)
		a.Config("[limits]\ncalls = 3\n")
		a.Run("resume", a.id)
		a.awaitRow(a.id, "the turn's end", func(s model.Session) bool { return s.Status == "idle" && s.Halt == "" })
		a.wantLines("main", 5)

		// Typing starts the count again, and the call that starts a subagent is the first of three.
		a.say(a.delegated(a.counted("sub", 3, true)...))
		a.awaitLimit("calls")
		a.wantLines("sub", 2)
		a.Run("resume", a.id)
		testrig.Until(a.t, "the rest", func() bool { return strings.Count(a.Read("sub"), "\n") == 3 })
		a.wantNoAlarm()
	})
}

func TestLimitsOfRepeatsAndOfMinutes(t *testing.T) {
	inEveryAgent(t, func(a *unasking) {
		for _, who := range []string{"sub", "main"} {
			say := func(steps ...string) {
				if who == "sub" {
					steps = []string{a.delegated(steps...)}
				}
				a.say(steps...)
			}
			resume := func(mark string) {
				a.Config("")
				a.Run("resume", a.id)
				a.awaitMark(mark)
				a.awaitRow(a.id, "the turn's end", func(s model.Session) bool { return s.Status == "idle" && s.Halt == "" })
			}
			a.Config("[limits]\nrepeats = 2\n")
			say(append(a.counted(who, 3, false), a.touch(who+"-end"))...)
			a.awaitLimit("repeats")
			a.wantLines(who, 2)
			resume(who + "-end")

			a.Config("[limits]\nminutes = 1000\n")
			say(a.pause(who+"-go"), "RUN:sleep 2", a.touch(who+"-late"))
			a.paused(who + "-go")
			a.Config("[limits]\nminutes = 0.03\n")
			a.Write(who+"-go", "")
			held := a.awaitLimit("minutes")
			a.wantNoMark(who + "-late")
			if who == "sub" {
				resume("sub-late")
				continue
			}
			a.escape()
			a.awaitStatus(a.id, "idle")
			a.say(a.touch("typed"))
			a.see("limit of minutes")
			a.awaitLimit("minutes", held)
			resume("typed")
		}
		a.wantUnseen("limit of")
	})
}

func TestAnAllowanceLetsInOneSenderOfClaudeCode(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "bypassPermissions")
	api, other, web := g.session("api"), g.session("other"), g.session("web")
	g.finish(web, "", "heard")
	send := func(from *testrig.Claude, steps, sent string) { g.finish(from, "SEND:web DO "+steps+" END", sent) }
	send(api, g.touch("refused"), "sent1")
	g.awaitRefusals("peers")
	web.See("interlock allow")
	screen := g.Console(120, 30).See(`web .*refused push`).Press("g").See("A allow")
	screen.Press("A").See(`Allow web pushes from api by peers\?`, "not replayed").Press("y").See(`web .*◐ api`)
	if row := testrig.Session(g.Status(), "web"); row.Armed || routeOf(row, guard.Peers).State != guard.Open || routeOf(row, guard.Pad).State != guard.Closed {
		t.Errorf("got %+v", row)
	}

	send(other, g.touch("other"), "sent2")
	g.awaitRefusals("peers", "peers")
	g.API.On("delegate-now", "AGENT:"+g.touch("allowed")+" %% "+g.pause("go")+" %% "+g.touch("ended"))
	send(api, "RUN:echo delegate-$(echo now)", "sent3")
	g.awaitMark("allowed")
	g.paused("go")
	g.Run("disarm", "web")
	g.Write("go", "")
	testrig.Until(t, "the subagent's refusal", func() bool { return len(g.refusals()) > 2 })
	web.AwaitStatus("idle")

	// One that a session gives itself is marked, and ends by itself.
	g.finish(web, "RUN:interlock allow --for 1h", "asked")
	screen.See(`web .*◐ all, 1h`, "given an allowance by itself")
	web.Post("DO " + g.touch("in-time") + " END")
	g.awaitMark("in-time")
	web.AwaitStatus("idle")
	g.Run("allow", "web", "--for", "1s")
	g.awaitRow("web", "the allowance's end", func(s model.Session) bool { return s.Lives && s.Allowed == nil })
	refusals := g.refusals()
	web.Post("DO " + g.touch("too-late") + " END")
	g.awaitRefusals(append(refusals, "peers")...)
	for _, mark := range []string{"refused", "other", "ended", "too-late"} {
		g.wantNoMark(mark)
	}
	g.wantUnseen("--route peers")
}

func TestAlwaysAllowKeepsASessionsOwnMonitor(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, "bypassPermissions")
	g.Config("[guard]\nalways_allow = [\"monitors\"]\n")
	c := g.session("web")
	g.finish(c, fmt.Sprintf(`TOOL:Monitor {"description": "events", "timeout_ms": 600000, "command": "tail -F %s 2>/dev/null"}`, g.Path("events")), "started")
	g.Write("events", "DO "+g.touch("monitored")+" END\n")
	g.awaitMark("monitored")
	c.AwaitStatus("idle")
	c.Post("DO " + g.touch("pushed") + " END")
	g.awaitRefusals("peers")
	c.AwaitStatus("idle")
	g.finish(c, "", "typed")
	g.Run("disarm", "web")
	g.Write("events", g.Read("events")+"DO "+g.touch("disarmed")+" END\n")
	g.awaitRefusals("peers", "monitors")
	g.wantNoMark("pushed")
	g.wantNoMark("disarmed")
}

func TestAnAllowanceOpensTheQueueOfOneCodexThread(t *testing.T) {
	t.Parallel()
	g, c, web := guardedCodex(t, "--yolo")
	g.Codex("src/web").Ready()
	beside := g.awaitNew("web", web)
	g.queue(web.ID, g.touch("refused"))
	c.Await("--route queue")
	g.awaitStatus(web.ID, "idle")
	g.Run("allow", web.ID, "--route", "queue")
	g.queue(beside.ID, g.touch("beside"))
	g.awaitRefusals("queue", "queue")
	g.queue(web.ID, "AGENT:"+g.touch("allowed")+" %% "+g.pause("go")+" %% "+g.touch("ended"))
	g.paused("go")
	g.Run("reset", web.ID)
	g.Write("go", "")
	g.awaitRefusals("queue", "queue", "queue")
	g.awaitMark("allowed")
	for _, mark := range []string{"refused", "beside", "ended"} {
		g.wantNoMark(mark)
	}
}
