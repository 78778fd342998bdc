package claude

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/claude/internal/settings"
	"interlock/sources/claude/transcript"
	"interlock/sources/internal/jsonedit"
)

const (
	// A halted call waits for as long as the tool hook's time-out allows.
	toolTimeout, promptTimeout = 7 * 24 * time.Hour, 10 * time.Second
	// defaultTimeout is Claude Code's, for a hook that sets none.
	defaultTimeout = 600 * time.Second

	byteOrderMark = "\xef\xbb\xbf"
	// guardLead begins both commands, and is followed by the binary's path.
	guardLead, guardRun = "g=", `; [ -x "$g" ] || exit 0; "$g"` + transcript.GuardMark
)

// guardEvents are the events that the guard hooks into.
var guardEvents = []string{verdict.PreToolUse, verdict.UserPromptSubmit}

// guardCommand is the shell command of one of the guard's hooks. A binary that is
// gone lets the agent work. So does one that runs but has no `guard` command. Any
// other failure blocks a tool, and none blocks a prompt.
func guardCommand(event, binary string) string {
	run := guardLead + text.ShellWord(binary) + guardRun
	if event == verdict.UserPromptSubmit {
		return run + "prompt; exit 0"
	}
	return run + `tool || { "$g" version && ! "$g" guard --help; } >/dev/null 2>&1 || ` +
		`{ echo "The guard of interlock has crashed, so no tool can run. Tell the operator to run: interlock doctor" >&2; exit 2; }`
}

// binaryOf is the program that one of the guard's commands names, or "".
func binaryOf(command string) string {
	word, _, found := strings.Cut(strings.TrimPrefix(command, guardLead), guardRun)
	if words := verdict.Split(word); found && len(words) == 1 {
		return words[0]
	}
	return ""
}

// guardGroup is the entry in an event's list, as JSON.
func guardGroup(event, binary string) string {
	var command bytes.Buffer
	encoder := json.NewEncoder(&command)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(guardCommand(event, binary)) // A string cannot fail.
	options := fmt.Sprintf(`"timeout": %.0f, "onFailure": "block"`, toolTimeout.Seconds())
	if event == verdict.UserPromptSubmit {
		options = fmt.Sprintf(`"timeout": %.0f`, promptTimeout.Seconds())
	}
	return fmt.Sprintf(`{"hooks": [{"type": "command", "command": %s, %s}]}`, &command, options)
}

// entryFault says why the guard's hooks in one file cannot do their job, or returns "".
func entryFault(hooks []verdict.Declared) string {
	for _, event := range guardEvents {
		works := slices.ContainsFunc(hooks, func(d verdict.Declared) bool {
			return d.Event == event && d.Matcher.Matches("") && !d.Async && !d.Conditional && !isRefused(d) &&
				d.Command == guardCommand(event, binaryOf(hooks[0].Command))
		})
		if !works {
			return fmt.Sprintf("its %s hook in %s is missing, or has been changed", event, hooks[0].File)
		}
	}
	return ""
}

// isRefused reports whether the agent passes over a hook for a fault of the hook's own.
func isRefused(d verdict.Declared) bool {
	return slices.ContainsFunc(d.Findings, func(f verdict.Finding) bool {
		return f.Severity == verdict.LevelDead && f.Code != verdict.CodeFileIgnored
	})
}

// parseSettings splits off a byte-order mark, and refuses what is no JSON object.
// A file that holds only white space passes.
func parseSettings(content []byte) (mark, body string, hooks []verdict.Declared, err error) {
	body = strings.TrimPrefix(string(content), byteOrderMark)
	mark = string(content[:len(content)-len(body)])
	if strings.TrimSpace(body) == "" {
		return mark, body, nil, nil
	}
	err = explain(json.Unmarshal([]byte(body), &json.RawMessage{}), []byte(body))
	if err == nil && !jsonedit.Root(body).IsObject() {
		err = errors.New("it must hold a JSON object")
	}
	if err != nil {
		return "", "", nil, fmt.Errorf("it does not parse: %w", err)
	}
	parsed, _ := settings.Parse("", []byte(body), time.Time{}, settings.Own) // Other faults are not ours to judge here.
	return mark, body, withGuardApart(parsed).guard, nil
}

// WithGuard gives the content of a settings file with the guard's two hooks in it.
func (a *Agent) WithGuard(content []byte, binary string) ([]byte, error) {
	_, _, hooks, err := parseSettings(content)
	if err != nil || (len(hooks) == len(guardEvents) && entryFault(hooks) == "" && binaryOf(hooks[0].Command) == binary) {
		return content, err
	}
	content, _ = a.WithoutGuard(content)
	mark, body, _, _ := parseSettings(content)
	if strings.TrimSpace(body) == "" {
		// A blank file gets a line break before the new object, by which WithoutGuard
		// tells it from a file that was not there.
		root := jsonedit.Format(fmt.Sprintf(`{"hooks": {%q: [%s]}}`, guardEvents[0], guardGroup(guardEvents[0], binary)))
		if content == nil {
			body = root + "\n"
		} else {
			body = "\n" + root + body
		}
	}
	for _, event := range guardEvents {
		if body, err = addGroup(body, event, guardGroup(event, binary)); err != nil {
			return nil, err
		}
	}
	return []byte(mark + body), nil
}

func addGroup(body, event, group string) (string, error) {
	root := jsonedit.Root(body)
	hooks := root.Member("hooks")
	list := hooks.Member(event)
	switch {
	case !hooks.Exists():
		return jsonedit.Append(body, root, "hooks", fmt.Sprintf(`{%q: [%s]}`, event, group)), nil
	case !hooks.IsObject():
		return "", errors.New(`its "hooks" must be a JSON object`)
	case !list.Exists():
		return jsonedit.Append(body, hooks, event, "["+group+"]"), nil
	case !list.IsArray():
		return "", fmt.Errorf("its %q must be a JSON array", event)
	case strings.Contains(list.Raw, transcript.GuardMark):
		return body, nil
	}
	return jsonedit.Append(body, list, "", group), nil
}

// WithoutGuard undoes WithGuard. It gives nil for a file that WithGuard has made.
func (*Agent) WithoutGuard(content []byte) ([]byte, error) {
	mark, body, hooks, err := parseSettings(content)
	if err != nil || len(hooks) == 0 {
		return content, err
	}
	var gone bool
	for path := lastGuardHook(body); path != nil; path = lastGuardHook(body) {
		body, gone = jsonedit.Remove(body, path)
	}
	if blank, wasBlank := strings.CutPrefix(body, "\n{}"); gone && wasBlank {
		return append([]byte{}, mark+blank...), nil
	}
	if gone && mark+body == "{}\n" {
		return nil, nil
	}
	return []byte(mark + body), nil
}

// lastGuardHook is the path to one of the guard's hooks, or to the whole group if
// that holds no other. It is nil if there is none.
func lastGuardHook(body string) (path []jsonedit.Node) {
	root := jsonedit.Root(body)
	hooks := root.Member("hooks")
	for _, list := range hooks.Items() {
		for _, group := range list.Items() {
			handlers := group.Member("hooks")
			for _, handler := range handlers.Items() {
				if !strings.Contains(handler.Get("command").Str, transcript.GuardMark) {
					continue
				}
				path = []jsonedit.Node{root, hooks, list, group}
				if len(handlers.Items()) > 1 {
					path = append(path, handlers, handler)
				}
			}
		}
	}
	return path
}
