package core

import (
	"cmp"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/evidence"
	"interlock/model/text"
)

const (
	// longestCommand bounds what is shown of a command that waits for approval.
	longestCommand = 2000
	longestBranch  = 128
)

// Activity is what a live session is doing. Its text is foreign and not yet cleaned.
// The fields are those of a model.Session.
type Activity struct {
	// Status is "busy", "idle" or "waiting", or empty if that is unknown.
	Status, WaitingFor string
	Since, LastActive  time.Time
	APIError           bool
	Tool, Command      string
	ModeAt             time.Time
	Mode, Model        string
	SkipsApprovals     bool
	Version, Tmux      string
	TerminalPID        int
	Detached, MayWait  bool
	// Branch is the one that the agent has recorded. It is shown only where the
	// session's directory does not say.
	Branch string
	// Unknown has a sentence for each thing that cannot be told.
	Unknown []string
}

// addActivity completes the row of a live session with its branch, and with what its agent
// says that it is doing.
func addActivity(scope *Scope, row *model.Session, s *session) {
	if !s.decision.Lives {
		return
	}
	row.Branch = scope.reader.branch(s)
	agent := s.agent()
	if agent == nil || agent.Activity == nil {
		return
	}
	entry := s.entry.Registration
	a := Derive(scope, entry, func(scope *Scope) Activity { return cleanActivity(agent.Activity(scope, entry)) })
	row.Status, row.WaitingFor, row.StatusSince = a.Status, a.WaitingFor, a.Since
	row.APIError, row.Tool, row.Mode, row.SkipsApprovals, row.Model = a.APIError, a.Tool, a.Mode, a.SkipsApprovals, a.Model
	row.Command, row.ModeAt, row.LastActive = a.Command, a.ModeAt, a.LastActive
	row.Version, row.Tmux, row.Branch = cmp.Or(row.Version, a.Version), cmp.Or(row.Tmux, a.Tmux), cmp.Or(row.Branch, a.Branch)
	row.TerminalPID, row.Detached, row.MayWait, row.Unknown = a.TerminalPID, a.Detached, a.MayWait, strings.Join(a.Unknown, " ")
}

// branch asks nothing of a project that does not answer, or that lies in a container.
func (r *reader) branch(s *session) string {
	if r.w.Branch == nil || s.evidence.Auto.Overdue || s.evidence.Foreign {
		return ""
	}
	dir := s.cwd
	if s.entry != nil {
		dir = s.entry.Cwd // Git goes by the real path, however it was entered.
	}
	return evidence.Derive(r.cache, dir, func() (branch string) {
		r.cache.Optional(func() { branch = r.w.Branch(r.cache, dir) })
		return text.Cut(branch, longestBranch)
	})
}

func cleanActivity(a Activity) Activity {
	a.Status, a.WaitingFor, a.Tool = text.Cut(a.Status, 32), text.Cut(a.WaitingFor, 128), text.Cut(a.Tool, 64)
	a.Mode, a.Model, a.Version, a.Tmux = text.Cut(a.Mode, 32), text.Cut(a.Model, 64), text.Cut(a.Version, 32), text.Clean(a.Tmux)
	a.Command, a.Branch = text.Cut(a.Command, longestCommand), text.Cut(a.Branch, longestBranch)
	a.Since, a.ModeAt, a.LastActive = fitForJSON(a.Since), fitForJSON(a.ModeAt), fitForJSON(a.LastActive).Truncate(time.Minute)
	for i, sentence := range a.Unknown {
		a.Unknown[i] = text.Clean(sentence)
	}
	return a
}
