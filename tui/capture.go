package tui

import (
	"cmp"
	"fmt"
	"slices"

	"interlock/model"
	"interlock/model/gate"
	"interlock/theme"
)

const attachHint = "start one with `interlock capture run -- CMD`."

// codeWords stand in tables for the codes that have a special term in them.
var codeWords = map[string]string{string(gate.NoKeeper): "no watcher", "new-keeper": "a new watcher", string(gate.CauseLatch): "no unlock was seen"}

func wordsForCode(code string) string { return cmp.Or(codeWords[code], code) }

// captureView has a row for each thing that decides whether a recorder may run.
type captureView struct{ list }

func newCaptureView() *captureView {
	return &captureView{list{
		area: model.AreaCapture, title: "Capture",
		ownColumns: []column{{title: "PART"}, {title: "NAME", least: 12}, {title: "STATE", least: 14}, {title: "DETAIL", least: 12, spare: 1}},
	}}
}

func (*captureView) rows(h hostScene) []row {
	c := captureStatus{h, &h.snap.Capture}
	return slices.Concat(banners(h, inArea(model.AreaCapture)), c.gateRows(), c.recorderRows(), c.watcherRows(), c.historyRows())
}

func (*captureView) empty(scene) []line { return nil }

func captureRow(part, name string, cell span, detail string, explain func() explanation) row {
	return row{id: part + " " + name, name: name, worst: cell, cells: []span{muted(part), plain(name), cell, muted(detail)}, explain: explain}
}

func (c captureStatus) gateRows() []row {
	rows := []row{captureRow("capture", "screen", c.gateCell(), fmt.Sprint("generation ", c.g.Generation), c.explainGate)}
	if c.g.Unused() {
		return rows
	}
	for _, b := range c.g.BlockedBy {
		words, _ := c.g.Explain(b)
		rows = append(rows, captureRow("paused by", wordsForCode(string(b)), state(c.glyphs.Paused, words, theme.Warn), c.blockDetail(b), func() (e explanation) {
			c.explainBlock(&e, b)
			return e
		}))
	}
	return rows
}

func (c captureStatus) recorderRows() (rows []row) {
	for _, p := range c.g.NotGated {
		rows = append(rows, captureRow("recorder", fmt.Sprint(p.Name, " ", p.PID), state(c.glyphs.Alert, model.CannotBePaused, theme.Bad),
			"not started by interlock", explainWith(model.RecorderNotGated.Advice)))
	}
	for _, r := range c.g.Recorders {
		rows = append(rows, captureRow("recorder", pidText(r.PID), c.recorderCell(r), r.Mode,
			explainWith("This `interlock capture run` lets its command live only while capture is open.")))
	}
	if len(c.g.Recorders) == 0 && !c.g.Unused() {
		rows = append(rows, captureRow("recorder", "none", state(c.glyphs.Off, "none attached", theme.Muted), "interlock capture run -- CMD",
			explainWith("No recorder is attached, so pausing stops nothing: "+attachHint)))
	}
	return rows
}

// watcherRows are the keeper and its sources.
func (c captureStatus) watcherRows() []row {
	g := c.g
	rows := []row{captureRow("watcher", cmp.Or(string(g.Keeper.Role), "none"), c.keeperCell(g.Keeper), pidText(g.Keeper.PID),
		explainWith("This is the keeper. A console has that job while no `interlock daemon` or `interlock capture run` is running."))}
	if c.g.Unused() {
		return rows
	}
	for _, s := range g.Sources {
		sensor := g.SensorOf(s)
		rows = append(rows, captureRow(string(sensor.Kind), s.ID, c.healthCell(s), sourceDetail(s), explainWith(aboutSensor(sensor), aboutFailure[s.Failure])))
	}
	if g.Idle == gate.IdleDisabled {
		rows = append(rows, captureRow("idle", "detection", state(c.glyphs.Off, "disabled", theme.Muted), "",
			explainWith("Set enabled = true under [capture.idle] in config.toml to pause when you walk away.")))
	}
	return rows
}

func (c captureStatus) historyRows() (rows []row) {
	for _, t := range slices.Backward(c.g.Transitions) {
		cell := state(c.glyphs.Paused, "closed", theme.Plain)
		if t.Open {
			cell = state(c.glyphs.On, "opened", theme.Plain)
		}
		rows = append(rows, captureRow("history", fmt.Sprint("gen ", t.Generation), cell, c.withAge("%s ago: ", t.At)+wordsForCode(t.Cause),
			explainWith("Each change starts a new generation. A screenshot is kept only if the generation in which it was taken still lasts.")))
	}
	return rows
}

func (c captureStatus) explainGate() (e explanation) {
	if len(c.g.BlockedBy) == 0 {
		e.say(theme.Plain, "Screen recorders may run: the screen is unlocked, and you have not paused them.")
		e.suggest("Press p to pause.")
	} else {
		c.explainBlock(&e, c.g.BlockedBy[0])
	}
	if len(c.g.Recorders) == 0 && !c.g.Unused() {
		e.say(theme.Plain, "No recorder is attached: "+attachHint)
	}
	return e
}

func (c captureStatus) explainBlock(e *explanation, b gate.Block) {
	why, wayOut := c.g.Explain(b)
	e.say(theme.Plain, "Screen recorders may not run: "+why+". "+wayOut)
	switch {
	case b == gate.Manual || b == gate.IdlePause || (b == gate.Locked && c.g.LockCause == gate.CauseLockerFailed):
		e.suggest("Here, press p.")
	case b == gate.Privacy:
		e.suggest("Here, press P.")
	case b == gate.Lockdown:
		e.suggest("Here, press U.")
	case c.g.Latched && (b == gate.Locked || b == gate.LockUnknown):
		e.suggest("Here, press L.")
	}
}

func (c captureStatus) blockDetail(b gate.Block) string {
	g := c.g
	for _, h := range g.Holds {
		switch {
		case h.Kind == b && !h.Until.IsZero():
			return c.withAge("for %s, ", h.Since) + model.Minutes(h.Until.Sub(c.now)) + " left"
		case h.Kind == b && !h.Since.IsZero():
			return c.withAge("for %s", h.Since)
		}
	}
	if n := len(g.Transitions); n > 0 && g.Transitions[n-1].Cause == string(b) {
		return c.withAge("for %s", g.Transitions[n-1].At)
	}
	if b == gate.Locked || b == gate.LockUnknown {
		return wordsForCode(string(g.LockCause))
	}
	return ""
}

func pidText(pid int) string {
	if pid == 0 {
		return ""
	}
	return fmt.Sprint("pid ", pid)
}

func (c captureStatus) recorderCell(r model.Recorder) span {
	return cmp.Or(map[model.RecorderState]look{
		model.RecorderRecording: {c.glyphs.On, theme.Live},
		model.RecorderWaiting:   {c.glyphs.Paused, theme.Plain},
	}[r.State], look{c.glyphs.No, theme.Bad}).on(string(r.State))
}

func (c captureStatus) keeperCell(k model.Keeper) span {
	return cmp.Or(map[model.KeeperState]span{
		model.KeeperRunning: state(c.glyphs.Yes, "watching", theme.Good),
		model.KeeperMute:    state(c.glyphs.No, "silent", theme.Bad),
	}[k.State], state(c.glyphs.Off, string(k.State), theme.Muted))
}

func (c captureStatus) healthCell(s gate.Source) span {
	return cmp.Or(map[gate.Health]look{
		gate.Healthy: {c.glyphs.Yes, theme.Good},
		gate.Absent:  {c.glyphs.Off, theme.Muted},
	}[s.Health], look{c.glyphs.No, theme.Warn}).on(string(s.Health))
}

func sourceDetail(s gate.Source) string {
	switch {
	case s.Says == "":
		return string(s.Failure)
	case s.Failure == "":
		return "says " + s.Says
	}
	return fmt.Sprintf("%s, said %s", s.Failure, s.Says)
}

func aboutSensor(sensor gate.Sensor) string {
	switch {
	case sensor.About != "":
		return sensor.About
	case sensor.Kind == gate.IdleSensor:
		return "It tells whether you are away."
	}
	return "It tells whether the screen is locked. While it says so, capture is blocked."
}

var aboutFailure = map[gate.Failure]string{
	gate.Unavailable:      "It is not installed or not running.",
	gate.Timeout:          "It does not answer in time.",
	gate.Disconnected:     "It has gone away. interlock keeps trying.",
	gate.Malformed:        "Its answer makes no sense, and is ignored.",
	gate.Stale:            "Its latest word is too old to count.",
	gate.PermissionDenied: "It refuses to answer this user.",
	gate.WrongSession:     "You have no local graphical session, or capture.session names none.",
	gate.SourceConflict:   "It says active while another says idle, which counts as idle.",
	gate.ProcessesHidden:  "The keeper cannot see your lockers: it runs in a pid namespace of its own, as in a container, or /proc has hidepid.",
}
