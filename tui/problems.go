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
			id: "problem " + p.ID, banner: true, cells: []span{banner}, name: p.Code, keywords: p.ID,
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
func (c *console) indexProblems() {
	all := slices.Concat(c.snap.Problems, c.snap.Acked)
	c.problems, c.bySession, c.silenced = nil, map[string][]*model.Problem{}, map[*model.Problem]bool{}
	for i := range all {
		p := &all[i]
		c.problems, c.silenced[p] = append(c.problems, p), i >= len(c.snap.Problems)
		if p.Session != "" {
			c.bySession[p.Session] = append(c.bySession[p.Session], p)
		}
	}
}

func (c *console) acked(p *model.Problem) bool { return c.silenced[p] }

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
			if !c.acked(p) {
				targets = append(targets, p.Target())
			}
		}
	}
	return targets
}
