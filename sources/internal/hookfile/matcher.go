package hookfile

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"interlock/model/verdict"
)

// Subjects is what an event's matcher is tried on.
type Subjects struct {
	// Known has the names, with spaces between them.
	Known string
	// Equivalents gives the agent's own name for one that people carry over from elsewhere.
	Equivalents map[string]string
}

// choiceFault is what is wrong with one of a matcher's choices. The zero value is nothing.
type choiceFault struct {
	level       verdict.Level
	why, mended string
}

// CheckNames judges a matcher each of whose names must equal the subject.
func (s Subjects) CheckNames(matcher string, names []string) []verdict.Finding {
	return s.check(matcher, names, func(name string) bool { return slices.Contains(strings.Fields(s.Known), name) })
}

// CheckPattern judges a regular expression, which may match any part of the subject.
func (s Subjects) CheckPattern(matcher string) []verdict.Finding {
	return s.check(matcher, SplitChoices(matcher), func(choice string) bool {
		pattern, err := regexp.Compile(choice)
		return err != nil || !IsCommonSyntax(choice) || slices.ContainsFunc(strings.Fields(s.Known), pattern.MatchString)
	})
}

// check calls the hook dead only if none of the choices can match.
func (s Subjects) check(matcher string, choices []string, fits func(choice string) bool) []verdict.Finding {
	level, why, mended, canMend := verdict.LevelDead, "", make([]string, len(choices)), true
	for i, choice := range choices {
		var fault choiceFault
		if !fits(choice) {
			fault = s.faultOf(choice)
		}
		if fault.level != verdict.LevelDead {
			level = verdict.LevelWarning
		}
		why, mended[i] = cmp.Or(why, fault.why), cmp.Or(fault.mended, choice)
		canMend = canMend && (fault.level == "" || fault.mended != "")
	}
	if why == "" {
		return nil
	}
	if canMend {
		why += fmt.Sprintf(`; write "matcher": %q`, Brief(strings.Join(slices.Compact(mended), "|")))
	}
	return []verdict.Finding{MatcherFinding(level, matcher, why)}
}

// faultOf judges a choice that fits no known subject.
func (s Subjects) faultOf(choice string) choiceFault {
	name := strings.TrimSuffix(strings.TrimPrefix(choice, "^"), "$")
	tree, err := syntax.Parse(choice, syntax.Perl)
	switch {
	case Spelling(s.Known, name) != "" && Spelling(s.Known, name) != name:
		return choiceFault{verdict.LevelDead, "case counts", Spelling(s.Known, name)}
	case s.Equivalents[name] != "":
		return choiceFault{verdict.LevelDead, "hooks know that tool by another name", s.Equivalents[name]}
	case err == nil && !CanMatchAName(tree):
		return choiceFault{level: verdict.LevelDead, why: "it is tried on a name alone, and no name can fit it"}
	case strings.Contains(choice, "mcp_"):
		return choiceFault{}
	}
	return choiceFault{level: verdict.LevelWarning, why: fmt.Sprintf("%q fits nothing that interlock knows%s", Brief(choice), Suggest(s.Known, name))}
}

// MatcherFinding words a fault of a matcher.
func MatcherFinding(level verdict.Level, matcher, why string) verdict.Finding {
	if level == verdict.LevelDead {
		return level.Because("matcher", "its matcher %q never matches: %s", Brief(matcher), why)
	}
	return level.Because("matcher", "its matcher %q may miss what it is meant for: %s", Brief(matcher), why)
}

// IgnoredMatcher is the finding on a matcher under an event that has nothing to match.
func IgnoredMatcher(event string) verdict.Finding {
	return verdict.LevelWarning.Because("ignored-key", "%s ignores its matcher, so the hook runs every time; leave the matcher out", event)
}
