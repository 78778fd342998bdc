package model

import (
	"fmt"
	"slices"
	"time"

	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/guard"
)

// Phrase is a state in the words that every screen and command uses for it.
type Phrase struct {
	Words string
	Mood  Mood
	// Since is when the state began, if its age is worth showing.
	Since time.Time
	// Until is when it ends by itself, if it does.
	Until time.Time
}

// Mood is what a Phrase means for the user. The console gives each a glyph and a colour.
type Mood int

// The moods.
const (
	MoodPlain   Mood = iota
	MoodQuiet        // Nothing is happening.
	MoodUntold       // It cannot be told, and no permission depends on it.
	MoodOff          // It grants nothing.
	MoodAsks         // Nothing gets in without a yes.
	MoodClosed       // Nothing gets in.
	MoodGranted      // The user has permitted it.
	MoodUnsure       // Nothing proves that it is safe.
	MoodSuspect      // A fault may hide a permission.
	MoodPaused       // The user has stopped it.
	MoodWarning      // It is less safe than it could be.
	MoodAlarm        // It is a fault or a danger.
	MoodFailed       // What the user asked for does not hold.
	MoodCalling      // It waits for the user.
	MoodDone         // It has finished what the user asked for.
	MoodAllowed      // The user has permitted a part of it.
)

func (m Mood) says(words string) Phrase { return Phrase{Words: words, Mood: m} }

func (p Phrase) since(at time.Time) Phrase {
	p.Since = at
	return p
}

// The words that a row and the totals share.
var (
	notHalted = MoodFailed.says("not halted")
	halted    = MoodPaused.says("halted")
	frozen    = MoodPaused.says("frozen")
	halting   = MoodPaused.says("halting")
	done      = MoodDone.says("done")
)

func commandsRun(n int) Phrase {
	if n == 1 {
		return MoodWarning.says("1 command runs")
	}
	return MoodWarning.says(fmt.Sprint(n, " commands run"))
}

// haltState is empty without a halt.
func (s *Session) haltState() Phrase {
	switch {
	case s.Halt == "":
		return Phrase{}
	case s.Halt == guard.Halted:
		return halted
	case s.HaltFails():
		return notHalted
	case s.Frozen > 0 && s.CommandsRunning == 0 && !s.Old:
		return frozen
	}
	return halting
}

// State lists what is to be said of what the session is doing, to be joined with commas.
func (s *Session) State() (state []Phrase) {
	if need := s.Need(); need.Code != "" {
		state = append(state, MoodCalling.says(need.Words).since(need.Since))
	} else if s.Unseen && s.Halt == "" {
		state = append(state, done.since(s.Turn.EndedAt))
	}
	switch halt := s.haltState(); {
	case halt == halted && s.Needs == NeedHeld: // That says it already.
	case halt == halted:
		state = append(state, halt.since(s.HaltedAt))
	case halt.Words != "":
		state = append(state, halt)
	case len(state) > 0:
	case s.LeftBy != "":
		state = append(state, MoodQuiet.says("left by "+s.LeftBy))
	case s.Leftovers > 0 && !s.Lives:
		state = append(state, MoodQuiet.says("ended"))
	case s.Status == "" && s.Unknown != "":
		state = append(state, MoodUntold.says("unknown"))
	case s.MayWait:
		state = append(state, MoodPlain.says(s.Status+"?").since(s.Turn.StartedAt))
	case s.Status == "busy":
		state = append(state, MoodPlain.says(s.Status).since(s.Turn.StartedAt))
	case s.Turn.State == activity.Interrupted:
		state = append(state, MoodQuiet.says(string(activity.Interrupted)))
	case s.Status != "" && !s.Background:
		state = append(state, MoodQuiet.says(s.Status))
	}
	if s.HaltReason != "" {
		state = append(state, MoodWarning.says(s.HaltReason))
	}
	switch {
	case s.CommandsRunning > 0:
		state = append(state, commandsRun(s.CommandsRunning))
	case s.Frozen > 0 && s.haltState() != frozen && !s.Old:
		state = append(state, frozen.Mood.says(fmt.Sprint(s.Frozen, " ", frozen.Words)))
	case s.Background && s.Frozen == 0:
		state = append(state, MoodPlain.says("command runs"))
	}
	if s.Unseen && s.Halt != "" && !s.NeedsYou() {
		state = append(state, MoodPlain.says(done.Words))
	}
	if s.Turn.Failing() {
		state = append(state, MoodWarning.says(fmt.Sprint(s.Turn.FailuresInARow, " failed")))
	}
	if s.Detached {
		state = append(state, MoodWarning.says("no terminal"))
	}
	return state
}

// Unasked marks a session that runs tools without approval, and is empty for any other.
// In auto mode a classifier approves them, and hands a few on to the user. That is
// how Claude Code comes, so it is no warning by itself.
func (s *Session) Unasked() (mark Phrase) {
	if !s.SkipsApprovals {
		return mark
	}
	mark = MoodWarning.says("never asks")
	if s.Mode == "auto" {
		mark = MoodPlain.says("rarely asks")
	}
	if s.Risky() {
		mark.Mood = MoodAlarm
	}
	return mark
}

// PushState says whether pushes get in: "armed", "open", "closed" or "unknown", or what an allowance
// lets in. A session that has ended has "stale" or nothing. problems are those of the session's snapshot.
func (s *Session) PushState(problems []Problem) Phrase { return s.pushState(problems, "open") }

// PushStateByRoute is the words of PushPhraseByRoute.
func (s *Session) PushStateByRoute(problems []Problem) string {
	return s.PushPhraseByRoute(problems).Words
}

// PushPhraseByRoute is PushState, with the names of the routes that are open.
func (s *Session) PushPhraseByRoute(problems []Problem) Phrase {
	_, routes := s.Routes().Worst()
	return s.pushState(problems, routes.Names()+" open")
}

func (s *Session) pushState(problems []Problem, open string) Phrase {
	gotThrough := func(p Problem) bool { return p.Code == PushGotThrough.Code && p.Session == s.ID }
	switch {
	case s.Armed:
		return MoodGranted.says("armed")
	case s.Lives && s.LastPush != nil && slices.ContainsFunc(problems, gotThrough):
		return MoodFailed.says("open")
	case s.Consent == consent.Unreadable:
		return MoodAlarm.says("unknown")
	case s.Consent == consent.Undecided:
		return MoodSuspect.says("unknown")
	case s.Disputed() && s.Stale && !s.Lives:
		return MoodAlarm.says("stale")
	case s.Disputed():
		return MoodAlarm.says("open")
	case !s.Lives && s.Stale:
		return MoodOff.says("stale")
	case !s.Lives && s.Owner == consent.Unknown:
		return MoodUntold.says("unknown")
	case !s.Lives || s.Starting:
		return Phrase{}
	}
	if allowed := s.allowedState(open); allowed.Words != "" {
		return allowed
	}
	switch worst, _ := s.Routes().Worst(); worst {
	case guard.Closed:
		return MoodClosed.says("closed")
	case guard.Open:
		return MoodWarning.says(open)
	case guard.Asks:
		return MoodAsks.says("closed")
	}
	return MoodUnsure.says("unknown")
}

// OwnerState is Owner, but for a live session with a stale arm file: what has died is that file's owner.
func (s *Session) OwnerState() consent.Owner {
	if s.Lives && s.Stale && s.Owner == consent.Dead {
		return consent.Alive
	}
	return s.Owner
}
