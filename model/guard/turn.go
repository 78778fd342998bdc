package guard

import (
	"cmp"
	"strings"
	"time"

	"interlock/model/text"
)

// Push is one pushed instruction, without its text.
type Push struct {
	At    time.Time `json:"at"`
	Route RouteName `json:"route"`
	// From is the name that the sender claimed, if any.
	From    string `json:"from,omitempty"`
	Refused bool   `json:"refused"`
}

// Sender is the name that the sender has claimed, or else what kind of sender it is.
func (p Push) Sender() string { return cmp.Or(p.From, p.Route.Sender()) }

// SpeechKind is the origin of one record of a conversation.
type SpeechKind int

// The kinds of speech.
const (
	// NoSpeech is a record that addresses nothing to the model.
	NoSpeech SpeechKind = iota
	Typed
	// OwnWork is the session's own schedule, subagent or background command.
	OwnWork
	Pushed
	UnknownOrigin
	// Reply is the model's answer to all that came before.
	Reply
)

// Speech is what one record of a conversation means to the guard.
type Speech struct {
	Kind SpeechKind
	// MidTurn is set for a message that was taken into a running turn.
	MidTurn bool
	// Push is set if Kind is Pushed.
	Push Push
}

// Turn sums up a conversation since the person last typed. The zero value has
// heard nothing, so its speaker is Untold.
type Turn struct {
	// Known is set once the person or the session's own work has spoken.
	Known bool `json:"known,omitempty"`
	// Push is the latest push, and Doubts counts the messages of unknown origin.
	Push   Push `json:"push,omitzero"`
	Doubts int  `json:"doubts,omitempty"`
	// Pushers has a line for each that has pushed, with its route, a space and its name. An older
	// guard leaves it empty.
	Pushers string `json:"pushers,omitempty"`
	// Unanswered is set while the model has yet to reply to a push or a doubt.
	Unanswered bool `json:"unanswered,omitempty"`
}

// Hear takes the next record of the conversation.
func (t *Turn) Hear(s Speech) {
	switch s.Kind {
	case Typed:
		// What is typed during a turn reaches the model together with the other
		// messages that were waiting, so it does not come after them.
		if !s.MidTurn || !t.Unanswered {
			*t = Turn{Known: true}
		}
	case OwnWork:
		t.Known = true
	case Pushed:
		t.notePusher(s.Push)
		t.Push, t.Unanswered = s.Push, true
	case UnknownOrigin:
		t.Doubts++
		t.Unanswered = true
	case Reply:
		t.Unanswered = false
	case NoSpeech:
	}
}

// unknownPusher stands for those that were not recorded, or were too many.
const unknownPusher = string(UnknownRoute) + " \n"

// pushers gives Pushers, with unknownPusher in place of those that an older guard has heard.
func (t Turn) pushers() string {
	if t.Pushers == "" && t.Push.Route != "" {
		return unknownPusher
	}
	return t.Pushers
}

func (t *Turn) notePusher(push Push) {
	const mostBytes = 4096
	line := string(push.Route) + " " + text.Cut(push.From, LongestSender) + "\n"
	if t.Pushers = t.pushers(); len(t.Pushers) > mostBytes {
		line = unknownPusher
	}
	if !strings.Contains("\n"+t.Pushers, "\n"+line) {
		t.Pushers += line
	}
}

// Without gives the turn as if the pushes that are allowed had been the session's own work. Its Push
// is then one that is not allowed, if there is one.
func (t Turn) Without(allowed *Allowances) Turn {
	if t.Push.Route == "" || !allowed.Cover(t.Push) {
		return t
	}
	for line := range strings.Lines(t.pushers()) {
		route, from, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if earlier := (Push{Route: RouteName(route), From: from}); !allowed.Cover(earlier) {
			t.Push = earlier
			return t
		}
	}
	t.Push, t.Known = Push{}, true
	return t
}

// Speaker is the least trusted of those who have spoken.
func (t Turn) Speaker() Speaker {
	switch {
	case t.Push.Route != "":
		return Pusher
	case t.Doubts > 0 || !t.Known:
		return Untold
	}
	return Person
}

// TurnOrigin is how a turn began, for an agent that records that and not the origin
// of each message. The zero value is a turn of which nothing is known.
type TurnOrigin struct {
	// Kind is Typed, OwnWork, Pushed or UnknownOrigin.
	Kind SpeechKind `json:"kind"`
	Push Push       `json:"push"`
	// Root is the turn of the session itself that has led to this one, which differs
	// from it in a subagent.
	Root string `json:"root"`
	// Prompts counts the prompts of the turn that have reached the model.
	Prompts int `json:"prompts"`
}

// Speaker is who has spoken in the turn. typedInto is the latest turn during which the
// person is known to have typed. A second prompt within a turn is theirs too.
func (o TurnOrigin) Speaker(typedInto string) Speaker {
	switch {
	case o.Kind == Typed || o.Kind == OwnWork || o.Prompts > 1 || (o.Root != "" && o.Root == typedInto):
		return Person
	case o.Kind == Pushed:
		return Pusher
	}
	return Untold
}
