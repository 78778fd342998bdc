package core

import (
	"cmp"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/text"
)

// This file says whether a halt holds: in a session's row, and in the answer to a halt or a lockdown.

// addHalt completes the row of a live session with its halt, and gives the problems with that.
func (r *reader) addHalt(row *model.Session, s *session, g guarding) (problems []model.Problem) {
	halt := r.haltOf(s)
	byLockdown := s.evidence.Lockdown && g.status != guard.Off
	if halt == nil && !byLockdown {
		return nil
	}
	holdsCall := r.addHeld(row, s)
	// A registry that has a status also says whether commands run in the background.
	atRest := row.Status == "idle" && !s.entry.Background && (s.entry.Status != "" || !r.runsCommands(s, row.StatusSince))
	row.Halt = guard.JudgeHalt(g.status, holdsCall, atRest)
	if halt != nil && (!halt.ByLockdown || !s.evidence.Lockdown) {
		row.HaltedByName, row.HaltedAt, row.HaltReason = true, halt.Since, text.Cut(halt.Reason, 32)
	}
	if row.HaltedByName && halt.Fault != "" {
		problems = append(problems, s.problem(model.UnreadableHalt, "its halt is unreadable: "+halt.Fault, halt.Fault))
	}
	unenforced := func(why, evidence, advice string) {
		p := s.problem(model.HaltUnenforced, "its halt does not hold, because "+why, evidence)
		p.Advice = cmp.Or(advice, p.Advice)
		problems = append(problems, p)
	}
	switch {
	case g.bypassed:
		unenforced("the guard is broken: "+g.reason, g.lastCallAt.UTC().String(), model.AdviceOnRunDuringHalt)
	case g.status == guard.Off || g.status == guard.Broken:
		if row.HaltedByName {
			unenforced("the guard is "+string(g.status)+": "+g.reason, g.reason, "")
		}
	case !holdsCall:
		if breach := r.breachOf(s, g, r.haltedSince(halt)); breach.reason != "" {
			row.Halt, row.HaltBreach = guard.Pending, breach.reason
			unenforced(breach.reason, breach.at.UTC().String(), breach.advice)
		}
	}
	return problems
}

// haltedSince is when a halt, which may be nil, or else the lockdown began. It is zero if that is unknown.
func (r *reader) haltedSince(halt *guard.Halt) (since time.Time) {
	if halt != nil {
		since = halt.Since
	}
	if lockdown := r.hold(gate.Lockdown); lockdown != nil && !lockdown.Since.IsZero() {
		// A lockdown's time is rounded down to the second.
		if began := lockdown.Since.Add(time.Second); since.IsZero() || began.Before(since) {
			since = began
		}
	}
	return since
}

// checkedHalt is a live session's row, as far as its halt goes.
type checkedHalt struct {
	model.Session
	// gaps say what a halt that holds still leaves possible there. Some may be "".
	gaps []string
}

// checkHalts leaves out the sessions that have ended. It reads the projects and the transcripts
// of the others, and so comes after whatever must not wait.
func (c *Core) checkHalts(sessions []*session) []checkedHalt {
	r := c.newReader().withoutProjects()
	return gather(r, func() (checked []checkedHalt) {
		for _, s := range sessions {
			if s.decision.Lives && c.w.Guard != nil {
				checked = append(checked, r.checkHalt(s))
			}
		}
		return checked
	})
}

func (r *reader) checkHalt(s *session) checkedHalt {
	row, g := s.row(), r.checkedGuard(s)
	row.Guard, row.GuardReason, row.GuardInstallable = g.status, text.Clean(g.reason), g.installable()
	if g.status == guard.Off || g.status == guard.Broken {
		return checkedHalt{Session: row}
	}
	addActivity(r.newScope(), &row, s)
	r.addHalt(&row, s, g)
	var gaps []string
	if row.Waiting() || row.MayWait {
		gaps = append(gaps, "a call that is already at the agent's dialog runs if it is approved")
	}
	if runsWithoutHook := s.agent().Guard.RunsWithoutHook; runsWithoutHook != nil {
		gaps = append(gaps, runsWithoutHook(r.newScope(), s.entry.Registration))
	}
	return checkedHalt{row, append(gaps, row.TypingByScripts())}
}

// warnOfGaps says each in one sentence for all the sessions that have it.
func warnOfGaps(checked []checkedHalt, res *model.Result) {
	var gaps []string
	names := map[string][]string{}
	for _, row := range checked {
		for _, gap := range row.gaps {
			if gap != "" && names[gap] == nil {
				gaps = append(gaps, gap)
			}
			names[gap] = append(names[gap], row.Name)
		}
	}
	for _, gap := range gaps {
		res.Warn("in %s, %s", text.List(names[gap]), gap)
	}
}

func haltOutcome(s *session, row model.Session, frozen string, res *model.Result) model.Outcome {
	switch {
	case row.Guard == guard.Off || row.Guard == guard.Broken:
		mend := ""
		if row.GuardInstallable {
			mend = ". It takes hold after `interlock guard install`"
		}
		return s.outcome(model.Failed, "guard-"+string(row.Guard), "%s is NOT HALTED%s. The halt is written, but the guard is %s: %s%s", s.name(), frozen, row.Guard, row.GuardReason, mend)
	case row.HaltBreach != "":
		return breachOutcome(row, frozen)
	case row.Guard == guard.Unheard:
		res.Warn("nothing proves that the halt of %s will hold: the guard %s", s.name(), strings.TrimPrefix(row.GuardReason, "it "))
	}
	return s.outcome(model.Done, "halted", "halted %s: its next tool call waits for `interlock resume`%s", s.name(), frozen)
}

func breachOutcome(row model.Session, frozen string) model.Outcome {
	return model.Failed.Because(model.HaltUnenforced.Code, "%s is NOT HALTED%s: %s. `interlock kill` ends it", row.Name, frozen, row.HaltBreach).On(row.ID, row.Name)
}

// reportHalts says which sessions a lockdown halts, and which it does not. stored is
// whether its file, which is what the guards obey, has been written.
func (c *Core) reportHalts(rows []checkedHalt, stored bool, res *model.Result) {
	if c.w.Guard == nil {
		return
	}
	names := map[guard.Status][]string{}
	for _, row := range rows {
		if row.Guard == guard.Off && !row.GuardInstallable && row.Agent != "" {
			res.Warn("%s is not halted, because the guard is off: %s", row.Name, row.GuardReason)
			continue
		}
		if row.HaltBreach != "" {
			res.Add(breachOutcome(row.Session, ""))
			continue
		}
		names[row.Guard] = append(names[row.Guard], row.Name)
		if row.Guard == guard.Broken {
			res.Add(model.Failed.Because("guard-broken", "%s is NOT HALTED, because the guard is broken: %s", row.Name, row.GuardReason).On(row.ID, row.Name))
		}
	}
	if on := names[guard.On]; len(on) > 0 && stored {
		res.Add(model.Done.Because("halted", "halted %s: tool calls wait for `interlock lockdown --release`", text.List(on)).On("sessions", ""))
	}
	if off := names[guard.Off]; len(off) > 0 {
		res.Warn("not halted, and still open to other sessions unless their settings refuse them, because they have no guard: %s. "+
			"`interlock guard install` adds it", text.List(off))
	}
	if unheard := names[guard.Unheard]; len(unheard) > 0 {
		res.Warn("nothing proves that the halt will hold in %s, where the guard has not been heard from", text.List(unheard))
	}
	warnOfGaps(rows, res)
}
