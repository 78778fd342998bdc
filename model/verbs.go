package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"interlock/model/consent"
	"interlock/model/gate"
)

// Verb is what an Action does.
type Verb string

// The verbs. Each has a row in the table below.
const (
	Arm             Verb = "arm"
	Disarm          Verb = "disarm"
	Reset           Verb = "reset"
	Reap            Verb = "reap"
	Halt            Verb = "halt"
	Unhalt          Verb = "unhalt"
	Step            Verb = "step" // This and the next take Action.Calls.
	Deny            Verb = "deny"
	Allow           Verb = "allow"
	Freeze          Verb = "freeze" // This follows a lockdown, and freezes the commands of every session.
	Kill            Verb = "kill"
	ReapProcesses   Verb = "reap-processes" // With no target, this ends all leftovers.
	Pause           Verb = "pause"
	Resume          Verb = "resume" // This resumes capture, and Unhalt a session.
	Lockdown        Verb = "lockdown"
	ReleaseLockdown Verb = "release"
	InstallGuard    Verb = "guard-install"
	UninstallGuard  Verb = "guard-uninstall"
	Acknowledge     Verb = "ack"
	FirstConnect    Verb = "first-connect"
	Commit          Verb = "commit"
	TokenClear      Verb = "token-clear" // This takes files, or with Action.All every active token.
	TokenInit       Verb = "token-init"  // The targets of all token verbs are absolute paths.
	TokenSet        Verb = "token-set"   // Action.For is the token's lifetime.
	TokenConsume    Verb = "token-consume"
	ListLog         Verb = "list-log"         // This lists the last Action.Lines entries of the audit log.
	ListSessionLog  Verb = "list-session-log" // This is ListLog for the one session that is its target.
	ListTimeline    Verb = "list-timeline"    // This lists the last Action.Lines entries of its target, of the last Action.For.
	ListProcesses   Verb = "list-processes"   // With no target, this lists those of all sessions.
	ListHooks       Verb = "list-hooks"       // This lists each declared hook once.
	ListTokens      Verb = "list-tokens"      // The target is a project. With none, it lists those of all.
	GateOpened      Verb = "gate-open"        // The keeper logs this and the next.
	GateClosed      Verb = "gate-close"
	RefusePush      Verb = "refuse" // The guard logs this and the next.
	AskPerson       Verb = "ask"
	Alert           Verb = "alert" // This is logged when the on_attention command fails.
)

// Trait is something that is true of some verbs.
type Trait uint

// The traits.
const (
	// OnlyLooks works while interlock is read-only, and is not logged.
	OnlyLooks Trait = 1 << iota
	HasDryRun
	// NeedsGuard is unknown to a host whose interlock has no guard.
	NeedsGuard
	// WeakWithoutGuard works on such a host, but leaves its sessions open to pushes.
	WeakWithoutGuard
	// ForEveryHost goes to all the configured hosts, unless some are named.
	ForEveryHost
	// NeedsProcesses is unknown to a host whose interlock does not tie processes to sessions.
	NeedsProcesses
	// NeedsHeldCalls is unknown to a host whose interlock has no step, deny and allow.
	NeedsHeldCalls
	// grants can move toward permission. Any other verb of its subject moves toward safety.
	grants
	// needsTargets is no longer in effect once one of its sessions has gone.
	needsTargets
	// onlyLogged is never the verb of an Action.
	onlyLogged
	// alsoNamesSessions takes sessions, though its subject is neither those nor their halts.
	alsoNamesSessions
)

// subject is what a verb is about. Actions on different subjects commute.
type subject int

const (
	onSessions subject = iota + 1
	onHalts
	onCapture
	onLockdown
)

// verbRules is all that is true of a verb, but for how the core carries it out.
type verbRules struct {
	// words are what the console calls it, if that is not the verb itself.
	words  string
	about  subject
	traits Trait
	// One of these tells whether it is still in effect. With neither, it always is.
	inSession  func(*Session, Action) bool
	inSnapshot func(*Snapshot, Action) (holds bool, details string)
}

var verbs = map[Verb]verbRules{
	Arm:             {about: onSessions, traits: grants | needsTargets, inSession: func(s *Session, _ Action) bool { return s.Armed }},
	Disarm:          {about: onSessions, traits: WeakWithoutGuard, inSession: isDisarmed},
	Reset:           {about: onSessions, traits: grants, inSession: func(s *Session, _ Action) bool { return s.File == "" && !s.IsAllowed() }},
	Reap:            {words: "clean up", about: onSessions, traits: grants | HasDryRun},
	Halt:            {about: onHalts, traits: NeedsGuard | needsTargets, inSession: haltIsAsAsked},
	Unhalt:          {words: "resume", about: onHalts, traits: grants | NeedsGuard, inSession: haltIsAsAsked},
	Step:            {about: onHalts, traits: grants | NeedsHeldCalls},
	Deny:            {about: onHalts, traits: NeedsHeldCalls},
	Allow:           {about: onSessions, traits: grants | NeedsHeldCalls | needsTargets, inSession: func(s *Session, _ Action) bool { return s.IsAllowed() }},
	Freeze:          {about: onLockdown, traits: NeedsProcesses},
	Kill:            {about: onHalts, traits: NeedsProcesses | HasDryRun},
	ReapProcesses:   {words: "end leftovers", traits: NeedsProcesses | HasDryRun | alsoNamesSessions},
	Pause:           {words: "pause capture", about: onCapture, inSnapshot: isPaused},
	Resume:          {words: "resume capture", about: onCapture, traits: grants, inSnapshot: isResumed},
	Lockdown:        {about: onLockdown, traits: ForEveryHost | WeakWithoutGuard, inSnapshot: lockdownIsAsAsked},
	ReleaseLockdown: {words: "end lockdown", about: onLockdown, traits: grants | ForEveryHost, inSnapshot: lockdownIsAsAsked},
	InstallGuard:    {words: "install guard", traits: HasDryRun | NeedsGuard, inSnapshot: isInstalled},
	UninstallGuard:  {words: "remove guard", traits: HasDryRun | NeedsGuard},
	Acknowledge:     {words: "silence", inSnapshot: isSilenced},
	FirstConnect:    {},
	Commit:          {},
	TokenClear:      {words: "clear token", inSnapshot: isCleared},
	TokenInit:       {words: "create token files"},
	TokenSet:        {words: "set token"},
	TokenConsume:    {words: "use token"},
	ListLog:         {traits: OnlyLooks},
	ListSessionLog:  {traits: OnlyLooks | alsoNamesSessions},
	ListTimeline:    {traits: OnlyLooks | alsoNamesSessions},
	ListProcesses:   {traits: OnlyLooks | alsoNamesSessions},
	ListHooks:       {traits: OnlyLooks},
	ListTokens:      {traits: OnlyLooks},
	GateOpened:      {words: "capture on", traits: onlyLogged},
	GateClosed:      {words: "capture off", traits: onlyLogged},
	RefusePush:      {words: "refuse push", traits: onlyLogged},
	AskPerson:       {words: "ask you", traits: onlyLogged},
	Alert:           {traits: onlyLogged},
}

// Verbs lists the verbs that an Action may have.
func Verbs() []Verb {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(verbs)), func(v Verb) bool { return v.Has(onlyLogged) })
}

// Has reports whether the verb has that trait. An unknown verb has none.
func (v Verb) Has(trait Trait) bool { return verbs[v].traits&trait != 0 }

// NamesSessions reports whether the verb's targets are sessions.
func (v Verb) NamesSessions() bool {
	return verbs[v].about == onSessions || verbs[v].about == onHalts || v.Has(alsoNamesSessions)
}

// Words names the verb as the console's keys do.
func (v Verb) Words() string { return cmp.Or(verbs[v].words, string(v)) }

// MustFollow reports whether the result would differ if a overtook the earlier action.
func (a Action) MustFollow(earlier Action) bool {
	switch {
	case a.Host != earlier.Host:
		return false
	case verbs[a.Verb].about != verbs[earlier.Verb].about:
		return a.Verb.Has(grants) && verbs[earlier.Verb].about == onLockdown
	case !a.Verb.Has(grants) && !earlier.Verb.Has(grants):
		return false
	}
	return len(a.Targets) == 0 || len(earlier.Targets) == 0 || slices.ContainsFunc(a.Targets, func(t Target) bool { return earlier.names(t.Name) })
}

func (a Action) names(name string) bool {
	return slices.ContainsFunc(a.Targets, func(t Target) bool { return t.Name == name })
}

// InEffect reports whether things are as the action asked. details changes with
// whatever else a report of the action may speak of.
func (a Action) InEffect(snap *Snapshot) (holds bool, details string) {
	rules, found := verbs[a.Verb], 0
	if rules.inSnapshot != nil {
		return rules.inSnapshot(snap, a)
	}
	holds = true
	for i := range snap.Sessions {
		s := &snap.Sessions[i]
		if rules.inSession == nil || (!a.All && !a.names(s.ID)) {
			continue
		}
		found++
		holds = holds && rules.inSession(s, a)
		if !a.All {
			details += fmt.Sprintln(s.Lives, s.Guard, s.Armed)
		}
	}
	return holds && (found >= len(a.Targets) || !a.Verb.Has(needsTargets)), details
}

func isDisarmed(s *Session, a Action) bool {
	return !s.Armed && !s.IsAllowed() && (a.All || s.Consent == consent.Disarmed || !s.Lives)
}

func haltIsAsAsked(s *Session, a Action) bool {
	return !s.Lives || s.Starting || s.HaltedByName == (a.Verb == Halt)
}

func lockdownIsAsAsked(s *Snapshot, a Action) (bool, string) {
	return s.Capture.Blocked(gate.Lockdown) == (a.Verb == Lockdown), ""
}

func isPaused(s *Snapshot, a Action) (bool, string) {
	return s.Capture.Blocked(a.Capture.Hold()), fmt.Sprint(len(s.Capture.Recorders))
}

func isResumed(s *Snapshot, a Action) (bool, string) {
	if a.Capture.AckLock {
		return !s.Capture.Latched, fmt.Sprint(s.Capture.BlockedBy)
	}
	return !s.Capture.Blocked(a.Capture.Hold()), fmt.Sprint(s.Capture.BlockedBy)
}

func isInstalled(s *Snapshot, _ Action) (bool, string) {
	return !slices.ContainsFunc(s.Guards, func(g GuardSetup) bool { return !g.Installed }), ""
}

func isSilenced(s *Snapshot, a Action) (bool, string) {
	isNamed := func(p Problem) bool { return a.names(p.ID) }
	hasMark := slices.ContainsFunc(a.Targets, func(t Target) bool {
		_, isMark := SessionOfMark(t.Name)
		return isMark
	})
	if hasMark {
		return !slices.ContainsFunc(s.Sessions, func(row Session) bool { return slices.ContainsFunc(row.Marks(), isNamed) }), ""
	}
	return slices.ContainsFunc(s.Acked, isNamed), ""
}

func isCleared(s *Snapshot, a Action) (bool, string) {
	return a.Token.Expired || !slices.ContainsFunc(s.Tokens, func(t Token) bool { return t.Standing > 0 && a.names(t.Path) }), ""
}
