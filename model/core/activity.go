package core

import (
	"cmp"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/text"
)

// longestCommand bounds what is shown of a command that waits for approval.
const longestCommand = 2000

// addActivity completes the row of a live session with what its agent says that it is doing.
func addActivity(scope *Scope, row *model.Session, s *session) {
	describer, ok := s.agent().(Describer)
	if !ok || !s.decision.Lives {
		return
	}
	type input struct{ entry *consent.Registration }
	entry := s.entry.Registration
	a := Derive(scope, input{entry}, func(scope *Scope) Activity { return cleanActivity(describer.Activity(scope, entry)) })
	row.Status, row.WaitingFor, row.StatusSince = a.Status, a.WaitingFor, a.Since
	row.APIError, row.Tool, row.Mode, row.SkipsApprovals, row.Model = a.APIError, a.Tool, a.Mode, a.SkipsApprovals, a.Model
	row.Command, row.ModeAt, row.LastActive = a.Command, a.ModeAt, a.LastActive
	row.Version, row.Tmux = cmp.Or(row.Version, a.Version), cmp.Or(row.Tmux, a.Tmux)
	row.TerminalPID, row.Detached, row.MayWait, row.Unknown = a.TerminalPID, a.Detached, a.MayWait, strings.Join(a.Unknown, " ")
}

func cleanActivity(a Activity) Activity {
	a.Status, a.WaitingFor, a.Tool = text.Cut(a.Status, 32), text.Cut(a.WaitingFor, 128), text.Cut(a.Tool, 64)
	a.Mode, a.Model, a.Version, a.Tmux = text.Cut(a.Mode, 32), text.Cut(a.Model, 64), text.Cut(a.Version, 32), text.Clean(a.Tmux)
	a.Command = text.Cut(a.Command, longestCommand)
	a.Since, a.ModeAt, a.LastActive = fitForJSON(a.Since), fitForJSON(a.ModeAt), fitForJSON(a.LastActive).Truncate(time.Minute)
	for i, sentence := range a.Unknown {
		a.Unknown[i] = text.Clean(sentence)
	}
	return a
}
