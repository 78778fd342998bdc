// Package toolinput says in one string what a tool of any agent was asked to do.
package toolinput

import (
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/activity"
	"interlock/model/text"
)

// keys are the names of the input that says most, in the order in which they are tried.
// None of them holds a prompt or a reply.
var keys = []string{
	"command", "cmd", "chars", "file_path", "notebook_path", "url", "query", "pattern", "path", "dir_path", "skill", "subagent_type", "agent_name",
}

// Describe gives a call's command, file or address. For a tool that has none of those
// it gives its question, or else the whole input.
func Describe(input gjson.Result) activity.Input {
	for _, key := range keys {
		value := input.Get(key)
		if value.IsArray() && value.Get("#").Int() == 3 && text.IsOneOf("-c -lc", value.Get("1").Str) {
			value = value.Get("2") // The rest only names the shell.
		}
		if command := value.String(); command != "" {
			return Command(command)
		}
	}
	if question := input.Get("questions.0.question"); question.Exists() {
		input = question
	}
	if input.String() == "{}" {
		return activity.Input{}
	}
	return activity.Input{Other: Command(input.String()).Command}
}

// Command is the input of a tool that takes a command as it is.
func Command(command string) activity.Input {
	return activity.Input{Command: strings.Clone(text.Command(command, activity.LongestCommand))}
}

// OfTool is Describe for a hook's input, in which the command of apply_patch is a whole patch.
func OfTool(tool string, input gjson.Result) activity.Input {
	if tool == "apply_patch" {
		return Patch(input.Get("command").Str)
	}
	return Describe(input)
}

// Patch names the files that a patch changes.
func Patch(patch string) activity.Input {
	var paths []string
	for line := range strings.Lines(patch) {
		if _, path, found := strings.Cut(line, " File: "); found && strings.HasPrefix(line, "*** ") {
			paths = append(paths, strings.TrimSpace(path))
		}
	}
	return Command(strings.Join(paths, " "))
}
