package core

import (
	"cmp"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/evidence"
	"interlock/model/text"
)

const longestBranch = 128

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
	Multiplexer        string
	TerminalPID        int
	Detached, MayWait  bool
	// Branch is the one that the agent has recorded. It is shown only where the
	// session's directory does not say.
	Branch string
	// Unknown has a sentence for each thing that cannot be told.
	Unknown []string

	// Turn is the sum of its events, or nil if that is unknown. Loading is set while some of
	// them are still being read.
	Turn    *activity.Progress
	Loading bool
	// AtDialog is set if what it waits at is no approval and no question of the model's.
	AtDialog bool
	// MayRunCommands is set if it has left a command to run in the background. The core
	// then looks whether one still does.
	MayRunCommands bool

	// conduct is that of Turn, which a line that cannot be read does not void.
	conduct activity.Conduct
}

// activityOf is empty for a session whose agent says nothing of that.
func activityOf(scope *Scope, s *session) Activity {
	agent := s.agent()
	if agent == nil || agent.Activity == nil {
		return Activity{}
	}
	entry := s.entry.Registration
	return Derive(scope, entry, func(scope *Scope) Activity { return cleanActivity(agent.Activity(scope, entry)) })
}

// addActivity completes the row of a live session with its branch, and with what its agent
// says that it is doing.
func addActivity(scope *Scope, row *model.Session, s *session) {
	if !s.decision.Lives {
		return
	}
	r := scope.reader
	row.Branch, row.Repository = r.checkout(s)
	if agent := s.agent(); agent == nil || agent.Activity == nil {
		return
	}
	a := activityOf(scope, s)
	s.activity = a
	row.Status, row.WaitingFor, row.StatusSince = a.Status, a.WaitingFor, a.Since
	row.APIError, row.Tool, row.Mode, row.SkipsApprovals, row.Model = a.APIError, a.Tool, a.Mode, a.SkipsApprovals, a.Model
	row.Command, row.ModeAt, row.LastActive = a.Command, a.ModeAt, a.LastActive
	row.Version, row.Tmux, row.Branch = cmp.Or(row.Version, a.Version), cmp.Or(row.Tmux, a.Tmux), cmp.Or(row.Branch, a.Branch)
	row.Multiplexer = a.Multiplexer
	row.TerminalPID, row.Detached, row.MayWait, row.Unknown = a.TerminalPID, a.Detached, a.MayWait, strings.Join(a.Unknown, " ")
	row.Background = a.Status == "idle" && (s.entry.Background || (a.MayRunCommands && r.runsCommands(s, a.Since)))
	if a.Turn != nil {
		work := activity.Work{Busy: a.Status == "busy" || (a.Status == "waiting" && !a.AtDialog), Idle: a.Status == "idle" && !a.Loading, Since: a.Since}
		turn, due := s.ownProgress(a).Turn(work, r.now())
		row.Turn = cleanTurn(turn)
		r.cache.DueAt(due)
	}
}

// ownProgress leaves out what belongs to an earlier process, whose conversation this one has resumed.
func (s *session) ownProgress(a Activity) activity.Progress {
	if a.Turn == nil || a.Turn.ChangedAt.Before(s.startedAt().Add(-activity.Lag)) {
		return activity.Progress{}
	}
	return *a.Turn
}

func cleanTurn(t activity.Turn) activity.Turn {
	d := &t.Details
	t.StartedAt, t.EndedAt, d.ChangedAt = fitForJSON(t.StartedAt), fitForJSON(t.EndedAt), fitForJSON(d.ChangedAt)
	t.Tool, d.Tool, d.Command = text.Cut(t.Tool, 64), text.Cut(d.Tool, 64), text.Cut(d.Command, activity.LongestCommand)
	d.Error = activity.APIError{Status: d.Error.Status, Message: text.Clean(d.Error.Message)}
	if t.State == "" {
		return activity.Turn{}
	}
	return t
}

// checkout asks nothing of a project that does not answer, or that lies in a container.
func (r *reader) checkout(s *session) (branch, repository string) {
	if r.w.Branch == nil || s.evidence.Auto.Overdue || s.evidence.Foreign {
		return "", ""
	}
	dir := s.cwd
	if s.entry != nil {
		dir = s.entry.Cwd // Git goes by the real path, however it was entered.
	}
	type checkout struct{ branch, repository string }
	found := evidence.Derive(r.cache, dir, func() (found checkout) {
		r.cache.Optional(func() {
			found.branch = text.Cut(r.w.Branch(r.cache, dir), longestBranch)
			if r.w.Repository != nil {
				found.repository = text.Clean(r.w.Repository(r.cache, dir))
			}
		})
		return found
	})
	return found.branch, found.repository
}

func cleanActivity(a Activity) Activity {
	a.Status, a.WaitingFor, a.Tool = text.Cut(a.Status, 32), text.Cut(a.WaitingFor, 128), text.Cut(a.Tool, 64)
	a.Mode, a.Model, a.Version, a.Tmux = text.Cut(a.Mode, 32), text.Cut(a.Model, 64), text.Cut(a.Version, 32), text.Clean(a.Tmux)
	a.Multiplexer = text.Cut(a.Multiplexer, 32)
	a.Command, a.Branch = text.Cut(a.Command, activity.LongestCommand), text.Cut(a.Branch, longestBranch)
	a.Since, a.ModeAt, a.LastActive = fitForJSON(a.Since), fitForJSON(a.ModeAt), fitForJSON(a.LastActive).Truncate(time.Minute)
	if a.Turn != nil {
		a.conduct = a.Turn.Conduct
	}
	if a.Turn != nil && a.Turn.HasGap {
		a.Turn, a.Unknown = nil, append(a.Unknown, "Its turn is unknown, because a line of its transcript is cut short, too large or of an unknown shape.")
	}
	for i, sentence := range a.Unknown {
		a.Unknown[i] = text.Clean(sentence)
	}
	return a
}
