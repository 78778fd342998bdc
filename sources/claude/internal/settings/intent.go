package settings

// This file works out what a faulty matcher was meant for, and how to say that.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"interlock/model/text"
	"interlock/sources/internal/hookfile"
)

// An "if" can narrow the calls of some tools, and is never true if it tries that with others.
const (
	narrowableTools   = "Bash Read Edit Write"
	unnarrowableTools = "Skill Agent Task"
)

// intent is the calls that a hook is meant for.
type intent struct {
	tools []string
	// narrowed is set if only some of their calls are meant, and rule is the "if" for those, if there is one.
	narrowed bool
	rule     string
}

var expressionPatterns = sync.OnceValue(func() (p struct{ toolTest, commandTest, regexpSyntax, fileGlob *regexp.Regexp }) {
	p.toolTest = regexp.MustCompile(`\btool(?:_name)? *===? *["'](\w+)["']`)
	p.commandTest = regexp.MustCompile(`^&& *tool_input\.command (?:matches|contains) ["'](\^?)([\w -]+)["']$`)
	p.regexpSyntax = regexp.MustCompile(`\.\+|^\^|\\[sbwd]|\(\S*\|\S*\)`)
	p.fileGlob = regexp.MustCompile(`(^|[ /])\*[.*]`)
	return p
})

func looksLikeRegexp(content string) bool {
	return expressionPatterns().regexpSyntax.MatchString(content) || hasRegexpWildcard(content)
}

// hasRegexpWildcard tells the ".*" of "git commit.*" from that of "cat *.log.*", which is a glob's dot and star.
func hasRegexpWildcard(content string) bool {
	isFileGlob := expressionPatterns().fileGlob.MatchString(content) && !strings.HasPrefix(content, ".*")
	return strings.Contains(content, ".*") && !isFileGlob
}

// readIntent understands permission rules, "Tool:pattern", and expressions such as tool == "Bash".
func readIntent(matcher string) (meant intent, isUnderstood bool) {
	patterns := expressionPatterns()
	for _, test := range patterns.toolTest.FindAllStringSubmatch(matcher, -1) {
		meant.tools = append(meant.tools, test[1])
	}
	if len(meant.tools) > 0 {
		rest := strings.Trim(patterns.toolTest.ReplaceAllString(matcher, ""), "|() ")
		if test := patterns.commandTest.FindStringSubmatch(rest); test != nil && slices.Equal(meant.tools, []string{"Bash"}) {
			return narrowedTo("Bash", map[string]string{"": "*"}[test[1]]+test[2]+"*"), true
		}
		meant.narrowed = rest != ""
		isNegated := strings.HasPrefix(rest, "!") || strings.HasPrefix(rest, "not")
		return meant, !isNegated && !slices.ContainsFunc(meant.tools, func(tool string) bool { return !text.IsOneOf(knownTools, tool) })
	}
	choices := slices.DeleteFunc(hookfile.SplitChoices(matcher), func(choice string) bool { return choice == "" })
	for _, choice := range choices {
		tool, content, isRule := cutRule(strings.TrimSpace(choice))
		if !isRule {
			tool, content, _ = strings.Cut(strings.TrimSpace(choice), ":")
		}
		if !text.IsOneOf(knownTools, tool) || (isRule && mayEndAName(content)) {
			return intent{}, false
		}
		one := narrowedTo(tool, content)
		if len(choices) == 1 {
			return one, true
		}
		if meant.narrowed = meant.narrowed || one.narrowed; !slices.Contains(meant.tools, tool) {
			meant.tools = append(meant.tools, tool)
		}
	}
	return meant, len(choices) > 0
}

// narrowedTo is the calls of a tool that fit a glob, or a regular expression.
func narrowedTo(tool, content string) intent {
	meant := intent{tools: []string{tool}}
	glob, notInGlobs := content, `|\$()`
	if tool == "Bash" {
		if start, isAnchored := strings.CutPrefix(content, "^"); isAnchored { // Anything may follow, unless a $ forbids it.
			glob = strings.TrimSuffix(start, ".*") + ".*"
		}
		notInGlobs += "[?+{"
		if looksLikeRegexp(content) {
			glob = strings.ReplaceAll(glob, ".*", "*")
		}
	}
	meant.narrowed = glob != "" && glob != "*" && glob != ".*"
	if meant.narrowed && text.IsOneOf(narrowableTools, tool) && !looksLikeRegexp(glob) && !strings.ContainsAny(glob, notInGlobs) && !strings.Contains(glob, "tool_input") {
		meant.rule = tool + "(" + glob + ")"
	}
	return meant
}

// advice never offers a matcher alone where that would fire for more than was meant.
func (i intent) advice() string {
	tools := strings.Join(i.tools, "|")
	switch {
	case !i.narrowed:
		return hookfile.Offer("matcher", tools)
	case i.rule != "":
		return fmt.Sprintf(`; write "matcher": %q, and in the hook "if": %q`, tools, text.Clean(i.rule))
	}
	return fmt.Sprintf(`; no setting can say that, so run the hook for each call of %s, and have the script read "tool_input" `+
		"from its stdin and exit 0 for those that it is not meant for", text.List(i.tools))
}

// adviceOnCondition is for a hook whose matcher is right already.
func (i intent) adviceOnCondition() string {
	switch {
	case !i.narrowed:
		return `; leave the "if" out`
	case i.rule != "":
		return hookfile.Offer("if", i.rule)
	}
	return i.advice()
}
