package tui

import (
	"fmt"
	"time"
)

const day = 24 * time.Hour

// clock shows a fixed time rather than an age, so that nothing ticks.
func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("Jan _2 15:04:05")
}

// shortClock is a fixed time to the minute. It always names the day, since the screen
// is not drawn again at midnight.
func shortClock(t, now time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case now.Sub(t) < 5*day:
		return t.Local().Format("Mon 15:04")
	}
	return t.Local().Format("Jan 2")
}

// age says how long ago since was, with a space before it. It is empty if that is unknown.
func age(since, now time.Time) string {
	switch d := now.Sub(since); {
	case since.IsZero():
		return ""
	case d < time.Minute:
		return " <1m"
	case d < 2*time.Hour:
		return fmt.Sprintf(" %dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf(" %dh", d/time.Hour)
	default:
		return fmt.Sprintf(" %dd", d/day)
	}
}

// nextMinuteOf is the first moment after now that lies whole minutes after since.
func nextMinuteOf(since, now time.Time) time.Time {
	return since.Add(max(now.Sub(since), 0).Truncate(time.Minute) + time.Minute)
}
