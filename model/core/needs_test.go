package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/core"
)

// working is the guarded machine, whose toy agent also tells what its sessions do.
type working struct {
	*guarded
	// events are each session's, by its pid.
	events   map[int][]activity.Event
	starting []*consent.Registration
}

func withWork(t *testing.T, test func(w *working)) {
	withGuard(t, func(g *guarded) {
		w, adapt := &working{guarded: g, events: map[int][]activity.Event{}}, g.adapt
		g.adapt = func(world *core.World) {
			adapt(world)
			d := &world.Drivers[0]
			d.Starting = func(*core.Scope) []*consent.Registration { return w.starting }
			d.Activity = func(_ *core.Scope, entry *consent.Registration) core.Activity {
				turn := &activity.Progress{}
				for _, e := range w.events[entry.PID] {
					turn.Take(e)
				}
				return core.Activity{Status: entry.Status, Since: time.UnixMilli(entry.StatusAt), Turn: turn, APIError: turn.State == activity.Failed}
			}
			d.Timeline = func(_ *core.Scope, entry *consent.Registration, _ activity.Request) (timeline activity.Timeline) {
				for _, e := range w.events[entry.PID] {
					timeline.Take(e)
				}
				return timeline
			}
		}
		test(w)
	})
}

// happens records an event a second later, and then gives the session that status.
func (w *working) happens(entry consent.Registration, e activity.Event, status string) {
	time.Sleep(time.Second)
	e.At = time.Now()
	w.events[entry.PID] = append(w.events[entry.PID], e)
	entry.Status, entry.StatusAt = status, e.At.UnixMilli()
	w.change(func() { w.entries["/toy/"+entry.Name] = entry }, "/toy/"+entry.Name)
}

func (w *working) types(entry consent.Registration) {
	w.happens(entry, activity.Event{Kind: activity.Spoke, Speech: typedSpeech}, "busy")
}

func (w *working) ends(entry consent.Registration, outcome activity.Outcome) {
	w.happens(entry, activity.Event{Kind: activity.TurnEnded, Outcome: outcome}, "idle")
}

// needs compares the rows with a line like "a:died b:unseen c:".
func (w *working) needs(want string) {
	w.t.Helper()
	var got []string
	for _, row := range w.core().Snapshot().Sessions {
		got = append(got, row.Name+":"+string(row.Needs)+map[bool]string{true: "unseen"}[row.Unseen])
	}
	if fmt.Sprint(got) != "["+want+"]" {
		w.t.Errorf("got %v, want %s", got, want)
	}
}

func TestOnlyAFinishedTurnIsUnseenAndOnlyUntilItIsSeen(t *testing.T) {
	withWork(t, func(w *working) {
		a := w.start("a")
		w.needs("a:")
		for outcome, want := range map[activity.Outcome]string{activity.Interrupted: "a:", activity.Failed: "a:api-error", activity.Done: "a:unseen"} {
			w.types(a)
			w.needs("a:")
			w.ends(a, outcome)
			w.needs(want)
		}
		w.types(a)
		w.ends(a, activity.Done)
		shown := w.core().Snapshot().Sessions[0].Marks()[0].Target()
		w.types(a)
		w.ends(a, activity.Done)
		w.does(model.Action{Verb: model.Acknowledge, Targets: []model.Target{shown}}, true, "marked a as seen")
		w.needs("a:unseen") // That was the mark of the turn before.
		w.does(on(model.Acknowledge, "done"), true, "marked a as seen")
		w.needs("a:")
	})
}

func TestARefusalNeedsYouOnceForEachSender(t *testing.T) {
	withWork(t, func(w *working) {
		s := w.talk("a")
		fromScript := func() {
			s.say(pushedSpeech, "bare")
			s.wantCall("refused", "")
		}
		s.say(pushedSpeech, "push")
		w.needs("a:refused")
		w.does(on(model.Acknowledge, "refused"), true, "")
		s.say(pushedSpeech, "push")
		w.needs("a:")
		fromScript()
		w.needs("a:refused")
		w.types(s.entry)
		w.needs("a:")
		s.say(pushedSpeech, "push")
		w.needs("a:refused")

		w.does(on(model.Disarm, "a"), true, "")
		w.needs("a:")
		w.types(s.entry)
		fromScript()
		w.does(on(model.Reset, "a"), true, "")
		w.needs("a:")
		if log := w.core().Do(model.Action{Verb: model.ListSessionLog, Targets: on("", "a").Targets, Lines: 99}).Listing.Log; log[0].Sender() != "api" {
			t.Errorf("the log is %+v", log)
		}
	})
}

func TestALiveViewNoticesAStoppedProcessWithNoEvent(t *testing.T) {
	withWork(t, func(w *working) {
		busy, idle := w.start("busy"), w.start("idle")
		w.types(busy)
		latest := w.watch()
		latest(moment)
		stop := func(pid int, stopped bool) {
			defer w.read("")()
			p := w.processes[pid]
			p.Stopped = stopped
			w.processes[pid] = p
		}
		for _, step := range []struct {
			pid, row int
			stopped  bool
			within   time.Duration
		}{{busy.PID, 0, true, 2 * time.Second}, {busy.PID, 0, false, time.Second}, {idle.PID, 1, true, 7 * time.Second}, {idle.PID, 1, false, time.Second}} {
			stop(step.pid, step.stopped)
			if row := latest(step.within + moment).Sessions[step.row]; (row.Needs == model.NeedSuspended) != step.stopped {
				t.Errorf("%+v: got %+v", step, row)
			}
		}
	})
}

func TestASessionThatDiesInMidTurnKeepsARowUntilItIsCleared(t *testing.T) {
	withWork(t, func(w *working) {
		a, b, c, rested := w.start("a"), w.start("b"), w.start("c"), w.start("rested")
		w.does(on(model.Arm, "c"), true, "")
		for _, entry := range []consent.Registration{a, b, c, rested} {
			w.types(entry)
			w.happens(entry, activity.Event{Kind: activity.CallBegan, Call: activity.Call{ID: "1", Tool: "Bash"}}, "busy")
		}
		w.ends(rested, activity.Done)
		for _, entry := range []consent.Registration{a, b, c, rested} {
			w.kill(entry)
		}
		w.needs("a:died b:died c:died")
		w.does(model.Action{Verb: model.Halt, All: true}, true, "no session is running")
		w.does(on(model.Halt, "a"), false, "a has ended")
		w.does(model.Action{Verb: model.Reap, DryRun: true}, true, "would clear the row of b")
		w.does(on(model.Acknowledge, "died:"+w.core().Snapshot().Sessions[0].ID), true, "")
		w.needs("b:died c:died")
		w.does(on(model.Reap, "c"), true, "cleaned up after c")
		w.needs("b:died")

		// A live session wins the name, except for reap.
		again := w.start("b2")
		again.Name = "b"
		w.change(func() { w.entries["/toy/b2"] = again })
		w.does(on(model.Halt, "b"), true, "halted b")
		w.does(on(model.Reap, "b"), true, "cleared the row of b")
		w.needs("b:")
		if got := w.timeline("a", 9); got != "prompt: call:interrupted end:interrupted action:failed action:done" {
			t.Errorf("the timeline of a dead session is %s", got)
		}
	})
}

func TestAConversationThatIsResumedHasNotDied(t *testing.T) {
	withWork(t, func(w *working) {
		old, resumed := w.start("old"), w.start("resumed")
		old.SessionID, resumed.SessionID = "chat", "chat"
		w.types(old)
		w.kill(old)
		w.needs("old:died resumed:")
		w.ends(resumed, activity.Interrupted)
		w.needs("resumed:")
	})
}

func TestADialogGetsARowAfterAFewSecondsThatNoActionTouches(t *testing.T) {
	withWork(t, func(w *working) {
		w.starting = []*consent.Registration{{PID: 7, Cwd: "/src/new", WaitingFor: "whether to go on", StartedAt: time.Now().UnixMilli()}}
		w.autoArm("/src/new")
		latest := w.watch()
		if rows := latest(2 * time.Second).Sessions; len(rows) > 0 {
			t.Errorf("at once there is %+v", rows)
		}
		if s := latest(2 * time.Second); s.Line() != "0 armed, 1 needs you, capture open" {
			t.Errorf("got %q", s.Line())
		}
		w.does(disarmAll, true, "no session is armed")
		w.does(on(model.Arm, "new"), false, "new has not started: it asks whether to go on")
	})
}

func (w *working) timeline(name string, lines int) string {
	w.t.Helper()
	a := on(model.ListTimeline, name)
	a.Lines = lines
	var words []string
	for _, e := range w.core().Do(a).Listing.Timeline.Entries {
		words = append(words, fmt.Sprint(e.Kind, e.From, ":", e.Outcome))
	}
	return strings.Join(words, " ")
}

func TestATimelineHasOurOwnActionsOnThatSessionAlone(t *testing.T) {
	withWork(t, func(w *working) {
		s := w.talk("a")
		w.start("b")
		w.types(s.entry)
		w.does(on(model.Halt, "a", "b"), true, "")
		w.ends(s.entry, activity.Done)
		s.say(pushedSpeech, "push")
		for range 100 {
			w.does(on(model.Disarm, "b"), true, "")
		}
		for lines, want := range map[int]string{9: "prompt: action:done end:done pushapi:refused", 2: "end:done pushapi:refused"} {
			if got := w.timeline("a", lines); got != want {
				t.Errorf("the last %d are %s", lines, got)
			}
		}
		w.does(on(model.ListTimeline, "nobody"), false, "no session matches")
		w.does(on(model.ListSessionLog, "nobody"), false, "no session matches")
	})
}

func TestMarksOfFinishedTurnsDoNotPushOutOtherAcks(t *testing.T) {
	inMemory(t, func(m *memory) {
		ack := func(id string) {
			m.does(model.Action{Verb: model.Acknowledge, Targets: []model.Target{{Name: id, Identity: "1"}}}, true, "")
		}
		ack("stale-file:a")
		for i := range 600 {
			ack(fmt.Sprint("done:", i))
		}
		if len(m.acks) != 500 || m.acks[0].ID != "stale-file:a" {
			t.Errorf("there are %d acks, from %+v", len(m.acks), m.acks[0])
		}
	})
}
