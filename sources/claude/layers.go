package claude

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/verdict"
	"interlock/sources/claude/internal/settings"
	"interlock/sources/internal/file"
	"interlock/sources/internal/gitdir"
)

// layer is one settings file, and why it cannot be relied on, if it cannot.
type layer struct {
	settingsFile
	err error
}

// unknown reports whether the agent may find in it what we do not.
func (l layer) unknown() bool {
	_, rejected := errors.AsType[settings.Rejected](l.err)
	return l.err != nil && !rejected
}

func readLayer(scope *core.Scope, path string, kind settings.Kind) layer {
	f, err := evidence.FileWith(scope.Cache, path, kind, readSettingsFile)
	if content, found := scope.Proposed(path); found {
		f, err = parseSettingsFile(path, bytes.TrimPrefix(content, []byte(file.ByteOrderMark)), scope.Cache.Now(), kind)
	}
	if errors.Is(err, evidence.ErrOverdue) {
		return unreadLayer(path, err)
	}
	f.File = path
	return layer{f, err}
}

func unreadLayer(path string, cause error) (l layer) {
	l.File, l.err = path, fmt.Errorf("%s cannot be read: %w", path, cause)
	return l
}

// sessionLayers are the settings of one session. In each list the later file is the stronger.
type sessionLayers struct {
	user, project, flag, managed []layer
	// folders are those whose subagents, skills and commands it has.
	folders []string
	// emptiedAt is when a project that has no settings file may have lost its last one.
	emptiedAt time.Time
}

func (l sessionLayers) weakestFirst() []layer {
	return slices.Concat(l.user, l.project, l.flag, l.managed)
}

func userSettings(profile string) string { return filepath.Join(profile, "settings.json") }

// sessionLayers is worked out once for the routes, the guard and the hooks.
func (a *Agent) sessionLayers(scope *core.Scope, session *consent.Registration) sessionLayers {
	return evidence.Derive(scope.Cache, session, func() (l sessionLayers) {
		args := argumentsOf(scope, session)
		if args.skips("user") == "" {
			l.user = []layer{readLayer(scope, userSettings(session.Profile), settings.Own)}
			l.folders = []string{session.Profile}
		}
		if filepath.IsAbs(session.Cwd) {
			l.addProject(scope, session, args)
		}
		if value, given := args.value("--settings"); given {
			l.flag = []layer{flagLayer(scope, session, value)}
		}
		l.managed = a.managedLayers(scope)
		return l
	})
}

// projectFolder is a project's .claude.
type projectFolder struct {
	names   []string
	changed time.Time
}

func readProjectFolder(dir string) (projectFolder, error) {
	info, err := os.Stat(dir)
	if file.Missing(err) || (err == nil && !info.IsDir()) {
		return projectFolder{}, nil
	}
	if err != nil {
		return projectFolder{}, err
	}
	names, err := file.Names(dir)
	return projectFolder{names, info.ModTime()}, err
}

// addProject reads the project's files. One look at their folder spares a look for each that is not there.
func (l *sessionLayers) addProject(scope *core.Scope, session *consent.Registration, args arguments) {
	const shared, local = "settings.json", "settings.local.json"
	add := func(source, project, name string) (folder projectFolder, answers bool) {
		path := filepath.Join(project, ".claude", name)
		folder, err := evidence.Folder(scope.Cache, filepath.Dir(path), readProjectFolder)
		switch {
		case args.skips(source) != "" || path == userSettings(session.Profile): // In the home directory it is the user's.
		case errors.Is(err, evidence.ErrOverdue):
			l.project = append(l.project, unreadLayer(path, err))
		case err != nil || slices.Contains(folder.names, name):
			l.project = append(l.project, readLayer(scope, path, settings.Own))
		}
		return folder, !errors.Is(err, evidence.ErrOverdue)
	}
	folder, answers := add("project", session.Cwd, shared)
	if !answers {
		return // A project that does not answer is asked nothing more.
	}
	if dir := filepath.Join(session.Cwd, ".claude"); args.skips("project") == "" && dir != session.Profile {
		l.folders = append(l.folders, dir)
	}
	if root := mainCheckout(scope, session.Cwd); root != session.Cwd {
		add("local", root, local)
	}
	add("local", session.Cwd, local)
	if !slices.Contains(folder.names, shared) && !slices.Contains(folder.names, local) {
		l.emptiedAt = folder.changed
	}
}

// flagLayer is the value of --settings, which is JSON or a file that is read only once.
func flagLayer(scope *core.Scope, session *consent.Registration, value string) layer {
	if strings.HasPrefix(strings.TrimSpace(value), "{") {
		parsed, err := settings.Parse("--settings", []byte(value), time.Time{}, settings.Own)
		return layer{withGuardApart(parsed), err}
	}
	if !filepath.IsAbs(value) {
		value = filepath.Join(session.Cwd, value)
	}
	l := readLayer(scope, value, settings.Own)
	if l.Modified.IsZero() || l.Modified.UnixMilli() > session.StartedAt {
		l.settingsFile = settingsFile{}
		l.File, l.err = value, fmt.Errorf("%s has changed since the session read it", value)
	}
	return l
}

// managedLayers are the administrator's file, and then those in the folder beside it.
func (a *Agent) managedLayers(scope *core.Scope) []layer {
	path := config.Expand(scope.Config().Hooks.ManagedSettings, a.home)
	if !filepath.IsAbs(path) {
		return nil
	}
	layers := []layer{readLayer(scope, path, settings.Managed)}
	for _, dropIn := range list(scope.Apart(), strings.TrimSuffix(path, ".json")+".d", ".json") {
		if !strings.HasPrefix(filepath.Base(dropIn), ".") {
			layers = append(layers, readLayer(scope, dropIn, settings.Managed))
		}
	}
	return layers
}

// mergeManaged makes one file of the administrator's, in which a later one overrides an
// earlier. It is named after the one that turns hooks off, if one does.
func mergeManaged(layers []layer) verdict.Settings {
	merged := verdict.Settings{Plugins: map[string]bool{}}
	for _, l := range layers {
		merged.Hooks = append(merged.Hooks, l.Hooks...)
		maps.Copy(merged.Plugins, l.Plugins)
		merged.DisableAll = cmp.Or(l.DisableAll, merged.DisableAll)
		if l.SaysManagedOnly {
			merged.ManagedOnly = l.ManagedOnly
		}
		if l.ManagedOnly || (l.DisableAll != nil && *l.DisableAll) {
			merged.File = l.File
		}
		if l.Modified.After(merged.Modified) {
			merged.Modified = l.Modified
		}
	}
	return merged
}

// pluginHooksOnlyBy is the administrator's file that lets only plugins and managed settings declare hooks, or "".
func pluginHooksOnlyBy(managed []layer) (file string) {
	for _, l := range managed {
		if l.PluginHooksOnly != nil && *l.PluginHooksOnly {
			file = l.File
		} else if l.PluginHooksOnly != nil {
			file = ""
		}
	}
	return file
}

// mainCheckout is the top of the repository that dir lies in, or else dir. For a
// worktree it is the top of the checkout that the worktree was made from.
func mainCheckout(scope *core.Scope, dir string) string {
	top, err := gitdir.Top(scope.Cache, dir, ".git")
	if err != nil || top == "" || top == "/" {
		return dir
	}
	if main, isSubmodule := gitdir.MainCheckout(scope.Cache, top); !isSubmodule {
		return main
	}
	return top
}
