package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"plain 日本語 é 👩\u200d💻": "plain 日本語 é 👩\u200d💻",
		"a\r\n\tb":             "a   b",
		"\x1b[8m\u009b\x7f":    "\ufffd[8m\ufffd\ufffd",
		"a\u202eb\u2066\u200b": "a\ufffdb\ufffd\ufffd",
		"bad\xff\u2028":        "bad\ufffd\ufffd",
	} {
		if got := Clean(in); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
	if got := Cut("日本語のなまえ", 6); got != "日本語..." {
		t.Errorf("Cut gave %q", got)
	}
}

func TestTilde(t *testing.T) {
	for path, want := range map[string]string{"/home/a": "~", "/home/a/x": "~/x", "/home/ab": "/home/ab"} {
		if got := Tilde(path, "/home/a"); got != want {
			t.Errorf("Tilde(%q) = %q", path, got)
		}
	}
}

func FuzzClean(f *testing.F) {
	f.Add("a\x1b]8;;x\a\u202e\xc2")
	f.Add(strings.Repeat("é", Limit+1))
	f.Fuzz(func(t *testing.T, in string) {
		got := Clean(in)
		unsafe := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unsafe) || utf8.RuneCountInString(got) > Limit || Clean(got) != got {
			t.Fatalf("Clean(%q) = %q", in, got)
		}
	})
}

func TestACommandKeepsItsLinesAndBothItsEnds(t *testing.T) {
	for command, want := range map[string]string{
		"cat <<EOF\nx\nEOF\ngit reset --hard\n":          "cat <<EOF⏎x⏎EOF⏎git reset --hard",
		"true ⏎#; rm x\rls\x1b[2J":                       "true \ufffd#; rm x\ufffdls\ufffd[2J",
		"start" + strings.Repeat("é", 200) + "\nrm -r /": "startéééééé [... 191 characters left out ...] ééé⏎rm -r /",
		strings.Repeat("x", 60_000):                      "xxxxxxxxxxx [... at least 59978 characters left out ...] xxxxxxxxxxx",
	} {
		if got := Command(command, 70); got != want || Cut(got, 70) != got {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
