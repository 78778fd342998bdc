package tui

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWrappingKeepsEachWordThatFitsALine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[a_é日-]{1,6}`), 1, 20).Draw(t, "words")
		lines := breakAtSpaces(strings.Join(words, " "), rapid.IntRange(12, 40).Draw(t, "width"))
		if !slices.Equal(strings.Fields(strings.Join(lines, " ")), words) {
			t.Fatalf("got %q", lines)
		}
	})
}
