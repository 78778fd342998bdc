package hookfile

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"interlock/model/text"
	"interlock/model/verdict"
)

// Subjects is what an event's matcher is tried on.
type Subjects struct {
	// Known has the names, with spaces between them. It is empty if the subject can be anything.
	Known string
	// Equivalents gives the agent's own name for one that people carry over from elsewhere.
	Equivalents map[string]string
	// AreTools is set if the tools of MCP servers are among them, as mcp__SERVER__TOOL.
	AreTools bool
}

// Fault is what is wrong with a matcher, or with one of its choices. The zero value is nothing.
type Fault struct {
	Level verdict.Level
	// Mended is the text as it should be written, if that is known.
	Why, Mended string
}

// Never is the fault of something that cannot match.
func Never(why, mended string) Fault { return Fault{verdict.LevelDead, why, mended} }

// Doubt is the fault of something that matches nothing that is known.
func Doubt(why string) Fault { return Fault{Level: verdict.LevelWarning, Why: why} }

// JudgeChoices gives the fault of a whole matcher, which is dead only if all its choices are.
func JudgeChoices(choices []string, judge func(choice string) Fault) Fault {
	whole, mended, canMend := Never("", ""), make([]string, len(choices)), true
	for i, choice := range choices {
		fault := judge(choice)
		if fault.Level != verdict.LevelDead {
			whole.Level = verdict.LevelWarning
		}
		whole.Why, mended[i] = cmp.Or(whole.Why, fault.Why), cmp.Or(fault.Mended, choice)
		canMend = canMend && (fault.Level == "" || fault.Mended != "")
	}
	if canMend {
		whole.Mended = strings.Join(slices.Compact(mended), "|")
	}
	return whole
}

// JudgeNames is JudgeChoices for a list of exact names.
func JudgeNames(names []string, judge func(name string) Fault) Fault {
	fault := JudgeChoices(names, judge)
	if strings.Contains(fault.Mended, ".*") && strings.Contains(fault.Mended, "|") { // The list has become a pattern, in which Edit would fit NotebookEdit.
		fault.Mended = "^(" + fault.Mended + ")$"
	}
	return fault
}

// Findings words the fault of a matcher, if there is one.
func (f Fault) Findings(matcher string) []verdict.Finding {
	if f.Why == "" {
		return nil
	}
	effect := "may miss what it is meant for"
	if f.Level == verdict.LevelDead {
		effect = "never matches"
	}
	if f.Mended != "" && f.Mended != matcher {
		f.Why += Offer("matcher", f.Mended)
	}
	return []verdict.Finding{f.Level.Because("matcher", "its matcher %q %s: %s", Brief(matcher), effect, f.Why)}
}

// MatchesAll is the finding on a pattern with an empty choice, which fits every name, or nil. advice follows it.
func MatchesAll(pattern, advice string) []verdict.Finding {
	if choices := SplitChoices(pattern); len(choices) < 2 || !slices.Contains(choices, "") || InvalidPattern(pattern) != "" {
		return nil
	}
	return []verdict.Finding{verdict.LevelWarning.Because("matcher",
		"its matcher %q fires for everything: it is a regular expression, in which || and a | at either end leave an empty choice%s", Brief(pattern), advice)}
}

// CheckNames judges a matcher each of whose names must equal the subject.
func (s Subjects) CheckNames(matcher string, names []string) []verdict.Finding {
	return JudgeNames(names, func(name string) Fault {
		if fault := OnlyAServer(name); s.AreTools && fault.Mended != "" {
			return fault
		}
		return s.judge(name, text.IsOneOf(s.Known, name))
	}).Findings(matcher)
}

// OnlyAServer finds the fault of an exact name that has an MCP server, and no tool after it.
func OnlyAServer(name string) Fault {
	if server, isMCP := strings.CutPrefix(name, "mcp__"); isMCP && !strings.Contains(server, "__") {
		return Never("it names a server, and none of its tools", name+"__.*")
	}
	return Fault{}
}

// CheckPattern judges a regular expression, which may match any part of the subject.
func (s Subjects) CheckPattern(matcher string) []verdict.Finding {
	if findings := MatchesAll(matcher, ""); findings != nil {
		return findings
	}
	return JudgeChoices(SplitChoices(matcher), func(choice string) Fault {
		pattern, err := regexp.Compile(choice)
		fault := s.judge(choice, err != nil || !IsCommonSyntax(choice) || slices.ContainsFunc(strings.Fields(s.Known), pattern.MatchString))
		if fault.Mended != "" { // A bare write_file would also fit an MCP server's tool of that name.
			fault.Mended = "^" + fault.Mended + "$"
		}
		return fault
	}).Findings(matcher)
}

// judge finds the fault of a choice, unless it fits a known subject.
func (s Subjects) judge(choice string, fits bool) Fault {
	if fits || s.Known == "" {
		return Fault{}
	}
	name := strings.TrimSuffix(strings.TrimPrefix(choice, "^"), "$")
	tree, err := syntax.Parse(choice, syntax.Perl)
	switch {
	case Spelling(s.Known, name) != "" && Spelling(s.Known, name) != name:
		return Never("case counts", Spelling(s.Known, name))
	case s.Equivalents[name] != "":
		return Never("hooks know that tool by another name", s.Equivalents[name])
	case err == nil && !CanMatchAName(tree):
		return Never("it is tried on a name alone, and no name can fit it", "")
	case strings.Contains(choice, "mcp_"):
		return Fault{}
	}
	return Doubt(fmt.Sprintf("%q fits nothing that interlock knows%s", Brief(choice), Suggest(s.Known, name)))
}

// IgnoredMatcher is the finding on a matcher under an event that has nothing to match.
func IgnoredMatcher(event string) []verdict.Finding {
	return []verdict.Finding{verdict.LevelWarning.Because("ignored-key", "%s ignores its matcher, so the hook runs every time; leave the matcher out", event)}
}
