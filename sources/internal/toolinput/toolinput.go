// Package toolinput says in one string what a tool of any agent was asked to do.
package toolinput

import (
	"strings"

	"github.com/tidwall/gjson"
)

// limit is how many bytes are kept, which is more than the console shows.
const limit = 8 << 10

// keys are the names of the input that says most, in the order in which they are tried.
var keys = []string{"command", "cmd", "file_path", "notebook_path", "url", "query", "pattern", "path", "questions.0.question"}

// Describe gives a call's command, file or address. For a tool that has none of those
// it gives the whole input.
func Describe(input gjson.Result) string {
	described := input.String()
	for _, key := range keys {
		if value := input.Get(key).String(); value != "" {
			described = value
			break
		}
	}
	if described == "{}" {
		return ""
	}
	return strings.Clone(described[:min(len(described), limit)])
}
