package tui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/theme"
)

// press hands a key to the open question, the filter or the action table.
func (c *console) press(k tea.KeyPressMsg) tea.Cmd {
	c.dismissed, c.message, c.previewing = c.message, message{}, nil
	switch {
	case k.String() == "ctrl+c":
		return c.carryOut(quit{})
	case c.question != nil:
		return c.answerQuestion(k)
	case c.filter.open():
		c.filter.press(k, c.view().table())
		return nil
	}
	if n, err := strconv.Atoi(k.String()); err == nil && n >= 1 && n <= len(c.views) {
		c.show(n - 1)
		return nil
	}
	bindings := c.bindings()
	at := slices.IndexFunc(bindings, func(b binding) bool { return key.Matches(k, b.Binding) })
	switch {
	case at < 0:
	case bindings[at].acts && c.pager.content == helpPage:
		c.pager.close() // The help hides the row that the key would act on.
	case bindings[at].disabled != "":
		c.message = refusal(bindings[at].disabled)
	default:
		return c.carryOut(bindings[at].press())
	}
	return nil
}

// paste takes text that was not typed. Only the filter has a use for that.
func (c *console) paste(text tea.PasteMsg) {
	switch {
	case c.filter.open():
		c.filter.paste(text, c.view().table())
	case c.question != nil:
		c.message = tell(theme.Warn, "Pasted text was ignored.")
	default:
		c.message = tell(theme.Warn, "Pasted text was ignored. To search for it, press / first.")
	}
}

// answerQuestion takes any key but the one as no.
func (c *console) answerQuestion(k tea.KeyPressMsg) tea.Cmd {
	q := c.question
	c.question = nil
	if strings.ToLower(k.String()) != q.yes {
		c.message = mention(theme.Muted, "Cancelled. Nothing was changed.")
		return nil
	}
	if q.action.Verb == model.Step {
		q.action.Calls = q.shownCalls(c.body)
	}
	return c.carryOut(q.send)
}

func (c *console) carryOut(wanted intent) tea.Cmd {
	switch wanted := wanted.(type) {
	case send:
		if len(splitByHost(wanted, c.scene)) == 0 {
			c.message = tell(theme.Warn, "That host is no longer in the config, so nothing was done.")
			return nil
		}
		c.view().table().acted(wanted.action)
		c.message = tell(theme.Muted, "Working...")
		return c.actions.send(wanted, c.scene)
	case ask:
		wanted.yes = cmp.Or(wanted.yes, "y")
		c.question = &wanted
		c.pager.close()
	case *preview:
		return c.startPreview(wanted)
	case start:
		return wanted.cmd
	case cover:
		c.cover = wanted.view
		c.pager.close()
	case quit:
		c.message = c.dismissed // It may have come too late to be read, so Run has the last word on it.
		return tea.Quit
	}
	return nil
}

// bindings is the action table as it stands just now.
func (c *console) bindings() []binding {
	all := append(c.view().keys(c.scene), c.commonKeys()...)
	for i := range all {
		if all[i].acts && c.scene.readOnly() {
			all[i].disabled = "interlock is read-only: start it without --read-only to change anything."
		}
	}
	return all
}

// commonKeys work in every view. The footer shows them in this order.
func (c *console) commonKeys() []binding {
	const far = 1 << 30
	l, sessions := c.view().table(), c.views[0].(*sessionsView)
	step := func(by int) func() intent { return change(func() { c.move(by) }) }
	tab := func(by int) func() intent { return change(func() { c.showNextTab(by) }) }
	page := max(l.height, 1)
	if c.pager.open() {
		page = c.pager.height()
	}
	next := sessions.nextWaitingKey(c.scene, l == sessions.table(), func() { c.show(0) })
	return slices.Concat([]binding{next, silenceKey(l)}, captureKeys(c.scene, c.view()), []binding{
		{Binding: keys("/", "filter: Enter keeps it, Esc clears it", "/"), hint: "filter", press: change(func() {
			c.pager.close()
			c.filter.start(l)
		})},
		l.markKey(),
		{Binding: keys("enter", "show the details, or list the problems or the ended sessions", "enter"), press: c.enter},
		{Binding: keys("s", "sort another way", "s"), press: change(l.nextOrder)},
		{Binding: keys("esc", "go back, or clear the filter, or the marks", "esc"), press: change(c.back)},
		{Binding: keys("j, down", "next row", "j", "down"), press: step(1)},
		{Binding: keys("k, up", "previous row", "k", "up"), press: step(-1)},
		{Binding: keys("pgdown", "next page", "pgdown", "ctrl+f"), press: step(page)},
		{Binding: keys("pgup", "previous page", "pgup", "ctrl+b"), press: step(-page)},
		{Binding: keys("g, home", "first row", "g", "home"), press: step(-far)},
		{Binding: keys("G, end", "last row", "G", "end"), press: step(far)},
		{Binding: keys("1-"+strconv.Itoa(len(c.views)), "go to a view")}, // press looks for the digits.
		{Binding: keys("tab", "next view", "tab"), press: tab(1)},
		{Binding: keys("shift+tab", "previous view", "shift+tab"), press: tab(-1)},
		{Binding: keys("ctrl+z", "suspend", "ctrl+z"), press: func() intent { return start{tea.Suspend} }},
		{Binding: keys("?", "this help", "?"), hint: "help", press: change(func() { c.pager.toggle(helpPage) })},
		{Binding: keys("q", "quit", "q"), hint: "quit", press: func() intent { return quit{} }},
	})
}

func (c *console) move(by int) {
	if c.pager.open() {
		c.pager.scroll(by)
	} else {
		c.view().table().move(by)
	}
}

func (c *console) show(index int) {
	c.active, c.cover = (index+len(c.views))%len(c.views), nil
	c.pager.close()
}

// showNextTab passes over a view that has no tab just now.
func (c *console) showNextTab(direction int) {
	c.show(c.active + direction)
	if !c.scene.uses(c.view()) {
		c.show(c.active + direction)
	}
}

func (c *console) enter() intent {
	switch r := c.view().table().selected(); {
	case c.pager.open():
		c.pager.close()
	case r == nil:
	case r.enter != nil:
		return r.enter()
	default:
		c.pager.toggle(detailsPage)
	}
	return nil
}

func (c *console) back() {
	switch l := c.view().table(); {
	case c.pager.open():
		c.pager.close()
	case l.filter != "":
		l.setFilter("")
	case len(l.marks) > 0:
		clear(l.marks)
	default:
		c.cover = nil
	}
}
