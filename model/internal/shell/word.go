package shell

import (
	"path"
	"slices"
	"strings"

	"interlock/model/text"

	"mvdan.cc/sh/v3/syntax"
)

// Word is one word of a call.
type Word struct {
	// Text has its quotes removed, and the variables that are known filled in.
	Text string
	// Known is set when Text is exactly what the program gets.
	Known bool
	// Splits is set when the shell cuts it in two, at a space in a variable that is not quoted.
	Splits bool
	// Source is the word as it is written.
	Source string
}

// Literal is a word that no shell reads.
func Literal(text string) Word { return Word{Text: text, Known: true, Source: text} }

// Literals makes a Literal of each text.
func Literals(texts []string) []Word {
	words := make([]Word, len(texts))
	for i, text := range texts {
		words[i] = Literal(text)
	}
	return words
}

// Texts gives the Text of each word.
func Texts(words []Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = word.Text
	}
	return texts
}

// IsScript reports whether the word ends like the name of a script.
func (w Word) IsScript() bool {
	return text.IsOneOf(".sh .bash .zsh .py .js .mjs .cjs .ts .mts .rb .pl .php .lua .ps1", path.Ext(w.Text))
}

func sourceOf(node syntax.Node, source string) string {
	end := min(int(node.End().Offset()), len(source))
	return source[min(int(node.Pos().Offset()), end):end]
}

func (r *reader) word(node *syntax.Word, source string) Word {
	w := Word{Known: true, Source: sourceOf(node, source)}
	r.addParts(&w, node.Parts, source, false)
	if strings.HasPrefix(w.Source, "~") {
		home := r.variables["HOME"]
		if home != "" && (w.Source == "~" || strings.HasPrefix(w.Source, "~/")) {
			w.Text = home + w.Text[1:]
		} else {
			w.Known = false
		}
	}
	return w
}

func (r *reader) addParts(w *Word, parts []syntax.WordPart, source string, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w.Text += unescape(part.Value, quoted)
			isPattern := !quoted && strings.ContainsAny(part.Value, "*?[{") && strings.Trim(part.Value, "[") != ""
			w.Known = w.Known && !isPattern
		case *syntax.SglQuoted:
			w.Text += part.Value
			w.Known = w.Known && !part.Dollar
		case *syntax.DblQuoted:
			r.addParts(w, part.Parts, source, true)
		default:
			value, known := r.expand(part, source)
			w.Text += value
			w.Known = w.Known && known
			w.Splits = w.Splits || (known && !quoted && strings.ContainsAny(value, " \t\n"))
		}
	}
}

// RepositoryCommand is the name, among the Variables, of what that command prints.
const RepositoryCommand = "git rev-parse --show-toplevel"

// asksForRepository also takes the command with a redirection of its errors, or with a fallback.
func asksForRepository(substitution *syntax.CmdSubst) bool {
	if len(substitution.Stmts) != 1 {
		return false
	}
	command := substitution.Stmts[0].Cmd
	if either, isBinary := command.(*syntax.BinaryCmd); isBinary && either.Op == syntax.OrStmt {
		command = either.X.Cmd
	}
	call, isCall := command.(*syntax.CallExpr)
	return isCall && len(call.Assigns) == 0 && slices.EqualFunc(call.Args, strings.Fields(RepositoryCommand), func(arg *syntax.Word, want string) bool { return arg.Lit() == want })
}

// expand gives the value of $NAME, ${NAME}, ${NAME:-default} or RepositoryCommand. Anything else stays as it is written.
func (r *reader) expand(part syntax.WordPart, source string) (value string, known bool) {
	written := sourceOf(part, source)
	if c, ok := part.(*syntax.CmdSubst); ok && r.variables[RepositoryCommand] != "" && r.dir == "" && !r.lost && asksForRepository(c) {
		return r.variables[RepositoryCommand], true
	}
	if p, ok := part.(*syntax.ParamExp); ok && p.Param != nil {
		name := p.Param.Value
		value = r.variables[name]
		if value != "" && (written == "$"+name || written == "${"+name+"}" || strings.HasPrefix(written, "${"+name+":-")) {
			return value, true
		}
	}
	return written, false
}

// unescape removes backslashes. Within double quotes they escape only a few characters.
func unescape(text string, quoted bool) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// noteInherited adds the variables that the text reads without a default, and that it does not set.
func (r *reader) noteInherited(file *syntax.File) {
	var read []string
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			hasDefault := node.Exp != nil && node.Exp.Word != nil && strings.ContainsAny(node.Exp.Op.String(), "-=")
			if node.Param != nil && !hasDefault {
				read = append(read, node.Param.Value)
			}
		case *syntax.Assign:
			if node.Name != nil {
				r.assigned = append(r.assigned, node.Name.Value)
			}
		case *syntax.WordIter:
			r.assigned = append(r.assigned, node.Name.Value)
		case *syntax.CallExpr:
			for _, arg := range node.Args { // Such as those of read, export and env.
				if len(arg.Parts) > 0 {
					if start, isLiteral := arg.Parts[0].(*syntax.Lit); isLiteral {
						name, _, _ := strings.Cut(start.Value, "=")
						r.assigned = append(r.assigned, name)
					}
				}
			}
		}
		return true
	})
	r.Inherited = slices.DeleteFunc(append(r.Inherited, read...), func(name string) bool { return slices.Contains(r.assigned, name) })
}
