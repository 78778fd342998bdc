package verdict

import "slices"

// firings lists what is known to have fired, by event.
func (e *Evidence) firings() map[string][]Firing {
	byEvent, counts := map[string][]Firing{}, map[string]int{}
	for topic, list := range e.Ledger.Firings {
		counts[topic.Event] += len(list)
	}
	for event, n := range counts { // A busy session is assessed several times a second.
		byEvent[event] = make([]Firing, 0, n)
	}
	add := func(f Firing) { byEvent[f.Event] = append(byEvent[f.Event], f) }
	for _, list := range e.Ledger.Firings {
		for i, f := range list {
			f.overtaken = i == 0 && len(list) == keptFirings
			add(f)
		}
	}
	if f, ok := e.start(byEvent[SessionStart]); ok {
		add(f)
	}
	for _, r := range e.Records {
		add(Firing{Topic: r.Topic, ID: r.Firing, Began: r.began(), At: r.began(), early: true})
	}
	return byEvent
}

// start infers the firing that began this process's conversation, if no hook has left a
// record of it.
func (e *Evidence) start(known []Firing) (f Firing, ok bool) {
	l, started := e.Ledger, e.Started.Add(-startSlack)
	if e.Started.IsZero() || e.Rules.RecordedBy == "" || !e.Rules.Loaded.IsZero() || e.Reading || l.Unreadable ||
		slices.ContainsFunc(known, func(f Firing) bool { return f.At.After(started) }) ||
		slices.ContainsFunc(e.Records, func(r Record) bool { return r.Event == SessionStart && r.At.After(started) && r.Subject != "startup" }) {
		return f, false
	}
	f = Firing{Topic: Topic{SessionStart, "startup"}, Began: e.Started, At: e.Started, Over: true}
	if l.Replied.Before(e.Started) && e.Registered.After(f.At) && !e.Registered.After(e.Now) {
		// After /clear or /resume the registry names the conversation before its hooks begin.
		f.graceFrom = e.Registered
	}
	switch {
	case l.First.IsZero():
		f.early = true
		return f, !e.Prompted && e.Status != "waiting"
	case l.First.Before(started):
		f.Subject = "resume"
		return f, true
	}
	f.At = l.Prompted
	return f, !l.Cleared && !l.Prompted.IsZero()
}
