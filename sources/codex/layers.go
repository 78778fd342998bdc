package codex

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/codex/internal/settings"
	"interlock/sources/internal/file"
	"interlock/sources/internal/gitdir"
	"interlock/sources/internal/hookfile"
)

// managedDir holds what an administrator has set for every user.
const managedDir = "/etc/codex"

// layer is one file that may declare hooks.
type layer struct {
	*hookfile.File
	// config is nil for a JSON file.
	config *settings.Config
	err    error
	// managed is set for an administrator's file, whose hooks need no trust.
	managed bool
	// untrustedProject is the folder whose lack of trust keeps Codex from reading the file.
	untrustedProject string
	// stateName is what the keys of its hooks' states begin with, if that is not its path.
	stateName, pluginRoot string
}

func hooksLayer(scope *core.Scope, path string) layer {
	f, err := evidence.File(scope.Cache, path, settings.ReadHooks)
	if content, found := scope.Proposed(path); found {
		f = settings.ParseHooksAt(path, content, scope.Cache.Now())
	}
	return layer{File: cmp.Or(f, &hookfile.File{Path: path}), err: err}
}

func configLayer(scope *core.Scope, path string) layer {
	config, err := evidence.File(scope.Cache, path, settings.ReadConfig)
	config = cmp.Or(config, &settings.Config{File: &hookfile.File{Path: path}})
	return layer{File: config.File, config: config, err: err}
}

func hooksFile(dir string) string  { return filepath.Join(dir, "hooks.json") }
func configFile(dir string) string { return filepath.Join(dir, "config.toml") }

// layers is all that decides which hooks a thread has.
type layers struct {
	// all goes from the weakest to the strongest.
	all []layer
	// users are the user's own TOML files, which alone can give trust.
	users []layer
	// trustsAll is set for a process that was told to run hooks without trust.
	trustsAll bool
	// turnedOff is what keeps every hook from running, if anything does.
	turnedOff string
}

// layersFor reads the files of a thread in dir, which may be "". started is how its
// process or its terminal was started.
func layersFor(scope *core.Scope, profile, dir string, started launch) layers {
	l := layers{users: []layer{configLayer(scope, configFile(profile))}, trustsAll: started.Has("--dangerously-bypass-hook-trust")}
	if name := started.Value("-p", "--profile"); name != "" {
		l.users = append(l.users, configLayer(scope, filepath.Join(profile, filepath.Base(name)+".config.toml")))
	}
	managed := func(l layer) layer {
		l.managed = true
		return l
	}
	l.all = slices.Concat(
		[]layer{managed(hooksLayer(scope, hooksFile(managedDir))), managed(configLayer(scope, configFile(managedDir))), hooksLayer(scope, hooksFile(profile))},
		l.users, l.projectLayers(scope, profile, dir),
		[]layer{managed(configLayer(scope, managedDir+"/managed_config.toml")), managed(configLayer(scope, managedDir+"/requirements.toml"))})
	pluginsOn := true
	for _, layer := range l.all {
		if layer.config == nil || layer.untrustedProject != "" {
			continue
		}
		if on := layer.config.HooksOn; on != nil {
			l.turnedOff = map[bool]string{false: "features.hooks in " + layer.Path}[*on]
		}
		pluginsOn = *cmp.Or(layer.config.PluginsOn, &pluginsOn)
	}
	if pluginsOn {
		l.all = append(l.all, l.pluginLayers(scope, profile)...)
	}
	if slices.Contains(started.Values("--disable"), "hooks") || started.Has("features.hooks=false") {
		l.turnedOff = "the arguments that Codex was started with"
	}
	return l
}

// disabledBy is what turns off the hooks of one layer, or "".
func (l layers) disabledBy(of layer) string {
	for _, layer := range l.all {
		if layer.managed && layer.config != nil && layer.config.ManagedOnly && !of.managed {
			return "allow_managed_hooks_only in " + layer.Path
		}
	}
	return l.turnedOff
}

// trustUnknown is why it cannot be told what the person has trusted, or nil.
func (l layers) trustUnknown() (err error) {
	for _, user := range l.users {
		err = errors.Join(err, user.err)
	}
	return err
}

// projectLayers are the files in each .codex from the project's root down to dir. A
// linked worktree takes its hooks from the main checkout.
func (l layers) projectLayers(scope *core.Scope, profile, dir string) (found []layer) {
	if !filepath.IsAbs(dir) {
		return nil
	}
	markers := l.users[0].config.RootMarkers
	if markers == nil {
		markers = []string{".git"}
	}
	root, _ := gitdir.Top(scope.Cache, dir, markers...)
	root = cmp.Or(root, dir)
	main, _ := gitdir.MainCheckout(scope.Cache, root)
	for ; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
		folder := filepath.Join(main, strings.TrimPrefix(dir, root), ".codex")
		if folder != profile {
			own := []layer{hooksLayer(scope, hooksFile(folder)), configLayer(scope, configFile(folder))}
			if !l.trustsProject(scope, dir, root, main) {
				own[0].untrustedProject, own[1].untrustedProject = root, root
			}
			found = append(own, found...)
		}
		if dir == root {
			break
		}
	}
	return found
}

func (l layers) trustsProject(scope *core.Scope, dirs ...string) bool {
	trusted, listed := l.trustOf(scope, dirs...)
	return trusted || (!listed && l.trustUnknown() != nil)
}

// trustOf goes by the first of the folders that the user's settings list.
func (l layers) trustOf(scope *core.Scope, dirs ...string) (trusted, listed bool) {
	for _, dir := range dirs {
		for _, user := range slices.Backward(l.users) {
			if trusted, listed := user.config.Projects[dir]; listed {
				return trusted, true
			}
			if trusted, listed := user.config.Projects[realPath(scope, dir)]; listed {
				return trusted, true
			}
		}
	}
	return false, false
}

func realPath(scope *core.Scope, path string) string {
	resolved, _ := evidence.Unwatched(scope.Cache, path, filepath.EvalSymlinks)
	return cmp.Or(resolved, path)
}

// pluginLayers has the usual file of hooks of each enabled plugin.
func (l layers) pluginLayers(scope *core.Scope, profile string) (found []layer) {
	const usual = "hooks/hooks.json"
	for _, plugin := range l.users[0].config.Plugins {
		name, marketplace, _ := strings.Cut(plugin, "@")
		dir := filepath.Join(profile, "plugins", "cache", filepath.Base(marketplace), filepath.Base(name))
		versions, _ := evidence.Folder(scope.Cache, dir, file.Names)
		if len(versions) == 0 {
			continue
		}
		root := filepath.Join(dir, activeVersion(versions))
		own := hooksLayer(scope, filepath.Join(root, usual))
		own.stateName, own.pluginRoot = plugin+":"+usual, root
		found = append(found, own)
	}
	return found
}

// activeVersion is the one that Codex takes of a plugin: "local", or else the latest.
func activeVersion(versions []string) string {
	if slices.Contains(versions, "local") {
		return "local"
	}
	return slices.MaxFunc(versions, func(a, b string) int {
		if !semver.IsValid("v"+a) || !semver.IsValid("v"+b) {
			return cmp.Compare(a, b)
		}
		return semver.Compare("v"+a, "v"+b)
	})
}
