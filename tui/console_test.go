package tui

import (
	"context"
	"flag"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/verdict"
	"interlock/theme"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

// backendFunc answers actions, and has no snapshots of its own.
type backendFunc func(model.Action) model.Result

func (backendFunc) Watch(context.Context, func(model.Snapshot)) {}
func (f backendFunc) Do(a model.Action) model.Result            { return f(a) }

func succeed(a model.Action) model.Result {
	return model.Result{Outcomes: []model.Outcome{model.Done.Because("done", "did %s", a.Verb)}}
}

func testConsole(backend backendFunc, room size, snap model.Snapshot) *console {
	c := newConsole(backend, Terminal{}, theme.New(func(name string) string { return map[string]string{"LANG": "C.UTF-8"}[name] }, true))
	c.Update(tea.WindowSizeMsg{Width: room.width, Height: room.height})
	c.Update(snap)
	return c
}

func keyPress(name string) tea.KeyPressMsg {
	if code, named := map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape, "pgdown": tea.KeyPgDown}[name]; named {
		return tea.KeyPressMsg{Code: code}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}

func (c *console) text() string { return ansi.Strip(c.View().Content) }

// troubled is a machine with something to say in every view, in the core's own terms.
func troubled() model.Snapshot {
	open := &guard.Routes{{Route: guard.Pad, State: guard.Closed, Reason: "pad calls it not armed"}, {Route: guard.Peers, State: guard.Open, Reason: "anyone can"}}
	stale := model.StaleFile.New("old", "old: it still looks armed to other tools, though its process is gone")
	stale.Session = "old"
	return model.Snapshot{
		Host: "laptop", Home: "/home/u", PadInUse: true,
		Sessions: []model.Session{
			{ID: "api", Name: "api", Lives: true, Armed: true, Consent: consent.Auto, Reason: consent.AutoArmed, SkipsApprovals: true, Inbound: open},
			{ID: "old", Name: "old", Stale: true, PadArmed: true, Reason: consent.StaleFile},
			{ID: "web", Name: "日本語のセッション", Lives: true, Status: "waiting", Tool: "Bash", Command: strings.Repeat("git push ", 99), Inbound: open},
			{ID: "gone", Name: "gone", Stale: true},
		},
		Capture: model.Capture{Status: gate.Status{BlockedBy: []gate.Block{gate.NoKeeper, gate.Locked}, Latched: true, LockCause: gate.CauseLatch}},
		Hooks:   []model.Hook{{Session: "api", Name: "sync.sh", Verdict: verdict.Missing, Owes: true, Reason: "it exited 0 without the report that is expected of it"}},
		Problems: []model.Problem{
			model.KeeperNeeded.New("", "there is a lockdown, but no interlock process to disarm new sessions"), stale,
			model.GateState.New("", "capture's stored state was unreadable, so capture is closed"),
		},
		Log: []model.Entry{{Action: model.GateClosed, By: model.ViaKeeper, Outcome: model.Done}, {Action: model.Reap, By: model.ViaCLI, Outcome: model.Done}},
	}
}

func TestAnyKeysAtAnySizeFillTheScreenExactly(t *testing.T) {
	withHosts := troubled()
	withHosts.Hosts = []model.Host{{Name: "far", State: model.Unreachable, Last: new(troubled())}, {Name: "slow", State: model.Connecting}}
	snapshots := []model.Snapshot{{}, troubled(), withHosts}
	names := strings.Split("j|k|g|G|n|s|/|?|a|d|h|r|R|x|p|!|y|t|v|e|c| |1|2|3|4|5|enter|esc|pgdown", "|")
	rapid.Check(t, func(t *rapid.T) {
		room := size{rapid.IntRange(1, 220).Draw(t, "width"), rapid.IntRange(1, 60).Draw(t, "height")}
		c := testConsole(succeed, room, rapid.SampledFrom(snapshots).Draw(t, "first"))
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 10, 25).Draw(t, "keys") {
			c.Update(keyPress(name))
			if rapid.IntRange(0, 5).Draw(t, "change") == 0 {
				c.Update(rapid.SampledFrom(snapshots).Draw(t, "next"))
			}
			lines := strings.Split(c.text(), "\n")
			if len(lines) != room.height {
				t.Fatalf("%d lines in\n%s", len(lines), c.text())
			}
			for _, l := range lines {
				if ansi.StringWidth(l) > room.width {
					t.Fatalf("%q is too wide in\n%s", l, c.text())
				}
			}
		}
	})
}

func TestATallScreenGivesItsRoomToTheSessionsFirst(t *testing.T) {
	var snap model.Snapshot
	for i := range 45 {
		name := fmt.Sprint("s", i)
		snap.Sessions = append(snap.Sessions, model.Session{ID: name, Name: name, Lives: true})
		screen := testConsole(succeed, size{120, 60}, snap).text()
		if !strings.Contains(screen, " "+name+" ") || (i < 30 && !strings.Contains(screen, "Owner      ,")) {
			t.Fatalf("with %d sessions:\n%s", i+1, screen)
		}
	}
}

func TestTheFilterMatchesAnIDOnlyFromItsStart(t *testing.T) {
	snap := model.Snapshot{Sessions: []model.Session{{ID: "sess-12db34", Name: "web", Lives: true}, {ID: "sess-56", Name: "db", Lives: true}}}
	for filter, want := range map[string]string{"db": "db", "sess-12": "web"} {
		c := testConsole(succeed, size{80, 24}, snap)
		c.Update(keyPress("/"))
		c.Update(tea.PasteMsg{Content: filter})
		if shown := c.view().table().shown; len(shown) != 1 || shown[0].name != want {
			t.Errorf("the filter %q shows\n%s", filter, c.text())
		}
	}
}

func TestASpecialTermAppearsOnlyInDetailsAndWithItsMeaning(t *testing.T) {
	c := testConsole(succeed, size{200, 80}, troubled())
	defined := 0
	for _, keys := range []string{"1", "1 g enter", "2", "3", "4", "5"} {
		for name := range strings.FieldsSeq(keys + " g") {
			c.Update(keyPress(name))
		}
		for range 6 {
			parts := regexp.MustCompile(`(?m)^─.*\n`).Split(c.text(), 3)
			parts = append(parts, "") // An empty table has no pane.
			pane, footer, _ := strings.Cut(parts[2], "q quit")
			for _, term := range glossary {
				use := regexp.MustCompile(`(?i)[ (](` + strings.Join(term.forms, "|") + `)\b`)
				if use.MatchString(parts[0] + parts[1] + footer) {
					t.Fatalf("%q stands outside the details in\n%s", term.forms[0], c.text())
				}
				if use.MatchString(pane) && !strings.Contains(pane, " "+term.forms[0]+": ") {
					t.Fatalf("%q has no meaning in\n%s", term.forms[0], c.text())
				}
				defined += len(use.FindAllString(pane, 1))
			}
			c.Update(keyPress("j"))
		}
	}
	if defined == 0 {
		t.Error("no term was met")
	}
}

func TestTheReportOfAnActionOutlivesNoChangeAndNoFailureIsLost(t *testing.T) {
	locked := model.Snapshot{Capture: model.Capture{Status: gate.Status{BlockedBy: []gate.Block{gate.Lockdown}}}}
	fail := func(model.Action) model.Result {
		return model.Result{Outcomes: []model.Outcome{model.Failed.Because("broken", "locked down in part")}}
	}
	for _, c := range []struct {
		backend backendFunc
		events  string
		stays   bool
	}{
		{succeed, "answer", true},
		{succeed, "answer free locked due", true},
		{succeed, "locked answer due", true},
		{succeed, "answer locked free", false},
		{succeed, "locked free answer due", false},
		{fail, "answer locked due", true},
		{fail, "answer due free", true},
		{fail, "answer due locked", false},
	} {
		screen := testConsole(c.backend, size{80, 24}, model.Snapshot{})
		screen.Update(keyPress("!"))
		_, cmd := screen.Update(keyPress("!"))
		reply := cmd().(*call)
		for event := range strings.FieldsSeq(c.events) {
			screen.Update(map[string]tea.Msg{"answer": reply, "due": snapshotDue{reply.request}, "locked": locked, "free": model.Snapshot{}}[event])
		}
		if stays := strings.Contains(screen.text(), "locked down"); stays != c.stays {
			t.Errorf("after %s the screen is\n%s", c.events, screen.text())
		}
	}
}

func TestAWarningGoesWithItsCause(t *testing.T) {
	warn := func(a model.Action) model.Result {
		res := succeed(a)
		res.Warn("nothing proves it")
		return res
	}
	for _, presses := range []string{"H", "! !"} {
		halted := func(status guard.Status) model.Snapshot {
			return model.Snapshot{
				Sessions: []model.Session{{ID: "api", Name: "api", Lives: true, HaltedByName: true, Guard: status}},
				Capture:  model.Capture{Status: gate.Status{BlockedBy: []gate.Block{gate.Lockdown}}},
			}
		}
		c := testConsole(warn, size{80, 24}, model.Snapshot{Sessions: []model.Session{{ID: "api", Name: "api", Lives: true}}})
		var cmd tea.Cmd
		for name := range strings.FieldsSeq(presses) {
			_, cmd = c.Update(keyPress(name))
		}
		c.Update(cmd())
		for _, status := range []guard.Status{guard.Unheard, guard.Unheard, guard.On} {
			c.Update(halted(status))
			if strings.Contains(c.text(), "nothing proves it") != (status == guard.Unheard) {
				t.Errorf("after %s, with the guard %s:\n%s", presses, status, c.text())
			}
		}
	}
}

func TestEachSessionThatNeedsYouIsMarkedEvenIfHalted(t *testing.T) {
	for _, halt := range []guard.HaltState{"", guard.Pending, guard.Halted} {
		c := testConsole(succeed, size{80, 24}, model.Snapshot{Sessions: []model.Session{
			{ID: "a", Name: "a", Lives: true, Guard: guard.On, Halt: halt, Status: "waiting"},
			{ID: "b", Name: "b", Lives: true, Guard: guard.On, Halt: halt, Status: "idle", APIError: true},
		}})
		if !strings.Contains(c.text(), "◆ waiting") || !strings.Contains(c.text(), "◆ API error") {
			t.Errorf("with the halt %q:\n%s", halt, c.text())
		}
	}
}

func TestQuittingWaitsForThisMachineUntilASignalAndForAHostOnlyBriefly(t *testing.T) {
	const signalAfter = time.Minute
	for stuck, want := range map[string]time.Duration{"": signalAfter + signalGrace, "far": remoteGrace} {
		synctest.Test(t, func(t *testing.T) {
			c := testConsole(func(a model.Action) model.Result {
				if a.Host == stuck {
					<-t.Context().Done()
				}
				return succeed(a)
			}, size{80, 24}, model.Snapshot{Hosts: []model.Host{{Name: "far"}}})
			c.Update(keyPress("D"))
			ctx, cancel := context.WithTimeout(t.Context(), signalAfter)
			defer cancel()
			began := time.Now()
			if err := c.actions.finish(ctx, io.Discard); err == nil || time.Since(began) != want {
				t.Errorf("with %q stuck: %v after %v", stuck, err, time.Since(began))
			}
		})
	}
}
