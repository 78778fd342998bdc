package claude

import (
	"time"

	"interlock/model/guard"
	"interlock/model/verdict"
	"interlock/sources/claude/internal/settings"
	"interlock/sources/internal/guardentry"
)

var guardFormat = guardentry.Format{
	Agent: "claude", Variable: "g", DefaultTimeout: 600 * time.Second,
	Entries: []guardentry.Entry{
		// A halted call waits for as long as this time-out allows, which is a week.
		{Event: verdict.PreToolUse, Hook: guard.AtTool, Options: `"timeout": 604800, "onFailure": "block"`},
		{Event: verdict.UserPromptSubmit, Hook: guard.AtPrompt, Options: `"timeout": 10`},
	},
	Read: func(text string) []verdict.Declared {
		parsed, _ := settings.Parse("", []byte(text), time.Time{}, settings.Own) // Other faults are not ours to judge here.
		return parsed.Hooks
	},
}

// WithGuard gives the content of a settings file with the guard's two hooks in it.
func (*Agent) WithGuard(content []byte, binary string) ([]byte, error) {
	return guardFormat.Add(content, binary)
}

// WithoutGuard undoes WithGuard. It gives nil for a file that WithGuard has made.
func (*Agent) WithoutGuard(content []byte) ([]byte, error) { return guardFormat.Remove(content) }
