package tui

import (
	"fmt"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/text"
)

// list is the table of one view, with the operator's place in it.
type list struct {
	area  model.Area
	title string
	// ownColumns are the view's. columns has the host's before them, if there are several hosts.
	ownColumns, columns []column
	// orders names the ways to sort, and order is the index of the chosen one.
	orders []string
	order  int

	all    []row // before the filter
	shown  []row
	widths []int // of each column's widest cell
	// current is false when the rows must be made again. That is done only for the view on screen.
	current bool
	// follows is set for a list whose cursor, once on the last row, stays on the last.
	follows bool
	// height is how many rows fit.
	height int

	filter string
	marks  map[string]bool

	// cursor is the id of the selected row, and index where it is or last was.
	cursor     string
	index, top int
	// lost is the name of a selected row that vanished. Nothing is selected
	// then, so that a key meant for it cannot land on its neighbour.
	lost string
	// lastSession is that of the row that was last selected, and lastHost is its host. The
	// cursor follows it to a row with another id.
	lastSession *model.Session
	lastHost    string
	// leaving is a row that the operator has just asked to be rid of.
	leaving string
}

func (l *list) table() *list { return l }

// arrange and keys serve a view that has no order or keys of its own.
func (*list) arrange(_ scene, rows []row) []row { return sortRows(rows, nil) }
func (*list) keys(scene) []binding              { return nil }

func (l *list) selected() *row {
	if l.lost != "" || l.index >= len(l.shown) {
		return nil
	}
	return &l.shown[l.index]
}

// marked leaves out the marked rows that the filter hides, so that no key acts on what
// cannot be seen.
func (l *list) marked() (rows []*row) {
	for i := 0; i < len(l.shown) && len(rows) < len(l.marks); i++ {
		if l.marks[l.shown[i].id] {
			rows = append(rows, &l.shown[i])
		}
	}
	return rows
}

// chosen are the rows that an action takes: the marked ones, or else the selected one.
func (l *list) chosen() []*row {
	rows := l.marked()
	if r := l.selected(); len(rows) == 0 && r != nil {
		rows = []*row{r}
	}
	return rows
}

// acted forgets the marks that an action has used.
func (l *list) acted(a model.Action) {
	if r := l.selected(); r != nil && (a.Verb == model.Reap || a.Verb == model.ReapProcesses || a.Verb == model.Kill) {
		l.leaving = r.id
	}
	if len(a.Targets) > 0 {
		for _, r := range l.marked() {
			delete(l.marks, r.id)
		}
	}
}

func (l *list) markKey() binding {
	r := l.selected()
	return binding{
		Binding: keys("space", "mark the row, so that the next action takes all marked rows that are shown", "space"), hint: "mark",
		press: change(func() {
			if l.marks[r.id] {
				delete(l.marks, r.id)
			} else {
				l.marks[r.id] = true
			}
			l.move(1)
		}),
	}.disabledIf(r == nil || !r.actable(), "This row cannot be marked.")
}

func (l *list) nextOrder() {
	if len(l.orders) > 0 {
		l.order = (l.order + 1) % len(l.orders)
		l.current = false
	}
}

func (l *list) moveTo(index int) {
	l.lost, l.leaving, l.cursor, l.lastSession = "", "", "", nil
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
func (l *list) setRows(rows []row, withHosts bool) {
	was, wasAtEnd := l.selected(), l.isAtEnd()
	l.columns = l.ownColumns
	if withHosts {
		l.columns = append([]column{{title: "HOST", least: 8}}, l.columns...)
	}
	l.all, l.current = rows, true
	l.applyFilter()
	kept := map[string]bool{}
	for i := range rows {
		if l.marks[rows[i].id] {
			kept[rows[i].id] = true
		}
	}
	l.marks = kept

	at := l.find(l.cursor)
	if was != nil {
		l.lastSession, l.lastHost = was.session, was.target.Host
	}
	if at < 0 && l.lastSession != nil {
		at = slices.IndexFunc(l.shown, func(r row) bool {
			return r.target.Host == l.lastHost && isSuccessorOf(r.session, l.lastSession)
		})
	}
	switch {
	case l.follows && wasAtEnd:
		l.moveTo(len(l.shown) - 1)
	case at >= 0:
		l.index, l.lost, l.cursor = at, "", l.shown[at].id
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

func (l *list) isAtEnd() bool { return l.index >= len(l.shown)-1 || len(l.shown) == l.pinned() }

func (l *list) find(id string) int {
	return slices.IndexFunc(l.shown, func(r row) bool { return r.id == id })
}

func (l *list) setFilter(filter string) {
	if (l.filter == "") != (filter == "") {
		l.current = false // A filter also searches the rows that are folded away.
	}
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
		if !r.folds && r.place != pinned && r.hasAll(words) {
			l.shown = append(l.shown, r)
		}
	}
}

// hasAll takes the words of a filter, in lower case.
func (r *row) hasAll(words []string) bool {
	parts := []string{r.keywords}
	for _, cell := range r.cells {
		parts = append(parts, cell.text)
	}
	haystack := strings.ToLower(strings.Join(parts, "\n"))
	for _, word := range words {
		startsID := func(id string) bool { return strings.HasPrefix(strings.ToLower(id), word) }
		if !strings.Contains(haystack, word) && !slices.ContainsFunc(r.ids, startsID) {
			return false
		}
	}
	return true
}

// pinned counts the rows that do not scroll.
func (l *list) pinned() (n int) {
	for n < len(l.shown) && l.shown[n].place == pinned {
		n++
	}
	return n
}

// scroll keeps the cursor within a window of height rows, and returns those.
func (l *list) scroll(height int) []row {
	l.height = height
	l.top = max(min(l.top, l.index, len(l.shown)-height), l.index-height+1, l.pinned())
	return l.shown[min(l.top, len(l.shown)):min(l.top+height, len(l.shown))]
}

// position says where the cursor is, when not all rows fit.
func (l *list) position() string {
	rows := len(l.shown) - l.pinned()
	if rows <= l.height {
		return ""
	}
	return fmt.Sprintf("%d/%d", min(l.index-l.pinned()+1, rows), rows)
}

// names says which rows a sentence is about.
func names(rows []*row, noun string) string {
	if len(rows) == 1 {
		return rows[0].name
	}
	var some []string
	for _, r := range rows[:min(len(rows), 5)] {
		some = append(some, r.name)
	}
	if len(rows) > len(some) {
		some = append(some, "...")
	}
	return fmt.Sprintf("%s (%s)", text.Count(len(rows), noun), strings.Join(some, ", "))
}

// actionOn is an action on what the rows show, as they show it now.
func actionOn(verb model.Verb, rows []*row) send {
	a := model.Action{Verb: verb}
	for _, r := range rows {
		a.Targets = append(a.Targets, r.target)
	}
	return send{action: a}
}
