package tui

import (
	"slices"

	"interlock/model"
	"interlock/theme"
)

// banners are rows for the problems that wanted picks, to stand above a view's
// own rows. Acked ones stay, without the colour.
func (c *console) banners(wanted func(*model.Problem) bool) (rows []row) {
	for _, p := range c.problems {
		if !wanted(p) {
			continue
		}
		banner := state(c.theme.Alert, c.tildes(p.Message), theme.Bad)
		if c.acked(p) {
			banner = state(c.theme.Alert, "acked: "+c.tildes(p.Message), theme.Muted)
		}
		rows = append(rows, row{
			id: "problem " + p.ID, banner: true, place: first, cells: []span{banner}, name: p.Code, keywords: p.ID,
			problems: []*model.Problem{p},
			explain: func() explanation {
				var e explanation
				c.explainProblem(&e, p)
				e.note("Problem", p.ID)
				return e
			},
		})
	}
	return rows
}

// indexProblems lists every problem, acked or not, and files them by session.
func (h *host) indexProblems() {
	all := slices.Concat(h.snap.Problems, h.snap.Acked)
	h.bySession, h.silenced = map[string][]*model.Problem{}, map[*model.Problem]bool{}
	for i := range all {
		p := &all[i]
		h.problems, h.silenced[p] = append(h.problems, p), i >= len(h.snap.Problems)
		if p.Session != "" {
			h.bySession[p.Session] = append(h.bySession[p.Session], p)
		}
	}
}

func (h *host) acked(p *model.Problem) bool { return h.silenced[p] }

// target addresses a problem of h.
func (h *host) target(p *model.Problem) model.Target {
	t := p.Target()
	t.Host = h.link.Name
	return t
}

// standing is the problems of every host that need attention.
func (c *console) standing() map[model.Target]bool {
	all := map[model.Target]bool{}
	for _, h := range c.hosts {
		for i := range h.snap.Problems {
			all[h.target(&h.snap.Problems[i])] = true
		}
	}
	return all
}

func (c *console) explainProblem(e *explanation, p *model.Problem) {
	e.add(say(theme.Bad, c.tildes(p.Message)), say(theme.Plain, p.Advice+" "+c.ackHint(p)))
}

func (c *console) ackHint(p *model.Problem) string {
	switch {
	case !c.acked(p):
		return "Press x to silence this."
	case p.Until.IsZero():
		return "Acked until it changes."
	}
	return "Acked until " + clock(p.Until) + "."
}

func (c *console) unackedProblems() (targets []model.Target) {
	for _, r := range c.list().chosen() {
		for _, p := range r.problems {
			if !r.host.acked(p) {
				targets = append(targets, r.host.target(p))
			}
		}
	}
	return targets
}
