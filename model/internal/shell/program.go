package shell

import (
	"path"
	"strings"

	"interlock/model/text"
)

// Program is what a call comes to, behind whatever only launches it.
type Program struct {
	// Word is the script, or else the program. Args are the words after it.
	Word Word
	Args []Word
	// Launchers are the programs before it, such as env, uv or python3.
	Launchers []Word
	// Interpreter is the name of the launcher that reads the script, if one does. The
	// script then need not be executable.
	Interpreter string
	// NoFile is set when Word is, or may be, a package, a module or the value of a flag.
	NoFile bool
	// Moved is set when a launcher is told to change directory.
	Moved bool
	// ShellText is the text after `sh -c`.
	ShellText Word
	// Wrapper is set when `interlock hook run` is among the launchers.
	Wrapper *Wrapper
}

// launchKind is what a launcher does with the word after its flags.
type launchKind int

const (
	executes   launchKind = iota + 1 // It starts that program.
	interprets                       // It reads that script.
	provides                         // It reads that script, or starts a package of that name.
)

// launcher describes one. Each list is of words with spaces between them.
type launcher struct {
	kind launchKind
	// verbs are its subcommands that launch. With needsVerb, it is no launcher without one.
	verbs     string
	needsVerb bool
	// valued are its flags that take the next word, and inline those that take the program's text.
	valued, inline string
}

// IsShell reports whether a program of that name is a POSIX shell.
func IsShell(name string) bool { return text.IsOneOf("sh bash dash zsh ksh . source", name) }

func launcherNamed(name string) launcher {
	const uvFlags = "--with --from --with-requirements -p --python --project --directory --env-file --group --extra --package"
	switch {
	case text.IsOneOf("env exec command nohup nice setsid stdbuf time timeout xargs", name):
		return launcher{kind: executes, valued: "-u -C -n -s -k -I -P -L -d -a", inline: "-S -v -V"}
	case IsShell(name):
		return launcher{kind: interprets, valued: "-o -eo -euo --rcfile", inline: "-s"}
	case strings.TrimRight(name, "0123456789.") == "python":
		return launcher{kind: interprets, valued: "-W -X", inline: "-c"}
	case text.IsOneOf("node tsx ts-node ruby perl php lua pwsh", name):
		return launcher{kind: interprets, valued: "-r -I --require --import --loader", inline: "-e -E -p -ne -pe --eval --print -c -Command"}
	case text.IsOneOf("uv poetry pipenv pdm", name):
		return launcher{kind: provides, verbs: "run", needsVerb: true, valued: uvFlags}
	case text.IsOneOf("pnpm yarn", name):
		return launcher{kind: provides, verbs: "exec dlx", needsVerb: true}
	case text.IsOneOf("uvx npx bunx", name):
		return launcher{kind: provides, valued: uvFlags, inline: "-c"}
	case text.IsOneOf("bun deno", name):
		return launcher{kind: provides, verbs: "run x", valued: "--cwd --config", inline: "-e eval"}
	}
	return launcher{}
}

// Resolve looks behind the launchers of a call.
func Resolve(words []Word) (p Program) {
	for len(words) > 0 {
		if wrapper := readWrapper(words); wrapper != nil {
			p.Wrapper, p.Launchers = wrapper, append(p.Launchers, words[0])
			words, p.Word = wrapper.Command, Word{}
			continue
		}
		p.Word, p.Args = words[0], words[1:]
		if p.Interpreter != "" {
			break
		}
		words = p.passLauncher()
	}
	return p
}

// passLauncher gives the words that p.Word launches, or nil if it launches none.
func (p *Program) passLauncher() (launched []Word) {
	name := path.Base(p.Word.Text)
	l := launcherNamed(name)
	if l.kind == 0 {
		return nil
	}
	var flagged, module, moved, sawVerb bool
	for i := 0; i < len(p.Args) && launched == nil; i++ {
		switch arg := p.Args[i].Text; {
		case IsShell(name) && strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c") && i+1 < len(p.Args):
			p.ShellText = p.Args[i+1]
			return nil
		case text.IsOneOf(l.inline, arg), arg == "-":
			return nil
		case strings.HasPrefix(arg, "-"):
			flag, _, _ := strings.Cut(arg, "=")
			flagged, module, moved = true, module || arg == "-m", moved || text.IsOneOf("-C --chdir --cwd --directory", flag)
			if text.IsOneOf(l.valued, arg) {
				i++
			}
		case !sawVerb && text.IsOneOf(l.verbs, arg):
			sawVerb = true
		case l.kind == executes && (strings.Contains(arg, "=") || (name == "timeout" && strings.Trim(arg, "0123456789.smh") == "" && arg != "sh")):
			// It is a variable for env, or the time for timeout.
		default:
			launched = p.Args[i:]
		}
	}
	if launched == nil || (l.needsVerb && !sawVerb) {
		return nil
	}
	isScript := launched[0].IsScript() && !strings.Contains(launched[0].Text, ":")
	p.Launchers, p.Moved = append(p.Launchers, p.Word), p.Moved || moved
	// Without its ending, node still finds a script, and an unknown flag may own the word.
	p.NoFile = module || (!isScript && (flagged || l.kind == provides || (l.kind == interprets && !IsShell(name)))) ||
		(l.kind == provides && !strings.Contains(launched[0].Text, "/") && !sawVerb)
	if l.kind == interprets || (l.kind == provides && isScript) {
		p.Interpreter = name
	}
	return launched
}

// Wrapper is a use of `interlock hook run`.
type Wrapper struct {
	// Name is the value of --name, and Command what it runs.
	Name    string
	Command []Word
	// Mistake is the word that makes it exit 2 before it runs anything. NoCommand is set
	// when it lacks what to run.
	Mistake   Word
	NoCommand bool
}

func readWrapper(words []Word) *Wrapper {
	program := strings.ToLower(path.Base(words[0].Text))
	words = words[1:]
	if len(words) > 0 && words[0].Text == "--read-only" {
		words = words[1:]
	}
	if len(words) < 2 || !strings.Contains(program, "interlock") {
		return nil
	}
	w := &Wrapper{}
	switch noun, verb := words[0], words[1]; {
	case noun.Text == "hook" && verb.Text == "run":
	case program == "interlock" && noun.Text == "hooks":
		w.Mistake = noun
	case program == "interlock" && noun.Text == "hook" && verb.Known && !text.IsOneOf("list check shell --help -h", verb.Text):
		w.Mistake = verb
	default:
		return nil
	}
	w.Command = w.cutFlags(words[2:])
	w.NoCommand = len(w.Command) == 0
	return w
}

func (w *Wrapper) cutFlags(words []Word) (command []Word) {
	for len(words) > 0 && strings.HasPrefix(words[0].Text, "-") {
		value := words[0]
		flag, joinedValue, joined := strings.Cut(value.Text, "=")
		word := words[0]
		words = words[1:]
		if flag == "--" {
			break
		}
		if flag == "--read-only" {
			continue
		}
		value.Text = joinedValue
		if !joined && len(words) > 0 && (words[0].Text != "--" || text.IsOneOf("--name --stream", flag)) {
			value, words = words[0], words[1:]
		}
		switch {
		case flag == "--name":
			w.Name = value.Text
		case w.Mistake.Text != "":
		case flag != "--stream" && word.Known:
			w.Mistake = word
		case flag == "--stream" && value.Known && !text.IsOneOf("stdout stderr", value.Text):
			w.Mistake = value
		}
	}
	return words
}
