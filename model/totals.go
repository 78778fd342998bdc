package model

import (
	"fmt"
	"strings"

	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/text"
)

// Totals are the counts of the header, of `status --line` and of the metrics.
type Totals struct {
	Live, Armed, Waiting, Stale, Ended int
	// NeedYou has those that are Waiting, and all others with a Need.
	NeedYou int
	// Unseen have finished a turn, and do not need the user.
	Unseen int
	// Exposed are not armed, and yet may be pushed to. Halting have a halt that is pending.
	Exposed, Halted, Halting int
	// CommandsRunning are those of the sessions with a halt. Leftovers are processes.
	CommandsRunning, Leftovers int

	// open is a part of Exposed. notHalted and frozen are parts of Halting.
	risky, open, notHalted, frozen, tokens, problems int
}

// Totals counts the sessions.
func (s Snapshot) Totals() Totals {
	t := Totals{tokens: s.ActiveTokens(), problems: len(s.Problems)}
	count := func(n *int, yes bool) {
		if yes {
			*n++
		}
	}
	for i := range s.Sessions {
		row := &s.Sessions[i]
		exposure := row.exposure()
		count(&t.Live, row.Lives)
		count(&t.Armed, row.Armed)
		count(&t.Waiting, row.Waiting())
		count(&t.Stale, row.Stale)
		count(&t.Ended, row.Ended())
		count(&t.Exposed, exposure != "")
		count(&t.open, exposure == guard.Open)
		count(&t.Halted, row.Halt == guard.Halted)
		count(&t.Halting, row.Halt == guard.Pending)
		count(&t.notHalted, row.haltState() == notHalted)
		count(&t.frozen, row.haltState() == frozen)
		count(&t.NeedYou, row.NeedsYou() && !row.Old)
		count(&t.Unseen, row.Unseen && !row.NeedsYou() && !row.Old)
		count(&t.risky, row.Risky())
		t.CommandsRunning += max(row.CommandsRunning, 0) // A remote host may report a count below zero.
		t.Leftovers += max(row.Leftovers, 0)
	}
	return t
}

// Phrases words the totals, the most pressing first. Only the armed are named when there are none.
func (t Totals) Phrases() (phrases []Phrase) {
	add := func(n int, p Phrase) {
		if n > 0 {
			phrases = append(phrases, p.Mood.says(fmt.Sprint(n, " ", p.Words)))
		}
	}
	needYou := "need you"
	if t.NeedYou == 1 {
		needYou = "needs you"
	}
	add(t.NeedYou, MoodCalling.says(needYou))
	if t.problems > 0 {
		phrases = append(phrases, t.problemsPhrase())
	}
	add(t.notHalted, notHalted)
	add(t.Unseen, done)
	add(t.Halted, halted)
	add(t.frozen, frozen)
	add(t.Halting-t.notHalted-t.frozen, halting)
	if t.CommandsRunning > 0 {
		phrases = append(phrases, commandsRun(t.CommandsRunning))
	}
	phrases = append(phrases, t.armedPhrase())
	add(t.risky, MoodAlarm.says("risky"))
	add(t.open, MoodWarning.says("open to pushes"))
	add(t.Exposed-t.open, MoodUnsure.says("with pushes unknown"))
	if t.Leftovers > 0 {
		phrases = append(phrases, MoodWarning.says(text.Count(t.Leftovers, "leftover")))
	}
	if t.tokens > 0 {
		phrases = append(phrases, MoodGranted.says(text.Count(t.tokens, "active token")))
	}
	add(t.Stale, MoodQuiet.says("stale"))
	return phrases
}

func (t Totals) problemsPhrase() Phrase {
	return MoodAlarm.says("! " + text.Count(t.problems, "problem"))
}

func (t Totals) armedPhrase() Phrase {
	if t.Armed == 0 {
		return MoodQuiet.says("0 armed")
	}
	return MoodGranted.says(fmt.Sprint(t.Armed, " armed"))
}

// Line sums the snapshot up for a status bar. It begins with the armed and ends with the
// problems. It holds no foreign text, which tmux would expand.
func (s Snapshot) Line() string {
	t := s.Totals()
	parts := []string{t.armedPhrase().Words}
	for _, p := range t.Phrases() {
		if p != t.armedPhrase() && p != t.problemsPhrase() {
			parts = append(parts, p.Words)
		}
	}
	switch c := &s.Capture; {
	case c.Open:
		parts = append(parts, "capture open")
	case c.Blocked(gate.Lockdown):
		parts = append(parts, "LOCKDOWN")
	case len(c.Holds)+len(c.Recorders) > 0 || c.Blocked(gate.Locked) || c.Blocked(gate.IdlePause):
		parts = append(parts, "capture paused")
	}
	if len(s.Capture.NotGated) > 0 {
		parts = append(parts, "recorder "+CannotBePaused)
	}
	if t.problems > 0 {
		parts = append(parts, t.problemsPhrase().Words)
	}
	return strings.Join(parts, ", ")
}
