package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"interlock/theme"
)

const (
	narrowBelow = 60  // columns: one header line, name and worst state, one hint line
	sideFrom    = 140 // columns: the explanation moves beside the table
	tallFrom    = 36  // rows: the explanation includes the facts
	shortBelow  = 14  // rows: no room for an explanation
)

func (c *console) narrow() bool { return c.width < narrowBelow }

// View draws the whole screen.
func (c *console) View() tea.View {
	var screen []string
	if c.width > 0 && c.height > 0 {
		top, bottom := c.top(), c.bottom()
		screen = slices.Concat(top, c.body(max(c.height-len(top)-len(bottom), 0)), bottom)
		screen = screen[max(len(screen)-c.height, 0):]
	}
	v := tea.NewView(strings.Join(screen, "\n"))
	v.AltScreen = true
	return v
}

func (c *console) top() []string {
	lines := []line{c.header()}
	if !c.narrow() {
		lines = append(lines, c.tabs(), c.captureLine())
		if c.height >= shortBelow {
			lines = append(lines, c.rule(""))
		}
	}
	return c.paintAll(lines, c.width)
}

func (c *console) bottom() []string {
	if c.narrow() || c.height < shortBelow {
		if lines := c.messageLines(); len(lines) > 0 {
			return c.paintAll(lines, c.width)
		}
		return c.paintAll([]line{c.hints()}, c.width)
	}
	return c.paintAll(append(c.messageLines(), c.hints()), c.width)
}

// messageLines is what the last action had to say, which an error may need
// more than a line for.
func (c *console) messageLines() []line {
	if len(c.message) == 0 {
		return nil
	}
	lines := wrap(append(line{blank(1)}, c.message...), c.width-1)
	return lines[:min(len(lines), 3)]
}

func (c *console) body(height int) []string {
	asking := c.question != nil
	switch {
	case c.pager != nil:
		lines := wrapAll(c.pager(c), c.width-2)
		c.page = max(height, 1)
		c.offset = max(min(c.offset, len(lines)-height), 0)
		return c.pad(c.prose(lines[c.offset:], c.width, height), c.width, height)
	case c.narrow() || c.height < shortBelow:
		if asking {
			return c.pad(c.prose(c.question.text, c.width, height), c.width, height)
		}
		return c.table(c.width, height)
	case c.width >= sideFrom:
		side := min(c.width*3/10, 64)
		left := c.table(c.width-side-1, height)
		right := c.beside(side, height)
		for i := range left {
			left[i] += c.theme.Paint(c.theme.Bar, theme.Muted, false) + right[i]
		}
		return left
	}
	// The pane's size depends on the screen alone, so the table never jumps.
	// A message takes its room from the pane.
	pane := min(max(c.height/4, 4), 7)
	if c.height >= tallFrom {
		pane = 12
	}
	pane -= len(c.messageLines())
	table := c.table(c.width, height-pane-1)
	text := c.prose(c.explanation(c.height >= tallFrom), c.width, pane)
	return slices.Concat(table, c.paintAll([]line{c.rule(c.position())}, c.width), c.pad(text, c.width, pane))
}

// beside is the column next to the table: the explanation, and at its foot the
// latest actions if they fit.
func (c *console) beside(width, height int) []string {
	text := c.prose(c.explanation(true), width, height)
	recent := c.recentActions(min(height-len(text)-2, height/4))
	return append(c.pad(text, width, height-len(recent)), c.paintAll(recent, width)...)
}

// explanation is the open question, or else why the selected row is as it is.
func (c *console) explanation(withFacts bool) []line {
	l := c.list()
	switch {
	case c.question != nil:
		return c.question.text
	case l.lost != "":
		return []line{say(theme.Muted, l.lost+" has left the list. Move the cursor to select another row.")}
	case l.selected() == nil:
		return nil
	}
	e := l.selected().explain()
	if withFacts {
		e.add(e.more...)
	}
	if withFacts && len(e.facts) > 0 {
		e.add(nil)
		for _, f := range e.facts {
			e.add(line{muted(fmt.Sprintf("%-10s ", f.label)), plain(f.value)})
		}
	}
	return e.paragraphs
}

// position says where the cursor is, when not all rows fit.
func (c *console) position() string {
	if l := c.list(); len(l.shown) > c.page {
		return fmt.Sprintf(" %d/%d ", min(l.index+1, len(l.shown)), len(l.shown))
	}
	return ""
}

func (c *console) rule(label string) line {
	rule := c.theme.Rule
	return line{muted(strings.Repeat(rule, max(c.width-len(label)-2, 0)) + label + rule + rule)}
}

// prose draws paragraphs with a margin, and marks the place if it cuts them short.
func (c *console) prose(paragraphs []line, width, height int) []string {
	lines := wrapAll(paragraphs, width-2)
	if height <= 0 {
		return nil
	}
	if len(lines) > height {
		lines = lines[:height]
		lines[height-1] = append(slices.Clone(lines[height-1]), muted(" "+c.theme.Ellipsis))
	}
	for i, l := range lines {
		lines[i] = append(line{blank(1)}, l...)
	}
	return c.paintAll(lines, width)
}

func (c *console) paintAll(lines []line, width int) []string {
	out := make([]string, len(lines))
	for i, l := range lines {
		out[i] = c.paint(l, width, false)
	}
	return out
}

func (c *console) pad(lines []string, width, height int) []string {
	for len(lines) < height {
		lines = append(lines, blank(width).text)
	}
	return lines[:max(height, 0)]
}
