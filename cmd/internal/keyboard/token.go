package keyboard

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	esc        = 0x1b
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	// escKey is Esc in the kitty keyboard form, which the console need not wait on.
	escKey = "\x1b[27u"
	// longestSequence is far more than any reply that the console asks for.
	longestSequence = 512
)

// kind is what a token means to the console.
type kind int

const (
	// incomplete is the start of a token whose rest has not arrived.
	incomplete kind = iota
	// junk is a sequence that was broken off, or a byte that is not UTF-8.
	junk
	// character is a key that pasted text could also hold.
	character
	// specialKey is any other key, such as an arrow or Backspace.
	specialKey
	ctrlC
	reply
	beginsPaste
	endsPaste
)

// token is one key, reply or paste marker.
type token struct {
	kind  kind
	bytes string
}

// navigates reports whether the token is a character that only moves about.
func (t token) navigates() bool { return len(t.bytes) == 1 && strings.Contains("jkgG\t", t.bytes) }

// nextToken reads the token at the start of input, and says how many bytes it took.
func nextToken(input []byte) (t token, size int) {
	if input[0] == esc {
		t.kind, size = scanEscape(input)
	} else {
		t.kind, size = scanRune(input)
	}
	t.bytes = string(input[:size])
	if t.bytes == "\x1b" && t.kind == specialKey {
		t.bytes = escKey
	}
	return t, size
}

func scanRune(input []byte) (kind, int) {
	r, size := utf8.DecodeRune(input)
	switch {
	case !utf8.FullRune(input):
		return incomplete, 0
	case r == utf8.RuneError && size == 1:
		return junk, 1
	case r == 0x03:
		return ctrlC, 1
	case r == '\r' || r == '\n' || r == '\t' || !unicode.IsControl(r):
		return character, size
	}
	return specialKey, size
}

func scanEscape(input []byte) (kind, int) {
	if len(input) == 1 {
		return incomplete, 0
	}
	switch input[1] {
	case '[', 'O':
		return scanControlSequence(input)
	case ']', 'P', '_':
		return scanControlString(input)
	}
	switch next, size := scanRune(input[1:]); {
	case next == incomplete:
		return incomplete, 0
	case next == ctrlC || next == junk || input[1] == esc:
		return specialKey, 1
	case input[1] == 'X' || input[1] == '^':
		return junk, 2 // The console would take these for the start of a string.
	default:
		return specialKey, 1 + size // It is a key with Alt.
	}
}

// scanControlSequence reads a CSI or SS3 sequence, which ends with a letter or the like.
func scanControlSequence(input []byte) (kind, int) {
	for i := 2; i < len(input); i++ {
		switch b := input[i]; {
		case b < ' ' || b > '~' || i >= longestSequence:
			return junk, i
		case b == '[' && i == 2: // The Linux console sends F1 as ESC [ [ A.
		case b >= '@':
			return classify(input[:i+1]), i + 1
		}
	}
	return incomplete, 0
}

func classify(sequence []byte) kind {
	switch {
	case string(sequence) == pasteStart:
		return beginsPaste
	case string(sequence) == pasteEnd:
		return endsPaste
	case isEncodedCtrlC(string(sequence)):
		return ctrlC
	case bytes.IndexByte([]byte("?>="), sequence[2]) >= 0 || bytes.HasSuffix(sequence, []byte("$y")):
		return reply
	}
	return specialKey
}

// isEncodedCtrlC knows Ctrl-C as xterm's modifyOtherKeys sends it, and as the kitty
// protocol does, with or without Caps Lock and Num Lock. The console turns on both.
func isEncodedCtrlC(sequence string) bool {
	return slices.Contains([]string{"27;5;99~", "99;5u", "99;69u", "99;133u", "99;197u"}, sequence[2:])
}

// scanControlString reads an OSC, DCS or APC string, which ends with BEL or ESC \.
func scanControlString(input []byte) (kind, int) {
	if len(input) > 2 && !opensString(input[1], input[2]) {
		return junk, 2 // It was a key with Alt, which the console would take for a string.
	}
	for i := 2; i < len(input); i++ {
		switch b := input[i]; {
		case b == '\a' && input[1] == ']':
			return reply, i + 1
		case b == esc && i+1 == len(input):
			return incomplete, 0
		case b == esc && input[i+1] == '\\':
			return reply, i + 2
		case b < ' ' || i >= longestSequence:
			return junk, i
		}
	}
	return incomplete, 0
}

// opensString reports whether a terminal's reply could begin with ESC and these two bytes.
func opensString(introducer, first byte) bool {
	switch introducer {
	case ']':
		return first >= '0' && first <= '9'
	case 'P':
		return strings.IndexByte("01>!", first) >= 0
	}
	return introducer == '_' && first == 'G'
}

// continuesEscape reports whether input is the rest of a sequence whose ESC came earlier.
// P and O are keys as well, so they count only together with what follows them.
func continuesEscape(input []byte) bool {
	if input[0] == '[' || input[0] == ']' {
		return true
	}
	return len(input) > 1 && (opensString(input[0], input[1]) || input[0] == 'O' && strings.IndexByte("ABCDFHPQRS", input[1]) >= 0)
}

// onlyCtrlC reports whether input holds Ctrl-C, once or more, and nothing else.
func onlyCtrlC(input []byte) bool {
	for len(input) > 0 {
		t, size := nextToken(input)
		if t.kind != ctrlC {
			return false
		}
		input = input[size:]
	}
	return true
}
