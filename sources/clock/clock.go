// Package clock is the monotonic clock that the gate runs on.
package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Uptime is the time since boot. Unlike Go's own monotonic clock it runs on
// through sleep, and is the same in every process.
func Uptime() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(sinceBoot, &ts) // fails only for an unknown clock
	return time.Duration(ts.Nano())
}
