package codex

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/model/verdict"
	"interlock/sources/codex/internal/settings"
	"interlock/sources/internal/guardentry"
)

var guardFormat = guardentry.Format{
	Agent: "codex", Variable: "g", KeepsPlaces: true, DefaultTimeout: 600 * time.Second,
	Entries: []guardentry.Entry{
		// A halted call waits for as long as this time-out allows, which is a week.
		{Event: verdict.PreToolUse, Hook: guard.AtTool, Options: `"timeout": 604800, "onFailure": "block", "statusMessage": "interlock guard"`},
		{Event: verdict.UserPromptSubmit, Hook: guard.AtPrompt, Options: `"timeout": 10, "statusMessage": "interlock guard"`},
	},
	Read: func(text string) []verdict.Declared { return settings.ParseHooks("", text, time.Time{}).Declared() },
}

// DefaultGuardFile is the file of hooks of a `codex` that is started from here.
func (a *Agent) DefaultGuardFile() string { return hooksFile(a.ownProfiles[0]) }

// WithGuard gives the content of a hooks.json with the guard's two hooks at the ends of
// their lists, where they void the trust of no other hook.
func (*Agent) WithGuard(content []byte, binary string) ([]byte, error) {
	return guardFormat.Add(content, binary)
}

// WithoutGuard undoes WithGuard.
func (*Agent) WithoutGuard(content []byte) ([]byte, error) { return guardFormat.Remove(content) }

// AfterInstall says that trust is the person's to give.
func (*Agent) AfterInstall() string {
	return "Once you have trusted them, a thread that is not armed refuses what comes from `codex queue`, and any thread can be halted."
}

// GuardSetups gives the guard in the user's settings, for each profile that is set up.
func (a *Agent) GuardSetups(scope *core.Scope) (setups []guard.Declaration) {
	for _, profile := range a.profiles(scope) {
		if _, proposed := scope.Proposed(hooksFile(profile)); proposed || isSetUp(scope, profile) {
			d, _ := declaration(scope, layersFor(scope, profile, "", launch{}), profile)
			setups = append(setups, d)
		}
	}
	return setups
}

// SessionGuard gives the guard as one thread has it.
func (a *Agent) SessionGuard(scope *core.Scope, session *consent.Registration) guard.Declaration {
	l := a.sessionLayers(scope, session)
	d, saved := declaration(scope, l, session.Profile)
	d.ToolTimeout = guardentry.ToolTimeout(guardFormat, l.all, layer.Declared)
	d.Since = saved
	if launchOf(scope, session.PID).Has("--ignore-user-config") {
		d.NotLoaded = "it was started with --ignore-user-config, so Codex trusts no hook there"
		return d
	}
	if !saved.After(time.UnixMilli(session.StartedAt)) {
		return d
	}
	const restart = "quit it, and go on with `codex resume`"
	d.MayLack = "it is installed and trusted, but this thread was loaded before that. If its next prompt does not bring the guard up, " + restart
	if family := a.family(scope, session); len(family) > 0 && family[0].record.Turn.Prompts > 0 && family[0].record.Turn.Began.After(saved) {
		d.NotLoaded = "this thread was loaded before the guard was trusted, and has not taken it up: " + restart
	}
	return d
}

// runsWithoutHook speaks up for a thread that has left a command running, which may be a shell.
func (a *Agent) runsWithoutHook(scope *core.Scope, session *consent.Registration) string {
	if slices.ContainsFunc(a.family(scope, session), func(t thread) bool { return len(t.record.Background) > 0 }) {
		return "text that the model sends to a shell that is already open still runs, unless `--now` freezes that shell"
	}
	return ""
}

// declaration finds the guard in the user's hooks.json, and says when that or its trust
// was last saved.
func declaration(scope *core.Scope, l layers, profile string) (d guard.Declaration, saved time.Time) {
	from := hooksLayer(scope, hooksFile(profile))
	own, _ := guardFormat.Split(l.hooksOf(scope, from))
	d = guardFormat.Declaration(own, from.Fault(), from.Path)
	if !d.Declared {
		return d, saved
	}
	for _, layer := range l.all {
		if errors.Is(layer.err, evidence.ErrOverdue) {
			d.Unseen = layer.Path
		}
	}
	if err := l.trustUnknown(); err != nil && d.Unseen == "" {
		d.Fault = cmp.Or(d.Fault, "whether Codex trusts it is unknown: "+err.Error())
	}
	for _, hook := range own {
		if hook.DisabledBy != "" {
			d.Fault = cmp.Or(d.Fault, "it is turned off by "+hook.DisabledBy)
		}
		if at := slices.IndexFunc(hook.Findings, func(f verdict.Finding) bool { return f.Code == verdict.CodeUntrusted }); at >= 0 {
			d.Untrusted = hook.Findings[at].Message
		}
	}
	return d, own[0].Since
}

// Inbound gives a thread's routes as Codex itself leaves them.
func (a *Agent) Inbound(scope *core.Scope, session *consent.Registration, _ bool) (inbound core.Inbound) {
	open := func(name guard.RouteName, reason string) {
		inbound.Routes = append(inbound.Routes, guard.Route{Route: name, State: guard.Open, Reason: reason})
	}
	if !session.Thread {
		return inbound // Nothing can name a thread that has no transcript.
	}
	open(guard.Queue, "any program of yours can send it a prompt with `codex queue`")
	owner := launchOf(scope, session.PID)
	if owner.listens() {
		open(guard.Daemon, "any program of yours can drive it through the socket of Codex's daemon, which interlock cannot close; `codex --no-daemon` has no such socket")
	} else {
		inbound.Routes = append(inbound.Routes, guard.Route{Route: guard.Daemon, State: guard.Closed, Reason: "it runs outside Codex's daemon"})
	}
	if owner.Has("--remote-control", "remote-control") || (owner.listens() && remoteControlEnabled(scope, session.Profile)) {
		open(guard.RemoteControl, "it can be driven from another device, until you run `codex app-server daemon disable-remote-control`")
	}
	if family := a.family(scope, session); len(family) > 0 {
		record := family[0].record
		inbound.LastPush = record.LastPush
		if owner.listens() && record.UnknownAt.After(inbound.LastPush.At) {
			inbound.LastPush = guard.Push{At: record.UnknownAt, Route: guard.Daemon}
		}
	}
	return inbound
}

func remoteControlEnabled(scope *core.Scope, profile string) bool {
	return daemonField(scope, profile, "settings.json", "remoteControlEnabled").Bool()
}
