package tui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"interlock/theme"
)

// span is text of one tone, and a line is spans side by side. Both stay free of
// escape codes until paint, so widths are simple.
type span struct {
	text string
	tone theme.Tone
}

type line []span

func say(tone theme.Tone, text string) line { return line{{text, tone}} }

func plain(text string) span { return span{text: text} }
func muted(text string) span { return span{text, theme.Muted} }
func blank(width int) span   { return span{text: strings.Repeat(" ", max(width, 0))} }

// state is a glyph and a word.
func state(glyph, word string, tone theme.Tone) span { return span{glyph + " " + word, tone} }

func (l line) width() (w int) {
	for _, s := range l {
		w += ansi.StringWidth(s.text)
	}
	return w
}

func (l line) String() string {
	var b strings.Builder
	for _, s := range l {
		b.WriteString(s.text)
	}
	return b.String()
}

// fit cuts or pads l to exactly width cells.
func (c *console) fit(l line, width int) line {
	fitted := make(line, 0, len(l)+1)
	for i, s := range l {
		s.text = c.theme.Fit(s.text)
		w := ansi.StringWidth(s.text)
		if w > width || (w == width && strings.TrimSpace(l[i+1:].String()) != "") {
			s.text = ansi.Truncate(s.text+" ", width, c.theme.Ellipsis)
			return append(fitted, s, blank(width-ansi.StringWidth(s.text)))
		}
		fitted, width = append(fitted, s), width-w
	}
	return append(fitted, blank(width))
}

// spread puts left and right at the two ends of a line. left gives way.
func (c *console) spread(left, right line, width int) line {
	return append(c.fit(left, max(width-right.width()-1, 0)), append(line{blank(1)}, right...)...)
}

// wrap breaks a paragraph into lines. Its last span wraps, under its own start.
func wrap(l line, width int) []line {
	if len(l) == 0 {
		return []line{nil}
	}
	lead, last := l[:len(l)-1:len(l)-1], l[len(l)-1]
	var lines []line
	for part := range strings.SplitSeq(ansi.Wrap(last.text, max(width-lead.width(), 8), ""), "\n") {
		lines = append(lines, append(lead, span{part, last.tone}))
		lead = line{blank(lead.width())}
	}
	return lines
}

func wrapAll(paragraphs []line, width int) (lines []line) {
	for _, p := range paragraphs {
		lines = append(lines, wrap(p, width)...)
	}
	return lines
}

// join puts sep between the parts.
func join(parts []line, sep span) (l line) {
	for i, part := range parts {
		if i > 0 {
			l = append(l, sep)
		}
		l = append(l, part...)
	}
	return l
}

func (c *console) paint(l line, width int, selected bool) string {
	var b strings.Builder
	for _, s := range c.fit(l, width) {
		if s.text != "" {
			b.WriteString(c.theme.Paint(s.text, s.tone, selected))
		}
	}
	return b.String()
}
