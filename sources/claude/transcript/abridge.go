package transcript

import "bytes"

// lineLimit is the most that is held of one line.
const lineLimit = 1 << 20

// abridger takes a line of JSON in pieces, and keeps only both ends of each long
// string in it. So a line of any length fits, and is still JSON.
type abridger struct {
	keep int // bytes at each end
	line []byte
	// open is where the content of the open string starts, or 0.
	open     int
	overflow bool
}

func (a *abridger) reset(keep int) { *a = abridger{keep: keep, line: a.line[:0]} }

func (a *abridger) write(piece []byte) {
	for len(piece) > 0 && !a.overflow {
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
		a.overflow = len(a.line) > lineLimit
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
