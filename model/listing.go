package model

// The verbs that only look.
const (
	// ListLog lists the last Action.Lines entries of the audit log.
	ListLog Verb = "list-log"
	// ListHooks lists each declared hook once.
	ListHooks Verb = "list-hooks"
	// ListTokens lists the tokens of the project that is its target, or with none, of all.
	ListTokens Verb = "list-tokens"
)

// Listing is the answer to a verb that only looks.
type Listing struct {
	// Home is the home folder on the host that answered.
	Home         string        `json:"home"`
	Log          []Entry       `json:"log,omitempty"`
	Hooks        []Hook        `json:"hooks,omitempty"`
	Tokens       []Token       `json:"tokens,omitempty"`
	TokenFolders []TokenFolder `json:"token_folders,omitempty"`
	// Problems are those that came up while looking.
	Problems []Problem `json:"problems,omitempty"`
}
