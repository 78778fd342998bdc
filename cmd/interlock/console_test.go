package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"interlock/cmd/testrig"
	"interlock/model/consent"
)

func TestOperatorArmsDisarmsAndReaps(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	screen := h.Console(80, 24).See("No agent sessions are running", `~/.claude/sessions`, "To arm a session is to accept pushes")

	api := h.Agent("api", "src/api")
	screen.See(`> +api +claude +api +idle +! open +✓ alive`, `Press I to install the\s+guard`)
	screen.Press("a").See(`Arm api\?`).Press("n").See("Cancelled")
	h.As(api).Exits(1, "should-arm")
	screen.Press("a").See(`Arm api\?`).Press("y").See("● armed", "✓ armed api", "1 armed")
	h.As(api).Run("should-arm")
	screen.Press("d").See("! open", "is disarmed", "Open to pushes: any other session")
	h.As(api).Exits(1, "should-arm")

	api.Status, api.WaitingFor = "waiting", "permission prompt"
	testrig.Must(t, api.Register())
	screen.See("1 needs you", "api waits for you: permission prompt")

	h.Run("arm", "api")
	h.Kill(api)
	screen.See(`! stale +✗ dead`, "1 problem", "pad, which checks less, would call it armed")
	screen.See("◆ died").SeeNo("x to silence").Press("x").See("Press x to silence").SeeNo("died")
	screen.Press("x").See("1 silenced").SeeNo("1 problem")
	screen.Press("r").See("cleaned up after api", "No agent sessions")
	screen.Press("5").See(`clean up +api +console +✓ done`, `arm +api +cli`)
	screen.Press("q").AwaitRestored()
}

func TestConfirmationKeepsItsSessionWhenARowIsInsertedAbove(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("middle", "m")
	h.Agent("target", "t")
	screen := h.Console(80, 24).See("target").Press("j", "a").See(`Arm target\?`)
	h.Agent("above", "a")
	screen.See("above", `> +target`, `Arm target\?`).Press("y").See("armed target")
	for _, row := range h.Status().Sessions {
		if row.Armed != (row.Name == "target") {
			t.Errorf("%s: armed is %t", row.Name, row.Armed)
		}
	}
}

func TestConfirmationIsRefusedForASuccessorAtTheSameSocket(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	first := h.Agent("first", "a")
	screen := h.Console(80, 24).See("first").Press("a").See(`Arm first\?`)
	first.Exit()
	second := h.Unregistered("second", "a", first.Socket)
	testrig.Must(t, second.Register())
	screen.See("second").Press("y").See("no longer the session that was shown")
	h.As(second).Exits(1, "should-arm")
}

func TestAKeyNeverLandsOnTheNeighbourOfAVanishedRow(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("src")
	leaving, staying := h.Agent("leaving", "src/a"), h.Agent("staying", "src/b")
	screen := h.Console(80, 24).See("staying").Press(" ", "k").See("1 marked", `>• leaving`)
	leaving.Exit()
	screen.See("leaving has left the list").SeeNo("marked").Press("d").See("No session is selected")
	h.As(staying).Run("should-arm")
	screen.Press("j").See(`> +staying`)
}

func TestMarksFilterSortAndBulkActions(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	for _, name := range []string{"api", "docs", "web-1", "web-2"} {
		h.Agent(name, "src/"+name)
	}
	screen := h.Console(100, 30).See("web-2")
	screen.Press("/WEB", testrig.Enter).See("/WEB", `> +web-1`).SeeNo("docs")
	screen.Press("  a").See(`Arm 2 sessions \(web-1, web-2\)\?`).Press("y").See("2 armed").SeeNo("marked")
	screen.Press(testrig.Esc).See("docs")
	screen.Press("ss").See("by urgency", `web-2.*\n +api`)
	screen.Press("/nothing").See("Nothing matches").Press(testrig.Esc).See("docs")
	screen.Press("g", testrig.Enter).See(`Arm file +~/.pad/sessions/arm-sess-`).Press(testrig.Esc).See("OWNER")
	screen.Press("?").See("disarm every session").Press("?").See("OWNER")
	screen.Press("D").See("0 armed")
	screen.Press("u").See("Undo your arm or disarm of web-1").Press("y").See(`web-1 .*! open`)
}

func TestEndedSessionsFoldIntoOneLineAndReapAllAsks(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	for i := range 3 {
		a := h.Agent(fmt.Sprint("old", i), fmt.Sprint("old", i))
		h.As(a).Run("arm")
		a.Exit()
	}
	screen := h.Console(80, 24).See("▸ 3 ended").SeeNo("old1", "problem")
	screen.Press(testrig.Enter).See("▾ 3 ended", `old1 .*○ stale +✗ dead`)
	screen.Press("R").See(`Clean up 3 stale files\?`)
	if n := len(h.Status().Sessions); n != 3 {
		t.Fatalf("%d files are left before the answer, want 3", n)
	}
	screen.Press("y").See("No agent sessions")
}

func TestKeysTypedAheadRunInOrderEvenWhenQuitFollows(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	api := h.Agent("api", "a")
	h.Console(80, 24).See("api").Press("aydaydq").Wait()
	if got := testrig.Session(h.Status(), api.Name).Consent; got != consent.Disarmed {
		t.Errorf("consent is %s", got)
	}
	if log := h.Run("log"); strings.Count(log, "console") != 4 {
		t.Errorf("want four actions in\n%s", log)
	}
}

func TestEscapeCodesInANameStayText(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	evil := h.Agent("a\x1b[8m\x1b]0;pwn\a\x1b]8;;http://x\x1b\\\r\n\u202e\u009b2J", "src/\x1b[5m")
	evil.Status, evil.Tmux = "\x1b[8mbusy", "\x1b[8m"
	testrig.Must(t, evil.Register())
	h.Agent("below", "b")
	screen := h.Console(160, 30).See("below").Press("ay").See("✓ armed a")
	screen.Press("5").See(`arm +a\x{FFFD}\[8m`)
	printed := h.Run("status") + h.Run("log") + h.Run("disarm", "--all") + h.Exits(1, "arm", "sess-") + h.Exits(2, "\x1b[8m")
	for _, code := range []string{"\x1b[8m", "\x1b[5m", "\x1b]0;", "\x1b]8;;h", "\u202e", "\u009b"} {
		if strings.Contains(screen.Raw(), code) || strings.Contains(printed, code) {
			t.Errorf("%q reached the terminal", code)
		}
	}
}

func TestLayoutFollowsResizesAndLinesUpWideCharacters(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("日本語のセッション", "src/プロジェクト")
	h.Agent("plain", "src/plain")
	screen := h.Console(80, 24).See("日本語", "plain", "q quit")
	columns := map[int]bool{}
	for line := range strings.Lines(screen.Text()) {
		if before, _, ok := strings.Cut(line, "! open"); ok {
			columns[ansi.StringWidth(before)] = true
		}
	}
	if len(columns) != 1 {
		t.Errorf("the column of pushes starts at %v on\n%s", columns, screen.Text())
	}
	screen.Resize(40, 10).See(`\A Sessions .*0 armed`, `plain +! open`, `q quit\s*\z`).SeeNo("OWNER")
	screen.Press("a").See(`Arm plain\?`, "y confirm").Press("n")
	screen.Resize(160, 50).See("OWNER", `│ Owner +alive`)
	screen.Resize(5, 2).Resize(80, 24).See("OWNER", `q quit\s*\z`)
}

func TestPlainTerminalsGetNoColourAndOnlyASCII(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.Agent("café", "a")
	screen := h.With("NO_COLOR=yes", "LANG=C").Console(80, 24).See(`> +caf\? .*! open .*\+ alive`, "q quit")
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*([349][0-8]|10[0-7])(;\d+)*m`).FindString(screen.Raw()); colour != "" {
		t.Errorf("wrote the colour %q", colour)
	}
	if strings.ContainsFunc(screen.Raw(), func(r rune) bool { return r > unicode.MaxASCII }) {
		t.Errorf("wrote more than ASCII:\n%s", screen.Text())
	}
}

func TestReadOnlyConsoleChangesNothing(t *testing.T) {
	t.Parallel()
	h := testrig.NewHome(t)
	h.AutoArm("a")
	h.Agent("api", "a")
	h.Console(80, 24, "--read-only").See("READ-ONLY", "● armed").SeeNo("d disarm").Press("d").See("is read-only").Press("q").Wait()
	for _, dir := range []string{".pad", ".local"} {
		if _, err := os.Stat(h.Path(dir)); err == nil {
			t.Errorf("%s was created", dir)
		}
	}
}

func TestTerminalIsRestoredHoweverTheConsoleEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*testrig.Screen){
		"q":       func(s *testrig.Screen) { s.Press("q") },
		"Ctrl-C":  func(s *testrig.Screen) { s.Press("/", testrig.CtrlC) },
		"SIGINT":  func(s *testrig.Screen) { s.Signal(syscall.SIGINT) },
		"SIGTERM": func(s *testrig.Screen) { s.Signal(syscall.SIGTERM) },
		"SIGHUP":  func(s *testrig.Screen) { s.Signal(syscall.SIGHUP) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			screen := testrig.NewHome(t).Console(80, 24).See("No agent sessions")
			end(screen)
			screen.AwaitRestored()
			if status := screen.Wait(); status != 0 {
				t.Errorf("exit status %d", status)
			}
		})
	}
}
