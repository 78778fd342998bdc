package core_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
)

func allowing(a guard.Allowance, lasts time.Duration) model.Action {
	action := on(model.Allow, "web")
	action.Allow, action.For = a, lasts
	return action
}

func from(route guard.RouteName, name string) guard.Speech {
	return guard.Speech{Kind: guard.Pushed, Push: guard.Push{Route: route, From: name}}
}

var fromAPI = guard.Allowance{From: []string{"api"}}

func TestATurnRunsOnlyIfEveryoneWhoHasSpokenInItIsAllowed(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.talk("web")
		s.say(typedSpeech, "")
		if answer := s.say(from(guard.Peers, "api"), "push"); !strings.Contains(answer.ToPerson, "--route peers --from api`, or for all, `interlock arm") {
			t.Errorf("got %+v", answer)
		}
		g.does(allowing(fromAPI, 0), true, "web now takes pushes from api")
		if row := s.row(); row.Armed || row.Consent != consent.Off || peersOf(row) != guard.Open || row.Needs == model.NeedRefused {
			t.Errorf("got %+v", row)
		}
		if s.say(from(guard.Peers, "api"), "push").Refuse {
			t.Error("the allowed sender was refused")
		}
		s.wantCall("run", "")
		s.say(from(guard.Team, "bob"), "plain")
		s.say(from(guard.Peers, "api"), "push")
		s.wantCall("refused", "a push from bob")
		g.does(allowing(guard.Allowance{Routes: []guard.RouteName{guard.Team}}, 0), true, "by team")
		s.wantCall("run", "")
		s.say(guard.Speech{Kind: guard.UnknownOrigin}, "")
		s.wantCall("asked", "unknown origin")
	})
}

func TestEachWayThatAnAllowanceEnds(t *testing.T) {
	do := func(verbs ...model.Verb) func(*talk) {
		return func(s *talk) {
			for _, verb := range verbs {
				s.core().Do(on(verb, "web"))
			}
		}
	}
	for name, end := range map[string]func(*talk){
		"its time": func(*talk) { time.Sleep(30 * time.Minute) },
		"a disarm": do(model.Disarm), "a reset": do(model.Reset), "a lockdown": do(model.Lockdown, model.ReleaseLockdown),
		"a disarm on lock": func(s *talk) { s.core().DisarmForLock(t.Context()) },
		"pad's disarm": func(s *talk) {
			kept := s.allowed.files
			s.allowed.files = map[string]model.Grants{}
			do(model.Disarm)(s)
			s.allowed.files = kept
		},
		"damage": func(s *talk) {
			s.allowed.readErr = errors.New("garbled")
			s.is("web:disarmed ! unreadable-allowance")
		},
		"a clock that is set back": func(s *talk) { s.began = s.began.Add(-time.Hour) },
		"a reused pid": func(s *talk) {
			for path, grants := range s.allowed.files {
				grants.Owner.Start = "0"
				s.allowed.files[path] = grants
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withGuard(t, func(g *guarded) {
				s := g.talk("web")
				s.say(typedSpeech, "")
				g.does(on(model.Disarm, "web"), true, "disarmed")
				g.does(allowing(guard.Allowance{}, 30*time.Minute), true, "every push, for 30m")
				s.say(pushedSpeech, "plain")
				s.wantCall("run", "")
				end(s)
				s.wantCall("refused", "refused a push")
				if row := s.row(); row.Allowed != nil || peersOf(row) != guard.Closed {
					t.Errorf("got %+v", row)
				}
			})
		})
	}
}

func TestAlwaysAllowCoversEverySessionThatIsNotDisarmed(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.talk("web")
		if err := g.config.Guard.AlwaysAllow.UnmarshalTOML([]string{"team"}); err != nil {
			t.Fatal(err)
		}
		s.say(typedSpeech, "")
		s.say(from(guard.Team, "bob"), "plain")
		s.wantCall("run", "")
		g.configErr = errors.New("garbled")
		s.wantCall("refused", "bob")
		g.configErr = nil
		g.does(on(model.Disarm, "web"), true, "disarmed")
		s.wantCall("refused", "bob")
	})
}

func TestAnAllowanceThatCannotHoldIsNotGiven(t *testing.T) {
	withGuard(t, func(g *guarded) {
		g.talk("web").say(typedSpeech, "")
		g.does(allowing(guard.Allowance{}, 0), false, "give --from, --route or --for")
		g.does(allowing(fromAPI, -time.Second), false, "above zero")
		g.does(allowing(guard.Allowance{From: []string{" "}}, 0), false, "cannot be empty")
		g.does(allowing(guard.Allowance{Routes: []guard.RouteName{"pad"}}, 0), false, "is no route that can be allowed")
		g.allowed.err = errors.New("no space left")
		g.does(allowing(fromAPI, 0), false, "nothing was allowed to web: no space left")
		g.allowed.err, g.isOlder, g.config.Limits.Calls = nil, true, 5
		g.does(allowing(fromAPI, 0), false, "an older interlock")
		g.is("web:off ! guard-outdated")
		g.isOlder = false
		g.core().Do(on(model.Lockdown))
		g.does(allowing(fromAPI, 0), false, "lockdown")
		if len(g.allowed.files) > 0 {
			t.Errorf("there is %v", g.allowed.files)
		}
	})
}

func TestASessionThatAllowsItselfIsMarked(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.talk("web")
		inside := g.world()
		inside.Caller.Socket, inside.Caller.Agent = s.entry.Socket, s.entry.PID
		core.New(inside, core.Options{}).Do(model.Action{Verb: model.Allow, Allow: fromAPI})
		if row := s.row(); !row.SelfArmed || row.Armed {
			t.Errorf("got %+v", row)
		}
		g.does(allowing(fromAPI, 0), true, "now takes")
		if row := s.row(); row.SelfArmed || len(row.Allowed.List()) != 1 {
			t.Errorf("after the operator has given the same: %+v", row)
		}
	})
}
