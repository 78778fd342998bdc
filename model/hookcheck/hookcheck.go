// Package hookcheck finds out, without running it, whether a hook's command can
// start. It is pure: the caller looks at the files.
package hookcheck

import (
	"path"
	"slices"
	"strings"
	"time"

	"interlock/model/internal/shell"
	"interlock/model/text"
	"interlock/model/verdict"
)

// Kind is what lies at a path. The zero value is that this is not known.
type Kind int

// The kinds.
const (
	Missing Kind = iota + 1
	Regular
	Folder
)

// File is what matters of a script or a program.
type File struct {
	Kind       Kind
	Executable bool
	// FirstLine is without its line feed, and keeps a carriage return.
	FirstLine string
	Changed   time.Time
}

// Place is where a hook would run.
type Place struct {
	Home, Project string
	File          func(path string) File
	// LacksProgram reports whether a name is surely not on our own PATH.
	LacksProgram func(name string) bool
	// Repository, if set, gives the top of the repository that Project lies in, or "".
	Repository func() string
}

// check is the work on one hook.
type check struct {
	Place
	hook   *verdict.Declared
	script shell.Script
	// starts has, for each call so far, whether it does work and surely starts.
	starts []bool
}

// Check gives the hook with its script, and with the findings on its command added.
func Check(hook verdict.Declared, place Place) verdict.Declared {
	if len(hook.Words) == 0 || hook.ForeignShell {
		return hook
	}
	hook.Findings = slices.Clip(hook.Findings)
	if place.Repository != nil && strings.Contains(hook.Command, "--show-toplevel") {
		hook.Repository = place.Repository()
	}
	c := check{Place: place, hook: &hook, script: hook.Parse(place.Home, place.Project)}
	switch {
	case c.script.Err != nil:
		c.add(verdict.LevelDead.Because("syntax-error", "its command does not parse: %v", c.script.Err))
	case c.script.Doubt != nil && hook.Bash:
		c.add(verdict.LevelWarning.Because("syntax-doubt", "bash may not parse its command: %v", c.script.Doubt))
	case c.script.Doubt != nil:
		c.add(verdict.LevelWarning.Because("syntax-doubt", "hooks run under sh, which may not parse its command: %v", c.script.Doubt))
	}
	for i := range c.script.Calls {
		c.starts = append(c.starts, c.call(i))
	}
	if at := slices.IndexFunc(c.script.Inherited, c.isNeverSet); at >= 0 {
		c.add(verdict.LevelWarning.Because("unset-variable", "the agent never sets $%s, so it is empty and a test of it lets everything through; "+
			"have the script read the JSON on its stdin, as `jq -r %s` does", c.script.Inherited[at], inputFieldFor(c.script.Inherited[at])))
	}
	if main, found := c.script.Main(); found {
		if script := c.locate(main, shell.Resolve(main.Words)); script != "" && c.File(script).Kind == Regular {
			hook.Script, hook.ScriptChanged = script, c.File(script).Changed
		}
	}
	return hook
}

// isNeverSet reports whether a variable stands for a part of the hook's input, which no agent puts there.
func (c *check) isNeverSet(name string) bool {
	const anyAgents = "TOOL_INPUT TOOL_NAME TOOL_OUTPUT TOOL_RESULT TOOL_RESPONSE TOOL_ARGS"
	return slices.ContainsFunc(strings.Fields(anyAgents+" "+c.hook.UnsetVariables), func(start string) bool { return strings.HasPrefix(name, start) })
}

// inputFieldFor is the part of a hook's input that such a variable was meant to hold.
func inputFieldFor(variable string) string {
	for _, field := range []struct{ endings, path string }{
		{"FILE_PATH FILE_PATHS", ".tool_input.file_path"}, {"COMMAND", ".tool_input.command"}, {"TOOL_NAME", ".tool_name"},
		{"OUTPUT RESULT RESPONSE", ".tool_response"}, {"SESSION_ID", ".session_id"}, {"PROMPT", ".prompt"}, {"NOTIFICATION", ".message"},
	} {
		if slices.ContainsFunc(strings.Fields(field.endings), func(end string) bool { return strings.HasSuffix(strings.ToUpper(variable), end) }) {
			return field.path
		}
	}
	return ".tool_input"
}

func (c *check) add(f verdict.Finding) {
	if c.hook.OtherShell != "" && f.Severity == verdict.LevelDead && text.IsOneOf("syntax-error unquoted-path quoted-variable", f.Code) {
		f.Severity, f.Message = verdict.LevelWarning, "unless "+c.hook.OtherShell+" reads it otherwise, "+f.Message
	}
	f.File, f.Line, f.AtStart = c.hook.File, c.hook.Line, true
	if !slices.Contains(c.hook.Findings, f) {
		c.hook.Findings = append(c.hook.Findings, f)
	}
}

// call checks call i, and reports whether it makes a fallback needless.
func (c *check) call(i int) (starts bool) {
	call := c.script.Calls[i]
	if slices.Contains(c.starts[call.FallbackFrom:call.FallbackTo], true) {
		return false
	}
	if name := call.Words[0].Text; (name == "[[" || name == "source") && !call.Nested && !c.hook.Direct && !c.hook.Bash {
		c.add(verdict.LevelWarning.Because("needs-bash", "hooks run under sh, which on many systems lacks %s%s", name, c.inOneShell("", "bash", c.hook.Command)))
	}
	if call.IsTest() {
		sought := call.Words[len(call.Words)-1]
		return call.LooksUp() && sought.Known && !c.LacksProgram(sought.Text)
	}
	p := shell.Resolve(call.Words)
	findings := c.wrapperFaults(i, p)
	for n, launcher := range p.Launchers {
		// What uv or npx launches may be in an environment of theirs.
		findings = append(findings, c.programFaults(call, shell.Program{Word: launcher, NoFile: n > 0 && p.Wrapper == nil})...)
	}
	starts = call.DoesWork() && p.Word.Known && !c.isTestedFor(p.Word)
	for _, f := range append(findings, c.programFaults(call, p)...) {
		starts = starts && f.Severity != verdict.LevelDead && f.Missing == ""
		if !c.isVital(i) {
			f.Severity = verdict.LevelWarning
		}
		c.add(f)
	}
	return starts
}

// isVital reports whether the hook does nothing at all if call i cannot start.
func (c *check) isVital(i int) bool {
	dependsOnIt := false
	for n, call := range c.script.Calls {
		dependsOnIt = n == i || (dependsOnIt && (call.Chained || call.Nested) && !call.Optional)
		if !dependsOnIt && (call.DoesWork() || call.Output != "") {
			return false
		}
	}
	return !c.script.Calls[i].Optional
}

// isTestedFor reports whether the command asks whether the word, or a folder above it, is there.
func (c *check) isTestedFor(word shell.Word) bool {
	return slices.ContainsFunc(c.script.Calls, func(call shell.Call) bool {
		return call.IsTest() && slices.ContainsFunc(call.Words[1:], func(asked shell.Word) bool {
			return strings.HasPrefix(path.Clean(word.Text)+"/", path.Clean(asked.Text)+"/")
		})
	})
}

// locate is the path of a call's script or program, or "" if that is not known.
func (c *check) locate(call shell.Call, p shell.Program) string {
	name := p.Word.Text
	switch {
	case !p.Word.Known || p.NoFile || (p.Interpreter == "" && !strings.Contains(name, "/")):
		return ""
	case path.IsAbs(name):
		return name
	case call.Lost || p.Moved:
		return ""
	case call.Dir != "":
		return path.Join(call.Dir, name)
	case path.IsAbs(c.Project):
		return path.Join(c.Project, name)
	}
	return ""
}

func (c *check) wrapperFaults(i int, p shell.Program) []verdict.Finding {
	const usage = "interlock hook run [--name N] [--stream stdout|stderr] -- CMD"
	switch w := p.Wrapper; {
	case w == nil:
		return nil
	case w.Mistake.Text != "":
		return one(verdict.LevelDead.Because("wrapper-usage", "interlock does not know %q, and exits 2 without running it; write %s", w.Mistake.Text, usage))
	case w.NoCommand:
		return one(verdict.LevelDead.Because("wrapper-usage", "the wrapper is given no command, and exits 2; write %s", usage))
	}
	goesOn := slices.ContainsFunc(c.script.Calls[i+1:], func(later shell.Call) bool {
		return !later.Nested && shell.Resolve(later.Words).Wrapper == nil && !shell.IsBuiltin(later.Words[0].Text)
	})
	if !goesOn {
		return nil
	}
	message := "`hook run` wraps only the first part of this command, so the rest can fail unseen"
	if lead, rest, found := strings.Cut(c.hook.Command, " -- "); found && i == 0 {
		message += c.inOneShell(lead+" -- ", map[bool]string{true: "bash", false: "sh"}[c.hook.Bash], rest)
	}
	return one(verdict.LevelWarning.Because("partly-wrapped", "%s", message))
}

// inOneShell is the advice to have a shell run all of a command. lead goes before that shell.
func (c *check) inOneShell(lead, shellName, command string) string {
	const longestOffer = 512
	if c.hook.Pasted != "" { // A folder that was pasted in would end the quotes.
		for _, name := range c.hook.NamesOfProject() {
			command = strings.ReplaceAll(command, "$"+name, c.folder(name))
		}
	}
	line := lead + shellName + " -c " + text.ShellWord(command)
	if line != text.Cut(text.WithoutSecrets(line), longestOffer) { // A message could not show it as it is.
		return "; put it into a script, and write " + lead + shellName + " SCRIPT"
	}
	return "; write " + line
}

// lacking marks a finding as one of all those that the same program or script would mend.
func lacking(what string, f verdict.Finding) []verdict.Finding {
	f.Missing = what
	return one(f)
}

func one(f verdict.Finding) []verdict.Finding { return []verdict.Finding{f} }
