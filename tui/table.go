package tui

import (
	"slices"

	"github.com/charmbracelet/x/ansi"

	"interlock/theme"
)

// column describes one column of a view.
type column struct {
	title string
	// least, if set, is how far the column may shrink before others are dropped.
	least int
	// spare columns go when room runs out, the highest number first.
	spare int
	// roomy columns are shown only if no other has to shrink for them.
	roomy bool
	// path columns keep their end rather than their start.
	path bool
	// quiet columns are left out while all their cells are empty.
	quiet bool
}

const (
	gutter    = 3 // the cursor and the mark
	leastGap  = 2
	widestGap = 4
	widest    = 60
)

// layout gives each column a width, or 0 if it is left out.
func (l *list) layout(room int) (widths []int, gap int) {
	widths = slices.Clone(l.measure())
	excess := func(width func(int) int) (total int) {
		for i, w := range widths {
			if w > 0 {
				total += width(i) + leastGap
			}
		}
		return total - leastGap - room
	}
	natural := func(i int) int { return widths[i] }
	shrunk := func(i int) int {
		if least := l.columns[i].least; least > 0 {
			return min(least, widths[i])
		}
		return widths[i]
	}
	for excess(natural) > 0 {
		drop := highest(widths, func(i int) int { return l.columns[i].spare })
		if drop < 0 || (!l.columns[drop].roomy && excess(shrunk) <= 0) {
			break
		}
		widths[drop] = 0
	}
	for excess(natural) > 0 {
		shrink := highest(widths, func(i int) int { return widths[i] - shrunk(i) })
		if shrink < 0 {
			break
		}
		widths[shrink]--
	}
	return widths, min(leastGap+max(-excess(natural), 0)/len(widths), widestGap)
}

// highest is the shown column with the highest score above 0, or -1.
func highest(widths []int, score func(int) int) int {
	best, high := -1, 0
	for i, w := range widths {
		if w > 0 && score(i) > high {
			best, high = i, score(i)
		}
	}
	return best
}

// measure goes over all rows, so that columns stay put under a filter.
func (l *list) measure() []int {
	if l.widths != nil {
		return l.widths
	}
	l.widths = make([]int, len(l.columns))
	for i, col := range l.columns {
		measured := map[string]bool{} // Most cells with a glyph repeat, and measuring those is slow.
		for j := range l.all {
			if r := &l.all[j]; !r.banner && len(r.cells[i].text) > l.widths[i] && !measured[r.cells[i].text] {
				measured[r.cells[i].text] = true
				l.widths[i] = min(max(l.widths[i], ansi.StringWidth(r.cells[i].text)), widest)
			}
		}
		if l.widths[i] > 0 || !col.quiet {
			l.widths[i] = max(l.widths[i], len(col.title))
		}
	}
	return l.widths
}

// table draws the headings and the rows around the cursor.
func (c *console) table(width, height int) []string {
	l := c.list()
	widths, gap := l.layout(width - gutter - 1)
	var out []string
	hasRows := slices.ContainsFunc(l.shown, func(r row) bool { return !r.banner || r.fold })
	if !c.narrow() && hasRows && height > 2 {
		var titles []span
		for _, col := range l.columns {
			titles = append(titles, muted(col.title))
		}
		out = append(out, c.paint(append(line{blank(gutter)}, c.cells(titles, widths, gap)...), width, false))
	}
	c.page = max(height-len(out), 1)
	l.scroll(c.page)
	for i := l.top; i < min(len(l.shown), l.top+c.page); i++ {
		r, selected := &l.shown[i], &l.shown[i] == l.selected()
		text := line{blank(1), blank(1), blank(1)}
		if selected {
			text[0] = span{c.theme.Cursor, theme.Accent}
		}
		if l.marks[r.id] {
			text[1] = span{c.theme.Mark, theme.Accent}
		}
		switch {
		case r.banner:
			text = append(text, r.cells...)
		case c.narrow():
			stateWidth := min(max(width*2/5, line{r.worst}.width()), width*3/5)
			text = slices.Concat(text, c.fit(line{plain(r.name)}, width-gutter-stateWidth-1), line{blank(1), r.worst})
		default:
			text = append(text, c.cells(r.cells, widths, gap)...)
		}
		out = append(out, c.paint(text, width, selected))
	}
	if !hasRows {
		out = append(out, c.prose(c.nothing(), width, height-len(out))...)
	}
	return c.pad(out, width, height)
}

func (c *console) nothing() []line {
	var text []line
	if !c.narrow() {
		text = append(text, nil)
	}
	switch l := c.list(); {
	case !c.loaded:
		return append(text, say(theme.Muted, "Reading..."))
	case l.filter != "":
		return append(text, say(theme.Muted, "Nothing matches the filter. Press Esc to clear it."))
	default:
		return append(text, l.empty(c)...)
	}
}

func (c *console) cells(cells []span, widths []int, gap int) (l line) {
	for i, cell := range cells {
		if widths[i] == 0 {
			continue
		}
		if len(l) > 0 {
			l = append(l, blank(gap))
		}
		if over := ansi.StringWidth(cell.text) - widths[i]; over > 0 && c.list().columns[i].path {
			for cut, whole := over+1, cell.text; ansi.StringWidth(cell.text) > widths[i]; cut++ {
				cell.text = ansi.TruncateLeft(whole, cut, c.theme.Ellipsis)
			}
		}
		l = append(l, c.fit(line{cell}, widths[i])...)
	}
	return l
}
