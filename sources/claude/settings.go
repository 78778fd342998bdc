package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"interlock/model/verdict"
	"interlock/sources/claude/internal/settings"
	"interlock/sources/claude/transcript"
)

// settingsFile is one settings file, with the guard's own hooks kept apart from the user's.
type settingsFile struct {
	settings.Content
	guard []verdict.Declared
	// mentionsGuard is set when a file that does not parse seems to declare the guard.
	mentionsGuard bool
}

func withGuardApart(f settings.Content) settingsFile {
	apart := settingsFile{Content: f}
	apart.Hooks = nil
	for _, d := range f.Hooks {
		if strings.Contains(d.Command, transcript.GuardMark) {
			apart.guard = append(apart.guard, d)
		} else {
			apart.Hooks = append(apart.Hooks, d)
		}
	}
	return apart
}

func readSettingsFile(path string, kind settings.Kind) (settingsFile, error) {
	content, modified, err := settings.ReadFile(path)
	if err != nil {
		return settingsFile{}, err
	}
	parsed, err := settings.Parse(path, content, modified, kind)
	f := withGuardApart(parsed)
	f.mentionsGuard = err != nil && bytes.Contains(content, []byte(transcript.GuardMark))
	return f, err
}

// ReadSettings reads what a settings file or a plugin's hooks.json says about
// hooks, and keeps nothing else of it. A file that is not there declares none.
// Beside an error come the hooks that could be understood.
func ReadSettings(path string) (verdict.Settings, error) {
	f, err := readSettingsFile(path, settings.Own)
	f.File = path
	return f.Settings, cmp.Or(err, malformedEntry(f.Hooks))
}

// malformedEntry describes the first entry whose shape the agent refuses, or is nil.
func malformedEntry(hooks []verdict.Declared) error {
	for _, d := range hooks {
		for _, finding := range d.Findings {
			if finding.Code == settings.CodeMalformed {
				return settings.Rejected{Finding: finding}
			}
		}
	}
	return nil
}

// ReadPlugins reads installed_plugins.json.
func ReadPlugins(path string) (map[string][]verdict.Install, error) {
	var installed struct {
		Plugins map[string][]struct {
			InstallPath string `json:"installPath"`
			ProjectPath string `json:"projectPath"`
		} `json:"plugins"`
	}
	content, _, err := settings.ReadFile(path)
	if len(bytes.TrimSpace(content)) > 0 {
		if fault := explain(json.Unmarshal(content, &installed), content); fault != nil {
			err = fmt.Errorf("%s cannot be read: %w", path, fault)
		}
	}
	plugins := map[string][]verdict.Install{}
	for name, installs := range installed.Plugins {
		for _, i := range installs {
			plugins[name] = append(plugins[name], verdict.Install{Root: i.InstallPath, Project: i.ProjectPath})
		}
	}
	return plugins, err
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
