package model

import (
	"cmp"
	"time"

	"interlock/model/activity"
	"interlock/model/consent"
	"interlock/model/guard"
	"interlock/model/text"
)

// Session is one agent session, or the file that one left behind.
type Session struct {
	Origin
	ID      string         `json:"id"`
	Name    string         `json:"name"`
	Cwd     string         `json:"cwd"`
	PID     int            `json:"pid"`
	Armed   bool           `json:"armed"`
	Consent consent.State  `json:"consent"`
	Owner   consent.Owner  `json:"owner"`
	Stale   bool           `json:"stale"`
	Reason  consent.Reason `json:"reason"`

	OwnerReason consent.Reason `json:"owner_reason"`
	// Identity changes when another process or socket takes over the id.
	Identity string `json:"identity"`
	Lives    bool   `json:"lives"`
	PadArmed bool   `json:"pad_armed"`
	Booted   bool   `json:"booted"`
	// File is the arm file, if there is one. Fault says why it, or the file
	// that decides auto_arm, cannot be read.
	File        string `json:"file,omitempty"`
	Fault       string `json:"fault,omitempty"`
	AutoArm     bool   `json:"auto_arm"`
	AutoArmFile string `json:"auto_arm_file,omitempty"`
	Socket      string `json:"socket,omitempty"`

	// Agent is the kind of agent, by its AgentName.Name, if its registry lists the
	// session. The rest comes from that registry.
	Agent        string    `json:"agent,omitempty"`
	AgentSession string    `json:"agent_session,omitempty"`
	Status       string    `json:"status,omitempty"`
	WaitingFor   string    `json:"waiting_for,omitempty"`
	Tmux         string    `json:"tmux,omitempty"`
	Version      string    `json:"version,omitempty"`
	StartedAt    time.Time `json:"started_at,omitzero"`

	// StatusSince is when Status began, where that is known.
	StatusSince time.Time `json:"status_since,omitzero"`
	// APIError is set while it is idle because its last request failed.
	APIError bool `json:"api_error,omitempty"`
	// Tool is the one that it waits to run. Command is what that tool was asked to do.
	// It is part of the conversation, so only the console gets it.
	Tool    string `json:"tool,omitempty"`
	Command string `json:"-"`
	// Mode is its permission mode as last recorded, in the agent's own word.
	// SkipsApprovals is set if it runs tools without asking in that mode.
	// ModeAt is when the mode was recorded, for an agent that does not record each change.
	Mode           string    `json:"mode,omitempty"`
	SkipsApprovals bool      `json:"skips_approvals,omitempty"`
	ModeAt         time.Time `json:"mode_at,omitzero"`
	Model          string    `json:"model,omitempty"`
	// Branch is the git branch of Cwd. Repository is the one that Cwd lies in a worktree of, if it does.
	Branch     string `json:"branch,omitempty"`
	Repository string `json:"repository,omitempty"`
	// LastActive is the minute in which it last did something. It has no seconds, so
	// that a busy session does not make a new snapshot with every step.
	LastActive time.Time `json:"last_active,omitzero"`
	// TerminalPID is the process that shows it, where that is not PID. Detached is set
	// when that process has gone, and the session runs on.
	TerminalPID int  `json:"terminal_pid,omitempty"`
	Detached    bool `json:"detached,omitempty"`
	// MovedFromPID is the process that its conversation has come from, if that lives on.
	MovedFromPID int `json:"moved_from_pid,omitempty"`
	// Multiplexer is the one that its terminal is in, through which any script can type there.
	Multiplexer string `json:"multiplexer,omitempty"`
	// Way is how to get to that terminal. It is empty for a session that has ended.
	Way Way `json:"way,omitempty"`
	// Unknown says in sentences what cannot be told of it just now, and why.
	// MayWait is set when that includes whether a busy session waits for the user.
	Unknown string `json:"unknown,omitempty"`
	MayWait bool   `json:"may_wait,omitempty"`

	// Turn is the latest, and is empty if there has been none or if that is unknown.
	Turn activity.Turn `json:"turn,omitzero"`
	// Unseen is set while that turn is done, and the user has not been there since.
	Unseen bool `json:"unseen,omitempty"`
	// Background is set while it is idle, and a command that it has started runs on.
	Background bool `json:"background,omitempty"`
	// Starting is set while it sits at a dialog before it has begun. No action applies to it yet.
	Starting bool `json:"starting,omitempty"`
	// Needs is why it will not go on until the user acts. That has been so since NeedsSince,
	// where that is known. NeedsID tells one such time from the next.
	Needs      NeedReason `json:"needs_you,omitempty"`
	NeedsSince time.Time  `json:"needs_you_since,omitzero"`
	NeedsID    string     `json:"needs_you_id,omitempty"`

	// ArmedEarlier is set for a thread that began after its directory was armed, so
	// that the guard does not honour the arm for it.
	ArmedEarlier bool `json:"armed_earlier,omitempty"`
	// Guard is empty for a session that has ended, and on a host that has no guard.
	Guard       guard.Status `json:"guard,omitempty"`
	GuardReason string       `json:"guard_reason,omitempty"`
	// GuardInstallable is set when installing the guard may bring it to work here.
	GuardInstallable bool `json:"guard_installable,omitempty"`
	// Inbound is a pointer so that sessions can be compared. Routes reads it.
	Inbound  *guard.Routes `json:"inbound,omitempty"`
	LastPush *guard.Push   `json:"last_push,omitempty"`
	// Allowed is nil without an allowance in force.
	Allowed *guard.Allowances `json:"allowed,omitempty"`
	// ArmedBy names the session whose own command armed this one, or gave it an allowance, if one did.
	ArmedBy   string `json:"armed_by,omitempty"`
	SelfArmed bool   `json:"self_armed,omitempty"`

	Halt guard.HaltState `json:"halt"`
	// HaltReason names the limit that has caused the halt, if one has.
	HaltReason string `json:"halt_reason,omitempty"`
	// Held is a pointer so that sessions can be compared. HeldCalls reads it.
	Held *[]guard.HeldCall `json:"held,omitempty"`
	// HaltBreach is what it has done that shows the halt not to hold, though the guard is at work.
	HaltBreach string `json:"halt_breach,omitempty"`
	// HaltedByName is set unless only a lockdown halts it.
	HaltedByName bool      `json:"halted_by_name,omitempty"`
	HaltedAt     time.Time `json:"halted_at,omitzero"`
	// Frozen counts its processes that are stopped now, by `halt --now` or by anything else.
	Frozen int `json:"frozen,omitempty"`
	// CommandsRunning counts, while it has a halt, the commands of its tools that run on.
	CommandsRunning int `json:"commands_running,omitempty"`

	// Leftovers counts the processes that it has left, but for those that are spared. LeftBy is
	// the title of an agent, if the row stands for no session but for what that has left in Cwd.
	Leftovers int    `json:"leftovers,omitempty"`
	LeftBy    string `json:"left_by,omitempty"`
}

// Target addresses this very session, and no later one with the same id.
func (s *Session) Target() Target { return Target{Name: s.ID, Identity: s.Identity} }

// Waiting reports whether the agent waits for the user.
func (s *Session) Waiting() bool { return s.Lives && s.Status == "waiting" }

// Ended reports whether all that is left is a harmless stale file.
func (s *Session) Ended() bool {
	return s.Stale && !s.Lives && !s.PadArmed && s.Needs == "" && s.Leftovers == 0
}

// Disputed reports whether pad would say armed where we do not.
func (s *Session) Disputed() bool { return s.PadArmed && !s.Armed && s.Consent != consent.Undecided }

// Why says in a sentence how the session came by its consent.
func (s *Session) Why(home string) string {
	auto, owner := text.Tilde(s.AutoArmFile, home), s.OwnerReason.Words()
	switch {
	case s.LeftBy != "":
		return "Nothing says which session of " + s.LeftBy + " that was."
	case s.Starting:
		return s.Name + " has not begun, so it cannot be armed, disarmed or halted yet."
	case s.Reason == consent.ArmFile && s.ArmedEarlier:
		return s.Name + " began after its directory was armed, so the guard does not count it as armed."
	case s.Reason == consent.AutoArmOverdue:
		return "Whether " + s.Name + " is armed is unknown: " + auto + " does not answer."
	}
	return s.Name + " " + cmp.Or(map[consent.Reason]string{
		consent.ArmFile:       "is armed: it accepts pushed instructions.",
		consent.AutoArmed:     "is armed by " + auto + ": it accepts pushed instructions.",
		consent.DisarmFile:    "is disarmed.",
		consent.MovedDisarm:   "is disarmed, as it was before its agent moved it to this process.",
		consent.BadFile:       "counts as not armed, because its arm file is unreadable: " + s.Fault + ".",
		consent.AutoArmVetoed: "is not armed: its project asks for auto_arm, and " + auto + " refuses.",
		consent.AutoArmBroken: "is not armed: " + auto + " cannot be read (" + s.Fault + ").",
		consent.StaleFile:     "is not armed, and its arm file is stale: " + owner + ".",
		consent.Ended:         "is not armed: " + owner + ".",
		consent.LockedDown:    "is not armed, because of the lockdown.",
		consent.NeverArmed:    "is not armed.",
	}[s.Reason], "is not armed ("+string(s.Reason)+").")
}
