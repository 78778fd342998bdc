package tui

import (
	"cmp"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/text"
	"interlock/theme"
)

// host is one machine's snapshot, indexed. Views are written for one host, and
// the console runs them for each in turn.
type host struct {
	// link is the zero value for this machine.
	link      model.Host
	snap      model.Snapshot
	totals    model.Totals
	problems  []*model.Problem
	bySession map[string][]*model.Problem
	silenced  map[*model.Problem]bool
	hooks     hookIndex
}

func newHost(link model.Host, s model.Snapshot) *host {
	h := &host{link: link, snap: s, totals: s.Totals()}
	h.indexProblems()
	h.hooks = indexHooks(&h.snap)
	return h
}

// old reports whether the snapshot is only the last that was seen.
func (h *host) old() bool { return h.link.Name != "" && h.link.State != model.Connected }

func (h *host) label() string { return cmp.Or(h.link.Name, h.snap.Host) }

// takeHosts indexes only the hosts that have changed.
func (c *console) takeHosts(s model.Snapshot) {
	before := c.hosts
	c.host = newHost(model.Host{}, s)
	c.hosts = []*host{c.host}
	for i, link := range s.Hosts {
		if i+1 < len(before) && before[i+1].link == link {
			c.hosts = append(c.hosts, before[i+1])
		} else {
			c.hosts = append(c.hosts, newHost(link, *cmp.Or(link.Last, &model.Snapshot{})))
		}
	}
}

// on runs f with h as the host in view.
func (c *console) on(h *host, f func()) {
	was := c.host
	c.host = h
	f()
	c.host = was
}

// total adds up a count over the hosts.
func (c *console) total(count func(*host) int) (n int) {
	for _, h := range c.hosts {
		n += count(h)
	}
	return n
}

// rebuild makes the rows of l anew, for every host.
func (c *console) rebuild(l *list) {
	var rows []row
	for _, h := range c.hosts {
		from := len(rows)
		if h.link.State == model.Connecting {
			rows = append(rows, row{
				banner: true, place: first, cells: []span{muted("connecting...")}, explain: func() (e explanation) { return e },
			})
		} else if h.link.Name == "" || h.link.Last != nil {
			c.on(h, func() { rows = append(rows, l.rows(c, l.order)...) })
		}
		for i := from; i < len(rows); i++ {
			rows[i].host = h
			if len(c.hosts) > 1 {
				c.attribute(&rows[i])
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int {
		if a.place != b.place || a.place != middle || l.compare == nil {
			return cmp.Compare(a.place, b.place)
		}
		return l.compare(l.order, &a, &b)
	})
	l.columns = l.view.columns
	if len(c.hosts) > 1 {
		l.columns = append([]column{{title: "HOST", least: 8}}, l.columns...)
	}
	l.setRows(rows)
}

// attribute ties a row to its host, and marks it if it is old.
func (c *console) attribute(r *row) {
	h, explain := r.host, r.explain
	r.id, r.target.Host = h.link.Name+"\n"+r.id, h.link.Name
	r.explain = func() (e explanation) {
		c.on(h, func() { e = explain() })
		if h.old() {
			for _, p := range e.paragraphs {
				for i := range p {
					p[i].tone = theme.Muted
				}
			}
			warning := h.label() + " has been unreachable since " + clock(h.link.Since) + ". What follows is old, and may be false by now."
			e.paragraphs = append([]line{say(theme.Warn, warning)}, e.paragraphs...)
		}
		e.note("Host", h.link.Name)
		return e
	}
	label := plain(h.label())
	if h.old() {
		label = span{h.label() + " (old)", theme.Warn}
		for i := range r.cells {
			r.cells[i] = c.aged(r.cells[i])
		}
		r.worst = c.aged(r.worst)
	}
	if h.link.Name != "" {
		r.name += "@" + h.link.Name
	}
	switch {
	case !r.banner:
		r.cells = append([]span{label}, r.cells...)
	case h.link.Name != "" || r.place != first:
		r.cells = append([]span{{label.text + ": ", label.tone}}, r.cells...)
	}
}

// aged turns a state into a doubt, so that nothing old looks safe.
func (c *console) aged(cell span) span {
	g := &c.theme.Glyphs
	glyph, word, _ := strings.Cut(cell.text, " ")
	if word != "" && slices.Contains([]string{g.On, g.Off, g.Yes, g.No, g.Paused, g.Waiting, g.None}, glyph) {
		return state(g.Doubt, "was "+word, theme.Warn)
	}
	return muted(cell.text)
}

// route splits an action by host. Without targets it goes to every host, except
// that pausing and resuming are about the gate on the capture line, and an install
// about the selected row's host.
func (c *console) route(a model.Action) (parts []model.Action) {
	if a.Verb == model.Pause || a.Verb == model.Resume {
		a.Host = c.gateHost().link.Name
		return []model.Action{a}
	}
	if a.Verb == model.InstallGuard {
		a.Host = c.selectedHost().link.Name
		return []model.Action{a}
	}
	for _, h := range c.hosts {
		part := a
		part.Host = h.link.Name
		part.Targets = slices.DeleteFunc(slices.Clone(a.Targets), func(t model.Target) bool { return t.Host != part.Host })
		if len(a.Targets) == 0 || len(part.Targets) > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

// gateHost is this machine, except where the Capture view's cursor is on another.
func (c *console) gateHost() *host {
	if r := c.list().selected(); r != nil && c.list().area == model.AreaCapture {
		return r.host
	}
	return c.hosts[0]
}

// everywhere is for a question about every host.
func (c *console) everywhere() string {
	return unless(len(c.hosts) == 1, " on "+text.Count(len(c.hosts), "host"))
}
