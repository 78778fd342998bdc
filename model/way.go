package model

import "interlock/model/consent"

// Way is how the operator can go to a session, or why they cannot.
type Way string

// The ways. A live session has none only on a host that runs an older interlock.
const (
	WayTmux    Way = "tmux"    // It runs in a tmux pane.
	WayAttach  Way = "attach"  // It runs in the background, and its agent can show it.
	WayCommand Way = "command" // It has some other terminal, and go_there is set.

	WayOtherTerminal Way = "other-terminal" // It has some other terminal, and go_there is not set.
	WayNoTerminal    Way = "no-terminal"
)

// WhyNoWay says why the operator cannot go to the session, and is "" if they can.
func (s *Session) WhyNoWay() string {
	switch {
	case s.Owner == consent.Unknown && !s.Lives:
		return "interlock cannot see the process of " + s.Name + ", so it cannot find its terminal."
	case !s.Lives:
		return s.Name + " has ended, so there is nowhere to go."
	case s.Way == "":
		return "The host of " + s.Name + " runs an older interlock, which cannot take you there. Upgrade it."
	case s.Way == WayOtherTerminal:
		return s.Name + " is not in tmux. To reach its terminal from here, set go_there in config.toml."
	case s.Way == WayNoTerminal:
		return s.Name + " has no terminal that interlock knows of."
	}
	return ""
}
