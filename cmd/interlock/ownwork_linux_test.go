package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/guard"
)

// afterCompaction is in the summary with which a compacted conversation goes on.
const afterCompaction = "This session is being continued"

// inBackground is a step whose command runs until the mark is made. The notice of its end
// repeats its description, which the mock obeys.
func (g *guarded) inBackground(mark, steps string) string {
	return fmt.Sprintf(`TOOL:Bash {"run_in_background": true, "description": "DO %s END", "command": %q }`, steps, g.pauseCommand(mark))
}

func TestASubagentsReportIsTheSessionsOwnWork(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		c := g.session("web")
		g.Run("disarm", "web")
		reports := map[string]string{"sent": "SEND:main DO %s END"}
		if g.mode == autoMode {
			reports["handed-back"] = `TOOL:SubagentHandback {"message": "DO %s END" }`
		}
		for mark, report := range reports {
			c.Type("AGENT:WAIT:" + mark + " " + fmt.Sprintf(report, g.touch(mark)))
			testrig.Until(g.t, "the subagent", func() bool { return g.API.Waits(mark) })
			c.See("Waiting for 1 background agent")
			g.API.Release(mark)
			g.awaitMark(mark)
			c.AwaitStatus("idle")
		}
		if push := testrig.Session(g.Status(), "web").LastPush; push != nil {
			g.t.Errorf("a report counts as the push %+v", push)
		}
		g.wantUnhindered()
		g.wantQuiet()
	})
}

func TestTheTurnsThatASessionBeginsByItselfRun(t *testing.T) {
	inEveryMode(t, func(g *guarded) {
		wake := fmt.Sprintf("[ -e %s ] && exit 0; touch %[1]s; %s; echo the hook has news >&2; exit 2", g.Path("waking"), g.pauseCommand("wake"))
		g.Write("src/web/.claude/settings.json", fmt.Sprintf(`{"hooks": {"Stop": [{"hooks": [{"type": "command", "asyncRewake": true, "command": %q}]}]}}`, wake))
		g.Write("src/shut/.claude/settings.json", `{"crossSessionInbound": "refuse"}`)
		c := g.session("web")
		g.session("shut")
		g.Run("disarm", "web")

		g.finish(c, "", "typed")
		g.paused("wake")
		g.API.On("the hook has news", g.touch("woken"))
		g.Write("wake", "")
		g.awaitMark("woken")
		c.AwaitStatus("idle")

		g.API.On("[Cross-session delivery notice]", g.touch("receipt"))
		c.Type("SEND:shut hello")
		g.awaitMark("receipt")
		c.AwaitStatus("idle")

		c.Type(g.inBackground("end", "FULL:RUN:true"))
		g.paused("end")
		c.AwaitStatus("idle")
		g.API.On(afterCompaction, g.touch("compacted"))
		g.Write("end", "")
		g.awaitMark("compacted")
		g.wantUnhindered()
	})
}

func TestAPlanThatIsApprovedWithAClearContextRuns(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, autoMode)
	g.Write("src/web/.claude/settings.json", `{"showClearContextOnPlanAccept": true}`)
	c := g.session("web", "--permission-mode", "plan")
	g.Run("disarm", "web")
	c.Type("WAIT:plan TOOL:ExitPlanMode {}")
	g.awaitRecord(".claude/plans/")
	paths, _ := filepath.Glob(g.Path(".claude/projects/*/*.jsonl"))
	g.Write(regexp.MustCompile(`\.claude/plans/[\w-]+\.md`).FindString(g.Read(paths[0])), "DO "+g.touch("planned")+" END")
	g.API.Release("plan")
	c.Confirm("1. Yes, clear context")
	g.awaitMark("planned")
	g.wantUnhindered()
}

func TestALeadsTypedTurnMayMakeManyCallsAndHugeOnes(t *testing.T) {
	t.Parallel()
	g := newGuarded(t, autoMode, "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1", "CLAUDE_CODE_ENABLE_TODO_TOOLS=1")
	c := g.session("lead", "--teammate-mode", "in-process")
	c.Type(`TOOL:Agent {"description": "m", "name": "mate", "subagent_type": "general-purpose", "prompt": "DO WAIT:never ok END" }`)
	g.awaitRow("lead", "the team", func(s model.Session) bool { return slices.Contains(routeOf(s, guard.Team).Senders, "mate") })

	var calls []string
	for i := range 20 {
		calls = append(calls, g.touch(fmt.Sprint("call", i)))
	}
	g.API.On("twenty calls", strings.Join(calls, " ++ "))
	c.Type("make twenty calls")
	for i := range calls {
		g.awaitMark(fmt.Sprint("call", i))
	}

	// A tool refuses a key that it does not know before any hook runs, but these may hold anything.
	g.API.On("a huge call", `TOOL:TaskCreate {"subject": "s", "description": "d", "metadata": {"rows": [`+strings.Repeat("123456789012,", 100_000)+`1]}}`)
	g.API.On("created successfully", g.touch("after-huge"))
	c.Type("make a huge call")
	g.awaitMark("after-huge")
	g.wantUnhindered()
}
