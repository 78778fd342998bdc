package core

// This file shows the calls that wait in the guard, and steps or denies them.

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/text"
)

// heldCalls gives the records of a session's calls that wait, oldest first. undescribed counts the
// calls that wait without one, as under an older guard or on a full disk.
func (r *reader) heldCalls(s *session) (waiting []guard.HeldRecord, undescribed int) {
	if s.evidence.Foreign {
		return nil, 0
	}
	runs := func(p guard.Process) bool { return p.Is(r.process(p.PID)) }
	memory := cmp.Or(r.memoryOf(r.owner(s)), &guard.Memory{})
	guards := slices.DeleteFunc(slices.Clone(memory.Waiting), func(p guard.Process) bool { return !runs(p) })
	store := r.w.Guard.Held
	if store == nil {
		return nil, len(guards)
	}
	paths, _ := evidence.Folder(r.cache, store.Folder(), func(string) ([]string, error) { return store.List() })
	for _, path := range paths {
		record, _ := evidence.File(r.cache, path, store.Read)
		if record == nil || record.Owner != r.owner(s) || !runs(record.Guard) {
			continue
		}
		guards = slices.DeleteFunc(guards, func(p guard.Process) bool { return p == record.Guard })
		if path == store.Path(*record, guard.Unanswered) {
			waiting = append(waiting, *record)
		}
	}
	slices.SortStableFunc(waiting, func(a, b guard.HeldRecord) int { return a.Since.Compare(b.Since) })
	return waiting, len(guards)
}

// shownCall is a record as a row has it.
func shownCall(record guard.HeldRecord) guard.HeldCall {
	return guard.HeldCall{
		ID: text.Cut(record.ID, 128), Tool: text.Cut(record.Tool, 64), Since: fitForJSON(record.Since), Command: text.Cut(record.Input, activity.LongestCommand),
	}
}

// addHeld completes a row with its held calls, and reports whether it has any.
func (r *reader) addHeld(row *model.Session, s *session) bool {
	waiting, undescribed := r.heldCalls(s)
	var calls []guard.HeldCall
	for _, record := range waiting {
		calls = append(calls, shownCall(record))
	}
	if calls = append(calls, make([]guard.HeldCall, undescribed)...); len(calls) > 0 {
		row.Held = &calls
	}
	return len(calls) > 0
}

func (c *Core) step(a model.Action, res *model.Result) { c.answerHeld(a, guard.Stepped, res) }
func (c *Core) deny(a model.Action, res *model.Result) { c.answerHeld(a, guard.Denied, res) }

func (c *Core) answerHeld(a model.Action, answer guard.HeldAnswer, res *model.Result) {
	if len(a.Targets) != 1 {
		res.Add(model.Refused.Because("no-session", "name one session"))
		return
	}
	r := c.newReader().withoutProjects()
	for _, s := range r.resolveProcesses(a.Targets, res) {
		switch {
		case s.replaced():
			res.Add(s.refuseReplaced())
		case answer == guard.Stepped && r.lockedDown():
			res.Add(s.outcome(model.Refused, "lockdown", "no call of %s was let go, %s", s.name(), r.lockdownExcuse()))
		case !c.haltable(s.session) || !s.decision.Lives:
			res.Add(s.outcome(model.Failed, "no-call", "no call of %s waits", s.name()))
		default:
			r.answerCalls(s.session, a.Calls, answer, res)
		}
	}
}

// answerCalls answers the wanted calls, or with none named, all that wait just now.
func (r *reader) answerCalls(s *session, wanted []guard.HeldCall, answer guard.HeldAnswer, res *model.Result) {
	var waiting []guard.HeldRecord
	var undescribed int
	r.cache.Gather(func() { waiting, undescribed = r.heldCalls(s) })
	if len(wanted) == 0 {
		for _, record := range waiting {
			wanted = append(wanted, shownCall(record))
		}
	}
	for _, call := range wanted {
		tool, err := "", fs.ErrNotExist
		for _, record := range waiting {
			if shown := shownCall(record); shown.ID == call.ID && (call.Since.IsZero() || call.Since.Equal(shown.Since)) {
				tool, err = shown.Tool, r.w.Guard.Held.Answer(record, answer)
			}
		}
		what := strings.TrimSpace(tool + " call " + text.Cut(call.ID, 128))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			res.Add(s.outcome(model.Failed, "no-call", "the %s of %s does not wait: it has gone, or has been answered already", what, s.name()))
		case err != nil:
			res.Add(s.outcome(model.Failed, "write-failed", "the %s of %s still waits: %v", what, s.name(), err))
		case answer == guard.Stepped:
			res.Add(s.outcome(model.Done, "stepped", "let the %s of %s go on; the halt stays", what, s.name()))
		default:
			res.Add(s.outcome(model.Done, "denied", "denied the %s of %s; the halt stays", what, s.name()))
		}
	}
	switch {
	case undescribed > 0 && (len(wanted) == 0 || !res.OK()):
		res.Add(s.outcome(model.Failed, "undescribed-call", "a call of %s still waits, and cannot be answered: %s", s.name(), model.WhyUndescribed))
	case undescribed > 0:
		res.Warn("another call of %s still waits, and cannot be answered: %s", s.name(), model.WhyUndescribed)
	case len(wanted) == 0:
		res.Add(s.outcome(model.Failed, "no-call", "no call of %s waits%s", s.name(), r.whyNoneWaits(s)))
	}
}

func (r *reader) whyNoneWaits(s *session) string {
	if gather(r, func() bool { return r.haltOf(s) == nil && !r.lockedDown() }) {
		return ", since it is not halted"
	}
	return ""
}

// sweepHeld removes the records that killed guards have left, and counts them.
func (c *Core) sweepHeld() (removed int) {
	_ = c.opts.Write("remove the records of held calls", func() error { // Only read-only mode can refuse.
		if c.w.Guard != nil && c.w.Guard.Held != nil {
			removed = c.w.Guard.Held.Sweep(c.w.PIDDomain, c.stillRuns)
		}
		return nil
	})
	return removed
}
