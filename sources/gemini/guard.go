package gemini

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/platform"
	"interlock/model/verdict"
	"interlock/sources/gemini/internal/chat"
	"interlock/sources/gemini/internal/settings"
	"interlock/sources/internal/guardentry"
	"interlock/sources/procs"
)

const (
	// guardName is what Gemini CLI shows while a hook of the guard runs.
	guardName  = "interlock guard"
	briefHook  = `"name": "` + guardName + `", "timeout": 10000`
	restartWay = "quit it, and go on with `gemini --resume`"
)

// The variable has a name of its own, since Gemini CLI fills in any that its
// environment has before the shell sees the command.
var guardFormat = guardentry.Format{
	Agent: "gemini", Variable: "interlock_guard", AllowsComments: true, DefaultTimeout: settings.DefaultTimeout,
	Entries: []guardentry.Entry{
		// A halted call waits for as long as this time-out allows, which is a week.
		{Event: chat.BeforeTool, Hook: guard.AtTool, Options: `"name": "` + guardName + `", "timeout": 604800000`},
		{Event: chat.BeforeAgent, Hook: guard.AtPrompt, Options: briefHook},
		{Event: verdict.SessionStart, Hook: guard.AtNews, Options: briefHook},
		{Event: "Notification", Hook: guard.AtNews, Options: briefHook},
	},
	Read: func(text string) []verdict.Declared { return settings.Parse("", text, time.Time{}).Declared() },
}

// DefaultGuardFile is the settings file of a `gemini` that is started from here.
func (a *Agent) DefaultGuardFile() string { return userSettings(a.ownLaunch().profile(a.home)) }

// WithGuard gives the content of a settings file with the guard's hooks in it, and with
// all its comments.
func (*Agent) WithGuard(content []byte, binary string) ([]byte, error) {
	return guardFormat.Add(content, binary)
}

// WithoutGuard undoes WithGuard.
func (*Agent) WithoutGuard(content []byte) ([]byte, error) { return guardFormat.Remove(content) }

// AfterInstall says that Gemini CLI reads its hooks only as it starts.
func (*Agent) AfterInstall() string {
	return "A session that is started from now on shows its state, and can be halted. Restart those that run: they do not read their hooks again."
}

// GuardSetups gives the guard in the user's settings, for each profile that is set up.
func (a *Agent) GuardSetups(scope *core.Scope) (setups []guard.Declaration) {
	launches := []launch{a.ownLaunch()}
	for _, p := range a.processes(scope) {
		launches = append(launches, launchOf(scope, p.PID))
	}
	for _, l := range launches {
		profile := l.profile(a.home)
		_, proposed := scope.Proposed(userSettings(profile))
		if (proposed || isSetUp(scope, profile)) && !slices.ContainsFunc(setups, func(d guard.Declaration) bool { return d.UserFile == userSettings(profile) }) {
			d, _ := declaration(scope, a.layersFor(scope, l, "", false), profile)
			setups = append(setups, d)
		}
	}
	return setups
}

// SessionGuard gives the guard as one session has it.
func (a *Agent) SessionGuard(scope *core.Scope, session *consent.Registration) guard.Declaration {
	l := a.sessionLayers(scope, session)
	d, saved := declaration(scope, l, session.Profile)
	d.ToolTimeout = guardentry.ToolTimeout(guardFormat, l.all, layer.Declared)
	d.Untrusted = l.untrusted
	if saved.After(time.UnixMilli(session.StartedAt)) {
		d.NotLoaded = "this session was started before the guard was installed, and does not read its hooks again: " + restartWay
	}
	started := launchOf(scope, session.PID)
	if by := l.sandboxedBy(started); by != "" { // A sandbox that keeps the hooks shows that by running them.
		d.NotLoaded = "it runs in a sandbox because of " + by + ", and Gemini CLI takes no hooks into a container"
		if platform.IsMacOS {
			d.NotLoaded = "it runs in a sandbox because of " + by + ", in which the guard cannot reach its state"
		}
	}
	if started.servesEditor() {
		d.Bypassed = "it was started with --acp, in which Gemini CLI runs no hook before a tool"
	}
	return d
}

// sandboxedBy names what asks for a sandbox, or gives "".
func (l layers) sandboxedBy(started launch) (by string) {
	for _, layer := range l.all {
		if layer.Sandbox != nil && layer.extension == "" && (!layer.isProjects || l.untrusted == "") {
			by = map[bool]string{true: "tools.sandbox in " + layer.Path}[*layer.Sandbox]
		}
	}
	if flag := started.isSet("--sandbox", "-s"); flag != "" {
		by = map[string]string{"true": "--sandbox"}[flag]
	}
	if value := strings.ToLower(strings.TrimSpace(started.Variables[sandboxVariable])); value != "" {
		by = map[bool]string{true: sandboxVariable}[value != "0" && value != "false"]
	}
	return by
}

// declaration finds the guard in the user's settings, and says when those were last saved.
func declaration(scope *core.Scope, l layers, profile string) (d guard.Declaration, saved time.Time) {
	from := readLayer(scope, userSettings(profile))
	own, _ := guardFormat.Split(from.Declared())
	d = guardFormat.Declaration(own, from.Fault(), from.Path)
	if !d.Declared {
		return d, saved
	}
	if by := l.disabledBy(own[0].Label); by != "" {
		d.Fault = cmp.Or(d.Fault, "it is turned off by "+by)
	}
	for _, layer := range l.all {
		if errors.Is(layer.err, evidence.ErrOverdue) {
			d.Unseen = layer.Path
		}
	}
	return d, from.Modified
}

// Inbound gives no route, since no way is known to push to a session.
func (*Agent) Inbound(*core.Scope, *consent.Registration, bool) core.Inbound { return core.Inbound{} }

// IsCommand reports whether a child of the agent runs a tool's command. Hooks and MCP
// servers share the agent's process group.
func (*Agent) IsCommand(agent, child consent.Process) bool {
	return child.Group != agent.Group && procs.System{}.Getenv(child.PID, toolVariable) != ""
}
