package main

import (
	"strings"
	"testing"
	"time"

	"interlock/cmd/testrig"
	"interlock/model/gate"
)

const (
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
)

// quitAndCount quits, which finishes every action, and counts those that the console has logged.
// It uses Ctrl-C, since a q could be taken for the end of a long paste.
func quitAndCount(h *testrig.Home, screen *testrig.Screen) int {
	h.T.Helper()
	if status := screen.Press(testrig.CtrlC).Wait(); status != 0 {
		h.T.Errorf("exit status %d", status)
	}
	return strings.Count(h.Run("log", "--json"), `"by":"console"`)
}

func TestTextPastedWithoutBracketsRunsNoAction(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"okay": "okay", "Python": "Python", "other scripts": "días y 日本語", "long": strings.Repeat("a day, Dad\n", 2000),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			api := h.Agent("api", "a")
			screen := h.Console(80, 24).See("api").Press("P")
			testrig.Until(t, "the privacy hold", func() bool { return len(h.Status().Capture.Holds) == 1 })
			screen.See("privacy").Send(text).See("was ignored")
			if actions := quitAndCount(h, screen); actions != 1 || !new(h.Status().Capture).Blocked(gate.Privacy) {
				t.Errorf("the log is\n%s", h.Run("log"))
			}
			h.As(api).Exits(1, "should-arm")
		})
	}
}

func TestPastedTextAnswersNoQuestion(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api := h.Agent("api", "a")
	screen := h.Console(80, 24).See("api").Press("a").See("confirm")
	screen.Send("y\n").See("was ignored", "confirm")
	h.As(api).Exits(1, "should-arm")
	screen.Press("y")
	if actions := quitAndCount(h, screen); actions != 1 {
		t.Errorf("the log is\n%s", h.Run("log"))
	}
	h.As(api).Run("should-arm")
}

func TestTextPastedWithoutBracketsGoesIntoTheFilter(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("payé-day", "a")
	h.Agent("zebra", "b")
	h.Console(80, 24).See("zebra").Press("/").Send("payé-d").SeeNo("zebra").See("payé-day")
}

func TestAFastTypistsKeysAllCount(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "a")
	screen := h.Console(80, 24).See("api").Press(strings.Repeat("ayd", 5))
	if actions := quitAndCount(h, screen); actions != 10 {
		t.Errorf("want ten actions in\n%s", h.Run("log"))
	}
}

func TestHeldKeysThatArriveTogetherAllMove(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	for _, name := range []string{"s1", "s2", "s3", "s4", "s5"} {
		h.Agent(name, name)
	}
	screen := h.Console(80, 24).See("s5").Send("jj\x1b[B").See(`> +s4`).Press("ay")
	if actions := quitAndCount(h, screen); actions != 1 || !testrig.Session(h.Status(), "s4").Armed {
		t.Errorf("the log is\n%s", h.Run("log"))
	}
}

func TestASplitReplyPressesNoKeyAndSetsTheBackground(t *testing.T) {
	t.Parallel()
	const (
		light = "\x1b]11;rgb:fdfd/fdfd/fdfd\x1b\\"
		// lightSelection is the selected row's background on a light terminal.
		lightSelection = "48;5;254"
	)
	for name, at := range map[string]int{"after ESC": 1, "after the bracket": 2, "in the colour": 10, "before its last d": len(light) - 3, "in the end": len(light) - 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := testrig.NewHome(t)
			h.AutoArm("a")
			api := h.Agent("api", "a")
			screen := h.Console(80, 24).See("api").Send(light[:at])
			time.Sleep(150 * time.Millisecond)
			screen.Send(light[at:])
			testrig.Until(t, "the light theme", func() bool { return strings.Contains(screen.Raw(), lightSelection) })
			if actions := quitAndCount(h, screen); actions != 0 {
				t.Errorf("the log is\n%s", h.Run("log"))
			}
			h.As(api).Run("should-arm")
		})
	}
}

func TestALoneEscIsStillAKey(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "a")
	h.Console(80, 24).See("api").Press("a").See("confirm").Send("\x1b").SeeNo("confirm")
}

func TestAPasteWithNoEndIsGivenUp(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api := h.Agent("api", "a")
	screen := h.Console(80, 24).See("api").Send(pasteStart + "a day").See("was ignored").Press("ay")
	if actions := quitAndCount(h, screen); actions != 1 {
		t.Errorf("the log is\n%s", h.Run("log"))
	}
	h.As(api).Run("should-arm")
}

func TestCtrlCQuitsFromAPasteWithNoEnd(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "a")
	for _, ctrlC := range []string{testrig.CtrlC, "\x1b[99;5u"} {
		screen := h.Console(80, 24).See("api").Send(pasteStart + "a day").Press(ctrlC)
		screen.AwaitRestored()
		if status := screen.Wait(); status != 0 {
			t.Errorf("%q: exit status %d", ctrlC, status)
		}
	}
}

func TestCtrlCInsideAPasteIsOnlyText(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("api", "a")
	h.Console(80, 24).See("api").Press(pasteStart + "a\x03y" + pasteEnd).See("was ignored").Press("a").See("confirm")
}

// editorHome has a hook to edit, and an editor that notes a line of its input.
func editorHome(t *testing.T) *testrig.Home {
	h := testrig.NewHome(t)
	h.Write(".claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "/no/such/relay.sh"}]}]}}`)
	h.Agent("api", "a")
	return h.With("EDITOR=" + script(h, "editor.sh", "#!/bin/sh\n"+`[ -t 0 ] && [ -t 1 ] && echo editing && read -r line && echo "$line" >"$HOME/typed"`))
}

func TestTheEditorGetsTheTerminalAndEveryKey(t *testing.T) {
	t.Parallel()
	h := editorHome(t)
	screen := h.Console(100, 30).See("api").Press("3").See("relay.sh", "DEAD").Press("e").See("editing")
	screen.Press("day").Send(" by day\r").See("DEAD")
	if actions := quitAndCount(h, screen); actions != 0 || h.Read("typed") != "day by day\n" {
		t.Errorf("the editor got %q, and the log is\n%s", h.Read("typed"), h.Run("log"))
	}
}

func TestTheEditorGetsTheRealPathOfAFileWithAnOddName(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	const project = "src/a\tb\u200b"
	h.Write(project+"/.claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "~/gone.sh"}]}]}}`)
	h.Agent("api", project)
	h = h.With(`EDITOR=f() { test -f "$2" && echo >"$HOME/found"; }; f`)
	h.Console(100, 30).See("api").Press("3").See("gone.sh", "DEAD").Press("e")
	testrig.Until(t, "the editor to find the file", func() bool { return h.Exists("found") })
}

func TestTheConsoleEndsWhenItsTerminalGoesWithoutASignal(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testrig.Screen){
		"idle":          func(*testrig.Screen) {},
		"in a paste":    func(s *testrig.Screen) { s.Send(pasteStart) },
		"in the editor": func(s *testrig.Screen) { s.Press("3").See("relay.sh", "DEAD").Press("e").See("editing") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := editorHome(t)
			screen := h.OnTerminal(h.Program("sh", "-c", `trap "" HUP; exec "$0"`, testrig.Binary(t)), 100, 30).See("api")
			prepare(screen)
			screen.HangUp()
			if status := screen.Wait(); status != 0 {
				t.Errorf("exit status %d", status)
			}
		})
	}
}
