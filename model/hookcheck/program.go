package hookcheck

import (
	"cmp"
	"path"
	"strings"

	"interlock/model/internal/shell"
	"interlock/model/text"
	"interlock/model/verdict"
)

// programFaults looks at one script or program.
func (c *check) programFaults(call shell.Call, p shell.Program) (findings []verdict.Finding) {
	word := p.Word
	if !word.Known || word.Text == "" || p.NoFile {
		return nil
	}
	if word.Splits {
		if !path.IsAbs(word.Text) || c.File(word.Text).Kind != Regular {
			return nil // The variable may hold a program and its arguments.
		}
		return one(verdict.LevelDead.Because("unquoted-path", "the shell cuts %s at its space; write %s", word.Text, quoteVariable(word.Source)))
	}
	if p.Interpreter == "" && !strings.Contains(word.Text, "/") {
		return c.pathFaults(call, word)
	}
	file, isRelative := c.locate(call, p), !path.IsAbs(word.Text) && call.Dir == ""
	if c.hook.PluginRoot != "" && isRelative && !call.Lost && !p.Moved && c.File(path.Join(c.hook.PluginRoot, word.Text)).Kind == Regular {
		return one(verdict.LevelWarning.Because("relative-path", "the path %s is relative to the session's folder, and not to the hook's own; write %s",
			word.Text, c.anchored(c.hook.PluginVariable, word)))
	}
	if file == "" {
		return nil
	}
	switch found := c.File(file); {
	case found.Kind == Missing && c.isTestedFor(word):
	case found.Kind == Missing:
		return lacking(file, c.missing(p, file, isRelative))
	case found.Kind == Folder && p.Interpreter == "":
		return one(verdict.LevelDead.Because("not-executable", "%s is a folder", file))
	case found.Kind != Regular:
	case p.Interpreter == "" && !found.Executable:
		findings = one(verdict.LevelDead.Because("not-executable", "%s is not executable; run chmod +x %s", file, text.ShellWord(file)))
	case p.Interpreter == "":
		findings = c.interpreterFaults(call, file, found.FirstLine)
	case shell.IsShell(p.Interpreter) && strings.HasSuffix(found.FirstLine, "\r"):
		findings = one(verdict.LevelWarning.Because("carriage-return", "%s has Windows line ends, which a shell misreads; save it with LF", file))
	}
	if isRelative && !c.hook.FixedFolder && c.File(file).Kind == Regular {
		findings = append(findings, verdict.LevelWarning.Because("relative-path",
			"the path %s is relative, and breaks once the agent has run cd; write %s", word.Text, c.anchored(cmp.Or(c.hook.NamesOfProject()...), word)))
	}
	return findings
}

// pathFaults looks for a program by its name. Our PATH need not be the agent's.
func (c *check) pathFaults(call shell.Call, word shell.Word) []verdict.Finding {
	switch {
	case c.hook.Direct && word.Text == c.hook.Words[0] && strings.Contains(word.Text, " "):
		return one(verdict.LevelDead.Because("no-shell", `with "args" no shell splits %q; keep only the program in "command"`, word.Text))
	case shell.IsBuiltin(word.Text) || call.OwnPath || c.isTestedFor(word) || !c.LacksProgram(word.Text):
		return nil
	}
	return lacking(word.Text, verdict.LevelWarning.Because("not-on-path", "%s is not on interlock's PATH, and so may not be on the agent's", word.Text))
}

func (c *check) missing(p shell.Program, file string, isRelative bool) verdict.Finding {
	word := p.Word
	inProject, isQuotedTwice := strings.CutPrefix(word.Text, text.ShellWord(c.Project)+"/")
	switch unexpanded := isRelative && strings.ContainsAny(word.Text[:1], "~$"); {
	case isRelative && isQuotedTwice && c.hook.Pasted != "":
		return verdict.LevelDead.Because("quoted-variable", "the agent pastes the folder in with quotes of its own, which become part of the path %s; write %s",
			word.Text, c.anchored(cmp.Or(c.hook.NamesOfProject()...), shell.Literal(inProject)))
	case unexpanded && c.hook.Direct:
		return verdict.LevelDead.Because("no-shell", `with "args" no shell expands %s; write a full path, or one that begins with %s`, word.Text, c.folder(cmp.Or(c.hook.NamesOfProject()...)))
	case unexpanded:
		return verdict.LevelDead.Because("quoted-variable", `its quotes keep %s from being expanded; write "%s"`, word.Source, strings.Replace(word.Text, "~", "$HOME", 1))
	case isRelative:
		// It may be there in another of the agent's directories.
		return verdict.LevelWarning.Because("relative-path", "the path %s is relative, and there is no %s", word.Text, file)
	case shell.IsShell(p.Interpreter) && !strings.Contains(word.Text, "/"):
		return verdict.LevelWarning.Because("missing-script", "%s does not exist, so it must be on the agent's PATH", file)
	}
	return verdict.LevelDead.Because("missing-script", "%s does not exist", file)
}

// interpreterFaults reads the #! line of a script that is started by its own name.
func (c *check) interpreterFaults(call shell.Call, file, firstLine string) []verdict.Finding {
	if strings.HasPrefix(firstLine, "\ufeff#!") {
		return one(verdict.LevelWarning.Because("byte-order-mark", "%s begins with a byte-order mark, so sh runs it, whatever its #! line says; save it without", file))
	}
	line, isScript := strings.CutPrefix(firstLine, "#!")
	words := strings.Fields(line)
	if !isScript || len(words) == 0 {
		return nil
	}
	usesEnv := path.Base(words[0]) == "env" && len(words) > 1
	if strings.HasSuffix(line, "\r") {
		// Some interpreters, and env -S, take it for a space after their flags.
		level := verdict.LevelWarning
		if strings.TrimLeft(line, " \t") == words[0]+"\r" || shell.IsShell(path.Base(words[0])) || (usesEnv && !strings.HasPrefix(words[1], "-")) {
			level = verdict.LevelDead
		}
		return one(level.Because("carriage-return", "the #! line of %s ends in a carriage return; save it with LF line ends", file))
	}
	switch {
	case path.IsAbs(words[0]) && c.File(words[0]).Kind == Missing:
		return one(verdict.LevelDead.Because("missing-interpreter", "the #! line of %s names %s, which does not exist", file, words[0]))
	case usesEnv && words[1] == "-S" && len(words) > 2:
		return c.envFaults(call, file, words[2])
	case usesEnv && !strings.HasPrefix(words[1], "-"):
		return c.envFaults(call, file, words[1])
	}
	return nil
}

func (c *check) envFaults(call shell.Call, file, program string) []verdict.Finding {
	if call.OwnPath || strings.ContainsAny(program, "/=") || strings.HasPrefix(program, "-") || !c.LacksProgram(program) {
		return nil
	}
	return lacking(program, verdict.LevelWarning.Because("not-on-path", "the #! line of %s names %s, which is not on interlock's PATH, and so may not be on the agent's", file, program))
}

// anchored is a relative path, written from the folder in that variable.
func (c *check) anchored(variable string, word shell.Word) string {
	if c.hook.Direct {
		return c.folder(variable) + "/" + path.Clean(word.Text)
	}
	return c.folder(variable) + "/" + text.ShellWord(path.Clean(word.Text))
}

// folder is how the hook's command can name the folder in a variable, or with "", the project's.
func (c *check) folder(variable string) string {
	switch {
	case c.hook.Direct && variable == "":
		return c.Project
	case c.hook.Direct:
		return "${" + variable + "}"
	case variable == "":
		return `"$(` + shell.RepositoryCommand + `)"`
	case c.hook.Pasted != "": // The agent leaves a name in braces to the shell.
		return `"${` + variable + `}"`
	}
	return `"$` + variable + `"`
}

// quoteVariable puts quotes around the variable that a path begins with.
func quoteVariable(source string) string {
	variable, _, _ := strings.Cut(source, "/")
	return `"` + variable + `"` + strings.TrimPrefix(source, variable)
}
