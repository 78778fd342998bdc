package verdict

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path"
	"slices"
	"strings"

	"interlock/model/internal/shell"
	"interlock/model/text"
)

// NameLimit is the most characters kept of a hook's name.
const NameLimit = 64

// unnamed is the name of a hook whose records do not tell which it is.
const unnamed = "(unnamed)"

// Command is what can be told of a hook from its command line.
type Command struct {
	// Name is for people. Short is the name that the wrapper records.
	Name, Short string
	Wrapped     bool
	// Fingerprint is of the wrapped command.
	Fingerprint string
}

// Describe reads a command line that has been split into words.
func Describe(words []string) Command {
	for len(words) > 1 && startsWithKey(words[0]) {
		words = words[1:]
	}
	return describeProgram(shell.Resolve(shell.Literals(words)), words)
}

func describeProgram(p shell.Program, words []string) (c Command) {
	c.Short = unnamed
	if p.Word.Text != "" {
		c.Short = keep(path.Base(p.Word.Text), NameLimit)
	}
	c.Name = withSubcommands(c.Short, shell.Texts(p.Args))
	if w := p.Wrapper; w != nil {
		c.Wrapped, words = true, shell.Texts(w.Command)
		if w.Name != "" {
			c.Name, c.Short = keep(w.Name, NameLimit), keep(w.Name, NameLimit)
		}
	}
	c.Fingerprint = Fingerprint(words)
	return c
}

// withSubcommands adds up to two plain words, which tell the uses of one script apart.
func withSubcommands(name string, args []string) string {
	for _, arg := range args[:min(len(args), 2)] {
		if arg == "" || arg[0] == '-' || strings.Trim(arg, wordCharacters) != "" {
			break
		}
		name = keep(name+" "+arg, NameLimit)
	}
	return name
}

// describe names a hook after its script. Without one it goes by the first program
// that does more than pass data on, then by its status message, then by its text.
func (d Declared) describe(home, project string) (c Command) {
	if len(d.Words) == 0 {
		_, name, isURL := strings.Cut(text.WithoutSecrets(d.Command), "://")
		if !isURL || d.Label != Label(d.Command) {
			name = d.Label
		}
		name = keep(cmp.Or(name, unnamed), NameLimit)
		return Command{Name: name, Short: name}
	}
	script := d.Parse(home, project)
	if len(script.Calls) == 0 {
		return Describe(expand(d.Words, home, project, d.PluginRoot))
	}
	var name string
	for _, call := range script.Calls {
		p := shell.Resolve(call.Words)
		if p.Wrapper != nil && !c.Wrapped {
			c = describeProgram(p, nil)
			name = keep(p.Wrapper.Name, NameLimit)
		}
	}
	if call, found := script.Main(); found {
		main := describeProgram(shell.Resolve(call.Words), shell.Texts(call.Words))
		c, name = cmp.Or(c, main), cmp.Or(name, main.Name)
	}
	c.Name = cmp.Or(name, d.nameWithoutProgram(script))
	c.Short = cmp.Or(c.Short, c.Name)
	return c
}

func (d Declared) nameWithoutProgram(script shell.Script) string {
	if d.Label != Label(d.Command) {
		return keep(d.Label, NameLimit)
	}
	for _, call := range script.Calls {
		if call.Output != "" {
			return keep(path.Base(call.Words[0].Text)+" > "+path.Base(call.Output), NameLimit)
		}
	}
	command := d.Command
	if w := shell.Resolve(script.Calls[0].Words).Wrapper; w != nil && !w.NoCommand {
		command = strings.Join(shell.Texts(w.Command), " ")
	}
	return keep(text.WithoutSecrets(command), NameLimit/2)
}

// Parse reads the hook's command, with the folders that it is commonly written with filled in.
func (d Declared) Parse(home, project string) shell.Script {
	folders := shell.Variables{d.nameOfPlugin(): d.PluginRoot}
	for _, name := range d.NamesOfProject() {
		folders[name] = project
	}
	known := shell.Variables{"HOME": home, shell.RepositoryCommand: d.Repository}
	maps.Copy(known, folders)
	if d.Bash {
		return shell.ParseBash(cmp.Or(d.Pasted, d.Command), known)
	}
	if !d.Direct {
		return shell.Parse(d.Command, known)
	}
	words := shell.Literals(d.Words)
	for i := range words {
		for _, name := range slices.Sorted(maps.Keys(folders)) {
			if folder := folders[name]; folder != "" {
				words[i].Text = strings.ReplaceAll(words[i].Text, "${"+name+"}", folder)
			}
		}
		words[i].Known = !strings.Contains(words[i].Text, "${")
	}
	return shell.Direct(words, known)
}

// ShortName is the file name of the program or script that words run. It holds
// no argument, since the shell may have filled one from the environment.
func ShortName(words []string) string { return Describe(words).Short }

// Fingerprint tells command lines apart without holding them.
func Fingerprint(words []string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(sum[:4])
}

// Split cuts a shell command into words, as far as naming it needs: it knows
// quotes and backslashes, and evaluates nothing.
func Split(command string) (words []string) {
	var word []rune
	var quote rune
	open, escaped := false, false
	for _, r := range command + " " {
		switch {
		case escaped:
			word, escaped = append(word, r), false
		case r == '\\' && quote != '\'':
			open, escaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			open, quote = true, r
		case quote != 0 || !strings.ContainsRune(" \t\r\n;", r):
			word, open = append(word, r), true
		case open:
			words, word, open = append(words, string(word)), nil, false
		}
	}
	if open {
		words = append(words, strings.TrimSpace(string(word)))
	}
	return words
}
