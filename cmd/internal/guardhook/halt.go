package guardhook

import (
	"cmp"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
	"interlock/sources/procs"
	"interlock/sources/watch"
)

// lookEvery is the safety net under the events, and lookBlind replaces it without them.
const lookEvery, lookBlind = time.Minute, 250 * time.Millisecond

// cancellable is an agent that leaves a hook running when the person cancels its call.
type cancellable interface {
	WasCancelled(call guard.Call, since time.Time) bool
}

// haltCause says why the session is halted and how to end that, or returns "".
func (r *run) haltCause() string {
	halt, lockedDown := r.place.Halts().Read(r.owner), r.place.LockedDown()
	if !lockedDown && !halt.Holds(r.owner) {
		return ""
	}
	switch err := r.place.CheckState(); {
	case err != nil:
		return "interlock cannot see whether it is halted: " + text.Clean(err.Error())
	case lockedDown:
		return "there is a lockdown. `interlock lockdown --release` ends it"
	case halt.Fault != "":
		return "it may be halted: " + text.Clean(halt.Fault) + ". " + r.command("resume") + " ends that"
	}
	return "it is halted. " + r.command("resume") + " ends that"
}

// waitWhileHalted returns when the call may be judged. Otherwise it gives the
// refusal of a call whose agent has ended, or whose time is nearly up.
func (r *run) waitWhileHalted(began time.Time) (refusal guard.Answer, goesOn bool) {
	if r.haltCause() == "" {
		return guard.Answer{}, true
	}
	var system procs.System
	self := guard.ProcessOf(system.Process(os.Getpid()))
	setWaiting := func(add ...guard.Process) {
		r.remember(func(m *guard.Memory) {
			m.Waiting = slices.DeleteFunc(m.Waiting, func(p guard.Process) bool { return p == self || !p.Is(system.Process(p.PID)) })
			m.Waiting = append(m.Waiting, add...)
		})
	}
	setWaiting(self)
	defer setWaiting()
	if r.transcripts != nil {
		_, _ = r.readTranscript(false, r.hearsUnannounced()) // This leaves less to do at the resume.
	}

	timeout := cmp.Or(r.core().ToolTimeout(r.place.Agent(r.agentName), r.entry), r.agent.ToolTimeout())
	timeIsUp := time.After(time.Until(began.Add(timeout - min(timeout/4, 5*time.Second))))
	w := watch.New() // It is not closed, which would only delay the answer.
	for {
		cause, changed := r.awaitChange(w, began, timeIsUp)
		switch {
		case r.agentEnded():
			return guard.Answer{Refuse: true, ToPerson: "the agent has ended."}, false
		case r.wasCancelled(began):
			return guard.Answer{Refuse: true, ToPerson: "the call that waited was cancelled."}, false
		case cause == "":
			return guard.Answer{}, true
		case !changed:
			r.log(r.session(), model.RefusePush, "halt-timed-out")
			return guard.Answer{Refuse: true, ToPerson: "refused a tool call that could wait no longer, because " + cause + "."}, false
		}
	}
}

// awaitChange gives the halt's cause, and unless that is "", first waits until it may
// have changed or the time is up.
func (r *run) awaitChange(w *watch.Watcher, began time.Time, timeIsUp <-chan time.Time) (cause string, changed bool) {
	list := model.Watchlist{PIDs: []int{r.owner.PID}}
	removed, stop := signalRemovals(r.place.Halts().Folder(), filepath.Dir(r.place.LockdownFile()))
	defer stop()
	if removed == nil {
		list.Files = []string{r.place.Halts().Path(r.owner), r.place.LockdownFile()}
	}
	if _, ok := r.agent.(cancellable); ok && r.call.Transcript != "" {
		list.Files = append(list.Files, r.call.Transcript)
	}
	defer signal.Stop(removed)
	every := lookEvery
	if w.Watch(list) != nil || r.place.CheckState() != nil {
		every = lookBlind
	}
	w.Take()
	cause = r.haltCause()
	if cause == "" || r.agentEnded() || r.wasCancelled(began) {
		return cause, true
	}
	select {
	case <-removed:
	case <-w.Ready():
	case <-time.After(every):
	case <-timeIsUp:
		return cause, false
	}
	return r.haltCause(), true
}

func (r *run) agentEnded() bool {
	agent := procs.System{}.Process(r.owner.PID)
	return agent.Life != consent.LifeUnknown && !r.owner.Is(agent)
}

func (r *run) wasCancelled(since time.Time) bool {
	agent, ok := r.agent.(cancellable)
	return ok && agent.WasCancelled(r.call, since)
}
