package core

import (
	"cmp"
	"path/filepath"

	"interlock/model"
	"interlock/model/gate"
)

// CodeDeadTicket is the code of a commit whose output was deleted.
const CodeDeadTicket = "dead-ticket"

// commit publishes files under a ticket. Its outcomes name only the generation,
// since they are audited and a file's name may be private.
func (c *Core) commit(a model.Action, res *model.Result) {
	out, moves := c.w.Capture.Output, a.Capture.Moves
	ticket, err := gate.ParseTicket(a.Capture.Ticket)
	if err != nil {
		res.Add(model.Refused.Because(model.CodeUsage, "%v", err))
		return
	}
	for _, m := range moves {
		if !filepath.IsAbs(m.From) || !filepath.IsAbs(m.To) || out.Same(m.From, m.To) {
			res.Add(model.Refused.Because(model.CodeUsage, "the source and the destination must be two different files"))
			return
		}
	}
	var prepared []gate.Move
	var prepareErr error
	for _, m := range moves {
		ready, err := out.Prepare(m)
		prepared, prepareErr = append(prepared, ready), cmp.Or(prepareErr, err)
	}
	toPublish := prepared
	if prepareErr != nil {
		toPublish = nil // the ticket still decides whether the source may stay
	}
	dead, err := c.w.Capture.Keeper.Commit(ticket, toPublish)
	err = cmp.Or(prepareErr, err)

	var leftErr error
	published := prepareErr == nil
	for i, m := range moves {
		if prepared[i].From != m.From {
			leftErr = cmp.Or(leftErr, out.Discard(prepared[i].From))
		}
		if dead != "" || err == nil {
			leftErr = cmp.Or(leftErr, out.Discard(m.From))
		}
		// A keeper that fell silent may have published first.
		published = published && out.Settle(m.To)
	}
	if leftErr != nil {
		res.Warn("%v", leftErr)
	}
	target := gate.GenerationName(ticket.Generation)
	switch {
	case dead != "" && published && len(moves) > 0:
		res.Add(model.Failed.Because("unconfirmed", "the destination exists, but the keeper did not confirm it: %s", dead).On(target, ""))
	case dead != "":
		res.Add(model.Refused.Because(CodeDeadTicket, "the ticket is dead (%s), so the output was deleted", dead).On(target, ""))
	case err != nil:
		res.Add(model.Failed.Because("write-failed", "nothing was published, and the source was kept: %v", err).On(target, ""))
	default:
		res.Add(model.Done.Because("published", "published").On(target, ""))
	}
}
