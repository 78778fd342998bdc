package gemini

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"interlock/model"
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
	activity := core.Activity{Tmux: l.Variables["TMUX_PANE"], Mode: l.approvalMode()}
	activity.SkipsApprovals = activity.Mode == "yolo"
	if record, whyNot := a.record(scope, session); record == nil {
		activity.Unknown = append(activity.Unknown, "Its state is unknown, because "+whyNot+".")
	} else {
		a.describeState(scope, &activity, session, record)
	}
	if activity.Mode == "" {
		activity.Unknown = append(activity.Unknown, "Its mode is unknown, because Gemini CLI records none.")
	} else {
		activity.ModeAt = time.UnixMilli(session.StartedAt)
		activity.Unknown = append(activity.Unknown, "Its mode is the one that it was started with: Gemini CLI records no change.")
	}
	return activity
}

// record reads a session's transcript, or says why it cannot.
func (a *Agent) record(scope *core.Scope, session *consent.Registration) (record *chat.Summary, whyNot string) {
	switch {
	case session.SessionID == "":
		return nil, "only a hook can tell which conversation it is in, and none of interlock's has run there"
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

func (a *Agent) describeState(scope *core.Scope, activity *core.Activity, session *consent.Registration, record *chat.Summary) {
	activity.Status, activity.Model, activity.LastActive = "idle", record.Model, record.LastActive
	if record.Since.Before(time.UnixMilli(session.StartedAt)) {
		return // All that it records is from before this process resumed it.
	}
	activity.Since, activity.APIError = record.Since, record.Failed
	if !record.Busy {
		return
	}
	activity.Status = "busy"
	switch tie := a.tieOf(scope, session); {
	case record.Tool == "":
	case tie.AskedAt.After(record.ToolSince) && !a.hasBegunCommand(scope, session, tie.AskedAt):
		activity.Status, activity.WaitingFor, activity.Tool, activity.Since = "waiting", "permission prompt", record.Tool, tie.AskedAt
		activity.Command = record.Command
		if record.Tool != shellTool {
			activity.Unknown = append(activity.Unknown, "Gemini CLI records no approval, so it shows as waiting until the tool has ended.")
		}
	case !tie.HearsAsking:
		activity.MayWait = true
		activity.Unknown = append(activity.Unknown, "Whether it waits for your approval is unknown: only the guard is told that.")
	}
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
