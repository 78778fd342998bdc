package core_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/guard"
)

// wantLogged compares what the guard has logged with words like "refuse:peers".
func (g *guarded) wantLogged(want ...string) {
	g.t.Helper()
	var got []string
	for _, e := range g.log {
		if e.By == model.ViaGuard {
			got = append(got, fmt.Sprint(e.Action, ":", e.Code))
		}
	}
	if !slices.Equal(got, want) {
		g.t.Errorf("the guard has logged %q, want %q", got, want)
	}
}

func peersOf(row model.Session) guard.RouteState { return row.Routes()[1].State }

func TestAPushRunsOnlyWhileTheSessionIsArmed(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.talk("web")
		if row := s.row(); row.Guard != guard.Unheard || peersOf(row) != guard.Unknown {
			t.Errorf("before its first run: %+v", row)
		}
		s.say(typedSpeech, "hello")
		s.wantCall("run", "")
		if answer := s.say(pushedSpeech, "push"); !answer.Refuse || !strings.Contains(answer.ToPerson, "a push from api") {
			t.Errorf("a push that can be recognised got %+v", answer)
		}
		if s.say(typedSpeech, "push").Refuse {
			t.Error("a typed imitation was refused")
		}
		s.say(pushedSpeech, "plain")
		s.wantCall("refused", "interlock arm sess-")
		if row := s.row(); row.Guard != guard.On || peersOf(row) != guard.Closed || !row.LastPush.Refused {
			t.Errorf("after a refusal: %+v", row)
		}
		g.does(on(model.Arm, "web"), true, "armed web")
		s.wantCall("run", "")
		g.does(on(model.Disarm, "web"), true, "disarmed web")
		s.wantCall("refused", "")
		g.wantLogged("refuse:peers", "refuse:peers", "refuse:peers")
	})
}

func TestOneYesCoversOneDoubt(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.talk("web")
		s.wantCall("asked", "holds one of an unknown origin")
		s.say(guard.Speech{Kind: guard.UnknownOrigin}, "")
		s.wantCall("asked", "unknown origin")
		s.write(record{call: fmt.Sprint("yes to call", g.calls)})
		s.wantCall("run", "")
		s.say(guard.Speech{Kind: guard.UnknownOrigin, MidTurn: true}, "")
		s.wantCall("asked", "unknown origin")
		s.say(typedSpeech, "")
		if !s.hook(guard.AtTool, guard.Call{ID: "unrecorded"}).Ask || !s.hook(guard.AtTool, guard.Call{Fault: "garbled"}).Ask {
			t.Error("a call that nothing vouches for was not asked about")
		}
		g.wantLogged("ask:origin-unknown", "ask:origin-unknown", "ask:origin-unknown", "ask:call-unrecorded", "ask:bad-input")
	})
}

func TestWithoutATranscriptTheGuardGoesByHowTheSessionWasStarted(t *testing.T) {
	withGuard(t, func(g *guarded) {
		g.launch = guard.Launch{Prompts: guard.OnePrompt, SavesNothing: true}
		once := g.talk("once")
		for _, text := range []string{"the caller's", "notice"} {
			once.say(guard.Speech{}, text)
			once.wantCall("run", "")
		}
		if !once.say(pushedSpeech, "plain").Refuse {
			t.Error("a second prompt was let in")
		}

		g.launch.Prompts = guard.PromptStream
		stream := g.talk("stream")
		stream.say(guard.Speech{}, "plain")
		stream.wantCall("run", "")
		g.is("once:off stream:off ! origin-unknown")
		if state := peersOf(stream.row()); state != guard.Open {
			t.Errorf("peers is %s", state)
		}
		g.does(on(model.Disarm, "stream"), true, "keeps no transcript")
		stream.wantCall("refused", "an unknown origin")

		g.launch.Prompts = guard.Keyboard
		desk := g.talk("desk")
		desk.say(typedSpeech, "plain")
		desk.wantCall("run", "")
		desk.say(pushedSpeech, "plain")
		desk.wantCall("asked", "keeps no transcript")
	})
}

// thread is a session of an agent that judges by turn, and whose hooks find it by themselves.
func (g *guarded) thread(name string) *talk {
	s := g.talk(name)
	s.entry.Socket, s.entry.SessionID, s.entry.Thread, s.entry.Path = "", "thread-of-"+name, true, "/lock"
	g.entries["/toy/"+name] = s.entry
	g.judging = core.ByTurn{
		TurnOrigin: func(call guard.Call, _ int) guard.TurnOrigin {
			if origin, found := g.turns[call.TurnID]; found {
				return origin
			}
			return guard.TurnOrigin{Kind: guard.UnknownOrigin, Root: call.TurnID}
		},
		ThreadLives: func(string) bool { return true },
	}
	earlier := g.adapt
	g.adapt = func(w *core.World) {
		earlier(w)
		hooks := &w.Drivers[0].Hooks
		hooks.NeedsTies, hooks.Session = true, func(guard.Call) (consent.Registration, bool) { return s.entry, true }
	}
	return s
}

func TestAnAgentThatCannotAskIsJudgedByItsTurns(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.thread("web")
		begin := func(turn string, kind guard.SpeechKind) (refused bool) {
			s.turn, g.turns[turn] = turn, guard.TurnOrigin{Kind: kind, Root: turn, Push: guard.Push{Route: guard.Queue}}
			return s.hook(guard.AtPrompt, guard.Call{Conversation: s.entry.SessionID}).Refuse
		}
		if begin("typed", guard.Typed) || s.call().Refuse || !begin("queued", guard.Pushed) {
			t.Error("only the queued prompt must be refused")
		}
		delete(g.turns, "queued")
		s.wantCall("refused", "queue")
		if s.hook(guard.AtPrompt, guard.Call{}).Refuse || s.call().Refuse {
			t.Error("what is typed into a queued turn was refused")
		}
		begin("untold", guard.UnknownOrigin)
		s.wantCall("run", "")
		g.is("web:off ! origin-unknown")
		g.does(on(model.Disarm, "web"), true, "disarmed web")
		s.wantCall("refused", "an unknown origin")
		if tie := g.ties[s.entry.PID]; tie.Agent != "toy" || tie.Conversation != s.entry.SessionID {
			t.Errorf("got the tie %+v", tie)
		}
	})
}

func TestAGuardThatItsDriverLeavesUnsetIsBroken(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s, incomplete := g.talk("web"), g.byMessage()
		s.say(typedSpeech, "")
		incomplete.Queued = nil
		for lacks, judging := range map[string]core.Judging{"Judging": nil, "Queued": incomplete, "TurnOrigin": core.ByTurn{}} {
			g.judging = judging
			if row := s.row(); row.Guard != guard.Broken || !strings.Contains(row.GuardReason, lacks) || peersOf(row) == guard.Closed {
				t.Errorf("without %s: %+v", lacks, row)
			}
			g.is("web:off ! guard-broken")
			g.does(model.Action{Verb: model.InstallGuard}, false, "declares no "+lacks)
			if _, err := g.core().Guard(core.GuardCall{Agent: "toy", Hook: guard.AtTool}); err == nil {
				t.Errorf("without %s a tool may run", lacks)
			}
		}
	})
}

func TestAReadOnlyCoreWritesNothingEvenForTheGuard(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.thread("web")
		g.turns[""] = guard.TurnOrigin{Kind: guard.Pushed, Push: guard.Push{Route: guard.Queue}}
		c := core.New(g.world(), core.Options{ReadOnly: true})
		answer, _ := c.Guard(core.GuardCall{Agent: "toy", Hook: guard.AtTool, Call: guard.Call{Conversation: s.entry.SessionID}})
		if !answer.Refuse || !errors.Is(c.Record(model.Entry{}), core.ErrReadOnly) || c.Do(on(model.Halt, "web")).OK() {
			t.Errorf("got %+v", answer)
		}
		if written := len(g.log) + len(g.memories) + len(g.ties) + len(g.halts); written > 0 {
			t.Errorf("%d things were written", written)
		}
	})
}

func TestASessionStaysSelfArmedHoweverLongTheLogGrows(t *testing.T) {
	withGuard(t, func(g *guarded) {
		s := g.talk("web")
		inside := g.world()
		inside.Caller.Socket, inside.Caller.Agent = s.entry.Socket, s.entry.PID
		core.New(inside, core.Options{}).Do(on(model.Arm))
		g.log = make([]model.Entry, 1000)
		if !s.row().SelfArmed {
			t.Errorf("got %+v", s.row())
		}
		g.does(on(model.Arm, "web"), true, "armed web")
		g.log = nil
		if row := s.row(); row.SelfArmed || row.ArmedBy != "" || !row.Armed {
			t.Errorf("after the operator's own arm: %+v", row)
		}
	})
}
