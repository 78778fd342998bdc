package claude

import (
	"cmp"
	"errors"
	"slices"

	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/verdict"
	"interlock/sources/claude/internal/settings"
	"interlock/sources/internal/file"
	"interlock/sources/internal/guardentry"
)

// GuardSetups gives the guard in the user's settings, for each profile that is set up.
func (a *Agent) GuardSetups(scope *core.Scope) (setups []guard.Declaration) {
	for _, profile := range a.profilesInUse(scope) {
		isSetUp, err := evidence.File(scope.Cache, profile, file.IsFolder)
		if _, proposed := scope.Proposed(userSettings(profile)); isSetUp || proposed || err != nil {
			layers := sessionLayers{user: []layer{readLayer(scope, userSettings(profile), settings.Own)}, managed: a.managedLayers(scope)}
			setups = append(setups, declaration(layers, userSettings(profile)))
		}
	}
	return setups
}

// DefaultGuardFile is the settings file of a `claude` that is started from here.
func (a *Agent) DefaultGuardFile() string { return userSettings(a.ownProfiles[0]) }

// SessionGuard gives the guard as one session has it.
func (a *Agent) SessionGuard(scope *core.Scope, session *consent.Registration) guard.Declaration {
	args, layers := argumentsOf(scope, session), a.sessionLayers(scope, session)
	d := declaration(layers, userSettings(session.Profile))
	d.ToolTimeout = guardentry.ToolTimeout(guardFormat, layers.weakestFirst(), func(l layer) []verdict.Declared { return l.guard })
	d.Since = layers.emptiedAt
	for _, l := range layers.weakestFirst() {
		d.Since = activity.Later(d.Since, l.Modified)
	}
	flag := cmp.Or(args.firstOf("--bare", "--safe-mode"), startOf(scope, session).hooksOffBy)
	if !d.Declared {
		flag = cmp.Or(flag, args.skips("user"))
	}
	if flag != "" {
		d.Bypassed = "the session was started with " + flag + ", which leaves it out"
	}
	return d
}

// declaration finds the guard in the user's or the administrator's settings. A
// project's entry does not count, since a project could name any program.
func declaration(layers sessionLayers, userFile string) guard.Declaration {
	d := guard.Declaration{File: userFile, UserFile: userFile}
	var managed bool
	for i, l := range slices.Concat(layers.user, layers.managed) {
		if len(l.guard) > 0 {
			d = guardFormat.Declaration(l.guard, nil, userFile)
			managed = i >= len(layers.user)
		}
		if l.err != nil && (len(l.guard) > 0 || l.mentionsGuard) {
			d.File, d.Declared, d.Fault = l.File, true, l.err.Error()
		}
	}
	if !d.Declared {
		return d
	}
	binding := layers.weakestFirst()
	if managed {
		binding = layers.managed
	}
	d.Fault = cmp.Or(d.Fault, disabledBy(binding))
	for _, l := range binding {
		if errors.Is(l.err, evidence.ErrOverdue) {
			d.Unseen = l.File
		}
	}
	if policy := mergeManaged(layers.managed); policy.ManagedOnly && !managed {
		d.Fault = cmp.Or(d.Fault, "allowManagedHooksOnly in "+policy.File+" turns it off")
	}
	if file := pluginHooksOnlyBy(layers.managed); file != "" && !managed {
		d.Fault = cmp.Or(d.Fault, "strictPluginOnlyCustomization in "+file+" turns it off")
	}
	return d
}

func disabledBy(weakestFirst []layer) (fault string) {
	for _, l := range weakestFirst {
		if l.DisableAll != nil && *l.DisableAll {
			fault = "disableAllHooks in " + l.File + " turns it off"
		} else if l.DisableAll != nil {
			fault = ""
		}
	}
	return fault
}
