package settings

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/hookfile"
	"interlock/sources/internal/jsonedit"
)

const (
	// longestTimeout, in seconds, keeps a time-out within what a Duration can hold.
	longestTimeout = 365 * 86400

	hookTypes = "command http prompt agent mcp_tool"
	hookKeys  = "type command args url headers allowedEnvVars prompt model server tool input statusMessage if once async asyncRewake " +
		"timeout shell onFailure continueOnBlock rewakeMessage rewakeSummary"
)

// shapeFault says why the agent refuses a hook, and where, or gives "".
func shapeFault(hook jsonedit.Node) (culprit jsonedit.Node, why string) {
	kind := hook.Member("type")
	needed := map[string]string{"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt", "mcp_tool": "tool"}[kind.Str]
	switch {
	case !kind.Exists():
		return hook, hookfile.NoType
	case needed == "" && (hookfile.Spelling(hookTypes, kind.Str) != "" || hook.Member("command").Exists() || kind.Str == ""):
		return kind, fmt.Sprintf(`there is no hook type %s; write "type": %q`, hookfile.Brief(kind.Raw), cmp.Or(hookfile.Spelling(hookTypes, kind.Str), "command"))
	case needed == "":
		return hook, "" // It may be a newer type.
	case !hook.Member(needed).Exists():
		return hook, fmt.Sprintf("a hook of the type %q has no %q", kind.Str, needed)
	}
	types := map[string]hookfile.Type{needed: hookfile.AString, "timeout": hookfile.ANumber, "if": hookfile.AString, "statusMessage": hookfile.AString, "once": hookfile.ABoolean}
	if kind.Str == "command" {
		types["args"], types["async"], types["asyncRewake"] = hookfile.AList, hookfile.ABoolean, hookfile.ABoolean
	}
	members := hook.Items()
	for i, member := range members {
		if hookfile.IsReplaced(members, i) {
			continue
		}
		if want, known := types[member.Key]; known && hookfile.TypeOf(member) != want {
			return member, hookfile.WrongType(member, want)
		}
		if why := valueFault(kind.Str, member); why != "" {
			return member, why
		}
	}
	return hook, ""
}

func valueFault(kind string, member jsonedit.Node) string {
	switch {
	case member.Key == "timeout" && member.Num <= 0:
		return `"timeout" must be above 0; give it in seconds, or leave it out`
	case kind == "http" && member.Key == "url" && !strings.Contains(member.Str, ":"):
		return `"url" must begin with http:// or https://`
	case kind != "command":
	case member.Key == "args" && slices.ContainsFunc(member.Items(), func(arg jsonedit.Node) bool { return hookfile.TypeOf(arg) != hookfile.AString }):
		return `each of "args" must be a string`
	case member.Key == "shell" && !text.IsOneOf("bash powershell", member.Str):
		return `"shell" must be "bash" or "powershell"`
	case member.Key == "onFailure" && hookfile.TypeOf(member) != hookfile.AString:
		return hookfile.WrongType(member, hookfile.AString)
	}
	return ""
}

// checkEntry warns of the keys beside a matcher.
func checkEntry(f *hookfile.File, shared *hookfile.Hook, entry jsonedit.Node) {
	for _, member := range entry.Items() {
		if !text.IsOneOf("matcher hooks", member.Key) {
			f.NoteIgnored(shared, member, "beside the matcher", adviceOnKey(member))
		}
	}
}

// checkHook notes the faults of a hook whose shape the agent accepts.
func (r *reader) checkHook(f *hookfile.File, hook *hookfile.Hook, node jsonedit.Node) {
	if kind := node.Member("type"); !text.IsOneOf(hookTypes, kind.Str) {
		f.Note(hook, kind, f.UnknownType(kind))
		return
	}
	hook.FailsOpen = hookfile.FailsOpen(hook, node)
	hook.FixedFolder = hook.Event == "Setup" || (hook.Event == verdict.SessionStart && hook.Matcher.Matches("startup"))
	for _, member := range node.Items() {
		switch {
		case member.Key == "if":
			f.Note(hook, member, checkCondition(hook.Event, hook.Matcher, member.Str)...)
		case member.Key == "timeout" && member.Num >= 1000 && math.Mod(member.Num, 500) == 0:
			f.Note(hook, member, verdict.LevelWarning.Because("timeout-unit", `"timeout" is in seconds, so %s is %v; for milliseconds write "timeout": %g`,
				member.Raw, seconds(member.Num), member.Num/1000))
		case member.Key == "command" && strings.TrimSpace(member.Str) == "":
			f.Note(hook, member, hookfile.EmptyCommand())
		case member.Key == "command" && strings.Contains(member.Str, "${CLAUDE_PLUGIN_ROOT}") && !r.kind.isPlugins() && r.kind != FrontMatter:
			finding := verdict.LevelDead.Because("no-plugin", "Claude Code starts no command with ${CLAUDE_PLUGIN_ROOT} outside a plugin; write the folder itself")
			finding.AtStart = true
			f.Note(hook, member, finding)
		case member.Key == "onFailure" && !text.IsOneOf("block continue", member.Str):
			f.Note(hook, member, verdict.LevelWarning.Because("unknown-value",
				`interlock does not know "onFailure": %s; if Claude Code does not either, the hook never runs`, hookfile.Brief(member.Raw)))
		case !text.IsOneOf(hookKeys, member.Key):
			f.NoteIgnored(hook, member, "in a hook", adviceOnKey(member))
		}
	}
}

// adviceOnKey says what to write for a key that the agent ignores, or gives "".
func adviceOnKey(member jsonedit.Node) string {
	switch known := hookfile.Spelling(hookKeys+" matcher", member.Key); {
	case text.IsOneOf("timeout_ms timeoutms", strings.ToLower(member.Key)) && member.Num > 0:
		return fmt.Sprintf(`; write "timeout": %g in the hook`, member.Num/1000)
	case text.IsOneOf(hookKeys, member.Key):
		return "; move it into the hook"
	case known == "matcher":
		return `; write "matcher" beside "hooks"`
	case known != "":
		return fmt.Sprintf("; write %q in the hook", known)
	}
	return ""
}

func seconds(n float64) time.Duration {
	return time.Duration(max(min(n, longestTimeout), 0) * float64(time.Second))
}

func declare(hook jsonedit.Node) verdict.Declared {
	get := func(key string) string { return strings.Clone(hook.Member(key).Str) }
	isTrue := func(key string) bool { return hook.Member(key).Raw == "true" }
	d := verdict.Declared{
		Async: isTrue("async") || isTrue("asyncRewake"), Rewakes: isTrue("asyncRewake"), Conditional: get("if") != "" || isTrue("once"),
		Timeout: seconds(hook.Member("timeout").Num), ForeignShell: get("shell") == "powershell",
		ProjectVariables: []string{"CLAUDE_PROJECT_DIR"}, PluginVariable: "CLAUDE_PLUGIN_ROOT", UnsetVariables: hookfile.UnsetVariables,
	}
	command := cmp.Or(get("command"), strings.Clone(hook.Str))
	switch args := hook.Member("args"); {
	case command == "" || text.IsOneOf("http prompt agent mcp_tool", get("type")):
		d.Command = cmp.Or(get("url"), get("prompt"), get("type"))
	case args.IsArray():
		d.Words, d.Direct = []string{command}, true
		for _, arg := range args.Items() {
			d.Words = append(d.Words, strings.Clone(arg.String()))
		}
		d.Command = strings.Join(d.Words, " ")
	default:
		d.Command, d.Words = command, verdict.Split(command)
	}
	d.Label = verdict.Label(cmp.Or(get("statusMessage"), d.Command))
	return d
}
