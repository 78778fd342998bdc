package core

// This file is about the sessions that have a row, and that no consent or halt applies to:
// those that have not begun, and those that have died.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/text"
)

// dialogShowsAfter keeps a question that is answered at once off the screen.
const dialogShowsAfter = 3 * time.Second

// withoutConsent is a session that has no arm file, and that nothing can arm.
func withoutConsent(id string, entry *registration, life consent.Reason) *session {
	s := &session{id: id, entry: entry, cwd: entry.Cwd, evidence: consent.Evidence{File: consent.File{State: consent.FileAbsent}}}
	s.decision = consent.Decision{State: consent.Off, Reason: consent.Ended, OwnerReason: life}
	if life == consent.Running {
		s.decision.Lives, s.decision.Reason = true, consent.NeverArmed
	}
	return s
}

// starting lists the sessions that sit at a dialog before they begin.
func (r *reader) starting() (sessions []*session) {
	for _, agent := range r.agents {
		if agent.Starting == nil {
			continue
		}
		for _, entry := range agent.Starting(r.newScope()) {
			if shows := time.UnixMilli(entry.StartedAt).Add(dialogShowsAfter); shows.After(r.now()) {
				r.cache.DueAt(shows)
				continue
			}
			sessions = append(sessions, withoutConsent(fmt.Sprint("start-", entry.PID), &registration{Registration: entry, agent: agent}, consent.Running))
		}
	}
	return sessions
}

// ended lists the sessions whose process has gone and has left files behind, unless their
// conversation lives on in another. Those that are among found.sessions are the very same.
func (r *reader) ended(found discovery) (sessions []*session) {
	entries := slices.DeleteFunc(slices.Clone(found.agentEntries), func(e *registration) bool {
		return e.Thread || e.ParkedJob != "" || r.agentLife(e.Registration).Owner() != consent.Dead
	})
	for _, agent := range r.agents {
		if agent.Ended != nil {
			for _, entry := range agent.Ended(r.newScope()) {
				entries = append(entries, &registration{Registration: entry, agent: agent})
			}
		}
	}
	for _, entry := range entries {
		id := cmp.Or(entry.SessionID, fmt.Sprint("ended-", entry.PID))
		if entry.Socket != "" {
			id = string(entry.key)
		}
		isResumed := func(s *session) bool {
			return s.decision.Lives && s.entry != nil && (s.id == id || (entry.SessionID != "" && s.entry.SessionID == entry.SessionID))
		}
		switch at := slices.IndexFunc(found.sessions, func(s *session) bool { return s.entry == entry && !s.decision.Lives }); {
		case slices.ContainsFunc(found.sessions, isResumed):
		case at >= 0:
			sessions = append(sessions, found.sessions[at])
		default:
			sessions = append(sessions, withoutConsent(id, entry, consent.ProcessGone))
		}
	}
	return sessions
}

// addDeath marks the row of an ended session if that died in the middle of a turn, unless the
// user has seen that.
func (r *reader) addDeath(row *model.Session, s *session, acks ackIndex) {
	if s.entry.Status == "idle" || acks.wasKilled(s) {
		return
	}
	died := *row
	died.Needs, died.NeedsID = model.NeedDied, model.Digest(row.Identity, row.AgentSession)
	acks.clearSeen(&died)
	if died.Needs == "" {
		return
	}
	a := activityOf(r.newScope(), s)
	progress := s.ownProgress(a)
	// A registry's last word counts, unless the transcript has gone on to the end of the turn.
	wasAtWork := s.entry.Status != "" && !a.AtDialog && !progress.EndedAt.After(a.Since)
	if a.Loading || (progress.State != activity.Running && !wasAtWork) {
		return
	}
	if progress.State != activity.Running {
		progress = activity.Progress{StartedAt: a.Since, ChangedAt: a.Since}
	}
	progress.State, progress.StoppedBy, progress.EndedAt = activity.Interrupted, activity.ByDeath, progress.ChangedAt
	turn, _ := progress.Turn(activity.Work{}, r.now())
	died.Turn = cleanTurn(turn)
	died.NeedsSince, died.LastActive = died.Turn.EndedAt, died.Turn.EndedAt.Truncate(time.Minute)
	*row = died
}

// addUnlisted adds the rows of the sessions that are starting or have died. It comes last,
// since the rows are then no longer in the order of found.sessions.
func (r *reader) addUnlisted(snapshot *model.Snapshot, found discovery, acks ackIndex) {
	for _, s := range r.ended(found) {
		if at := slices.Index(found.sessions, s); at >= 0 {
			r.addDeath(&snapshot.Sessions[at], s, acks)
		} else if row, unseen := r.deathRow(s, acks); unseen {
			snapshot.Sessions = append(snapshot.Sessions, row)
		}
	}
	for _, s := range r.starting() {
		row := s.row()
		row.Starting, row.Status, row.StatusSince = true, "waiting", row.StartedAt
		row.Needs, row.NeedsSince, row.Way = model.NeedDialog, row.StartedAt, r.way(&row, s)
		row.Branch, row.Repository = r.checkout(s)
		snapshot.Sessions = append(snapshot.Sessions, row)
	}
	if len(snapshot.Sessions) > len(found.sessions) {
		slices.SortStableFunc(snapshot.Sessions, func(a, b model.Session) int { return cmp.Compare(a.Name, b.Name) })
	}
}

func (r *reader) deathRow(s *session, acks ackIndex) (row model.Session, unseen bool) {
	row = s.row()
	r.addDeath(&row, s, acks)
	return row, row.Needs != ""
}

// unseenDeaths gives the rows of those of the ended sessions that have died unseen.
func (r *reader) unseenDeaths(ended []*session) (rows []model.Session) {
	acks, _ := r.readAcks()
	for _, s := range ended {
		if row, unseen := r.deathRow(s, acks); unseen {
			rows = append(rows, row)
		}
	}
	return rows
}

// reapDeaths marks as seen that those of the sessions have died.
func (r *reader) reapDeaths(ended []*session, dryRun bool, res *model.Result) (cleared bool) {
	rows := gather(r, func() []model.Session { return r.unseenDeaths(ended) })
	for _, row := range rows {
		outcome, mark := model.Unchanged.Because("died", "would clear the row of %s, which has died", row.Name), row.Marks()[0]
		if !dryRun {
			outcome = model.Done.Because("died", "cleared the row of %s, which has died", row.Name)
			if err := r.storeAck(model.Ack{ID: mark.ID, Fingerprint: mark.Fingerprint, At: r.w.Now().UTC()}); err != nil {
				outcome = model.Failed.Because("write-failed", "the row of %s was kept: %v", row.Name, err)
			}
		}
		res.Add(outcome.On(row.ID, row.Name))
	}
	return len(rows) > 0
}

// hasNoConsent is true of a session that withoutConsent has made.
func (s *session) hasNoConsent() bool { return s.key == "" }

// refuseUnlisted is the answer to an action on such a session.
func (s *session) refuseUnlisted() model.Outcome {
	if s.decision.Lives {
		return s.outcome(model.Failed, "not-started", "%s has not started: it asks %s", s.name(), text.Clean(s.entry.WaitingFor))
	}
	return s.outcome(model.Failed, "ended", "%s has ended", s.name())
}
