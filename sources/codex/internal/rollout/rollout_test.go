package rollout

import (
	"strings"
	"testing"
	"time"

	"interlock/sources/codex/internal/settings"
)

func FuzzTranscriptAndHooks(f *testing.F) {
	f.Add(`{"type": "session_meta", "payload": {"cwd": "/a"}}
{"type": "event_msg", "payload": {"type": "task_started", "turn_id": "1", "turn_attribution": {"turn_trigger": "queue"}}}
{"type": "response_item", "payload": {"type": "function_call", "name": "exec_command", "call_id": "c"}}
{"type": "response_item", "payload": {"type": "function_call_output", "call_id": "c", "output": "Command blocked by PreToolUse hook: no"}}`)
	f.Add(`{"hooks": {"PreToolUse": [{"matcher": "a|(", "hooks": [{"type": "command", "command": "x", "timeout": 1e99}, 1]}], "Stop": 2}, "stop": [[]]}`)
	f.Fuzz(func(t *testing.T, content string) {
		var s Summary
		for line := range strings.Lines(content) {
			s.Take([]byte(line))
		}
		if len(s.Background) > keptBackground || (s.Busy && s.Failed) {
			t.Errorf("got %+v", s)
		}
		for _, hook := range settings.ParseHooks("hooks.json", content, time.Time{}).Declared() {
			if hook.Line < 1 || hook.Line > strings.Count(content, "\n")+1 {
				t.Errorf("got %+v", hook)
			}
		}
	})
}
