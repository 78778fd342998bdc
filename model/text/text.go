// Package text makes foreign text safe to show. It is pure.
package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limit is the most characters that Clean keeps.
const Limit = 1024

// Clean returns s as one line of at most Limit printable characters.
func Clean(s string) string { return Cut(s, Limit) }

// Cut is Clean with a limit of its own. Line breaks and tabs become spaces.
// Control, bidi and other invisible characters become U+FFFD rather than
// vanish, so that two different names never look the same.
func Cut(s string, limit int) string {
	if !isPlainASCII(s) {
		s = strings.Map(visible, s)
	}
	if len(s) <= limit || utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:max(limit-3, 0)]) + "..."[:min(limit, 3)]
}

// LineBreak stands for one in a command.
const LineBreak = "⏎"

// Command is Cut for a command, which must not seem to be another than it is. Its line breaks
// stay visible. A long one keeps both its ends, and says how much is left out between them.
func Command(s string, limit int) string {
	const roomForCount, countable = 48, 50_000 // A reader may have shortened a longer one already.
	s = strings.TrimRight(s, "\n")
	if length := utf8.RuneCountInString(s); length > limit {
		kept := (limit - roomForCount) / 2
		head, tail := []rune(s[:min(len(s), utf8.UTFMax*kept)]), []rune(s[max(len(s)-utf8.UTFMax*kept, 0):])
		count := strconv.Itoa(length - 2*kept)
		if length > countable {
			count = "at least " + count
		}
		s = string(head[:kept]) + " [... " + count + " characters left out ...] " + string(tail[len(tail)-kept:])
	}
	return strings.Map(func(r rune) rune {
		switch r {
		case '\n':
			return '⏎'
		case '\r', '⏎':
			return utf8.RuneError
		}
		return visible(r)
	}, s)
}

// isPlainASCII is true of nearly all text, and is much quicker than mapping it.
func isPlainASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

func visible(r rune) rune {
	const joiner = '\u200d' // emoji sequences need it
	switch {
	case r >= ' ' && r <= '~':
		return r
	case r == '\n' || r == '\r' || r == '\t':
		return ' '
	case r == joiner || unicode.IsGraphic(r):
		return r
	}
	return utf8.RuneError
}

// Count is "1 file" or "3 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Tilde shortens a path under home the way a shell prompt does.
func Tilde(path, home string) string {
	rest, under := strings.CutPrefix(path, home)
	if under && len(home) > 1 && (rest == "" || rest[0] == '/') {
		return "~" + rest
	}
	return path
}

// ShellWord makes s one word to a POSIX shell. It quotes only if it must.
func ShellWord(s string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,+@"
	if s != "" && strings.Trim(s, safe) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// List joins names with commas. Of a long list it gives the first few, and a count.
func List(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
}

// WithoutSecrets removes from each URL in s the parts that often hold a token: the
// user, the query, the fragment and any long piece of the path.
func WithoutSecrets(s string) string {
	const longestPlainPiece = 19
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, "://")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		end := strings.IndexAny(after+" ", " \t\r\n\"'<>`")
		address := after[:strings.IndexAny(after[:end]+"?", "?#")]
		pieces := strings.Split(address, "/")
		pieces[0] = pieces[0][strings.LastIndexByte(pieces[0], '@')+1:]
		for i := 1; i < len(pieces) && !strings.HasSuffix(before, "file"); i++ {
			if len(pieces[i]) > longestPlainPiece {
				pieces[i] = "..."
			}
		}
		out.WriteString("://" + strings.Join(pieces, "/"))
		s = after[end:]
	}
}

// IsOneOf reports whether word is in a list that has white space between its words.
func IsOneOf(list, word string) bool {
	if !strings.Contains(list, word) {
		return false
	}
	for listed := range strings.FieldsSeq(list) {
		if listed == word {
			return true
		}
	}
	return false
}
