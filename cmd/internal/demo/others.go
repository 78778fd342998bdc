package demo

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"interlock/cmd/internal/standin"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/sources/procs"
)

// startCodex puts a thread of Codex on the stage, which macOS could not show.
func (s *stage) startCodex(name string) {
	if runtime.GOOS != "linux" {
		return
	}
	s.trustCodexsHooks()
	var err error
	s.codex, err = standin.StartCodex(s.home, name, filepath.Join(s.home, "src", name))
	s.check(err)
	for _, row := range s.script.Sessions() {
		if row.Name == name { // This is what the guard's first run leaves.
			owner := s.ownerOf(s.codex).InThread(&consent.Registration{Thread: true, SessionID: s.codex.ID, StartedAt: row.StartedAt.UnixMilli()})
			s.check(s.script.GuardMemory().Update(owner, func(*guard.Memory) {}))
		}
	}
}

// trustCodexsHooks writes what Codex does when the person trusts the guard's two hooks.
func (s *stage) trustCodexsHooks() {
	path := filepath.Join(s.home, ".codex/hooks.json")
	content, err := os.ReadFile(path)
	var file struct {
		Hooks map[string][]struct{ Hooks []map[string]json.RawMessage }
	}
	s.check(errors.Join(err, json.Unmarshal(content, &file)))
	var config string
	for event, key := range map[string]string{"PreToolUse": "pre_tool_use", "UserPromptSubmit": "user_prompt_submit"} {
		for _, group := range file.Hooks[event] {
			var hook strings.Builder
			encoder := json.NewEncoder(&hook)
			encoder.SetEscapeHTML(false)
			group.Hooks[0]["async"] = []byte("false")
			s.check(encoder.Encode(group.Hooks))
			digest := sha256.Sum256(fmt.Appendf(nil, `{"event_name":%q,"hooks":%s}`, key, strings.TrimSpace(hook.String())))
			config += fmt.Sprintf("hooks.state.%q.trusted_hash = \"sha256:%x\"\n", path+":"+key+":0:0", digest)
		}
	}
	s.write(".codex/config.toml", config)
}

func (s *stage) ownerOf(other *standin.Other) guard.Owner {
	machine := s.script.Machine
	return guard.Owner{Process: guard.ProcessOf(procs.System{}.Process(other.PID)), BootID: machine.BootID, PIDDomain: machine.PIDDomain}
}

// codexTurn begins or ends a turn.
func (s *stage) codexTurn(begins bool) {
	s.calls++
	switch {
	case s.codex == nil:
	case begins:
		s.check(s.codex.Record(
			fmt.Sprintf(`"type": "event_msg", "payload": {"type": "task_started", "turn_id": "%d", "turn_attribution": {"turn_trigger": "user"}}`, s.calls),
			`"type": "turn_context", "payload": {"approval_policy": "on-request", "model": "gpt-6.1"}`,
			`"type": "event_msg", "payload": {"type": "user_message"}`,
			`"type": "response_item", "payload": {"type": "function_call", "name": "exec_command", "call_id": "c", "arguments": "{\"cmd\": \"psql -f add-indexes.sql\"}"}`))
	default:
		s.check(s.codex.Record(
			`"type": "response_item", "payload": {"type": "function_call_output", "call_id": "c", "output": "Process exited with code 0"}`,
			`"type": "event_msg", "payload": {"type": "task_complete"}`))
	}
}

// startGemini puts a session of Gemini CLI on the stage, with what the guard's first run leaves.
func (s *stage) startGemini(project string) {
	dir := filepath.Join(s.home, "src", project)
	session, err := standin.StartGemini(s.home, dir)
	s.check(err)
	if err != nil {
		return
	}
	s.gemini = session
	s.check(s.script.Tie("gemini", &consent.Registration{PID: session.PID}, guard.Call{Conversation: session.ID, Transcript: session.Transcript, Dir: dir}, true))
	s.check(s.script.GuardMemory().Update(s.ownerOf(session), func(*guard.Memory) {}))
	s.geminiTurn(true)
}

func (s *stage) geminiTurn(begins bool) {
	if begins {
		s.calls++
		s.open["gemini"] = fmt.Sprint("t", s.calls)
	}
	call := func(status string) string {
		return fmt.Sprintf(`"type": "gemini", "toolCalls": [{"id": %q, "name": "read_file", "args": {"file_path": "index.html"}, "status": %q, "timestamp": %q}]`,
			s.open["gemini"], status, time.Now().UTC().Format(time.RFC3339Nano))
	}
	switch {
	case s.gemini == nil:
	case begins:
		s.check(s.gemini.Record(`"type": "user", "content": [{"text": "go on"}]`, call("scheduled")))
	default:
		s.check(s.gemini.Record(call("success"), `"type": "gemini", "content": "done", "model": "gemini-2.5-pro"`))
	}
}

// startAtDialog starts Claude Code in a folder that it does not trust, until answerDialog.
func (s *stage) startAtDialog(project string) {
	var err error
	s.atDialog, err = standin.StartAtDialog(s.home, filepath.Join(s.home, "src", project))
	s.check(err)
}

func (s *stage) answerDialog() {
	if s.atDialog != nil {
		s.atDialog.Kill()
	}
}
