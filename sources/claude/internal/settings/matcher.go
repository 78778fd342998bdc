package settings

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"interlock/model/text"

	"interlock/model/verdict"
	"interlock/sources/internal/hookfile"
)

// choiceFault is what is wrong with one of a matcher's choices. The zero value is nothing.
type choiceFault struct {
	level verdict.Level
	why   string
	// mended is the choice as it should be written, if that is known.
	mended string
}

// checkMatcher judges each choice of a matcher. The hook is dead only if all of them are.
func checkMatcher(event, matcher string) []verdict.Finding {
	subjects := subjectsOf(event)
	switch {
	case matcher == "" || matcher == "*" || matcher == ".*":
		return nil
	case verdict.IgnoresMatcher(event):
		return one(hookfile.IgnoredMatcher(event))
	case subjects == "":
		return nil
	}
	choices, isList := verdict.NewMatcher(event, matcher).Names()
	if !isList {
		choices = hookfile.SplitChoices(matcher)
	}
	level, why, mended, canMend := verdict.LevelDead, "", make([]string, len(choices)), true
	for i, choice := range choices {
		fault := patternFault(subjects, choice)
		if isList {
			fault = nameFault(subjects, choice)
		}
		if fault.level != verdict.LevelDead {
			level = verdict.LevelWarning
		}
		why, mended[i] = cmp.Or(why, fault.why), cmp.Or(fault.mended, choice)
		canMend = canMend && (fault.level == "" || fault.mended != "")
	}
	if err := hookfile.InvalidPattern(matcher); !isList && err != "" {
		level, why = verdict.LevelDead, cmp.Or(why, "it is no valid regular expression: "+err)
	}
	if len(choices) == 0 {
		why, canMend = "it names nothing", false
	}
	if why == "" {
		return nil
	}
	if correction := strings.Join(slices.Compact(mended), "|"); canMend && correction != matcher {
		why += fmt.Sprintf(`; write "matcher": %q`, hookfile.Brief(correction))
		if _, _, isRule := cutRule(matcher); isRule && len(choices) == 1 {
			why += fmt.Sprintf(`, and in the hook "if": %q`, hookfile.Brief(matcher))
		}
	}
	return one(hookfile.MatcherFinding(level, matcher, why))
}

// nameFault judges a name that must equal the subject.
func nameFault(subjects, name string) choiceFault {
	known, words := hookfile.Spelling(subjects, name), strings.Fields(name)
	switch server, isMCP := strings.CutPrefix(name, "mcp__"); {
	case known == name:
		return choiceFault{}
	case known != "":
		return choiceFault{verdict.LevelDead, "case counts", known}
	case len(words) > 1:
		return choiceFault{verdict.LevelDead, "a space does not separate names", strings.Join(words, "|")}
	case subjects != knownTools && (text.IsOneOf(knownTools, name) || isMCP):
		return choiceFault{level: verdict.LevelDead, why: "this event is matched against " + inWords(subjects) + ", not against a tool"}
	case subjects != knownTools:
		return choiceFault{level: verdict.LevelWarning, why: "this event is matched against " + inWords(subjects)}
	case isMCP && !strings.Contains(server, "__"):
		return choiceFault{verdict.LevelDead, "it names a server, and none of its tools", name + "__.*"}
	case isMCP:
		return choiceFault{}
	}
	return choiceFault{level: verdict.LevelWarning, why: fmt.Sprintf("interlock knows no tool %q%s", hookfile.Brief(name), hookfile.Suggest(knownTools, name))}
}

func inWords(list string) string { return strings.ReplaceAll(list, " ", ", ") }

// patternFault judges a regular expression, which may match any part of the subject.
func patternFault(subjects, pattern string) choiceFault {
	if !hookfile.IsCommonSyntax(pattern) {
		return choiceFault{}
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
		return choiceFault{}
	case isRule && text.IsOneOf(knownTools, tool) && subjects == knownTools && !mayEndAName(content):
		return choiceFault{verdict.LevelDead, "a matcher sees only the tool's name, and takes no permission rule", tool}
	case err != nil:
		return choiceFault{} // hookfile.InvalidPattern judges that.
	case !hookfile.CanMatchAName(tree) && matching(trimmed) != "":
		return choiceFault{verdict.LevelDead, "in a pattern, a space counts", trimmed}
	case !hookfile.CanMatchAName(tree):
		return choiceFault{verdict.LevelDead, "it is tried on a name alone, and no name can fit it", hookfile.Spelling(subjects, firstName(pattern))}
	case subjects == knownTools && strings.Contains(pattern, "_"):
		return choiceFault{} // It is for an MCP server's tools.
	case strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$") && hookfile.Spelling(subjects, pattern[1:len(pattern)-1]) != "":
		return choiceFault{verdict.LevelDead, "case counts", "^" + hookfile.Spelling(subjects, pattern[1:len(pattern)-1]) + "$"}
	case subjects != knownTools:
		return choiceFault{level: verdict.LevelWarning, why: "this event is matched against " + inWords(subjects)}
	}
	return choiceFault{level: verdict.LevelWarning, why: fmt.Sprintf("%q fits no tool that interlock knows", hookfile.Brief(pattern))}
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
func checkCondition(event, matcher, rule string) []verdict.Finding {
	dead := func(format string, args ...any) []verdict.Finding {
		return one(verdict.LevelDead.Because("condition", `its "if" %q is never true: %s`, hookfile.Brief(rule), fmt.Sprintf(format, args...)))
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
	case !hookfile.IsName(tool) && strings.TrimSpace(rule) != rule:
		return dead(`the spaces around it count; write "if": %q`, hookfile.Brief(strings.TrimSpace(rule)))
	case !hookfile.IsName(tool) && text.IsOneOf(knownTools, matcher) && firstName(rule) == "" && rule != "*":
		return dead(`it must name a tool; write "if": %q`, hookfile.Brief(matcher+"("+rule+")"))
	case !hookfile.IsName(tool):
		return dead(`it must be a permission rule, such as "Bash(git *)"`)
	case known == "":
		return one(verdict.LevelWarning.Because("condition", `its "if" may never be true: interlock knows no tool %q%s`, hookfile.Brief(tool), hookfile.Suggest(knownTools, tool)))
	case known != tool:
		return dead(`case counts; write "if": %q`, hookfile.Brief(known+rule[len(tool):]))
	case verdict.NewMatcher(event, matcher).Excludes(currentName(tool)) && hookfile.IsCommonSyntax(matcher):
		return dead("the matcher %q leaves out %s", hookfile.Brief(matcher), tool)
	}
	return nil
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
