package tui

import (
	"fmt"
	"time"
)

const day = 24 * time.Hour

// clock is for a record, such as a line of the log. Everything else shows an age.
func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("Jan _2 15:04:05")
}

// age says how long ago since was. It is empty if that is unknown.
func age(since, now time.Time) string {
	switch d := now.Sub(since); {
	case since.IsZero():
		return ""
	case d < time.Minute:
		return "<1m"
	case d < 2*time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/day)
	}
}

// withAge puts the age of since into a format, and is empty if that is unknown.
func (s scene) withAge(format string, since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return fmt.Sprintf(format, age(since, s.now))
}
