package cli

import (
	"strings"
	"testing"

	"interlock/model"
	"interlock/model/guard"
)

func TestStatusSaysWhatASessionNeedsButNeverItsCommand(t *testing.T) {
	for want, session := range map[string]model.Session{
		"waiting":           {Status: "waiting"},
		"asks Bash":         {Status: "waiting", Tool: "Bash", Command: "secret"},
		"API error":         {Status: "idle", APIError: true},
		"asks Bash, halted": {Status: "waiting", Tool: "Bash", Halt: guard.Halted},
	} {
		session.Lives = true
		var out strings.Builder
		printStatus(&out, model.Snapshot{Sessions: []model.Session{session}})
		if got := out.String(); !strings.Contains(got, "  "+want+"  ") || strings.Contains(got, "secret") {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}
