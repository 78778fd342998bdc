// Package settings reads Codex's hooks.json and config.toml as Codex does: which hooks
// they declare, which of those can never fire, and what the person has trusted.
package settings

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/hookfile"
	"interlock/sources/internal/jsonedit"
)

// TestedVersion is the one on which the rules here were seen.
const TestedVersion = "0.177.3"

// These lists are of names with spaces between them.
const (
	toolEvents = "PreToolUse PermissionRequest PostToolUse"
	// briefEvents come when Codex is about to stop, and so have short time-outs.
	briefEvents     = "SessionEnd Interrupt"
	unmatchedEvents = "UserPromptSubmit Stop Interrupt PreModelRequest PostModelRequest"
	contextEvents   = "SessionStart UserPromptSubmit PreToolUse PostToolUse SubagentStart"
	knownEvents     = toolEvents + " " + unmatchedEvents + " SessionStart SessionEnd PreCompact PostCompact SubagentStart SubagentStop"
	hookKeys        = "type command commandWindows command_windows timeout async statusMessage onFailure additionalContextLimit server tool input"
)

// The time-outs are in seconds.
const (
	defaultTimeout, briefTimeout, longestBriefTimeout = 600, 1, 3
	longestTimeout                                    = 100 * 365 * 86400
	defaultContextLimit                               = 2500
)

var rules = &hookfile.Rules{
	Agent: "Codex", Events: knownEvents, OtherKeys: "state managed_dir windows_managed_dir", ActionKeys: "command",
	Equivalents: map[string]string{
		"BeforeTool": "PreToolUse", "AfterTool": "PostToolUse", "BeforeAgent": "UserPromptSubmit", "AfterAgent": "Stop", "PreCompress": "PreCompact",
	},
	Rejected: "Codex ignores every hook in this file", RejectsUnder: rejectsUnder, AllowsNullMatcher: true, AllowsBareEntry: true,
	Matcher: readMatcher, Declare: hookfile.BashCommand, Hook: readHook,
}

// rejectsUnder says that a malformed part costs the whole file, under any event.
func rejectsUnder(string) bool { return true }

// ParseHooks reads the text of a hooks.json.
func ParseHooks(path, content string, modified time.Time) *hookfile.File {
	f := hookfile.New(rules, path, modified, content)
	root := f.Root(content)
	for _, member := range root.Items() {
		switch {
		case member.Key == "hooks" || member.Key == "description":
		case hookfile.Spelling(knownEvents, member.Key) != "":
			f.Reject(member, hookfile.NotUnderHooks(member.Key, hookfile.Spelling(knownEvents, member.Key)))
		default:
			f.MayReject(member, fmt.Sprintf("Codex %s ignores a file with the key %q", TestedVersion, hookfile.Brief(member.Key)))
		}
	}
	f.ReadHooks(root)
	return f
}

func subjectsOf(event string) hookfile.Subjects {
	switch {
	case text.IsOneOf(toolEvents, event):
		return hookfile.Subjects{
			Known:       "Bash apply_patch Edit Write spawn_agent Agent view_image update_plan list_mcp_resources read_mcp_resource",
			Equivalents: map[string]string{"exec_command": "Bash", "shell": "Bash", "shell_command": "Bash", "run_shell_command": "Bash"},
			AreTools:    true,
		}
	case event == verdict.SessionStart:
		return hookfile.Subjects{Known: "startup resume clear compact fork"}
	case text.IsOneOf("PreCompact PostCompact", event):
		return hookfile.Subjects{Known: "manual auto"}
	}
	return hookfile.Subjects{}
}

// readMatcher takes a matcher that has only names and | for a list, and any other for a
// regular expression.
func readMatcher(event, written string) (verdict.Matcher, []verdict.Finding) {
	subjects := subjectsOf(event)
	switch {
	case written == "" || written == "*":
		return verdict.Matcher{Text: written}, nil
	case text.IsOneOf(unmatchedEvents, event):
		return verdict.Matcher{}, hookfile.IgnoredMatcher(event)
	case hookfile.IsName(strings.ReplaceAll(written, "|", "")) && !strings.Contains(written, "-"):
		names := strings.FieldsFunc(written, func(r rune) bool { return r == '|' })
		findings := subjects.CheckNames(written, names)
		if slices.Contains(names, "Edit") || slices.Contains(names, "Write") {
			names = append(names, "apply_patch")
		}
		return verdict.ListMatcher(written, names...), findings
	}
	if why := invalidPattern(written); why != "" {
		return verdict.ListMatcher(written), hookfile.Never("it is no valid regular expression: "+why, "").Findings(written)
	}
	return verdict.PatternMatcher(written), subjects.CheckPattern(written)
}

// invalidPattern says why Codex surely rejects a pattern, or gives "".
func invalidPattern(pattern string) string {
	_, err := syntax.Parse(pattern, syntax.Perl)
	fault, failed := errors.AsType[*syntax.Error](err)
	switch {
	case !failed:
	case slices.ContainsFunc([]string{"(?=", "(?!", "(?<=", "(?<!"}, func(look string) bool { return strings.HasPrefix(fault.Expr, look) }):
		return "Codex has no look-ahead and no look-behind"
	case slices.Contains([]syntax.ErrorCode{syntax.ErrMissingParen, syntax.ErrUnexpectedParen, syntax.ErrMissingBracket, syntax.ErrMissingRepeatArgument}, fault.Code):
		return string(fault.Code)
	}
	return ""
}

func readHook(f *hookfile.File, hook *hookfile.Hook, node jsonedit.Node) {
	checkShape(f, node)
	hook.ProjectVariables, hook.PluginVariable = []string{}, "CLAUDE_PLUGIN_ROOT"
	timeout := timeoutOf(hook.Event, node)
	hook.Timeout, hook.Async = time.Duration(min(timeout, longestTimeout))*time.Second, node.Member("async").Bool() && hook.Event != verdict.SessionEnd
	hook.Label, hook.FailsOpen = verdict.Label(cmp.Or(node.Member("statusMessage").Str, hook.Command)), hookfile.FailsOpen(hook, node)
	switch kind := node.Member("type"); {
	case kind.Str == "prompt" || kind.Str == "agent":
		f.Note(hook, kind, verdict.LevelWarning.Because("unknown-type", "Codex %s skips a hook of the type %q", TestedVersion, kind.Str))
		return
	case kind.Str == "mcp_tool":
		hook.Command = node.Member("server").Str + "." + node.Member("tool").Str
		hook.Label = verdict.Label(hook.Command)
	case strings.TrimSpace(node.Member("command").Str) == "":
		f.Note(hook, node, hookfile.EmptyCommand())
	case strings.Contains(hook.Command, "CLAUDE_PROJECT_DIR") && !strings.Contains(hook.Command, "CLAUDE_PROJECT_DIR:-"):
		f.Note(hook, node.Member("command"), verdict.LevelWarning.Because("unset-variable", `Codex does not set CLAUDE_PROJECT_DIR; write "$(git rev-parse --show-toplevel 2>/dev/null || pwd)"`))
	}
	switch written := node.Member("timeout"); {
	case written.Num >= 1000 && math.Mod(written.Num, 500) == 0 && !text.IsOneOf(briefEvents, hook.Event):
		f.Note(hook, written, verdict.LevelWarning.Because("timeout-unit", `"timeout" is in seconds, so %s is %v; for milliseconds write "timeout": %g`, written.Raw, hook.Timeout, math.Ceil(written.Num/1000)))
	case written.Num > float64(timeout):
		f.Note(hook, written, verdict.LevelWarning.Because("timeout-limit", `Codex lets a %s hook run for %d s at most, whatever its "timeout" says`, hook.Event, timeout))
	}
	f.NoteUnknownKeys(hook, node, hookKeys)
	hook.Hash = hashOf(hook, node, timeout)
}

// checkShape rejects the file for a hook that Codex cannot decode.
func checkShape(f *hookfile.File, node jsonedit.Node) {
	switch kind := node.Member("type"); {
	case hookfile.TypeOf(kind) != hookfile.AString:
		f.Reject(node, hookfile.NoType)
	case kind.Str != "command" && strings.EqualFold(kind.Str, "command"):
		f.Reject(kind, `case counts; write "type": "command"`)
	case !text.IsOneOf("command mcp_tool prompt agent", kind.Str):
		f.MayReject(kind, fmt.Sprintf("Codex %s ignores a file with a hook of the type %q", TestedVersion, hookfile.Brief(kind.Str)))
	case kind.Str == "command" && hookfile.TypeOf(node.Member("command")) != hookfile.AString:
		f.Reject(node, `a hook of the type "command" needs a "command" that is a string`)
	}
	if !text.IsOneOf("command mcp_tool", node.Member("type").Str) {
		return
	}
	types := map[string]hookfile.Type{"timeout": hookfile.ANumber, "async": hookfile.ABoolean, "statusMessage": hookfile.AString, "onFailure": hookfile.AString}
	for _, member := range node.Items() {
		switch want, known := types[member.Key]; {
		case !known || hookfile.TypeOf(member) == hookfile.Null:
		case hookfile.TypeOf(member) != want:
			f.Reject(member, hookfile.WrongType(member, want))
		case member.Key == "timeout" && strings.Trim(member.Raw, "0123456789") != "":
			f.Reject(member, `"timeout" must be a whole number of seconds`)
		case member.Key == "onFailure" && !text.IsOneOf("block continue", member.Str):
			f.MayReject(member, fmt.Sprintf(`Codex %s ignores a file with an "onFailure" other than "block" and "continue"`, TestedVersion))
		}
	}
}

// timeoutOf is the time-out that Codex applies, in seconds.
func timeoutOf(event string, node jsonedit.Node) uint64 {
	written, isBrief := node.Member("timeout"), text.IsOneOf(briefEvents, event)
	switch isSet := hookfile.TypeOf(written) == hookfile.ANumber; {
	case !isSet && isBrief:
		return briefTimeout
	case !isSet:
		return defaultTimeout
	case isBrief:
		return min(max(written.Uint(), 1), longestBriefTimeout)
	}
	return max(written.Uint(), 1)
}

// hashOf is the digest by which Codex knows that a hook is the one that was trusted: of
// compact JSON with sorted keys. It is "" for a hook whose digest we cannot work out.
func hashOf(hook *hookfile.Hook, node jsonedit.Node, timeout uint64) string {
	if node.Member("type").Str != "command" {
		return ""
	}
	var members []string
	if limit := node.Member("additionalContextLimit"); hookfile.TypeOf(limit) == hookfile.ANumber && limit.Num != defaultContextLimit && text.IsOneOf(contextEvents, hook.Event) {
		members = append(members, `"additionalContextLimit":`+limit.Raw)
	}
	members = append(members, `"async":`+strconv.FormatBool(node.Member("async").Bool()), `"command":`+quote(node.Member("command").Str))
	for _, key := range []string{"onFailure", "statusMessage"} {
		if value := node.Member(key); hookfile.TypeOf(value) == hookfile.AString {
			members = append(members, quote(key)+":"+quote(value.Str))
		}
	}
	identity := fmt.Sprintf(`{"event_name":%q,"hooks":[{%s,"timeout":%d,"type":"command"}]`, snakeCase(hook.Event), strings.Join(members, ","), timeout)
	if hook.WrittenMatcher != nil && !text.IsOneOf(unmatchedEvents, hook.Event) {
		identity += `,"matcher":` + quote(*hook.WrittenMatcher)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(identity+"}")))
}

// quote escapes no more than JSON requires, as Codex does.
func quote(s string) string {
	var quoted strings.Builder
	for _, r := range s {
		if r < ' ' || r == '"' || r == '\\' {
			escaped, _ := json.Marshal(string(r))
			quoted.Write(escaped[1 : len(escaped)-1])
		} else {
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

func snakeCase(event string) string {
	var words strings.Builder
	for i, r := range event {
		if i > 0 && unicode.IsUpper(r) {
			words.WriteByte('_')
		}
		words.WriteRune(unicode.ToLower(r))
	}
	return words.String()
}

// Place is how the key of a hook's state ends, after the name of its file.
func Place(hook hookfile.Hook) string {
	return fmt.Sprintf(":%s:%d:%d", snakeCase(hook.Event), hook.Group, hook.Index)
}
