package core

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/text"
)

// Hold is a tool call that must wait.
type Hold struct {
	// Over reports whether the wait has ended. It is to be asked after each change.
	Over     func() bool
	Deadline time.Time
	// Halts are the files whose removal may end the wait, and Watch is all else that may.
	Halts []string
	Watch model.Watchlist
	// Blind is set if no event can be expected, so that Over must be polled.
	Blind bool
}

// owners are all whose halts hold the call.
func (r *guardRun) owners() []guard.Owner { return append([]guard.Owner{r.owner}, r.otherOwners...) }

// haltCause says why the session is halted and how to end that, or returns "".
func (r *guardRun) haltCause() string {
	var halt *guard.Halt
	for _, owner := range r.owners() {
		if found := r.w.Guard.Halts.Read(owner); halt == nil && found.Holds(owner) {
			halt = found
		}
	}
	lockedDown := r.isLockedDown()
	if !lockedDown && halt == nil {
		return ""
	}
	switch err := r.w.CheckState(); {
	case err != nil:
		return "interlock cannot see whether it is halted: " + text.Clean(err.Error())
	case lockedDown:
		return "there is a lockdown. `interlock lockdown --release` ends it"
	case halt.Fault != "":
		return "it may be halted: " + text.Clean(halt.Fault) + ". " + r.command("resume") + " ends that"
	case halt.Reason != "":
		return model.LimitWords(text.Cut(halt.Reason, 32)) + ". " + r.command("resume") + " lets it go on"
	}
	return "it is halted. " + r.command("resume") + " ends that"
}

func (r *guardRun) isLockedDown() bool {
	_, lockedDown := r.w.Capture.Holds.Read(gate.Lockdown)
	return lockedDown
}

// endOfWait is how a call has come out of a halt. The zero value has met none.
type endOfWait struct {
	since time.Time
	// wasStepped is set if the halt still stands.
	wasStepped bool
	// refusal is set if the call was denied, its agent has ended, or its time is nearly up.
	refusal guard.Answer
}

// holdWhileHalted returns when the call may be judged, or has been refused.
func (r *guardRun) holdWhileHalted(began time.Time) (end endOfWait) {
	if r.haltCause() == "" {
		return end
	}
	end.since = r.w.Now()
	held := r.newHeldCall(end.since)
	r.sweepHeld()
	held.publish()
	r.noteWaiting(held.Guard, true, false)
	defer func() {
		r.noteWaiting(held.Guard, false, end.wasStepped)
		held.withdraw()
	}()
	r.agent.Guard.Judging.prepare(r)

	hold := r.newHold(began, held)
	refuse := func(why string) endOfWait { return endOfWait{refusal: guard.Answer{Refuse: true, ToPerson: why}} }
	for {
		r.request.Wait(hold)
		switch answer, cause, abandoned := held.answer(), r.haltCause(), r.whyAbandoned(began); {
		case abandoned != "":
			return refuse(abandoned)
		case answer == guard.Denied:
			return endOfWait{refusal: guard.Answer{Refuse: true, TurnGoesOn: true, ToPerson: "you have denied this call."}}
		case cause == "":
			return end
		case answer == guard.Stepped && !r.isLockedDown():
			end.wasStepped = true
			return end
		case !r.w.Now().Before(hold.Deadline):
			r.log(r.session(), model.Entry{Action: model.RefusePush, Outcome: model.Refused, Code: model.CodeHaltTimedOut})
			return refuse("refused a tool call that could wait no longer, because " + cause + ".")
		case answer != guard.Unanswered: // Its record is damaged, or a lockdown has overtaken its step.
			held.withdraw()
			held.publish()
		}
	}
}

func (r *guardRun) newHold(began time.Time, held *heldCall) Hold {
	timeout := r.toolTimeout()
	hold := Hold{
		Over: func() bool {
			return held.answer() != guard.Unanswered || r.haltCause() == "" || r.whyAbandoned(began) != ""
		},
		Deadline: began.Add(timeout - min(timeout/4, 5*time.Second)),
		Halts:    []string{r.w.Capture.Holds.Path(gate.Lockdown)},
		Watch:    model.Watchlist{PIDs: []int{r.owner.PID}},
		Blind:    r.w.CheckState() != nil,
	}
	for _, owner := range r.owners() {
		hold.Halts = append(hold.Halts, r.w.Guard.Halts.Path(owner))
	}
	if held.isPublished {
		hold.Halts = append(hold.Halts, held.store.Path(held.HeldRecord, guard.Unanswered))
	}
	if r.agent.Guard.WasCancelled != nil && filepath.IsAbs(r.call.Transcript) {
		hold.Watch.Files = []string{r.call.Transcript}
	}
	return hold
}

func (r *guardRun) noteWaiting(self guard.Process, waits, wasStepped bool) {
	r.remember(func(m *guard.Memory) {
		m.Waiting = slices.DeleteFunc(m.Waiting, func(p guard.Process) bool { return p == self || !r.stillRuns(p) })
		if waits {
			m.Waiting, m.HeldAt = append(m.Waiting, self), r.w.Now().UnixMilli()
		}
		if wasStepped {
			m.SteppedAt, m.SteppedID = r.w.Now().UnixMilli(), r.call.ID
		}
	})
}

// heldCall is this run's own record. Unless that could be published, only the end of the halt frees the call.
type heldCall struct {
	guard.HeldRecord
	store       HeldStore
	opts        Options
	isPublished bool
}

func (r *guardRun) newHeldCall(since time.Time) *heldCall {
	self := guard.ProcessOf(r.w.Processes.Process(r.w.PID))
	id := cmp.Or(text.Cut(r.call.ID, 128), "call-"+model.Digest(self.Start, since.String(), strconv.Itoa(self.PID)))
	call := guard.HeldCall{ID: id, Tool: text.Cut(r.call.Tool, 64), Since: since.UTC().Round(0)}
	record := guard.HeldRecord{Owner: r.owner, Guard: self, HeldCall: call, Input: text.Cut(r.call.Command, activity.LongestCommand)}
	return &heldCall{HeldRecord: record, store: r.w.Guard.Held, opts: r.opts}
}

func (h *heldCall) publish() {
	h.isPublished = h.store != nil && h.opts.Write("show a held call", func() error { return h.store.Publish(h.HeldRecord) }) == nil
	// A record that does not read back would wake its guard for ever.
	h.isPublished = h.isPublished && h.store.AnswerTo(h.HeldRecord) != ""
}

func (h *heldCall) answer() guard.HeldAnswer {
	if !h.isPublished {
		return guard.Unanswered
	}
	return h.store.AnswerTo(h.HeldRecord)
}

func (h *heldCall) withdraw() {
	if h.store != nil {
		_ = h.opts.Write("withdraw a held call", func() error { // Only read-only mode can refuse.
			h.store.Withdraw(h.HeldRecord)
			return nil
		})
	}
}

// toolTimeout is how long the agent lets the guard hold a call, by all the session's settings.
func (r *guardRun) toolTimeout() (timeout time.Duration) {
	settings := r.agent.Guard.Settings
	if fresh, s, err := r.findAfresh(); err == nil && s.entry != nil {
		timeout = gather(fresh, func() time.Duration { return settings.OfSession(fresh.newScope(), s.entry.Registration).ToolTimeout })
	}
	return cmp.Or(timeout, settings.ToolTimeout())
}

// whyAbandoned says why nobody waits for the call's answer any more, or returns "".
func (r *guardRun) whyAbandoned(since time.Time) string {
	if agent := r.w.Processes.Process(r.owner.PID); agent.Life != consent.LifeUnknown && !r.owner.Is(agent) {
		return "the agent has ended."
	}
	if wasCancelled := r.agent.Guard.WasCancelled; wasCancelled != nil && wasCancelled(r.call, since) {
		return "the call that waited was cancelled."
	}
	return ""
}
