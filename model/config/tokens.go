package config

import "interlock/model/token"

// Tokens is the [tokens] table.
type Tokens struct {
	// Folders are projects, or their .claude, to look in beside the sessions'.
	Folders []string     `toml:"folders"`
	Kinds   []token.Kind `toml:"kind"`
}

func defaultTokens() Tokens { return Tokens{Folders: []string{}} }

func (t Tokens) check() []Fault {
	faults := checkPaths("tokens.folders", t.Folders)
	_, unusable := token.Table(t.Kinds)
	for _, err := range unusable {
		faults = append(faults, Fault{"tokens.kind", err.Error()})
	}
	return faults
}
