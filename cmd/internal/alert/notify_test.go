package alert

import (
	"strings"
	"testing"

	"interlock/model"
)

func TestEachTerminalGetsItsOwnSequence(t *testing.T) {
	for term, want := range map[string]string{
		"xterm-256color": "\x1b]9;interlock: 4;a\a",
		"xterm-ghostty":  "\x1b]9;interlock: 4;a\a",
		"xterm-kitty":    "\x1b]99;;interlock: 4;a\a",
		"foot-extra":     "\x1b]777;notify;interlock;4,a\a",
		"rxvt-unicode":   "\x1b]777;notify;interlock;4,a\a",
		"tmux-256color":  "\x1bPtmux;\x1b\x1b]9;interlock: 4;a\a\x1b\\",
	} {
		if got := sequence(term, "4;a"); got != want {
			t.Errorf("%s: got %q, want %q", term, got, want)
		}
	}
}

func TestAHeadlineIsOneShortLineOfText(t *testing.T) {
	got := headline([]model.Problem{{Origin: model.Origin{Host: "vm"}, IsNews: true, Message: "a\a\x1b]0;x\u009c" + strings.Repeat("b", 999)}, {}, {}})
	if !strings.HasPrefix(got, "vm: a") || !strings.HasSuffix(got, " (and 2 more)") || len(got) > 200 || strings.ContainsAny(got, "\a\x1b\u009c") {
		t.Errorf("got %q", got)
	}
}

func TestAProblemIsNamedByItsCodeAlone(t *testing.T) {
	if got := headline([]model.Problem{{Code: "hook-failing", Message: "cannot check rm -rf secret"}}); got != "there is a new problem, hook-failing" {
		t.Errorf("got %q", got)
	}
}
