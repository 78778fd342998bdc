package hookfile

import (
	"cmp"
	"fmt"
	"strings"

	"interlock/model"
	"interlock/model/core"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/jsonedit"
)

const (
	// CodeMalformed is the finding on a part whose shape the agent refuses.
	CodeMalformed = "malformed"
	// NoType is the message on a hook without a type.
	NoType = `a hook has no "type"; add "type": "command"`
	// othersEvents are names that people carry over from one agent to another.
	othersEvents = "PreToolUse PostToolUse PostToolUseFailure UserPromptSubmit Stop SubagentStop PreCompact Notification " +
		"BeforeTool AfterTool BeforeAgent AfterAgent PreCompress"
)

// Report adds the findings on a whole file to a session's declarations. It reports a
// problem if the agent ignores the file, or if the file could not be read.
func Report(scope *core.Scope, agent string, all *core.Declarations, f *File, readErr error) {
	scope.Report(model.UnknownFormat, agent, readErr)
	if f.Modified.After(all.Saved) {
		all.Saved = f.Modified
	}
	if f.Rejection == nil {
		return
	}
	all.Faults = append(all.Faults, *f.Rejection)
	if f.Rejection.Severity == verdict.LevelDead {
		scope.Report(model.BadHookSettings, f.Path, f.Fault())
	} else {
		scope.Report(model.UnknownFormat, agent, f.Fault())
	}
}

// Fault is the file's rejection as an error, or nil.
func (f *File) Fault() error {
	if f.Rejection == nil {
		return nil
	}
	return Rejected{*f.Rejection}
}

// Rejected is the error for a file that the agent ignores.
type Rejected struct{ verdict.Finding }

func (r Rejected) Error() string { return fmt.Sprintf("%s, line %d: %s", r.File, r.Line, r.Message) }

// Malformed is the finding on a part whose shape the agent refuses.
func Malformed(why string) verdict.Finding {
	return verdict.LevelDead.Because(CodeMalformed, "%s", why)
}

// EmptyCommand is the finding on a hook with nothing to run.
func EmptyCommand() verdict.Finding {
	return verdict.LevelDead.Because("empty-command", "its command is empty")
}

// NotUnderHooks is the message on an event that is declared in the wrong place.
func NotUnderHooks(key, event string) string {
	return fmt.Sprintf(`%q is not directly under "hooks"; write "hooks": {%q: [...]}`, key, event)
}

// UnknownType is the finding on a hook's type that a newer version of the agent may have.
func (f *File) UnknownType(kind jsonedit.Node) verdict.Finding {
	return verdict.LevelWarning.Because("unknown-type", "interlock does not know the hook type %s; if %s does not either, the hook never runs", Brief(kind.Raw), f.rules.Agent)
}

func (f *File) unknownEvent(name string) verdict.Finding {
	letters := strings.NewReplacer("_", "", "-", "", " ", "").Replace(name)
	switch own := cmp.Or(Spelling(f.rules.Events, letters), f.rules.Equivalents[name]); {
	case f.rules.UnknownEvent != nil:
		return f.rules.UnknownEvent(name, letters)
	case own != "":
		return verdict.LevelDead.Because("event-name", "%s has no event %q; write %q", f.rules.Agent, Brief(name), own)
	case text.IsOneOf(othersEvents, name):
		return verdict.LevelWarning.Because("unknown-event", "%q is another agent's event, so it may never fire in %s", name, f.rules.Agent)
	}
	return NewerEvent(f.rules.Events, name)
}

// NewerEvent is the finding on an event that a newer version of the agent may have.
func NewerEvent(known, name string) verdict.Finding {
	return verdict.LevelWarning.Because("unknown-event", "interlock does not know the event %q, so it may never fire%s", Brief(name), Suggest(known, name))
}

func isForPeople(key string) bool {
	return key == "" || strings.ContainsAny(key[:1], "_/$#") || text.IsOneOf("comment description id name note version", key)
}

// NoteIgnored warns of a member that the agent ignores, unless it is evidently meant for people.
func (f *File) NoteIgnored(hook *Hook, member jsonedit.Node, where, advice string) {
	key := member.Key
	if isForPeople(key) {
		return
	}
	if key == "matcher" {
		advice = `; move it out, beside "hooks"`
	}
	f.Note(hook, member, verdict.LevelWarning.Because("ignored-key", "%s ignores %q %s%s", f.rules.Agent, Brief(key), where, advice))
}

// NoteUnknownKeys warns of each member of a hook that is none of the known keys.
func (f *File) NoteUnknownKeys(hook *Hook, node jsonedit.Node, known string) {
	for _, member := range node.Items() {
		if !text.IsOneOf(known, member.Key) {
			f.NoteIgnored(hook, member, "in a hook", Suggest(known, member.Key))
		}
	}
}

// Distrust marks a hook that the agent skips for want of trust, unless it is dead already.
func Distrust(d *verdict.Declared, why string) {
	if why != "" && !d.NeverFires() {
		d.Findings = append(d.Findings, verdict.Finding{File: d.File, Line: d.Line, Severity: verdict.LevelDead, Code: verdict.CodeUntrusted, Message: why})
	}
}
