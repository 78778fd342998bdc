package transcript

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// scanner walks one line of JSON. It passes over a string by searching for its end, and
// so does not check what it passes over as closely as a decoder would. Once it has given
// up, every method returns a zero value.
type scanner struct {
	line   []byte
	at     int
	gaveUp bool
}

func (s *scanner) giveUp() { s.at, s.gaveUp = len(s.line), true }

// peek gives the next byte that is no white space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.line); s.at++ {
		if c := s.line[s.at]; c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t') {
			return c
		}
	}
	return 0
}

func (s *scanner) expect(c byte) {
	if s.peek() == c {
		s.at++
	} else {
		s.giveUp()
	}
}

// enter passes the start of an object or an array, and reports whether anything is in it.
func (s *scanner) enter(opening, closing byte) bool {
	s.expect(opening)
	if s.peek() == closing {
		s.at++
		return false
	}
	return !s.gaveUp
}

// more passes what follows a member or an element, and reports whether another comes.
func (s *scanner) more(closing byte) bool {
	if s.peek() == ',' {
		s.at++
		return true
	}
	s.expect(closing)
	return false
}

// key reads a member's name as it is written, and the colon after it.
func (s *scanner) key() []byte {
	key := s.rawString()
	s.expect(':')
	return key
}

// rawString gives what stands between the quotes of the next string.
func (s *scanner) rawString() []byte {
	s.expect('"')
	start, end := s.at, endOfString(s.line, s.at)
	if end < 0 {
		s.giveUp()
		return nil
	}
	s.at = end + 1
	return s.line[start:end]
}

// endOfString finds the quote that closes the string whose content begins at start, or -1.
func endOfString(line []byte, start int) int {
	for at := start; ; at++ {
		i := bytes.IndexByte(line[at:], '"')
		if i < 0 {
			return -1
		}
		at += i
		escapes := 0
		for line[at-1-escapes] == '\\' { // The opening quote ends this loop at the latest.
			escapes++
		}
		if escapes%2 == 0 {
			return at
		}
	}
}

func (s *scanner) text() string {
	raw := s.rawString()
	if !slices.ContainsFunc(raw, func(c byte) bool { return c < ' ' || c == '\\' || c >= utf8.RuneSelf }) {
		return string(raw)
	}
	quoted := s.line[s.at-len(raw)-2 : s.at]
	// gjson is quicker than the decoder, but differs on invalid UTF-8 and on half a surrogate pair.
	if gjson.ValidBytes(quoted) && utf8.Valid(raw) && !bytes.Contains(raw, []byte(`\u`)) {
		return gjson.ParseBytes(quoted).Str
	}
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		s.giveUp()
	}
	return text
}

// isInWord marks the bytes of numbers, true, false and null.
var isInWord = [256]bool{
	'0': true, '1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true, '9': true,
	'+': true, '-': true, '.': true, 'E': true,
	'a': true, 'e': true, 'f': true, 'l': true, 'n': true, 'r': true, 's': true, 't': true, 'u': true,
}

// word reads a number, true, false or null.
func (s *scanner) word() []byte {
	s.peek()
	start := s.at
	for s.at < len(s.line) && isInWord[s.line[s.at]] {
		s.at++
	}
	if s.at == start {
		s.giveUp()
		return nil
	}
	return s.line[start:s.at]
}

func (s *scanner) boolean() bool {
	word := s.word()
	if string(word) != "true" && string(word) != "false" {
		s.giveUp()
	}
	return string(word) == "true"
}

func (s *scanner) integer() int {
	word := s.word()
	n, err := strconv.Atoi(string(word))
	if err != nil || word[0] == '+' || (len(word) > 1 && word[0] == '0') {
		s.giveUp()
	}
	return n
}

// skip passes over a value of any kind.
func (s *scanner) skip() {
	switch s.peek() {
	case '"':
		s.rawString()
	case '{', '[':
		s.skipNested()
	default:
		s.word()
	}
}

func (s *scanner) skipNested() {
	line, depth := s.line, 0
	for at := s.at; at < len(line); at++ {
		switch c := line[at]; c {
		case '"':
			at = endOfString(line, at+1)
			if at < 0 {
				s.giveUp()
				return
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				s.at = at + 1
				return
			}
		case ',', ':', ' ':
		default:
			if !isInWord[c] {
				s.giveUp()
				return
			}
		}
	}
	s.giveUp()
}
