package core

import "interlock/model"

// TokenWorld is where tokens are kept.
type TokenWorld struct{}

type tokenReading struct{}

func (r *reading) trackTokens() { r.tokens = tokenReading{} }

func (r *reading) addTokens(s *model.Snapshot, _ discovery) {
	s.Tokens, s.TokenFolders = []model.Token{}, []model.TokenFolder{}
}

// doToken applies a token verb, and reports whether it was one.
func (c *Core) doToken(model.Action, *model.Result) bool { return false }
