package codex

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/verdict"
	"interlock/sources/codex/internal/settings"
	"interlock/sources/internal/file"
	"interlock/sources/internal/hookfile"
	"interlock/sources/internal/scripts"
)

// wayToTrust is how the person gives their trust to a hook.
const wayToTrust = "start `codex` and choose to trust it, or type /hooks in a running session"

// SessionHooks gives the hooks that a thread's settings declare, and the little that its
// transcript records of them.
func (a *Agent) SessionHooks(scope *core.Scope, session *consent.Registration) core.SessionHooks {
	hooks := core.SessionHooks{Rules: verdict.HookRules{
		Loaded: time.UnixMilli(session.StartedAt), Unrecorded: "Codex records no run of a hook: wrap it to see it",
	}}
	if family := a.family(scope, session); len(family) > 0 {
		record := family[0].record
		hooks.Ledger, hooks.Rules.Interruptions = record.Ledger.Since(family[0].loaded()), record.Interruptions
	}
	hooks.Habits = verdict.Habits(hooks.Rules) // Released callers read them there.
	hooks.Declarations = core.Derive(scope, session, func(scope *core.Scope) core.Declarations {
		return a.declarations(scope, a.sessionLayers(scope, session), session.Cwd)
	})
	return hooks
}

// ProjectHooks gives the hooks that a new thread in dir would have, if Codex is set up.
func (a *Agent) ProjectHooks(scope *core.Scope, dir string) []core.Declarations {
	profile := a.ownProfiles[0]
	if !isSetUp(scope, profile) && !isSetUp(scope, filepath.Join(dir, ".codex")) {
		return nil
	}
	l := layersFor(scope, profile, dir, launch{})
	l.trustsAll = !isSetUp(scope, profile) // As in CI, there is nobody whose trust could be checked.
	return []core.Declarations{a.declarations(scope, l, dir)}
}

func (*Agent) sessionLayers(scope *core.Scope, session *consent.Registration) layers {
	return core.Derive(scope, session, func(scope *core.Scope) layers {
		return layersFor(scope, session.Profile, session.Cwd, launchOf(scope, session.PID))
	})
}

// declarations checks the commands of all the user's hooks.
func (a *Agent) declarations(scope *core.Scope, l layers, dir string) (all core.Declarations) {
	for _, layer := range l.all {
		hookfile.Report(scope, a.Name(), &all, layer.File, layer.err)
		_, users := guardFormat.Split(l.hooksOf(scope, layer))
		all.Declared = append(all.Declared, users...)
	}
	for i := range all.Declared {
		switch shell := a.loginShell(scope); shell { // Codex takes bash in place of any other.
		case "sh":
			all.Declared[i].Bash = false
		case "zsh":
			all.Declared[i].OtherShell = shell
		}
	}
	scripts.Check(all.Declared, scripts.Place(scope.Cache, a.home, dir, a.getenv("PATH")))
	return all
}

// loginShell names the user's shell. Codex asks the account, and not $SHELL, which stands in here
// only for an account that is kept elsewhere.
func (a *Agent) loginShell(scope *core.Scope) string {
	shell, _ := evidence.Unwatched(scope.Cache, "/etc/passwd", func(path string) (string, error) {
		accounts, _, err := file.Read(path)
		for line := range strings.Lines(string(accounts)) {
			if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 7 && fields[2] == strconv.Itoa(os.Getuid()) {
				return fields[6], nil
			}
		}
		return "", err
	})
	return filepath.Base(cmp.Or(shell, a.getenv("SHELL")))
}

// hooksOf gives a layer's hooks, with what the person has said of each.
func (l layers) hooksOf(scope *core.Scope, from layer) []verdict.Declared {
	declared := from.Declared()
	for i, hook := range from.Hooks {
		d, state := &declared[i], l.stateOf(scope, from, hook)
		d.PluginRoot, d.DisabledBy = from.pluginRoot, l.disabledBy(from)
		if state.Disabled && !from.managed {
			d.DisabledBy = cmp.Or(d.DisabledBy, l.users[0].Path)
		}
		if trusted := l.users[0].Modified; trusted.After(d.Since) {
			d.Since = trusted
		}
		hookfile.Distrust(d, l.whyUntrusted(from, hook, state))
	}
	return declared
}

// stateOf also looks under the file's real path, which Codex uses for a CODEX_HOME that
// leads through a link.
func (l layers) stateOf(scope *core.Scope, from layer, hook hookfile.Hook) settings.HookState {
	for _, user := range slices.Backward(l.users) {
		if state, found := user.config.States[cmp.Or(from.stateName, from.Path)+settings.Place(hook)]; found {
			return state
		}
		resolved := filepath.Join(realPath(scope, filepath.Dir(from.Path)), filepath.Base(from.Path))
		if state, found := user.config.States[resolved+settings.Place(hook)]; found {
			return state
		}
	}
	return settings.HookState{}
}

// whyUntrusted is "" unless Codex surely skips the hook for want of trust.
func (l layers) whyUntrusted(from layer, hook hookfile.Hook, state settings.HookState) string {
	switch {
	case from.managed || l.trustsAll || l.trustUnknown() != nil || from.Rejection != nil:
		return ""
	case from.untrustedProject != "":
		return "Codex does not read it, because you have not trusted the project " + from.untrustedProject + "; start `codex` there, and choose to trust it"
	case hook.Hash == "" && len(hook.Findings) > 0:
		return ""
	case state.TrustedHash == "":
		return "Codex skips it, because you have not trusted it; " + wayToTrust
	case hook.Hash != "" && !strings.HasPrefix(state.TrustedHash, hook.Hash): // A plugin's goes on with a digest of the plugin.
		return "Codex skips it, because it has been edited or moved since you trusted it; " + wayToTrust
	}
	return ""
}
