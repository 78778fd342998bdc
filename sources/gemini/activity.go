package gemini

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
	"interlock/sources/gemini/internal/chat"
	"interlock/sources/internal/file"
	"interlock/sources/procs"
)

// Activity says what a session is doing, once a hook has tied it to its transcript.
func (a *Agent) Activity(scope *core.Scope, session *consent.Registration) core.Activity {
	l := launchOf(scope, session.PID)
	now := core.Activity{Tmux: l.Variables["TMUX_PANE"], Multiplexer: l.Multiplexer(), Mode: l.approvalMode()}
	now.SkipsApprovals = now.Mode == "yolo"
	if record, whyNot := a.record(scope, session); record == nil {
		now.Unknown = append(now.Unknown, "Its state is unknown, because "+whyNot+".")
	} else {
		a.describeState(scope, &now, session, record)
	}
	if now.Mode == "" {
		now.Unknown = append(now.Unknown, "Its mode is unknown, because Gemini CLI records none.")
	} else {
		now.ModeAt = time.UnixMilli(session.StartedAt)
		now.Unknown = append(now.Unknown, "Its mode is the one that it was started with: Gemini CLI records no change.")
	}
	return now
}

const untied = "only a hook can tell which conversation it is in, and none of interlock's has run there"

// record reads a session's transcript, or says why it cannot.
func (a *Agent) record(scope *core.Scope, session *consent.Registration) (record *chat.Summary, whyNot string) {
	switch {
	case session.SessionID == "":
		return nil, untied
	case session.Transcript == "":
		return nil, "it has no transcript"
	}
	record, err := evidence.Growing(scope.Cache, session.Transcript, a.chats.Read)
	switch {
	case errors.Is(err, evidence.ErrOverdue):
		return nil, "its transcript does not answer"
	case file.Missing(err):
		return nil, "it has no transcript"
	case err == nil && record.Fault == "":
		return record, ""
	case err == nil:
		err = errors.New(record.Fault)
	}
	scope.Report(model.UnknownFormat, a.Name(), fmt.Errorf("the Gemini CLI transcript %s cannot be read: %w", filepath.Base(session.Transcript), err))
	return nil, "its transcript cannot be read: " + err.Error()
}

func (a *Agent) describeState(scope *core.Scope, now *core.Activity, session *consent.Registration, record *chat.Summary) {
	const callsFollowWithin = 300 * time.Millisecond
	now.Status, now.Model, now.LastActive, now.Turn = "idle", record.Model, record.LastActive, &activity.Progress{}
	own, started := record.Progress, time.UnixMilli(session.StartedAt)
	if cmp.Or(own.EndedAt, own.StartedAt).Before(started) {
		return // All that it records is from before this process resumed it.
	}
	now.Since, now.APIError, now.MayRunCommands = cmp.Or(own.EndedAt, own.StartedAt), own.State == activity.Failed, record.BackgroundAt.After(started)
	*now.Turn = a.withSubagents(scope, session, own)
	if settled := own.EndedAt.Add(callsFollowWithin); own.State == activity.Done && settled.After(scope.Cache.Now()) && own.EndedAt.Before(scope.Cache.Now()) {
		scope.Cache.DueAt(settled) // Calls may yet follow the text of this reply.
		now.Since = own.StartedAt
	} else if own.State != activity.Running {
		return
	}
	now.Status = "busy"
	call, outcome := now.Turn.Latest()
	switch tie := a.tieOf(scope, session); {
	case outcome != activity.Running:
	case tie.AskedAt.After(call.At) && !a.hasBegunCommand(scope, session, tie.AskedAt):
		now.Status, now.WaitingFor, now.Tool, now.Since = "waiting", "permission prompt", call.Tool, tie.AskedAt
		now.Command = cmp.Or(call.Command, call.Other)
		if call.Tool != chat.ShellTool {
			now.Unknown = append(now.Unknown, "Gemini CLI records no approval, so it shows as waiting until the tool has ended.")
		}
	case !tie.HearsAsking:
		now.MayWait = true
		now.Unknown = append(now.Unknown, "Whether it waits for your approval is unknown: only the guard is told that.")
	}
}

// subagentsOf lists the transcripts of a session's subagents.
func subagentsOf(scope *core.Scope, session *consent.Registration) (paths []string) {
	dir := subagentFolder(session)
	names, _ := evidence.Folder(scope.Cache, dir, file.Names)
	for _, name := range slices.Sorted(slices.Values(names)) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func subagentFolder(session *consent.Registration) string {
	return filepath.Join(filepath.Dir(session.Transcript), filepath.Base(session.SessionID))
}

func (a *Agent) withSubagents(scope *core.Scope, session *consent.Registration, turn activity.Progress) activity.Progress {
	for _, path := range subagentsOf(scope, session) {
		if record, err := evidence.Growing(scope.Cache, path, a.chats.ReadFromAnchor); err == nil {
			turn = turn.With(record.Progress)
		}
	}
	return turn
}

// timeline reads the end of a session's transcripts. Only a hook tells of /clear, after which there is a new one.
func (a *Agent) timeline(scope *core.Scope, session *consent.Registration, want activity.Request) (timeline activity.Timeline) {
	if session.SessionID == "" {
		timeline.Note("It has no timeline, because " + untied + ".")
		return timeline
	}
	timeline = chat.Format().Read(scope.Cache, session.Transcript, want, func([]string) []string { return subagentsOf(scope, session) })
	if moved := a.tieOf(scope, session).MovedAt; !moved.IsZero() && (len(timeline.Entries) == 0 || timeline.Entries[0].Time.After(moved)) {
		timeline.Entries = append(timeline.Entries, activity.Entry{Time: moved, Kind: activity.ActionEntry, Action: activity.ClearAction})
	}
	return timeline
}

// hasBegunCommand is the only sign that the person has approved a command.
func (a *Agent) hasBegunCommand(scope *core.Scope, session *consent.Registration, asked time.Time) bool {
	const tick = 10 * time.Millisecond
	pid := session.PID
	begun, _ := a.answers.Latest(scope.Cache, fmt.Sprint("the commands of ", pid, " since ", asked.UnixMilli()), "", func() (begun, again bool) {
		var system procs.System
		worker := system.Process(pid)
		begun = slices.ContainsFunc(system.Children(pid), func(child consent.Process) bool {
			return !procs.StartTime(child).Before(asked.Add(-2*tick)) && a.IsCommand(worker, child)
		})
		return begun, !begun && worker.Life == consent.LifeRunning
	})
	return begun
}
