package model

import (
	"cmp"
	"maps"
	"slices"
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
	// grants can move toward permission. Any other verb of its subject moves toward safety.
	grants
	// needsTargets is no longer in effect once one of its sessions has gone.
	needsTargets
	// onlyLogged is never the verb of an Action.
	onlyLogged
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
	Reset:           {about: onSessions, traits: grants, inSession: func(s *Session, _ Action) bool { return s.File == "" }},
	Reap:            {words: "clean up", about: onSessions, traits: grants | HasDryRun},
	Halt:            {about: onHalts, traits: NeedsGuard | needsTargets, inSession: haltIsAsAsked},
	Unhalt:          {words: "resume", about: onHalts, traits: grants | NeedsGuard, inSession: haltIsAsAsked},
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
