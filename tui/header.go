package tui

import (
	"fmt"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/text"
	"interlock/theme"
)

func (c *console) header() line {
	left := line{{" interlock", theme.Strong}}
	if c.narrow() {
		left = line{{" " + c.list().title, theme.Strong}}
	}
	if c.snap.Demo {
		left = append(left, span{"  DEMO", theme.Warn})
	}
	if c.snap.ReadOnly {
		left = append(left, span{"  READ-ONLY", theme.Warn})
	}
	if !c.loaded {
		return left
	}
	counts, sep := c.counts(), muted(" "+c.theme.Dot+" ")
	for len(counts) > 1 && left.width()+join(counts, sep).width()+3 > c.width {
		counts = counts[:len(counts)-1]
	}
	right := append(join(counts, sep), blank(1))
	if !c.narrow() && !c.snap.Demo {
		left = append(left, muted("  "+c.snap.Host+unless(len(c.hosts) == 1, fmt.Sprint(" +", len(c.hosts)-1))))
	}
	return c.spread(left, right, c.width)
}

// counts are the header's totals, the most pressing first.
func (c *console) counts() (counts []line) {
	add := func(n int, tone theme.Tone, label string) {
		if n > 0 {
			counts = append(counts, say(tone, label))
		}
	}
	var t model.Totals
	var problems, acked, tokens int
	for _, h := range c.hosts {
		t.Live, t.Armed, t.Waiting, t.Stale = t.Live+h.totals.Live, t.Armed+h.totals.Armed, t.Waiting+h.totals.Waiting, t.Stale+h.totals.Stale
		now := h.totals
		if h.old() { // Nothing shows that its sessions are still halted, or still refuse pushes.
			now = model.Snapshot{Hosts: []model.Host{h.link}}.Merged().Totals()
		}
		t.Exposed, t.Halted, t.Halting = t.Exposed+now.Exposed, t.Halted+now.Halted, t.Halting+now.Halting
		problems, acked, tokens = problems+len(h.snap.Problems), acked+len(h.snap.Acked), tokens+h.snap.ActiveTokens()
	}
	add(problems, theme.Bad, c.theme.Alert+" "+text.Count(problems, "problem"))
	if g := c.gate(); c.narrow() && !calm(g) { // there is no capture line
		cell := c.gateCell(g)
		cell.text, _, _ = strings.Cut(cell.text, ",")
		add(1, cell.tone, cell.text)
	}
	add(t.Halted, theme.Warn, fmt.Sprint(t.Halted, " halted"))
	add(t.Halting, theme.Warn, fmt.Sprint(t.Halting, " halting"))
	if t.Armed == 0 {
		add(1, theme.Muted, "0 armed")
	}
	add(t.Armed, theme.Live, fmt.Sprint(t.Armed, " armed"))
	add(t.Waiting, theme.Warn, fmt.Sprint(t.Waiting, " waiting"))
	add(t.Exposed, theme.Warn, fmt.Sprint(t.Exposed, " open to pushes"))
	add(tokens, theme.Live, text.Count(tokens, "active token"))
	add(t.Stale, theme.Muted, fmt.Sprint(t.Stale, " stale"))
	add(acked, theme.Muted, fmt.Sprint(acked, " acked"))
	add(t.Live, theme.Muted, text.Count(t.Live, "session"))
	return counts
}

func (c *console) tabs() line {
	var tabs line
	for i, l := range c.lists {
		tone, alert := theme.Muted, blank(1)
		inView := func(p model.Problem) bool { return p.Area == l.area }
		if slices.ContainsFunc(c.hosts, func(h *host) bool { return slices.ContainsFunc(h.snap.Problems, inView) }) {
			alert = span{c.theme.Alert, theme.Bad}
		}
		if i == c.active {
			tone, alert.tone = theme.Tab, theme.Tab
		}
		tabs = append(tabs, span{fmt.Sprintf(" %d %s", i+1, l.title), tone}, alert, blank(1))
	}
	var notes []line
	l := c.list()
	if len(l.marks) > 0 {
		notes = append(notes, say(theme.Accent, fmt.Sprint(len(l.marks), " marked")))
	}
	if l.filter != "" && !c.filtering {
		notes = append(notes, say(theme.Accent, "/"+text.Cut(l.filter, 16)))
	}
	if l.order != 0 {
		notes = append(notes, say(theme.Muted, "by "+l.orders[l.order]))
	}
	return c.spread(tabs, append(join(notes, blank(2)), blank(1)), c.width)
}
