package gate

import "time"

// Moment is one instant on the clocks that a hold needs.
type Moment struct {
	Wall time.Time
	Boot string
	// Uptime is monotonic, and runs on through sleep.
	Uptime time.Duration
}

// Hold is the content of a hold's file. The zero value never ends, which is how
// a file that cannot be read counts.
type Hold struct {
	Since time.Time `json:"since,omitzero"`
	// For is 0 for a hold that only the operator ends.
	For time.Duration `json:"for_ns,omitempty"`
	// Boot and From say when For began. Until is only for people.
	Boot  string        `json:"boot_id,omitempty"`
	From  time.Duration `json:"from_uptime_ns,omitempty"`
	Until time.Time     `json:"until,omitzero"`
}

// NewHold begins now, and lasts for d, or with 0 until it is released.
func NewHold(now Moment, d time.Duration) Hold {
	h := Hold{Since: now.Wall.UTC().Truncate(time.Second)}
	if d > 0 {
		h.For, h.Boot, h.From, h.Until = d, now.Boot, now.Uptime, now.Wall.Add(d).UTC().Truncate(time.Second)
	}
	return h
}

// Left is the time that h has still to run. It never asks the wall clock, which
// can be stepped. After a reboot the only time proven to have passed is the new
// uptime, so the hold starts over.
func (h Hold) Left(now Moment) time.Duration {
	switch {
	case h.For <= 0 || h.From < 0:
		return Forever
	case h.Boot != now.Boot || h.From > now.Uptime:
		return h.For - now.Uptime
	}
	return h.For - (now.Uptime - h.From)
}

// Ends is when h will end, for people, or the zero time.
func (h Hold) Ends(now Moment) time.Time {
	left := h.Left(now)
	if left == Forever {
		return time.Time{}
	}
	if ends := now.Wall.Add(left); ends.Sub(h.Until).Abs() > time.Minute {
		return ends.UTC().Round(time.Minute)
	}
	return h.Until
}

// Extended is h after a second pause, which never shortens it.
func (h Hold) Extended(by Hold, now Moment) Hold {
	switch left := h.Left(now); {
	case left <= 0:
		return by
	case left >= by.Left(now):
		return h
	}
	by.Since = h.Since
	return by
}
