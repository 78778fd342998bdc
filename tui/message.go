package tui

import (
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/gate"
	"interlock/theme"
)

// snapshotDelay is how long after an action's answer a snapshot surely shows its effect.
const snapshotDelay = 2 * time.Second

// message is the line above the footer. It goes with the next key, or when it is no longer true.
type message struct {
	text line
	// refusal is set if it says why a key is disabled.
	refusal bool
	// request is set if it tells how that ended. failed is set if it ended badly.
	request *request
	failed  bool
	// seen is the request's effect as of the snapshot that the message agrees with. It is
	// nil until then, because the answer and that snapshot may come in either order.
	seen *effect
}

func tell(tone theme.Tone, words string) message { return message{text: say(tone, words)} }

func refusal(why string) message { return message{text: say(theme.Warn, why), refusal: true} }

// lines wraps the message, since an error may need more than one line.
func (m message) lines(width int) []line {
	if len(m.text) == 0 {
		return nil
	}
	lines := wrap(append(line{blank(1)}, m.text...), width-1)
	return lines[:min(len(lines), 3)]
}

// checked is the message if it is still true, and else none.
func (m message) checked(s scene, bindings []binding) message {
	if m.refusal && !slices.ContainsFunc(bindings, func(b binding) bool { return b.disabled == m.text.String() }) {
		return message{}
	}
	if m.request == nil {
		return m
	}
	switch now := effectOf(m.request, s); {
	case m.seen == nil && now.holds && !m.failed:
		m.seen = &now
	case m.seen == nil:
	case m.failed && now.holds && !m.seen.holds, !m.failed && now != *m.seen:
		return message{}
	}
	return m
}

// snapshotDue says that the scene must show the effect of a request by now.
type snapshotDue struct{ request *request }

func (m message) awaitSnapshot() tea.Cmd {
	if m.request == nil {
		return nil
	}
	return tea.Tick(snapshotDelay, func(time.Time) tea.Msg { return snapshotDue{m.request} })
}

// settled drops the report of a success that was undone before any snapshot showed it.
func (m message) settled(due snapshotDue, s scene) message {
	switch {
	case m.request != due.request || m.seen != nil:
		return m
	case m.failed:
		m.seen = new(effectOf(m.request, s))
		return m
	}
	return message{}
}

// effect is how the things stand that a request was about.
type effect struct {
	// holds is set while they are as the request asked.
	holds bool
	// details stands for whatever else its report may speak of.
	details string
}

func effectOf(r *request, s scene) effect {
	all := effect{holds: true}
	for _, a := range r.parts {
		h := s.hostNamed(a.Host)
		e := effectOn(&h.snap, a)
		all.holds = all.holds && e.holds && !h.old()
		all.details += e.details
	}
	return all
}

func effectOn(snap *model.Snapshot, a model.Action) effect {
	g := &snap.Capture
	hold := gate.Manual
	if a.Capture.Privacy {
		hold = gate.Privacy
	}
	switch a.Verb {
	case model.Lockdown, model.ReleaseLockdown:
		return effect{holds: g.Blocked(gate.Lockdown) == (a.Verb == model.Lockdown)}
	case model.Pause:
		return effect{g.Blocked(hold), fmt.Sprint(len(g.Recorders))}
	case model.Resume:
		if a.Capture.AckLock {
			return effect{!g.Latched, fmt.Sprint(g.BlockedBy)}
		}
		return effect{!g.Blocked(hold), fmt.Sprint(g.BlockedBy)}
	case model.InstallGuard:
		return effect{holds: !slices.ContainsFunc(snap.Guards, func(g model.GuardSetup) bool { return !g.Installed })}
	case model.Acknowledge:
		return effect{holds: slices.ContainsFunc(snap.Acked, func(p model.Problem) bool { return isTarget(a, p.ID) })}
	case model.TokenClear:
		return effect{holds: a.Token.Expired || !slices.ContainsFunc(snap.Tokens, func(t model.Token) bool {
			return t.Standing > 0 && isTarget(a, t.Target().Name)
		})}
	}
	return effectOnSessions(snap.Sessions, a)
}

func effectOnSessions(sessions []model.Session, a model.Action) effect {
	e, found := effect{holds: true}, 0
	for i := range sessions {
		s := &sessions[i]
		if !a.All && !isTarget(a, s.ID) {
			continue
		}
		found++
		switch a.Verb {
		case model.Arm:
			e.holds = e.holds && s.Armed
		case model.Disarm:
			e.holds = e.holds && !s.Armed && (a.All || s.Consent == consent.Disarmed || !s.Lives)
		case model.Reset:
			e.holds = e.holds && s.File == ""
		case model.Halt, model.Unhalt:
			e.holds = e.holds && (!s.Lives || s.HaltedByName == (a.Verb == model.Halt))
		default:
			continue // What has been cleaned up stays so.
		}
		if !a.All {
			e.details += fmt.Sprintln(s.Lives, s.Guard, s.Armed)
		}
	}
	if found < len(a.Targets) && (a.Verb == model.Arm || a.Verb == model.Halt) {
		e.holds = false
	}
	return e
}

func isTarget(a model.Action, name string) bool {
	return slices.ContainsFunc(a.Targets, func(t model.Target) bool { return t.Name == name })
}
