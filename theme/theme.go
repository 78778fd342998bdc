// Package theme holds the console's colours, glyphs and styles. It touches nothing.
package theme

import (
	"image/color"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"
)

// Tone is what a piece of text means. Colour only ever repeats what a glyph and
// a word already say.
type Tone int

// The tones, from the least alarming to the most.
const (
	Plain Tone = iota
	Muted
	Strong
	Accent
	Tab // the view on screen
	Good
	Live // permission is granted: worth a look, and no fault
	Warn
	Bad
	Calling // an agent that waits for the operator
	tones
)

// Background is what is known of the terminal's.
type Background int

// Until the terminal says, the colours are mid-tones that read on both.
const (
	Unknown Background = iota
	Dark
	Light
)

type palette struct {
	tones     [tones]color.Color
	selection color.Color // nil for reverse video
}

func ansi256(n int) color.Color { return lipgloss.ANSIColor(n) }

var palettes = map[Background]palette{
	Unknown: {tones: [tones]color.Color{
		Muted: ansi256(244), Accent: ansi256(32), Good: ansi256(29), Live: ansi256(134), Warn: ansi256(166), Bad: ansi256(196),
	}},
	Dark: {selection: ansi256(237), tones: [tones]color.Color{
		Muted: ansi256(246), Accent: ansi256(75), Good: ansi256(114), Live: ansi256(177), Warn: ansi256(215), Bad: ansi256(203),
	}},
	Light: {selection: ansi256(254), tones: [tones]color.Color{
		Muted: ansi256(241), Accent: ansi256(25), Good: ansi256(22), Live: ansi256(91), Warn: ansi256(94), Bad: ansi256(124),
	}},
}

// Theme is the look for one terminal.
type Theme struct {
	Glyphs
	colours          bool
	bar              bool // a selected row gets a background, rather than reverse video
	normal, selected [tones]codes
}

// codes are the escape codes around text of one style. They are worked out once, because
// a frame has a thousand pieces of text, and a style is slow to render each.
type codes struct{ before, after string }

func codesOf(style lipgloss.Style) codes {
	const sample = "x"
	before, after, _ := strings.Cut(style.Render(sample), sample)
	return codes{before, after}
}

// New picks the look from the environment. rich says that the terminal shows
// at least 256 colours.
func New(getenv func(string) string, rich bool) Theme {
	t := Theme{Glyphs: ascii, colours: getenv("NO_COLOR") == ""}
	if isUTF8(getenv) {
		t.Glyphs = unicode
	}
	t.bar = rich && t.colours
	return t.Against(guessBackground(getenv("COLORFGBG")))
}

// Against returns the theme for a background.
func (t Theme) Against(bg Background) Theme {
	p := palettes[bg]
	p.tones[Tab], p.tones[Calling] = p.tones[Accent], p.tones[Warn]
	for tone := range tones {
		style := lipgloss.NewStyle().Bold(tone == Strong || tone == Tab || tone >= Bad).Reverse(tone == Tab || tone == Calling)
		t.selected[tone] = codesOf(style.Reverse(true))
		if c := p.tones[tone]; c != nil && t.colours {
			style = style.Foreground(c)
		}
		t.normal[tone] = codesOf(style)
		if p.selection != nil && t.bar {
			t.selected[tone] = codesOf(style.Background(p.selection))
		}
	}
	return t
}

// Paint styles text, which must be one line.
func (t *Theme) Paint(text string, tone Tone, selected bool) string {
	if text == "" {
		return ""
	}
	c := t.normal[tone]
	if selected {
		c = t.selected[tone]
	}
	return c.before + text + c.after
}

// guessBackground reads the "foreground;background" that some terminals export.
func guessBackground(colorfgbg string) Background {
	switch bg, err := strconv.Atoi(colorfgbg[strings.LastIndexByte(colorfgbg, ';')+1:]); {
	case err != nil:
		return Unknown
	case bg == 7 || bg > 8:
		return Light
	}
	return Dark
}
