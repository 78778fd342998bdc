package tui

import (
	"fmt"
	"slices"

	"interlock/model"
	"interlock/theme"
)

// hints is the footer: the keys that work just now, as many as fit.
func (c *console) hints() line {
	hint := func(key, word string) line { return line{{key, theme.Accent}, muted(" " + word)} }
	var hints []line
	switch {
	case c.question != nil:
		hints = []line{hint(c.question.yes, "confirm"), hint("n", "cancel")}
	case c.filtering:
		hints = []line{{{"/", theme.Accent}, plain(c.list().filter + "_")}, hint("enter", "keep"), hint("esc", "clear")}
	case c.pager != nil:
		hints = []line{hint("j/k", "scroll"), hint("esc", "back"), hint("q", "quit")}
	default:
		for i := range c.bindings {
			if b := &c.bindings[i]; b.hint != "" && b.applies(c) && b.disabled(c) == "" {
				hints = append(hints, hint(b.Help().Key, b.word(c)))
			}
		}
	}
	gap := blank(3)
	if join(hints, gap).width() >= c.width {
		gap = blank(2)
	}
	const kept = 2 // help and quit
	for len(hints) > kept+1 && join(hints, gap).width() >= c.width {
		hints = slices.Delete(hints, len(hints)-kept-1, len(hints)-kept)
	}
	return append(line{blank(1)}, join(hints, gap)...)
}

func (c *console) help() []line {
	text := []line{say(theme.Plain, aboutArming)}
	view := "?"
	for _, k := range Keys() {
		if k.View != view {
			view = k.View
			text = append(text, nil, say(theme.Strong, view))
		}
		text = append(text, line{{fmt.Sprintf("  %-10s ", k.Key), theme.Accent}, plain(k.Help)})
	}
	return text
}

// Key is one line of the key reference.
type Key struct{ View, Key, Help string }

// Keys lists the action table, view by view, and then the keys of every view.
func Keys() (list []Key) {
	add := func(area model.Area, title string) {
		for _, b := range bindings() {
			if b.area == area {
				list = append(list, Key{title, b.Help().Key, b.Help().Desc})
			}
		}
	}
	for _, v := range views() {
		add(v.area, v.title)
	}
	add("", "Every view")
	return list
}
