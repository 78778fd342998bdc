package verdict

import (
	"maps"
	"slices"
	"strings"
	"time"

	"interlock/model/guard"
)

const (
	// History is how many runs of a hook are kept.
	History = 10
	// MaxHooks is how many hooks of a session are kept, and how many topics.
	MaxHooks    = 256
	keptFirings = 8
	labelLimit  = 4 << 10
)

// Key names a hook in a transcript. Label is empty where a record names none.
type Key struct{ Event, Label string }

// Label bounds a hook's command or status message for use in a Key.
func Label(command string) string { return strings.Clone(command[:min(len(command), labelLimit)]) }

// Series is a hook's latest runs, oldest first.
type Series struct {
	Runs []Run
	// Gave is set once any run has given a verdict.
	Gave bool
}

// Firing is evidence that an event fired.
type Firing struct {
	Topic
	ID string
	// The hooks were started no earlier than Began, and by At.
	Began, At time.Time
	// Over is set when all synchronous hooks are known to have ended.
	Over bool
	// Listed are the labels of the hooks that ran, where the transcript lists them.
	Listed []string
	// early firings are seen before any transcript would show a result.
	early bool
	// An overtaken firing gets no grace, or a long burst would leave none that
	// is old enough to judge.
	overtaken bool
	// graceFrom, if set, is when the grace begins, in place of At.
	graceFrom time.Time
}

// Ledger is all that is kept of a session's transcripts. The zero value is empty.
type Ledger struct {
	Series  map[Key]Series
	Firings map[Topic][]Firing
	// First is the time of the earliest line, Prompted of the first prompt, and
	// Replied of the agent's latest message.
	First, Prompted, Replied time.Time
	// Cleared is set when the conversation began with /clear.
	Cleared bool
	// Fault is the first thing in it that could not be understood, or why it is
	// Unreadable altogether.
	Fault      string
	Unreadable bool
	// Overdue is set when it is Unreadable because its disk does not answer.
	Overdue bool

	// LastPush is the latest pushed instruction that reached the model.
	LastPush guard.Push
	// Monitors are those that the session has started and that have not ended.
	Monitors []Monitor
	// Bridged is set once the conversation has been connected to Remote Control.
	Bridged bool
}

// Monitor is a monitor's description, with the id of the call that started it.
type Monitor struct{ CallID, Name string }

// Clone returns a copy that later additions to l leave alone.
func (l *Ledger) Clone() *Ledger {
	c := *l
	c.Series, c.Firings = maps.Clone(l.Series), maps.Clone(l.Firings)
	for key, series := range c.Series {
		c.Series[key] = Series{slices.Clone(series.Runs), series.Gave}
	}
	for topic, firings := range c.Firings {
		c.Firings[topic] = slices.Clone(firings)
	}
	return &c
}

// Since returns a copy without the firings and runs from before t.
func (l *Ledger) Since(t time.Time) *Ledger {
	c := l.Clone()
	for topic, firings := range c.Firings {
		c.Firings[topic] = slices.DeleteFunc(firings, func(f Firing) bool { return f.At.Before(t) })
	}
	for key, series := range c.Series {
		series.Runs = slices.DeleteFunc(series.Runs, func(r Run) bool { return r.At.Before(t) })
		c.Series[key] = series
	}
	return c
}

// Fail notes something that could not be understood.
func (l *Ledger) Fail(fault string) {
	if l.Fault == "" {
		l.Fault = fault
	}
}

// Add keeps a run.
func (l *Ledger) Add(label string, run Run) {
	key := Key{run.Event, label}
	s, known := l.Series[key]
	if !known && len(l.Series) >= MaxHooks {
		l.Fail("it names more than 256 hooks")
		return
	}
	if l.Series == nil {
		l.Series = map[Key]Series{}
	}
	l.Series[key] = Series{insert(s.Runs, run, History, func(r Run) time.Time { return r.At }), s.Gave || run.Line.Given()}
}

// Ran reports whether the hook has a run in that firing.
func (l *Ledger) Ran(key Key, firing string) bool { return ranIn(l.Series[key].Runs, firing) }

func ranIn(runs []Run, firing string) bool {
	return firing != "" && slices.ContainsFunc(runs, func(r Run) bool { return r.Firing == firing })
}

// Fire keeps a firing. More evidence of a known one can only end it.
func (l *Ledger) Fire(f Firing) {
	old, known := l.Firings[f.Topic]
	if !known && len(l.Firings) >= MaxHooks {
		return
	}
	if i := slices.IndexFunc(old, func(o Firing) bool { return f.ID != "" && o.ID == f.ID }); i >= 0 {
		if !f.Over {
			return
		}
		old = slices.Delete(old, i, i+1)
	}
	if l.Firings == nil {
		l.Firings = map[Topic][]Firing{}
	}
	l.Firings[f.Topic] = insert(old, f, keptFirings, func(f Firing) time.Time { return f.At })
}

// insert returns the latest n of list and item, in order of time. It reuses
// list, since a long transcript adds to it many thousands of times.
func insert[T Run | Firing](list []T, item T, n int, at func(T) time.Time) []T {
	i := len(list)
	for i > 0 && at(list[i-1]).After(at(item)) {
		i--
	}
	switch {
	case len(list) < n:
		return slices.Insert(list, i, item)
	case i > 0:
		copy(list, list[1:i])
		list[i-1] = item
	}
	return list
}
