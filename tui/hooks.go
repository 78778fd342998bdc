package tui

import "interlock/model"

type hookIndex struct{}

func indexHooks(*model.Snapshot) hookIndex { return hookIndex{} }

func hooksView() view {
	return view{area: model.AreaHooks, title: "Hooks", columns: []column{{title: "-"}}, rows: func(*console, int) []row { return nil }, empty: func(*console) []line { return nil }}
}

func (c *console) hooksCell(*model.Session) span { return span{} }

func (c *console) explainSessionHooks(*explanation, *model.Session) {}
