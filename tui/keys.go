package tui

import (
	"cmp"
	"slices"
	"strconv"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"interlock/model"
)

// binding is one row of the action table, which drives the keys, the footer,
// the help and the key reference.
type binding struct {
	key.Binding
	// hint is the word in the footer. Without one the key is only in the help.
	hint string
	// rename, if it returns a word, replaces the hint.
	rename func(*console) string
	// area, if set, is the only view in which the key works.
	area model.Area
	// acts is set for a key that sends an Action. The core refuses those when
	// it is read-only; here the flag only spares the operator the question.
	acts bool
	// why, if it returns a reason, disables the key.
	why func(*console) string
	run func(*console) tea.Cmd
}

func keys(label, help string, keys ...string) key.Binding {
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, help))
}

// do makes a run function of one that starts no background work.
func do(f func(*console)) func(*console) tea.Cmd {
	return func(c *console) tea.Cmd { f(c); return nil }
}

func bindings() []binding {
	return slices.Concat(sessionKeys(), guardKeys(), hookKeys(), tokenKeys(), captureKeys(), generalKeys())
}

func generalKeys() []binding {
	const far = 1 << 30
	step := func(by int) func(*console) tea.Cmd { return do(func(c *console) { c.move(by) }) }
	page := func(by int) func(*console) tea.Cmd { return do(func(c *console) { c.move(by * c.page) }) }
	tab := func(by int) func(*console) tea.Cmd { return do(func(c *console) { c.show(c.active + by) }) }
	var numbers []string
	for i := range views() {
		numbers = append(numbers, strconv.Itoa(i+1))
	}
	return []binding{
		{
			Binding: keys("x", "silence the selected problem until it changes", "x"), hint: "ack", acts: true,
			why: func(c *console) string { return unless(len(c.unackedProblems()) > 0, "No problem is selected.") },
			run: func(c *console) tea.Cmd {
				return c.send(model.Action{Verb: model.Acknowledge, Targets: c.unackedProblems()})
			},
		},
		{
			Binding: keys("space", "mark the row, so that the next action takes all marked rows", "space"), hint: "mark",
			why: func(c *console) string {
				r := c.list().selected()
				return unless(r != nil && r.actable(), "This row cannot be marked.")
			},
			run: do((*console).mark),
		},
		{Binding: keys("enter", "show the details, or list the ended sessions", "enter"), run: do((*console).open)},
		{Binding: keys("/", "filter: Enter keeps it, Esc clears it", "/"), hint: "filter", run: do((*console).startFilter)},
		{Binding: keys("s", "sort another way", "s"), run: do((*console).sort)},
		{Binding: keys("esc", "go back, or clear the filter, or the marks", "esc"), run: do((*console).back)},
		{Binding: keys("j, down", "next row", "j", "down"), run: step(1)},
		{Binding: keys("k, up", "previous row", "k", "up"), run: step(-1)},
		{Binding: keys("pgdown", "next page", "pgdown", "ctrl+f"), run: page(1)},
		{Binding: keys("pgup", "previous page", "pgup", "ctrl+b"), run: page(-1)},
		{Binding: keys("g, home", "first row", "g", "home"), run: step(-far)},
		{Binding: keys("G, end", "last row", "G", "end"), run: step(far)},
		{
			Binding: keys("1-"+numbers[len(numbers)-1], "go to a view", numbers...),
			run:     do(func(c *console) { c.show(slices.Index(numbers, c.pressed)) }),
		},
		{Binding: keys("tab", "next view", "tab"), run: tab(1)},
		{Binding: keys("shift+tab", "previous view", "shift+tab"), run: tab(-1)},
		{Binding: keys("ctrl+z", "suspend", "ctrl+z"), run: func(*console) tea.Cmd { return tea.Suspend }},
		{Binding: keys("?", "this help", "?"), hint: "help", run: do((*console).toggleHelp)},
		{Binding: keys("q", "quit", "q"), hint: "quit", run: func(*console) tea.Cmd { return tea.Quit }},
	}
}

func unless(ok bool, reason string) string {
	if ok {
		return ""
	}
	return reason
}

func (b *binding) applies(c *console) bool { return b.area == "" || b.area == c.list().area }

func (b *binding) word(c *console) string {
	if b.rename != nil {
		return cmp.Or(b.rename(c), b.hint)
	}
	return b.hint
}

// disabled is the reason why b does nothing just now, or "".
func (b *binding) disabled(c *console) string {
	switch {
	case b.acts && c.snap.ReadOnly:
		return "interlock is read-only: start it without --read-only to change anything."
	case b.why != nil:
		return b.why(c)
	}
	return ""
}
