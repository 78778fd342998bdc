package tui

// A snapshot has no timelines. This file asks for that of one session, and again whenever
// a snapshot shows that it has changed.

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/activity"
)

const (
	// recentEntries is how much of a timeline is asked for to find a session's latest calls.
	recentEntries = 12
	// recentEvery is how often those are asked for while the cursor stays on a busy session.
	recentEvery = 2 * time.Second
)

// wanted is a request for a timeline. It differs whenever the answer may.
type wanted struct {
	target  model.Target
	entries int
	turn    activity.Turn
	lives   bool
	// loggedAt is the time of the host's latest action.
	loggedAt time.Time
}

// fetched is the answer. If failure is set, the timeline is empty.
type fetched struct {
	wanted
	timeline activity.Timeline
	failure  string
}

// fetchDue ends the rest between two requests for the same session's latest calls.
type fetchDue struct{}

// timelines has one request under way at a time, unless the cursor moves to another host.
// None of them delays a key.
type timelines struct {
	// asked is the latest request that is still wanted, and underWay the one that awaits its answer.
	asked, underWay wanted
	resting         bool
}

func (h *host) targetOf(s *model.Session) model.Target {
	t := s.Target()
	t.Host = h.link.Name
	return t
}

// wantedBy is the zero value if the view needs no timeline.
func wantedBy(v view, s scene) wanted {
	if timeline, ok := v.(*timelineView); ok {
		timeline.wantEarlier()
		h, session := s.find(timeline.target)
		if session == nil || h.old() {
			return wanted{}
		}
		w := wanted{target: timeline.target, entries: timeline.entries, turn: session.Turn, lives: session.Lives}
		if log := h.snap.Log; len(log) > 0 {
			w.loggedAt = log[len(log)-1].Time
		}
		return w
	}
	if r := v.table().selected(); r != nil && r.session != nil && r.session.Turn.State != "" && !r.host.old() {
		return wanted{target: r.host.targetOf(r.session), entries: recentEntries, turn: r.session.Turn}
	}
	return wanted{}
}

func (t *timelines) keepCurrent(backend Backend, v view, s scene) tea.Cmd {
	w := wantedBy(v, s)
	if w.target != t.asked.target || w.entries != t.asked.entries {
		t.asked, t.resting = wanted{}, false
	}
	if w == t.asked || t.resting || (t.underWay.entries > 0 && w.target.Host == t.underWay.target.Host) {
		return nil
	}
	t.asked, t.underWay, t.resting = w, w, w.entries == recentEntries && w.turn.State == activity.Running
	fetch := inBackground(func() tea.Msg {
		res := backend.Do(model.Action{Verb: model.ListTimeline, Host: w.target.Host, Targets: []model.Target{w.target}, Lines: w.entries})
		switch {
		case res.Listing != nil && res.Listing.Timeline != nil:
			return fetched{wanted: w, timeline: *res.Listing.Timeline}
		case len(res.Outcomes) > 0:
			return fetched{wanted: w, failure: res.Outcomes[0].Message}
		}
		return fetched{wanted: w, failure: "there was no answer"}
	})
	if t.resting {
		return tea.Batch(fetch, tea.Tick(recentEvery, func(time.Time) tea.Msg { return fetchDue{} }))
	}
	return fetch
}

func (c *console) takeTimeline(f fetched) {
	if f.wanted != c.timelines.underWay {
		return
	}
	c.timelines.underWay = wanted{}
	if v, ok := c.view().(*timelineView); ok && v.target == f.target && f.entries != recentEntries {
		v.take(f)
	} else if f.failure == "" {
		*c.scene.recent = f
	}
}
