package core

import (
	"slices"

	"interlock/model"
	"interlock/model/evidence"
	"interlock/model/text"
)

const (
	// logLookBack is how many entries of the log are searched for who armed a session.
	logLookBack = 200
	keptGrants  = 500
)

// GrantStore keeps the entries of the log that say who has armed a session, since the log
// itself moves on.
type GrantStore interface {
	Path() string
	Read() ([]model.Entry, error)
	Write([]model.Entry) error
}

// changesConsent reports whether an entry can be the reason why a session is armed, or is not.
func changesConsent(e model.Entry) bool {
	return e.Outcome == model.Done && (e.Action == model.Arm || e.Action == model.Reset || e.Action == model.Disarm)
}

func isAgentsGrant(e model.Entry) bool { return e.Caller != "" && e.Action != model.Disarm }

// keepGrant stores an agent's arm or reset. It is called under the lock of the arm
// files. The operator's own grant only takes an agent's away.
func (c *Core) keepGrant(s *session, verb model.Verb) error {
	if c.w.Grants == nil {
		return nil
	}
	e := model.Entry{Version: model.LogVersion, Time: c.w.Now().UTC(), Action: verb, Target: string(s.key), Outcome: model.Done}
	e.Caller, e.CallerName = c.callerForLog()
	old, _ := c.w.Grants.Read() // A damaged file starts afresh.
	kept := slices.DeleteFunc(slices.Clone(old), func(earlier model.Entry) bool { return earlier.Target == e.Target })
	if isAgentsGrant(e) {
		kept = append(kept[max(len(kept)+1-keptGrants, 0):], e)
	} else if len(kept) == len(old) {
		return nil
	}
	return c.w.Grants.Write(kept)
}

// addArmedBy marks the sessions that were armed by an agent's command, and not by the
// operator's. The log has what an older interlock did, and every disarm.
func (r *reader) addArmedBy(snapshot *model.Snapshot, found discovery) {
	if snapshot.Totals().Armed == 0 {
		return
	}
	recent, _ := evidence.File(r.cache, r.w.Log.Path(), func(string) ([]model.Entry, error) { return r.w.Log.Tail(logLookBack) })
	var kept []model.Entry
	if r.w.Grants != nil {
		kept, _ = evidence.File(r.cache, r.w.Grants.Path(), func(string) ([]model.Entry, error) { return r.w.Grants.Read() })
	}
	latest := map[string]model.Entry{}
	for _, e := range slices.Concat(kept, recent) {
		if changesConsent(e) && !e.Time.Before(latest[e.Target].Time) {
			latest[e.Target] = e
		}
	}
	for i, s := range found.sessions {
		row := &snapshot.Sessions[i]
		// An arm of one session without a socket is an arm of all that share its file.
		e := latest[string(s.key)]
		for _, sharer := range s.sharers {
			if other := latest[text.Clean(sharer.id)]; other.Time.After(e.Time) {
				e = other
			}
		}
		if row.Armed && isAgentsGrant(e) && !e.Time.Before(row.StartedAt) {
			row.ArmedBy, row.SelfArmed = text.Clean(e.CallerName), e.Caller == row.ID
		}
	}
}
