package cli

import (
	"strings"
	"testing"

	"interlock/model"
	"interlock/model/consent"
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

func TestStatusUsesTheConsolesWords(t *testing.T) {
	unknown := &guard.Routes{{Route: guard.Peers, State: guard.Unknown}}
	for _, c := range []struct {
		session     model.Session
		totals, row string
	}{
		{model.Session{Status: "idle", APIError: true}, "1 needs you", "API error"},
		{model.Session{Halt: guard.Pending, Guard: guard.Off}, "1 not halted", "not halted"},
		{model.Session{Halt: guard.Pending, Guard: guard.On, Frozen: 1}, "1 frozen", "frozen"},
		{model.Session{Status: "idle", Mode: "auto", SkipsApprovals: true, Armed: true}, "1 risky", "idle, rarely asks"},
		{model.Session{Inbound: unknown}, "1 with pushes unknown", "unknown"},
		{model.Session{Stale: true, Owner: consent.Dead}, "1 stale", "alive"},
	} {
		c.session.Lives = true
		var out strings.Builder
		printStatus(&out, model.Snapshot{Sessions: []model.Session{c.session}})
		if totals, table, _ := strings.Cut(out.String(), "\n"); !strings.Contains(totals, c.totals) || !strings.Contains(table, "  "+c.row+"  ") {
			t.Errorf("want %q and %q in\n%s", c.totals, c.row, out.String())
		}
	}
}
