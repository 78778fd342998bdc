package tui

import (
	"slices"
	"strings"
	"unicode"

	"interlock/theme"
)

// glossary has the terms that a newcomer cannot be expected to know. They appear only
// in details, and whatever uses one is followed by its meaning.
var glossary = []struct {
	// forms are the words that count as a use. The first is the term itself.
	forms   []string
	meaning string
}{
	{[]string{"pad"}, "a separate tool that pushes instructions to agents, and reads the same arm files."},
	{[]string{"auto_arm"}, "a setting in a project's .pad.toml that arms each session started there."},
	{[]string{"reap", "reaped"}, "to clean up the files that ended sessions have left behind."},
	{[]string{"keeper"}, "the one interlock process that watches the screen lock, and disarms sessions when it should."},
	{[]string{"gate"}, "what lets recorders run. It is open only while the screen is known to be unlocked."},
	{[]string{"latch", "latched"}, "the memory of a screen lock, which is kept until an unlock is seen."},
	{[]string{"verdict", "verdicts"}, "a line in which a hook reports on its own work, such as VERDICT=HEALTHY."},
	{[]string{"owes"}, "is expected to print a verdict on every run."},
	{[]string{"GENTYR"}, "a separate tool that keeps a person's approvals for an agent in token files."},
}

// defineTerms gives the meaning of each term that the lines use.
func defineTerms(lines []line) (meanings []line) {
	used := map[string]bool{}
	for _, l := range lines {
		for word := range strings.FieldsSeq(l.String()) {
			word = strings.TrimRightFunc(strings.TrimLeft(word, "(`"), unicode.IsPunct)
			used[strings.TrimPrefix(strings.TrimSuffix(word, "'s"), "push.")] = true
		}
	}
	for _, term := range glossary {
		if slices.ContainsFunc(term.forms, func(form string) bool { return used[form] }) {
			meanings = append(meanings, say(theme.Muted, term.forms[0]+": "+term.meaning))
		}
	}
	return meanings
}
