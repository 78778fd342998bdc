package activity

import (
	"time"

	"interlock/model/guard"
)

// StopLoopFrom is how many times in a row a Stop hook must block to be a problem.
const StopLoopFrom = 5

// Proof is what the end of a call shows of whether it has run.
type Proof int

// The proofs. The zero value is a call that was refused or invalid, or whose record is a copy.
const (
	// RanWithoutHook is for a kind of call that its agent runs no hook for, or may not.
	RanWithoutHook Proof = iota + 1
	RanAfterHook
)

// Run is a call that a transcript shows as run.
type Run struct {
	ID, Tool string
	// At is when the model asked for it, which is before its hooks. ShownAt is when it was shown as run.
	At, ShownAt time.Time
}

// Conduct is what the guard and a halt are checked against. It outlasts a turn.
type Conduct struct {
	// Ran is the latest call that has run, and Hooked the latest that the guard should have seen.
	Ran, Hooked Run
	// Replies are the times of the latest replies, oldest first, since the last call and since
	// the person last typed.
	Replies [3]time.Time
	// StopBlocks counts how often a hook has kept the turn from ending since then. StopHookFile
	// declares the latest such hook, where the transcript says that.
	StopBlocks   int
	StopHookFile string
}

func (c *Conduct) take(e Event) {
	switch {
	case e.Kind == CallBegan, e.Kind == Spoke && e.Speech.Kind == guard.Typed:
		c.Replies, c.StopBlocks, c.StopHookFile = [3]time.Time{}, 0, ""
	case e.Kind == Replied && !e.At.Equal(c.Replies[2]): // A reply may be written more than once.
		c.Replies = [3]time.Time{c.Replies[1], c.Replies[2], e.At}
	case e.Kind == StopBlocked:
		c.StopBlocks, c.StopHookFile = c.StopBlocks+1, e.HookFile
	}
}

// NoteRun takes in a call that has run.
func (c *Conduct) NoteRun(run Run, proof Proof) {
	if proof != 0 && !run.At.Before(c.Ran.At) {
		c.Ran = run
	}
	if proof == RanAfterHook && !run.At.Before(c.Hooked.At) {
		c.Hooked = run
	}
}

// RepliesWithoutCallsSince reports whether three replies have been completed since then, with no call.
func (c Conduct) RepliesWithoutCallsSince(since time.Time) bool { return c.Replies[0].After(since) }
