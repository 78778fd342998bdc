package model

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// AlertOn says what rings the bell, notifies and runs on_attention. The zero value is the
// default: problems, and nothing else.
type AlertOn struct {
	// Waiting adds the sessions that need the user.
	Waiting bool
	// Done adds those that have finished a turn.
	Done bool
	// NoProblems leaves the problems out.
	NoProblems bool
}

// The codes of the alerts about a session's work. Each other NeedReason is its own code. They
// are no problems: they are in no Snapshot, and do not fail a check.
const (
	AlertWaiting  = "waiting"
	AlertAPIError = "api-error"
	AlertDone     = "done"
)

// Alerts lists what is worth an alert in one host's snapshot. Each is to be given once,
// for as long as its ID and its Fingerprint stay the same.
func (on AlertOn) Alerts(s *Snapshot) (alerts []Problem) {
	if !on.NoProblems {
		alerts = slices.Clip(s.Problems)
	}
	for i := range s.Sessions {
		row := &s.Sessions[i]
		if on.Waiting && row.NeedsYou() && (row.Needs != NeedHeld || row.HaltReason != "") {
			alerts = append(alerts, row.needAlert())
		}
		if on.Done && row.Unseen {
			alerts = append(alerts, row.doneAlert())
		}
	}
	return alerts
}

// NewAlerts lists the alerts of all hosts that an earlier snapshot did not have. A turn that ended
// before opened is not new, though it may seem so: a transcript is read after the first snapshot.
func (s *Snapshot) NewAlerts(before *Snapshot, opened time.Time) []Problem {
	type key struct{ host, id, fingerprint string }
	known := map[key]bool{}
	for _, p := range s.AlertOn.onEveryHost(before) {
		known[key{p.Host, p.ID, p.Fingerprint}] = true
	}
	return slices.DeleteFunc(s.AlertOn.onEveryHost(s), func(p Problem) bool {
		return known[key{p.Host, p.ID, p.Fingerprint}] || (p.Code == AlertDone && !p.Since.After(opened))
	})
}

func (on AlertOn) onEveryHost(s *Snapshot) []Problem {
	alerts := slices.Clone(on.Alerts(s))
	for _, h := range s.Hosts {
		if h.Last != nil {
			alerts = appendCopies(alerts, on.Alerts(h.Last), func(p *Problem) { p.Host = h.Name })
		}
	}
	return alerts
}

func (s *Session) alert(code, sentence string, since time.Time, fingerprint string) Problem {
	return Problem{
		Code: code, ID: code + ":" + s.ID, Message: s.Name + " " + sentence, Area: AreaSessions, Session: s.ID, IsNews: true, Since: since,
		Fingerprint: cmp.Or(fingerprint, Digest(s.Identity, since.UTC().Format(time.RFC3339Nano))),
	}
}

func (s *Session) needAlert() Problem {
	need := s.Need()
	if s.NeedsID != "" {
		need.Since = s.StartedAt // A sender that is refused again moves the time, and is no news.
	}
	return s.alert(need.Code, need.Sentence, need.Since, s.NeedsID)
}

func (s *Session) doneAlert() Problem {
	return s.alert(AlertDone, "has finished its turn.", s.Turn.EndedAt, "")
}

// Marks are what the row shows only until the user has seen it. Each is cleared by an Ack.
func (s *Session) Marks() (marks []Problem) {
	if s.Needs == NeedRefused || s.Needs == NeedDied {
		marks = append(marks, s.needAlert())
	}
	if s.Unseen {
		marks = append(marks, s.doneAlert())
	}
	return marks
}

// SessionOfMark gives the id of the session that a mark with that ID is about. found is false
// for the ID of a problem.
func SessionOfMark(id string) (session string, found bool) {
	code, session, _ := strings.Cut(id, ":")
	return session, code == AlertDone || code == string(NeedRefused) || code == string(NeedDied)
}
