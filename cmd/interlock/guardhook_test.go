package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/cmd/internal/standin"
	"interlock/cmd/testrig"
	"interlock/model"
	"interlock/model/core"
	"interlock/model/guard"
	"interlock/sources/procs"
)

// hooked is a stand-in agent whose guard hooks a test runs itself, for the inputs
// and faults that the real agent cannot be made to produce.
type hooked struct {
	*chat
	calls int
}

const (
	typedRecord  = `{"type":"user","promptId":"turn","origin":{"kind":"human"},"message":{"content":"hello"}}` + "\n"
	pushedRecord = `{"type":"attachment","attachment":{"type":"queued_command","prompt":"x","origin":{"kind":"peer"}}}` + "\n"
)

func newHooked(h *testrig.Home, agent *standin.Agent) *hooked {
	h.Run("guard", "install")
	c := &hooked{chat: &chat{Home: h, agent: agent}}
	c.add(c.path(), typedRecord)
	return c
}

func (c *hooked) owner() guard.Owner {
	return guard.Owner{Process: guard.Process{PID: c.agent.PID}, PIDDomain: procs.Identify().PIDDomain}
}

// input is that of a new tool call, and record the transcript's line for it.
func (c *hooked) input() string {
	c.calls++
	return fmt.Sprintf(`{"transcript_path":%q,"prompt_id":"turn","tool_name":"Bash","tool_input":{"command":"ls"},"tool_use_id":"call%d"}`, c.Path(c.path()), c.calls)
}

func (c *hooked) record() string {
	return fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"call%d","name":"Bash"}]}}`+"\n", c.calls)
}

// start runs the command that the settings hold for an event.
func (c *hooked) start(event, input string) *testrig.Process {
	var settings struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	testrig.Must(c.T, json.Unmarshal([]byte(c.Read(".claude/settings.json")), &settings))
	cmd := c.As(c.agent).Program("sh", "-c", settings.Hooks[event][0].Hooks[0].Command)
	cmd.Stdin = strings.NewReader(input)
	return c.Background(cmd)
}

// call starts the guard on a tool call that the transcript records.
func (c *hooked) call() *testrig.Process {
	input := c.input()
	c.add(c.path(), c.record())
	return c.start("PreToolUse", input)
}

// want requires a decision: "deny", "ask", or "" for none.
func (c *hooked) want(decision string, p *testrig.Process) string {
	c.T.Helper()
	var answer struct {
		HookSpecificOutput struct{ PermissionDecision string }
	}
	status := p.Wait()
	if _ = json.Unmarshal([]byte(p.Output()), &answer); status != 0 || answer.HookSpecificOutput.PermissionDecision != decision {
		c.T.Fatalf("got exit status %d and %q, want the decision %q", status, p.Output(), decision)
	}
	return p.Output()
}

func (c *hooked) typePrompt() string {
	c.T.Helper()
	p := c.start("UserPromptSubmit", fmt.Sprintf(`{"transcript_path":%q,"prompt_id":"turn","prompt":"hello"}`, c.Path(c.path())))
	if p.Wait() != 0 || strings.Contains(p.Output(), `"block"`) {
		c.T.Fatalf("a typed prompt was blocked: %s", p.Output())
	}
	return p.Output()
}

func (c *hooked) awaitHeld(calls int) {
	c.T.Helper()
	testrig.Until(c.T, "the guard to hold the calls", func() bool {
		m := c.Place().GuardMemory().Read(c.owner())
		return m != nil && len(m.Waiting) == calls
	})
}

func TestBadInputRunsNoToolUnaskedAndBlocksNoPrompt(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := newHooked(h, h.Agent("web", "src/web"))
	inputs := []string{"", "null", "[1]", `{"transcript_path": 7}`, "\x00\xff", `{"a":` + strings.Repeat("[", 1<<22), strings.Repeat("x", 1<<25)}
	for _, input := range inputs {
		wantText(t, c.want("ask", c.start("PreToolUse", input)), "the hook's input", "interlock arm")
		if p := c.start("UserPromptSubmit", input); p.Wait() != 0 || p.Output() != "" {
			t.Errorf("the prompt hook said %q", p.Output())
		}
	}
	h.Run("halt", "web")
	var held []*testrig.Process
	for _, input := range inputs {
		held = append(held, c.start("PreToolUse", input))
	}
	c.awaitHeld(len(held))
	h.Run("arm", "web")
	h.Run("resume", "web")
	for _, p := range held {
		c.want("", p)
	}
}

func TestAHugeToolInputIsJudgedLikeAnyOther(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := newHooked(h, h.Agent("web", "src/web"))
	for _, tc := range [][2]string{{"", ""}, {pushedRecord, "deny"}} {
		input := strings.Replace(c.input(), "ls", strings.Repeat(`\"tool_use_id\":1`, 1<<20), 1)
		c.add(c.path(), tc[0]+c.record())
		c.want(tc[1], c.start("PreToolUse", input))
	}
}

func TestTheGuardWaitsForTheTranscriptOnlyAfterAPrompt(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := newHooked(h, h.Agent("web", "src/web"))
	c.want("", c.call())
	c.want("", c.start("PreToolUse", c.input())) // A wait for this call's record would end in a question.

	c.typePrompt()
	late := c.start("PreToolUse", c.input())
	testrig.Until(t, "the guard to wait", func() bool { return c.Place().GuardMemory().Read(c.owner()).Awaited != "" })
	c.add(c.path(), pushedRecord+c.record())
	c.want("deny", late)

	testrig.Must(t, os.Remove(c.Path(c.path())))
	wantText(t, c.want("ask", c.start("PreToolUse", c.input())), "cannot be read: no such file")
}

func TestUnarmedAllowCountsOnlyInAValidConfigAndWithoutADisarm(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := newHooked(h, h.Agent("web", "src/web"))
	c.add(c.path(), pushedRecord)
	h.Config(`guard.unarmed = "allow"`)
	c.want("", c.call())
	wantText(t, h.Run("status"), "peers open", "`interlock disarm` closes that")
	h.Config("guard.unarmed = \"allow\"\nbell = tru")
	wantText(t, c.want("deny", c.call()), "config.toml")
	c.typePrompt()
	h.Config(`guard.unarmed = "yes"`)
	wantText(t, c.want("deny", c.call()), "guard.unarmed")
	h.Config(`guard.unarmed = "allow"`)
	h.Run("disarm", "web")
	c.want("deny", c.call())
}

func TestACorruptHaltHoldsAndAnotherProcesssDoesNot(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := newHooked(h, h.Agent("web", "src/web"))
	path := h.Place().Halts().Path(c.owner())
	for _, content := range []string{"", "{", `{"version": 9}`} {
		h.Write(path, content)
		wantText(t, c.typePrompt(), "cannot be read", fmt.Sprint("interlock resume ", c.agent.PID))
		held := c.call()
		c.awaitHeld(1)
		if s := h.Status(); !slices.Equal(testrig.Codes(s), []string{model.UnreadableHalt.Code}) || s.Sessions[0].Halt != guard.Halted {
			t.Errorf("got %+v", s)
		}
		h.Run("resume", fmt.Sprint(c.agent.PID))
		c.want("", held)
	}
	h.Write(path, `{"version": 1, "content": {"name": "earlier", "owner": {"start": "1"}}}`)
	c.want("", c.call())
	wantText(t, h.Run("reap"), "removed the halt of earlier")
}

func TestAHeldCallIsRefusedBeforeItsTimeOut(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := newHooked(h, h.Agent("web", "src/web"))
	h.Write(".claude/settings.json", strings.Replace(h.Read(".claude/settings.json"), "604800", "1", 1))
	h.Run("halt", "web")
	wantText(t, c.want("deny", c.call()), "could wait no longer", "interlock resume")
	wantText(t, h.Run("log"), "halt-timed-out")
}

func TestAFullDiskLetsNoPushOrHaltedCallThrough(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	disk, _ := smallDisk(h)
	known, unknown := newHooked(h, h.Agent("known", "src/a")), newHooked(h, h.Agent("unknown", "src/b"))
	known.want("", known.call())
	if os.WriteFile(disk+"/filler", make([]byte, 1<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	wantText(t, unknown.typePrompt(), "no space left", "interlock doctor")
	for _, c := range []*hooked{known, unknown} {
		c.typePrompt()
		c.want("", c.call())
		c.typePrompt()
		late := c.start("PreToolUse", c.input())
		c.add(c.path(), pushedRecord+c.record())
		c.want("deny", late)
		c.add(c.path(), typedRecord)
	}
	h.Write(".claude/settings.json", strings.Replace(h.Read(".claude/settings.json"), "604800", "1", 1))
	h.Run("halt", "--all")
	for _, c := range []*hooked{known, unknown} {
		wantText(t, c.want("deny", c.call()), "could wait no longer")
	}
}

func TestAGuardInManagedSettingsHoldsACallForAsLongAsThoseSay(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := newHooked(h, h.Agent("web", "src/web"))
	declared := h.Read(".claude/settings.json")
	h.Write("managed-settings.d/guard.json", strings.Replace(declared, "604800", "1", 1))
	h.Run("halt", "web")
	wantText(t, c.want("deny", c.call()), "could wait no longer")

	testrig.Must(t, os.Remove(h.Path(".claude/settings.json")))
	h.Write("managed-settings.d/guard.json", declared)
	var hold core.Hold
	_, err := h.As(c.agent).Place().Open(noOptions).Guard(core.GuardCall{
		Agent: "claude", Hook: guard.AtTool, Call: guard.Call{Fault: "no input"}, WorkingDir: func() string { return h.Dir },
		Wait: func(held core.Hold) {
			hold = held
			h.Run("resume", "web")
		},
	})
	if left := time.Until(hold.Deadline); err != nil || left.Round(time.Hour) != 7*24*time.Hour {
		t.Errorf("a call may wait for %v (%v)", left, err)
	}
}

func TestATurnThatTheTranscriptLacksIsAskedAboutAndLogged(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	c := newHooked(h, h.Agent("web", "src/web"))
	c.want("", c.call())
	input := strings.Replace(c.input(), `"turn"`, `"lost"`, 1)
	c.add(c.path(), c.record())
	c.want("ask", c.start("PreToolUse", input))
	wantText(t, h.Run("log", "--json"), `"action":"ask"`, `"name":"web","by":"guard"`, `"code":"origin-unknown"`)
}
