package core

import (
	"context"
	"reflect"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/evidence"
	"interlock/model/text"
)

// A disarm that has failed is tried again after retryFirst, doubling to retryLongest.
const retryFirst, retryLongest = 100 * time.Millisecond, 2 * time.Second

// DebtStore keeps the disarms that are owed, one Debt for each cause.
type DebtStore interface {
	Path(model.DebtCause) string
	// Read gives nil if nothing is owed.
	Read(model.DebtCause) (*model.Debt, error)
	Write(model.Debt) error
	Remove(model.DebtCause) error
}

// debtor pays off one Debt.
type debtor struct {
	*Core
	debt   model.Debt
	stored *model.Debt
	pause  time.Duration
}

// DisarmForLock disarms every session that is, or may be, armed. It returns when
// all of those disarms hold, or when ctx ends. It always tries once.
func (c *Core) DisarmForLock(ctx context.Context) {
	d := c.newDebtor(model.OwedToLock)
	d.debt = model.Debt{Cause: model.OwedToLock, Since: c.w.Now().UTC()}
	d.payForLock(ctx)
}

// ResumeDisarms goes on with what an earlier keeper's DisarmForLock left undone.
func (c *Core) ResumeDisarms(ctx context.Context) {
	if d := c.newDebtor(model.OwedToLock); d.stored != nil {
		d.payForLock(ctx)
	}
}

func (c *Core) newDebtor(cause model.DebtCause) *debtor {
	d := &debtor{Core: c, debt: model.Debt{Cause: cause}}
	if c.w.Debts != nil {
		d.stored, _ = c.w.Debts.Read(cause) // A file that cannot be read is a problem in every view.
	}
	if d.stored != nil {
		d.debt = *d.stored
	}
	return d
}

func (d *debtor) payForLock(ctx context.Context) {
	for !d.tryForLock() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(d.nextPause()):
		}
	}
}

func (d *debtor) nextPause() time.Duration {
	d.pause = min(max(2*d.pause, retryFirst), retryLongest)
	return d.pause
}

// tryForLock makes one attempt, and reports whether the debt is paid. It is not
// while sessions may be hidden: those are owed a disarm once they show.
func (d *debtor) tryForLock() (paid bool) {
	var res model.Result
	d.endAllAllowances(&res)
	r, tried := d.newReader(), map[model.Target]bool{}
	disarmOwed := func(sessions []*session, needsIt func(*session) bool) {
		d.disarmEach(slices.DeleteFunc(slices.Clone(sessions), func(s *session) bool {
			target := s.target()
			skip := tried[target] || !needsIt(s) || s.startedAt().After(d.debt.Since) || slices.Contains(d.debt.Settled, target)
			tried[target] = tried[target] || !skip
			return skip
		}), &res)
	}
	found := gather(r, func() discovery {
		// Those that are known to be armed do not wait for another's project.
		found := r.discover()
		disarmOwed(found.sessions, func(s *session) bool { return s.decision.Armed() })
		return found
	})
	disarmOwed(found.sessions, (*session).mayBeArmed)

	d.record(res)
	for _, s := range found.sessions {
		failed := slices.ContainsFunc(d.debt.Failed, func(o model.Outcome) bool { return o.Target == text.Clean(s.id) })
		if !failed && !slices.Contains(d.debt.Settled, s.target()) && !s.startedAt().After(d.debt.Since) {
			d.debt.Settled = append(d.debt.Settled, s.target())
		}
	}
	paid = len(d.debt.Failed) == 0 && len(found.blindSpots()) == 0
	d.store(paid)
	return paid
}

func (s *session) target() model.Target {
	return model.Target{Name: text.Clean(s.id), Identity: s.identity()}
}

// EnforceLockdown leaves a disarm for every live session, new ones too, until ctx
// ends. pad knows nothing of a lockdown, and obeys only those.
func (c *Core) EnforceLockdown(ctx context.Context, w Watcher) {
	d := c.newDebtor(model.OwedToLockdown)
	var retryAt time.Time
	c.follow(ctx, w, func(r *reader, _ error) bool {
		found, complete := pass(r.withoutProjects(), r.discover)
		if !complete || ctx.Err() != nil {
			return true
		}
		lacking := slices.DeleteFunc(found.sessions, func(s *session) bool { return !s.mayBeArmed() })
		// A disarm that fails must not spin on its own traces.
		if len(lacking) > 0 && r.now().Before(retryAt) && retryAt.Sub(r.now()) <= retryLongest {
			r.cache.DueAt(retryAt)
			return true
		}
		var res model.Result
		c.disarmEach(lacking, &res)
		d.record(res)
		d.store(len(d.debt.Failed) == 0)
		if len(d.debt.Failed) == 0 {
			d.pause = 0
		} else {
			retryAt = c.w.Now().Add(d.nextPause())
			r.cache.DueAt(retryAt)
		}
		return true
	})
}

// record audits an attempt, but for the failures that repeat the last attempt's.
func (d *debtor) record(res model.Result) {
	var news model.Result
	var failed []model.Outcome
	for _, o := range res.Outcomes {
		if !o.OK() {
			failed = append(failed, o)
		}
		repeats := slices.ContainsFunc(d.debt.Failed, func(old model.Outcome) bool { return old.Target == o.Target && old.Code == o.Code })
		if !repeats {
			news.Add(o)
		}
	}
	d.debt.Failed = failed
	d.audit(model.Disarm, &news)
}

// store keeps the debt until it is paid. If it cannot, the attempts go on all the
// same, and the gate reports that the state folder is unwritable.
func (d *debtor) store(paid bool) {
	switch {
	case d.w.Debts == nil:
	case paid:
		if d.w.Debts.Remove(d.debt.Cause) == nil {
			d.stored = nil
		}
	case d.stored == nil || !reflect.DeepEqual(*d.stored, d.debt):
		if d.w.Debts.Write(d.debt) == nil {
			d.stored = new(d.debt)
		}
	}
}

// addDebts makes a problem of each owed disarm that has failed and still lacks.
func (r *reader) addDebts(s *model.Snapshot, found discovery) {
	if r.w.Debts == nil {
		return
	}
	owedBy := map[string]string{}
	for _, cause := range []model.DebtCause{model.OwedToLock, model.OwedToLockdown} {
		path := r.w.Debts.Path(cause)
		debt, err := evidence.File(r.cache, path, func(string) (*model.Debt, error) { return r.w.Debts.Read(cause) })
		if err != nil && !isOverdue(err) {
			s.Problems = append(s.Problems, model.SourceFailing.New(path, err.Error()))
		}
		if debt == nil || (cause == model.OwedToLockdown && !r.lockedDown()) {
			continue
		}
		for _, o := range debt.Failed {
			owedBy[o.Target] = "the disarm for the " + string(cause) + " has failed: " + o.Message
		}
	}
	for _, session := range found.sessions {
		message, owed := owedBy[text.Clean(session.id)]
		if owed && (session.mayBeArmed() || (session.decision.Lives && !session.hasFile())) {
			s.Problems = append(s.Problems, session.problem(model.DisarmOwed, message, ""))
		}
	}
}
