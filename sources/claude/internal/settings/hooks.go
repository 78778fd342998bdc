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
	// deepestSearch is how far down hooks are looked for where they do not belong.
	deepestSearch = 5
	// CodeMalformed is the finding on an entry whose shape the agent refuses.
	CodeMalformed = "malformed"

	hookTypes = "command http prompt agent mcp_tool"
	hookKeys  = "type command args url headers allowedEnvVars prompt model server tool input statusMessage if once async asyncRewake " +
		"timeout shell onFailure continueOnBlock rewakeMessage rewakeSummary"
)

// readEvents reads the object that has a list of entries for each event.
func (r *reader) readEvents(hooks jsonedit.Node) {
	if !hooks.IsObject() {
		r.bury(hooks, "", r.at(hooks, verdict.LevelDead.Because(CodeMalformed, `"hooks" must be an object with a list for each event, not %s`, hookfile.TypeOf(hooks))), 0)
		return
	}
	events := hooks.Items()
	for i, event := range events {
		switch {
		case hookfile.TypeOf(event) == hookfile.Null:
		case isReplaced(events, i):
			r.bury(event, event.Key, r.at(event, replaced(event.Key)), 0)
		case !text.IsOneOf(knownEvents, event.Key) && event.IsArray():
			r.bury(event, event.Key, r.at(event, unknownEvent(event.Key)), 0)
		case !text.IsOneOf(knownEvents, event.Key):
			r.findMisplaced(event, 0)
		case !event.IsArray():
			r.malformed(event, event, event.Key, fmt.Sprintf("%q must be a list of entries, not %s; put [ ] around it", event.Key, hookfile.TypeOf(event)))
		default:
			for _, entry := range event.Items() {
				r.readEntry(event.Key, entry)
			}
		}
	}
}

// malformed notes a part that the agent refuses for the fault at culprit. Under an
// event that guards tools, the agent would rather have no file than lose a guard unseen.
func (r *reader) malformed(part, culprit jsonedit.Node, event, why string) {
	finding, before := r.at(culprit, verdict.LevelDead.Because(CodeMalformed, "%s", why)), len(r.Hooks)
	r.bury(part, event, finding, 0)
	if len(r.Hooks) == before {
		r.add(event, "", part, finding)
	}
	if text.IsOneOf(guardingEvents, event) {
		r.onlyHooksRejected = r.onlyHooksRejected || (r.Rejection == nil && r.kind == Managed)
		r.reject(finding.Line, why)
	}
}

// bury lists whatever looks like a hook within a part that the agent does not use.
func (r *reader) bury(part jsonedit.Node, event string, why verdict.Finding, depth int) {
	isHook := part.Member("command").Exists() || part.Member("url").Exists() || part.Member("prompt").Exists()
	if event == "" && text.IsOneOf(knownEvents, part.Key) {
		event = part.Key
	}
	switch {
	case isHook:
		r.add(cmp.Or(event, part.Member("event").Str), "", part, why)
	case hookfile.TypeOf(part) == hookfile.AString && event != "" && (part.Key == "" || part.Key == event) && why.Code == CodeMalformed:
		r.add(event, "", part, why)
	case depth < deepestSearch:
		before := len(r.Hooks)
		for _, item := range part.Items() {
			if item.Key != "matcher" {
				r.bury(item, event, why, depth+1)
			}
		}
		if matcher := part.Member("matcher").Str; matcher != "" {
			for i := range r.Hooks[before:] {
				r.Hooks[before+i].Matcher = verdict.NewMatcher(event, strings.Clone(matcher))
			}
		}
	}
}

// findMisplaced looks for an event's entries anywhere but directly under "hooks".
func (r *reader) findMisplaced(member jsonedit.Node, depth int) {
	event := hookfile.Spelling(knownEvents, member.Key)
	holdsEntries := member.IsArray() && slices.ContainsFunc(member.Items(), func(entry jsonedit.Node) bool { return entry.Member("hooks").IsArray() })
	if event == "" || !holdsEntries {
		for _, item := range member.Items() {
			if depth < deepestSearch && item.Key != "" {
				r.findMisplaced(item, depth+1)
			}
		}
		return
	}
	finding := r.at(member, verdict.LevelDead.Because("misplaced", `%q is not directly under "hooks"; write "hooks": {%q: [...]}`, member.Key, event))
	if r.kind == Manifest {
		finding.Message = fmt.Sprintf(`plugin.json takes the events without a second "hooks" around them; write "hooks": {%q: [...]}`, event)
	}
	r.bury(member, event, finding, 0)
	if r.kind == Own && text.IsOneOf(guardingEvents, event) {
		r.reject(finding.Line, finding.Message)
	}
}

// readEntry reads one matcher with its hooks.
func (r *reader) readEntry(event string, entry jsonedit.Node) {
	hooks, matcher := entry.Member("hooks"), entry.Member("matcher")
	switch {
	case !hooks.IsArray():
		r.malformed(entry, entry, event, fmt.Sprintf(`an entry under %s has no "hooks" list; write {"hooks": [{"type": "command", "command": "..."}]}`, event))
		return
	case matcher.Exists() && hookfile.TypeOf(matcher) != hookfile.AString:
		r.malformed(entry, matcher, event, matcherNoString(matcher))
		return
	}
	var shared []verdict.Finding
	for _, finding := range checkMatcher(event, matcher.Str) {
		shared = append(shared, r.at(matcher, finding))
	}
	for _, member := range entry.Items() {
		if !text.IsOneOf("matcher hooks", member.Key) && !hookfile.IsComment(member.Key) {
			shared = append(shared, r.at(member, ignoredKey(member, "beside the matcher")))
		}
	}
	for _, hook := range hooks.Items() {
		if culprit, why := shapeFault(hook); why != "" {
			before := len(r.Hooks)
			r.malformed(hook, culprit, event, why)
			r.Hooks[before].Matcher = verdict.NewMatcher(event, strings.Clone(matcher.Str))
			continue
		}
		r.add(event, matcher.Str, hook, slices.Concat(shared, r.hookFindings(event, matcher.Str, hook))...)
	}
}

func matcherNoString(matcher jsonedit.Node) string {
	var names []string
	for _, item := range matcher.Items() {
		names = append(names, item.Str)
	}
	if !matcher.IsArray() || slices.Contains(names, "") {
		return hookfile.WrongType(matcher, hookfile.AString)
	}
	return fmt.Sprintf(`%s; write "matcher": %q`, hookfile.WrongType(matcher, hookfile.AString), hookfile.Brief(strings.Join(names, "|")))
}

// shapeFault says why the agent refuses a hook, and where, or gives "".
func shapeFault(hook jsonedit.Node) (culprit jsonedit.Node, why string) {
	kind := hook.Member("type")
	needed := map[string]string{"command": "command", "http": "url", "prompt": "prompt", "agent": "prompt", "mcp_tool": "tool"}[kind.Str]
	switch {
	case !hook.IsObject():
		return hook, fmt.Sprintf(`a hook must be an object, not %s; write {"type": "command", "command": "..."}`, hookfile.TypeOf(hook))
	case !kind.Exists():
		return hook, `a hook has no "type"; add "type": "command"`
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
		if isReplaced(members, i) {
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

// hookFindings are the faults of a hook whose shape the agent accepts.
func (r *reader) hookFindings(event, matcher string, hook jsonedit.Node) (findings []verdict.Finding) {
	if kind := hook.Member("type"); !text.IsOneOf(hookTypes, kind.Str) {
		return []verdict.Finding{r.at(kind, verdict.LevelWarning.Because("unknown-type",
			"interlock does not know the hook type %s; if Claude Code does not either, the hook never runs", hookfile.Brief(kind.Raw)))}
	}
	for _, member := range hook.Items() {
		var found []verdict.Finding
		switch {
		case member.Key == "if":
			found = checkCondition(event, matcher, member.Str)
		case member.Key == "timeout" && member.Num >= 1000 && math.Mod(member.Num, 500) == 0:
			found = one(verdict.LevelWarning.Because("timeout-unit", `"timeout" is in seconds, so %s is %v; for milliseconds write "timeout": %g`,
				member.Raw, seconds(member.Num), member.Num/1000))
		case member.Key == "command" && strings.TrimSpace(member.Str) == "":
			found = one(verdict.LevelDead.Because("empty-command", "its command is empty"))
		case member.Key == "command" && strings.Contains(member.Str, "${CLAUDE_PLUGIN_ROOT}") && (r.kind == Own || r.kind == Managed):
			found = one(verdict.LevelDead.Because("no-plugin", "Claude Code starts no command with ${CLAUDE_PLUGIN_ROOT} outside a plugin; write the folder itself"))
			found[0].AtStart = true
		case member.Key == "onFailure" && !text.IsOneOf("block continue", member.Str):
			found = one(verdict.LevelWarning.Because("unknown-value",
				`interlock does not know "onFailure": %s; if Claude Code does not either, the hook never runs`, hookfile.Brief(member.Raw)))
		case !text.IsOneOf(hookKeys, member.Key) && !hookfile.IsComment(member.Key):
			found = one(ignoredKey(member, "in a hook"))
		}
		for _, finding := range found {
			findings = append(findings, r.at(member, finding))
		}
	}
	return findings
}

func one(f verdict.Finding) []verdict.Finding { return []verdict.Finding{f} }

func ignoredKey(member jsonedit.Node, where string) verdict.Finding {
	advice := ""
	switch lower := strings.ToLower(member.Key); {
	case text.IsOneOf("timeout_ms timeoutms", lower) && member.Num > 0:
		advice = fmt.Sprintf(`; write "timeout": %g in the hook`, member.Num/1000)
	case member.Key == "matcher":
		advice = `; move it out, beside "hooks"`
	case text.IsOneOf(hookKeys, member.Key):
		advice = "; move it into the hook"
	case hookfile.Spelling(hookKeys+" matcher", member.Key) != "":
		advice = fmt.Sprintf("; write %q", hookfile.Spelling(hookKeys+" matcher", member.Key))
	}
	return verdict.LevelWarning.Because("ignored-key", "Claude Code ignores %q %s%s", hookfile.Brief(member.Key), where, advice)
}

func seconds(n float64) time.Duration {
	return time.Duration(max(min(n, longestTimeout), 0) * float64(time.Second))
}

// add keeps a hook. It copies each string, so that the file's text, with its secrets, is let go.
func (r *reader) add(event, matcher string, hook jsonedit.Node, findings ...verdict.Finding) {
	get := func(key string) string { return strings.Clone(hook.Member(key).Str) }
	isTrue := func(key string) bool { return hook.Member(key).Raw == "true" }
	d := verdict.Declared{
		Event: strings.Clone(event), Matcher: verdict.NewMatcher(event, strings.Clone(matcher)),
		Async: isTrue("async") || isTrue("asyncRewake"), Rewakes: isTrue("asyncRewake"), Conditional: get("if") != "" || isTrue("once"),
		Timeout: seconds(hook.Member("timeout").Num), ForeignShell: get("shell") == "powershell",
		File: r.File, Line: r.line(hook), Since: r.Modified, Findings: findings,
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
	for _, member := range hook.Items() {
		if text.IsOneOf("command url prompt", member.Key) {
			d.Line = r.line(member)
		}
	}
	d.Label = verdict.Label(cmp.Or(get("statusMessage"), d.Command))
	r.Hooks = append(r.Hooks, d)
}
