package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"interlock/model/verdict"
	"interlock/sources/claude/transcript"
	"interlock/sources/internal/file"
)

type settings struct {
	Hooks map[string][]struct {
		Matcher string    `json:"matcher"`
		Hooks   []handler `json:"hooks"`
	} `json:"hooks"`
	DisableAll  *bool `json:"disableAllHooks"`
	ManagedOnly bool  `json:"allowManagedHooksOnly"`
	// A plugin is enabled by true, or by a list of versions.
	Plugins map[string]json.RawMessage `json:"enabledPlugins"`
	Inbound json.RawMessage            `json:"crossSessionInbound"`
}

// settingsFile is all that is kept of one settings file. The guard's own hooks
// are kept apart from the user's.
type settingsFile struct {
	verdict.Settings
	guard []verdict.Declared
	// inbound is the value of crossSessionInbound, if that is a string.
	inbound string
	// mentionsGuard is set when a file that does not parse seems to declare the guard.
	mentionsGuard bool
}

// longestTimeout, in seconds, keeps a time-out within what a Duration can hold.
const longestTimeout = 365 * 86400

type handler struct {
	Type          string   `json:"type"`
	Command       string   `json:"command"`
	Args          []string `json:"args"`
	URL           string   `json:"url"`
	Prompt        string   `json:"prompt"`
	StatusMessage string   `json:"statusMessage"`
	If            string   `json:"if"`
	Once          bool     `json:"once"`
	Async         bool     `json:"async"`
	AsyncRewake   bool     `json:"asyncRewake"`
	Timeout       float64  `json:"timeout"`
}

// ReadSettings reads what a settings file or a plugin's hooks.json says about
// hooks, and keeps nothing else of it. A file that is not there declares none.
// Beside an error come the hooks that could be understood.
func ReadSettings(path string) (verdict.Settings, error) {
	f, err := readSettingsFile(path)
	return f.Settings, err
}

func readSettingsFile(path string) (settingsFile, error) {
	in, modified, err := decode[settings](path)
	f, err := in.understand(path, modified, err)
	if err != nil {
		content, _, _ := file.Read(path)
		f.mentionsGuard = bytes.Contains(content, []byte(transcript.GuardMark))
	}
	return f, err
}

// understand adds its own faults to err, which is from decoding.
func (in settings) understand(path string, modified time.Time, err error) (s settingsFile, _ error) {
	s.Settings = verdict.Settings{File: path, Modified: modified, DisableAll: in.DisableAll, ManagedOnly: in.ManagedOnly, Plugins: map[string]bool{}}
	_ = json.Unmarshal(in.Inbound, &s.inbound) // Any other value is ignored.
	for name, value := range in.Plugins {
		s.Plugins[name] = string(value) == "true" || value[0] == '['
	}
	for _, event := range slices.Sorted(maps.Keys(in.Hooks)) {
		for _, group := range in.Hooks[event] {
			if group.Hooks == nil {
				err = cmp.Or(err, fmt.Errorf(`%s: an entry under %s has no "hooks" list`, path, event))
			}
			matcher := verdict.NewMatcher(event, group.Matcher)
			for _, h := range group.Hooks {
				d := h.declared()
				if d.Command == "" {
					err = cmp.Or(err, fmt.Errorf("%s: a hook under %s has no command, or an unknown type (%q)", path, event, h.Type))
					continue
				}
				d.Event, d.Matcher, d.File, d.Since = event, matcher, path, modified
				if strings.Contains(d.Command, transcript.GuardMark) {
					s.guard = append(s.guard, d)
				} else {
					s.Hooks = append(s.Hooks, d)
				}
			}
		}
	}
	return s, err
}

func (h handler) declared() verdict.Declared {
	d := verdict.Declared{
		Async: h.Async || h.AsyncRewake, Conditional: h.If != "" || h.Once,
		Timeout: time.Duration(max(min(h.Timeout, longestTimeout), 0) * float64(time.Second)),
	}
	switch {
	case slices.Contains([]string{"http", "prompt", "agent", "mcp_tool"}, h.Type):
		d.Command = cmp.Or(h.URL, h.Prompt, h.Type)
	case h.Type != "command" && h.Type != "":
	case h.Args != nil && h.Command != "":
		d.Words = append([]string{h.Command}, h.Args...)
		d.Command = strings.Join(d.Words, " ")
	default:
		d.Command, d.Words = h.Command, verdict.Split(h.Command)
	}
	d.Label = verdict.Label(cmp.Or(h.StatusMessage, d.Command))
	return d
}

type installed struct {
	Plugins map[string][]struct {
		InstallPath string `json:"installPath"`
		ProjectPath string `json:"projectPath"`
	} `json:"plugins"`
}

// ReadPlugins reads installed_plugins.json.
func ReadPlugins(path string) (map[string][]verdict.Install, error) {
	in, _, err := decode[installed](path)
	plugins := map[string][]verdict.Install{}
	for name, installs := range in.Plugins {
		for _, i := range installs {
			plugins[name] = append(plugins[name], verdict.Install{Root: i.InstallPath, Project: i.ProjectPath})
		}
	}
	return plugins, err
}

func decode[T settings | installed](path string) (content T, modified time.Time, err error) {
	data, info, err := file.Read(path)
	if file.Missing(err) {
		if _, linkErr := os.Lstat(path); linkErr != nil {
			return content, modified, nil
		}
		err = errors.New("it is a link to a file that does not exist")
	}
	if err == nil && len(bytes.TrimSpace(data)) > 0 {
		modified, err = info.ModTime().Truncate(time.Millisecond), explain(json.Unmarshal(data, &content), data)
	}
	if err != nil {
		err = fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return content, modified, err
}

func explain(err error, data []byte) error {
	line := func(offset int64) int {
		return 1 + bytes.Count(data[:max(min(int(offset), len(data))-1, 0)], []byte("\n"))
	}
	if err != nil && bytes.IndexByte(data[:min(len(data), 4)], 0) >= 0 {
		return errors.New("it is saved as UTF-16, and must be UTF-8")
	}
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", line(e.Offset), err)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s must not be a JSON %s", line(e.Offset), cmp.Or(e.Field, "the file"), e.Value)
	}
	return err
}
