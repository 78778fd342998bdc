package model

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"interlock/model/text"
)

// Area is the view in which a problem is dealt with.
type Area string

// The areas.
const (
	AreaSessions Area = "sessions"
	AreaCapture  Area = "capture"
	AreaHooks    Area = "hooks"
	AreaTokens   Area = "tokens"
	AreaLog      Area = "log"
)

// ProblemKind is one row of the attention table. What has no kind is
// information only, and never counts in the header, problems or --check.
type ProblemKind struct {
	Code   string
	Area   Area
	Advice string
}

// The kinds of problem with sessions and with interlock itself.
var (
	UnreadableArmFile = ProblemKind{"unreadable-arm-file", AreaSessions,
		"Arm or disarm the session to replace the file, or remove it with `interlock reap --force SESSION`."}
	StaleFile = ProblemKind{"stale-file", AreaSessions,
		"pad still goes by that file. Reap it, or disarm the session."}
	PadWouldArm = ProblemKind{"pad-would-arm", AreaSessions,
		"Disarm the session, so that pad agrees."}
	UnregisteredAgent = ProblemKind{"unregistered-agent", AreaSessions,
		"Its consent cannot be seen. If its profile is kept in a folder of its own, add that folder to claude_dirs in config.toml."}
	BadRegistryFile = ProblemKind{"bad-registry-file", AreaSessions,
		"Its session is not listed. Restart that agent, or remove the file if the agent has ended."}
	UnknownFormat = ProblemKind{"unknown-format", AreaSessions,
		"Its sessions are still listed, and what could not be read shows as unknown. If the agent is newer than interlock, update interlock."}
	SourceFailing = ProblemKind{"source-failing", AreaSessions,
		"What it holds is not shown. Check that it is readable and belongs to you."}
	StateUnreadable = ProblemKind{"state-unreadable", AreaSessions,
		"Until it can, it may take every session for halted or locked down. `interlock guard uninstall` still works."}
	EvidenceOverdue = ProblemKind{"evidence-overdue", AreaSessions,
		"What it holds counts as unknown, and disarming still works. Check the disk or mount: this ends when it answers."}
	DisarmOwed = ProblemKind{"disarm-owed", AreaSessions,
		"The keeper tries again until the disarm holds. `interlock doctor` checks the folder of the arm files."}
	BadConfig = ProblemKind{"bad-config", AreaSessions,
		"Correct the file. It is read again when you save it. Until then its last good version applies, if there is one."}
	WatchFailing = ProblemKind{"watch-failing", AreaSessions,
		"Changes show up to 2 s late. Raise fs.inotify.max_user_watches, fs.inotify.max_user_instances or `ulimit -n`."}
	LogFailing = ProblemKind{"log-failing", AreaLog,
		"Actions still work, but may go unrecorded. Check the file's owner and the free space."}
)

// Problem is something that needs the operator's attention.
type Problem struct {
	Origin
	Code    string `json:"code"`
	Message string `json:"message"`
	// ID is the code and the subject. It is what `ack` takes.
	ID      string `json:"id"`
	Advice  string `json:"advice"`
	Area    Area   `json:"area"`
	Session string `json:"session,omitempty"`
	// Fingerprint changes when the problem does, which ends an ack.
	Fingerprint string `json:"fingerprint"`
	// OldID is what the first release called it, where an ack of that still counts.
	OldID string `json:"-"`
	// IsNews is set for an alert about a session's work, which is no fault. Since is when
	// that came about, if this is known.
	IsNews bool      `json:"-"`
	Since  time.Time `json:"-"`
	// Until is when a timed ack ends.
	Until time.Time `json:"until,omitzero"`
}

// New makes a problem of this kind. subject tells it from others of the kind.
// It counts as changed when its evidence does, or without any, its message.
func (k ProblemKind) New(subject, message string, evidence ...string) Problem {
	id := k.Code
	if subject != "" {
		id += ":" + text.Clean(subject)
	}
	if len(evidence) == 0 {
		evidence = []string{message}
	}
	return Problem{
		Code: k.Code, Message: text.Clean(message), ID: id, Advice: k.Advice, Area: k.Area,
		Fingerprint: Digest(evidence...),
	}
}

// Target addresses the problem as it is now.
func (p *Problem) Target() Target { return Target{Name: p.ID, Identity: p.Fingerprint} }

// Ack silences one problem until it changes, or until a time if that comes first.
type Ack struct {
	ID          string    `json:"id"`
	Fingerprint string    `json:"fingerprint"`
	At          time.Time `json:"at"`
	Until       time.Time `json:"until,omitzero"`
}

// Expired reports whether a timed ack is over. A clock that was set back
// before the ack was given ends it too, so that it is never drawn out.
func (a Ack) Expired(now time.Time) bool {
	return !a.Until.IsZero() && (!now.Before(a.Until) || now.Before(a.At))
}

// Digest is a short stand-in for parts, for telling states apart.
func Digest(parts ...string) string {
	var all []byte
	for _, part := range parts {
		all = append(append(all, part...), 0)
	}
	sum := sha256.Sum256(all)
	return hex.EncodeToString(sum[:6])
}
