package tui

// This file shows commands as they are: with their line breaks, and with a count of
// whatever does not fit.

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"interlock/model/text"
	"interlock/theme"
)

// commandOnOneLine keeps the start of a command, and says how many characters follow. Where a
// count would leave too little room, it says only whether more lines do.
func (p painter) commandOnOneLine(command string, width int) string {
	const roomForCount = 30
	lineBreak := p.lineBreak()
	command = strings.ReplaceAll(command, text.LineBreak, lineBreak)
	length := utf8.RuneCountInString(command)
	if length <= width && ansi.StringWidth(command) <= width {
		return command
	}
	mark := func(kept string) string {
		switch {
		case width >= roomForCount:
			return fmt.Sprint(p.Ellipsis, " +", length-utf8.RuneCountInString(kept))
		case strings.Contains(command[len(kept):], lineBreak):
			return p.Ellipsis + lineBreak
		}
		return p.Ellipsis
	}
	// Widths are slow to measure, and no more characters than that can fit.
	room := max(width-utf8.RuneCountInString(mark("")), 0)
	kept := ansi.Truncate(fmt.Sprintf("%.*s", room, command), room, "")
	return kept + mark(kept)
}

func (p painter) lineBreak() string {
	if p.UTF8 {
		return text.LineBreak
	}
	return `\n`
}

func (p painter) commandBar() span { return muted(p.Bar + " ") }

// commandLines sets a command behind a bar, so that none of it can pass for our words. If room
// is short it keeps both ends, since the last line may be the one that matters.
func (p painter) commandLines(command string, room size) (lines []line) {
	const margins = 5
	bar, parts := p.commandBar(), strings.Split(command, text.LineBreak)
	for i, part := range parts {
		for piece := range strings.SplitSeq(ansi.Hardwrap(part, max(room.width-margins-2, 8), true), "\n") {
			lines = append(lines, line{bar, {piece, theme.Strong}, {}})
		}
		if i < len(parts)-1 {
			lines[len(lines)-1][2] = muted(p.lineBreak())
		}
	}
	if len(lines) <= max(room.height, 1) {
		return lines
	}
	if room.height < 3 {
		return []line{{bar, {p.commandOnOneLine(command, room.width-margins), theme.Strong}}}
	}
	head := (room.height - 1) / 2
	hidden := len(lines) - (room.height - 1)
	left := say(theme.Warn, fmt.Sprintf("%s %s left out. Enter shows all.", p.Ellipsis, text.Count(hidden, "line")))
	return slices.Concat(lines[:head], []line{left}, lines[head+hidden:])
}

// callLines lists calls one on a line, or in a small pane, the last few side by side.
func (p painter) callLines(calls []line, room size) (lines []line) {
	const leastWidth, gap, margins = 24, 2, 4
	width := room.width - margins
	if room.height <= smallPane {
		calls = calls[max(len(calls)-max(width/leastWidth, 1), 0):]
		width = (width+gap)/len(calls) - gap
	}
	for _, call := range calls {
		at, words := call[0], call[1]
		lines = append(lines, line{at, {p.commandOnOneLine(words.text, width-len(at.text)), words.tone}})
	}
	if room.height <= smallPane {
		return []line{join(lines, blank(gap))}
	}
	return lines
}

// withCommands lays out the commands of an explanation. Those that are quoted together share all the
// room that the paragraphs before them leave.
func (p painter) withCommands(e explanation, room size) explanation {
	var set []paragraph
	for i, par := range e.paragraphs {
		var lines []line
		switch {
		case par.command != "":
			quotes := slices.IndexFunc(append(slices.Clip(e.paragraphs[i:]), paragraph{}), func(next paragraph) bool { return next.command == "" })
			lines = p.commandLines(par.command, size{room.width, (room.height - len(wrapAll(linesOf(set), room.width-2))) / quotes})
		case len(par.calls) > 0:
			lines = p.callLines(par.calls, room)
		default:
			set = append(set, par)
		}
		for _, l := range lines {
			set = append(set, paragraph{text: l})
		}
	}
	e.paragraphs = set
	return e
}
