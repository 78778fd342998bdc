package core

// This file checks what is claimed of the guard and of a halt against what the agent has done.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/model/verdict"
)

const (
	// takeUpTime is how long a running agent may need to notice that the guard was installed.
	takeUpTime = 5 * time.Second
	// haltWriteTime is how long a halt may need from its time until the guard can read it.
	haltWriteTime = 2 * time.Second
)

// checkedGuard is guarding, with the transcript's word over that of the settings.
func (r *reader) checkedGuard(s *session) guarding {
	if g := r.guarding(s); (g.status != guard.On && g.status != guard.Unheard) || r.w.Guard.Heard == nil || s.agent().Activity == nil {
		return g
	}
	return evidence.Derive(r.cache, s.entry.Registration, func() guarding {
		g := r.guarding(s)
		if g.Unseen != "" || (!g.wasHeard && (g.MayLack != "" || s.evidence.Foreign)) || (g.wasHeard && g.memory.RecordsFrom == 0) {
			return g
		}
		run, isMissed := r.missedRun(s, activity.Later(s.startedAt(), time.UnixMilli(g.memory.RecordsFrom)))
		isMissed = isMissed && !r.mayHaveHeardUnnamed(s, run)
		inForce := g.Since
		if !g.wasHeard && g.Since.After(s.startedAt()) {
			inForce = g.Since.Add(takeUpTime)
		}
		switch {
		case isMissed && run.At.After(inForce):
			g.status, g.bypassed, g.lastCallAt = guard.Broken, true, r.heard(s).LatestAt
			g.reason = "it was bypassed: " + describeRun(run) + " has run, and the agent did not ask the guard"
		case isMissed && g.wasHeard:
			g.status, g.reason = guard.Unheard, "it has missed a call, and has not been heard from since the agent's settings were last saved"
		}
		return g
	})
}

// mayHaveHeardUnnamed reports whether the guard has since been given a call of a thread's process
// that named no thread.
func (r *reader) mayHaveHeardUnnamed(s *session, run activity.Run) bool {
	process := r.owner(s)
	process.Thread, process.ThreadStart = "", 0
	memory := r.memoryOf(process)
	return s.isThread() && memory != nil && memory.RecordsFrom >= run.At.UnixMilli()
}

func describeRun(run activity.Run) string { return "a call of " + text.Cut(run.Tool, 64) }

// heard gives the zero value, which proves nothing, for a record that does not answer.
func (r *reader) heard(s *session) guard.Heard {
	store, conversation := r.w.Guard.Heard, s.entry.SessionID
	heard, _ := evidence.File(r.cache, store.Path(conversation), func(string) (guard.Heard, error) { return store.Read(conversation), nil })
	return heard
}

// heardAfter reads the record after the transcript has shown the call, which heard need not have done.
func (r *reader) heardAfter(s *session, run activity.Run) guard.Heard {
	store, conversation := r.w.Guard.Heard, s.entry.SessionID
	name := fmt.Sprint("the record of ", conversation, run.ID, run.At.UnixNano(), run.ShownAt.IsZero())
	heard, _ := evidence.Unwatched(r.cache, name, func(string) (guard.Heard, error) { return store.Read(conversation), nil })
	return heard
}

// missedRun finds a call, later than since, that has run and that the guard has not heard.
func (r *reader) missedRun(s *session, since time.Time) (run activity.Run, isMissed bool) {
	missed := func(run activity.Run) bool {
		if s.entry.SessionID == "" || !run.At.After(since) {
			return false
		}
		return r.heardAfter(s, run).Missed(run.ID, run.At) && r.heard(s).Missed(run.ID, run.At)
	}
	a := activityOf(r.newScope(), s)
	if run = a.conduct.Hooked; missed(run) {
		return run, true
	}
	// A transcript shows a command as run only at its end. Until then its process does.
	if a.Turn == nil || len(a.Turn.Open) == 0 || !r.canReach(s) {
		return run, false
	}
	call := a.Turn.Open[0]
	run = activity.Run{ID: call.ID, Tool: call.Tool, At: call.At}
	if !missed(run) {
		return run, false
	}
	// The finding must outlast the process, whose end is recorded a moment later.
	if a.Status == "busy" && r.seenRunning[s.id] != run && r.hasStartedCommand(s, call.At, a.Turn.ChangedAt) {
		r.seenRunning[s.id] = run
	}
	return run, r.seenRunning[s.id] == run
}

// hasStartedCommand looks once a second, and first leaves the hooks of a new call that long to begin.
func (r *reader) hasStartedCommand(s *session, since, changedAt time.Time) bool {
	const tick = 10 * time.Millisecond // A process's start is rounded down to that.
	if due := changedAt.Add(activity.Lag); due.After(r.now()) {
		r.cache.DueAt(due)
		return false
	}
	second := r.now().Truncate(time.Second)
	r.cache.DueAt(second.Add(time.Second))
	started, _ := evidence.Unwatched(r.cache, fmt.Sprint("the new commands of ", s.id, " at ", second.Unix()), func(string) (bool, error) {
		driver, agentProcess := s.agent().Guard, r.w.Processes.Process(s.entry.PID)
		return slices.ContainsFunc(r.table().Children(s.entry.PID), func(child consent.Process) bool {
			return r.table().StartTime(child).After(since.Add(-2*tick)) && driver.IsCommand(agentProcess, child) &&
				(!s.isThread() || driver.ThreadOf == nil || driver.ThreadOf(child) == s.entry.SessionID)
		}), nil
	})
	return started
}

// haltBreach is why a halt does not hold, though the guard is at work.
type haltBreach struct {
	reason, advice string
	// at tells one breach from the next.
	at time.Time
}

// breachOf checks a halt that began at since, and that holds no call just now.
func (r *reader) breachOf(s *session, g guarding, since time.Time) haltBreach {
	if since.IsZero() {
		return haltBreach{}
	}
	a := activityOf(r.newScope(), s)
	since = activity.Later(since, s.startedAt())
	run := a.conduct.Ran
	mayHavePassed := run == a.conduct.Hooked && g.wasHeard && run.At.Before(since.Add(haltWriteTime))
	wasStepped := !run.At.After(time.UnixMilli(g.memory.SteppedAt)) || (run.ID != "" && run.ID == g.memory.SteppedID)
	switch {
	case run.At.After(since) && !mayHavePassed && !wasStepped && !time.UnixMilli(g.memory.HeldAt).After(run.ShownAt) && !r.isAnothers(s, run):
		return haltBreach{describeRun(run) + " has run since the halt began", model.AdviceOnRunDuringHalt, run.At}
	case a.conduct.RepliesWithoutCallsSince(since) && (a.Status != "idle" || r.mayBeSentOn(a.conduct)):
		return haltBreach{"it goes on replying and calls no tool, so there is no call to hold", model.AdviceOnLoop, since}
	}
	return haltBreach{}
}

// isAnothers reports whether a call was made by a second process that works on the same conversation.
func (r *reader) isAnothers(s *session, run activity.Run) bool {
	if r.w.Guard.Heard == nil || s.isThread() {
		return false
	}
	heard := r.heardAfter(s, run)
	return heard.LatestPID != 0 && heard.LatestPID != s.entry.PID && !heard.Missed(run.ID, run.At)
}

// stopLoop names the hook that keeps a session's turn from ending. hooks are the rows of all sessions.
func (s *session) stopLoop(hooks []model.Hook) []model.Problem {
	conduct := s.activity.conduct
	if conduct.StopBlocks < activity.StopLoopFrom || !conduct.Replies[2].After(s.startedAt()) {
		return nil
	}
	var declared, blocking []string
	for _, h := range hooks {
		isStop := h.Event == cmp.Or(s.agent().Hooks.StopEvent, verdict.Stop)
		if h.Session != s.id || !isStop || h.Disabled || h.Verdict == verdict.Dead {
			continue
		}
		declared = append(declared, h.Name)
		if h.Verdict == verdict.Blocked || h.Verdict == verdict.Failed || (h.File != "" && h.File == conduct.StopHookFile) {
			blocking = append(blocking, h.Name)
		}
	}
	if len(blocking) == 0 {
		blocking = declared
	}
	which := "a Stop hook"
	if len(blocking) > 0 {
		which = "the Stop hook " + strings.Join(blocking, " or ")
	}
	message := fmt.Sprintf("%s has kept its turn from ending at least %d times in a row, with no tool call between", which, activity.StopLoopFrom)
	return []model.Problem{s.problem(model.StopHookLoop, message, which)}
}

// mayBeSentOn is for a session that looks idle, as one does for a moment while a Stop hook decides.
func (r *reader) mayBeSentOn(conduct activity.Conduct) bool {
	const decidingTime = 3 * time.Second
	decidedBy := conduct.Replies[2].Add(decidingTime)
	if conduct.StopBlocks == 0 || !decidedBy.After(r.now()) {
		return false
	}
	r.cache.DueAt(decidedBy)
	return true
}
