package verdict

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"
)

// NameLimit is the most characters kept of a hook's name.
const NameLimit = 64

// Command is what can be told of a hook from its command line.
type Command struct {
	// Name is for people. Short is the name that the wrapper records.
	Name, Short string
	Wrapped     bool
	// Fingerprint is of the wrapped command.
	Fingerprint string
}

// Describe reads a command line that has been split into words.
func Describe(words []string) (c Command) {
	for i := 1; i+1 < len(words) && !c.Wrapped; i++ {
		if strings.Contains(strings.ToLower(path.Base(words[i-1])), "interlock") && words[i] == "hook" && words[i+1] == "run" {
			c.Wrapped = true
			c.Short, words = cutOptions(words[i+2:])
		}
	}
	c.Fingerprint = Fingerprint(words)
	if c.Short != "" {
		c.Short = keep(c.Short, NameLimit)
		c.Name = c.Short
		return c
	}
	words = program(words)
	c.Short = ShortName(words)
	c.Name = c.Short
	for _, arg := range words[min(len(words), 1):min(len(words), 3)] {
		if arg == "" || arg[0] == '-' || strings.Trim(arg, wordCharacters) != "" {
			break
		}
		c.Name = keep(c.Name+" "+arg, NameLimit)
	}
	return c
}

// cutOptions takes the options of `hook run` off the command that it wraps.
func cutOptions(words []string) (name string, command []string) {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		option, value, joined := strings.Cut(words[0], "=")
		words = words[1:]
		if option == "--" {
			break
		}
		if !joined && len(words) > 0 {
			value, words = words[0], words[1:]
		}
		if option == "--name" {
			name = value
		}
	}
	return name, words
}

// ShortName is the file name of the program or script that words run. It holds
// no argument, since the shell may have filled one from the environment.
func ShortName(words []string) string {
	words = program(words)
	if len(words) == 0 {
		return "(unnamed)"
	}
	return keep(path.Base(words[0]), NameLimit)
}

// program skips assignments and interpreters.
func program(words []string) []string {
	launchers := []string{"sh", "bash", "dash", "zsh", "env", "exec", "node", "python", "python3", "ruby", "perl"}
	for len(words) > 1 && !strings.HasPrefix(words[1], "-") &&
		(startsWithKey(words[0]) || slices.Contains(launchers, path.Base(words[0]))) {
		words = words[1:]
	}
	return words
}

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

// expand fills in the folders that commands are commonly written with.
func expand(words []string, home, project, plugin string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if strings.HasPrefix(word, "~/") {
			word = home + word[1:]
		}
		for _, v := range [][2]string{{"HOME", home}, {"CLAUDE_PROJECT_DIR", project}, {"CLAUDE_PLUGIN_ROOT", plugin}} {
			if strings.Contains(word, v[0]) {
				word = strings.ReplaceAll(strings.ReplaceAll(word, "${"+v[0]+"}", v[1]), "$"+v[0], v[1])
			}
		}
		words[i] = word
	}
	return words
}
