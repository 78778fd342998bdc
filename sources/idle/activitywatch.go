package idle

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"interlock/model/gate"
)

const (
	// A healthy watcher renews "afk" with each batch, but "not-afk" only on
	// input, until its time-out of 180 s turns it into "afk".
	afkRhythm    = time.Minute
	notAFKRhythm = 4 * time.Minute
	// skew is how far in the future an event may end.
	skew = 5 * time.Second
)

// ActivityWatch asks a local server for the afk watcher's latest event.
type ActivityWatch struct {
	URL, KeyFile string

	bucket string
}

// Probe is a Probe.
func (a *ActivityWatch) Probe(ctx context.Context) (idleFor time.Duration, err error) {
	if a.bucket == "" {
		a.bucket, err = a.findBucket(ctx)
		if err != nil {
			return 0, err
		}
	}
	events, err := get[[]event](ctx, a, "buckets/"+url.PathEscape(a.bucket)+"/events?limit=1")
	switch {
	case err != nil:
	case len(events) == 0:
		err = gate.Stale
	default:
		idleFor, err = events[0].idleFor(time.Now())
	}
	if err != nil {
		a.bucket = ""
	}
	return idleFor, err
}

type event struct {
	Timestamp time.Time `json:"timestamp"`
	Duration  *float64  `json:"duration"`
	Data      struct {
		Status string `json:"status"`
	} `json:"data"`
}

func (e event) idleFor(now time.Time) (time.Duration, error) {
	if e.Timestamp.IsZero() || e.Duration == nil || *e.Duration < 0 || *e.Duration > longest.Seconds() {
		return 0, gate.Malformed
	}
	end := e.Timestamp.Add(time.Duration(*e.Duration * float64(time.Second)))
	lastInput, rhythm := end, notAFKRhythm
	if e.Data.Status == "afk" {
		lastInput, rhythm = e.Timestamp, afkRhythm
	}
	switch {
	case (e.Data.Status != "afk" && e.Data.Status != "not-afk") || end.Sub(now) > skew:
		return 0, gate.Malformed
	case now.Sub(end) > rhythm:
		return 0, gate.Stale
	}
	return max(now.Sub(lastInput), 0), nil
}

type origin struct {
	Hostname string `json:"hostname"`
	Type     string `json:"type"`
}

func (a *ActivityWatch) findBucket(ctx context.Context) (string, error) {
	server, err := get[origin](ctx, a, "info")
	if err != nil {
		return "", err
	}
	buckets, err := get[map[string]origin](ctx, a, "buckets/")
	if err != nil {
		return "", err
	}
	for _, id := range slices.Sorted(maps.Keys(buckets)) {
		if buckets[id] == (origin{server.Hostname, "afkstatus"}) && !strings.Contains(id, "-synced-from-") {
			return id, nil
		}
	}
	return "", gate.Unavailable
}

func get[T []event | origin | map[string]origin](ctx context.Context, a *ActivityWatch, path string) (reply T, err error) {
	body, err := a.fetch(ctx, path)
	if err == nil && json.Unmarshal(body, &reply) != nil {
		err = gate.Malformed
	}
	return reply, err
}
