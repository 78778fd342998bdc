package core

// This file counts what a session uses, and halts it at a limit.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/config"
	"interlock/model/guard"
	"interlock/model/text"
)

// uncounted stands in for the name of a limit while the count cannot be stored.
const uncounted = "uncounted"

func limitsOf(cfg config.Config) guard.Limits {
	const longest = 1e8 // More minutes would overflow.
	l := cfg.Limits.Usable()
	return guard.Limits{Calls: l.Calls, Repeats: l.Repeats, Work: time.Duration(min(l.Minutes, longest) * float64(time.Minute))}
}

// updateLimits reads the config only if that has changed, and reports whether any limit is on.
func (r *guardRun) updateLimits(count *guard.Count) bool {
	if r.w.Guard.ConfigStamp == nil {
		return false
	}
	if stamp := r.w.Guard.ConfigStamp(); stamp != count.ConfigStamp {
		cfg, err := r.w.Guard.LoadConfig()
		if limits := limitsOf(cfg); err == nil || limits != (guard.Limits{}) {
			count.Limits = limits
		}
		if err == nil { // A read that has failed for a moment must not leave the limits off for good.
			count.ConfigStamp = stamp
		}
	}
	if count.Limits == (guard.Limits{}) {
		*count = guard.Count{ConfigStamp: count.ConfigStamp}
	}
	return count.Limits != guard.Limits{}
}

// countPrompt is for a prompt of the main agent, before it is known who has given it.
func (r *guardRun) countPrompt(m *guard.Memory) {
	if r.call.Subagent == "" && r.updateLimits(&m.Count) {
		r.countWork(&m.Count)
		m.Count.SincePrompt = guard.Usage{}
	}
}

// countCall begins the count again for a call that has been held since heldAt, unless that is zero.
func (r *guardRun) countCall(m *guard.Memory, heldAt time.Time) {
	if !r.updateLimits(&m.Count) {
		return
	}
	if !heldAt.IsZero() && m.Count.ResumedAt < heldAt.UnixMilli() {
		m.Count.Resume(r.w.Now())
	}
	r.countWork(&m.Count)
	m.Count.Call(r.call.Checksum)
}

// countWork leaves out the time between turns, and what the agent shows of a wait for an approval.
func (r *guardRun) countWork(count *guard.Count) {
	const shortGap = time.Second // Nothing is read to explain less than that.
	now, last := r.w.Now(), time.UnixMilli(count.WorkedUpTo)
	from, to := last, now
	isNewTurn := r.call.Subagent == "" && r.call.TurnID != count.Turn
	if r.call.Subagent == "" {
		count.Turn = r.call.TurnID
	}
	if count.Limits.Work > 0 && count.WorkedUpTo > 0 && now.Sub(last) > shortGap {
		switch fresh, s, err := r.findAfresh(); {
		case err != nil || s.entry == nil:
		case isNewTurn:
			to = gather(fresh, func() time.Time { return fresh.endOfTurn(s, last) })
		case s.entry.Status == "busy":
			from = time.UnixMilli(s.entry.StatusAt)
		}
	}
	count.Work(from, to, now)
}

// endOfTurn is when the first turn to end since then has ended, or else that time.
func (r *reader) endOfTurn(s *session, since time.Time) time.Time {
	if s.agent().Timeline == nil {
		return since
	}
	entries := s.agent().Timeline(r.newScope(), s.entry.Registration, activity.Request{Entries: 10}).Entries
	if at := slices.IndexFunc(entries, func(e activity.Entry) bool { return e.Kind == activity.EndEntry && e.Time.After(since) }); at >= 0 {
		return entries[at].Time
	}
	return since
}

// passedLimit names the limit that this call would pass, or gives "". wasHeld is set if the
// operator has just let it go on.
func (r *guardRun) passedLimit(wasHeld bool) string {
	switch count := &r.memory.Count; {
	case count.Limits != (guard.Limits{}) && r.memoryErr != nil && !wasHeld:
		return uncounted
	case count.Passed() != "":
		r.agent.Guard.Judging.awaitTyping(r)
	}
	return r.memory.Count.Passed()
}

// haltAtLimit leaves a halt that a parallel call has just written as it is.
func (r *guardRun) haltAtLimit(limit string) error {
	s := r.ownSession()
	return r.opts.Write("halt at a limit", func() error {
		unlock, _ := r.w.Guard.Halts.Lock() // The lock only keeps the log from saying it twice.
		defer unlock()
		if r.w.Guard.Halts.Read(r.owner).Holds(r.owner) {
			return nil
		}
		halt := r.newReader().newHalt(s, false)
		halt.Owner, halt.Reason = r.owner, guard.LimitLead+limit
		err := r.w.Guard.Halts.Write(halt)
		outcome := map[bool]model.Status{true: model.Done, false: model.Failed}[err == nil]
		r.log(Guarded{ID: text.Clean(s.id), Name: halt.Name}, model.Entry{Action: model.Halt, Outcome: outcome, Code: halt.Reason})
		return err
	})
}

func refusalAtLimit(limit string, err error) guard.Answer {
	why := cmp.Or(err, errors.New("the halt has not taken hold"))
	return guard.Answer{Refuse: true, ToPerson: fmt.Sprintf("refused a call, because %s, and it cannot be halted: %v. Type a prompt to go on.", model.LimitWords(guard.LimitLead+limit), why)}
}

// restartCount makes no memory where there is none, since that would say that the guard was heard.
func (c *Core) restartCount(owner guard.Owner) {
	if memory := c.w.Guard.Memory.Read(owner); memory != nil && memory.Count.Limits != (guard.Limits{}) {
		_ = c.w.Guard.Remember(owner, func(m *guard.Memory) { m.Count.Resume(c.w.Now()) }) // A call that waits does so too.
	}
}
