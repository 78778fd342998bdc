package hookfile

import (
	"errors"
	"regexp/syntax"
	"slices"
	"strings"
)

// NameCharacters are all that the name of a tool, or of anything else that is matched, can hold.
const NameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// IsName reports whether s has only those characters.
func IsName(s string) bool { return s != "" && strings.Trim(s, NameCharacters) == "" }

// SplitChoices cuts a pattern at each | that is in no bracket.
func SplitChoices(pattern string) (choices []string) {
	depth, start, inClass := 0, 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '['
		case inClass:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '|' && depth == 0:
			choices, start = append(choices, pattern[start:i]), i+1
		}
	}
	return append(choices, pattern[start:])
}

// IsCommonSyntax reports whether JavaScript and Go read a pattern alike.
func IsCommonSyntax(pattern string) bool {
	for i := 0; i+1 < len(pattern); i++ {
		if pattern[i] == '\\' {
			i++
			if IsName(pattern[i:i+1]) && !strings.Contains("bBdDsSwW_-", pattern[i:i+1]) {
				return false
			}
		}
	}
	return !strings.Contains(strings.ReplaceAll(pattern, "(?:", ""), "(?") &&
		!slices.ContainsFunc([]string{"[]", "[^]", "[:"}, func(s string) bool { return strings.Contains(pattern, s) })
}

// InvalidPattern says why JavaScript surely rejects a pattern, or gives "".
func InvalidPattern(pattern string) string {
	if strings.HasPrefix(pattern, "(?i)") {
		return "JavaScript has no (?i)"
	}
	_, err := syntax.Parse(pattern, syntax.Perl)
	fault, failed := errors.AsType[*syntax.Error](err)
	sure := []syntax.ErrorCode{
		syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket,
		syntax.ErrMissingRepeatArgument, syntax.ErrInvalidRepeatOp, syntax.ErrTrailingBackslash,
	}
	if !failed || !IsCommonSyntax(pattern) || !slices.Contains(sure, fault.Code) {
		return ""
	}
	return string(fault.Code)
}

// CanMatchAName reports whether the expression needs no character that a name cannot hold.
func CanMatchAName(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return IsName(string(re.Rune))
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if strings.ContainsFunc(NameCharacters, func(r rune) bool { return r >= bounds[0] && r <= bounds[1] }) {
				return true
			}
		}
		return false
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !CanMatchAName(sub) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, CanMatchAName)
	default:
		return true
	}
}
