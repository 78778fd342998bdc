package verdict

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"interlock/model/text"
)

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestParseSamples(t *testing.T) {
	cases := map[string]Line{
		sample(t, "cut-short-by-dash.txt"):     {Mute, "C:", "", 1},
		sample(t, "detail-without-space.txt"):  {Mute, "r", "k=v", 1},
		sample(t, "empty-word.txt"):            {Unknown, "", "", 1},
		sample(t, "glued-after-json.txt"):      {Healthy, "inbox checked", `agent="builder"`, 1},
		sample(t, "mail-quotes-a-verdict.txt"): {CannotJudge, "no evidence", "", 2},
		sample(t, "newline-in-detail.txt"):     {Mute, "server file is gone", `path="/home/sam/a`, 1},
		sample(t, "no-verdict.txt"):            {},
		sample(t, "output-after-verdict.txt"):  {Healthy, "ok", "", 1},

		`[CI] VERDICT=GREAT reason="any tag, any word"`:               {"GREAT", "any tag, any word", "", 1},
		`[CI] VERDICT=PENDING reason="not a hook's to say"`:           {Unknown, "not a hook's to say", "", 1},
		`[CI] VERDICT=BLOCKED reason="nor this"`:                      {Unknown, "nor this", "", 1},
		`{"mail":"[RELAY] VERDICT=HEALTHY reason=\"cited in JSON\""}`: {},
		`no tag] VERDICT=HEALTHY reason="x"`:                          {},
		"[A] VERDICT=MUTE reason=\"\x1b[2J\u202e\"":                   {Mute, "\ufffd[2J\ufffd", "", 1},
		`[A] VERDICT=MUTE reason="` + strings.Repeat("é", 500) + `"`:  {Mute, strings.Repeat("é", ReasonLimit-3) + "...", "", 1},
		"[A] VERDICT=HEALTHY\n" + strings.Repeat("x", Examined):       {},
	}
	lines := slices.Collect(strings.Lines(sample(t, "lines.txt")))
	for i, want := range []Line{
		{Healthy, "store opened", `db="/home/sam/relay/main.db"`, 1},
		{Healthy, "inbox checked", `agent="builder"`, 1},
		{CannotJudge, "no evidence", "", 1},
		{CannotJudge, "probe ended early (exit 7)", "", 1},
		{Mute, "server file is gone", `path="/home/sam/a "b" é日本\n/index.js"`, 1},
		{Mute, "wrong store — mail goes elsewhere", `db="/home/sam/relay/old.db"`, 1},
		{Unwakeable, "pid 48211 has exited", `agent="builder" remedy="release-binding"`, 1},
		{Unverifiable, `cannot check "builder" from this host`, `agent="builder"`, 1},
	} {
		cases[lines[i]] = want
	}
	for output, want := range cases {
		windows := "\ufeff" + strings.ReplaceAll(output, "\n", "\r\n")
		for _, got := range []Line{Parse(output, ""), Parse("", output), Parse(windows, "")} {
			if got != want {
				t.Errorf("%.100q gives %+v, want %+v", output, got, want)
			}
		}
	}
}

func TestTheWorseStreamCounts(t *testing.T) {
	good, bad := `[A] VERDICT=HEALTHY reason=""`, `[A] VERDICT=MUTE reason=""`
	for _, got := range []Line{Parse(good, bad), Parse(bad, good)} {
		if got.Word != Mute || got.Count != 2 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestOnlyHealthyWithExitZeroIsHealthy(t *testing.T) {
	said := Line{Word: Healthy, Count: 1}
	for _, c := range []struct {
		run      Run
		owes     bool
		want     Word
		alarming bool
	}{
		{Run{Ending: Exited, Line: said}, true, Healthy, false},
		{Run{Ending: Exited, Exit: 1, Line: said}, true, Failed, true},
		{Run{Ending: Exited, Exit: 2, Line: said}, true, Blocked, false},
		{Run{Ending: Signalled, Line: said}, true, Failed, true},
		{Run{Ending: TimedOut, Line: said}, true, Timeout, true},
		{Run{Ending: Cancelled, Line: said}, true, CannotJudge, false},
		{Run{Ending: Running, Line: said}, true, Pending, false},
		{Run{Ending: Lost, Line: said}, true, Missing, true},
		{Run{Line: said}, true, CannotJudge, false},
		{Run{Ending: Exited}, true, Missing, true},
		{Run{Ending: Exited}, false, CannotJudge, false},
		{Run{Ending: Exited, Line: Line{Word: "healthy", Count: 1}}, true, "healthy", true},
		{Run{Ending: Exited, Line: Line{Word: Unverifiable, Count: 1}}, true, Unverifiable, true},
		{Run{Ending: Exited, Line: Line{Word: Unwakeable, Count: 1}}, true, Unwakeable, true},
	} {
		if got, _ := c.run.Result(c.owes); got != c.want || got.Alarming() != c.alarming {
			t.Errorf("%+v gives %s, want %s", c.run, got, c.want)
		}
	}
}

func TestDescribe(t *testing.T) {
	for command, want := range map[string]string{
		`~/hooks/check-relay.sh`:                                    "check-relay.sh",
		`"$CLAUDE_PROJECT_DIR"/my\ hooks/h.sh lint --token x`:       "h.sh lint",
		`DEBUG=1 python3 '/a b/guard.py'`:                           "guard.py",
		`bash -c 'echo interlock hook run'`:                         "bash",
		`/usr/bin/interlock hook run -- node ~/x.js`:                "wrapped x.js",
		`interlock hook run --stream stdout --name=relay -- ~/x.sh`: "wrapped relay",
		`interlock hook run --name "my relay" ~/x.sh --name other`:  "wrapped my relay",
		`interlock hook run --name`:                                 "wrapped (unnamed)",
	} {
		c := Describe(Split(command))
		if got := map[bool]string{true: "wrapped "}[c.Wrapped] + c.Name; got != want {
			t.Errorf("%s is %q, want %q", command, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	names, _ := filepath.Glob("testdata/*.txt")
	for _, name := range names {
		f.Add(sample(f, filepath.Base(name)))
	}
	f.Fuzz(func(t *testing.T, output string) {
		l := Parse(output, "")
		if l.Word == Healthy && !strings.Contains(output, "] VERDICT=HEALTHY") {
			t.Errorf("HEALTHY from nowhere")
		}
		for _, s := range []string{string(l.Word), l.Reason, l.Detail, Describe(Split(output)).Name} {
			if s != text.Clean(s) || utf8.RuneCountInString(s) > ReasonLimit {
				t.Errorf("%q is not clean", s)
			}
		}
		if got := Parse(output+"\n[RELAY] VERDICT=MUTE reason=\"own\"\n", ""); got.Word != Mute || got.Reason != "own" {
			t.Errorf("earlier output has changed the last verdict to %+v", got)
		}
	})
}
