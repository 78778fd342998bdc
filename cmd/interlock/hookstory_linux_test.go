package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/verdict"
)

// hookedDay is a sandbox in which every event has a plain hook, a silent one and a wrapped one.
type hookedDay struct {
	*guarded
	c     *testrig.Claude
	turns int
}

const storyGrace = 3 * time.Second

var storyEvents = []string{
	"SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "Notification",
	"Stop", "StopFailure", "SubagentStart", "SubagentStop", "PreCompact",
}

func hooksOnEveryEvent() string {
	var events []string
	for _, event := range storyEvents {
		events = append(events, fmt.Sprintf(`%q: [{"hooks": [{"type": "command", "command": "~/verdict.sh plain"},
			{"type": "command", "command": "true"}, {"type": "command", "command": "interlock hook run -- ~/verdict.sh wrapped"}]}]`, event))
	}
	return `{"permissions": {"allow": ["Bash(touch:*)", "Bash(echo:*)", "Bash(sh:*)", "Bash(false)", "Agent"], "additionalDirectories": ["~"]}, "hooks": {` + strings.Join(events, ",\n") + "}}"
}

// declare writes the events of the project's own settings.
func (d *hookedDay) declare(events string) {
	d.Write("src/web/.claude/settings.json", `{"hooks": {`+events+`}}`)
}

func startHookedDay(t *testing.T) *hookedDay {
	box := testrig.NewHome(t).Sandbox()
	box.Config(fmt.Sprintln("hooks.grace_seconds =", storyGrace.Seconds()))
	script(box.Home, "verdict.sh", `#!/bin/sh
if [ -e ~/slow ] && grep -q "\"$(cat ~/slow)\""; then touch ~/$(cat ~/slow).$1; sleep 60; fi
echo '[T] VERDICT=HEALTHY reason="ok"'
`)
	script(box.Home, "pause.sh", "touch ~/$1.begun; until [ -e ~/$1 ]; do sleep 0.05; done\n")
	d := &hookedDay{guarded: &guarded{box, t, "default", box.Watch()}}
	d.Write(".claude/settings.json", hooksOnEveryEvent())
	d.declare("")
	d.c = d.session("web")
	return d
}

// turn runs one tool call to the end of its turn.
func (d *hookedDay) turn() {
	d.t.Helper()
	d.turns++
	d.finish(d.c, "", fmt.Sprint("turn", d.turns))
}

// settle lets the grace pass, since a false alarm that is due then has no other sign to
// wait for.
func (d *hookedDay) settle() { time.Sleep(storyGrace + storyGrace/6) }

func (d *hookedDay) slashCommand(command string, switches bool) {
	d.t.Helper()
	before := d.c.Entry().SessionID
	d.c.Type(command)
	testrig.Until(d.t, "the other conversation", func() bool { return !switches || d.c.Entry().SessionID != before })
}

func (d *hookedDay) wantNoProblemEver() {
	d.t.Helper()
	for line := range strings.Lines(d.watch.Output()) {
		var s model.Snapshot
		if json.Unmarshal([]byte(line), &s) == nil && len(s.Problems) > 0 {
			d.t.Fatalf("a false alarm: %+v", s.Problems)
		}
	}
}

func TestADayWithSoundHooksRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	d := startHookedDay(t)
	c := d.c
	d.settle()
	d.slashCommand("/clear", true)
	d.finish(c, "RUN:echo hi ;; RUN:false", "tools")
	first := c.Entry().SessionID
	d.finish(c, "AGENT:"+d.touch("subagent"), "after-subagent")
	d.awaitMark("subagent")
	d.settle()

	// A prompt that is typed while the agent is busy is taken up well after the grace.
	c.Type("WAIT:busy")
	testrig.Until(t, "the request", func() bool { return d.API.Waits("busy") })
	c.Type(d.touch("queued"))
	d.settle()
	d.API.Release("busy")
	d.awaitMark("queued")
	c.AwaitStatus("idle")
	d.settle()

	// Esc stops a tool, and then the hooks of each event.
	c.Type("RUN:sh ~/pause.sh never")
	d.awaitMark("never.begun")
	c.Press("\x1b").See("Interrupted")
	c.AwaitStatus("idle")
	for _, event := range []string{"PreToolUse", "PostToolUse", "Stop", "UserPromptSubmit"} {
		d.Write("slow", event)
		c.Type("RUN:echo slow-" + event)
		d.awaitMark(event + ".plain")
		d.awaitMark(event + ".wrapped")
		c.Press("\x1b")
		c.AwaitStatus("idle")
		testrig.Must(t, os.Remove(d.Path("slow")))
		d.settle()
		c.Press("\x15") // Esc may have put the prompt back.
	}

	c.Type("RUN:mkdir denied")
	c.AwaitStatus("waiting")
	c.Deny()
	c.AwaitStatus("idle")
	c.Type("WAIT:error FAIL")
	d.API.Release("error")
	c.See("API Error")
	d.settle()

	d.slashCommand("/compact", false)
	c.See("Compacted")
	d.settle()
	d.slashCommand("/clear", true)
	d.turn()
	d.slashCommand("/resume "+first, true)
	d.settle()

	// The agent takes a moment to see a hook that is added, or removed.
	d.declare(`"PostToolUse": [{"hooks": [{"type": "command", "command": "interlock hook run -- ~/verdict.sh added"}]}]`)
	d.turn()
	d.settle()
	d.turn()
	d.awaitHook("verdict.sh added", "PostToolUse", verdict.Healthy)
	d.declare("")
	d.turn()
	d.settle()

	c.Type("/exit")
	c.Wait()
	d.c = d.session("web", "--resume", first)
	d.settle()
	d.turn()
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"} {
		d.awaitHook("verdict.sh wrapped", event, verdict.Healthy)
	}
	d.awaitHook("verdict.sh plain", "Stop", verdict.Healthy)
	d.settle()
	d.wantNoProblemEver()
}

func (d *hookedDay) awaitHook(name, event string, want verdict.Word) {
	d.t.Helper()
	d.watch.Until(fmt.Sprint(name, " on ", event, " to be ", want), func(s model.Snapshot) bool {
		return slices.ContainsFunc(s.Hooks, func(h model.Hook) bool { return h.Name == name && h.Event == event && h.Verdict == want })
	})
}

// awaitProblem waits until the only problem has all the texts, or with none given, until there is no problem.
func (d *hookedDay) awaitProblem(texts ...string) {
	d.t.Helper()
	d.watch.Until(fmt.Sprintf("a problem with %q", texts), func(s model.Snapshot) bool {
		return len(s.Problems) == min(len(texts), 1) && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(s.Problems[0].Message, text) })
	})
}

// redeclare gives the project the hooks of one event, and takes turns until the agent
// runs by the new file. The hooks that are gone then have had their event once more.
func (d *hookedDay) redeclare(event, hooks string) {
	d.t.Helper()
	d.turns++
	mark := fmt.Sprint("loaded", d.turns)
	d.declare(fmt.Sprintf(`%q: [{"hooks": [%s]}], "UserPromptSubmit": [{"hooks": [%s]}]`, event, hooks, commandHook("touch ~/"+mark)))
	testrig.UntilWithin(d.t, 4*testrig.Patience, "the new settings", func() bool {
		d.attempt()
		return d.Exists(mark)
	})
}

func commandHook(command string) string {
	return fmt.Sprintf(`{"type": "command", "command": %q}`, command)
}

// attempt makes a tool call that a hook may refuse, and waits for the end of the turn.
func (d *hookedDay) attempt() {
	d.t.Helper()
	stops := func() (runs int) {
		paths, _ := d.Place().HookRuns().List()
		for _, path := range paths {
			runs += strings.Count(d.Read(path), `"event":"Stop"`)
		}
		return runs
	}
	before := stops()
	d.c.Type("RUN:echo attempt")
	testrig.Until(d.t, "the end of the turn", func() bool { return stops() >= before+2 })
	d.c.AwaitStatus("idle")
}

func TestEachWayOfBreakingAHookShowsAndMendingEndsIt(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "python3")
	const sound = "#!/bin/sh\n"
	for name, wrapper := range map[string]string{"plain": "", "wrapped": "interlock hook run -- "} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startHookedDay(t)
			rewrite := func(content string) { script(d.Home, "guard.sh", content) }
			rewrite(sound)
			d.redeclare("PreToolUse", `{"type": "command", "timeout": 2, "command": "`+wrapper+`~/guard.sh"}`)

			// These show before any event, and end with no run.
			testrig.Must(t, os.Chmod(d.Path("guard.sh"), 0o644))
			d.awaitProblem("guard.sh (PreToolUse) never runs", "is not executable")
			d.attempt()
			testrig.Must(t, os.Chmod(d.Path("guard.sh"), 0o755))
			d.awaitProblem()
			testrig.Must(t, os.Remove(d.Path("guard.sh")))
			d.awaitProblem("guard.sh does not exist")
			rewrite("#!/bin/sh\r\n")
			d.awaitProblem("carriage return")

			for content, want := range map[string][]string{
				sound + "if then\n":                         {"FAILED guard.sh", "took that for a refusal", `rror`},
				"#!/usr/bin/env python3\n{}['file_path']\n": {"FAILED guard.sh", "exit 1: KeyError: 'file_path'"},
				sound + "python3 /gone.py\n":                {"FAILED guard.sh", "can't open file"},
				sound + "sleep 60\n":                        {"TIMEOUT guard.sh"},
			} {
				rewrite(content)
				d.attempt()
				d.awaitProblem(want...)
				rewrite(sound)
				d.attempt()
				d.awaitProblem()
			}

			rewrite(sound + `echo '{"decision": "block", "reason": "no force push"}'`)
			d.attempt()
			d.watch.Until("the denial", func(s model.Snapshot) bool {
				return len(s.Problems) == 0 && slices.ContainsFunc(s.Hooks, func(h model.Hook) bool {
					isNamed := h.Name == "guard.sh" || (wrapper == "" && strings.Contains(h.Reason, "one of true, guard.sh"))
					return isNamed && h.Verdict == verdict.Blocked && strings.HasPrefix(h.Reason, "denied: no force push")
				})
			})

			// Deleting a hook ends its failure, and so does a later run at the end of another conversation.
			rewrite(sound + "echo backup failed >&2; exit 1\n")
			d.attempt()
			d.awaitProblem("backup failed")
			d.redeclare("PreCompact", commandHook(wrapper+"~/guard.sh"))
			d.awaitProblem()
			d.slashCommand("/compact", false)
			d.awaitProblem("FAILED guard.sh (PreCompact)", "backup failed")

			d.redeclare("SessionEnd", commandHook("interlock hook run -- sh -c 'test -e ~/mended'"))
			d.awaitProblem()
			d.slashCommand("/clear", true)
			d.slashCommand("/clear", true)
			d.awaitProblem("(SessionEnd) in web (ended)")
			d.Write("mended", "")
			d.slashCommand("/clear", true)
			d.awaitProblem()

			url := d.Getenv("ANTHROPIC_BASE_URL")
			d.redeclare("Stop", `{"type": "http", "url": "`+url+`/gone?token=SECRET"}, {"type": "http", "url": "`+url+`/count_tokens?token=SECRET"}`)
			d.attempt()
			d.awaitProblem("/gone (Stop)", "HTTP 404")
			d.Write("src/web/.claude/settings.json", `{"permissions": {"allow": "Bash(ls)"}, "hooks": {"Stop": [{"hooks": [`+commandHook("date")+`]}]}}`)
			d.awaitProblem("permission rules are off too")
			d.declare(`"PreToolUse": [{"matcher": "bash", "hooks": [` + commandHook("date") + `]}]`)
			d.awaitProblem(`write "matcher": "Bash"`)
			d.declare("")
			d.awaitProblem()
			if strings.Contains(d.watch.Output(), "SECRET") {
				t.Error("the token in a URL was shown")
			}
		})
	}
}
