package token

import (
	"time"

	"interlock/model/text"
)

// State is what a file amounts to.
type State string

// The states.
const (
	Active  State = "active" // unexpired: without GENTYR's key nothing can be called valid
	Expired State = "expired"
	Empty   State = "empty"
	Corrupt State = "corrupt"
	Missing State = "missing"
)

// Verdict is a file's content at one moment.
type Verdict struct {
	State State `json:"state"`
	// Until is when the last of its tokens ends, or ended.
	Until time.Time `json:"until,omitzero"`
	Fault string    `json:"fault,omitempty"`
	// Standing counts unexpired tokens, of which Pending still await approval.
	// A corrupt approvals file may have some too.
	Standing int `json:"standing"`
	Pending  int `json:"pending"`
	Expired  int `json:"expired"`
	// Fields describe a file that is one token, and Entries one that holds many.
	Fields  []Field `json:"fields,omitempty"`
	Entries []Entry `json:"entries,omitempty"`
}

// Entry is one approval.
type Entry struct {
	State   State     `json:"state"`
	Pending bool      `json:"pending"`
	Until   time.Time `json:"until,omitzero"`
	Fields  []Field   `json:"fields,omitempty"`
}

func (e entry) state(now time.Time) State {
	switch {
	case e.faulty:
		return Corrupt
	case e.spent || (!e.until.IsZero() && !now.Before(e.until)):
		return Expired
	}
	return Active
}

// Judge gives the verdict at now, and the next time at which it will differ.
func (k Kind) Judge(c Content, now time.Time) (v Verdict, next time.Time) {
	var ended time.Time
	for i, e := range c.entries {
		state := e.state(now)
		if e.faulty || e.spent {
			e.until = time.Time{}
		}
		switch {
		case state == Expired:
			v.Expired, ended = v.Expired+1, later(ended, e.until)
		case state == Active && k.Grants():
			v.Standing, v.Until = v.Standing+1, later(v.Until, e.until)
			if e.pending {
				v.Pending++
			}
			if next.IsZero() || e.until.Before(next) {
				next = e.until
			}
		}
		if k.entries == "" {
			v.Fields = e.fields
		} else if i < shownEntries {
			v.Entries = append(v.Entries, Entry{state, e.pending, e.until, e.fields})
		}
	}
	switch {
	case c.Fault != "":
		v.State, v.Fault = Corrupt, text.Clean(c.Fault)
	case len(c.entries) == 0:
		v.State = Empty
	case v.Expired == len(c.entries):
		v.State, v.Until = Expired, ended
	default:
		v.State = Active
	}
	return v, next
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
