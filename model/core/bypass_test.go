package core_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
)

// checked is the machine whose guard records its calls, and whose toy agent moves conversations.
type checked struct {
	*working
	heardCalls    map[string]guard.Heard
	recordsSince  time.Time
	conversations map[string]guard.Conversation
	// moves has where each conversation has gone, and forks the origin of each thread.
	moves             map[string]guard.Move
	forks             map[string]string
	moveErr, heardErr error
	settingsSaved     time.Time
}

func withChecks(t *testing.T, test func(c *checked)) {
	withWork(t, func(w *working) {
		c := &checked{
			working: w, heardCalls: map[string]guard.Heard{}, recordsSince: time.Now(), conversations: map[string]guard.Conversation{},
			moves: map[string]guard.Move{}, forks: map[string]string{},
		}
		earlier := w.adapt
		w.adapt = func(world *core.World) {
			earlier(world)
			world.Guard.Heard, world.Guard.Conversations = memoryHeard{c}, memoryConversations{c}
			d := &world.Drivers[0].Guard
			ofSession := d.Settings.OfSession
			d.Settings.OfSession = func(scope *core.Scope, entry *consent.Registration) guard.Declaration {
				declaration := ofSession(scope, entry)
				declaration.Since = c.settingsSaved
				return declaration
			}
			d.MovedTo = func(_ *core.Scope, from guard.Conversation) (guard.Move, error) {
				if c.moveErr != nil {
					return guard.Move{}, c.moveErr
				}
				return c.moves[from.ID], nil
			}
			d.ForkedFrom = func(_ *core.Scope, entry *consent.Registration) (string, time.Time, error) {
				return c.forks[entry.SessionID], time.UnixMilli(entry.StartedAt), nil
			}
		}
		test(c)
	})
}

type memoryHeard struct{ c *checked }

func (memoryHeard) Path(conversation string) string { return "/heard/" + conversation }

func (m memoryHeard) Read(conversation string) guard.Heard {
	heard := m.c.heardCalls[conversation]
	heard.Since = m.c.recordsSince
	return heard
}

func (m memoryHeard) Update(conversation string, change func(*guard.Heard)) error {
	if m.c.heardErr == nil {
		heard := m.c.heardCalls[conversation]
		change(&heard)
		m.c.heardCalls[conversation] = heard
	}
	return m.c.heardErr
}

// session starts one whose conversation is named after its pid, as its transcript is.
func (c *checked) session(name string, change ...func(*consent.Registration)) *talk {
	time.Sleep(time.Second)
	s := c.talk(name)
	s.entry.SessionID = fmt.Sprint(s.entry.PID)
	for _, apply := range change {
		apply(&s.entry)
	}
	c.entries["/toy/"+name] = s.entry
	s.write(record{Speech: typedSpeech})
	return s
}

// runs records a call, which passes through the guard if isHooked is set.
func (c *checked) runs(s *talk, isHooked bool, proof activity.Proof) {
	call := activity.Call{ID: fmt.Sprint("call", c.calls+1), Tool: "Bash"}
	c.happens(s.entry, activity.Event{Kind: activity.CallBegan, Call: call}, "busy")
	if isHooked {
		s.call()
	} else {
		c.calls++
	}
	c.happens(s.entry, activity.Event{Kind: activity.CallEnded, Call: call, Outcome: activity.OK, Proof: proof}, "busy")
}

func (c *checked) wantProblems(want ...string) {
	c.t.Helper()
	var got []string
	for _, p := range c.core().Snapshot().Problems {
		got = append(got, p.Code)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		c.t.Errorf("got the problems %v, want %v", got, want)
	}
}

func TestTheGuardIsBrokenJustWhileItsLatestMissHasNoLaterCall(t *testing.T) {
	for seed := range uint64(20) {
		withChecks(t, func(c *checked) {
			random, s, isBroken := rand.New(rand.NewPCG(seed, 0)), c.session("web"), false
			s.say(typedSpeech, "")
			for step := range 30 {
				isHooked, proof := random.IntN(2) == 0, activity.Proof(random.IntN(3))
				if c.runs(s, isHooked, proof); random.IntN(4) == 0 {
					s.say(typedSpeech, "")
					c.types(s.entry)
				}
				isBroken = !isHooked && (isBroken || proof == activity.RanAfterHook)
				row := s.row()
				if (row.Guard == guard.Broken) != isBroken || row.Exposed() != isBroken {
					t.Fatalf("seed %d, step %d: got %s because %s, want broken to be %t", seed, step, row.Guard, row.GuardReason, isBroken)
				}
			}
		})
	}
}

func TestADisarmWarnsOfTheRoutesThatABypassHasOpened(t *testing.T) {
	for _, isHooked := range []bool{true, false} {
		withChecks(t, func(c *checked) {
			s := c.session("web")
			s.say(typedSpeech, "")
			c.runs(s, isHooked, activity.RanAfterHook)
			if res := c.core().Do(on(model.Disarm, "web")); !res.OK() || (len(res.Warnings) == 0) != isHooked {
				t.Errorf("with the hook run being %t: got %+v", isHooked, res)
			}
		})
	}
}

func TestAMissedCallProvesNothingWithoutARecordOrBeforeTheGuard(t *testing.T) {
	for name, tc := range map[string]struct {
		after func(c *checked, s *talk)
		want  guard.Status
	}{
		"nothing else":          {func(*checked, *talk) {}, guard.Broken},
		"the records begin now": {func(c *checked, _ *talk) { c.recordsSince = time.Now() }, guard.On},
		"there are no records":  {func(c *checked, _ *talk) { c.recordsSince = time.Time{} }, guard.On},
		"a call is not recorded": {func(c *checked, s *talk) {
			c.heardErr = errDisk
			c.runs(s, true, activity.RanAfterHook)
		}, guard.On},
		"an older guard has run": {func(c *checked, _ *talk) {
			memory := c.memories["100"]
			memory.RecordsFrom = 0
			c.memories["100"] = memory
		}, guard.On},
		"the settings are saved": {func(c *checked, _ *talk) { c.settingsSaved = time.Now() }, guard.Unheard},
		"it was never heard":     {func(c *checked, _ *talk) { clear(c.memories) }, guard.Broken},
		"it was just installed": {func(c *checked, _ *talk) {
			clear(c.memories)
			c.settingsSaved = time.Now().Add(-3 * time.Second)
		}, guard.Unheard},
		"another process has resumed it": {func(c *checked, s *talk) {
			s.entry.StartedAt = time.Now().UnixMilli()
			c.entries["/toy/web"] = s.entry
		}, guard.On},
	} {
		withChecks(t, func(c *checked) {
			s := c.session("web")
			s.say(typedSpeech, "")
			c.runs(s, false, activity.RanAfterHook)
			if tc.after(c, s); s.row().Guard != tc.want {
				t.Errorf("%s: got %s, want %s", name, s.row().Guard, tc.want)
			}
		})
	}
}

func TestACallThatRunsDuringAHaltBreaksItUntilTheNextIsHeld(t *testing.T) {
	for _, halt := range []model.Action{on(model.Halt, "web"), lockdown} {
		withChecks(t, func(c *checked) {
			s := c.session("web")
			s.say(typedSpeech, "")
			c.runs(s, false, activity.RanWithoutHook)
			c.does(halt, true, "halted web")
			time.Sleep(time.Second)
			c.runs(s, false, 0)
			c.wantProblems()
			c.runs(s, false, activity.RanWithoutHook)
			c.wantProblems("halt-unenforced")
			c.does(halt, false, "a call of Bash has run since the halt began")
			if row := s.row(); row.Halt != guard.Pending || row.Guard != guard.On || row.State()[0].Words != "not halted" {
				t.Errorf("got %+v", row)
			}
			time.Sleep(time.Second)
			s.wantCall("refused", "could wait no longer")
			c.wantProblems()
		})
	}
}

func TestRepliesWithoutCallsBreakAHaltAndAStopHookIsNamed(t *testing.T) {
	withChecks(t, func(c *checked) {
		s := c.session("web")
		s.say(typedSpeech, "")
		loop := func(rounds int) {
			for range rounds {
				c.happens(s.entry, activity.Event{Kind: activity.Replied}, "busy")
				c.happens(s.entry, activity.Event{Kind: activity.StopBlocked}, "busy")
			}
		}
		loop(4)
		c.runs(s, true, activity.RanAfterHook)
		loop(2)
		c.does(on(model.Halt, "web"), true, "halted web")
		loop(2)
		c.wantProblems()
		loop(1)
		c.wantProblems("halt-unenforced", "stop-hook-loop")
		if problems := c.core().Snapshot().Problems; !strings.Contains(problems[0].Advice, "interlock kill") {
			t.Errorf("got %+v", problems)
		}
		c.types(s.entry)
		c.wantProblems()
	})
}
