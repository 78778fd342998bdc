package codex

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/sources/codex/internal/rollout"
	"interlock/sources/codex/internal/settings"
)

// settleTime is how long the daemon and a transcript may disagree about a new turn.
const settleTime = 2 * time.Second

// Activity says what a thread is doing, by its transcript and by the daemon.
func (a *Agent) Activity(scope *core.Scope, session *consent.Registration) core.Activity {
	if !session.Thread {
		now := core.Activity{Unknown: []string{"Its state and its mode are unknown, because it was started with --ephemeral and records nothing."}}
		describePane(scope, &now, session.PID)
		return now
	}
	family := a.family(scope, session)
	if len(family) == 0 {
		return core.Activity{Turn: a.lastTurn(scope, session)}
	}
	own := family[0]
	now := core.Activity{Version: own.record.Version, Model: cmp.Or(own.record.Settings.Model, own.model)}
	if own.dir == "" {
		now.Unknown = append(now.Unknown, "Its directory is unknown until its first prompt, because Codex has not named it.")
	}
	if own.transcript == "" {
		now.Unknown = append(now.Unknown, "It has no transcript, which Codex begins at the first prompt.")
	}
	if why := a.whyUnreadable(scope, own); why != "" {
		now.Unknown = append(now.Unknown, "Its state and its mode are unknown, because "+why+".")
	} else {
		a.describeMode(scope, &now, own)
		a.describeState(scope, &now, session.Profile, family)
		describeTurn(&now, family)
	}
	a.describeTerminal(scope, &now, session.Profile, own)
	return now
}

// describeTurn counts what a thread's subagents do as its own.
func describeTurn(now *core.Activity, family []thread) {
	turn := family[0].record.Progress
	if turn.ChangedAt.Before(family[0].loaded().Add(-time.Second)) {
		turn = activity.Progress{} // It is an earlier process's.
	}
	for i, t := range family {
		now.LastActive = activity.Later(now.LastActive, activity.Later(t.record.LastActive, t.record.Since))
		now.MayRunCommands = now.MayRunCommands || len(t.record.Background) > 0
		if i > 0 {
			turn = turn.With(t.record.Progress)
		}
	}
	now.Turn = &turn
}

// whyUnreadable reports a transcript that cannot be relied on, and says why.
func (a *Agent) whyUnreadable(scope *core.Scope, t thread) string {
	fault := t.record.Fault()
	switch {
	case errors.Is(t.readErr, evidence.ErrOverdue):
		return "its transcript does not answer"
	case t.readErr != nil:
		fault = t.readErr.Error()
	case fault == "":
		return ""
	}
	a.reportTranscript(scope, t, fault)
	return "its transcript cannot be read: " + fault
}

func (a *Agent) reportTranscript(scope *core.Scope, t thread, fault string) {
	if version := t.record.Version; version != "" && version != settings.TestedVersion {
		fault += fmt.Sprintf(" (Codex %s wrote it, and interlock was tested with %s)", version, settings.TestedVersion)
	}
	scope.Report(model.UnknownFormat, a.Name(), fmt.Errorf("the Codex transcript %s cannot be read: %s", filepath.Base(t.transcript), fault))
}

func (a *Agent) describeMode(scope *core.Scope, now *core.Activity, t thread) {
	switch recorded := t.record.Settings; {
	case recorded == rollout.Settings{}:
		now.Unknown = append(now.Unknown, "Its mode is not recorded before its first prompt.")
	case recorded.Policy == "never" && recorded.Sandbox == "disabled":
		now.Mode, now.SkipsApprovals = "bypassPermissions", true
	case recorded.Policy == "never":
		now.Mode, now.SkipsApprovals = recorded.Policy, true
	case !slices.Contains([]string{"on-request", "on-failure", "untrusted", "granular"}, recorded.Policy):
		now.Unknown = append(now.Unknown, "Its mode is unknown, because its transcript names none that interlock knows.")
		a.reportTranscript(scope, t, fmt.Sprintf("it has the unknown approval policy %q", recorded.Policy))
	case recorded.Reviewer != "" && recorded.Reviewer != "user":
		now.Mode, now.SkipsApprovals = recorded.Reviewer, true
	default:
		now.Mode = recorded.Policy
	}
	if now.Mode != "" {
		now.ModeAt = t.record.SettingsAt
	}
}

// isBusy is false for a turn that an earlier process has left unfinished.
func (t thread) isBusy() bool {
	return t.record.Busy && !t.record.Since.Before(t.loaded().Add(-time.Second))
}

// describeState counts a session as busy, or as waiting, if one of its subagents is.
func (a *Agent) describeState(scope *core.Scope, now *core.Activity, profile string, family []thread) {
	own := family[0].record
	now.Status, now.Since, now.APIError = "idle", own.Since, own.Failed
	var doubt string
	for _, t := range family {
		if !t.isBusy() {
			continue
		}
		answer, whyNot := a.statusOf(scope, profile, t)
		switch {
		case answer.state == "idle" && scope.Cache.Now().Sub(t.record.Since) > settleTime:
			continue // The daemon has taken up a thread whose last turn was left unfinished.
		case answer.waitsFor != "":
			now.Status, now.Since, now.APIError = "waiting", t.record.Since, false
			now.WaitingFor = cmp.Or(map[string]string{"waitingOnApproval": "permission prompt", "waitingOnUserInput": "input"}[answer.waitsFor], answer.waitsFor)
			if calls := t.record.Progress.Open; len(calls) > 0 {
				now.Tool, now.Command, now.Since = calls[0].Tool, cmp.Or(calls[0].Command, calls[0].Other), calls[0].At
			}
			return
		case whyNot != "" && len(t.record.Progress.Open) > 0 && t.record.Settings.Policy != "never":
			doubt = whyNot
		}
		now.Status, now.APIError = "busy", false
	}
	if doubt != "" {
		now.MayWait = true
		now.Unknown = append(now.Unknown, "Whether it waits for your approval is unknown: "+doubt+".")
	}
}

// statusOf gives the daemon's word on a busy thread, or says why there is none. One
// connection asks about all of a profile's busy threads.
func (a *Agent) statusOf(scope *core.Scope, profile string, t thread) (answer threadAnswer, whyNot string) {
	if !t.inDaemon {
		return answer, "only Codex's shared daemon tells that, and this thread runs outside it"
	}
	var ids []string
	var question string
	asked := time.Now()
	for _, other := range a.threads(scope.Apart(), profile) {
		if other.inDaemon && other.isBusy() {
			ids, question = append(ids, other.id), question+" "+other.record.Turn.ID
			for _, call := range other.record.Progress.Open {
				question += " " + call.ID
			}
		}
	}
	answers, known := a.statuses.Latest(scope.Cache, "busy threads in "+profile, question, func() (threadAnswers, bool) {
		answers := readThreads(profile, ids)
		isActive := func(id string) bool { return answers.threads[id].state != "idle" }
		return answers, slices.ContainsFunc(ids, isActive) || time.Since(asked) < settleTime
	})
	answer, answered := answers.threads[t.id]
	switch {
	case !known || (!answered && answers.failure == ""):
		return answer, "Codex's daemon has not said yet"
	case !answered:
		return answer, "Codex's daemon was asked, but " + answers.failure
	case !slices.Contains([]string{"active", "idle", "notLoaded", "systemError"}, answer.state):
		scope.Report(model.UnknownFormat, a.Name(), fmt.Errorf("the daemon of Codex names the unknown state %q", answer.state))
		return answer, "Codex's daemon names a state that interlock does not know"
	}
	return answer, ""
}

func (a *Agent) describeTerminal(scope *core.Scope, now *core.Activity, profile string, t thread) {
	if !t.inDaemon {
		describePane(scope, now, t.holder.PID)
		return
	}
	answers := a.terminalsOf(scope, profile, t.holder)
	found, answered := answers.terminals[t.id]
	switch p := found.process; {
	case !answered && answers.failure != "":
		now.Unknown = append(now.Unknown, "Whether its terminal is still open is unknown: Codex's daemon was asked, but "+answers.failure+".")
	case p.PID != 0 && consent.JudgeProcess(scope.Process(p.PID), p.Start) == consent.Running:
		now.TerminalPID = p.PID
		describePane(scope, now, p.PID)
	default:
		now.Detached = found.gone || p.PID != 0
	}
}

func describePane(scope *core.Scope, now *core.Activity, pid int) {
	l := launchOf(scope, pid)
	now.Tmux, now.Multiplexer = l.Variables["TMUX_PANE"], l.Multiplexer()
}

// terminalsOf asks again whenever a thread or a process of Codex comes or goes, and
// while a terminal is missing, since another may take its place.
func (a *Agent) terminalsOf(scope *core.Scope, profile string, daemon consent.Process) terminalAnswers {
	return core.Derive(scope, profile, func(scope *core.Scope) terminalAnswers {
		var ids []string
		for _, t := range a.threads(scope.Apart(), profile) {
			if t.inDaemon && t.id == t.session {
				ids = append(ids, t.id)
			}
		}
		candidates := slices.DeleteFunc(a.processes(scope.Apart()), func(p consent.Process) bool { return p.PID == daemon.PID })
		answers, _ := a.terminals.Latest(scope.Cache, "terminals in "+profile, fmt.Sprint(ids, candidates), func() (terminalAnswers, bool) {
			answers := findTerminals(profile, ids, daemon, candidates)
			return answers, answers.failure != "" || slices.ContainsFunc(ids, func(id string) bool { return answers.terminals[id].gone })
		})
		return answers
	})
}

// timeline reads the end of a thread's transcript, and of those of the subagents that it names.
func timeline(scope *core.Scope, session *consent.Registration, want activity.Request) activity.Timeline {
	return rollout.Format().Read(scope.Cache, session.Transcript, want, func(threads []string) (paths []string) {
		for _, id := range threads {
			if isThreadID(id) {
				paths = append(paths, findTranscript(scope, session.Profile, lock{id: id}))
			}
		}
		return paths
	})
}
