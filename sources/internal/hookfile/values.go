package hookfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/text"
	"interlock/sources/internal/jsonedit"
)

// Type is the type of a value, as a message names it.
type Type string

// The types.
const (
	AString  Type = "a string"
	ANumber  Type = "a number"
	ABoolean Type = "true or false"
	AList    Type = "a list"
	AnObject Type = "an object"
	Null     Type = "null"
)

// TypeOf is Null for a value that is not there, too.
func TypeOf(n jsonedit.Node) Type {
	switch {
	case n.IsObject():
		return AnObject
	case n.IsArray():
		return AList
	case n.IsBool():
		return ABoolean
	case n.Type == gjson.String:
		return AString
	case n.Type == gjson.Number:
		return ANumber
	}
	return Null
}

// Spelling is the word in the list that differs from word only in case, or "".
func Spelling(list, word string) string {
	for known := range strings.FieldsSeq(list) {
		if strings.EqualFold(known, word) {
			return known
		}
	}
	return ""
}

// WrongType says what a member must be, and writes its value that way if it can. It
// quotes no other value, since settings hold secrets.
func WrongType(member jsonedit.Node, want Type) string {
	var mended string
	switch inner := gjson.Parse(member.Str); {
	case TypeOf(member) == AString && want == AList:
		mended = "[" + member.Raw + "]"
	case want == ABoolean && inner.IsBool() && inner.Raw == member.Str, want == ANumber && inner.Type == gjson.Number && inner.Raw == member.Str:
		mended = member.Str
	}
	message := fmt.Sprintf("%q must be %s, not %s", member.Key, want, strings.Replace(string(TypeOf(member)), string(ABoolean), member.Raw, 1))
	if mended != "" {
		message += fmt.Sprintf("; write %q: %s", member.Key, text.Clean(mended))
	}
	return message
}

// Brief bounds text from the file for use in a message.
func Brief(s string) string { return text.Cut(s, 120) }

// Offer is the advice to give a key a new value. Unlike other text from the file, that
// is of use only if it is whole.
func Offer(key, value string) string { return fmt.Sprintf("; write %q: %q", key, text.Clean(value)) }

// Suggest offers the first name in the list that begins like word, or the other way round.
func Suggest(list, word string) string {
	const shortest = 3
	best, bestLength := "", 0
	for known := range strings.FieldsSeq(list) {
		length := 0
		for length < min(len(known), len(word)) && strings.EqualFold(known[length:length+1], word[length:length+1]) {
			length++
		}
		if length > bestLength && length >= max(min(len(known), len(word))-2, shortest) {
			best, bestLength = known, length
		}
	}
	if best == "" {
		return ""
	}
	return `; did you mean "` + best + `"?`
}

// IsReplaced reports whether a later member has the same key as member i, and so wins.
func IsReplaced(members []jsonedit.Node, i int) bool {
	const farthest = 64 // This keeps a huge object from taking quadratic time.
	return slices.ContainsFunc(members[i+1:min(i+1+farthest, len(members))], func(later jsonedit.Node) bool { return later.Key == members[i].Key })
}

// Bool is the value of a node that is true or false, or else nil.
func Bool(n jsonedit.Node) *bool {
	if !n.IsBool() {
		return nil
	}
	return new(n.Bool())
}
