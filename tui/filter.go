package tui

import (
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"interlock/model/text"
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

// draw is the input with its cursor, in one cell more than width.
func (f *filter) draw(width int) string {
	f.input.SetWidth(max(width, 1))
	f.input.SetCursor(f.input.Position()) // This scrolls the text for the new width.
	return f.input.View()
}
