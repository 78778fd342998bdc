package claude

import (
	"path/filepath"

	"interlock/model"
	"interlock/model/config"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/verdict"
)

// SessionHooks gives the hooks that a session's settings declare, and what its
// transcripts record of them.
func (a *Agent) SessionHooks(scope *core.Scope, session *consent.Registration) core.SessionHooks {
	hooks := a.followTranscripts(scope, session)
	hooks.Declared = a.declared(scope, session.Profile, session.Cwd)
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
func (a *Agent) ProjectHooks(scope *core.Scope, dir string) (perProfile [][]verdict.Declared) {
	for _, profile := range a.profiles(scope, a.ownProfiles[:1]) {
		perProfile = append(perProfile, a.declared(scope, profile, dir))
	}
	return perProfile
}

func (a *Agent) declared(scope *core.Scope, profile, project string) []verdict.Declared {
	layers := a.layers(scope, profile, project)
	installed := func() map[string][]verdict.Install {
		path := filepath.Join(profile, "plugins", "installed_plugins.json")
		installs, err := evidence.File(scope.Cache, path, ReadPlugins)
		scope.Report(model.BadHookSettings, path, err)
		return installs
	}
	hooksOf := func(root string) verdict.Settings {
		return cachedSettings(scope, filepath.Join(root, "hooks", "hooks.json"))
	}
	return layers.Merge(layers.PluginHooks(project, installed, hooksOf))
}

// layers reads the settings files of a session in project under that profile.
func (a *Agent) layers(scope *core.Scope, profile, project string) verdict.Layers {
	layers := verdict.Layers{Own: []verdict.Settings{cachedSettings(scope, filepath.Join(profile, "settings.json"))}}
	if filepath.IsAbs(project) {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			layers.Own = append(layers.Own, cachedSettings(scope, filepath.Join(project, ".claude", name)))
		}
	}
	if managed := config.Expand(scope.Config().Hooks.ManagedSettings, a.home); filepath.IsAbs(managed) {
		layers.Managed = cachedSettings(scope, managed)
	}
	return layers
}

func cachedSettings(scope *core.Scope, path string) verdict.Settings {
	f, err := evidence.File(scope.Cache, path, readSettingsFile)
	scope.Report(model.BadHookSettings, path, err)
	return f.Settings
}
