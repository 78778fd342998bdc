package alert

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"interlock/model"
	"interlock/statefiles/alerted"
)

// history decides which of one host's alerts are new, among all the processes that
// share a store.
//
// A problem's key is forgotten when the problem ends, so that it is new if it returns.
// So is that of a wait whose start is unknown. A wait with a known start never returns,
// and its key outlives it: a process that sees the wait late then cannot alert again.
type history struct {
	store alerted.Store
	// scope begins the host's keys.
	scope string
	// standing has the keys of the last snapshot, and is nil before the first.
	standing map[string]bool
	// dated says for each wait in the last snapshot, by its ID, whether its start was known.
	dated map[string]bool
}

// keepWaits is how long after its start the key of a wait that has ended is kept.
const keepWaits = 24 * time.Hour

func newHistory(store alerted.Store, host string) *history {
	return &history{store: store, scope: model.Digest(host) + "-"}
}

// review calls give for each alert in s that nobody has given, until give returns false.
func (h *history) review(on model.AlertOn, s *model.Snapshot, give func(model.Problem) (more bool)) {
	standing, dated, anyNewWait := map[string]bool{}, map[string]bool{}, false
	for _, p := range on.Alerts(s) {
		key := h.scope + model.Digest(cmp.Or(p.OldID, p.ID), p.Fingerprint) // An upgrade repeats no alert.
		sameWait := false
		if since := p.Since; p.IsNews {
			dated[p.ID] = !since.IsZero()
			// A wait that only gains or loses its start is still the same wait.
			wasDated, waited := h.dated[p.ID]
			sameWait = waited && wasDated != dated[p.ID]
			if dated[p.ID] {
				key = fmt.Sprintf("%s%d-%s", h.waitScope(), since.Unix(), strings.TrimPrefix(key, h.scope))
				anyNewWait = anyNewWait || !h.standing[key]
			}
		}
		standing[key] = true
		if !h.standing[key] && h.store.First(key) && !sameWait && !give(p) {
			return
		}
	}
	h.forgetEnded(standing)
	if anyNewWait {
		h.forgetOldWaits(standing)
	}
	h.standing, h.dated = standing, dated
}

// waitScope begins the keys of the host's waits with a known start, which follows it.
func (h *history) waitScope() string { return "wait-" + h.scope }

func (h *history) forgetEnded(standing map[string]bool) {
	if h.standing == nil { // Some may have ended while nobody looked.
		h.standing = map[string]bool{}
		for _, key := range h.store.Keys() {
			h.standing[key] = true
		}
	}
	for key := range h.standing {
		if strings.HasPrefix(key, h.scope) && !standing[key] {
			h.store.Forget(key)
		}
	}
}

func (h *history) forgetOldWaits(standing map[string]bool) {
	for _, key := range h.store.Keys() {
		var start int64
		_, err := fmt.Sscanf(key, h.waitScope()+"%d-", &start)
		if err == nil && !standing[key] && time.Since(time.Unix(start, 0)) > keepWaits {
			h.store.Forget(key)
		}
	}
}
