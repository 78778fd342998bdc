package hookinput

import (
	"encoding/json"
	"io"

	"interlock/model/guard"
)

// Output is the JSON with which a hook answers. An agent knows only some of its fields.
type Output struct {
	Decision      string   `json:"decision,omitempty"`
	Reason        string   `json:"reason,omitempty"`
	Continue      *bool    `json:"continue,omitempty"`
	StopReason    string   `json:"stopReason,omitempty"`
	SystemMessage string   `json:"systemMessage,omitempty"`
	Specific      Specific `json:"hookSpecificOutput,omitzero"`
}

// Specific is the part of an Output whose meaning depends on the event.
type Specific struct {
	Event        string `json:"hookEventName"`
	Decision     string `json:"permissionDecision,omitempty"`
	Reason       string `json:"permissionDecisionReason,omitempty"`
	HideTheInput bool   `json:"suppressOriginalPrompt,omitempty"`
}

// OutputOf puts an answer in the fields that every agent knows. refusal is the agent's word
// for that decision. The reason for a refused tool reaches the model, so it tells nothing.
func OutputOf(answer guard.Answer, atPrompt bool, refusal string) Output {
	toPerson := guard.NoticeLead + answer.ToPerson
	switch {
	case answer == guard.Answer{}:
		return Output{}
	case answer.Refuse && atPrompt:
		return Output{Decision: refusal, Reason: toPerson}
	case answer.Refuse:
		return Output{Decision: refusal, Reason: guard.RefusalText, SystemMessage: toPerson}
	}
	return Output{SystemMessage: toPerson}
}

// Print writes nothing for an empty output.
func (o Output) Print(out io.Writer) error {
	if o == (Output{}) {
		return nil
	}
	return json.NewEncoder(out).Encode(o)
}
