package core

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"interlock/model"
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
	_, lockedDown := r.w.Capture.Holds.Read(gate.Lockdown)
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
	}
	return "it is halted. " + r.command("resume") + " ends that"
}

// holdWhileHalted gives the zero Answer when the call may be judged. Otherwise it gives the
// refusal of a call whose agent has ended, or whose time is nearly up.
func (r *guardRun) holdWhileHalted(began time.Time) guard.Answer {
	if r.haltCause() == "" {
		return guard.Answer{}
	}
	self := guard.ProcessOf(r.w.Processes.Process(r.w.PID))
	setWaiting := func(add ...guard.Process) {
		r.remember(func(m *guard.Memory) {
			m.Waiting = append(slices.DeleteFunc(m.Waiting, func(p guard.Process) bool { return p == self || !r.stillRuns(p) }), add...)
			if len(add) > 0 {
				m.HeldAt = r.w.Now().UnixMilli()
			}
		})
	}
	setWaiting(self)
	defer setWaiting()
	r.agent.Guard.Judging.prepare(r)

	timeout := r.toolTimeout()
	hold := Hold{
		Over:     func() bool { return r.haltCause() == "" || r.whyAbandoned(began) != "" },
		Deadline: began.Add(timeout - min(timeout/4, 5*time.Second)),
		Halts:    []string{r.w.Capture.Holds.Path(gate.Lockdown)},
		Watch:    model.Watchlist{PIDs: []int{r.owner.PID}},
		Blind:    r.w.CheckState() != nil,
	}
	for _, owner := range r.owners() {
		hold.Halts = append(hold.Halts, r.w.Guard.Halts.Path(owner))
	}
	if r.agent.Guard.WasCancelled != nil && filepath.IsAbs(r.call.Transcript) {
		hold.Watch.Files = []string{r.call.Transcript}
	}
	for {
		r.request.Wait(hold)
		switch cause, abandoned := r.haltCause(), r.whyAbandoned(began); {
		case abandoned != "":
			return guard.Answer{Refuse: true, ToPerson: abandoned}
		case cause == "":
			return guard.Answer{}
		case !r.w.Now().Before(hold.Deadline):
			r.log(r.session(), model.Entry{Action: model.RefusePush, Outcome: model.Refused, Code: model.CodeHaltTimedOut})
			return guard.Answer{Refuse: true, ToPerson: "refused a tool call that could wait no longer, because " + cause + "."}
		}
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
