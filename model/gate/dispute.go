package gate

import (
	"slices"
	"time"
)

// DisputeLimit is how long idle sources may disagree before that is a problem. They
// notice the same input at slightly different times, so a brief dispute is normal.
const DisputeLimit = 30 * time.Second

// sides lists the sources that say idle, and those that contradict them.
func (s *idleState) sides(now time.Duration) (idle, active []string) {
	var lastInput time.Duration
	for id, reading := range s.readings {
		switch class := reading.class(now); {
		case class == UserIdle:
			idle = append(idle, id)
		case class == UserActive && id != SourceIdleHint: // The hint measures no input.
			active = append(active, id)
			lastInput = max(lastInput, reading.at-reading.idleFor)
		}
	}
	// The hint has a threshold of its own. Only input after it turned true contradicts it.
	if lastInput <= s.hintSince+time.Second {
		idle = slices.DeleteFunc(idle, func(id string) bool { return id == SourceIdleHint })
	}
	return idle, active
}

func (s *idleState) timeDispute(now time.Duration) {
	idle, active := s.sides(now)
	disputed := len(idle) > 0 && len(active) > 0
	if disputed && !s.disputed {
		s.disputedSince = now
	}
	s.disputed = disputed
}

// oddOnesOut names the smaller side of a dispute that has lasted too long. In a tie
// that is the side that blocks, since input cannot be seen where there is none.
func (s *idleState) oddOnesOut(now time.Duration) []string {
	if !s.disputed || now-s.disputedSince < DisputeLimit {
		return nil
	}
	odd, active := s.sides(now)
	if len(active) < len(odd) {
		odd = active
	}
	slices.Sort(odd)
	return odd
}
