package guard

import (
	"slices"
	"time"
)

// Hook is one of the guard's hooks, as its command names it.
type Hook string

// The hooks.
const (
	AtPrompt Hook = "prompt"
	AtTool   Hook = "tool"
	// AtNews decides nothing. It only learns what the session is doing.
	AtNews Hook = "news"
)

// The words of the guard. NoticeLead begins all that is shown to the person, and
// RefusalText is all that the model is told.
const (
	NoticeLead  = "interlock: "
	RefusalText = "The operator refused this. Do not try it again, in this or any other way."
)

// Call is one run of the guard's hook, as far as its input could be understood.
type Call struct {
	// ID is the tool call's, and TurnID that of the prompt which began the turn.
	ID, TurnID string
	// Conversation is the agent's id for it, and Transcript the path of its record.
	Conversation, Transcript string
	// Subagent is set for a subagent's call, which Transcript never records.
	Subagent string
	// Event is the agent's name for the hook's event, and Dir the session's directory.
	Event, Dir string
	// AsksPerson is set when the event says that the agent now waits for an approval, and
	// BeforeTool when it announces a tool call.
	AsksPerson, BeforeTool bool
	// Tool and Command are what a tool call asks for, and Checksum stands for all of that.
	Tool, Command string
	Checksum      uint64
	// Prompt is the start of a prompt's text.
	Prompt string
	// Fault is why the input could not be understood.
	Fault string
}

// Answer is what the hook tells the agent. The zero value tells it nothing.
type Answer struct {
	Refuse, Ask bool
	// TurnGoesOn is set for a refusal of this one call alone.
	TurnGoesOn bool
	// ToPerson is shown to the person alone. The model never learns more than that
	// the operator refused.
	ToPerson string
}

// Memory is what the guard keeps of one session between its runs.
type Memory struct {
	Owner Owner `json:"owner"`
	Reading
	// TurnID is the turn in which the guard last ran.
	TurnID string `json:"turn_id,omitempty"`
	// Current is set while nothing can have come in that Reading lacks. Otherwise
	// it will be, once the transcript holds the tool call Awaited.
	Current bool   `json:"current,omitempty"`
	Awaited string `json:"awaited,omitempty"`
	// NoTranscript is set once a wait has ended with no transcript at all.
	NoTranscript bool `json:"no_transcript,omitempty"`
	// MessagesDue is what Messages will be once every prompt that was let in is on record.
	// CheckedTurn is the latest turn whose own record has been looked for.
	MessagesDue int    `json:"messages_due,omitempty"`
	CheckedTurn string `json:"checked_turn,omitempty"`
	// PromptHeardAt is when the latest prompt came, in milliseconds since 1970, and
	// SlashCommand is set if it was one.
	PromptHeardAt int64 `json:"prompt_heard_at,omitempty"`
	SlashCommand  bool  `json:"slash_command,omitempty"`

	// Launch is as of the latest prompt. Prompts is the turn as the prompt hook alone has
	// heard it, which is all that there is to go by without a transcript.
	Launch  Launch `json:"launch,omitzero"`
	Prompts Turn   `json:"prompts,omitzero"`

	// Questions are those that the person was asked, and Approved the one that got a yes.
	Questions []Question `json:"questions,omitempty"`
	Approved  *Question  `json:"approved,omitempty"`

	// PromptedAt is when the person had last typed, as of the latest prompt. LetIn
	// is the digest of the latest prompt that only looked like a push.
	PromptedAt int64  `json:"prompted_at,omitempty"`
	LetIn      string `json:"let_in,omitempty"`

	// TypedInto is the latest turn during which the person typed, for an agent whose
	// transcript names only the origin of a whole turn.
	TypedInto string `json:"typed_into,omitempty"`
	// PushedTurn is the latest turn that such a transcript has shown to be pushed.
	PushedTurn TurnOrigin `json:"pushed_turn,omitzero"`
	// UntoldAt is when a tool ran although it could not be told who had asked for it,
	// and nobody could be asked. It is cleared when the person next types.
	UntoldAt time.Time `json:"untold_at,omitzero"`

	// RecordsFrom is the time since which each call that the guard has heard is in a Heard. An
	// older guard leaves it 0. HeldAt is when a call last began to wait. Both are in
	// milliseconds since 1970.
	RecordsFrom int64 `json:"records_from,omitempty"`
	HeldAt      int64 `json:"held_at,omitempty"`

	// SteppedAt is when the operator last let a held call go on, likewise, and SteppedID is that call.
	SteppedAt int64  `json:"stepped_at,omitempty"`
	SteppedID string `json:"stepped_id,omitempty"`
	Count     Count  `json:"count,omitzero"`

	// Waiting are the guards that hold a call, and Refusal the latest push refused.
	Waiting []Process `json:"waiting,omitempty"`
	Refusal Push      `json:"refusal,omitzero"`
	// Refused has the time of the latest refusal for each sender, but for those that
	// a disarm has asked for.
	Refused []Push `json:"refused,omitempty"`
}

// NoteRefused adds a refusal to Refused.
func (m *Memory) NoteRefused(push Push, now time.Time) {
	const keptSenders = 16
	push.At = now
	m.Refused = slices.DeleteFunc(m.Refused, func(old Push) bool { return old.Route == push.Route && old.From == push.From })
	m.Refused = append(m.Refused[max(len(m.Refused)+1-keptSenders, 0):], push)
}

// Reading is how far a transcript has been read, and what it has shown.
type Reading struct {
	Transcript string `json:"transcript,omitempty"`
	// Offset is the end of the last whole line. Seal is a digest of what stands
	// before it, by which a rewritten file is known.
	Offset int64  `json:"offset,omitempty"`
	Seal   string `json:"seal,omitempty"`
	Turn   Turn   `json:"turn"`
	// SeenTurnID is the latest turn that it records.
	SeenTurnID string `json:"seen_turn_id,omitempty"`
	// TypedMark differs for each record in which the person has spoken.
	TypedMark string `json:"typed_mark,omitempty"`
	// ReplyID is the model's latest reply, which begins at the offset ReplyAt.
	ReplyID string `json:"reply_id,omitempty"`
	ReplyAt int64  `json:"reply_at,omitempty"`
	// Messages counts those that were addressed to the model. No record that matters is
	// missing before the offset WholeUpTo.
	Messages  int   `json:"messages,omitempty"`
	WholeUpTo int64 `json:"whole_up_to,omitempty"`

	// SeenCalls is no longer filled in. A call is looked for in the latest reply.
	SeenCalls []string `json:"seen_calls,omitempty"`
}

// Question is a tool call about which the guard had the person asked.
type Question struct {
	CallID string `json:"call_id"`
	// The answer will be recorded in Transcript, after Offset.
	Transcript string `json:"transcript"`
	Offset     int64  `json:"offset"`
	// A yes covers the turn TurnID, unless it gets more than Doubts.
	TurnID string `json:"turn_id"`
	Doubts int    `json:"doubts"`
}

// Covers reports whether a yes to the question holds for a later call.
func (q *Question) Covers(call Call, turn Turn) bool {
	return q != nil && q.TurnID != "" && q.TurnID == call.TurnID && q.Doubts == turn.Doubts
}

// Expect notes that something may have come in which the transcript lacks as yet.
func (m *Memory) Expect(turnID string) { m.TurnID, m.Current, m.Awaited = turnID, false, "" }

// DoubtLostRecords keeps an earlier prompt from vouching for one whose record is lost,
// as it is on a full disk. The reading must hold the call, which was made in turnID.
// hasGap is asked only if a message may be missing, and unannounced says that one can
// come in without the prompt hook's knowledge.
func (m *Memory) DoubtLostRecords(turnID string, unannounced bool, hasGap func(*Reading) bool) {
	beganUnrecorded := turnID != m.CheckedTurn && turnID != "" && m.SeenTurnID != "" && turnID != m.SeenTurnID
	heardNoPrompt := m.PromptHeardAt == 0
	if beganUnrecorded || ((unannounced || heardNoPrompt || m.MessagesDue > m.Messages) && hasGap(&m.Reading)) {
		m.Turn.Doubts++
	}
	m.CheckedTurn, m.MessagesDue, m.WholeUpTo = turnID, m.Messages, m.Offset
}

// HearSlashCommand counts the latest prompt as the session's own work if it is a slash
// command, and reports whether that leaves nobody but the person to have spoken. No push
// can run such a command, and print mode records one only when its subagent has ended.
func (m *Memory) HearSlashCommand() bool {
	if m.SlashCommand {
		m.Turn.Hear(Speech{Kind: OwnWork})
	}
	return m.SlashCommand && m.Turn.Speaker() == Person
}
