package tui

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// column describes one column of a view.
type column struct {
	title string
	// least, if set, is how far the column may shrink before others are dropped, and most is how far it may grow.
	least, most int
	// spare columns go when room runs out, the highest number first.
	spare int
	// roomy columns are shown only if no other has to shrink for them, unless there is
	// the room of keptFrom.
	roomy    bool
	keptFrom int
	// path columns keep their end rather than their start.
	path bool
	// spareWord columns leave out what follows a cell's last space, rather than cut it short.
	spareWord bool
	// withBranch columns end each cell with a space and a branch, and shorten the two parts apart.
	withBranch bool
	// quiet columns are left out while all their cells are empty.
	quiet bool
	// long columns hold sentences, and take all the room that they need.
	long bool
	// command columns hold commands. Their width goes by the screen's and not by their cells,
	// which change all the time, and they get the room that is left over.
	command bool
	// spills is set for the column before one of commands if its long cells take their room
	// from that one, and so widen no other row.
	spills bool
}

func (c column) isRoomy(room int) bool { return c.roomy && (c.keptFrom == 0 || room < c.keptFrom) }

const (
	gutter    = 3 // the cursor and the mark
	leastGap  = 2
	widestGap = 5
	widest    = 60
)

// layout gives each column a width, or 0 if it is left out. A column of commands is left out
// only if the others would not fit beside it.
func (l *list) layout(room int) (widths []int, gap int) {
	const leastOfCommand, spillFrom = 8, 15
	measured := l.measure()
	at := slices.IndexFunc(l.columns, func(c column) bool { return c.command })
	if at >= 0 && measured[at] > 0 {
		widths = slices.Clone(measured)
		widths[at] = max(room/4, l.columns[at].least)
		spilt := 0
		if at > 0 && l.columns[at-1].spills {
			widths[at-1] = min(widths[at-1], max(spillFrom, room/8))
			spilt = measured[at-1] - widths[at-1]
		}
		// A spare column goes before a long state leaves no room for the command beside it.
		l.dropSpare(widths, room-spilt)
		widths[at] += l.squeeze(widths, room)
		if widths[at] >= leastOfCommand {
			return widths, leastGap
		}
	}
	widths = slices.Clone(measured)
	if at >= 0 && l.columns[at].quiet {
		widths[at] = 0
	}
	return widths, min(leastGap+max(l.squeeze(widths, room), 0)/max(len(widths), 1), widestGap)
}

// squeeze drops and shrinks columns until they fit. It gives the room that is left over, which
// is negative if they do not.
func (l *list) squeeze(widths []int, room int) (leftOver int) {
	l.dropSpare(widths, room)
	for shrunk := l.shrunk(widths, room); widthOf(widths) > room; {
		shrink := highest(widths, func(i int) int { return widths[i] - shrunk[i] })
		if shrink < 0 {
			break
		}
		widths[shrink]--
	}
	return room - widthOf(widths)
}

// dropSpare drops spare columns until the rest would fit once they have shrunk.
func (l *list) dropSpare(widths []int, room int) {
	for widthOf(widths) > room {
		drop := highest(widths, func(i int) int { return l.columns[i].spare })
		if drop < 0 || (!l.columns[drop].isRoomy(room) && widthOf(l.shrunk(widths, room)) <= room) {
			break
		}
		widths[drop] = 0
	}
}

// shrunk gives the least width of each column.
func (l *list) shrunk(widths []int, room int) []int {
	least := slices.Clone(widths)
	for i, col := range l.columns {
		if col.command {
			least[i] = min(max(col.least, room/5), widths[i])
		} else if col.least > 0 {
			least[i] = min(col.least, widths[i])
		}
	}
	return least
}

// widthOf is that of the columns that are shown, with the gaps between them.
func widthOf(widths []int) (total int) {
	for _, w := range widths {
		if w > 0 {
			total += w + leastGap
		}
	}
	return total - leastGap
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
		for j := range l.all {
			if r := &l.all[j]; !r.banner && len(r.cells[i].text) > l.widths[i] && (!col.command || l.widths[i] == 0) {
				l.widths[i] = max(l.widths[i], ansi.StringWidth(r.cells[i].text))
			}
		}
		if !col.long {
			l.widths[i] = min(l.widths[i], cmp.Or(col.most, widest))
		}
		if l.widths[i] > 0 || !col.quiet {
			l.widths[i] = max(l.widths[i], len(col.title))
		}
	}
	return l.widths
}
