package claude

import (
	"cmp"
	"path/filepath"
	"slices"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/verdict"
	"interlock/sources/internal/scripts"
	"interlock/sources/internal/startup"
)

// hookRules are how Claude Code runs and records hooks.
var hookRules = verdict.HookRules{
	RecordedBy: "Claude Code", CancelSignal: "SIGTERM", Exit2Blocks: true,
	UnrecordedEvents: "SessionEnd Notification PermissionRequest StopFailure ConfigChange CwdChanged",
	NoStderrEvents:   verdict.UserPromptSubmit,
	UnblockableEvents: "SessionStart SessionEnd Setup Notification SubagentStart StopFailure PermissionRequest PermissionDenied " +
		"PostCompact CwdChanged FileChanged DirectoryAdded WorktreeRemove InstructionsLoaded MessageDisplay",
}

// SessionHooks gives the hooks that a session's settings declare, and what its
// transcripts record of them.
func (a *Agent) SessionHooks(scope *core.Scope, session *consent.Registration) core.SessionHooks {
	read := a.followTranscripts(scope, session)
	declarations := core.Derive(scope, session, func(scope *core.Scope) core.Declarations { return a.declarations(scope, session) })
	return core.SessionHooks{Declarations: declarations, Ledger: read.Ledger, Behind: read.behind, Rules: hookRules}
}

// ProjectHooks gives the hooks that a new session in dir would have, once for
// each profile, and those of each plugin that is developed there.
func (a *Agent) ProjectHooks(scope *core.Scope, dir string) (perProfile []core.Declarations) {
	for _, profile := range a.profiles(scope, a.ownProfiles[:1]) {
		perProfile = append(perProfile, a.declarations(scope, &consent.Registration{Profile: profile, Cwd: dir}))
	}
	for _, root := range pluginsIn(scope, dir) {
		all := declarations{scope: scope}
		all.Declared = all.pluginHooks(root)
		// It will run in its users' projects, of which nothing is known.
		scripts.Check(all.Declared, scripts.Place(scope.Cache, a.home, "", a.getenv("PATH")))
		perProfile = append(perProfile, all.Declarations)
	}
	return perProfile
}

// declarations gathers what many files say.
type declarations struct {
	core.Declarations
	scope *core.Scope
}

// use takes in the faults of a file, and gives its content.
func (all *declarations) use(l layer) verdict.Settings {
	all.scope.Report(model.BadHookSettings, l.File, l.err)
	all.Faults = append(all.Faults, l.Doubts...)
	if l.Rejection != nil {
		all.Faults = append(all.Faults, *l.Rejection)
	}
	if l.Modified.After(all.Saved) {
		all.Saved = l.Modified
	}
	return l.Settings
}

// declarations reads every file that declares hooks for a session, and checks their commands.
func (a *Agent) declarations(scope *core.Scope, session *consent.Registration) core.Declarations {
	all := declarations{scope: scope}
	found := a.sessionLayers(scope, session)
	layers := verdict.Layers{Managed: mergeManaged(found.managed)}
	// The file of --settings may well have changed or gone, which is no problem.
	for _, l := range slices.Concat(found.user, found.project, slices.DeleteFunc(slices.Clone(found.flag), layer.unknown)) {
		layers.Own = append(layers.Own, all.use(l))
	}
	for _, dir := range found.folders {
		layers.Own = append(layers.Own, verdict.Settings{Hooks: all.frontMatterHooks(dir, "")})
	}
	for _, l := range found.managed {
		all.use(l)
	}
	if found.emptiedAt.After(all.Saved) {
		all.Saved = found.emptiedAt
	}
	installed := func() map[string][]verdict.Install {
		path := filepath.Join(session.Profile, "plugins", "installed_plugins.json")
		installs, err := evidence.File(scope.Cache, path, ReadPlugins)
		scope.Report(model.BadHookSettings, path, err)
		return installs
	}
	plugins := layers.PluginHooks(session.Cwd, installed, func(root string) verdict.Settings { return verdict.Settings{Hooks: all.pluginHooks(root)} })
	for _, root := range startup.Args(argumentsOf(scope, session)).Before("--").Values("--plugin-dir") {
		if !filepath.IsAbs(root) {
			root = filepath.Join(session.Cwd, root)
		}
		plugins = append(plugins, all.pluginHooks(filepath.Clean(root))...)
	}
	all.Declared = layers.Merge(plugins)
	if policy := pluginHooksOnlyBy(found.managed); policy != "" {
		for i := len(layers.Managed.Hooks); i < len(all.Declared); i++ { // The managed ones come first.
			if d := &all.Declared[i]; d.PluginRoot == "" {
				finding := verdict.LevelDead.Because("plugin-only", "strictPluginOnlyCustomization in %s lets only plugins and managed settings declare hooks", policy)
				finding.File, finding.Line = d.File, d.Line
				d.Findings = append(slices.Clip(d.Findings), finding)
			}
		}
	}
	if len(all.Declared) > 0 && scope.IsHere(session) { // A container has files of its own.
		scripts.Check(all.Declared, scripts.Place(scope.Cache, cmp.Or(startOf(scope, session).home, a.home), session.Cwd, a.getenv("PATH")))
	}
	return all.Declarations
}
