package model_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/model/guard"
)

type row = model.Session

func peers(state guard.RouteState) *guard.Routes {
	return &guard.Routes{{Route: guard.Pad, State: guard.Closed}, {Route: guard.Peers, State: state, Reason: "of its settings"}}
}

// live completes a session that runs, and that refuses pushes unless it has routes already.
func live(s row) row {
	s.Lives, s.Name, s.ID, s.Inbound = true, cmp.Or(s.Name, "web"), cmp.Or(s.ID, "web"), cmp.Or(s.Inbound, peers(guard.Closed))
	return s
}

func snapshotOf(sessions ...row) model.Snapshot { return model.Snapshot{Sessions: sessions} }

func join(phrases []model.Phrase) string {
	var words []string
	for _, p := range phrases {
		words = append(words, p.Words)
	}
	return strings.Join(words, ", ")
}

func TestARowAndTheTotalsUseTheSameWords(t *testing.T) {
	for _, c := range []struct {
		session             row
		state, pushes, line string
	}{
		{row{}, "", "closed", "0 armed"},
		{row{Status: "idle"}, "idle", "closed", "0 armed"},
		{row{Status: "busy", Detached: true}, "busy, no terminal", "closed", "0 armed"},
		{row{Status: "busy", MayWait: true}, "busy?", "closed", "0 armed"},
		{row{Unknown: "It keeps no record."}, "unknown", "closed", "0 armed"},
		{row{Status: "waiting"}, "waiting", "closed", "0 armed, 1 needs you"},
		{row{Status: "waiting", Tool: "mcp__db__query"}, "asks query", "closed", "0 armed, 1 needs you"},
		{row{Status: "waiting", Tool: "exec_command"}, "asks shell", "closed", "0 armed, 1 needs you"},
		{row{Status: "idle", APIError: true}, "API error", "closed", "0 armed, 1 needs you"},
		{row{APIError: true, Halt: guard.Halted}, "API error, halted", "closed", "0 armed, 1 needs you, 1 halted"},
		{row{Status: "waiting", Halt: guard.Pending, Guard: guard.Off}, "waiting, not halted", "closed", "0 armed, 1 needs you, 1 not halted"},
		{row{Status: "busy", Halt: guard.Pending, Guard: guard.Broken, Frozen: 1}, "not halted, 1 frozen", "closed", "0 armed, 1 not halted"},
		{row{Status: "idle", Halt: guard.Halted, CommandsRunning: 2}, "halted, 2 commands run", "closed", "0 armed, 1 halted, 2 commands run"},
		{row{Status: "busy", Halt: guard.Pending, Frozen: 1, CommandsRunning: 1}, "halting, 1 command runs", "closed", "0 armed, 1 halting, 1 command runs"},
		{row{Status: "idle", Halt: guard.Halted, Unseen: true}, "halted, done", "closed", "0 armed, 1 done, 1 halted"},
		{row{Status: "idle", Frozen: 31}, "idle, 31 frozen", "closed", "0 armed"},
		{row{Status: "busy", Halt: guard.Pending, Guard: guard.Unheard}, "halting", "closed", "0 armed, 1 halting"},
		{row{Status: "busy", Halt: guard.Pending, Guard: guard.On, Frozen: 2}, "frozen", "closed", "0 armed, 1 frozen"},
		{row{Inbound: peers(guard.Open)}, "", "open", "0 armed, 1 open to pushes"},
		{row{Inbound: peers(guard.Open), SkipsApprovals: true}, "", "open", "0 armed, 1 risky, 1 open to pushes"},
		{row{Inbound: peers(guard.Unknown)}, "", "unknown", "0 armed, 1 with pushes unknown"},
		{row{Inbound: peers(guard.Asks)}, "", "closed", "0 armed"},
		{row{Consent: consent.Disarmed}, "", "closed", "0 armed"},
		{row{Consent: consent.Disarmed, Inbound: peers(guard.Open)}, "", "open", "0 armed, 1 open to pushes"},
		{row{Consent: consent.Disarmed, Inbound: peers(guard.Unknown)}, "", "unknown", "0 armed, 1 with pushes unknown"},
		{row{Armed: true, Inbound: peers(guard.Open)}, "", "armed", "1 armed"},
		{row{Armed: true, SelfArmed: true}, "", "armed", "1 armed"},
		{row{Armed: true, ArmedEarlier: true}, "", "armed", "1 armed"},
		{row{Armed: true, Consent: consent.Auto}, "", "armed", "1 armed"},
		{row{Consent: consent.Unreadable}, "", "unknown", "0 armed"},
		{row{Consent: consent.Undecided}, "", "unknown", "0 armed"},
		{row{PadArmed: true}, "", "open", "0 armed"},
		{row{PadArmed: true, Stale: true}, "", "open", "0 armed, 1 stale"},
	} {
		s := live(c.session)
		if state, pushes, line := join(s.State()), s.PushState(nil).Words, snapshotOf(s).Line(); state != c.state || pushes != c.pushes || line != c.line {
			t.Errorf("got %q, %q and %q; want %q, %q and %q", state, pushes, line, c.state, c.pushes, c.line)
		}
	}
}

func TestASessionThatHasEndedNeedsNobodyAndIsNotExposed(t *testing.T) {
	for want, s := range map[string]row{"stale": {Stale: true, Status: "waiting"}, "": {Consent: consent.Disarmed, APIError: true}, "unknown": {Owner: consent.Unknown}} {
		if got := s.PushState(nil); got.Words != want || got.Mood == model.MoodClosed || s.NeedsYou() || s.Exposed() {
			t.Errorf("%+v is %+v", s, got)
		}
	}
}

func TestTheReleasedTotalsKeepTheirMeanings(t *testing.T) {
	got := snapshotOf(
		live(row{Status: "waiting", Halt: guard.Pending, Guard: guard.Off, Inbound: peers(guard.Open)}),
		live(row{APIError: true, Halt: guard.Pending, Frozen: 1, Inbound: peers(guard.Unknown)}),
		row{Stale: true},
	).Totals()
	if got.Waiting != 1 || got.NeedYou != 2 || got.Halting != 2 || got.Exposed != 2 || got.Live != 2 || got.Ended != 1 {
		t.Errorf("got %+v", got)
	}
	if want := "2 need you, 1 not halted, 1 frozen, 0 armed, 1 open to pushes, 1 with pushes unknown, 1 stale"; join(got.Phrases()) != want {
		t.Errorf("got %q", join(got.Phrases()))
	}
}

func TestTheLineBeginsWithTheArmedAndEndsWithTheProblems(t *testing.T) {
	for want, c := range map[string]model.Capture{
		"capture open":              {Status: gate.Status{Open: true}},
		"LOCKDOWN":                  {Status: gate.Status{BlockedBy: []gate.Block{gate.Lockdown}}},
		"capture paused":            {Status: gate.Status{BlockedBy: []gate.Block{gate.Locked}}},
		"recorder CANNOT BE PAUSED": {NotGated: []model.Program{{Name: "#(foreign)"}}},
	} {
		s := snapshotOf(live(row{Name: "#(foreign)", Armed: true, Status: "waiting", Tool: "#(foreign)"}))
		s.Capture, s.Problems, s.Tokens = c, make([]model.Problem, 2), []model.Token{activeToken("/p/a.json")}
		if got := s.Line(); got != "1 armed, 1 needs you, 1 active token, "+want+", ! 2 problems" {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestOnlyAWaitAndAHaltThatHoldsHaveAnAge(t *testing.T) {
	asked, halted := time.Unix(1, 0), time.Unix(2, 0)
	s := live(row{Status: "waiting", StatusSince: asked, Halt: guard.Halted, HaltedAt: halted, Detached: true})
	if got := s.State(); !got[0].Since.Equal(asked) || !got[1].Since.Equal(halted) || !got[2].Since.IsZero() {
		t.Errorf("got %+v", got)
	}
}

func TestAutoModeRarelyAsksAndIsAnAlarmOnlyWhenPushesGetIn(t *testing.T) {
	for want, s := range map[model.Phrase]row{
		{}:                     {Mode: "default", Armed: true},
		{Words: "rarely asks"}: {Mode: "auto", SkipsApprovals: true},
		{Words: "never asks", Mood: model.MoodAlarm}: {Mode: "yolo", SkipsApprovals: true, Armed: true},
	} {
		if got := new(live(s)).Unasked(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAPushThatGotThroughShowsOnlyInItsOwnSession(t *testing.T) {
	problem := model.PushGotThrough.New("web", "a push reached the model")
	problem.Session = "web"
	for id, want := range map[string]string{"web": "open", "api": "peers open"} {
		s := live(row{ID: id, Consent: consent.Disarmed, LastPush: &guard.Push{}, Inbound: peers(guard.Open)})
		if got := s.PushStateByRoute([]model.Problem{problem}); got != want {
			t.Errorf("%s is %q", id, got)
		}
	}
}

func TestAnAlertSaysWhatTheSessionNeedsButNeverItsCommand(t *testing.T) {
	s := snapshotOf(live(row{Status: "waiting", Tool: "Bash", Command: "secret"}), live(row{Status: "waiting"}), live(row{APIError: true}), live(row{}))
	s.Problems = []model.Problem{model.BadConfig.New("", "it is invalid")}
	for on, want := range map[model.AlertOn]string{
		{}:                                "bad-config: it is invalid;",
		{NoProblems: true}:                "",
		{NoProblems: true, Waiting: true}: "waiting: web asks to use Bash.;waiting: web waits for you: it has a question.;api-error: web has stopped on an API error.;",
	} {
		var got strings.Builder
		for _, p := range on.Alerts(&s) {
			got.WriteString(p.Code + ": " + p.Message + ";")
		}
		if got.String() != want {
			t.Errorf("%+v gives %q", on, got.String())
		}
	}
}

func TestWhatIsOldGivesNoAssurance(t *testing.T) {
	last := snapshotOf(live(row{Status: "waiting", Guard: guard.On, Halt: guard.Halted, Frozen: 1, Owner: consent.Alive}), live(row{Armed: true}))
	last.Hooks, last.Tokens, last.Capture.Open = []model.Hook{{Healthy: true}}, []model.Token{{}}, true
	for state, want := range map[model.HostState]string{
		model.Connected:   "1 armed, 1 needs you, 1 halted",
		model.Unreachable: "1 armed, 1 halting, 1 with pushes unknown",
	} {
		m := model.Snapshot{Hosts: []model.Host{{Name: "far", State: state, Last: &last}, {Name: "slow"}}}.Merged()
		fresh := state == model.Connected
		if m.Line() != want || m.Hooks[0].Healthy != fresh || m.Hosts[0].Capture.Open != fresh || (m.Sessions[0].Owner == consent.Alive) != fresh {
			t.Errorf("%s: %q from %+v", state, m.Line(), m)
		}
		if m.Tokens[0].Origin != (model.Origin{Host: "far", Old: !fresh}) || last.Sessions[0].Host != "" || last.Sessions[0].Routes()[1].State != guard.Closed {
			t.Errorf("%s: the copy is not marked, or the original has changed", state)
		}
	}
}
