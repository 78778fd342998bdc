package demo

// This file writes the transcripts of the stand-ins for Claude Code.

import (
	"fmt"
	"path/filepath"

	"interlock/cmd/internal/standin"
)

// record adds one line to an agent's transcript for each list of members.
func (s *stage) record(name string, members ...string) {
	s.with(name, func(a *standin.Agent) {
		s.check(standin.Record(filepath.Join(s.home, ".claude/projects/demo", a.SessionID+".jsonl"), members...))
	})
}

// prompt begins a turn in a permission mode, which the model answers.
func (s *stage) prompt(name, mode, model string) {
	s.record(name,
		fmt.Sprintf(`"type": "user", "permissionMode": %q, "origin": {"kind": "human"}, "message": {"content": "go on"}`, mode),
		fmt.Sprintf(`"type": "assistant", "message": {"model": %q, "content": [{"type": "text", "text": "I will."}]}`, model))
}

func (s *stage) failRequest(name string) {
	s.record(name, `"type": "assistant", "isApiErrorMessage": true, "message": {"model": "<synthetic>", "content": "API Error: 529 Overloaded"}`)
}

// tool writes a call of Bash and its result, with the run of a hook after it unless that is empty.
func (s *stage) tool(name, hook, stdout string, exit int) {
	id, call := s.newCall("make test")
	s.record(name, append([]string{call}, s.result(id, hook, stdout, exit)...)...)
}

// ask has an agent wait for the approval of a command, until approve.
func (s *stage) ask(name, command string) {
	id, call := s.newCall(command)
	s.asked = id
	s.record(name, call)
	s.status(name, "waiting")
}

func (s *stage) approve(name, hook, stdout string) {
	s.status(name, "busy")
	s.record(name, s.result(s.asked, hook, stdout, 0)...)
}

func (s *stage) newCall(command string) (id, members string) {
	s.calls++
	id = fmt.Sprint("t", s.calls)
	return id, fmt.Sprintf(`"type": "assistant", "message": {"content": [{"type": "tool_use", "id": %q, "name": "Bash", "input": {"command": %q}}]}`, id, command)
}

func (s *stage) result(id, hook, stdout string, exit int) (lines []string) {
	lines = append(lines, fmt.Sprintf(`"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": %q}]}`, id))
	if hook == "" {
		return lines
	}
	kind := "hook_success"
	if exit != 0 {
		kind = "hook_non_blocking_error"
	}
	return append(lines, fmt.Sprintf(`"type": "attachment", "attachment": {"type": %q, "hookName": "PostToolUse:Bash", "hookEvent": "PostToolUse", `+
		`"toolUseID": %q, "command": "~/hooks/%s", "stdout": %q, "exitCode": %d, "durationMs": %d}`, kind, id, hook, stdout, exit, 20+s.calls%40))
}
