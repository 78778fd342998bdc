// Package shell reads a hook's command line without running it: which programs
// it calls, with which words, and whether it surely gets to them. It is pure.
package shell

import (
	"maps"
	"path"
	"slices"
	"strings"

	"interlock/model/text"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// longest is the size of the longest command that is parsed. The parser
	// recurses, so this also bounds its depth.
	longest = 16 << 10
	// deepest is how many times `sh -c` is followed into its text.
	deepest = 3
)

// Variables are the values that are known, by name.
type Variables map[string]string

// Call is one simple command.
type Call struct {
	Words []Word
	// Optional is set when the call may be skipped, or its failure is provided for.
	Optional bool
	// Chained is set when it runs only if the call before it has succeeded.
	Chained bool
	// Dir is the directory that an earlier `cd` has led to. It is empty if there
	// was none, and Lost is set if it is not known.
	Dir  string
	Lost bool
	// OwnPath is set once the command may have changed PATH.
	OwnPath bool
	// Output is the file that it writes to by a redirection, if any.
	Output string
	// Nested is set for a call in the text of `sh -c`.
	Nested bool
	// A call after || is a fallback for those from the index FallbackFrom up to FallbackTo.
	FallbackFrom, FallbackTo int
}

// Script is a command line.
type Script struct {
	Calls []Call
	// Inherited are the variables that it expects to find in its environment.
	Inherited []string
	// Err is why no shell can parse it. Doubt is why some may not.
	Err, Doubt error
}

// Parse reads a command that is given to `sh -c`.
func Parse(command string, known Variables) Script { return parse(command, false, known) }

// ParseBash reads a command that is given to `bash -c`.
func ParseBash(command string, known Variables) Script { return parse(command, true, known) }

func parse(command string, isBash bool, known Variables) Script {
	r := reader{variables: Variables{}}
	maps.Copy(r.variables, known)
	r.read(command, isBash, position{})
	return r.Script
}

// Direct is a command that is started with no shell.
func Direct(words []Word, known Variables) Script {
	r := reader{variables: Variables{}}
	maps.Copy(r.variables, known)
	r.addCall(Call{Words: words}, position{})
	return r.Script
}

// reader follows a command from left to right.
type reader struct {
	Script
	variables           Variables
	functions, assigned []string
	// dir, lost and ownPath are as in Call. tested is set after any test, on which
	// the rest may depend.
	dir                   string
	lost, ownPath, tested bool
}

// position is how a statement is reached.
type position struct {
	source                   string
	depth                    int
	optional, chained        bool
	fallbackFrom, fallbackTo int
}

func parseAs(language syntax.LangVariant, command string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(command), "")
}

func (r *reader) read(command string, isBash bool, at position) {
	if len(command) > longest {
		return
	}
	file, posixErr := parseAs(syntax.LangPOSIX, command)
	var err error
	if posixErr != nil || isBash {
		file, err = parseAs(syntax.LangBash, command)
	}
	switch {
	case err != nil && (at.depth > 0 || mayRunAllTheSame(command)):
		r.Doubt = err
		return
	case err != nil:
		r.Err = err
		return
	case posixErr != nil && at.depth == 0 && !isBash:
		r.Doubt = posixErr
	}
	at.source = command
	r.noteInherited(file)
	r.statements(file.Stmts, at)
}

// mayRunAllTheSame reports whether a shell may get somewhere with a command that
// the parser rejects. A shell runs line by line, forgives an open here-document,
// and looks into arithmetic, backquotes and expansions only when it gets there.
func mayRunAllTheSame(command string) bool {
	firstLine, _, hasMore := strings.Cut(command, "\n")
	if _, err := parseAs(syntax.LangBash, firstLine); hasMore && err == nil {
		return true
	}
	_, err := parseAs(syntax.LangBash, command)
	isAboutExpansion := strings.Contains(command, "${") && (strings.Contains(err.Error(), "parameter") || strings.Contains(err.Error(), "feature"))
	return isAboutExpansion || strings.Contains(command, "<<") || strings.Contains(command, "((") || strings.Count(command, "`") > 1
}

func (r *reader) statements(list []*syntax.Stmt, at position) {
	for _, statement := range list {
		r.statement(statement, at)
		at.chained = false
	}
}

func (r *reader) statement(s *syntax.Stmt, at position) {
	at.optional = at.optional || s.Negated
	switch command := s.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		r.simpleCommand(command, s.Redirs, at)
	case *syntax.BinaryCmd:
		at.optional = at.optional || command.Op == syntax.OrStmt
		first := len(r.Calls)
		r.statement(command.X, at)
		if command.Op == syntax.OrStmt {
			at.fallbackFrom, at.fallbackTo = first, len(r.Calls)
		}
		at.chained = command.Op == syntax.AndStmt
		r.statement(command.Y, at)
	case *syntax.Block:
		r.statements(command.Stmts, at)
	case *syntax.Subshell:
		dir, lost := r.dir, r.lost
		r.statements(command.Stmts, at)
		r.dir, r.lost = dir, lost
	case *syntax.DeclClause:
		r.assign(command.Args, at)
	default:
		r.compound(command, at)
	}
}

// compound takes a condition, a loop or a function, none of whose calls is sure to run.
func (r *reader) compound(command syntax.Command, at position) {
	at.optional = true
	test := Call{Words: []Word{Literal("test")}}
	syntax.Walk(command, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			r.functions = append(r.functions, node.Name.Value)
		case *syntax.WordIter:
			delete(r.variables, node.Name.Value)
		case *syntax.Word:
			test.Words = append(test.Words, r.word(node, at.source))
			return false
		case *syntax.Stmt:
			r.statement(node, at)
			return false
		}
		return true
	})
	if _, isTest := command.(*syntax.TestClause); isTest {
		r.addCall(test, at)
	}
}

func (r *reader) simpleCommand(command *syntax.CallExpr, redirections []*syntax.Redirect, at position) {
	var call Call
	for _, word := range command.Args {
		call.Words = append(call.Words, r.word(word, at.source))
	}
	for _, redirection := range redirections {
		if redirection.Op == syntax.RdrOut || redirection.Op == syntax.AppOut {
			if target := r.word(redirection.Word, at.source).Text; !strings.HasPrefix(target, "/dev/") {
				call.Output = target
			}
		}
	}
	if len(call.Words) == 0 {
		r.assign(command.Assigns, at)
		return
	}
	for _, assignment := range command.Assigns {
		r.ownPath = r.ownPath || assignment.Name.Value == "PATH"
	}
	if slices.Contains(r.functions, call.Words[0].Text) {
		return
	}
	r.addCall(call, at)
}

func (r *reader) assign(assignments []*syntax.Assign, at position) {
	for _, a := range assignments {
		if a.Name == nil || a.Naked {
			continue
		}
		value := Word{}
		if a.Value != nil && !a.Append {
			value = r.word(a.Value, at.source)
		}
		r.set(a.Name.Value, value, at)
	}
}

func (r *reader) set(name string, value Word, at position) {
	r.ownPath = r.ownPath || name == "PATH"
	delete(r.variables, name)
	if value.Known && !at.optional && !r.tested {
		r.variables[name] = value.Text
	}
}

func (r *reader) addCall(call Call, at position) {
	call.Optional, call.Chained, call.Nested = at.optional || r.tested, at.chained, at.depth > 0
	call.Dir, call.Lost, call.OwnPath = r.dir, r.lost, r.ownPath
	call.FallbackFrom, call.FallbackTo = at.fallbackFrom, at.fallbackTo
	r.Calls = append(r.Calls, call)
	r.tested = r.tested || call.IsTest()

	args := call.Words[1:]
	switch call.Words[0].Text {
	case "cd", "pushd":
		r.dir, r.lost = "", true
		if len(args) == 1 && args[0].Known && path.IsAbs(args[0].Text) {
			r.dir, r.lost = args[0].Text, false
		}
	case "export", "readonly", "local", "unset", "read":
		for _, arg := range args {
			name, value, assigns := strings.Cut(arg.Text, "=")
			if assigns || call.Words[0].Text != "export" {
				r.set(name, Word{Text: value, Known: assigns && arg.Known && !strings.HasPrefix(value, "~")}, at)
			}
		}
	case ".", "source", "eval":
		r.ownPath = true
	}
	if p := Resolve(call.Words); p.ShellText.Text != "" && at.depth < deepest {
		at.depth++
		at.optional = at.optional || !p.ShellText.Known
		r.read(p.ShellText.Text, path.Base(p.Word.Text) != "sh", at)
	}
}

// IsTest reports whether the call only asks whether something is so.
func (c Call) IsTest() bool {
	return c.LooksUp() || text.IsOneOf("[ [[ test ls stat", c.Words[0].Text)
}

// LooksUp reports whether the call asks if its last word is a program.
func (c Call) LooksUp() bool {
	name := c.Words[0].Text
	return text.IsOneOf("which type hash", name) || (name == "command" && len(c.Words) > 1 && strings.EqualFold(c.Words[1].Text, "-v"))
}

// IsBuiltin reports whether a shell needs no program of that name.
func IsBuiltin(name string) bool {
	return text.IsOneOf(`: . [ [[ alias break cd command continue declare echo eval exec exit export false
		hash kill let local popd printf pushd pwd read readonly return set shift shopt source test time trap true type ulimit
		umask unset wait`, name)
}

// IsPlumbing reports whether a program only passes data on or looks at it, so
// that it says nothing of what a hook is for.
func IsPlumbing(name string) bool {
	return IsBuiltin(name) || text.IsOneOf(`awk basename cat cut date dirname egrep grep head jq ls mkdir
		sed sleep sort stat tail tee tr uniq wc which`, path.Base(name))
}

// DoesWork reports whether the call is more than plumbing, a test or a shell that is given text.
func (c Call) DoesWork() bool {
	p := Resolve(c.Words)
	return !c.IsTest() && p.ShellText.Text == "" && (p.Word.IsScript() || !IsPlumbing(p.Word.Text))
}

// Main is the call that the command is written for: the first that runs a script,
// or else the first that does work. A file that is only sourced comes last.
func (s Script) Main() (main Call, found bool) {
	best := 0
	for _, call := range s.Calls {
		if !call.DoesWork() {
			continue
		}
		rank := 2
		if p := Resolve(call.Words); IsBuiltin(p.Interpreter) {
			rank = 1
		} else if p.Word.IsScript() {
			rank = 3
		}
		if rank > best {
			main, best = call, rank
		}
	}
	return main, best > 0
}
