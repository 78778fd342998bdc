package tui

import "interlock/model"

func tokensView() view {
	return view{area: model.AreaTokens, title: "Tokens", columns: []column{{title: "-"}}, rows: func(*console, int) []row { return nil }, empty: func(*console) []line { return nil }}
}

func tokenKeys() []binding { return nil }

func (c *console) explainSessionTokens(*explanation, *model.Session) {}
