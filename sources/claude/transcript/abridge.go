package transcript

import "bytes"

const (
	// lineLimit is the most that is held of one line.
	lineLimit = 1 << 20
	// bulky is the size past which an array or an object may be left empty.
	bulky = lineLimit / 4
)

// abridger takes a line of JSON in pieces, and keeps only both ends of each long
// string in it. So a line of any length fits, and is still JSON, unless it overflows
// with short values.
type abridger struct {
	keep int // bytes at each end
	// empties has an array or an object that would overflow the line left empty instead.
	empties bool
	line    []byte
	// open is where the content of the open string starts, or 0.
	open int
	// skipped is the place within the array or object that is being left out, if one is.
	skipped  nesting
	overflow bool
}

// Reset begins a new line.
func (a *abridger) Reset() { *a = abridger{keep: a.keep, empties: a.empties, line: a.line[:0]} }

// Add takes the next piece, and gives the line so far.
func (a *abridger) Add(piece []byte) []byte {
	for len(piece) > 0 && !a.overflow {
		if len(a.skipped.starts) > 0 {
			a.skipped.take(piece[0], 0)
			if len(a.skipped.starts) == 0 {
				a.line = append(a.line, piece[0])
			}
			piece = piece[1:]
			continue
		}
		part, rest, quote := bytes.Cut(piece, []byte{'"'})
		a.line, piece = append(a.line, part...), rest
		closes := quote && a.open > 0 && backslashes(a.line[a.open:])%2 == 0
		// An open string is let grow, so that its end is not moved for each piece.
		if size := len(a.line) - a.open; a.open > 0 && (size > 4*a.keep || (closes && size > 2*a.keep+16)) {
			s := a.line[a.open:]
			head, tail := boundary(s, a.keep), boundary(s, len(s)-a.keep)
			a.line = append(append(a.line[:a.open+head], `\n`...), s[tail:]...)
		}
		if quote {
			a.line = append(a.line, '"')
		}
		if closes {
			a.open = 0
		} else if quote && a.open == 0 {
			a.open = len(a.line)
		}
		a.overflow = len(a.line) > lineLimit && (!a.empties || !a.emptyBulky())
	}
	return a.line
}

// emptyBulky empties the innermost array or object that is bulky, and has the rest of it
// skipped if it is still open. It reports false if only the record itself is bulky.
func (a *abridger) emptyBulky() bool {
	var place nesting
	for at, c := range a.line {
		before := place.starts
		place.take(c, at)
		closes := len(place.starts) < len(before)
		if closes && len(before) > 1 && at-before[len(before)-1] > bulky {
			start := before[len(before)-1] + 1
			a.line, a.open = append(a.line[:start], a.line[at:]...), max(a.open-(at-start), 0)
			return true
		}
	}
	for depth := len(place.starts) - 1; depth > 0; depth-- {
		if start := place.starts[depth]; len(a.line)-start > bulky {
			place.starts = place.starts[depth:]
			a.line, a.open, a.skipped = a.line[:start+1], 0, place
			return true
		}
	}
	return false
}

// nesting is a place in a JSON text.
type nesting struct {
	// starts has the offset of each array and object that is open there.
	starts            []int
	inString, escaped bool
}

func (n *nesting) take(c byte, offset int) {
	switch {
	case n.escaped:
		n.escaped = false
	case n.inString:
		n.inString, n.escaped = c != '"', c == '\\'
	case c == '"':
		n.inString = true
	case c == '[' || c == '{':
		n.starts = append(n.starts, offset)
	case (c == ']' || c == '}') && len(n.starts) > 0:
		n.starts = n.starts[:len(n.starts)-1]
	}
}

func backslashes(s []byte) int { return len(s) - len(bytes.TrimRight(s, `\`)) }

// boundary is a place at or just before n that is not inside an escape.
func boundary(s []byte, n int) int {
	const longestEscape = len(`\u0000`)
	from := max(n-longestEscape, 0)
	i := bytes.LastIndexByte(s[from:n], '\\')
	if i < 0 {
		return n
	}
	return from + i - backslashes(s[:from+i])%2
}
