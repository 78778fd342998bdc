package guard

import "time"

// Tie is what interlock's own hooks have learnt of a session whose agent keeps no
// registry: which conversation a process is in.
type Tie struct {
	Agent        string `json:"agent"`
	Owner        Owner  `json:"owner"`
	Conversation string `json:"conversation"`
	Transcript   string `json:"transcript"`
	Dir          string `json:"dir"`
	// AskedAt is when the agent last asked the person for an approval.
	AskedAt time.Time `json:"asked_at,omitzero"`
	// Since is when its process started, if that is known.
	Since time.Time `json:"since,omitzero"`
	// MovedAt is when the process last left one conversation for another, as by /clear.
	MovedAt time.Time `json:"moved_at,omitzero"`
	// HearsAsking is set once a hook of ours is known to run whenever it asks.
	HearsAsking bool `json:"hears_asking,omitempty"`
}

// Hear takes in one run of a hook.
func (t *Tie) Hear(call Call, now time.Time) {
	// The calls of one reply are announced together, so only a later one shows that
	// the question has been answered.
	const together = time.Second
	if t.Conversation != "" && t.Conversation != call.Conversation {
		t.MovedAt = now
	}
	t.Conversation, t.Transcript, t.Dir = call.Conversation, call.Transcript, call.Dir
	switch {
	case call.AsksPerson:
		t.AskedAt, t.HearsAsking = now, true
	case call.BeforeTool && now.Sub(t.AskedAt) > together:
		t.AskedAt = time.Time{}
	}
}
