package tui

import (
	"strings"
	"testing"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/verdict"
)

func wantOnScreen(t *testing.T, c *console, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(c.text(), want) {
			t.Errorf("want %q in\n%s", want, c.text())
		}
	}
}

func TestForeignTextReachesTheScreenUnchanged(t *testing.T) {
	const said = "cannot reach the gateway, so no verdict"
	refuse := func(model.Action) model.Result {
		return model.Result{Outcomes: []model.Outcome{model.Failed.Because("failed", "%s", said)}}
	}
	c := testConsole(refuse, size{200, 12}, model.Snapshot{ // This is too short for the details.
		Hooks:    []model.Hook{{Session: "api", Name: "sync.sh", Verdict: verdict.Failed, Reason: "row: " + said}},
		Problems: []model.Problem{model.HookFailing.New("other", "problem: "+said)},
	})
	wantOnScreen(t, c, "problem: "+said)
	c.Update(keyPress("3"))
	wantOnScreen(t, c, "row: "+said)
	_, cmd := c.Update(keyPress("p"))
	c.Update(cmd())
	wantOnScreen(t, c, "✗ "+said)
}

func TestTheHeaderCountsWhatTheRowsSay(t *testing.T) {
	routes := func(state guard.RouteState) *guard.Routes { return &guard.Routes{{Route: guard.Peers, State: state}} }
	c := testConsole(succeed, size{119, 24}, model.Snapshot{Sessions: []model.Session{
		{ID: "a", Name: "a", Lives: true, Inbound: routes(guard.Unknown), Halt: guard.Pending, Guard: guard.Off},
		{ID: "b", Name: "b", Lives: true, Inbound: routes(guard.Open), Status: "idle", Mode: "auto", SkipsApprovals: true, Owner: consent.Alive},
	}})
	wantOnScreen(t, c, "1 not halted · 0 armed · 1 risky · 1 open to pushes · 1 with pushes unknown", "✗ not halted", "? unknown", "! idle, rarely asks", "! open")
}

func TestEveryMoodThatWarnsHasAGlyph(t *testing.T) {
	s := testConsole(succeed, size{80, 24}, model.Snapshot{}).scene
	for mood := model.MoodUntold; mood <= model.MoodCalling; mood++ {
		if s.cell(model.Phrase{Words: "word", Mood: mood}).text == "word" {
			t.Errorf("mood %d shows by its colour alone", mood)
		}
	}
}

func TestAnEmptyViewNamesTheAgentsThatAreKnown(t *testing.T) {
	toy, tin, top := model.AgentName{Title: "Toy", Command: "toy"}, model.AgentName{Title: "Tin", Command: "tin"}, model.AgentName{Title: "Top", Command: "top"}
	for _, c := range []struct {
		agents           []model.AgentName
		commands, titles string
	}{
		{nil, "an agent", "your agents"},
		{[]model.AgentName{toy}, "`toy`", "Toy"},
		{[]model.AgentName{toy, tin, top}, "`toy`, `tin` or `top`", "Toy, Tin and Top"},
	} {
		screen := testConsole(succeed, size{250, 24}, model.Snapshot{Agents: c.agents})
		wantOnScreen(t, screen, "Start "+c.commands+" in another terminal")
		screen.Update(keyPress("3"))
		wantOnScreen(t, screen, "Those of "+c.titles+" appear")
	}
}
