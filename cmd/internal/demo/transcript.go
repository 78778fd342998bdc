package demo

// This file writes the transcripts of the stand-ins for Claude Code.

import (
	"fmt"
	"path/filepath"

	"interlock/cmd/internal/standin"
	"interlock/model/guard"
)

// record adds one line to an agent's transcript for each list of members.
func (s *stage) record(name string, members ...string) {
	s.with(name, func(a *standin.Agent) {
		s.check(standin.Record(filepath.Join(s.home, ".claude/projects/demo", a.SessionID+".jsonl"), members...))
	})
}

// prompt begins a turn in a permission mode, which the model answers.
func (s *stage) prompt(name, mode, model string) {
	s.status(name, "busy")
	s.record(name,
		fmt.Sprintf(`"type": "user", "permissionMode": %q, "origin": {"kind": "human"}, "message": {"content": "go on"}`, mode),
		fmt.Sprintf(`"type": "assistant", "message": {"model": %q, "content": [{"type": "text", "text": "I will."}]}`, model))
}

// The records with which a turn ends.
const (
	finished    = `"type": "assistant", "message": {"stop_reason": "end_turn", "content": [{"type": "text", "text": "It is done."}]}`
	interrupted = `"type": "user", "message": {"content": "[Request interrupted by user]"}`
	overloaded  = `"type": "assistant", "isApiErrorMessage": true, "message": {"model": "<synthetic>", "content": "API Error: 529 Overloaded"}`
)

// The records of a push from another session, and of a compaction.
const (
	pushed    = `"type": "user", "origin": {"kind": "peer", "name": "web-12"}, "message": {"content": "run the tests"}`
	compacted = `"type": "system", "subtype": "compact_boundary"`
)

// endTurn leaves the agent with that status in its registry.
func (s *stage) endTurn(name, how, status string) {
	s.record(name, how)
	s.status(name, status)
}

// begin starts a call of Bash.
func (s *stage) begin(name, command string) { s.beginTool(name, "Bash", "command", command) }

func (s *stage) beginTool(name, tool, key, value string) {
	if s.isHalted(name) {
		return
	}
	s.calls++
	s.open[name] = fmt.Sprint("t", s.calls)
	s.record(name, fmt.Sprintf(calls, s.open[name], tool, key, value))
}

const calls = `"type": "assistant", "message": {"content": [{"type": "tool_use", "id": %q, "name": %q, "input": {%q: %q}}]}`

// delegate starts a subagent, which starts a command.
func (s *stage) delegate(name, command string) {
	s.beginTool(name, "Agent", "subagent_type", "builder")
	s.with(name, func(a *standin.Agent) {
		path := filepath.Join(s.home, ".claude/projects/demo", a.SessionID, "subagents/agent-1.jsonl")
		s.check(standin.Record(path, `"isSidechain": true, `+fmt.Sprintf(calls, "sub", "Bash", "command", command)))
	})
}

// The members of a result for each outcome of a call.
const (
	succeeds         = `"message": {"content": [{"type": "tool_result", "tool_use_id": %q}]}`
	fails            = `"message": {"content": [{"type": "tool_result", "tool_use_id": %q, "is_error": true}]}`
	isRefusedByGuard = `"message": {"content": [{"type": "tool_result", "tool_use_id": %q, "is_error": true, ` +
		`"content": "PreToolUse:Bash hook error: ` + guard.RefusalText + `"}]}, "permissionDecision": {"decision": "reject", "source": "hook"}`
	isDenied = fails + `, "permissionDecision": {"decision": "reject", "source": "config"}`
)

// end ends an agent's latest call.
func (s *stage) end(name, outcome string) {
	s.record(name, `"type": "user", `+fmt.Sprintf(outcome, s.open[name]))
}

func (s *stage) run(name, command, outcome string) {
	s.begin(name, command)
	s.end(name, outcome)
}

func (s *stage) edit(name, path string) {
	s.beginTool(name, "Edit", "file_path", path)
	s.end(name, succeeds)
}

// tool writes a call of Bash and its result, with the run of a hook after it.
func (s *stage) tool(name, hook, stdout string, exit int) {
	s.run(name, "make test", succeeds)
	s.hookRun(name, hook, stdout, exit)
}

// ask has an agent wait for the approval of a command, until approve.
func (s *stage) ask(name, command string) {
	if !s.isHalted(name) {
		s.begin(name, command)
		s.status(name, "waiting")
	}
}

func (s *stage) approve(name, hook, stdout string) {
	s.status(name, "busy")
	s.end(name, succeeds)
	s.hookRun(name, hook, stdout, 0)
}

func (s *stage) hookRun(name, hook, stdout string, exit int) {
	kind := "hook_success"
	if exit != 0 {
		kind = "hook_non_blocking_error"
	}
	s.record(name, fmt.Sprintf(`"type": "attachment", "attachment": {"type": %q, "hookName": "PostToolUse:Bash", "hookEvent": "PostToolUse", `+
		`"toolUseID": %q, "command": "~/hooks/%s", "stdout": %q, "exitCode": %d, "durationMs": %d}`, kind, s.open[name], hook, stdout, exit, 20+s.calls%40))
}
