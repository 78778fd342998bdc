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

// look is the glyph and the colour of a state.
type look struct {
	glyph string
	tone  theme.Tone
}

func (l look) on(word string) span { return span{strings.TrimPrefix(l.glyph+" ", " ") + word, l.tone} }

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

// wrap breaks a paragraph into lines. Its last span wraps, under its own start.
func wrap(l line, width int) []line {
	if len(l) == 0 {
		return []line{nil}
	}
	if l.width() <= width {
		return []line{l}
	}
	lead, last := l[:len(l)-1:len(l)-1], l[len(l)-1]
	var lines []line
	for _, part := range breakAtSpaces(last.text, max(width-lead.width(), 8)) {
		lines = append(lines, append(lead, span{part, last.tone}))
		lead = line{blank(lead.width())}
	}
	return lines
}

// breakAtSpaces cuts a word only if it is longer than a line. The library would also
// break after each hyphen, in the middle of a flag or a file's name, so it is shown none.
func breakAtSpaces(text string, width int) (parts []string) {
	disguised := strings.ReplaceAll(text, "-", "_")
	for part := range strings.SplitSeq(ansi.Wrap(disguised, width, ""), "\n") {
		if start := strings.Index(disguised, part); start >= 0 {
			end := start + len(part)
			part, text, disguised = text[start:end], text[end:], disguised[end:]
		}
		parts = append(parts, part)
	}
	return parts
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
