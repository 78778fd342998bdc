package guard

import (
	"hash/fnv"
	"slices"
	"time"
)

// KeptCalls is how many calls a Heard names.
const KeptCalls = 32

// Heard is the guard's own record of the tool calls of one conversation, in whichever
// process they were made.
type Heard struct {
	// Since is when the records begin. They say nothing of an earlier time.
	Since time.Time
	// LatestAt is when the guard last heard a call, which the process LatestPID has made. Calls
	// has the checksums of the ids of the latest ones, oldest first.
	LatestAt  time.Time
	LatestPID int
	Calls     [KeptCalls]uint32
	// Settled is the process whose guard has looked for a halt and a disarm that have come
	// with the conversation.
	Settled Process
}

// Hear notes a call, whose id may be "".
func (h *Heard) Hear(id string, pid int, now time.Time) {
	h.LatestAt, h.LatestPID = now, pid
	if id != "" {
		copy(h.Calls[:], h.Calls[1:])
		h.Calls[KeptCalls-1] = checksum(id)
	}
}

func checksum(id string) uint32 {
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(id)) // A hash cannot fail.
	return sum.Sum32()
}

// Missed reports whether the record proves that the guard has heard neither a call, which the
// model asked for at that time, nor any later one.
func (h Heard) Missed(id string, at time.Time) bool {
	return !h.Since.IsZero() && at.After(h.Since) && at.After(h.LatestAt) && !slices.Contains(h.Calls[:], checksum(id))
}
