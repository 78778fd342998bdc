package gemini

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/gemini/internal/chat"
	"interlock/sources/internal/hookfile"
	"interlock/sources/internal/scripts"
)

// SessionHooks gives the hooks that a session's settings declare, and the failures that
// its transcript records.
func (a *Agent) SessionHooks(scope *core.Scope, session *consent.Registration) core.SessionHooks {
	started := time.UnixMilli(session.StartedAt)
	record, whyNot := a.record(scope.Apart(), session)
	rules := verdict.HookRules{Loaded: started, Unrecorded: "Gemini CLI records only a hook's failures: wrap it to see more"}
	if record == nil {
		rules.Unrecorded = "its runs are unknown, because " + whyNot
	}
	hooks := core.SessionHooks{Rules: rules, Habits: verdict.Habits(rules)} // Released callers read Habits.
	hooks.Declarations = core.Derive(scope, session, func(scope *core.Scope) core.Declarations {
		return a.declarations(scope, a.sessionLayers(scope, session))
	})
	if record == nil {
		return hooks
	}
	hooks.Ledger = record.Ledger.Since(started)
	for _, failure := range record.Failures {
		if !failure.At.Before(started) {
			addFailure(hooks.Ledger, failure, hooks.Declared)
		}
	}
	return hooks
}

// ProjectHooks gives the hooks that a new session in dir would have, if Gemini CLI is set up.
func (a *Agent) ProjectHooks(scope *core.Scope, dir string) []core.Declarations {
	own := a.ownLaunch()
	hasUser := isSetUp(scope, own.profile(a.home))
	if !hasUser && !isSetUp(scope, filepath.Join(dir, ".gemini")) {
		return nil
	}
	// Without a user, as in CI, there is nobody whose trust could be checked.
	return []core.Declarations{a.declarations(scope, a.layersFor(scope, own, dir, !hasUser))}
}

func (a *Agent) sessionLayers(scope *core.Scope, session *consent.Registration) layers {
	return core.Derive(scope, session, func(scope *core.Scope) layers {
		return a.layersFor(scope, launchOf(scope, session.PID), session.Cwd, a.tieOf(scope, session).HearsAsking)
	})
}

// declarations checks the commands of all the user's hooks.
func (a *Agent) declarations(scope *core.Scope, l layers) (all core.Declarations) {
	scope.Report(model.UnknownFormat, a.Name(), l.trustErr)
	for _, layer := range l.all {
		hookfile.Report(scope, a.Name(), &all, layer.File, layer.err)
		_, users := guardFormat.Split(l.hooksOf(layer))
		all.Declared = append(all.Declared, users...)
	}
	scripts.Check(all.Declared, scripts.Place(scope.Cache, a.home, l.dir, a.getenv("PATH")))
	return all
}

// hooksOf gives a layer's hooks, as they stand in this folder. An extension's hooks run
// whether or not the folder is trusted.
func (l layers) hooksOf(from layer) []verdict.Declared {
	declared := from.Declared()
	for i := range declared {
		d := &declared[i]
		d.DisabledBy = l.disabledBy(d.Label)
		if from.extension != "" {
			fill := strings.NewReplacer("${extensionPath}", from.extension, "${workspacePath}", l.dir, "${/}", "/", "${pathSeparator}", "/")
			d.Command, d.Label = fill.Replace(d.Command), fill.Replace(d.Label)
			d.Words = verdict.Split(d.Command)
		} else {
			hookfile.Distrust(d, l.untrusted)
		}
		d.Pasted = pasteProject(d, l.dir)
	}
	return declared
}

// pasteProject gives a hook's command as the shell gets it, or "" if that is as it is written. Gemini CLI
// replaces each $NAME of the project's folder, within quotes too, and quotes the folder where a shell needs that.
func pasteProject(d *verdict.Declared, dir string) string {
	if strings.ContainsAny(dir, " \t'\"\\`$;&|<>()[]{}*?#!") {
		dir = text.ShellWord(dir)
	}
	pasted := d.Command
	for _, name := range d.ProjectVariables {
		pasted = strings.ReplaceAll(pasted, "$"+name, dir)
	}
	if dir == "" || pasted == d.Command {
		return ""
	}
	return pasted
}

// addFailure gives a run to each hook that a warning names. The wrapper has a better
// record of its own.
func addFailure(ledger *verdict.Ledger, failure chat.Failure, declared []verdict.Declared) {
	var named []verdict.Declared
	for _, d := range declared {
		if d.Event == failure.Event && isNamed(d.Label, failure.Names) {
			named = append(named, d)
		}
	}
	run := verdict.Run{Topic: failure.Topic, At: failure.At, Ending: verdict.Exited, Exit: 1, NoStatus: true}
	if failure.Refusal != "" && len(named) == 1 {
		run = resultOfRefusal(failure, named[0])
	}
	for _, d := range named {
		if !verdict.Describe(d.Words).Wrapped {
			ledger.Add(d.Label, run)
		}
	}
	if len(named) == 0 && failure.Names != guardName {
		ledger.Add("", run)
	}
}

// isNamed allows for the variables that Gemini CLI has filled into a command.
func isNamed(label, names string) bool {
	if !strings.Contains(label, "$") {
		return strings.Contains(", "+names+", ", ", "+label+", ")
	}
	parts := regexp.MustCompile(`\$(\w+|\{[^}]+\})`).Split(label, -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	matches, _ := regexp.MatchString(`(?s)(^|, )`+strings.Join(parts, ".*")+`(, |$)`, names)
	return matches
}

// resultOfRefusal tells a hook that meant to refuse from one that has crashed, since
// Gemini CLI takes any text with a status above 1 for a refusal.
func resultOfRefusal(failure chat.Failure, d verdict.Declared) verdict.Run {
	run := verdict.Run{Topic: failure.Topic, At: failure.At, Ending: verdict.Exited, Exit: 2, NoStatus: true}
	run.Fail(d.Command, failure.Refusal)
	couldNotStart := strings.Contains(failure.Refusal, "bash: ") &&
		text.IsOneOf("found directory denied", failure.Refusal[strings.LastIndexByte(failure.Refusal, ' ')+1:])
	if !run.Accident && !couldNotStart {
		return verdict.Refused(failure.Topic, failure.At, failure.Refusal)
	}
	run.Exit, run.Complaint = 1, "it crashed, and the agent took that for a refusal: "+run.Complaint
	return run
}
