package tui

import (
	"strings"
	"unicode/utf8"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"interlock/model/text"
	"interlock/theme"
)

func (c *console) press(k tea.KeyPressMsg) tea.Cmd {
	c.message, c.pressed = nil, k.String()
	switch {
	case c.pressed == "ctrl+c":
		return tea.Quit
	case c.question != nil:
		return c.answer()
	case c.filtering:
		c.editFilter(k)
		return nil
	}
	for i := range c.bindings {
		b := &c.bindings[i]
		if !key.Matches(k, b.Binding) || !b.applies(c) {
			continue
		}
		if b.acts && c.helping {
			c.back() // the help hides the row that the key would act on
			return nil
		}
		if why := b.disabled(c); why != "" {
			c.message = say(theme.Warn, why)
			return nil
		}
		return b.run(c)
	}
	return nil
}

func (c *console) move(by int) {
	if c.pager != nil {
		c.offset += by
	} else {
		c.list().move(by)
	}
}

func (c *console) show(index int) {
	c.active, c.pager, c.helping = (index+len(c.lists))%len(c.lists), nil, false
}

func (c *console) mark() {
	l := c.list()
	if id := l.selected().id; l.marks[id] {
		delete(l.marks, id)
	} else {
		l.marks[id] = true
	}
	c.move(1)
}

func (c *console) open() {
	switch l := c.list(); {
	case c.pager != nil:
		c.back()
	case l.selected() == nil:
	case l.selected().fold:
		l.unfolded, l.current = !l.unfolded, false
	default:
		c.pager, c.offset = func(c *console) []line { return c.explanation(true) }, 0
	}
}

func (c *console) toggleHelp() {
	if c.helping {
		c.back()
	} else {
		c.pager, c.offset, c.helping = (*console).help, 0, true
	}
}

func (c *console) back() {
	switch l := c.list(); {
	case c.pager != nil:
		c.pager, c.helping = nil, false
	case l.filter != "":
		c.setFilter("")
	default:
		clear(l.marks)
	}
}

func (c *console) sort() {
	if l := c.list(); len(l.orders) > 0 {
		l.order, l.current = (l.order+1)%len(l.orders), false
		c.message = say(theme.Muted, "Sorted by "+l.orders[l.order]+".")
	}
}

func (c *console) startFilter() { c.filtering, c.pager, c.helping = true, nil, false }

// editFilter is a one-line editor of our own, because the text input of Bubbles
// searches PATH for clipboard tools whenever the program starts, even for should-arm.
func (c *console) editFilter(k tea.KeyPressMsg) {
	filter := c.list().filter
	switch k.String() {
	case "enter":
		c.filtering = false
	case "esc":
		c.filtering = false
		c.setFilter("")
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(filter)
		c.setFilter(filter[:len(filter)-size])
	case "ctrl+w":
		c.setFilter(filter[:strings.LastIndexByte(strings.TrimRight(filter, " "), ' ')+1])
	case "ctrl+u":
		c.setFilter("")
	case "down":
		c.move(1)
	case "up":
		c.move(-1)
	default:
		c.setFilter(filter + k.Text)
	}
}

func (c *console) setFilter(filter string) {
	l := c.list()
	reveals := (l.filter == "") != (filter == "") // a filter also searches folded rows
	l.filter = text.Cut(filter, 200)
	if reveals {
		c.rebuild(l)
	}
	l.setFilter(l.filter)
}
