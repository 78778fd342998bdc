package tui

import (
	"strings"
	"time"

	"interlock/model"
	"interlock/model/text"
)

// view is one tab: a table of rows, each with its explanation.
type view struct {
	area    model.Area
	title   string
	columns []column
	// orders names the ways to sort. rows gets the index of the chosen one.
	orders []string
	rows   func(c *console, order int) []row
	// compare, if set, sorts the rows of all hosts together.
	compare func(order int, a, b *row) int
	// empty is shown under the banners when there are no other rows.
	empty func(c *console) []line
}

// views lists the tabs in the order of their number keys.
func views() []view {
	return []view{sessionsView(), captureView(), hooksView(), tokensView(), logView()}
}

// row is one line of a view.
type row struct {
	// id is the identity of what the row shows. The cursor and the marks hold it.
	id string
	// cells has one span for each column. A banner has one for the whole width.
	cells  []span
	banner bool
	place  place
	host   *host
	at     time.Time
	// name and worst are all that a narrow screen shows.
	name  string
	worst span
	// keywords match a filter without being shown.
	keywords string
	explain  func() explanation

	// What the keys act on.
	target   model.Target
	session  *model.Session
	token    *model.Token
	hook     *model.Hook
	problems []*model.Problem
	fold     bool
}

// place is where a row stands, whatever the order.
type place int

const (
	first place = iota - 1
	middle
	last
)

// actable rows can be marked, and the cursor never slips from one to another.
func (r *row) actable() bool { return r.target.Name != "" }

// explanation says why a row is as it is and what to do, and then the facts.
type explanation struct {
	paragraphs []line
	facts      []fact
	// more stands between the two, where there is room for the facts.
	more []line
}

type fact struct{ label, value string }

func (e *explanation) add(paragraphs ...line) { e.paragraphs = append(e.paragraphs, paragraphs...) }

// note adds a fact, if there is one.
func (e *explanation) note(label, value string) {
	if value != "" {
		e.facts = append(e.facts, fact{label, value})
	}
}

func (c *console) tilde(path string) string { return text.Tilde(path, c.snap.Home) }

// tildes shortens the paths within a sentence.
func (c *console) tildes(sentence string) string {
	if len(c.snap.Home) < 2 {
		return sentence
	}
	return strings.ReplaceAll(" "+sentence, " "+c.snap.Home+"/", " ~/")[1:]
}

// clock shows a fixed time rather than an age, so that nothing ticks.
func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("Jan _2 15:04:05")
}
