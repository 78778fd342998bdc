package file

import (
	"bytes"
	"errors"
	"fmt"
)

// The TOML decoder keeps the whole path of every key and of each table above it.
// So its memory grows with the square of the depth, and with a path's length
// times the number of keys under it.
const (
	maxTOMLDepth     = 16
	maxTOMLPathBytes = 512
)

// ErrTooNested is the refusal of a TOML file that would take gigabytes to decode.
var ErrTooNested = errors.New("a key is nested more than 16 deep, or its path is longer than 512 bytes")

// keyPath is the size of the path that leads to a place in a TOML file.
type keyPath struct{ depth, bytes int }

// bracket is an array or an inline table that is still open.
type bracket struct {
	isArray bool
	path    keyPath
}

// CheckTOML refuses data that is not safe to decode. It only measures keys and
// brackets, and leaves every other mistake to the decoder.
func CheckTOML(data []byte) error {
	var table, path keyPath
	var open []bracket
	inKey, inHeader := true, false
	for at := 0; at < len(data); at++ {
		switch c := data[at]; {
		case c == '#':
			at += lengthBefore(data[at:], '\n') - 1
		case c == '"' || c == '\'':
			length := stringLength(data[at:])
			if inKey {
				path.bytes += length
			}
			at += length - 1
		case c == '\n' && len(open) == 0:
			if inHeader {
				table = path
			}
			path, inKey, inHeader = table, true, false
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
		case c == '[' && inKey && len(open) == 0:
			path, inHeader = keyPath{depth: 1}, true
		case c == '[' || c == '{':
			path.depth++
			open, inKey = append(open, bracket{c == '[', path}), c == '{'
		case (c == ']' || c == '}') && len(open) > 0:
			open, inKey = open[:len(open)-1], false
		case c == ',' && len(open) > 0:
			path, inKey = open[len(open)-1].path, !open[len(open)-1].isArray
		case c == '=':
			inKey = false
		case c == '.' && inKey:
			path.depth++
		case inKey:
			path.bytes++
		}
		if path.depth >= maxTOMLDepth || path.bytes > maxTOMLPathBytes {
			return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:at], []byte("\n")), ErrTooNested)
		}
	}
	return nil
}

// lengthBefore is the length of data up to the first c, or all of it.
func lengthBefore(data []byte, c byte) int {
	if length := bytes.IndexByte(data, c); length >= 0 {
		return length
	}
	return len(data)
}

// stringLength measures the string that data begins with, with its quotes.
func stringLength(data []byte) int {
	quote, end := data[0], data[:1]
	if triple := []byte{quote, quote, quote}; bytes.HasPrefix(data, triple) {
		end = triple
	}
	for at := len(end); at < len(data); at++ {
		switch {
		case data[at] == '\\' && quote == '"':
			at++
		case data[at] == '\n' && len(end) == 1:
			return at
		case bytes.HasPrefix(data[at:], end):
			// The text of a multi-line string may itself end in quotes.
			for len(end) > 1 && bytes.HasPrefix(data[at+1:], end) {
				at++
			}
			return at + len(end)
		}
	}
	return len(data)
}
