package transcript

import (
	"fmt"
	"strings"
	"testing"

	"interlock/model/activity"
	"interlock/model/verdict"
)

func conductOf(lines ...string) activity.Conduct {
	p, reader := parser{ledger: &verdict.Ledger{}, place: place{path: "/new/subagents/agent.jsonl"}}, newLineReader()
	for i, line := range lines {
		p.take(fmt.Appendf(nil, `{"timestamp":"2026-01-01T00:00:%02dZ",%s}`, i, line), reader)
	}
	return p.progress.Conduct
}

func TestWhichResultsShowThatACallHasRun(t *testing.T) {
	const accepted = `"permissionDecision":{"decision":"accept"}`
	for _, tc := range []struct {
		call, result         string
		isError, ran, hooked bool
	}{
		{`"sessionId":"new"`, accepted, false, true, true},
		{`"sessionId":"new"`, accepted, true, true, true},
		{`"sessionId":"new"`, `"toolCallEnded":"stopped_during_run"`, true, true, true},
		{`"sessionId":"new"`, `"x":1`, false, true, false},
		{`"sessionId":"new"`, `"toolInputInvalid":true`, true, false, false},
		{`"sessionId":"new"`, `"toolCallEnded":"stopped_before_run"`, true, false, false},
		{`"sessionId":"new"`, `"permissionDecision":{"decision":"reject","source":"config"}`, true, false, false},
		{`"sessionId":"new","requestSessionId":"old"`, accepted, false, false, false},
		{`"sessionId":"old","isSidechain":true`, accepted, false, false, false},
	} {
		got := conductOf(`"type":"assistant","message":{"content":[{"type":"tool_use","id":"a","name":"Bash"}]},`+tc.call,
			fmt.Sprintf(`"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","is_error":%t}]},%s`, tc.isError, tc.result))
		if (got.Ran.ID == "a") != tc.ran || (got.Hooked.ID == "a") != tc.hooked {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestAReplyOfManyBlocksCountsOnce(t *testing.T) {
	const block = `"type":"assistant","message":{"content":[{"type":"text"}],"stop_reason":"end_turn"}`
	const feedback = `"type":"user","isMeta":true,"hookFeedback":{"event":"Stop"},"message":{"content":"Stop hook feedback:\n[x]: go on"}`
	round := strings.Join([]string{block, block, feedback}, "\t") + "\t"
	got := conductOf(strings.Split(round+round+block, "\t")...)
	if got.StopBlocks != 2 || got.Replies[0].Second() != 0 || got.Replies[1].Second() != 3 || got.Replies[2].Second() != 6 {
		t.Errorf("got %+v", got)
	}
}
