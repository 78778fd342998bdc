package tui

import (
	"fmt"
	"slices"

	"interlock/theme"
)

const aboutArming = "A push is an instruction that reaches an agent from another session or a script, and not from your keyboard. " +
	"To arm a session is to accept pushes. The guard (press I) is a hook that refuses them in every other session, and lets you halt one."

func hint(key, word string) line { return line{{key, theme.Accent}, muted(" " + word)} }

// hintsOf names the keys that work, and that are worth a place in the footer.
func hintsOf(bindings []binding) (hints []line) {
	for _, leads := range []bool{true, false} {
		for i := range bindings {
			if b := &bindings[i]; b.leads == leads && b.hint != "" && !b.pointless && b.disabled == "" {
				hints = append(hints, hint(b.Help().Key, b.hint))
			}
		}
	}
	return hints
}

// fitHints joins as many hints as fit. The last two are always kept: they are help and quit.
func fitHints(hints []line, width int) line {
	const kept = 2
	gap := blank(3)
	if join(hints, gap).width() >= width {
		gap = blank(2)
	}
	for len(hints) > kept+1 && join(hints, gap).width() >= width {
		hints = slices.Delete(hints, len(hints)-kept-1, len(hints)-kept)
	}
	return append(line{blank(1)}, join(hints, gap)...)
}

func helpText() []line {
	text := []line{say(theme.Plain, aboutArming)}
	var view string
	for _, k := range Keys() {
		if k.View != view {
			view = k.View
			text = append(text, nil, say(theme.Strong, view))
		}
		text = append(text, line{{fmt.Sprintf("  %-10s ", k.Key), theme.Accent}, plain(k.Help)})
	}
	return text
}
