package tui

import (
	"math"
	"slices"
	"strings"

	"interlock/model"
	"interlock/theme"
)

const (
	narrowBelow = 60  // columns: one header line, name and worst state, one hint line
	wideFrom    = 120 // columns: each fact about a session has a column of its own
	splitFrom   = 140 // columns: the facts stand beside the explanation
	tallFrom    = 36  // rows: the explanation gets the room that the table does not need
	shortBelow  = 14  // rows: no room for an explanation
)

// smallPane is the most rows that the explanation takes from a table which needs them.
// One that has more includes the facts.
const smallPane = 7

func (s size) narrow() bool { return s.width < narrowBelow }

// cramped leaves no room for the detail pane.
func (s size) cramped() bool { return s.narrow() || s.height < shortBelow }

// draw lays out the whole screen.
func (c *console) draw(bindings []binding) string {
	if c.size.width <= 0 || c.size.height <= 0 {
		return ""
	}
	p, width := c.painter, c.size.width
	heading := header{p, c.scene, c.size, c.views, c.active, c.view()}
	top := p.paintAll(heading.lines(c.filter.open()), width)
	said := c.message.draw(p, width)
	bottom := append(slices.Clone(said), c.drawFooter(bindings))
	if c.size.cramped() && len(said) > 0 && c.question == nil {
		bottom = said
	}
	c.body = size{width, max(c.size.height-len(top)-len(bottom), 0)}
	body := c.drawBody(c.body, len(said))
	screen := slices.Concat(top, body, bottom)
	return strings.Join(screen[max(len(screen)-c.size.height, 0):], "\n")
}

// drawBody fills the room between the header and the message, which takes messageHeight lines.
func (c *console) drawBody(room size, messageHeight int) []string {
	p, v := c.painter, c.view()
	switch {
	case c.pager.content == helpPage:
		return c.pager.draw(p.prose(helpText(), room.width), room)
	case c.pager.open():
		e := p.withCommands(explainSelection(v.table(), c.scene), size{room.width, math.MaxInt})
		return c.pager.draw(p.prose(e.whole(), room.width), room)
	case c.question != nil && (c.size.cramped() || (len(c.question.held) > 0 && len(wrapAll(p.questionLines(c.question, room), room.width-2)) > c.paneHeight()-messageHeight)):
		return p.box(p.questionLines(c.question, room), room)
	case c.size.cramped() || (len(v.table().all) == 0 && c.question == nil): // An empty table explains itself.
		return drawTable(p, v, c.scene, room)
	}
	// Neither the cursor nor the filter changes the pane's size, so the table never jumps.
	// A message takes its room from the pane.
	pane := size{room.width, c.paneHeight() - messageHeight}
	if c.size.height >= tallFrom {
		const headingsAndRule = 2
		spare := room.height - headingsAndRule - len(v.table().all)
		pane.height = max(pane.height, min(spare, c.size.height*2/5-messageHeight))
	}
	table := drawTable(p, v, c.scene, size{room.width, room.height - pane.height - 1})
	e := explainSelection(v.table(), c.scene)
	var heading span
	if e.heading != nil {
		heading = muted(e.heading(room.width - 16))
	}
	rule := p.paint(p.rule(heading, muted(v.table().position()), room.width), room.width, false)
	return slices.Concat(table, []string{rule}, c.drawPane(e, pane))
}

// paneHeight is the least that the pane has.
func (c *console) paneHeight() int { return min(max(c.size.height/4, 4), smallPane) }

// drawPane shows the open question, or else why the selected row is as it is.
func (c *console) drawPane(e explanation, room size) []string {
	p, l := c.painter, c.view().table()
	if c.question != nil {
		return p.box(p.questionLines(c.question, c.body), room)
	}
	prose := room
	if room.width >= splitFrom {
		prose.width /= 2
	}
	if e.briefFacts > 0 {
		e.facts = e.facts[:e.briefFacts]
	}
	switch e := p.withCommands(e, prose); {
	case room.width >= splitFrom:
		mostRecent := room.height / 3
		if l.area == model.AreaLog {
			mostRecent = 0
		}
		return drawSplitPane(p, &e, recentActions(c.scene.local(), mostRecent, c.scene.glyphs), room)
	case room.height > smallPane:
		return p.box(e.whole(), room)
	default:
		return p.box(e.summary(), room)
	}
}

// drawSplitPane puts the facts beside the explanation, and the latest actions in what room is left.
func drawSplitPane(p painter, e *explanation, recent []line, room size) []string {
	prose, facts := e.details()
	left := size{room.width / 2, room.height}
	recent = recent[:max(min(len(recent), room.height-len(wrapAll(prose, left.width-2))-1), 0)]
	if len(recent) == 1 { // That is only their heading.
		recent = nil
	}
	lines := append(p.box(prose, size{left.width, room.height - len(recent)}), p.paintAll(recent, left.width)...)
	for i, right := range p.box(facts, size{room.width - left.width - 1, room.height}) {
		lines[i] += p.Paint(p.Bar, theme.Muted, false) + right
	}
	return lines
}

// drawFooter shows the keys that work just now.
func (c *console) drawFooter(bindings []binding) string {
	p, width := c.painter, c.size.width
	var hints []line
	switch {
	case c.question != nil:
		hints = []line{hint(c.question.yes, "confirm"), hint("n", "cancel")}
	case c.filter.open():
		return c.filter.draw(p, width)
	case c.pager.open():
		hints = []line{hint("j/k", "scroll"), hint("esc", "back"), hint("q", "quit")}
	default:
		if c.cover != nil {
			hints = []line{hint("esc", "back")}
		}
		hints = append(hints, hintsOf(bindings)...)
	}
	return p.paint(fitHints(hints, width), width, false)
}
