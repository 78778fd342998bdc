package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"interlock/model/gate"
)

// CaptureOptions are the parts of an Action that only the capture verbs read.
type CaptureOptions struct {
	Privacy bool        `json:"privacy,omitempty"`
	AckLock bool        `json:"ack_lock,omitempty"`
	Ticket  string      `json:"ticket,omitempty"`
	Moves   []gate.Move `json:"moves,omitempty"`
}

// Hold is the kind of hold that a pause sets.
func (o CaptureOptions) Hold() gate.Block {
	if o.Privacy {
		return gate.Privacy
	}
	return gate.Manual
}

// The kinds of problem with capture.
var (
	RecorderNotGated = ProblemKind{"recorder-not-gated", AreaCapture,
		"No pause or lock stops it. End it, and start it again with `interlock capture run -- CMD`."}
	RecorderCrashing = ProblemKind{"recorder-crashing", AreaCapture,
		"It is being restarted. Its own output says why it fails."}
	RecorderBlocked = ProblemKind{"recorder-blocked", AreaCapture,
		"`interlock doctor` says what is wrong with the lock sources."}
	KeeperNeeded = ProblemKind{"no-keeper", AreaCapture,
		"Run `interlock daemon`, or keep a console open."}
	KeeperSilent = ProblemKind{"keeper-silent", AreaCapture,
		"The gate counts as closed. Continue that process or end it, and another keeper takes over."}
	GateState = ProblemKind{"gate-state", AreaCapture,
		"Holds are kept, and no earlier ticket is valid. Make sure that the state folder is writable, and if the screen is unlocked, run `interlock capture resume --ack-lock`."}
	GateSourceFailing = ProblemKind{"gate-source-failing", AreaCapture,
		"`interlock doctor` says more."}
	RecorderKilled = ProblemKind{"recorder-killed", AreaCapture,
		"Check the file, and then acknowledge this or remove the file. `capture run --stop-signal` and `--grace` set how a recorder is stopped."}
	LockerFailed = ProblemKind{"locker-failed", AreaCapture,
		"Lock and unlock the screen again. Or, if it is not locked, run `interlock capture resume`."}
	IdleDispute = ProblemKind{"idle-dispute", AreaCapture,
		"While any source says idle, you count as away. Restart or stop the one that is wrong."}
	KeeperDiffers = ProblemKind{"keeper-differs", AreaCapture,
		"It was started with other variables, such as XDG_CONFIG_HOME or the one for an agent's own folder. Under systemd, set them with `systemctl --user edit interlock`, and restart it."}
)

// Capture is the gate, and who uses it.
type Capture struct {
	gate.Status
	Holds     []Hold     `json:"holds"`
	Keeper    Keeper     `json:"keeper"`
	Recorders []Recorder `json:"recorders"`
	// NotGated are recorders that run outside the gate.
	NotGated []Program `json:"not_gated"`
	// Transitions are this keeper's latest, oldest first.
	Transitions []Transition `json:"transitions"`
	// KeeperSetup is nil if there is no keeper, or an older one.
	KeeperSetup *Setup `json:"keeper_setup,omitempty"`
}

// Setup is what a process's environment has led it to read. A keeper that systemd
// has started may lack the variables of the user's shell.
type Setup struct {
	ConfigFile string `json:"config_file"`
	// ConfigDigest stands for the settings, and is empty if they are the defaults.
	ConfigDigest string `json:"config_digest"`
	// Folders are where the agents and pad keep their own files.
	Folders []string `json:"folders"`
}

// Lacks names what the keeper with this setup ignores of what ours has.
func (s *Setup) Lacks(ours Setup) (missing []string) {
	if s == nil {
		return nil
	}
	if ours.ConfigFile != s.ConfigFile && ours.ConfigDigest != "" && ours.ConfigDigest != s.ConfigDigest {
		missing = append(missing, fmt.Sprintf("reads %s, and so ignores the settings in %s", s.ConfigFile, ours.ConfigFile))
	}
	for _, folder := range ours.Folders {
		if !slices.Contains(s.Folders, folder) {
			missing = append(missing, fmt.Sprintf("does not look in %s when it disarms sessions", folder))
		}
	}
	return missing
}

// KilledRecorder is a recorder that did not end within its grace.
type KilledRecorder struct {
	At    time.Time     `json:"at"`
	Name  string        `json:"name"`
	Grace time.Duration `json:"grace_ns"`
	// File is what it was writing, if that is known. FileExisted is as of the kill.
	File        string `json:"file,omitempty"`
	FileExisted bool   `json:"file_existed,omitempty"`
}

func (k KilledRecorder) String() string {
	return fmt.Sprintf("%s may be incomplete: %s had not ended after %s, and was killed", cmp.Or(k.File, "a recording"), k.Name, k.Grace)
}

// Hold is a block that the operator set.
type Hold struct {
	Kind  gate.Block `json:"kind"`
	Since time.Time  `json:"since,omitzero"`
	Until time.Time  `json:"until,omitzero"`
}

// KeeperState is whether anybody keeps the gate.
type KeeperState string

// The states of the keeper.
const (
	KeeperNone     KeeperState = "none"
	KeeperStarting KeeperState = "starting"
	KeeperRunning  KeeperState = "running"
	KeeperMute     KeeperState = "silent"
)

// Role is the kind of process that keeps the gate.
type Role string

// The roles. A console yields to the others.
const (
	RoleConsole  Role = "console"
	RoleRecorder Role = "capture run"
	RoleDaemon   Role = "daemon"
)

// Keeper is the process that watches the sources.
type Keeper struct {
	State KeeperState `json:"state"`
	PID   int         `json:"pid,omitempty"`
	Role  Role        `json:"role,omitempty"`
}

// RecorderState is what an attached recorder is doing.
type RecorderState string

// The states of a recorder.
const (
	RecorderWaiting   RecorderState = "waiting"
	RecorderRecording RecorderState = "recording"
	RecorderFailing   RecorderState = "crashing"
)

// Recorder is a `capture run`.
type Recorder struct {
	PID int `json:"pid"`
	// Mode is "continuous" or "frames".
	Mode  string        `json:"mode"`
	State RecorderState `json:"state"`
}

// CannotBePaused is said of a recorder that runs outside the gate.
const CannotBePaused = "CANNOT BE PAUSED"

// Program is a process that has one of the configured names.
type Program struct {
	PID  int    `json:"pid"`
	Name string `json:"name"`
}

// Transition is the beginning of a generation.
type Transition struct {
	At         time.Time `json:"at"`
	Generation uint64    `json:"generation"`
	Open       bool      `json:"open"`
	// Cause is the strongest block, or what else ended the last generation.
	Cause string `json:"cause"`
}

// Blocked reports whether b is among the blocks.
func (c *Capture) Blocked(b gate.Block) bool { return slices.Contains(c.BlockedBy, b) }

// Settling reports whether the gate is between two states, for the moment that a
// reading takes. That is not worth a line in a log.
func (c *Capture) Settling() bool {
	return c.Keeper.State == KeeperStarting || c.LockCause == gate.CauseAwaiting
}

// Why is the strongest block in words, or "" if the gate is open.
func (c *Capture) Why() string {
	if len(c.BlockedBy) == 0 {
		return ""
	}
	words, _ := c.Explain(c.BlockedBy[0])
	return words
}

// blockWords are what closes the gate, in words fit for any screen, and the way out.
type blockWords struct{ words, wayOut string }

var wordsByBlock = map[gate.Block]blockWords{
	gate.Lockdown:    {"lockdown", "`interlock lockdown --release` ends it."},
	gate.Privacy:     {"privacy hold", "`interlock capture resume --privacy` ends it."},
	gate.Manual:      {"manual hold", "`interlock capture resume` ends it."},
	gate.Locked:      {"screen locked", "Unlocking the screen ends it."},
	gate.LockUnknown: {"lock state unknown", "It ends when every lock source answers. `interlock doctor` says which does not."},
	gate.IdlePause:   {"you are away", "`interlock capture resume` ends it, and so does input unless resume_behavior is manual."},
	gate.NoKeeper:    {"nothing watches the screen lock", "Run `interlock daemon`, `interlock capture run` or a console."},
	gate.BadConfig:   {"config.toml is invalid", "`interlock config` names the mistake."},
}

const ackLock = "If the screen is not locked, `interlock capture resume --ack-lock` releases it."

// wordsByCause say why the state of the lock is unknown.
var wordsByCause = map[gate.Cause]blockWords{
	gate.CauseNoDesktop:   {"no desktop session", "There is no screen here to capture. Logging in to a desktop ends it."},
	gate.CauseNoBus:       {"the system bus cannot be reached", "The lock is read over that bus. Check DBUS_SYSTEM_BUS_ADDRESS, and any sandbox around the keeper."},
	gate.CauseNoLogind:    {"logind is not running", "Only systemd-logind or elogind can show that the screen is unlocked."},
	gate.CauseUnsupported: {"not supported here", "That interlock cannot read this system's lock, so the gate stays closed."},
	gate.CauseUnproven:    {"the lock sensor is not proven yet", "Lock the screen once for a few seconds while interlock runs, and unlock it."},
	gate.CauseInactive:    {"your session is not in front", "Switching back to it ends it."},
	gate.CauseClosing:     {"you have logged out", "Logging in again ends it."},
	gate.CauseSleeping:    {"going to sleep", "Waking ends it."},
	gate.CauseUnsaved:     {"capture state unwritable", "Free some space, or make the state folder writable."},
	gate.CauseLost:        {"capture state unreadable", "It may have recorded a lock. " + ackLock},
}

// Explain words a block, and its way out.
func (c *Capture) Explain(b gate.Block) (words, wayOut string) {
	found := wordsByBlock[b]
	switch {
	case b == gate.Locked && c.LockCause == gate.CauseLockerFailed:
		return "the locker failed", "The screen may still be locked. " + LockerFailed.Advice
	case b == gate.Locked && c.Latched:
		return "no unlock was seen", "A lock was seen, and nothing has shown that it ended. " + ackLock
	case b == gate.NoKeeper && c.Keeper.State == KeeperMute:
		return fmt.Sprintf("the lock watcher (pid %d) does not answer", c.Keeper.PID), "Continue that process, or end it."
	case b == gate.NoKeeper && c.Keeper.State == KeeperStarting:
		return "starting", "The keeper is reading the lock state."
	case b == gate.LockUnknown:
		found = cmp.Or(wordsByCause[c.LockCause], found)
	}
	return cmp.Or(found.words, string(b)), found.wayOut
}

// Unused reports whether there is no screen to watch, and nothing wants to capture.
func (c *Capture) Unused() bool {
	return c.LockCause.NothingToWatch() && len(c.BlockedBy) == 1 && len(c.Recorders)+len(c.NotGated) == 0
}
