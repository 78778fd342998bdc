package core

import (
	"slices"
	"strings"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/consent"
)

// addNeeds says of each live session whether it needs the user, and whether its turn is unseen.
// The rows of snapshot are in the order of found.sessions.
func (r *reader) addNeeds(snapshot *model.Snapshot, found discovery, acks ackIndex) {
	for i, s := range found.sessions {
		row := &snapshot.Sessions[i]
		if !s.decision.Lives || s.entry == nil {
			continue
		}
		typedAt := time.UnixMilli(s.entry.PromptedAt)
		if s.activity.Turn != nil {
			typedAt = activity.Later(typedAt, s.activity.Turn.TypedAt)
		}
		switch {
		case r.isSuspended(s, row):
			row.Needs = model.NeedSuspended
		case row.Waiting() && s.activity.AtDialog:
			row.Needs, row.NeedsSince = model.NeedDialog, row.StatusSince
		case row.Held != nil && !row.Waiting():
			row.Needs, row.NeedsSince = model.NeedHeld, row.HeldCalls()[0].Since
			row.NeedsID = model.Digest(row.Identity, row.HaltedAt.String()) // The next call of the same halt is no news.
		case row.NeedsYou():
			row.Needs, row.NeedsSince = row.Need().Reason, row.StatusSince
		case row.Consent != consent.Disarmed && (s.activity.Turn != nil || !s.activity.Loading):
			r.addRefusals(row, s, typedAt)
		}
		row.Unseen = row.Turn.State == activity.Done && !typedAt.After(row.Turn.EndedAt)
		acks.clearSeen(row)
	}
}

// isSuspended also has the processes looked at again and again, since no event tells that one
// has been stopped or continued.
func (r *reader) isSuspended(s *session, row *model.Session) (stopped bool) {
	if s.evidence.Agent != consent.Running {
		return false
	}
	for _, pid := range []int{s.entry.PID, row.TerminalPID} {
		if pid > 0 {
			isStopped := r.process(pid).Stopped
			r.probes.addProcess(pid, isStopped, isStopped || row.Status == "busy" || row.Status == "waiting")
			stopped = stopped || isStopped
		}
	}
	return stopped
}

// addRefusals goes by the senders that the guard has refused since the user last typed. So
// only a new sender brings back a need that the user has seen.
func (r *reader) addRefusals(row *model.Session, s *session, typedAt time.Time) {
	var senders []string
	for _, push := range r.guarding(s).memory.Refused {
		if push.At.After(typedAt) && !row.Allowed.Cover(push) {
			senders = append(senders, string(push.Route)+" "+push.From)
			row.NeedsSince = fitForJSON(push.At)
		}
	}
	if len(senders) > 0 {
		slices.Sort(senders)
		row.Needs, row.NeedsID = model.NeedRefused, model.Digest(row.Identity, typedAt.UTC().String(), strings.Join(senders, "\n"))
	}
}

// clearSeen takes from a row the marks that the user has seen.
func (acks ackIndex) clearSeen(row *model.Session) {
	for _, mark := range row.Marks() {
		switch {
		case acks[mark.ID].Fingerprint != mark.Fingerprint:
		case mark.Code == model.AlertDone:
			row.Unseen = false
		default:
			row.Needs, row.NeedsSince, row.NeedsID = "", time.Time{}, ""
		}
	}
}
