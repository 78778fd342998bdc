package config

// Tokens is the [tokens] table.
type Tokens struct{}

func defaultTokens() Tokens { return Tokens{} }

func (t Tokens) check() []Fault { return nil }
