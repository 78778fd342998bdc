package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/hookcheck"
	"interlock/model/verdict"
	"interlock/sources/claude/internal/settings"
	"interlock/sources/internal/scripts"
	"interlock/sources/procs"
)

// SessionHooks gives the hooks that a session's settings declare, and what its
// transcripts record of them.
func (a *Agent) SessionHooks(scope *core.Scope, session *consent.Registration) core.SessionHooks {
	hooks := a.followTranscripts(scope, session)
	hooks.Declarations = core.Derive(scope, session, func(scope *core.Scope) core.Declarations { return a.declarations(scope, session) })
	return hooks
}

// followTranscripts reads what is new in a session's transcripts, once in a pass.
func (a *Agent) followTranscripts(scope *core.Scope, session *consent.Registration) core.SessionHooks {
	return core.Derive(scope, session, func(scope *core.Scope) (hooks core.SessionHooks) {
		if paths := findTranscripts(scope, session); len(paths) > 0 {
			hooks.Ledger, hooks.Behind = a.transcripts.Follow(paths, scope.Cache.Wake())
		}
		if hooks.Behind {
			scope.Cache.DependOn(func() bool { return false })
		}
		return hooks
	})
}

// ProjectHooks gives the hooks that a new session in dir would have, once for
// each profile.
func (a *Agent) ProjectHooks(scope *core.Scope, dir string) (perProfile []core.Declarations) {
	for _, profile := range a.profiles(scope, a.ownProfiles[:1]) {
		perProfile = append(perProfile, a.declarations(scope, &consent.Registration{Profile: profile, Cwd: dir}))
	}
	return perProfile
}

// declarations reads every file that declares hooks for a session, and checks their commands.
func (a *Agent) declarations(scope *core.Scope, session *consent.Registration) (all core.Declarations) {
	use := func(l layer) verdict.Settings {
		scope.Report(model.BadHookSettings, l.File, l.err)
		all.Faults = append(all.Faults, l.Doubts...)
		if l.Rejection != nil {
			all.Faults = append(all.Faults, *l.Rejection)
		}
		if l.Modified.After(all.Saved) {
			all.Saved = l.Modified
		}
		return l.Settings
	}
	found := a.sessionLayers(scope, session, argumentsOf(scope, session))
	layers := verdict.Layers{Managed: mergeManaged(found.managed)}
	// The file of --settings may well have changed or gone, which is no problem.
	for _, l := range slices.Concat(found.user, found.project, slices.DeleteFunc(found.flag, layer.unknown)) {
		layers.Own = append(layers.Own, use(l))
	}
	for _, l := range found.managed {
		use(l)
	}
	if removed := lastRemoval(scope, found.project); removed.After(all.Saved) {
		all.Saved = removed
	}
	installed := func() map[string][]verdict.Install {
		path := filepath.Join(session.Profile, "plugins", "installed_plugins.json")
		installs, err := evidence.File(scope.Cache, path, ReadPlugins)
		scope.Report(model.BadHookSettings, path, err)
		return installs
	}
	hooksOf := func(root string) (plugin verdict.Settings) {
		for _, l := range pluginLayers(scope, root) {
			plugin.Hooks = append(plugin.Hooks, use(l).Hooks...)
		}
		return plugin
	}
	all.Declared = layers.Merge(layers.PluginHooks(session.Cwd, installed, hooksOf))
	if len(all.Declared) > 0 && scope.IsHere(session) { // A container has files of its own.
		place := a.placeOf(scope, session)
		for i, hook := range all.Declared {
			all.Declared[i] = hookcheck.Check(hook, place)
		}
	}
	return all
}

// pluginLayers are a plugin's manifest, its usual file of hooks, and those that the manifest names.
func pluginLayers(scope *core.Scope, root string) []layer {
	manifest := readLayer(scope, filepath.Join(root, ".claude-plugin", "plugin.json"), settings.Manifest)
	layers := []layer{manifest}
	for _, name := range append([]string{"hooks/hooks.json"}, manifest.HookFiles...) {
		path := filepath.Join(root, name)
		if !slices.ContainsFunc(layers, func(l layer) bool { return l.File == path }) {
			layers = append(layers, readLayer(scope, path, settings.PluginHooks))
		}
	}
	return layers
}

// lastRemoval is when a project that has no settings file may have lost its last one.
func lastRemoval(scope *core.Scope, project []layer) time.Time {
	if len(project) == 0 || slices.ContainsFunc(project, func(l layer) bool { return l.err != nil || !l.Modified.IsZero() }) {
		return time.Time{}
	}
	// It is filed under the settings file, so that it is read again when that goes.
	changed, _ := evidence.File(scope.Cache, project[0].File, func(path string) (time.Time, error) {
		info, err := os.Stat(filepath.Dir(path))
		if err != nil {
			return time.Time{}, err
		}
		return info.ModTime(), nil
	})
	return changed
}

// placeOf is where a session's hooks run. Its home need not be ours.
func (a *Agent) placeOf(scope *core.Scope, session *consent.Registration) hookcheck.Place {
	name := "/proc/" + strconv.Itoa(session.PID) + "/environ of " + session.ProcStart
	home, _ := evidence.Unwatched(scope.Cache, name, func(string) (string, error) { return procs.System{}.Getenv(session.PID, "HOME"), nil })
	return scripts.Place(scope.Cache, cmp.Or(home, a.home), session.Cwd, a.getenv("PATH"))
}
