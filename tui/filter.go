package tui

import (
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/charmbracelet/x/ansi"

	"interlock/model/text"
	"interlock/theme"
)

const longestFilter = 200

// filter is the line in which the operator types what a table is to show.
type filter struct{ input textinput.Model }

func newFilter() filter {
	input := textinput.New()
	input.Prompt, input.CharLimit = "", longestFilter
	input.SetStyles(textinput.Styles{}) // A cursor that blinked would keep the console writing.
	input.KeyMap.Paste.SetEnabled(false)
	return filter{input}
}

func (f *filter) open() bool { return f.input.Focused() }

func (f *filter) start(l *list) {
	f.input.SetValue(l.filter)
	f.input.CursorEnd()
	f.input.Focus()
}

func (f *filter) press(k tea.KeyPressMsg, l *list) {
	switch k.String() {
	case "enter":
		f.input.Blur()
	case "esc":
		f.input.Blur()
		l.setFilter("")
	case "down":
		l.move(1)
	case "up":
		l.move(-1)
	default:
		k.Text = text.Clean(k.Text)
		f.edit(k, l)
	}
}

func (f *filter) paste(pasted tea.PasteMsg, l *list) {
	pasted.Content = text.Cut(strings.Join(strings.Fields(pasted.Content), " "), longestFilter)
	f.edit(pasted, l)
}

func (f *filter) edit(msg tea.Msg, l *list) {
	f.input, _ = f.input.Update(msg)
	l.setFilter(f.input.Value())
}

// draw is the footer while the filter is open. Its hints go first when room runs out.
func (f *filter) draw(p painter, width int) string {
	const prompt, leastText = " /", 12
	hints := fitHints([]line{hint("enter", "keep"), hint("esc", "clear")}, width)
	if width-hints.width() < leastText {
		hints = nil
	}
	f.input.SetWidth(max(width-hints.width()-len(prompt)-2, 1)) // The cursor takes a cell, and so does the margin.
	f.input.SetCursor(f.input.Position())                       // This scrolls the text for the new width.
	return ansi.Truncate(p.Paint(prompt, theme.Accent, false)+p.Fit(f.input.View())+p.paint(hints, hints.width(), false), width, "")
}
