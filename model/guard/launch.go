package guard

// PromptSource is where a session gets the prompts that count as the person's.
type PromptSource string

// The sources of prompts.
const (
	Keyboard PromptSource = ""
	// OnePrompt is print mode, whose caller gives a prompt at the start and no other.
	OnePrompt PromptSource = "one-prompt"
	// PromptStream is a caller that can send a prompt at any time.
	PromptStream PromptSource = "stream"
)

// Launch is how a session was started.
type Launch struct {
	Prompts PromptSource `json:"prompts,omitempty"`
	// SavesNothing is set if it was told to keep no transcript.
	SavesNothing bool `json:"saves_nothing,omitempty"`
}

// PromptClues is what can be known of a prompt without a transcript.
type PromptClues struct {
	// ByText is Pushed or OwnWork if the text is wrapped as one of those.
	ByText Speech
	// First is set for the first prompt that the guard hears in the session, and
	// GuardCameLate if there may have been others before it.
	First, GuardCameLate bool
	// JustTyped is set if the agent says that the person has just pressed Enter.
	JustTyped bool
	MidTurn   bool
}

// Speech says who has given a prompt, as far as the clues tell.
func (source PromptSource) Speech(clues PromptClues) Speech {
	speech := Speech{Kind: UnknownOrigin}
	switch isCallers := source == OnePrompt && clues.First; {
	case clues.JustTyped, isCallers && !clues.GuardCameLate:
		speech.Kind = Typed
	case clues.ByText.Kind != NoSpeech:
		speech = clues.ByText
	case source == OnePrompt && !clues.First:
		speech = Speech{Kind: Pushed, Push: Push{Route: Peers}}
	}
	speech.MidTurn = clues.MidTurn
	return speech
}

// Unrecorded reports whether the session is known to have no transcript.
func (m *Memory) Unrecorded() bool { return m.Launch.SavesNothing || m.NoTranscript }

// MistakesPushes reports whether a script's push looks just like a prompt of the session's caller.
func (m *Memory) MistakesPushes() bool { return m.Unrecorded() && m.Launch.Prompts == PromptStream }

// TypingSpentUpTo is the time, in milliseconds since 1970, up to which the person's typing
// belongs to earlier prompts. An agent may learn late of what was typed in mid-turn.
func (m *Memory) TypingSpentUpTo() int64 { return max(m.PromptHeardAt, m.PromptedAt) }
