package idle

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"interlock/model/gate"
	"interlock/sources/internal/file"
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

	client *http.Client
	bucket string
}

// Close drops the connection.
func (a *ActivityWatch) Close() {
	if a.client != nil {
		a.client.CloseIdleConnections()
	}
}

// Probe is a Probe.
func (a *ActivityWatch) Probe(ctx context.Context) (idleFor time.Duration, err error) {
	if a.bucket == "" {
		if a.bucket, err = a.findBucket(ctx); err != nil {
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
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(a.URL, "/")+"/api/0/"+path, nil)
	if err != nil {
		return reply, gate.Unavailable
	}
	if a.KeyFile != "" {
		key, _, err := file.Read(a.KeyFile)
		if err != nil {
			return reply, gate.PermissionDenied
		}
		request.Header.Set("Authorization", "Bearer "+string(bytes.TrimSpace(key)))
	}
	if a.client == nil {
		a.client = &http.Client{
			Transport:     &http.Transport{DialContext: dialLoopback, MaxResponseHeaderBytes: 16 << 10, DisableCompression: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	}
	response, err := a.client.Do(request)
	if err != nil {
		return reply, gate.Unavailable
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, file.Limit+1))
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return reply, gate.PermissionDenied
	case status >= http.StatusBadRequest:
		return reply, gate.Unavailable
	case err != nil:
		return reply, gate.Disconnected
	case status != http.StatusOK || len(body) > file.Limit || json.Unmarshal(body, &reply) != nil:
		return reply, gate.Malformed
	}
	return reply, nil
}

// dialLoopback asks no resolver and no proxy.
func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, gate.Unavailable
	}
	return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(host, port))
}
