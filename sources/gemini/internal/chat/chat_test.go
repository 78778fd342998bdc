package chat

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"interlock/sources/gemini/internal/settings"
)

func FuzzTranscriptAndSettings(f *testing.F) {
	f.Add(`{"sessionId": "a"}
{"type": "user", "content": [{"text": "go"}]}
{"type": "warning", "content": "Hook(s) [a, b] failed for event BeforeTool. More"}
{"type": "gemini", "toolCalls": [{"name": "glob", "status": "error", "result": [{"functionResponse": {"response": {"error": "Tool execution blocked: no"}}}]}]}`)
	f.Add(`{/* a */ "hooks": {"BeforeTool": [{"matcher": "a|(", "hooks": [{"type": "command", "command": "x", "timeout": -1e99}, 1]}], "Stop": 2}} // b`)
	f.Fuzz(func(t *testing.T, content string) {
		var s Summary
		for line := range strings.Lines(content) {
			s.Take([]byte(line))
		}
		if len(s.Failures) > keptFailures || len(s.endedCalls) > keptEndedCalls {
			t.Errorf("got %+v", s)
		}
		for _, hook := range settings.Parse("settings.json", content, time.Time{}).Declared() {
			if hook.Line < 1 || hook.Line > strings.Count(content, "\n")+1 {
				t.Errorf("got %+v", hook)
			}
		}
	})
}

func TestTheReasonOfAHookThatKeepsATurnGoingIsNoTypedPrompt(t *testing.T) {
	var s Summary
	for i, line := range []string{
		`"sessionId": "a"`, `"type": "user", "content": [{"text": "hello"}]`, `"type": "gemini", "content": "ok"`,
		`"type": "warning", "content": "Agent execution blocked: go on"`, `"type": "user", "content": [{"text": "go on"}]`, `"type": "gemini", "content": "ok"`,
	} {
		s.Take(fmt.Appendf(nil, `{"timestamp": "2026-01-01T00:00:%02dZ", %s}`, i, line))
	}
	if got := s.Progress; got.TypedAt.Second() != 1 || got.Conduct.StopBlocks != 1 || got.Conduct.Replies[1].Second() != 2 {
		t.Errorf("got %+v", got)
	}
}
