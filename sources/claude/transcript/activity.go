package transcript

import (
	"cmp"
	"slices"
	"time"

	"interlock/model/activity"
	"interlock/model/verdict"
)

// Summary is all that is kept of a session's transcripts.
type Summary struct {
	Ledger *verdict.Ledger
	Activity
	// Waiting has the call that may wait for an approval, if there is one, of the session
	// and of each subagent. The latest comes last.
	Waiting []Call
	// Turn is the latest, with the work of the subagents.
	Turn activity.Progress
}

// Activity is what a transcript says of its session just now.
type Activity struct {
	// Mode is the permission mode of the latest prompt, which was sent at ModeAt.
	Mode   string
	ModeAt time.Time
	Model  string
	Branch string
	// FailedAt is set while the last thing that happened is a failed request to the API.
	FailedAt time.Time
	// LastActive is the time of the latest prompt, reply or result.
	LastActive time.Time
}

// Call is a call of a tool that has no result yet.
type Call struct {
	ID, Tool string
	At       time.Time
	// Path is the transcript, and offset the start of the call's line in it.
	Path   string
	offset int64
	// pastAsking is set once it has been started, or its turn has been left behind.
	pastAsking bool
	// isCopy is set if it was made in another conversation, whose history this one began with.
	isCopy bool
}

// Command reads from the transcript what the tool was asked to do.
func (c Call) Command() (command string, err error) {
	line, err := readLine(c.Line())
	input := inputIn(line, c.ID)
	return cmp.Or(input.Command, input.Other), err
}

// Line is where the call stands.
func (c Call) Line() activity.Line { return activity.Line{Path: c.Path, Offset: c.offset} }

// synthetic is the model of the replies that Claude Code writes by itself.
const synthetic = "<synthetic>"

// noteActivity takes what a line says of the session's state.
func (p *parser) noteActivity(r *record) {
	a := &p.activity
	switch r.Type {
	case "call-started":
		if i := p.findCall(r.ToolUseID); i >= 0 {
			p.calls[i].pastAsking = true
		}
		return
	case "assistant":
		if r.Sidechain { // A subagent's model and errors are not the session's.
			break
		}
		a.FailedAt = time.Time{}
		if r.APIError {
			a.FailedAt = p.at
		}
		if r.Message.Model != "" && r.Message.Model != synthetic {
			a.Model = name(r.Message.Model)
		}
	case "user":
		if r.Mode == "" { // Only a prompt has a mode.
			break
		}
		a.Mode, a.ModeAt, a.FailedAt = name(r.Mode), p.at, time.Time{}
		for i := range p.calls {
			p.calls[i].pastAsking = true
		}
	default:
		return
	}
	if r.Branch != "" {
		a.Branch = name(r.Branch)
	}
	a.LastActive = activity.Later(a.LastActive, p.at)
}

func (p *parser) findCall(id string) int {
	for i, call := range slices.Backward(p.calls) {
		if call.ID == id {
			return i
		}
	}
	return -1
}

// summary describes the session by its own transcript, paths[0]. Of a subagent's it takes
// only what the person would notice: what it does, and that it asks.
func (t *session) summary(paths []string) *Summary {
	s := &Summary{Ledger: t.ledger.Clone(), Activity: t.cursors[paths[0]].activity, Turn: t.cursors[paths[0]].progress.Clone()}
	if s.Branch == "HEAD" { // That is what is recorded outside a repository.
		s.Branch = ""
	}
	for _, path := range paths {
		c := t.cursors[path]
		s.LastActive = activity.Later(s.LastActive, c.activity.LastActive)
		if path != paths[0] {
			s.Turn = s.Turn.With(c.progress)
		}
		// Of several calls in one reply, Claude Code asks about the first.
		if i := slices.IndexFunc(c.calls, func(call Call) bool { return !call.pastAsking }); i >= 0 {
			call := c.calls[i]
			call.Path = path
			s.Waiting = append(s.Waiting, call)
		}
	}
	slices.SortFunc(s.Waiting, func(a, b Call) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Path, b.Path)) })
	return s
}
