package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"interlock/theme"
)

// grid is a list laid out for one width.
type grid struct {
	painter
	list   *list
	room   size
	widths []int
	gap    int
}

// drawTable draws a view's pinned rows, its headings and the rows around the cursor.
func drawTable(p painter, v view, s scene, room size) (out []string) {
	l := v.table()
	g := grid{painter: p, list: l, room: room}
	g.widths, g.gap = l.layout(room.width - gutter - 1)
	for i := range l.pinned() {
		out = append(out, g.row(&l.shown[i]))
	}
	hasRows := slices.ContainsFunc(l.shown, func(r row) bool { return !r.banner || r.folds })
	hasCells := slices.ContainsFunc(l.shown, func(r row) bool { return !r.banner })
	if !room.narrow() && hasCells && room.height > len(out)+2 {
		out = append(out, g.headings())
	}
	scrolling := l.scroll(max(room.height-len(out), 1))
	for i := range scrolling {
		out = append(out, g.row(&scrolling[i]))
	}
	if !hasRows {
		out = append(out, p.box(whyEmpty(v, s, room), size{room.width, room.height - len(out)})...)
	}
	return pad(out, room)
}

func whyEmpty(v view, s scene, room size) (text []line) {
	if !room.narrow() {
		text = append(text, nil)
	}
	switch {
	case !s.loaded:
		return append(text, say(theme.Muted, "Reading..."))
	case v.table().filter != "":
		return append(text, say(theme.Muted, "Nothing matches the filter. Press Esc to clear it."))
	}
	return append(text, v.empty(s)...)
}

func (g grid) headings() string {
	var titles []span
	for _, col := range g.list.columns {
		titles = append(titles, muted(col.title))
	}
	return g.paint(append(line{blank(gutter)}, g.cells(titles)...), g.room.width, false)
}

func (g grid) row(r *row) string {
	width, selected := g.room.width, r == g.list.selected()
	text := line{blank(1), blank(1), blank(1)}
	if selected {
		text[0] = span{g.Cursor, theme.Accent}
	}
	if g.list.marks[r.id] {
		text[1] = span{g.Mark, theme.Accent}
	}
	switch {
	case r.aside.text != "":
		text = g.spread(append(text, r.cells...), line{blank(1), r.aside, blank(1)}, width)
	case r.banner:
		text = append(text, r.cells...)
	case g.room.narrow():
		stateWidth := min(max(width*2/5, line{r.worst}.width()), width*3/5)
		text = slices.Concat(text, g.fit(line{plain(r.name)}, width-gutter-stateWidth-1), line{blank(1), r.worst})
	default:
		text = append(text, g.cells(r.cells)...)
	}
	return g.paint(text, width, selected)
}

func (g grid) cells(cells []span) (l line) {
	spilt := 0
	for i, cell := range cells {
		col, width := g.list.columns[i], g.widths[i]
		if width == 0 {
			continue
		}
		if len(l) > 0 {
			l = append(l, blank(g.gap))
		}
		width, spilt = max(width-spilt, 0), 0
		if col.spills && g.widths[i+1] > 0 {
			spilt = min(max(ansi.StringWidth(cell.text)-width, 0), g.widths[i+1])
			width += spilt
		}
		if col.command {
			cell.text = g.commandOnOneLine(cell.text, width)
		}
		if col.path {
			cell.text = g.keepEnd(cell.text, width)
		}
		switch at := strings.LastIndexByte(cell.text, ' '); {
		case at < 0 || ansi.StringWidth(cell.text) <= width:
		case col.spareWord:
			cell.text = cell.text[:at]
		case col.withBranch:
			cell.text = g.withShortBranch(cell.text[:at], cell.text[at+1:], width)
		}
		l = append(l, g.fit(line{cell}, width)...)
	}
	return l
}

// withShortBranch leaves out what many branches share, such as "feature/", and then gives the
// branch at least half of the width. What is still too long is cut with the cell.
func (g grid) withShortBranch(project, branch string, width int) string {
	if branch == "" {
		return project
	}
	if at := strings.LastIndexByte(branch, '/'); at > 0 {
		branch = g.Ellipsis + branch[at+1:]
	}
	return ansi.Truncate(project, max(width-ansi.StringWidth(branch), width/2)-1, g.Ellipsis) + " " + branch
}

// keepEnd cuts a path at its start.
func (g grid) keepEnd(path string, width int) string {
	kept := path
	for cut := ansi.StringWidth(path) - width + 1; ansi.StringWidth(kept) > width; cut++ {
		kept = ansi.TruncateLeft(path, cut, g.Ellipsis)
	}
	return kept
}
