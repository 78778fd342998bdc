package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"interlock/model/verdict"
	"interlock/sources/claude/internal/settings"
	"interlock/sources/internal/file"
	"interlock/sources/internal/hookfile"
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
	apart.guard, apart.Hooks = guardFormat.Split(f.Hooks)
	return apart
}

func readSettingsFile(path string, kind settings.Kind) (settingsFile, error) {
	content, modified, err := file.ReadSettings(path)
	if kind == settings.FrontMatter && errors.Is(err, file.ErrTooLarge) {
		content, modified, err = startOfMarkdown(path)
	}
	if err != nil {
		return settingsFile{}, err
	}
	if kind == settings.FrontMatter {
		return settingsFile{Content: settings.ParseFrontMatter(path, content, modified)}, nil
	}
	return parseSettingsFile(path, content, modified, kind)
}

// startOfMarkdown reads as much of a huge file as is read of any, and ends its front matter there at the latest.
func startOfMarkdown(path string) (content []byte, modified time.Time, err error) {
	f, info, err := file.Open(path)
	if err != nil {
		return nil, modified, err
	}
	defer f.Close()
	content, err = io.ReadAll(io.LimitReader(f, file.Limit))
	return append(bytes.TrimPrefix(content, []byte(file.ByteOrderMark)), "\n---\n"...), info.ModTime(), err
}

func parseSettingsFile(path string, content []byte, modified time.Time, kind settings.Kind) (settingsFile, error) {
	parsed, err := settings.Parse(path, content, modified, kind)
	f := withGuardApart(parsed)
	f.mentionsGuard = err != nil && bytes.Contains(content, []byte(guardFormat.Mark()))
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
			if finding.Code == hookfile.CodeMalformed {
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
	content, _, err := file.ReadSettings(path)
	if len(bytes.TrimSpace(content)) > 0 {
		if fault := file.ExplainJSON(json.Unmarshal(content, &installed), content); fault != nil {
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
