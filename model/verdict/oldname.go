package verdict

// This file is frozen at how the first release named a hook. Entries of hooks.owe,
// acks and the wrapper's records that use those names still find their hook.

import (
	"path"
	"slices"
	"strings"
)

// oldNames are the long and the short name that the first release gave a hook.
type oldNames struct{ long, short string }

func oldNamesOf(words []string) oldNames {
	for i := 1; i+1 < len(words); i++ {
		if strings.Contains(strings.ToLower(path.Base(words[i-1])), "interlock") && words[i] == "hook" && words[i+1] == "run" {
			var name string
			name, words = cutOptions(words[i+2:])
			if name != "" {
				return oldNames{keep(name, NameLimit), keep(name, NameLimit)}
			}
			break
		}
	}
	launchers := []string{"sh", "bash", "dash", "zsh", "env", "exec", "node", "python", "python3", "ruby", "perl"}
	for len(words) > 1 && !strings.HasPrefix(words[1], "-") &&
		(startsWithKey(words[0]) || slices.Contains(launchers, path.Base(words[0]))) {
		words = words[1:]
	}
	if len(words) == 0 {
		return oldNames{unnamed, unnamed}
	}
	short := keep(path.Base(words[0]), NameLimit)
	return oldNames{withSubcommands(short, words[1:]), short}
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
