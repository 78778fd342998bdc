package tui

import (
	"slices"
	"strings"
)

// list is a view with the operator's place in it.
type list struct {
	view
	columns []column // the view's, after the host's if there are several
	all     []row    // before the filter
	shown   []row
	widths  []int // of each column's widest cell
	current bool  // rows are built only for the view on screen

	filter   string
	order    int
	unfolded bool
	marks    map[string]bool

	// cursor is the id of the selected row, and index where it is or last was.
	cursor     string
	index, top int
	// lost is the name of a selected row that vanished. Nothing is selected
	// then, so that a key meant for it cannot land on its neighbour.
	lost string
	// leaving is a row that the operator has just asked to be rid of.
	leaving string
}

func (l *list) selected() *row {
	if l.lost != "" || l.index >= len(l.shown) {
		return nil
	}
	return &l.shown[l.index]
}

// chosen are the marked rows, or else the selected one.
func (l *list) chosen() (rows []*row) {
	for i := range l.all {
		if l.marks[l.all[i].id] {
			rows = append(rows, &l.all[i])
		}
	}
	if r := l.selected(); len(rows) == 0 && r != nil {
		rows = []*row{r}
	}
	return rows
}

func (l *list) moveTo(index int) {
	l.lost, l.leaving, l.cursor = "", "", ""
	l.index = max(min(index, len(l.shown)-1), 0)
	if r := l.selected(); r != nil {
		l.cursor = r.id
	}
}

func (l *list) move(by int) {
	if l.lost != "" && by > 0 {
		by-- // the next row has already moved up
	}
	l.moveTo(l.index + by)
}

// setRows takes new rows, and keeps the cursor and the marks on what they held.
func (l *list) setRows(rows []row) {
	was := l.selected()
	l.all, l.current = rows, true
	l.applyFilter()
	kept := map[string]bool{}
	for i := range rows {
		if l.marks[rows[i].id] {
			kept[rows[i].id] = true
		}
	}
	l.marks = kept

	switch at := l.find(l.cursor); {
	case at >= 0:
		l.index, l.lost = at, ""
	case l.cursor == "" || !slices.ContainsFunc(l.shown, func(r row) bool { return r.actable() }):
		l.moveToFirst()
	case was != nil && was.actable() && was.id != l.leaving:
		l.lost = was.name
	case l.lost == "":
		l.moveTo(l.index)
	}
}

// moveToFirst selects the first row that is no banner. While there is none the
// cursor holds nothing, so it goes to the first that appears.
func (l *list) moveToFirst() {
	at := slices.IndexFunc(l.shown, func(r row) bool { return !r.banner })
	l.moveTo(at)
	if at < 0 || !l.shown[at].actable() {
		l.cursor = ""
	}
}

func (l *list) find(id string) int {
	return slices.IndexFunc(l.shown, func(r row) bool { return r.id == id })
}

func (l *list) setFilter(filter string) {
	l.filter = filter
	l.applyFilter()
	if at := l.find(l.cursor); at >= 0 {
		l.moveTo(at)
	} else {
		l.moveToFirst()
	}
}

func (l *list) applyFilter() {
	l.shown, l.widths = l.all, nil
	words := strings.Fields(strings.ToLower(l.filter))
	if len(words) == 0 {
		return
	}
	l.shown = nil
	for _, r := range l.all {
		parts := []string{r.keywords}
		for _, cell := range r.cells {
			parts = append(parts, cell.text)
		}
		haystack := strings.ToLower(strings.Join(parts, "\n"))
		if !r.fold && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(haystack, w) }) {
			l.shown = append(l.shown, r)
		}
	}
}

// scroll keeps the cursor within a window of height rows.
func (l *list) scroll(height int) {
	l.top = max(min(l.top, l.index, len(l.shown)-height), l.index-height+1, 0)
}
