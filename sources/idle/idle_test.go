package idle

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"interlock/model/gate"
	"interlock/sources/logind"
)

func TestActivityWatchReplies(t *testing.T) {
	text := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	event := func(status string, began time.Duration, seconds int) http.HandlerFunc {
		at := time.Now().Add(-began).UTC().Format("2006-01-02T15:04:05.000000+00:00")
		return text(fmt.Sprintf(`[{"timestamp":%q,"duration":%d,"data":{"status":%q}}]`, at, seconds, status))
	}
	key := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(key, []byte("sesame\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, tc := range map[string]struct {
		events  http.HandlerFunc
		minutes int
		failure gate.Failure
	}{
		"afk counts from its start":   {event("afk", 10*time.Minute, 595), 10, ""},
		"not-afk counts from its end": {event("not-afk", time.Hour, 3600-190), 3, ""},
		"a dead watcher's not-afk":    {event("not-afk", time.Hour, 60), 0, gate.Stale},
		"a dead watcher's afk":        {event("afk", time.Hour, 60), 0, gate.Stale},
		"from the future":             {event("not-afk", -time.Hour, 0), 0, gate.Malformed},
		"a negative duration":         {event("not-afk", 0, -1), 0, gate.Malformed},
		"an unknown status":           {event("here", 0, 0), 0, gate.Malformed},
		"no event":                    {text("[]"), 0, gate.Stale},
		"not JSON":                    {text("<html>"), 0, gate.Malformed},
		"oversized":                   {text("[]" + strings.Repeat(" ", 1<<20)), 0, gate.Malformed},
		"a redirect":                  {http.RedirectHandler("/api/0/info", http.StatusFound).ServeHTTP, 0, gate.Malformed},
		"refused":                     {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }, 0, gate.PermissionDenied},
		"late":                        {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 0, gate.Timeout},
	} {
		mux := http.NewServeMux()
		mux.HandleFunc("/api/0/info", func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer sesame" {
				fmt.Fprint(w, `{"hostname":"here"}`)
			}
		})
		mux.Handle("/api/0/buckets/{$}", text(`{"a-synced-from-b":{"type":"afkstatus","hostname":"here"},
			"b":{"type":"afkstatus","hostname":"there"},"c":{"type":"currentwindow","hostname":"here"},"d":{"type":"afkstatus","hostname":"here"}}`))
		mux.Handle("/api/0/buckets/d/events", tc.events)
		server := httptest.NewServer(mux)
		got := Ask(t.Context(), "", (&ActivityWatch{URL: server.URL, KeyFile: key}).Probe)
		if got.Failure != tc.failure || got.Known != (tc.failure == "") || int(got.For.Minutes()) != tc.minutes {
			t.Errorf("%s: got %+v", name, got)
		}
		server.Close()
	}
}

func TestXprintidleIsBounded(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	ask := func(script, sessionType string) gate.IdleReport {
		if err := os.WriteFile(dir+"/xprintidle", []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		return Ask(t.Context(), "", func(ctx context.Context) (time.Duration, error) {
			return Xprintidle(ctx, func(string) string { return dir }, logind.Desktop{ID: "2", Type: sessionType, Display: ":none"})
		})
	}
	for script, want := range map[string]gate.Failure{
		"echo 1500": "", "exit 1": gate.Unavailable, "echo -1": gate.Malformed, "echo 4294967296": gate.Malformed,
		"true": gate.Malformed, "while :; do printf 0; done": gate.Malformed, "sleep 1000 & wait": gate.Timeout,
	} {
		if got := ask(script, "x11"); got.Failure != want || (want == "" && got.For != 1500*time.Millisecond) {
			t.Errorf("%s: got %+v", script, got)
		}
	}
	if got := ask("echo 1", "wayland"); got.Known {
		t.Errorf("under Wayland: %+v", got)
	}
}
