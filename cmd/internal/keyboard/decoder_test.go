package keyboard

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const (
	ms         = time.Millisecond
	background = "\x1b]11;rgb:dddd/dada/dddd\x1b\\"
)

var replies = []string{background, "\x1b]11;rgb:dd/dd/dd\a", "\x1b[?2026;2$y", "\x1b[?62;4c", "\x1b[?1u", "\x1bP>|tmux 3.3a\x1b\\", "\x1bP1$r0m\x1b\\"}

// step is a pause, and then bytes that arrive together.
type step struct {
	pause time.Duration
	bytes string
}

func (s step) String() string { return s.pause.String() + " " + s.bytes }

// simulation drives a decoder as Reader does, on a clock of its own.
type simulation struct {
	decoder
	now time.Time
}

// justStarted has asked for the background colour, and has had no answer.
func justStarted() *simulation {
	now := time.Unix(1e9, 0)
	return &simulation{newDecoder(now), now}
}

func longRunning() *simulation {
	s := justStarted()
	s.wait(time.Hour)
	return s
}

func (s *simulation) wait(pause time.Duration) {
	s.now = s.now.Add(pause)
	for due, ok := s.deadline(); ok && due.Before(s.now); due, ok = s.deadline() {
		s.expire(due.Add(1))
	}
}

// play returns all that has been passed on by the end of the steps.
func (s *simulation) play(steps ...step) string {
	for _, step := range steps {
		s.wait(step.pause)
		if step.bytes != "" {
			s.feed([]byte(step.bytes), s.now)
		}
	}
	return string(s.out)
}

func pasted(text string) string { return pasteStart + text + pasteEnd }

func TestWhatIsPassedOnAndWhen(t *testing.T) {
	for name, tc := range map[string]struct {
		steps []step
		want  string
	}{
		"a key within 4 ms":           {[]step{{0, "d"}, {4 * ms, ""}}, "d"},
		"a move at once":              {[]step{{0, "j"}}, "j"},
		"an arrow at once":            {[]step{{0, "\x1b[B"}}, "\x1b[B"},
		"Esc within 51 ms":            {[]step{{0, "\x1b"}, {51 * ms, ""}}, escKey},
		"Esc and then a key":          {[]step{{0, "\x1b"}, {20 * ms, "P"}, {4 * ms, ""}}, escKey + "P"},
		"Esc twice":                   {[]step{{0, "\x1b\x1b"}, {51 * ms, ""}}, escKey + escKey},
		"Alt and a key":               {[]step{{0, "\x1bd"}}, "\x1bd"},
		"Alt-] swallows no key":       {[]step{{0, "\x1b]"}, {200 * ms, "d"}, {4 * ms, ""}}, "d"},
		"a split arrow is no D":       {[]step{{0, "\x1b["}, {200 * ms, "D"}}, "\x1b[D"},
		"a split letter":              {[]step{{0, "\xc3"}, {200 * ms, "\xa9"}, {4 * ms, ""}}, "é"},
		"held keys that came as one":  {[]step{{0, "jjj\x1b[B\x1b[Bkk\x7f\x7f"}}, "jjj\x1b[B\x1b[Bkk\x7f\x7f"},
		"a word":                      {[]step{{0, "okay"}, {31 * ms, ""}}, pasted("okay")},
		"y and a newline":             {[]step{{0, "y"}, {2 * ms, "\n"}, {31 * ms, ""}}, pasted("y\n")},
		"a word that begins with j":   {[]step{{0, "j"}, {ms, "a"}, {31 * ms, ""}}, "j" + pasted("a")},
		"other scripts":               {[]step{{0, "日本"}, {31 * ms, ""}}, pasted("日本")},
		"a burst's last letter":       {[]step{{0, "oka"}, {25 * ms, "y"}, {31 * ms, ""}}, pasted("okay")},
		"a key after a burst":         {[]step{{0, "okay"}, {40 * ms, "d"}, {4 * ms, ""}}, pasted("okay") + "d"},
		"control keys in a burst":     {[]step{{0, "a\x1a\x1b[31my"}, {31 * ms, ""}}, pasted("ay")},
		"a reply beside a key":        {[]step{{0, background + "d"}, {4 * ms, ""}}, background + "d"},
		"a reply in a burst":          {[]step{{0, "ok" + background + "ay"}, {31 * ms, ""}}, background + pasted("okay")},
		"a reply that never ends":     {[]step{{0, "\x1b]11;rgb:"}, {2 * time.Second, "d"}, {4 * ms, ""}}, "d"},
		"Ctrl-C in a burst":           {[]step{{0, "okay\x03"}}, pasted("okay") + "\x03"},
		"Ctrl-C in a reply":           {[]step{{0, "\x1b]11;rgb:"}, {100 * ms, "\x03"}}, "\x03"},
		"Ctrl-C after Esc":            {[]step{{0, "\x1b\x03"}}, escKey + "\x03"},
		"a paste":                     {[]step{{0, pasted("j")}}, pasted("j")},
		"a slow paste":                {[]step{{0, pasteStart + "a"}, {1900 * ms, "y\x1b"}, {1900 * ms, "[201~"}}, pasted("ay")},
		"Ctrl-C inside a paste":       {[]step{{0, pasted("a\x03y")}}, pasted("ay")},
		"an end marker in a paste":    {[]step{{0, pasted("a" + pasteEnd + "y")}, {31 * ms, ""}}, pasted("a") + pasted("y")},
		"a paste with no end":         {[]step{{0, pasteStart + "a"}, {2001 * ms, "d"}, {4 * ms, ""}}, pasted("a") + "d"},
		"its end, too late":           {[]step{{0, pasteStart + "a"}, {3 * time.Second, pasteEnd}}, pasted("a")},
		"Ctrl-C ends a paste":         {[]step{{0, pasteStart + "a"}, {100 * ms, "\x03"}}, pasted("a") + "\x03"},
		"so does kitty's":             {[]step{{0, pasteStart + "a\x1b["}, {100 * ms, "\x1b[99;5u"}}, pasted("a") + "\x1b[99;5u"},
		"so does xterm's":             {[]step{{0, pasteStart}, {100 * ms, "\x1b[27;5;99~"}}, pasted("") + "\x1b[27;5;99~"},
		"a long paste is cut":         {[]step{{0, strings.Repeat("ay", 9000)}, {31 * ms, ""}}, pasted(strings.Repeat("ay", longestPaste/2))},
		"bytes that are not UTF-8 go": {[]step{{0, "\x9b\xff"}, {31 * ms, ""}}, ""},
	} {
		if got := longRunning().play(tc.steps...); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestAReplySplitAtAnyByteComesOutWhole(t *testing.T) {
	for _, reply := range replies {
		for at := 1; at < len(reply); at++ {
			for _, pause := range []time.Duration{ms, 40 * ms, 150 * ms, time.Second} {
				steps := []step{{0, reply[:at]}, {pause, reply[at:]}, {time.Minute, ""}}
				if got := justStarted().play(steps...); got != reply {
					t.Errorf("%q gave %q", steps, got)
				}
				// When no reply is due, a lone ESC has to count as the key.
				want := reply
				if at == 1 && pause > escTimeout {
					want = escKey + reply
				}
				if got := longRunning().play(steps...); got != want {
					t.Errorf("later, %q gave %q", steps, got)
				}
			}
		}
	}
}

func TestAReplyMayComeByteByByte(t *testing.T) {
	var steps []step
	for _, b := range background {
		steps = append(steps, step{150 * ms, string(b)})
	}
	if got := justStarted().play(steps...); got != background {
		t.Errorf("got %q", got)
	}
}

func TestEscIsQuickOnceTheTerminalHasAnswered(t *testing.T) {
	if got := justStarted().play(step{0, background}, step{10 * ms, "\x1b"}, step{51 * ms, ""}); got != background+escKey {
		t.Errorf("got %q", got)
	}
}

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

func TestEveryKeyOfATypistCounts(t *testing.T) {
	keys := append(strings.Split("aydpPqjk/1O é日\r\t\x7f\x1a\x1b", ""), "\x1b[A", "\x1bOB", "\x1b[6~", escKey)
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var steps []step
		var want strings.Builder
		for range 30 {
			key := pick(random, keys)
			steps = append(steps, step{time.Duration(10+random.IntN(21)) * ms, key})
			if key == "\x1b" {
				key = escKey
			}
			want.WriteString(key)
		}
		if got := longRunning().play(append(steps, step{51 * ms, ""})...); got != want.String() {
			t.Fatalf("seed %d: %q gave %q", seed, steps, got)
		}
	}
}

func TestTextInAnyPiecesIsOnePaste(t *testing.T) {
	letters := strings.Split("aydpPq/1 é日\r\n", "")
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := ""
		for range 2 + random.IntN(200) {
			text += pick(random, letters)
		}
		input, longestPause := text, burstGap/4 // A letter may come in three pieces.
		if seed%2 == 0 {
			input = pasted(text)
		}
		var steps []step
		for rest := input; rest != ""; {
			size := 1 + random.IntN(min(len(rest), 9))
			steps, rest = append(steps, step{time.Duration(random.Int64N(int64(longestPause))), rest[:size]}), rest[size:]
			if len(input)-len(rest) >= len(pasteStart) { // By now it is known for a paste.
				longestPause = coolDown
			}
		}
		if got := longRunning().play(append(steps, step{31 * ms, ""})...); got != pasted(text) {
			t.Fatalf("seed %d: %q gave %q", seed, steps, got)
		}
	}
}

func TestNoInputLeavesTheConsoleDeaf(t *testing.T) {
	pieces := append(strings.Split("\x1b\x1b[]P_O\\\a?1;~ayj\x03", ""), "\xc3", "\xff", pasteStart, pasteEnd, background)
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var steps []step
		for range random.IntN(20) {
			steps = append(steps, step{time.Duration(random.IntN(3)*random.IntN(40)) * ms, pick(random, pieces) + pick(random, pieces)})
		}
		for _, last := range []step{{100 * ms, "\x03"}, {100 * ms, "\x1b[99;5u"}, {2100 * ms, "d"}} {
			s := justStarted()
			s.play(steps...)
			got := s.play(last, step{4 * ms, ""})
			if !strings.HasSuffix(got, last.bytes) || strings.Count(got, pasteStart) != strings.Count(got, pasteEnd) {
				t.Fatalf("seed %d: %q and %q gave %q", seed, steps, last, got)
			}
		}
	}
}
