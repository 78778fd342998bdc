package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"interlock/theme"
)

// painter turns lines into text with a theme's colours, cut to the room that they have.
type painter struct{ *theme.Theme }

// against is the painter for the background that the terminal has reported.
func (p painter) against(reported tea.BackgroundColorMsg) painter {
	background := theme.Light
	if reported.IsDark() {
		background = theme.Dark
	}
	return painter{new(p.Against(background))}
}

// fit cuts or pads l to exactly width cells.
func (p painter) fit(l line, width int) line {
	fitted := make(line, 0, len(l)+1)
	for i, s := range l {
		s.text = p.Fit(s.text)
		w := ansi.StringWidth(s.text)
		if w > width || (w == width && strings.TrimSpace(l[i+1:].String()) != "") {
			s.text = ansi.Truncate(s.text+" ", width, p.Ellipsis)
			return append(fitted, s, blank(width-ansi.StringWidth(s.text)))
		}
		fitted, width = append(fitted, s), width-w
	}
	return append(fitted, blank(width))
}

// spread puts left and right at the two ends of a line. left gives way.
func (p painter) spread(left, right line, width int) line {
	return append(p.fit(left, max(width-right.width()-1, 0)), append(line{blank(1)}, right...)...)
}

func (p painter) paint(l line, width int, selected bool) string {
	var b strings.Builder
	for _, s := range p.fit(l, width) {
		b.WriteString(p.Paint(s.text, s.tone, selected))
	}
	return b.String()
}

func (p painter) paintAll(lines []line, width int) []string {
	out := make([]string, len(lines))
	for i, l := range lines {
		out[i] = p.paint(l, width, false)
	}
	return out
}

// rule is a line across the screen, with a label near each end unless that is empty.
func (p painter) rule(left, right span, width int) line {
	for _, label := range []*span{&left, &right} {
		if label.text != "" {
			label.text = " " + label.text + " "
		}
	}
	end := muted(p.Rule + p.Rule)
	left.text = ansi.Truncate(left.text, max(width-line{right}.width()-5, 0), p.Ellipsis+" ")
	return line{end, left, muted(strings.Repeat(p.Rule, max(width-line{left, right}.width()-4, 0))), right, end}
}

// prose wraps paragraphs, with a margin.
func (p painter) prose(paragraphs []line, width int) []string {
	return p.paintAll(indent(wrapAll(paragraphs, width-2)), width)
}

// box fills room with paragraphs, and marks the place if it cuts them short.
func (p painter) box(paragraphs []line, room size) []string {
	if room.height <= 0 {
		return nil
	}
	lines := wrapAll(paragraphs, room.width-2)
	if len(lines) > room.height {
		lines = lines[:room.height]
		if last := lines[room.height-1]; len(last) == 0 || last[0] != p.commandBar() { // A command would seem to be cut.
			lines[room.height-1] = append(slices.Clone(last), muted(" "+p.Ellipsis))
		}
	}
	return pad(p.paintAll(indent(lines), room.width), room)
}

func indent(lines []line) []line {
	for i, l := range lines {
		lines[i] = append(line{blank(1)}, l...)
	}
	return lines
}

// pad gives painted lines exactly the height of room.
func pad(lines []string, room size) []string {
	for len(lines) < room.height {
		lines = append(lines, blank(room.width).text)
	}
	return lines[:max(room.height, 0)]
}
