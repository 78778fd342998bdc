package model

import (
	"fmt"
	"slices"
	"strings"

	"interlock/model/guard"
	"interlock/model/text"
)

// The kinds of problem with the guard, with halts and with pushes.
var (
	GuardBroken = ProblemKind{"guard-broken", AreaSessions,
		"It cannot be relied on to refuse a push or to hold a halt. Mend the cause, or run `interlock guard install` again."}
	GuardUntrusted = ProblemKind{"guard-untrusted", AreaSessions,
		"Until you trust it, it refuses no push and holds no halt there. interlock never gives that trust for you."}
	OriginUnknown = ProblemKind{"origin-unknown", AreaSessions,
		"Disarm the session to have such turns refused, or arm it to accept them. This ends when you next type there."}
	HaltUnenforced = ProblemKind{"halt-unenforced", AreaSessions,
		"The session runs on. Install the guard with `interlock guard install`, or end the halt with `interlock resume SESSION`."}
	UnreadableHalt = ProblemKind{"unreadable-halt", AreaSessions,
		"It holds all the same. `interlock resume SESSION` ends it."}
	LeftFrozen = ProblemKind{"left-frozen", AreaSessions,
		"`interlock reap --processes` ends them, and `interlock reap` lets them go on."}
	PushGotThrough = ProblemKind{"push-got-through", AreaSessions,
		"Look at what the session has done since, and then silence this. With the guard on, a push can run no tool."}
)

// StopHookLoop is a Stop hook that blocks again and again.
var StopHookLoop = ProblemKind{"stop-hook-loop", AreaHooks,
	"Each round is a request that no halt can hold. Press Esc in the session, or end it with `interlock kill SESSION`, and mend the hook."}

// The advice for a guard that was bypassed, and for a halt that a guard at work cannot enforce.
const (
	AdviceOnBypass = "Something keeps the agent from running the guard: look at how the session was started, and at its settings. " +
		"This ends when the guard is heard at a later call. `interlock kill SESSION` ends the session."
	AdviceOnRunDuringHalt = "`interlock halt --now SESSION` freezes its commands, an open shell too, and `interlock kill SESSION` ends it."
	AdviceOnLoop          = "Only ending it stops that: run `interlock kill SESSION`, or press Esc there."
)

// HaltFails reports whether it has a halt that is known not to hold.
func (s *Session) HaltFails() bool {
	return s.Halt != "" && (s.Guard == guard.Off || s.Guard == guard.Broken || s.HaltBreach != "")
}

// TypingByScripts says what passes for the person's typing in a multiplexer, and is "" outside one.
func (s *Session) TypingByScripts() string {
	if s.Multiplexer == "" {
		return ""
	}
	return "keys that a script sends through " + s.Multiplexer + " count as your typing"
}

// GuardSetup is the guard in one settings file of one agent.
type GuardSetup struct {
	Agent     string `json:"agent"`
	File      string `json:"file"`
	Installed bool   `json:"installed"`
	Binary    string `json:"binary,omitempty"`
	// Fault is why it cannot run, if it cannot.
	Fault string `json:"fault,omitempty"`
	// Untrusted is set while the agent skips it for want of the person's trust, and
	// says how to give that.
	Untrusted string `json:"untrusted,omitempty"`
	// AllowsUnarmed is set by guard.unarmed = "allow".
	AllowsUnarmed bool `json:"allows_unarmed,omitempty"`
}

// Routes are the session's inbound routes. One that has ended has none.
func (s *Session) Routes() guard.Routes {
	if s.Inbound == nil {
		return nil
	}
	return *s.Inbound
}

// Exposed reports whether pushes may reach a live session though it is not armed.
func (s *Session) Exposed() bool { return s.exposure() != "" }

// exposure is Open or Unknown for a session that is exposed, and else empty.
func (s *Session) exposure() guard.RouteState {
	if worst, _ := s.Routes().Worst(); s.Lives && !s.Starting && !s.Armed && (worst == guard.Open || worst == guard.Unknown) {
		return worst
	}
	return ""
}

// Risky reports whether a push could reach the session, and then run tools with nobody asked.
func (s *Session) Risky() bool { return s.SkipsApprovals && s.Lives && (s.Armed || s.Exposed()) }

// Remedy is the one step that closes a session's open routes.
type Remedy int

// The remedies.
const (
	NoRemedy Remedy = iota
	ByDisarming
	ByInstallingGuard
)

// Pushes says in a sentence whether a live session can be pushed to, and gives
// the step that would end that, or would end what the sentence names last.
func (s *Session) Pushes() (sentence string, remedy Remedy) { return s.describePushes(byRouteName) }

// PushesInPlainWords is Pushes for a reader who does not know the routes by name.
func (s *Session) PushesInPlainWords() (sentence string, remedy Remedy) {
	return s.describePushes(byReason)
}

func (s *Session) describePushes(describeRoutes func(guard.RouteState, guard.Routes) string) (sentence string, remedy Remedy) {
	worst, routes := s.Routes().Worst()
	if worst == guard.Closed {
		return "It refuses pushes.", NoRemedy
	}
	if len(routes) == 0 {
		return "Whether it can be pushed to is unknown.", NoRemedy
	}
	if s.PadArmed && routes[0].Route == guard.Pad {
		return describeRoutes(worst, routes[:1]), ByDisarming // That comes first, and a disarm is sure to close only that.
	}
	// No step of ours closes some routes, so those are named apart from the others.
	closable := slices.DeleteFunc(slices.Clone(routes), func(r guard.Route) bool { return !r.Guardable() })
	if others := slices.DeleteFunc(routes, guard.Route.Guardable); len(others) > 0 {
		sentence = describeRoutes(worst, others) + " "
	}
	if len(closable) == 0 {
		return strings.TrimSpace(sentence), NoRemedy
	}
	sentence += describeRoutes(worst, closable)
	switch {
	case s.Armed || s.PadArmed:
		return sentence, ByDisarming
	case s.Guard == "":
	case s.GuardInstallable:
		return sentence, ByInstallingGuard
	case s.Guard == guard.Off:
		return sentence + " The guard is off: " + s.GuardReason + ".", NoRemedy
	case worst == guard.Open:
		return sentence, ByDisarming // guard.unarmed is "allow".
	}
	return sentence, NoRemedy
}

var routeStateWords = map[guard.RouteState]string{
	guard.Open: "Open to pushes", guard.Unknown: "May be open to pushes", guard.Asks: "It asks you about pushes",
}

func byRouteName(state guard.RouteState, routes guard.Routes) string {
	return fmt.Sprintf("%s by %s: %s.", routeStateWords[state], routes.Names(), routes[0].Reason)
}

func byReason(state guard.RouteState, routes guard.Routes) string {
	var reasons []string
	for _, r := range routes {
		reasons = append(reasons, r.Reason)
	}
	return fmt.Sprintf("%s: %s.", routeStateWords[state], strings.Join(slices.Compact(reasons), "; "))
}

// OpenRoutes names the routes that are not closed, with the command that closes
// them, in one sentence for all sessions that are alike in that.
func OpenRoutes(sessions []Session) (notes []string) {
	names := map[string][]string{}
	for i := range sessions {
		if worst, _ := sessions[i].Routes().Worst(); worst == guard.Closed {
			continue
		}
		sentence, remedy := sessions[i].Pushes()
		sentence += map[Remedy]string{ByDisarming: " `interlock disarm` closes that.", ByInstallingGuard: " `interlock guard install` closes that."}[remedy]
		if names[sentence] == nil {
			notes = append(notes, sentence)
		}
		names[sentence] = append(names[sentence], sessions[i].Name)
	}
	for i, sentence := range notes {
		notes[i] = text.List(names[sentence]) + ": " + sentence
	}
	return notes
}

// Armer says in words which session armed this one, if one did.
func (s *Session) Armer() string {
	if s.SelfArmed {
		return "itself"
	}
	return s.ArmedBy
}

// GuardEffect says what installing the guard changes, and names the live monitors
// and teammates that it would cut off.
func GuardEffect(allowsUnarmed bool, sessions []Session) string {
	which := "not armed"
	if allowsUnarmed {
		which = "disarmed"
	}
	effect := "A session that is " + which + " then takes instructions only from its own keyboard: " +
		"its monitors and teammates stop reaching it until it is armed. To keep your own, set " +
		`guard.always_allow = ["monitors", "team"] in config.toml.`
	var stopped []string
	for i := range sessions {
		s := &sessions[i]
		takesPushes := guard.Standing{Consent: s.Consent, AllowUnarmed: allowsUnarmed}.TakesPushes()
		for _, r := range s.Routes() {
			if len(r.Senders) > 0 && !takesPushes && !s.Allowed.Cover(guard.Push{Route: r.Route}) {
				stopped = append(stopped, fmt.Sprintf("%s of %s (%s)", r.Route, s.Name, strings.Join(r.Senders, ", ")))
			}
		}
	}
	if len(stopped) == 0 {
		return effect
	}
	return effect + " Just now that would cut off the " + strings.Join(stopped, ", and the ") + "."
}

// forgetGuard takes from a row every assurance that rests on a fresh look.
func (s *Session) forgetGuard(why string) {
	if s.Guard == guard.On {
		s.Guard, s.GuardReason = guard.Unheard, why
	}
	if s.Halt == guard.Halted {
		s.Halt = guard.Pending
	}
	if s.Inbound == nil {
		return
	}
	routes := slices.Clone(*s.Inbound)
	for i := range routes {
		if routes[i].State != guard.Open {
			routes[i].State, routes[i].Reason = guard.Unknown, why
		}
	}
	s.Inbound = &routes
}
