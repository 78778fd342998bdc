package model

// Token is one state file.
type Token struct{}

// TokenFolder is a folder of state files.
type TokenFolder struct{}

// TokenOptions are the parts of an Action that only token verbs read.
type TokenOptions struct{}

// ActiveTokens counts standing permissions.
func (s Snapshot) ActiveTokens() int { return len(s.Tokens) }
