package verdict

import (
	"regexp"
	"slices"
)

// Matcher picks the firings that a hook runs on.
type Matcher struct {
	Text    string
	exact   []string
	pattern *regexp.Regexp
}

// ListMatcher matches exactly the names that text stands for.
func ListMatcher(text string, names ...string) Matcher {
	return Matcher{Text: text, exact: append([]string{}, names...)}
}

// PatternMatcher matches wherever a regular expression finds something. With a pattern
// that Go cannot read, it neither matches nor excludes anything.
func PatternMatcher(text string) Matcher {
	pattern, _ := regexp.Compile(text)
	return Matcher{Text: text, pattern: pattern}
}

// Names are those of a matcher that is a plain list. isList is false for a pattern.
func (m Matcher) Names() (names []string, isList bool) { return m.exact, m.exact != nil }

// Matches reports whether the hook surely runs on subject. A matcher that
// cannot be evaluated matches nothing.
func (m Matcher) Matches(subject string) bool {
	if m.Text == "" || m.Text == "*" {
		return true
	}
	if former := formerName(subject); former != "" && m.Matches(former) {
		return true
	}
	return subject != "" && (slices.Contains(m.exact, subject) || (m.pattern != nil && m.pattern.MatchString(subject)))
}

// Excludes reports whether the hook surely does not run on subject.
func (m Matcher) Excludes(subject string) bool {
	return subject != "" && (m.exact != nil || m.pattern != nil) && !m.Matches(subject)
}
