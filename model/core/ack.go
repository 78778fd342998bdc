package core

import (
	"cmp"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/evidence"
)

// maxAcks bounds the file.
const maxAcks = 500

// ackIndex has the acks by their ids.
type ackIndex map[string]model.Ack

func (r *reader) readAcks() (ackIndex, error) {
	return evidence.File(r.cache, r.w.Acks.Path(), func(string) (ackIndex, error) {
		acks, err := r.w.Acks.Read()
		byID := make(ackIndex, len(acks))
		for _, a := range acks {
			byID[a.ID] = a
		}
		return byID, err
	})
}

// silence moves the acknowledged problems aside. It changes nothing else.
func (r *reader) silence(s *model.Snapshot, byID ackIndex) {
	s.Problems = slices.DeleteFunc(s.Problems, func(p model.Problem) bool {
		a, ok := byID[p.ID]
		if !ok && p.OldID != "" {
			a, ok = byID[p.OldID]
		}
		if !ok || a.Fingerprint != p.Fingerprint || a.Expired(r.now()) {
			return false
		}
		r.cache.DueAt(a.Until)
		p.Until = a.Until
		s.Acked = append(s.Acked, p)
		return true
	})
}

func (c *Core) ack(a model.Action, res *model.Result) {
	if len(a.Targets) == 0 || a.For < 0 {
		res.Add(model.Refused.Because(model.CodeUsage, "ack needs a problem, and a time above zero if any"))
		return
	}
	var problems, marks []model.Problem
	if slices.ContainsFunc(a.Targets, func(t model.Target) bool { return t.Identity == "" }) {
		s := c.Snapshot()
		problems = slices.Concat(s.Problems, s.Acked)
		for i := range s.Sessions {
			marks = append(marks, s.Sessions[i].Marks()...)
		}
	}
	for _, t := range a.Targets {
		fits := bestFit(problems, t.Name,
			func(p model.Problem) bool { return p.ID == t.Name || (p.OldID != "" && p.OldID == t.Name) },
			func(p model.Problem) bool { return strings.HasPrefix(p.ID, t.Name) },
		)
		if len(fits) == 0 {
			fits = bestFit(marks, t.Name, func(p model.Problem) bool { return strings.HasPrefix(p.ID, t.Name) })
		}
		switch {
		case t.Identity != "":
			// Only what was shown is silenced, and a live view has problems of
			// its own that this look cannot see.
			res.Add(c.ackProblem(t.Name, t.Identity, a))
		case len(fits) == 1:
			res.Add(c.ackProblem(fits[0].ID, fits[0].Fingerprint, a))
		case len(fits) == 0:
			res.Add(model.Failed.Because("not-found", "no problem matches %q: `interlock status` lists them", t.Name).On(t.Name, ""))
		default:
			o := model.Refused.Because(model.CodeAmbiguous, "%q fits %d problems, so none was silenced: use an id", t.Name, len(fits))
			for _, p := range fits {
				o.Candidates = append(o.Candidates, p.ID+"  "+p.Message)
			}
			res.Add(o.On(t.Name, ""))
		}
	}
}

func (c *Core) ackProblem(id, fingerprint string, a model.Action) model.Outcome {
	ack, until := model.Ack{ID: id, Fingerprint: fingerprint, At: c.w.Now().UTC()}, "until it changes"
	if a.For > 0 {
		ack.Until, until = ack.At.Add(a.For), "for "+a.For.String()+", or until it changes"
	}
	outcome := model.Done.Because("acked", "silenced %s %s", id, until).On(id, "")
	if session, isMark := model.SessionOfMark(id); isMark {
		name := c.nameOf(session)
		outcome = model.Done.Because("seen", "marked %s as seen", cmp.Or(name, session)).On(session, name)
	}
	if err := c.storeAck(ack); err != nil {
		return model.Failed.Because("write-failed", "%s is not silenced: %v", id, err).On(outcome.Target, outcome.Name)
	}
	return outcome
}

// nameOf is empty if no session has that id.
func (c *Core) nameOf(id string) string {
	for _, s := range c.newReader().withoutProjects().resolveAny([]model.Target{{Name: id}}, &model.Result{}) {
		return s.name()
	}
	return ""
}

// storeAck makes room by dropping the oldest mark of a finished turn, of which every session
// leaves one, and only without any the oldest ack of all.
func (c *Core) storeAck(ack model.Ack) error {
	return c.w.Acks.Update(func(acks []model.Ack) []model.Ack {
		acks = slices.DeleteFunc(acks, func(old model.Ack) bool { return old.ID == ack.ID || old.Expired(ack.At) })
		for len(acks) >= maxAcks {
			oldest := max(slices.IndexFunc(acks, func(old model.Ack) bool { return strings.HasPrefix(old.ID, model.AlertDone+":") }), 0)
			acks = slices.Delete(acks, oldest, oldest+1)
		}
		return append(acks, ack)
	})
}
