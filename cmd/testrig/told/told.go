// Package told compares timelines in tests, by the words that are shown for them.
package told

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"interlock/model"
	"interlock/model/activity"
)

// Words gives a timeline in the words that are shown for it, without its times.
func Words(entries []activity.Entry) string {
	var lines []string
	for _, e := range entries {
		l := model.DescribeEntry(e)
		lines = append(lines, strings.TrimSuffix(strings.TrimSpace(l.What+" "+l.Detail)+": "+l.Outcome.Words, ": "))
	}
	return strings.Join(lines, "\n")
}

// Want requires a timeline to be as want says, whose lines may be indented.
func Want(t testing.TB, entries []activity.Entry, want string) {
	t.Helper()
	if diff := cmp.Diff(Unindented(want), Words(entries)); diff != "" {
		t.Errorf("the timeline differs (-want +got):\n%s\nIn full it is:\n%s", diff, Words(entries))
	}
}

// Unindented takes the tabs and the outer line breaks from a text.
func Unindented(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\t", "")) }
