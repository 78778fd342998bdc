// Package hookfile reads the hooks that a settings file declares, for agents that list
// them as {"EVENT": [{"matcher": ..., "hooks": [...]}]}. The agent gives the rules.
package hookfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/pretty"

	"interlock/model/verdict"
	"interlock/sources/internal/file"
	"interlock/sources/internal/jsonedit"
)

// Rules say how one agent reads such a file. Each list is of names with spaces between them.
type Rules struct {
	// Agent is its name in messages, and Rejected begins the message on a file that it ignores.
	Agent, Rejected string
	// Events are its events, and OtherKeys may stand among them.
	Events, OtherKeys string
	// Equivalents gives its own event for another agent's.
	Equivalents map[string]string
	// ActionKeys are the members that say what a hook does, such as "command".
	ActionKeys string

	// These say what it does not take for malformed: null for an event's list or for a
	// matcher, an entry with no "hooks", and an event that comes again.
	AllowsNullEvent, AllowsNullMatcher, AllowsBareEntry, LastKeyWins bool
	// RejectsUnder reports whether a malformed part under an event makes it ignore the file.
	RejectsUnder func(event string) bool
	// Thorough asks for a fuller account of what it does not use. Misplaced events are then
	// sought at any depth, each malformed part is listed, and dead hooks keep their matchers.
	Thorough bool

	// Matcher reads a matcher, which may be empty.
	Matcher func(event, matcher string) (verdict.Matcher, []verdict.Finding)
	// Declare says what a hook does, even a dead one. It must copy each string, so that the
	// file's text, with its secrets, is let go.
	Declare func(jsonedit.Node) verdict.Declared
	// Hook completes and checks a hook whose shape the agent accepts.
	Hook func(*File, *Hook, jsonedit.Node)

	// The rest are optional. Entry notes what concerns all the hooks of an entry.
	Entry func(f *File, shared *Hook, entry jsonedit.Node)
	// Shape says why the agent refuses a hook that is an object, and where, or gives "".
	Shape func(hook jsonedit.Node) (culprit jsonedit.Node, why string)
	// UnknownEvent and Misplaced replace the usual wording of those faults.
	UnknownEvent func(name, letters string) verdict.Finding
	Misplaced    func(member jsonedit.Node, event, usual string) string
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
		offset, why := describeSyntax(content, err)
		f.rejectLine(f.lineAt(offset), verdict.LevelDead, why)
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

// describeSyntax says where text that is no valid JSON goes wrong, and how.
func describeSyntax(content string, err *json.SyntaxError) (offset int, why string) {
	if len(content) == 0 {
		return 0, "it is empty"
	}
	offset = max(min(int(err.Offset), len(content))-1, 0)
	before := strings.TrimRight(content[:offset], " \t\r\n")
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

// Note adds findings to a hook, on a node's line.
func (f *File) Note(hook *Hook, at jsonedit.Node, findings ...verdict.Finding) {
	for _, finding := range findings {
		hook.Findings = append(hook.Findings, f.At(at, finding))
	}
}

// Reject notes a fault for which the agent ignores the file.
func (f *File) Reject(n jsonedit.Node, why string) {
	f.rejectLine(f.lineAt(n.Begin()), verdict.LevelDead, why)
}

// MayReject notes something for which the tested version of the agent ignores the
// file, and which a newer one may understand.
func (f *File) MayReject(n jsonedit.Node, why string) {
	f.rejectLine(f.lineAt(n.Begin()), verdict.LevelWarning, why)
}

// RejectByteOrderMark rejects the file if it begins with that mark on the disk.
func (f *File) RejectByteOrderMark() {
	if file.HasByteOrderMark(f.Path) {
		f.rejectLine(1, verdict.LevelDead, "it begins with a byte-order mark; save it without")
	}
}

// rejectLine keeps the first fault, but lets a sure one replace a doubt.
func (f *File) rejectLine(line int, level verdict.Level, why string) {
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
func (f *File) Declared() (all []verdict.Declared) {
	for _, hook := range f.Hooks {
		hook.Findings = slices.Clone(hook.Findings)
		if f.Rejection != nil {
			hook.Findings = slices.Insert(hook.Findings, 0, *f.Rejection)
		}
		all = append(all, hook.Declared)
	}
	return all
}

// UnsetVariables are those of Declared. People carry them over from one agent to another.
const UnsetVariables = "CLAUDE_TOOL_ CLAUDE_FILE_PATH CLAUDE_SESSION_ID CLAUDE_USER_PROMPT CLAUDE_PROMPT CLAUDE_NOTIFICATION CLAUDE_BASH_COMMAND CLAUDE_COMMAND"

// FailsOpen is that of Declared, for an agent that knows "onFailure".
func FailsOpen(hook *Hook, node jsonedit.Node) bool {
	return hook.Event == verdict.PreToolUse && !hook.Async && node.Member("onFailure").Str != "block"
}

// BashCommand is the Declare of an agent that gives each hook's command to bash, in the session's own folder.
func BashCommand(node jsonedit.Node) verdict.Declared {
	command := strings.Clone(cmp.Or(node.Member("command").Str, node.Str))
	shown := cmp.Or(command, strings.Clone(node.Member("type").Str))
	return verdict.Declared{Command: shown, Label: verdict.Label(shown), Words: verdict.Split(command), Bash: true, FixedFolder: true, UnsetVariables: UnsetVariables}
}
