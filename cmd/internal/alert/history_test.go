package alert

import (
	"testing"
	"time"

	"interlock/model"
	"interlock/statefiles/alerted"
)

func sessionIn(status string, since time.Time) *model.Snapshot {
	return &model.Snapshot{Sessions: []model.Session{{ID: "api", Name: "api", Lives: true, Status: status, StatusSince: since}}}
}

func TestEachWaitAlertsOnceAmongTwoProcesses(t *testing.T) {
	first, second, unknown := time.Now(), time.Now().Add(time.Second), time.Time{}
	type look struct {
		process int
		sees    *model.Snapshot
	}
	waits, busy := func(since time.Time) *model.Snapshot { return sessionIn("waiting", since) }, sessionIn("busy", unknown)
	failed := sessionIn("idle", second)
	failed.Sessions[0].APIError = true
	for name, tc := range map[string]struct {
		looks []look
		want  int
	}{
		"both see it":                   {[]look{{0, waits(first)}, {1, waits(first)}, {0, waits(first)}}, 1},
		"one sees it after its end":     {[]look{{0, waits(first)}, {0, busy}, {1, waits(first)}}, 1},
		"two waits with no gap":         {[]look{{0, waits(first)}, {1, waits(second)}, {0, waits(second)}}, 2},
		"a wait and an API error":       {[]look{{0, waits(first)}, {0, failed}, {1, failed}}, 2},
		"its state is briefly unknown":  {[]look{{0, waits(first)}, {0, sessionIn("", unknown)}, {0, waits(first)}}, 1},
		"its start is found late":       {[]look{{0, waits(unknown)}, {0, waits(first)}, {1, waits(first)}}, 1},
		"two waits of unknown start":    {[]look{{0, waits(unknown)}, {0, busy}, {0, waits(unknown)}}, 2},
		"one ended while nobody looked": {[]look{{0, waits(unknown)}, {1, busy}, {1, waits(unknown)}}, 2},
	} {
		store, got := alerted.Store{StateDir: t.TempDir()}, 0
		processes := []*history{newHistory(store, ""), newHistory(store, "")}
		for _, look := range tc.looks {
			processes[look.process].review(model.AlertOn{Waiting: true}, look.sees, func(model.Problem) bool { got++; return true })
		}
		if got != tc.want {
			t.Errorf("%s: %d alerts, want %d", name, got, tc.want)
		}
	}
}

func TestTheKeysOfOldWaitsAreRemoved(t *testing.T) {
	store := alerted.Store{StateDir: t.TempDir()}
	h := newHistory(store, "far")
	for _, age := range []time.Duration{3 * keepWaits, 2 * keepWaits, time.Hour, 0} {
		h.review(model.AlertOn{Waiting: true}, sessionIn("waiting", time.Now().Add(-age)), func(model.Problem) bool { return true })
	}
	if keys := store.Keys(); len(keys) != 2 {
		t.Errorf("kept %q, want those of the last two", keys)
	}
}
