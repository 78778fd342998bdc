package tui

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/theme"
)

// view is the model of one tab: a table of rows, and the keys that act on them.
type view interface {
	// table has the rows, and the operator's place among them.
	table() *list
	// rows makes the rows of one host.
	rows(hostScene) []row
	// arrange orders the rows of all hosts, and may add some of its own.
	arrange(scene, []row) []row
	// empty is shown when there are no rows but banners.
	empty(scene) []line
	// keys are those that work in this view alone.
	keys(scene) []binding
}

// newViews lists the tabs in the order of their number keys.
func newViews() []view {
	return []view{newSessionsView(), newCaptureView(), newHooksView(), newTokensView(), newLogView()}
}

// row is one line of a view.
type row struct {
	// id is the identity of what the row shows. The cursor and the marks hold it.
	id string
	// cells has one span for each column. A banner has any number, for the whole width.
	cells  []span
	banner bool
	// folds is set for a banner that stands for rows which are not listed.
	folds bool
	// aside stands at the right end of a banner.
	aside span
	place place
	host  *host
	at    time.Time
	// name and worst are all that a narrow screen shows.
	name  string
	worst span
	// keywords match a filter without being shown. So do ids, but only from their start,
	// since their random digits spell words such as "db" and "dead".
	keywords string
	ids      []string
	explain  func() explanation
	// enter, if set, is what Enter does here in place of showing the details.
	enter func() intent

	// What the keys act on.
	target   model.Target
	session  *model.Session
	token    *model.Token
	hook     *model.Hook
	problems []*model.Problem
}

// place is where a row stands, whatever the order.
type place int

const (
	// pinned stands above the headings, and does not scroll.
	pinned place = iota - 2
	first
	middle
	last
)

// actable rows can be marked, and the cursor never slips from one to another.
func (r *row) actable() bool { return r.target.Name != "" }

// sortRows orders rows by their place, and those in the middle by compare, if that is set.
func sortRows(rows []row, compare func(a, b *row) int) []row {
	slices.SortStableFunc(rows, func(a, b row) int {
		if a.place != b.place || a.place != middle || compare == nil {
			return cmp.Compare(a.place, b.place)
		}
		return compare(&a, &b)
	})
	return rows
}

// rebuild makes the rows of a view anew, for every host.
func rebuild(v view, s scene) {
	var rows []row
	for _, h := range s.hosts {
		from := len(rows)
		if h.link.State == model.Connecting {
			rows = append(rows, row{banner: true, place: first, cells: []span{muted("connecting...")}, explain: explainWith()})
		} else if !h.remote() || h.link.Last != nil {
			rows = append(rows, v.rows(hostScene{s, h})...)
		}
		for i := from; i < len(rows); i++ {
			rows[i].host = h
			if len(s.hosts) > 1 {
				attribute(&rows[i], s)
			}
		}
	}
	v.table().setRows(v.arrange(s, rows), len(s.hosts) > 1)
}

// attribute ties a row to its host, and marks it if it is old.
func attribute(r *row, s scene) {
	h, explain, g := r.host, r.explain, s.glyphs
	r.id, r.target.Host = h.link.Name+"\n"+r.id, h.link.Name
	r.explain = func() explanation {
		e := explain()
		if h.old() {
			e.doubt(h.label() + " has been unreachable" + s.withAge(" for %s", h.link.Since) + ". What follows is old, and may be false by now.")
		}
		e.note("Host", h.link.Name)
		return e
	}
	label := plain(h.label())
	if h.old() {
		label = span{h.label() + " (old)", theme.Warn}
		for i := range r.cells {
			r.cells[i] = aged(r.cells[i], g)
		}
		r.worst = aged(r.worst, g)
	}
	if h.remote() {
		r.name = h.link.Name + ":" + r.name
	}
	switch {
	case !r.banner:
		r.cells = append([]span{label}, r.cells...)
	case h.remote() || r.place != first:
		r.cells = append([]span{{label.text + ": ", label.tone}}, r.cells...)
	}
}

// aged turns a state into a doubt, so that nothing old looks safe.
func aged(cell span, g *theme.Glyphs) span {
	glyph, word, _ := strings.Cut(cell.text, " ")
	if word != "" && slices.Contains([]string{g.On, g.Off, g.Yes, g.No, g.Paused, g.Waiting, g.Part, g.None}, glyph) {
		return state(g.Doubt, "was "+word, theme.Warn)
	}
	return muted(cell.text)
}
