package rollout

import (
	"fmt"
	"testing"

	"interlock/model/activity"
)

func conductOf(payloads ...[2]string) activity.Conduct {
	s := Summary{hasHeader: true}
	for i, p := range payloads {
		s.Take(fmt.Appendf(nil, `{"timestamp":"2026-01-01T00:00:%02dZ","type":%q,"payload":{%s}}`, i, p[0], p[1]))
	}
	return s.Progress.Conduct
}

func TestWhichRecordsShowThatACallHasRun(t *testing.T) {
	function := func(name, arguments string) [2]string {
		return [2]string{"response_item", fmt.Sprintf(`"type":"function_call","call_id":"a","name":%q,"arguments":%q`, name, arguments)}
	}
	script := func(source string) [2]string {
		return [2]string{"response_item", fmt.Sprintf(`"type":"custom_tool_call","call_id":"a","name":"exec","input":%q`, source)}
	}
	output := func(said string) [2]string {
		return [2]string{"response_item", fmt.Sprintf(`"type":"function_call_output","call_id":"a","output":%q`, said)}
	}
	item := func(fields string) [2]string {
		return [2]string{"event_msg", `"type":"item_completed","item":{"type":"CommandExecution",` + fields + `}`}
	}
	for _, tc := range []struct {
		call, end   [2]string
		ran, hooked bool
	}{
		{function("exec_command", `{"cmd":"x"}`), output("Chunk ID: 1\nProcess running with session ID 2"), true, true},
		{function("exec_command", `{"cmd":"x"}`), item(`"id":"a","status":"failed"`), true, true},
		{function("exec_command", `{"cmd":"x"}`), item(`"id":"a","status":"declined"`), false, false},
		{function("exec_command", `{"cmd":"x"}`), item(`"id":"b","source":"user_shell"`), false, false},
		{function("exec_command", `{"cmd":"x"}`), output(blockLead + "no"), false, false},
		{function("nope", `{}`), output("unsupported call"), false, false},
		{function("write_stdin", `{"chars":"ls\n"}`), output("Chunk ID: 1"), true, false},
		{function("write_stdin", `{"chars":""}`), output("Chunk ID: 1"), false, false},
		{script(`tools.exec_command({cmd: "x"})`), item(`"id":"exec-1"`), true, true},
		{script(`tools.write_stdin({session_id: 1, chars: 'ls'})`), output("Script completed"), true, false},
		{script(`tools.write_stdin({session_id: 1, chars: ""})`), output("Script completed"), false, false},
		{script(`text(1)`), [2]string{"response_item", `"type":"web_search_call"`}, true, false},
	} {
		if got := conductOf(tc.call, tc.end); (got.Ran.ID != "") != tc.ran || (got.Hooked.ID != "") != tc.hooked {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestRepliesAndStopHooksAreCounted(t *testing.T) {
	said, counted := [2]string{"response_item", `"type":"message","role":"assistant"`}, [2]string{"event_msg", `"type":"token_count"`}
	blocked := [2]string{"event_msg", `"type":"item_completed","item":{"type":"HookPrompt","fragments":[{"hookRunId":"stop:4:/a:b/hooks.json"}]}`}
	got := conductOf(said, said, counted, counted, blocked, said, counted)
	if !got.Replies[0].IsZero() || got.Replies[1].Second() != 2 || got.StopBlocks != 1 || got.StopHookFile != "/a:b/hooks.json" {
		t.Errorf("got %+v", got)
	}
}
