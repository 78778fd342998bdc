package tui

import "interlock/model"

func captureView() view {
	return view{area: model.AreaCapture, title: "Capture", columns: []column{{title: "-"}}, rows: func(*console, int) []row { return nil }, empty: func(*console) []line { return nil }}
}
