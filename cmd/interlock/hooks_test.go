package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/verdict"
)

// chat writes an agent's transcript.
type chat struct {
	*testrig.Home
	agent *standin.Agent
	calls int
}

func (c *chat) path() string { return c.Path(".claude/projects/p/" + c.agent.SessionID + ".jsonl") }

func (c *chat) add(path, lines string) {
	testrig.Must(c.T, os.MkdirAll(filepath.Dir(path), 0o700))
	f, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	testrig.Must(c.T, err)
	defer f.Close()
	_, err = f.WriteString(lines)
	testrig.Must(c.T, err)
}

func stamped(format string, args ...any) string {
	return fmt.Sprintf(`{"timestamp":%q,`, time.Now().UTC().Format(time.RFC3339Nano)) + fmt.Sprintf(format, args...) + "}\n"
}

// tool is a call of Bash. With stdout set, ~/relay.sh has printed that after it.
func (c *chat) tool(stdout string) string {
	c.calls++
	lines := stamped(`"type":"assistant","message":{"content":[{"type":"tool_use","id":"t%d","name":"Bash"}]}`, c.calls) +
		stamped(`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t%d","content":"ok"}]}`, c.calls)
	if stdout != "" {
		lines += stamped(`"type":"attachment","attachment":{"type":"hook_success","hookName":"PostToolUse:Bash","hookEvent":"PostToolUse",`+
			`"toolUseID":"t%d","command":"~/relay.sh","stdout":%q,"exitCode":0,"durationMs":12}`, c.calls, stdout)
	}
	return lines
}

func relayHome(t *testing.T) *testrig.Home {
	h := testrig.NewHome(t)
	h.Config("hooks.grace_seconds = 0.05\n")
	script(h, "relay.sh", "#!/bin/sh\n")
	h.Write(".claude/settings.json", `{"hooks":{"PostToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"~/relay.sh"}]}]}}`)
	return h
}

const (
	saysHealthy = `[RELAY] VERDICT=HEALTHY reason="inbox checked"`
	saysMute    = `[RELAY] VERDICT=MUTE reason="wrong store"`
)

func TestOperatorSeesAHookGoFromHealthyToMuteToMissing(t *testing.T) {
	t.Parallel()
	h := relayHome(t)
	screen := h.Console(80, 24).Press("3").See("No live session has hooks").Press("1")
	api := &chat{Home: h, agent: h.Agent("api", "api")}
	screen.See(`api .*- 1 quiet`)
	api.add(api.path(), api.tool(saysHealthy))
	screen.See(`api .*✓ 1 heal`).SeeNo("problem").Press(testrig.Enter).See(`✓ HEALTHY relay.sh \(PostToolUse\): inbox checked`).Press(testrig.Esc)
	api.add(api.path(), api.tool(saysMute))
	screen.See(`api .*✗ MUTE r`, "1 problem", "wrong store")
	screen.Press("3").See(`relay.sh +PostToolUse +✗ MUTE +api +✓✗`, "will receive nothing").Press("x").See("1 silenced")
	api.add(api.path(), api.tool(saysMute))
	screen.See("✓✗✗", "1 silenced")
	api.add(api.path(), api.tool(""))
	screen.See(`✗ MISSING .*✓✗✗✗`, `PostToolUse \(Bash\) fired`, "1 problem")
	screen.Resize(40, 10).See(`relay.sh +✗ MISSING`)
	h.Exits(1, "status", "--check")
}

func TestHooksAreFollowedIntoSubagentsAndAcrossClear(t *testing.T) {
	t.Parallel()
	h := relayHome(t)
	api, web := &chat{Home: h, agent: h.Agent("api", "api")}, &chat{Home: h, agent: h.Agent("web", "web")}
	stream := h.Watch()
	await := func(want ...verdict.Word) model.Snapshot {
		t.Helper()
		return stream.Until(fmt.Sprint(want), func(s model.Snapshot) bool {
			return slices.EqualFunc(s.Hooks, want, func(h model.Hook, w verdict.Word) bool { return h.Verdict == w })
		})
	}
	api.add(api.path(), api.tool(""))
	await("CANNOT-JUDGE", "PENDING")
	// What it has shown in one session, it owes in the other.
	web.add(web.path(), web.tool(saysHealthy))
	await("MISSING", "HEALTHY")
	web.add(strings.TrimSuffix(web.path(), ".jsonl")+"/subagents/agent-1.jsonl", web.tool(saysMute))
	if s := await("MISSING", "MUTE"); len(s.Problems) != 1 || !strings.Contains(s.Problems[0].Message, "in 2 sessions") {
		t.Errorf("the problems are %+v", s.Problems)
	}
	h.Kill(api.agent)
	web.agent.SessionID = "cleared"
	testrig.Must(t, web.agent.Register())
	await("PENDING")
	web.add(web.path(), web.tool(""))
	await("MISSING")
	h.Write(".claude/settings.json", "{}")
	await()
}

func TestTheFirstSnapshotDoesNotWaitForATranscriptAndStatusDoes(t *testing.T) {
	t.Parallel()
	h := relayHome(t)
	api := &chat{Home: h, agent: h.Agent("api", "api")}
	api.add(api.path(), stamped(`"type":"user","message":{"content":%q}`, strings.Repeat("x", 10<<20))+api.tool(saysHealthy)+`{"type":"attach`)
	stream := h.Watch()
	if first, _, _ := strings.Cut(stream.Output(), "\n"); !strings.Contains(first, `"reading":true`) || strings.Contains(first, "HEALTHY") {
		t.Errorf("the first snapshot is %s", first)
	}
	read := func(s model.Snapshot) bool { return len(s.Hooks) == 1 && s.Hooks[0].Healthy && len(s.Problems) == 0 }
	stream.Until("the end of the transcript", read)
	if s := h.Status(); !read(s) {
		t.Errorf("status has %+v", s.Hooks)
	}
}

func TestAStartIsLostOnlyIfItsWrapperIsKnownToBeDead(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	place, start := h.Place(), verdict.Run{Topic: verdict.Topic{Event: "Stop"}, At: time.Now(), Ending: verdict.Running}
	for _, r := range []verdict.Record{
		{Run: start, Name: "before a reboot", PID: os.Getpid(), BootID: "earlier", PIDDomain: place.Machine.PIDDomain},
		{Run: start, Name: "in a container", PID: 1 << 30, BootID: place.Machine.BootID, PIDDomain: "another"},
	} {
		testrig.Must(t, place.HookRuns().Append(r))
	}
	if s := h.Status(); hookNamed(s, "before a reboot").Verdict != verdict.Missing || hookNamed(s, "in a container").Verdict != verdict.Pending {
		t.Errorf("got %+v", s.Hooks)
	}
}

func TestSampleTranscripts(t *testing.T) {
	t.Parallel()
	const (
		matrix = "exec.sh DEAD, h.sh err HEALTHY, h.sh exit1 FAILED, h.sh exit1quiet FAILED, h.sh json HEALTHY, h.sh kill FAILED, h.sh out HEALTHY, " +
			"h.sh outexec HEALTHY, h.sh outmsg HEALTHY, h.sh timeout TIMEOUT, hook.sh DEAD"
		json    = "h.sh ctx HEALTHY, h.sh jsontrail HEALTHY, h.sh suppress HEALTHY"
		blocked = "h.sh exit2 BLOCKED"
		out     = "h.sh out HEALTHY"
	)
	// Each event's hooks, but for the ordinary ones that have nothing to tell.
	for name, want := range map[string]map[string]string{
		"all-silent": {},
		"matrix": {
			"SessionStart": matrix, "PreToolUse": matrix, "Stop": matrix, "SessionEnd": "exec.sh DEAD, hook.sh DEAD",
			"PostToolUse":      matrix,
			"UserPromptSubmit": strings.NewReplacer("h.sh err HEALTHY, ", "", "h.sh json HEALTHY, ", "").Replace(matrix),
		},
		"relay-hooks": {
			"SessionStart": "check-relay.sh HEALTHY, h.sh outplugin HEALTHY", "PostToolUse": "post-check.sh CANNOT-JUDGE", "Stop": "post-check.sh CANNOT-JUDGE",
		},
		// The Stop hook refused once, and then ended without the verdict it had given before.
		"exit2":                  {"SessionStart": "h.sh exit2 FAILED", "UserPromptSubmit": blocked, "PreToolUse": blocked, "PostToolUse": blocked, "Stop": "h.sh exit2 MISSING"},
		"json-output":            {"SessionStart": json, "PreToolUse": json, "PostToolUse": json, "UserPromptSubmit": "h.sh jsontrail HEALTHY"},
		"startup-then-3-resumes": {"SessionStart": "h.sh err HEALTHY, h.sh exit1 FAILED, h.sh out PENDING, h.sh vary HEALTHY"},
		"subagent":               {"SubagentStart": out, "PreToolUse": out, "PostToolUse": out, "PostToolBatch": out, "SubagentStop": out},
		"async": {
			"SessionStart":     "h.sh ctx HEALTHY, h.sh err HEALTHY, h.sh exit1 FAILED",
			"UserPromptSubmit": "(unnamed) FAILED", "PostToolUse": "(unnamed) FAILED", "Stop": "(unnamed) FAILED",
		},
	} {
		h, samples := testrig.NewHome(t), filepath.Join(testrig.Root(), "sources/claude/transcript/testdata", name)
		c, recorded := &chat{Home: h, agent: h.Agent("api", "api")}, time.Date(2026, 12, 25, 4, 0, 30, 0, time.UTC)
		c.agent.StartedAt = recorded.UnixMilli()
		testrig.Must(t, c.agent.Register())
		for _, name := range []string{"h.sh", "check-relay.sh", "post-check.sh"} {
			script(h, "hooks/"+name, "#!/bin/sh\n")
		}
		sample := func(suffix string) string { return strings.ReplaceAll(h.Read(samples+suffix), "/home/alex", h.Dir) }
		testrig.Must(t, os.Chtimes(h.Write(".claude/settings.json", sample(".settings.json")), recorded, recorded))
		path := c.path()
		if name == "subagent" {
			c.add(path, "")
			path = strings.TrimSuffix(path, ".jsonl") + "/subagents/agent-1.jsonl"
		}
		c.add(path, sample(".jsonl"))
		world := h.Place().World()
		world.Now = func() time.Time { return recorded.Add(time.Hour) }
		look := func() (map[string]string, []string) {
			s, got := core.New(world, core.Options{}).Snapshot(), map[string]string{}
			for _, hook := range s.Hooks {
				if !hook.Quiet() {
					got[hook.Event] = strings.TrimPrefix(fmt.Sprint(got[hook.Event], ", ", hook.Name, " ", hook.Verdict), ", ")
				}
			}
			return got, testrig.Codes(s)
		}
		if got, codes := look(); !maps.Equal(got, want) || slices.ContainsFunc(codes, func(c string) bool { return c != "hook-failing" && c != "hook-dead" }) {
			t.Errorf("%s: problems %v, and\n%q, want\n%q", name, codes, got, want)
		}
		// Typed as a prompt, neither a verdict nor a whole record changes anything.
		for _, typed := range []string{saysMute, "Stop hook feedback:\n[x]: " + saysMute, c.tool(saysMute)} {
			c.add(path, fmt.Sprintf(`{"type":"user","timestamp":"2026-12-25T04:00:31Z","message":{"role":"user","content":%q}}`+"\n", typed))
		}
		if got, _ := look(); !maps.Equal(got, want) {
			t.Errorf("%s, after a prompt: %q", name, got)
		}
	}
}

func TestRunsOfAConversationThatWasLeftAreDroppedButItsLast(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api := h.Agent("api", "api")
	for _, event := range []string{"Stop", "SessionEnd"} {
		runHook(h, h.As(api).Command("hook", "run", "--name", event, "false"), hookInput(api.SessionID, event))
	}
	runHook(h, h.As(api).Command("hook", "run", "--name", "codex", "false"), hookInput("another agent's", "Stop"))
	api.SessionID = "cleared"
	testrig.Must(t, api.Register())
	if s := h.Status(); len(s.Hooks) != 2 || hookNamed(s, "SessionEnd").Verdict != "FAILED" || hookNamed(s, "codex").Session != "another agent's" {
		t.Errorf("got %+v", s.Hooks)
	}
	stream := h.Watch()
	h.Config("hooks.unlisted_minutes = 0.01\n")
	stream.Until("them to age out", func(s model.Snapshot) bool { return len(s.Hooks)+len(s.Problems) == 0 })
}
