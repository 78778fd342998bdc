package core

import (
	"cmp"
	"math"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/activity"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/text"
)

func (c *Core) listTimeline(a model.Action, res *model.Result) {
	if len(a.Targets) != 1 || a.For < 0 {
		res.Add(model.Refused.Because(model.CodeUsage, "a timeline is that of one session, and of a time above zero if any"))
		return
	}
	want := activity.Request{Entries: min(cmp.Or(max(a.Lines, 0), activity.MostEntries), activity.MostEntries)}
	if a.For > 0 {
		want.Since = c.w.Now().Add(-a.For)
	}
	r := c.newReader().withoutProjects()
	sessions := c.amongShown(a.Targets[0])
	if sessions == nil {
		sessions = r.resolveAny(a.Targets, res)
	}
	for _, s := range sessions {
		if s.replaced() {
			res.Add(s.refuseReplaced())
			return
		}
		listing(func(*Core, model.Action) (model.Listing, error) {
			return model.Listing{Timeline: r.timeline(s.session, want)}, nil
		})(c, a, res)
	}
}

// amongShown finds the session of a console's row without reading all the others again.
func (c *Core) amongShown(t model.Target) []chosen {
	for _, s := range *cmp.Or(c.shown.Load(), new([]*session)) {
		if s.target() == (model.Target{Name: t.Name, Identity: t.Identity}) {
			return []chosen{{session: s}}
		}
	}
	return nil
}

func (r *reader) timeline(s *session, want activity.Request) *activity.Timeline {
	var t activity.Timeline
	if agent := s.agent(); agent != nil && agent.Timeline != nil {
		t = agent.Timeline(r.newScope(), s.entry.Registration, want)
		r.endUnrecordedTurn(&t, s)
	} else {
		t.Note("No agent that interlock can read lists this session, so only interlock's own actions are shown.")
	}
	hasNoTime := func(e activity.Entry) bool { return e.Time.IsZero() }
	if slices.ContainsFunc(t.Entries, hasNoTime) {
		t.Entries = slices.DeleteFunc(t.Entries, hasNoTime)
		t.Note("Some entries are missing, because their times are of an unknown shape.")
	}
	t.Cut(want)
	if t.HasEarlier {
		want.Since = t.Entries[0].Time
	}
	logged, err := r.loggedOn(s, want.Since)
	if err != nil {
		t.Note("interlock's own actions are missing, because the audit log cannot be read: " + err.Error() + ".")
	}
	for _, e := range logged {
		t.AddLogged(timelineEntry(e))
	}
	t.Cut(want)
	t.Entries = append(make([]activity.Entry, 0, len(t.Entries)), t.Entries...)
	for i := range t.Entries {
		e := &t.Entries[i]
		e.Time, e.ID, e.Tool, e.From = fitForJSON(e.Time), text.Cut(e.ID, 128), text.Cut(e.Tool, 64), text.Cut(e.From, 64)
		e.Command = text.Cut(e.Command, activity.LongestCommand)
	}
	for i, note := range t.Notes {
		t.Notes[i] = text.Clean(note)
	}
	return &t
}

// endUnrecordedTurn closes a turn that the transcript leaves open, where it cannot be running.
func (r *reader) endUnrecordedTurn(t *activity.Timeline, s *session) {
	rested := activity.Later(time.UnixMilli(s.entry.StatusAt), t.ChangedAt()).Add(activity.Lag)
	switch {
	case !s.decision.Lives && s.entry.Status != "idle":
		t.Stop(activity.ByDeath)
	case !s.decision.Lives, t.ChangedAt().Before(s.startedAt().Add(-activity.Lag)):
		t.Stop("")
	case s.entry.Status != "idle" || rested.After(r.now()):
	case s.entry.Background:
		t.Interrupt("")
	default:
		t.Stop("")
	}
}

// loggedOn gives the entries of the audit log since a time that have changed something for a
// session. It reads the log from its end, and no further than it must.
func (c *Core) loggedOn(s *session, since time.Time) ([]model.Entry, error) {
	if !s.isThread() { // An earlier session may have had its id.
		since = activity.Later(since, s.startedAt())
	}
	for n := 64; ; n *= 8 {
		entries, err := c.Log(n)
		if err != nil || len(entries) < n || entries[0].Time.Before(since) {
			return slices.DeleteFunc(entries, func(e model.Entry) bool {
				wasLockedDown := (e.Action == model.Lockdown || e.Action == model.ReleaseLockdown) && e.Target == string(gate.Lockdown) && s.decision.Lives && e.Time.After(s.startedAt())
				return e.Time.Before(since) || e.Outcome == model.Unchanged || (!s.isTargetOf(e) && !wasLockedDown)
			}), err
		}
	}
}

// isTargetOf counts an arm or a disarm of any session with which it shares an arm file.
func (s *session) isTargetOf(e model.Entry) bool {
	isTarget := func(other *session) bool { return text.Clean(other.id) == e.Target }
	isOwnKey := e.Target == string(s.key) && e.Time.After(s.startedAt())
	return isTarget(s) || (s.key != "" && isOwnKey) || (changesConsent(e) && e.Time.After(s.startedAt()) && slices.ContainsFunc(s.sharers, isTarget))
}

func timelineEntry(e model.Entry) activity.Entry {
	if e.Sender() != "" {
		return activity.Entry{Time: e.Time, Kind: activity.PushEntry, Route: guard.RouteName(e.Code), From: e.From, Outcome: activity.Refused, By: activity.ByGuard}
	}
	entry := activity.Entry{Time: e.Time, Kind: activity.ActionEntry, Action: string(e.Action), Outcome: activity.Outcome(e.Outcome), By: activity.Actor(e.Actor())}
	if e.Limit() != "" {
		entry.Action += " at its " + e.Code
	}
	switch e.Code {
	case "seen":
		entry.Action = "mark as seen"
	case model.CodeHaltTimedOut:
		entry.Action = "end the wait of a held call"
	}
	return entry
}

// listSessionLog also finds a session that has gone, by the name or the id under which it was logged.
func (c *Core) listSessionLog(a model.Action, res *model.Result) {
	if len(a.Targets) != 1 {
		res.Add(model.Refused.Because(model.CodeUsage, "name one session"))
		return
	}
	var resolved model.Result
	name, sessions := a.Targets[0].Name, c.newReader().withoutProjects().resolveAny(a.Targets, &resolved)
	all, err := c.listLog(model.Action{Lines: math.MaxInt})
	all.Log = slices.DeleteFunc(all.Log, func(e model.Entry) bool {
		return e.Name != name && e.Target != name && (len(sessions) == 0 || !sessions[0].isTargetOf(e))
	})
	if err == nil && len(sessions)+len(all.Log) == 0 {
		res.Add(resolved.Outcomes...)
		return
	}
	all.Log = all.Log[max(len(all.Log)-max(a.Lines, 0), 0):]
	listing(func(*Core, model.Action) (model.Listing, error) { return all, err })(c, a, res)
}
