// Package settings reads Gemini CLI's settings files as it does: which hooks they
// declare, and which of those can never fire. The rules are those of version 0.72.0.
package settings

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/file"
	"interlock/sources/internal/hookfile"
	"interlock/sources/internal/jsonedit"
)

// These lists are of names with spaces between them.
const (
	toolEvents  = "BeforeTool AfterTool"
	knownEvents = toolEvents + " SessionStart SessionEnd PreCompress BeforeAgent AfterAgent Notification BeforeModel AfterModel BeforeToolSelection"
	knownTools  = "run_shell_command read_file read_many_files write_file replace glob grep_search list_directory google_web_search web_fetch " +
		"write_todos save_memory ask_user activate_skill invoke_agent enter_plan_mode exit_plan_mode read_mcp_resource list_mcp_resources"
	hookKeys = "type command name description timeout env source"
)

const (
	// DefaultTimeout is for a hook that sets none.
	DefaultTimeout = time.Minute
	// longestTimeout, in milliseconds, is the most that Node's timers hold.
	longestTimeout = math.MaxInt32
	// Up to longestInSeconds, a time-out was more likely meant in seconds.
	longestInSeconds = 300
)

var rules = &hookfile.Rules{
	Agent: "Gemini CLI", Events: knownEvents, OtherKeys: "enabled disabled notifications", ActionKeys: "command",
	Equivalents: map[string]string{
		"PreToolUse": "BeforeTool", "PostToolUse": "AfterTool", "UserPromptSubmit": "BeforeAgent", "Stop": "AfterAgent", "PreCompact": "PreCompress",
	},
	Rejected: "Gemini CLI cannot read this file", AllowsNullMatcher: true, AllowsBareEntry: true,
	Matcher: readMatcher, Declare: hookfile.BashCommand, Hook: readHook,
}

// Settings is all that is kept of one file.
type Settings struct {
	*hookfile.File
	// These are nil where the file does not say.
	HooksOn, ChecksTrust, Sandbox *bool
	// Disabled has the names of hooks, or the commands of those without one.
	Disabled []string
}

// Read reads a settings.json, or an extension's hooks.json. One that is not there says nothing.
func Read(path string) (*Settings, error) {
	content, modified, err := file.ReadSettings(path)
	if err != nil || modified.IsZero() {
		return &Settings{File: &hookfile.File{Path: path}}, err
	}
	return ParseAt(path, content, modified), nil
}

// ParseAt is Parse for the content of the file at path, whose byte-order mark counts.
func ParseAt(path string, content []byte, modified time.Time) *Settings {
	s := Parse(path, strings.TrimPrefix(string(content), file.ByteOrderMark), modified)
	s.RejectByteOrderMark()
	return s
}

// Parse reads the text of such a file, which may have comments.
func Parse(path, content string, modified time.Time) *Settings {
	s := &Settings{File: hookfile.New(rules, path, modified, content)}
	root := s.Root(jsonedit.WithoutComments(content))
	if hooks := root.Member("hooks"); hooks.Exists() && !hooks.IsObject() && len(hooks.Items()) > 0 {
		s.MayReject(hooks, `its "hooks" is `+string(hookfile.TypeOf(hooks))+", which interlock does not know")
		return s
	}
	s.ReadHooks(root)
	config := root.Member("hooksConfig")
	s.HooksOn, s.ChecksTrust = hookfile.Bool(config.Member("enabled")), hookfile.Bool(root.Member("security").Member("folderTrust").Member("enabled"))
	if sandbox := root.Member("tools").Member("sandbox"); sandbox.Exists() { // It is a switch, a program's name or an object.
		s.Sandbox = new(sandbox.Raw == "true" || (sandbox.Str != "" && !text.IsOneOf("0 false", sandbox.Str)) || sandbox.Member("enabled").Raw == "true")
	}
	for _, name := range config.Member("disabled").Items() {
		s.Disabled = append(s.Disabled, strings.Clone(name.Str))
	}
	return s
}

// readMatcher takes a regular expression for a tool, and one exact word for anything else.
func readMatcher(event, written string) (verdict.Matcher, []verdict.Finding) {
	matcher := strings.TrimSpace(written)
	words := map[string]string{
		verdict.SessionStart: "startup resume clear", verdict.SessionEnd: "exit clear logout prompt_input_exit other", "PreCompress": "manual auto",
	}[event]
	dead := func(why string) (verdict.Matcher, []verdict.Finding) {
		return verdict.ListMatcher(written), hookfile.Never(why, "").Findings(written)
	}
	switch {
	case matcher == "" || matcher == "*":
		return verdict.Matcher{}, nil
	case text.IsOneOf(toolEvents, event) && hookfile.InvalidPattern(matcher) != "":
		return dead("it is no valid regular expression: " + hookfile.InvalidPattern(matcher))
	case text.IsOneOf(toolEvents, event):
		return verdict.PatternMatcher(matcher), hookfile.Subjects{Known: knownTools, Equivalents: map[string]string{
			"Bash": "run_shell_command", "Shell": "run_shell_command", "Edit": "replace", "MultiEdit": "replace", "Write": "write_file", "Read": "read_file",
			"Grep": "grep_search", "WebFetch": "web_fetch", "WebSearch": "google_web_search",
		}}.CheckPattern(matcher)
	case words == "":
		return verdict.Matcher{}, hookfile.IgnoredMatcher(event)
	case !hookfile.IsName(matcher):
		return dead(fmt.Sprintf("%s takes one exact word, and no pattern; declare the hook once for each, or leave the matcher out", event))
	}
	return verdict.ListMatcher(matcher, matcher), hookfile.Subjects{Known: words}.CheckNames(matcher, []string{matcher})
}

func readHook(f *hookfile.File, hook *hookfile.Hook, node jsonedit.Node) {
	hook.ProjectVariables = []string{"GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR"}
	hook.Label, hook.Timeout = verdict.Label(cmp.Or(node.Member("name").Str, hook.Command)), DefaultTimeout
	switch kind := node.Member("type"); {
	case !kind.Exists():
		f.Note(hook, node, hookfile.Malformed(hookfile.NoType))
	case kind.Str != "command" && strings.EqualFold(kind.Str, "command"):
		f.Note(hook, kind, hookfile.Malformed(`case counts; write "type": "command"`))
	case kind.Str != "command":
		f.Note(hook, kind, f.UnknownType(kind))
	case strings.TrimSpace(node.Member("command").Str) == "":
		f.Note(hook, node, hookfile.EmptyCommand())
	}
	written := node.Member("timeout")
	if hookfile.TypeOf(written) == hookfile.ANumber {
		switch {
		case written.Num > longestTimeout || written.Num < 1:
			f.Note(hook, written, verdict.LevelDead.Because("timeout-limit", `a "timeout" of %s ends the hook at once; give it in milliseconds, up to %d`, hookfile.Brief(written.Raw), longestTimeout))
		case written.Num <= longestInSeconds:
			f.Note(hook, written, verdict.LevelWarning.Because("timeout-unit", `"timeout" is in milliseconds, so the hook is ended after %g ms; for seconds write "timeout": %.0f`, written.Num, written.Num*1000))
		}
		hook.Timeout = time.Duration(min(max(written.Num, 1), longestTimeout) * float64(time.Millisecond))
	}
	f.NoteUnknownKeys(hook, node, hookKeys)
}
