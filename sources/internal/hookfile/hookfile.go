// Package hookfile reads the hooks that a settings file declares, for agents that list
// them as {"EVENT": [{"matcher": ..., "hooks": [...]}]}. The agent gives the rules.
package hookfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/pretty"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/jsonedit"
)

const (
	// deepestSearch is how far down hooks are looked for where they do not belong.
	deepestSearch = 5
	// othersEvents are names that people carry over from one agent to another.
	othersEvents = "PreToolUse PostToolUse PostToolUseFailure UserPromptSubmit Stop SubagentStop PreCompact Notification " +
		"BeforeTool AfterTool BeforeAgent AfterAgent PreCompress"
)

// Rules are one agent's.
type Rules struct {
	// Agent is its name in messages, and Events its events, with spaces between them.
	Agent, Events string
	// Equivalents gives its own event for another agent's.
	Equivalents map[string]string
	// OtherKeys may stand among the events.
	OtherKeys string
	// Strict is set if a part of the wrong type makes it ignore the whole file.
	Strict bool
	// Rejected begins the message on a file that it ignores.
	Rejected string
	// Matcher reads a matcher that is not empty.
	Matcher func(event, matcher string) (verdict.Matcher, []verdict.Finding)
	// Hook completes a hook that is an object, from its members.
	Hook func(*File, *Hook, jsonedit.Node)
}

// Hook is a declared hook, with its place in the list of its event.
type Hook struct {
	verdict.Declared
	Group, Index int
	// WrittenMatcher is nil if the entry has none.
	WrittenMatcher *string
	// Hash is for an agent that trusts a hook by a digest of its declaration.
	Hash string
}

// File is what is kept of one file's hooks.
type File struct {
	Path     string
	Modified time.Time
	Hooks    []Hook
	// Rejection is why the agent ignores the file, if it does. Its level is a warning if
	// a newer version of the agent may not.
	Rejection *verdict.Finding

	rules    *Rules
	lineEnds []int
}

// New begins a file. Its text is not kept.
func New(rules *Rules, path string, modified time.Time, content string) *File {
	f := &File{Path: path, Modified: modified, rules: rules}
	for offset := range len(content) {
		if content[offset] == '\n' {
			f.lineEnds = append(f.lineEnds, offset)
		}
	}
	return f
}

// Root gives the object that JSON text holds. If the text is faulty the file is
// rejected, and the object is what can be made out, so that its hooks can be named.
func (f *File) Root(content string) jsonedit.Node {
	if err, failed := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(content), &json.RawMessage{})); failed {
		offset, why := DescribeSyntax([]byte(content), err)
		f.RejectLine(f.lineAt(offset), verdict.LevelDead, why)
		content = string(pretty.Spec([]byte(content)))
		if !json.Valid([]byte(content)) {
			return jsonedit.Node{}
		}
	}
	root := jsonedit.Root(content)
	if !root.IsObject() {
		f.Reject(root, "it must hold a JSON object")
	}
	return root
}

// DescribeSyntax says where text that is no valid JSON goes wrong, and how.
func DescribeSyntax(content []byte, err *json.SyntaxError) (offset int, why string) {
	if len(content) == 0 {
		return 0, "it is empty"
	}
	offset = max(min(int(err.Offset), len(content))-1, 0)
	before := strings.TrimRight(string(content[:offset]), " \t\r\n")
	switch {
	case content[offset] == '/' || content[offset] == '#':
		return offset, "JSON allows no comment; remove it"
	case strings.HasSuffix(before, ",") && (content[offset] == '}' || content[offset] == ']'):
		return len(before) - 1, "JSON allows no comma after the last item; remove it"
	}
	return offset, "it is not valid JSON: " + err.Error()
}

func (f *File) lineAt(offset int) int {
	before, _ := slices.BinarySearch(f.lineEnds, offset)
	return before + 1
}

// At places a finding on a node's line.
func (f *File) At(n jsonedit.Node, finding verdict.Finding) verdict.Finding {
	finding.File, finding.Line = f.Path, f.lineAt(n.Begin())
	return finding
}

// Reject notes a fault for which the agent ignores the file.
func (f *File) Reject(n jsonedit.Node, why string) {
	f.RejectLine(f.lineAt(n.Begin()), verdict.LevelDead, why)
}

// MayReject notes something for which the tested version of the agent ignores the
// file, and which a newer one may understand.
func (f *File) MayReject(n jsonedit.Node, why string) {
	f.RejectLine(f.lineAt(n.Begin()), verdict.LevelWarning, why)
}

// RejectLine keeps the first of the surest faults.
func (f *File) RejectLine(line int, level verdict.Level, why string) {
	if f.Rejection != nil && (f.Rejection.Severity == verdict.LevelDead || level != verdict.LevelDead) {
		return
	}
	finding := level.Because(verdict.CodeFileIgnored, "%s: %s", f.rules.Rejected, why)
	if level != verdict.LevelDead {
		finding = level.Because("unknown-format", "whether the hooks in this file run is unknown: %s", why)
	}
	finding.File, finding.Line = f.Path, line
	f.Rejection = &finding
}

// Declared gives the hooks, each with the file's rejection if there is one.
func (f *File) Declared() []verdict.Declared {
	all := make([]verdict.Declared, len(f.Hooks))
	for i, hook := range f.Hooks {
		all[i] = hook.Declared
		all[i].Findings = slices.Clone(hook.Findings)
		if f.Rejection != nil {
			all[i].Findings = slices.Insert(all[i].Findings, 0, *f.Rejection)
		}
	}
	return all
}

// ReadHooks reads the hooks under a file's root, and any that have strayed beside them.
func (f *File) ReadHooks(root jsonedit.Node) {
	for _, member := range root.Items() {
		if event := Spelling(f.rules.Events, member.Key); event != "" && member.IsArray() {
			why := fmt.Sprintf(`%q is not directly under "hooks"; write "hooks": {%q: [...]}`, member.Key, event)
			f.bury(member, event, f.At(member, verdict.LevelDead.Because("misplaced", "%s", why)), 0)
		}
	}
	switch hooks := root.Member("hooks"); {
	case !hooks.Exists():
	case !hooks.IsObject():
		f.malformed(hooks, "", `"hooks" must be an object with a list for each event, not `+string(TypeOf(hooks)))
	default:
		f.readEvents(hooks)
	}
}

func (f *File) readEvents(hooks jsonedit.Node) {
	for _, event := range hooks.Items() {
		switch {
		case text.IsOneOf(f.rules.OtherKeys, event.Key):
		case !text.IsOneOf(f.rules.Events, event.Key):
			f.bury(event, event.Key, f.At(event, f.unknownEvent(event.Key)), 0)
		case hooks.Member(event.Key).Index != event.Index:
			f.malformed(event, event.Key, fmt.Sprintf("%q comes again further down; merge the two", event.Key))
		case !event.IsArray():
			f.malformed(event, event.Key, fmt.Sprintf("%q must be a list of entries, not %s; put [ ] around it", event.Key, TypeOf(event)))
		default:
			for i, entry := range event.Items() {
				f.readEntry(event.Key, i, entry)
			}
		}
	}
}

func (f *File) unknownEvent(name string) verdict.Finding {
	letters := strings.NewReplacer("_", "", "-", "", " ", "").Replace(name)
	if own := cmp.Or(Spelling(f.rules.Events, letters), f.rules.Equivalents[name]); own != "" {
		return verdict.LevelDead.Because("event-name", "%s has no event %q; write %q", f.rules.Agent, Brief(name), own)
	}
	if text.IsOneOf(othersEvents, name) {
		return verdict.LevelWarning.Because("unknown-event", "%q is another agent's event, so it may never fire in %s", name, f.rules.Agent)
	}
	return verdict.LevelWarning.Because("unknown-event", "interlock does not know the event %q, so it may never fire%s", Brief(name), Suggest(f.rules.Events, name))
}

// readEntry reads one matcher with its hooks.
func (f *File) readEntry(event string, group int, entry jsonedit.Node) {
	const shape = `write {"hooks": [{"type": "command", "command": "..."}]}`
	hooks, written := entry.Member("hooks"), entry.Member("matcher")
	switch {
	case entry.IsObject() && !hooks.Exists():
		f.bury(entry, event, f.At(entry, verdict.LevelDead.Because("malformed", `an entry under %s has no "hooks" list; %s`, event, shape)), 0)
		return
	case !hooks.IsArray():
		f.malformed(entry, event, fmt.Sprintf(`an entry under %s has no "hooks" list; %s`, event, shape))
		return
	case TypeOf(written) != AString && TypeOf(written) != Null:
		f.malformed(entry, event, WrongType(written, AString))
		return
	}
	var matcher verdict.Matcher
	var findings []verdict.Finding
	if written.Str != "" {
		matcher, findings = f.rules.Matcher(event, strings.Clone(written.Str))
	}
	for i, node := range hooks.Items() {
		if !node.IsObject() {
			f.malformed(node, event, fmt.Sprintf(`a hook must be an object, not %s; write {"type": "command", "command": "..."}`, TypeOf(node)))
			continue
		}
		hook := Hook{Declared: f.declare(event, node), Group: group, Index: i}
		hook.Matcher = matcher
		if TypeOf(written) == AString {
			hook.WrittenMatcher = new(strings.Clone(written.Str))
		}
		for _, finding := range findings {
			hook.Findings = append(hook.Findings, f.At(written, finding))
		}
		f.rules.Hook(f, &hook, node)
		f.Hooks = append(f.Hooks, hook)
	}
}

// declare copies each string, so that the file's text, with its secrets, is let go.
func (f *File) declare(event string, node jsonedit.Node) verdict.Declared {
	command := strings.Clone(cmp.Or(node.Member("command").Str, node.Str))
	d := verdict.Declared{
		Event: strings.Clone(event), Command: cmp.Or(command, strings.Clone(node.Member("type").Str)), Words: verdict.Split(command), Bash: true,
		File: f.Path, Line: f.lineAt(max(node.Member("command").Begin(), node.Begin())), Since: f.Modified,
	}
	d.Label = verdict.Label(d.Command)
	return d
}

// malformed notes a part whose shape the agent refuses.
func (f *File) malformed(part jsonedit.Node, event, why string) {
	f.bury(part, event, f.At(part, verdict.LevelDead.Because("malformed", "%s", why)), 0)
	if f.rules.Strict {
		f.Reject(part, why)
	}
}

// bury lists whatever looks like a hook within a part that the agent does not use.
func (f *File) bury(part jsonedit.Node, event string, why verdict.Finding, depth int) {
	if part.Member("command").Exists() || (TypeOf(part) == AString && part.Key == "") {
		d := f.declare(event, part)
		d.Findings = []verdict.Finding{why}
		f.Hooks = append(f.Hooks, Hook{Declared: d})
		return
	}
	for _, item := range part.Items() {
		if depth < deepestSearch && item.Key != "matcher" {
			f.bury(item, cmp.Or(event, Spelling(f.rules.Events, item.Key)), why, depth+1)
		}
	}
}

// IgnoredKeys warns of each member of a hook that is none of the known keys.
func (f *File) IgnoredKeys(node jsonedit.Node, known string) (findings []verdict.Finding) {
	for _, member := range node.Items() {
		if text.IsOneOf(known, member.Key) || IsComment(member.Key) {
			continue
		}
		advice := Suggest(known, member.Key)
		if member.Key == "matcher" {
			advice = `; move it out, beside "hooks"`
		}
		findings = append(findings, f.At(member, verdict.LevelWarning.Because("ignored-key", "%s ignores %q in a hook%s", f.rules.Agent, Brief(member.Key), advice)))
	}
	return findings
}
