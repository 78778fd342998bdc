package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"interlock/model/activity"
	"interlock/model/evidence"
	"interlock/sources/internal/tail"
)

func TestAnErrorsStatusAndFirstLineAreFound(t *testing.T) {
	for report, want := range map[string]string{
		"API Error: 529 Overloaded\nmore": "529 Overloaded",
		`API Error: 401 {"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}`: "401 invalid x-api-key",
		`unexpected status 429 Too Many Requests: slow down, url: https://u:p@api.example/v1?key=1`:             "429 Too Many Requests: slow down, url: https://api.example/v1",
		`[API Error: {"error":{"message":"{\"error\": {\"message\": \"no quota\"}}\n","code":429}}]`:            "429 no quota",
		"[API Error: fetch failed]":           "0 fetch failed",
		"Not logged in · Please run /login\a": "0 Not logged in · Please run /login\ufffd",
	} {
		if e := APIError(0, report); fmt.Sprint(e.Status, " ", e.Message) != want {
			t.Errorf("got %+v, want %s", e, want)
		}
	}
}

// read gives the timeline of a file in which each line is a call, and how many bytes were parsed.
func read(t *testing.T, content string, entries int) (timeline activity.Timeline, parsed int) {
	path := filepath.Join(t.TempDir(), "t")
	if content != "" {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_ = os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute))
	}
	format := Format{Open: func(emit func(activity.Event)) (tail.Reader, func(tail.Line)) {
		return tail.Reader{}, func(line tail.Line) {
			parsed += len(line.Text)
			emit(activity.Event{Kind: activity.CallBegan, Call: activity.Call{Tool: strings.Fields(string(line.Text))[0]}})
		}
	}}
	return format.Read(evidence.New(&evidence.Reads{}, time.Now()), path, activity.Request{Entries: entries}, func([]string) []string { return nil }), parsed
}

func TestOnlyAsMuchOfTheEndIsReadAsIsNeeded(t *testing.T) {
	line := "call " + strings.Repeat("x ", 5000) + "\n"
	timeline, parsed := read(t, strings.Repeat(line, 1000), 50)
	if len(timeline.Entries) <= 50 || parsed > 2<<20 || len(timeline.Notes) > 0 || timeline.Entries[0].Tool != "call" {
		t.Errorf("%d entries from %d bytes, with %q", len(timeline.Entries), parsed, timeline.Notes)
	}
}

func TestAShortTimelineSaysWhy(t *testing.T) {
	for content, want := range map[string]string{"": "is missing", "call\nca": "cut short", "call\rcall\r": "cut short"} {
		if timeline, _ := read(t, content, 5); len(timeline.Notes) != 1 || !strings.Contains(timeline.Notes[0], want) {
			t.Errorf("%q: got %+v", content, timeline)
		}
	}
}
