package model

import (
	"testing"
	"time"

	"interlock/model/activity"
)

func TestAnAlertIsNewOnceOnEachHostAndATurnOnlyIfItEndedSinceTheOpening(t *testing.T) {
	opened := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	waits := []Session{{ID: "a", Needs: NeedApproval}}
	finished := func(after time.Duration) []Session {
		return []Session{{ID: "a", Unseen: true, Turn: activity.Turn{EndedAt: opened.Add(after)}}}
	}
	on := func(here, far []Session) *Snapshot {
		return &Snapshot{AlertOn: AlertOn{Waiting: true, Done: true}, Sessions: here, Hosts: []Host{{Name: "slow"}, {Name: "far", Last: &Snapshot{Sessions: far}}}}
	}
	for i, c := range []struct {
		before, after *Snapshot
		want          string
	}{
		{on(nil, nil), on(waits, nil), " waiting:a"},
		{on(waits, nil), on(waits, nil), ""},
		{on(waits, nil), on(waits, waits), "far waiting:a"},
		{on(nil, nil), on(finished(-time.Hour), nil), ""},
		{on(nil, nil), on(finished(time.Second), nil), " done:a"},
	} {
		got := ""
		for _, p := range c.after.NewAlerts(c.before, opened) {
			got += p.Host + " " + p.ID
		}
		if got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}
