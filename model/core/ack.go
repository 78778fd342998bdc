package core

import (
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/evidence"
)

// maxAcks bounds the file. The oldest go first.
const maxAcks = 500

func (r *reader) readAcks(s *model.Snapshot) []model.Ack {
	acks, err := evidence.File(r.cache, r.w.Acks.Path(), func(string) ([]model.Ack, error) { return r.w.Acks.Read() })
	if err != nil && !isOverdue(err) {
		s.Problems = append(s.Problems, model.SourceFailing.New("acks", err.Error()))
	}
	return acks
}

// silence moves the acknowledged problems aside. It changes nothing else.
func (r *reader) silence(s *model.Snapshot, acks []model.Ack) {
	byID := make(map[string]model.Ack, len(acks))
	for _, a := range acks {
		byID[a.ID] = a
	}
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
	var problems []model.Problem
	if slices.ContainsFunc(a.Targets, func(t model.Target) bool { return t.Identity == "" }) {
		s := c.Snapshot()
		problems = slices.Concat(s.Problems, s.Acked)
	}
	for _, t := range a.Targets {
		fits := bestFit(problems, t.Name,
			func(p model.Problem) bool { return p.ID == t.Name || (p.OldID != "" && p.OldID == t.Name) },
			func(p model.Problem) bool { return strings.HasPrefix(p.ID, t.Name) },
		)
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
	err := c.w.Acks.Update(func(acks []model.Ack) []model.Ack {
		acks = slices.DeleteFunc(acks, func(old model.Ack) bool { return old.ID == id || old.Expired(ack.At) })
		return append(acks[max(len(acks)+1-maxAcks, 0):], ack)
	})
	if err != nil {
		return model.Failed.Because("write-failed", "%s is not silenced: %v", id, err).On(id, "")
	}
	return model.Done.Because("acked", "silenced %s %s", id, until).On(id, "")
}
