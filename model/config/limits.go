package config

import "math"

// Limits is the [limits] table. Each is off at 0.
type Limits struct {
	Calls   int     `toml:"calls"`
	Minutes float64 `toml:"minutes"`
	Repeats int     `toml:"repeats"`
}

// Usable turns off each limit that is out of bounds.
func (l Limits) Usable() Limits {
	if math.IsNaN(l.Minutes) || math.IsInf(l.Minutes, 0) {
		l.Minutes = 0
	}
	return Limits{max(l.Calls, 0), max(l.Minutes, 0), max(l.Repeats, 0)}
}

func (l Limits) check() (faults []Fault) {
	const message = "it must be a number above 0, or 0 for no limit"
	usable := l.Usable()
	if l.Calls != usable.Calls {
		faults = append(faults, Fault{"limits.calls", message})
	}
	if l.Minutes != usable.Minutes {
		faults = append(faults, Fault{"limits.minutes", message})
	}
	if l.Repeats != usable.Repeats {
		faults = append(faults, Fault{"limits.repeats", message})
	}
	return faults
}
