package shell

import (
	"slices"
	"strings"
	"testing"
)

var known = Variables{"HOME": "/h", "P": "/p", "SPACED": "/a b"}

// sketch writes each call as its words, followed by what is known of how it is reached.
func sketch(s Script) string {
	var calls []string
	for _, c := range s.Calls {
		words := Texts(c.Words)
		for _, mark := range []struct {
			text string
			is   bool
		}{{"optional", c.Optional}, {"chained", c.Chained}, {"nested", c.Nested}, {"lost", c.Lost}, {"path", c.OwnPath}, {"in " + c.Dir, c.Dir != ""}, {"to " + c.Output, c.Output != ""}} {
			if mark.is {
				words = append(words, "<"+mark.text+">")
			}
		}
		calls = append(calls, strings.Join(words, " "))
	}
	return strings.Join(calls, "; ")
}

func TestHowEachCallIsReached(t *testing.T) {
	for command, want := range map[string]string{
		`a; b | c`:                    "a; b; c",
		`a && { b; c; }`:              "a; b <chained>; c",
		`a || b; ! c`:                 "a <optional>; b <optional>; c <optional>",
		`[ -f x ] && a; b`:            "[ -f x ]; a <optional> <chained>; b <optional>",
		`if a; then b; fi; c`:         "a <optional>; b <optional>; c",
		`f() { a; }; f`:               "a <optional>",
		`cd $P; a`:                    "cd /p; a <in /p>",
		`cd sub; a`:                   "cd sub; a <lost>",
		`(cd /x; a); b`:               "cd /x; a <in /x>; b",
		`a >> log 2>/dev/null`:        "a <to log>",
		`PATH=/x a`:                   "a <path>",
		`. ./env; a`:                  ". ./env; a <path>",
		`x=$P/bin; $x/a`:              "/p/bin/a",
		`export x=/y; $x/a`:           "export x=/y; /y/a",
		`unset P; $P/a`:               "unset P; $P/a",
		`a || P=/q; $P/b`:             "a <optional>; $P/b",
		`for P in 1 2; do $P/a; done`: "$P/a <optional>",
		`sh -c 'a && b'`:              "sh -c a && b; a <nested>; b <chained> <nested>",
		`sh -c "a $unknown"`:          "sh -c a $unknown; a $unknown <optional> <nested>",
		strings.Repeat("a;", longest): "",
	} {
		if got := sketch(Parse(command, known)); got != want {
			t.Errorf("%.40s: got %q, want %q", command, got, want)
		}
	}
	if got := sketch(ParseBash(`declare x=/y; [[ -f $x ]]; a`, known)); got != "test /y <optional>; a <optional>" {
		t.Errorf("bash's declare and [[ give %q", got)
	}
	if got := sketch(Direct(Literals([]string{"a; b", "$P"}), known)); got != "a; b $P" {
		t.Errorf("with no shell, got %q", got)
	}
	if len(known) != 3 || known["P"] != "/p" {
		t.Errorf("the caller's variables were changed to %v", known)
	}
}

func TestAWordIsKnownOnlyIfNothingInItCanVary(t *testing.T) {
	for source, want := range map[string]Word{
		`~/a`:         {Text: "/h/a", Known: true},
		`~bob/a`:      {Text: "~bob/a"},
		`'$P'/a`:      {Text: "$P/a", Known: true},
		`"${P}"/a\ b`: {Text: "/p/a b", Known: true},
		`"a\b\$"`:     {Text: `a\b$`, Known: true},
		`${P:-x}`:     {Text: "/p", Known: true},
		`${P%/}`:      {Text: "${P%/}"},
		`$(pwd)/a`:    {Text: "$(pwd)/a"},
		`*.sh`:        {Text: "*.sh"},
		`$SPACED/a`:   {Text: "/a b/a", Known: true, Splits: true},
		`"$SPACED/a"`: {Text: "/a b/a", Known: true},
	} {
		want.Source = source
		if got := Parse(source, known).Calls[0].Words[0]; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestASyntaxErrorIsSureOnlyIfNoShellGetsAnywhere(t *testing.T) {
	for _, c := range []struct {
		command    string
		err, doubt bool
	}{
		{`a 'b`, true, false},
		{`a <<< b`, false, true},
		{"a\nb 'c", false, true},
		{"cat <<END\nx", false, true},
		{`sh -c "a 'b"`, false, true},
	} {
		if s := Parse(c.command, nil); (s.Err != nil) != c.err || (s.Doubt != nil) != c.doubt {
			t.Errorf("%q: the error is %v, and the doubt %v", c.command, s.Err, s.Doubt)
		}
	}
	if s := ParseBash(`a <<< b`, nil); s.Doubt != nil {
		t.Errorf("bash's own syntax is doubted: %v", s.Doubt)
	}
}

func resolve(command string) Program { return Resolve(Literals(strings.Fields(command))) }

func TestResolveLooksBehindLaunchers(t *testing.T) {
	for _, c := range []struct {
		command, program, interpreter string
		noFile, moved                 bool
	}{
		{"env A=1 timeout 5s ./a x", "./a", "", false, false},
		{"env -C /x ./a.sh", "./a.sh", "", false, true},
		{"python3.12 -W ignore a.py", "a.py", "python3.12", false, false},
		{"python3 -m pkg", "pkg", "python3", true, false},
		{"python3 -c pass", "python3", "", false, false},
		{"node hook", "hook", "node", true, false},
		{"bash hook", "hook", "bash", false, false},
		{"uv run --with rich a.py", "a.py", "uv", false, false},
		{"uv sync", "uv", "", false, false},
		{"pnpm exec lint", "lint", "", true, false},
		{"npx -y pkg", "pkg", "", true, false},
		{"deno run npm:a.js", "npm:a.js", "", true, false},
	} {
		if p := resolve(c.command); p.Word.Text != c.program || p.Interpreter != c.interpreter || p.NoFile != c.noFile || p.Moved != c.moved {
			t.Errorf("%s: got %+v", c.command, p)
		}
	}
}

func TestTheWrappersUsage(t *testing.T) {
	for _, c := range []struct{ command, name, runs, mistake string }{
		{"interlock hook run -- a b", "", "a b", ""},
		{"/x/interlock --read-only hook run --name=n --read-only --stream stdout a", "n", "a", ""},
		{"interlock hook run --name n", "n", "", ""},
		{"interlock hook run --nam -- a", "", "a", "--nam"},
		{"interlock hook run --stream both -- a", "", "a", "both"},
		{"interlock hooks run -- a", "", "a", "hooks"},
		{"interlock hook exec -- a", "", "a", "exec"},
	} {
		w := resolve(c.command).Wrapper
		if w == nil || w.Name != c.name || !slices.Equal(Texts(w.Command), strings.Fields(c.runs)) || w.Mistake.Text != c.mistake || w.NoCommand != (c.runs == "") {
			t.Errorf("%s: got %+v", c.command, w)
		}
	}
	for _, command := range []string{"interlock hook list", "other hook run -- a"} {
		if resolve(command).Wrapper != nil {
			t.Errorf("%s is taken for the wrapper", command)
		}
	}
}

func TestTheMainCallIsTheFirstScriptOrElseTheFirstWork(t *testing.T) {
	for command, want := range map[string]string{
		`jq . | lint; ./a.sh; ./b.sh`: "./a.sh",
		`. ./env.sh; lint; fmt`:       "lint",
		`command -v a && echo yes`:    "",
	} {
		got := ""
		if main, found := Parse(command, nil).Main(); found {
			got = main.Words[0].Text
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}
