// Package guard has the rules on pushed instructions: the routes by which they
// reach a session, what the guard does with them, and when a session counts as
// halted. It is pure, and knows no agent's files.
package guard

import "interlock/model/consent"

// Speaker is who has spoken to the model since the person last typed.
type Speaker int

// The speakers. The zero value is the one that is refused.
const (
	// Pusher is another session, a script, a monitor, a teammate or a channel.
	Pusher Speaker = iota
	// Untold means that there is no transcript, or an origin that we do not know.
	Untold
	// Person is the person or the caller of print mode, and the session's own
	// schedules, subagents and background commands.
	Person
)

// Decision is what becomes of a tool call.
type Decision int

// The decisions. The zero value is the closed one. Run is no permission: it
// leaves the call to the agent's own rules.
const (
	Refuse Decision = iota
	Ask
	Run
)

// Standing is what the operator wants of one session.
type Standing struct {
	Consent  consent.State
	Lockdown bool
	// AllowUnarmed is set by guard.unarmed = "allow" in a valid config.
	AllowUnarmed bool
	// ArmedEarlier is set for a thread that began after its directory was armed. Consent
	// is then what it would be without that arm.
	ArmedEarlier bool
	// Allowed is nil without an allowance.
	Allowed *Allowances
}

// Takes reports whether the guard lets that push through.
func (s Standing) Takes(push Push) bool {
	return s.TakesPushes() || (!s.Lockdown && s.Allowed.Cover(push))
}

// TakesPushes reports whether the guard lets every push through to the session.
func (s Standing) TakesPushes() bool {
	switch {
	case s.Lockdown:
		return false
	case s.Consent == consent.Armed || s.Consent == consent.Auto:
		return true
	case s.Allowed.Cover(Push{Route: UnknownRoute}): // Only one that is narrowed by nothing but time does.
		return true
	case s.Consent == consent.Off || s.Consent == consent.Undecided:
		return s.AllowUnarmed
	}
	return false
}

// Decide is the guard's table. approved is set once the person has said yes in
// this turn.
func Decide(speaker Speaker, standing Standing, approved bool) Decision {
	switch {
	case speaker == Person, standing.TakesPushes():
		return Run
	case speaker == Untold && approved:
		return Run
	case speaker == Untold:
		return Ask
	}
	return Refuse
}

// DecideUnasked is the guard's table for an agent that cannot ask the person. In
// doubt it refuses only a session that the operator has said no to.
func DecideUnasked(speaker Speaker, standing Standing) Decision {
	decision := Decide(speaker, standing, false)
	if decision != Ask {
		return decision
	}
	standing.AllowUnarmed = true
	return Decide(Pusher, standing, false)
}
