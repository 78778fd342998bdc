package verdict

// This file holds the shims for what is released, and is the only one here that names an
// agent. Earlier releases took a zero value to mean Claude Code, so callers and stored
// records that say nothing get the rules below. They are frozen: the current ones are in
// sources/claude.

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// These are the released names of types. The first two are not aliases, because other
// packages' APIs mention them, and apidiff takes a renaming there for a break.
type (
	// Habits is HookRules.
	Habits HookRules
	// Manners is EventRules.
	Manners EventRules
	// Standing is HookResult.
	Standing = HookResult
)

const releasedProject, releasedPlugin = "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"

// withReleasedRules completes the Habits of an Evidence that has no Rules.
func withReleasedRules(h Habits) HookRules {
	h.RecordedBy, h.NoStderrEvents = "Claude Code", UserPromptSubmit
	h.UnrecordedEvents = "SessionEnd Notification PermissionRequest StopFailure ConfigChange CwdChanged"
	return HookRules(h).forStoredRuns()
}

// forStoredRuns completes the rules for the wrapper's records, since earlier releases stored
// them without an Effect under any agent.
func (h HookRules) forStoredRuns() HookRules {
	h.CancelSignal = cmp.Or(h.CancelSignal, "SIGTERM")
	if !h.Exit2Blocks {
		h.Exit2Blocks = true
		h.UnblockableEvents = "SessionStart SessionEnd Setup Notification SubagentStart StopFailure PermissionRequest PermissionDenied " +
			"PostCompact CwdChanged FileChanged DirectoryAdded WorktreeRemove InstructionsLoaded MessageDisplay"
	}
	return h
}

// Result is the one result of a run, by Claude Code's rules unless its Effect is known.
// owes says whether it had to give a verdict.
func (r Run) Result(owes bool) (Word, string) { return HookRules{}.forStoredRuns().result(r, owes) }

// NamesOfProject are the variables that hold the project's folder when the hook runs.
func (d Declared) NamesOfProject() []string {
	if d.ProjectVariables == nil {
		return []string{releasedProject}
	}
	return d.ProjectVariables
}

func (d Declared) nameOfPlugin() string { return cmp.Or(d.PluginVariable, releasedPlugin) }

// NewMatcher reads a matcher as Claude Code does.
func NewMatcher(event, text string) Matcher {
	m := Matcher{Text: text}
	switch {
	case IgnoresMatcher(event):
		m.Text = ""
	case strings.Trim(text, wordCharacters+",| ") == "":
		m.exact = []string{}
		for name := range strings.SplitSeq(strings.ReplaceAll(text, ",", "|"), "|") {
			if name := strings.TrimSpace(name); name != "" {
				m.exact = append(m.exact, name)
			}
		}
	case !strings.Contains(text, "(?i") && !strings.Contains(text, "[:"): // these mean something else to JavaScript
		m.pattern, _ = regexp.Compile(text)
	}
	return m
}

// IgnoresMatcher reports whether an event has nothing to match.
func IgnoresMatcher(event string) bool {
	return event == UserPromptSubmit || event == Stop || event == "PostToolBatch"
}

// formerName is an earlier name of a tool, which every Matcher also takes for it, or "".
func formerName(tool string) string {
	if tool == "Agent" {
		return "Task"
	}
	return ""
}

// expand fills in the folders that the first release knew.
func expand(words []string, home, project, plugin string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		if strings.HasPrefix(word, "~/") {
			word = home + word[1:]
		}
		for _, v := range [][2]string{{"HOME", home}, {releasedProject, project}, {releasedPlugin, plugin}} {
			if strings.Contains(word, v[0]) {
				word = strings.ReplaceAll(strings.ReplaceAll(word, "${"+v[0]+"}", v[1]), "$"+v[0], v[1])
			}
		}
		words[i] = word
	}
	return words
}

// oldNames are the long and the short name that the first release gave a hook. Entries of
// hooks.owe, acks and the wrapper's records that use those names still find their hook.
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
