package consent

// State is a session's consent.
type State string

// The states of consent. Only Armed and Auto accept pushed instructions.
const (
	Armed      State = "armed"
	Auto       State = "auto"
	Disarmed   State = "disarmed"
	Unreadable State = "unreadable"
	Off        State = "off"
	// Undecided is a session with no file in force, whose project does not answer.
	Undecided State = "unknown"
)

// Why a session has its consent.
const (
	ArmFile        Reason = "arm-file"
	DisarmFile     Reason = "disarm-file"
	MovedDisarm    Reason = "disarm-moved"
	BadFile        Reason = "unreadable-file"
	AutoArmed      Reason = "auto-arm"
	AutoArmVetoed  Reason = "auto-arm-vetoed"
	AutoArmBroken  Reason = "auto-arm-unreadable"
	AutoArmOverdue Reason = "auto-arm-overdue"
	StaleFile      Reason = "stale-file"
	Ended          Reason = "ended"
	LockedDown     Reason = "lockdown"
	NeverArmed     Reason = "not-armed"
)

// Decision is the outcome of the rules. Its zero value is not armed.
type Decision struct {
	State       State
	Reason      Reason
	OwnerReason Reason
	// Stale is set when the file no longer counts and may be reaped.
	Stale bool
	// Lives is set unless the session is proven to have ended.
	Lives bool
	// PadArmed is set when pad, which checks less, would call the session armed.
	PadArmed bool
}

// Armed reports whether the session accepts pushed instructions.
func (d Decision) Armed() bool { return d.State == Armed || d.State == Auto }

// InForce reports whether a file decides.
func (d Decision) InForce() bool { return d.Reason == ArmFile || d.Reason == DisarmFile }

// Decide applies the consent table: an arm needs proof of life, and a disarm
// holds until proof of death.
func Decide(e Evidence) Decision {
	d := Decision{OwnerReason: e.owner(), Lives: e.lives()}
	owner, valid := d.OwnerReason.Owner(), e.File.State == FileValid
	d.PadArmed = e.padArmed(d.Lives)

	switch {
	case e.File.State == FileUnreadable:
		d.State, d.Reason = Unreadable, BadFile
	case valid && e.File.Record.Armed && owner == Alive:
		d.State, d.Reason = Armed, ArmFile
	case valid && e.File.Record.Disarmed && owner != Dead:
		d.State, d.Reason = Disarmed, DisarmFile
	case valid && e.OtherNamespace && (d.OwnerReason == OtherMounts || d.OwnerReason == OtherDomain):
		d.State, d.Reason = Off, d.OwnerReason // The arm may well be in force there, so it is not stale.
	case e.InheritsDisarm && !valid:
		d.State, d.Reason = Disarmed, MovedDisarm
	default:
		d.Stale = valid
		d.State, d.Reason = e.withoutFile(d)
	}
	if d.Armed() && !d.PadArmed {
		// pad still obeys a disarm whose owner we have proven dead, so that disarm wins here too.
		d.State, d.Reason, d.Stale = Disarmed, DisarmFile, false
	}
	if d.Armed() && e.Lockdown {
		d.State, d.Reason = Off, LockedDown
	}
	return d
}

func (e Evidence) withoutFile(d Decision) (State, Reason) {
	switch {
	case d.Lives && e.Auto.On:
		return Auto, AutoArmed
	case d.Lives && e.Auto.Overdue:
		return Undecided, AutoArmOverdue
	case d.Stale:
		return Off, StaleFile
	case !d.Lives:
		return Off, Ended
	case e.Auto.Vetoed:
		return Off, AutoArmVetoed
	case e.Auto.Fault != "":
		return Off, AutoArmBroken
	}
	return Off, NeverArmed
}

func (e Evidence) lives() bool {
	if e.Headless && e.Agent == "" {
		return e.owner().Owner() != Dead // the file is all that is known of it
	}
	return e.Session().Owner() != Dead
}
