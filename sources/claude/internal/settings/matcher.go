package settings

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/hookfile"
)

func readMatcher(event, written string) (verdict.Matcher, []verdict.Finding) {
	matcher, subjects := verdict.NewMatcher(event, written), subjectsOf(event)
	switch {
	case written == "" || written == "*" || written == ".*":
		return matcher, nil
	case verdict.IgnoresMatcher(event):
		return matcher, hookfile.IgnoredMatcher(event)
	case subjects == "":
		return matcher, nil
	}
	if names, isList := matcher.Names(); isList {
		fault := hookfile.JudgeNames(names, func(name string) hookfile.Fault { return nameFault(subjects, name) })
		if len(names) == 0 {
			fault.Why = "it names nothing"
		}
		return matcher, fault.Findings(written)
	}
	meant, isUnderstood := readIntent(written)
	isUnderstood = isUnderstood && subjects == knownTools
	advice := map[bool]string{true: meant.advice()}[isUnderstood]
	if findings := hookfile.MatchesAll(written, advice); findings != nil {
		return matcher, findings
	}
	fault := hookfile.JudgeChoices(hookfile.SplitChoices(written), func(choice string) hookfile.Fault { return patternFault(subjects, choice) })
	if err := hookfile.InvalidPattern(written); err != "" {
		fault = hookfile.Never(cmp.Or(fault.Why, "it is no valid regular expression: "+err), fault.Mended)
	}
	if fault.Why != "" && isUnderstood {
		fault.Why, fault.Mended = fault.Why+advice, ""
	}
	return matcher, fault.Findings(written)
}

// nameFault judges a name that must equal the subject.
func nameFault(subjects, name string) hookfile.Fault {
	known, words := hookfile.Spelling(subjects, name), strings.Fields(name)
	switch isMCP := strings.HasPrefix(name, "mcp__"); {
	case known == name:
		return hookfile.Fault{}
	case known != "":
		return hookfile.Never("case counts", known)
	case len(words) > 1:
		each := hookfile.JudgeChoices(words, func(word string) hookfile.Fault { return nameFault(subjects, word) })
		return hookfile.Never("a space does not separate names", each.Mended)
	case subjects != knownTools && (text.IsOneOf(knownTools, name) || isMCP):
		return hookfile.Never("this event is matched against "+inWords(subjects)+", not against a tool", "")
	case subjects != knownTools:
		return hookfile.Doubt("this event is matched against " + inWords(subjects))
	case isMCP:
		return hookfile.OnlyAServer(name)
	}
	return hookfile.Doubt(fmt.Sprintf("interlock knows no tool %q%s", hookfile.Brief(name), hookfile.Suggest(knownTools, name)))
}

func inWords(list string) string { return strings.ReplaceAll(list, " ", ", ") }

// patternFault judges a regular expression, which may match any part of the subject.
func patternFault(subjects, pattern string) hookfile.Fault {
	if !hookfile.IsCommonSyntax(pattern) {
		return hookfile.Fault{}
	}
	matching := func(pattern string) string {
		re, err := regexp.Compile(pattern)
		for subject := range strings.FieldsSeq(subjects) {
			if err == nil && re.MatchString(subject) {
				return subject
			}
		}
		return ""
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	tool, content, isRule := cutRule(pattern)
	trimmed := strings.TrimSpace(pattern)
	switch {
	case matching(pattern) != "":
		return hookfile.Fault{}
	case isRule && text.IsOneOf(knownTools, tool) && subjects == knownTools && !mayEndAName(content):
		return hookfile.Never("a matcher sees only the tool's name, and takes no permission rule", "")
	case err != nil:
		return hookfile.Fault{} // hookfile.InvalidPattern judges that.
	case text.IsOneOf(subjects, trimmed):
		return hookfile.Never("in a pattern, a space counts", "^"+trimmed+"$")
	case !hookfile.CanMatchAName(tree) && matching(trimmed) != "":
		return hookfile.Never("in a pattern, a space counts", trimmed)
	case !hookfile.CanMatchAName(tree):
		return hookfile.Never("it is tried on a name alone, and no name can fit it", "")
	case subjects == knownTools && strings.Contains(pattern, "_"):
		return hookfile.Fault{} // It is for an MCP server's tools.
	case strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$") && hookfile.Spelling(subjects, pattern[1:len(pattern)-1]) != "":
		return hookfile.Never("case counts", "^"+hookfile.Spelling(subjects, pattern[1:len(pattern)-1])+"$")
	case subjects != knownTools:
		return hookfile.Doubt("this event is matched against " + inWords(subjects))
	}
	return hookfile.Doubt(fmt.Sprintf("%q fits no tool that interlock knows", hookfile.Brief(pattern)))
}

// firstName is the first word of a text that is the name of a tool, or "".
func firstName(s string) string {
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return !strings.ContainsRune(hookfile.NameCharacters, r) }) {
		if text.IsOneOf(knownTools, word) {
			return word
		}
	}
	return ""
}

// mayEndAName reports whether the inside of a group could be the end of a newer
// tool's name, as in Task(Pause|Resume).
func mayEndAName(content string) bool {
	return hookfile.IsName(strings.ReplaceAll(content, "|", "")) && content[0] >= 'A' && content[0] <= 'Z'
}

// cutRule reads a permission rule with content, such as Bash(git *).
func cutRule(rule string) (tool, content string, isRule bool) {
	tool, rest, opens := strings.Cut(rule, "(")
	content, closes := strings.CutSuffix(rest, ")")
	return tool, content, opens && closes && hookfile.IsName(tool)
}

// checkCondition judges a hook's "if", which is one permission rule.
func checkCondition(event string, matcher verdict.Matcher, rule string) []verdict.Finding {
	dead := func(format string, args ...any) []verdict.Finding {
		return []verdict.Finding{verdict.LevelDead.Because("condition", `its "if" %q is never true: %s`, hookfile.Brief(rule), fmt.Sprintf(format, args...))}
	}
	doubt := func(why string) []verdict.Finding {
		return []verdict.Finding{verdict.LevelWarning.Because("condition", `its "if" may never be true: %s`, why)}
	}
	tool, content, isRule := cutRule(rule)
	if !isRule {
		tool = rule
	}
	known := hookfile.Spelling(knownTools, tool)
	switch {
	case rule == "":
		return nil
	case !text.IsOneOf(toolEvents, event):
		return dead(`%s has no tool call to try it on; leave the "if" out`, event)
	case joinsRules(rule, content):
		return dead("it takes one rule only; declare the hook once for each")
	case strings.HasPrefix(rule, "mcp__"):
		return nil
	case isRule && content != "*" && content != "" && text.IsOneOf(unnarrowableTools, known):
		return dead(`a rule for %s takes nothing in its brackets%s`, known, intent{tools: []string{known}, narrowed: true}.advice())
	case !hookfile.IsName(tool) && strings.TrimSpace(rule) != rule:
		return dead("the spaces around it count%s", adviceOnRule(event, matcher, strings.TrimSpace(rule)))
	case !hookfile.IsName(tool) && text.IsOneOf(knownTools, matcher.Text) && firstName(rule) == "" && rule != "*":
		return dead("it must name a tool%s", narrowedTo(matcher.Text, rule).adviceOnCondition())
	case !hookfile.IsName(tool):
		return dead(`it must be a permission rule, such as "Bash(git *)"`)
	case known == "":
		return doubt(fmt.Sprintf("interlock knows no tool %q%s", hookfile.Brief(tool), hookfile.Suggest(knownTools, tool)))
	case known != tool:
		return dead("case counts%s", adviceOnRule(event, matcher, known+rule[len(tool):]))
	case matcher.Excludes(currentName(tool)) && hookfile.IsCommonSyntax(matcher.Text):
		return dead("the matcher %q leaves out %s", hookfile.Brief(matcher.Text), tool)
	case isRule && tool == "Bash" && looksLikeRegexp(content):
		return doubt("it is a glob, and no regular expression" + narrowedTo(tool, content).adviceOnCondition())
	case isRule && tool == "WebFetch" && content != "*":
		return doubt("Claude Code has not been seen to try one on a domain" + intent{tools: []string{tool}, narrowed: true}.advice())
	}
	return nil
}

// adviceOnRule offers a mended rule, unless that has a fault of its own.
func adviceOnRule(event string, matcher verdict.Matcher, mended string) string {
	if findings := checkCondition(event, matcher, mended); findings != nil {
		return "; and even so, " + findings[0].Message
	}
	return hookfile.Offer("if", mended)
}

// currentName gives the name that a tool has today.
func currentName(tool string) string {
	if tool == "Task" {
		return "Agent"
	}
	return tool
}

// joinsRules reports whether a second tool's name follows the first rule.
func joinsRules(rule, content string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune("|,& ", r) }
	if names := strings.FieldsFunc(rule, isSeparator); len(names) > 1 && text.IsOneOf(knownTools, names[0]) && text.IsOneOf(knownTools, names[1]) {
		return true
	}
	for _, after := range strings.Split(content, ")")[1:] {
		next, _, opens := strings.Cut(strings.TrimPrefix(strings.TrimLeftFunc(after, isSeparator), "or "), "(")
		if opens && text.IsOneOf(knownTools, next) {
			return true
		}
	}
	return false
}
