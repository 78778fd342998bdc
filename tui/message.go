package tui

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/guard"
	"interlock/theme"
)

// snapshotDelay is how long after an action's answer a snapshot surely shows its effect.
const snapshotDelay = 2 * time.Second

// readingTime is how long a message stays that asks nothing of the operator.
const readingTime = 5 * time.Second

// message is the line above the footer. It goes with the next key, or when it is no longer true.
type message struct {
	text line
	// passing is set if it also goes by itself. It does so at goesAt.
	passing bool
	goesAt  time.Time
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

// mention is a message that goes by itself.
func mention(tone theme.Tone, words string) message {
	return message{text: say(tone, words), passing: true}
}

// readingTimeOver says that a passing message may be due to go.
type readingTimeOver struct{}

// startReadingTime sets the timer of a passing message that has just appeared.
func (m *message) startReadingTime(now time.Time) tea.Cmd {
	if !m.passing || !m.goesAt.IsZero() {
		return nil
	}
	m.goesAt = now.Add(readingTime)
	return tea.Tick(readingTime, func(time.Time) tea.Msg { return readingTimeOver{} })
}

func refusal(why string) message { return message{text: say(theme.Warn, why), refusal: true} }

// draw wraps the message, since an error may need more than one line.
func (m message) draw(p painter, width int) []string {
	const most = 3
	if len(m.text) == 0 {
		return nil
	}
	return p.box([]line{m.text}, size{width, min(len(wrap(m.text, width-2)), most)})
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
	case m.failed && now.holds && !m.seen.holds, !m.failed && !now.stillShows(*m.seen):
		return message{}
	}
	return m
}

// repeatFailure leaves a failure on the terminal after the console has closed. It is an
// error if a host was not reached, as it would be had the answer come a moment later.
func (m message) repeatFailure(out io.Writer) error {
	if !m.failed {
		return nil
	}
	if len(m.request.unreached()) > 0 {
		return errors.New(m.request.failure())
	}
	_, _ = fmt.Fprintln(out, m.text)
	return nil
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

// effect is the present state of what a request was about.
type effect struct {
	// holds is set while they are as the request asked.
	holds bool
	// details stands for whatever else its report may speak of.
	details string
	// causes stand for what its report may have warned of.
	causes []string
}

// stillShows reports whether a report that agreed with earlier is still true. A further
// cause for a warning does not make that warning false.
func (e effect) stillShows(earlier effect) bool {
	gone := func(cause string) bool { return !slices.Contains(e.causes, cause) }
	return e.holds == earlier.holds && e.details == earlier.details && !slices.ContainsFunc(earlier.causes, gone)
}

func effectOf(r *request, s scene) effect {
	all := effect{holds: true}
	for _, a := range r.parts {
		h := s.hostNamed(a.Host)
		holds, details := a.InEffect(&h.snap)
		all.holds = all.holds && holds && !h.old()
		all.details += details
		if len(r.result.Warnings) > 0 && (a.All || a.Verb == model.Lockdown) {
			all.causes = append(all.causes, causesOfWarnings(&h.snap)...)
		}
	}
	return all
}

// causesOfWarnings lists what an action on all sessions may warn of.
func causesOfWarnings(snap *model.Snapshot) (causes []string) {
	for i := range snap.Sessions {
		if s := &snap.Sessions[i]; s.Lives && s.Guard != guard.On {
			causes = append(causes, fmt.Sprintln(snap.Host, s.ID, s.Guard))
		}
	}
	if snap.Capture.Keeper.State == model.KeeperNone {
		causes = append(causes, snap.Host+" has no keeper")
	}
	return causes
}
