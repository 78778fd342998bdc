// Package verdict holds the rules on hooks: what a verdict line says, what a run
// amounts to, and when silence is a failure. It is pure.
package verdict

import (
	"strings"

	"interlock/model/text"
)

// Word is a hook's own verdict, or the result that interlock derives. A hook
// may print any word, and one that is not listed here needs attention.
type Word string

// The hooks' own words, then the derived ones.
const (
	Healthy      Word = "HEALTHY"
	CannotJudge  Word = "CANNOT-JUDGE"
	Unverifiable Word = "TAKEOVER_LIVENESS_UNVERIFIABLE"
	Unwakeable   Word = "UNWAKEABLE"
	Mute         Word = "MUTE"

	Failed  Word = "FAILED"
	Timeout Word = "TIMEOUT"
	Blocked Word = "BLOCKED"
	Missing Word = "MISSING"
	Pending Word = "PENDING"
	// Dead is for a hook whose declaration shows that it can never fire, or never start.
	Dead Word = "DEAD"
	// Unknown stands for a word that is empty, or that is not a hook's to say.
	Unknown Word = "UNKNOWN"
)

// Severity orders words from the best to the worst.
type Severity int

// From Warning on, a result needs attention.
const (
	Fine Severity = iota + 1
	Unsure
	Refusal
	Warning
	Error
)

// Severity is how bad w is.
func (w Word) Severity() Severity {
	switch w {
	case Healthy:
		return Fine
	case CannotJudge, Pending:
		return Unsure
	case Blocked:
		return Refusal
	case Mute, Unwakeable, Failed, Timeout, Missing, Dead:
		return Error
	}
	return Warning
}

// Alarming reports whether w needs attention.
func (w Word) Alarming() bool { return w.Severity() >= Warning }

const (
	// Examined is how many bytes at the end of a stream are searched.
	Examined = 32 << 10
	// ReasonLimit is the most characters kept of a reason, and of a detail.
	ReasonLimit = 200
	wordLimit   = 40
	marker      = "] VERDICT="
	opening     = ` reason="`
)

// Line is the verdict in a hook's output, cleaned. The zero Line is none.
type Line struct {
	Word   Word   `json:"word"`
	Reason string `json:"reason"`
	Detail string `json:"detail,omitempty"`
	// Count is how many verdicts the output held.
	Count int `json:"count"`
}

// Given reports whether there was a verdict.
func (l Line) Given() bool { return l.Count > 0 }

// Parse finds the verdict of a run. In a stream the last one counts. Which
// stream was written last cannot be known, so between them the worse one does.
func Parse(stdout, stderr string) Line {
	a, b := last(stdout), last(stderr)
	if !b.Given() || (a.Given() && a.Word.Severity() > b.Word.Severity()) {
		a, b = b, a
	}
	b.Count += a.Count
	return b
}

func last(output string) Line {
	output = output[max(len(output)-Examined, 0):]
	var found string
	count := 0
	for {
		before, after, ok := strings.Cut(output, marker)
		if !ok {
			break
		}
		if endsInTag(before) && !isInJSONString(after) {
			found, count = after, count+1
		}
		output = after
	}
	if count == 0 {
		return Line{}
	}
	word, rest := cutWord(found)
	rest, _, _ = strings.Cut(rest, "\n")
	reason, detail := cutReason(strings.TrimRight(rest, " \r"))
	l := Line{Word(word), reason, strings.TrimSpace(detail), count}.Clean()
	if l.Word == "" || l.Word == Blocked || l.Word == Pending || l.Word == Dead {
		l.Word = Unknown
	}
	return l
}

// isInJSONString reports whether a marker is only cited, as in quoted mail. rest is
// what follows it. The start of the JSON may be long gone, so this goes by what
// comes next: an escaped quote that opens the reason, or a quote that ends a string.
func isInJSONString(rest string) bool {
	if _, afterWord := cutWord(rest); strings.HasPrefix(afterWord, ` reason=\"`) {
		return true
	}
	for i := 0; i < len(rest) && rest[i] != '\n'; i++ {
		switch rest[i] {
		case '\\':
			i++
		case '"':
			opensValue := strings.HasSuffix(rest[:i], "reason=")
			next := strings.TrimLeft(rest[i+1:], " \t\r\n")
			return !opensValue && next != "" && strings.IndexByte(",}]", next[0]) >= 0
		}
	}
	return false
}

// Clean makes l safe to show, and lets go of the output that it was cut from.
func (l Line) Clean() Line {
	return Line{Word(keep(string(l.Word), wordLimit)), keep(l.Reason, ReasonLimit), keep(l.Detail, ReasonLimit), l.Count}
}

func keep(s string, limit int) string { return strings.Clone(text.Cut(s, limit)) }

func endsInTag(s string) bool {
	i := strings.LastIndexAny(s, "[]\n")
	return i >= 0 && s[i] == '['
}

func cutWord(s string) (word, rest string) {
	if i := strings.IndexAny(s, " \t\r\n"); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

// cutReason ends the reason at the first quote that is followed by the end of
// the line or by a key. Nothing is escaped, so it may hold other quotes.
func cutReason(s string) (reason, detail string) {
	s, ok := strings.CutPrefix(s, opening)
	if !ok {
		return "", s
	}
	for i := range len(s) {
		if s[i] == '"' && (i == len(s)-1 || startsWithKey(s[i+1:])) {
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}

const wordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

func startsWithKey(s string) bool {
	s = strings.TrimPrefix(s, " ")
	rest := strings.TrimLeft(s, wordCharacters)
	return len(rest) < len(s) && strings.HasPrefix(rest, "=")
}
