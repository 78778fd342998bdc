package tui

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/gate"
	"interlock/model/text"
	"interlock/theme"
)

const attachHint = "`interlock capture run -- CMD` runs one under the gate."

func captureView() view {
	return view{
		area: model.AreaCapture, title: "Capture",
		columns: []column{{title: "PART"}, {title: "NAME", least: 12}, {title: "STATE", least: 14}, {title: "DETAIL", least: 12, spare: 1}},
		rows:    (*console).captureRows,
		empty:   func(*console) []line { return nil },
	}
}

// calm is true on a machine without a screen, where nothing wants to capture.
func calm(g *model.Capture) bool {
	return g.LockCause.NothingToWatch() && len(g.BlockedBy) == 1 && len(g.Recorders)+len(g.NotGated) == 0
}

// gateCell never says "paused" of a gate that no recorder is attached to, or
// that one runs outside of, without saying so.
func (c *console) gateCell(g *model.Capture) span {
	switch {
	case g.Open:
		return state(c.theme.On, "OPEN", theme.Live)
	case calm(g) || g.Keeper.State == model.KeeperStarting && len(g.BlockedBy) == 1:
		return state(c.theme.Off, g.Why(), theme.Muted)
	case g.Blocked(gate.Lockdown):
		return state(c.theme.Paused, "LOCKDOWN", theme.Bad)
	}
	return state(c.theme.Paused, "PAUSED, "+g.Why(), theme.Warn)
}

func (c *console) recordersCell(g *model.Capture) span {
	recording := slices.ContainsFunc(g.Recorders, func(r model.Recorder) bool { return r.State == model.RecorderRecording })
	switch {
	case len(g.NotGated) > 0:
		return state(c.theme.Alert, g.NotGated[0].Name+" NOT GATED", theme.Bad)
	case len(g.Recorders) == 0:
		return muted("no recorder")
	case slices.ContainsFunc(g.Recorders, func(r model.Recorder) bool { return r.State == model.RecorderFailing }):
		return state(c.theme.No, "recorder crashing", theme.Bad)
	case recording && g.Open:
		return span{"recording", theme.Live}
	}
	return plain(text.Count(len(g.Recorders), "recorder") + " held")
}

// captureLine stands above every view. Its parts go from the right as room runs out.
func (c *console) captureLine() line {
	if !c.loaded {
		return nil
	}
	g := c.gate()
	parts := []line{{muted(" Capture" + c.there() + " "), c.gateCell(g)}}
	if c.gateHost().old() {
		return line{parts[0][0], state(c.theme.Doubt, "unknown: the host is unreachable", theme.Warn)}
	}
	if calm(g) || g.Keeper.State == model.KeeperStarting {
		return parts[0]
	}
	parts = append(parts, line{c.recordersCell(g)}, line{muted(fmt.Sprint("gen ", g.Generation))})
	if g.Keeper.State == model.KeeperRunning {
		parts = append(parts, line{muted("lock "), c.sourcesCell(g, false)})
		if g.Idle != gate.IdleDisabled {
			parts = append(parts, line{muted("idle "), c.sourcesCell(g, true)})
		}
	}
	gap := blank(3)
	if join(parts, gap).width() > c.width {
		gap = blank(2)
	}
	for len(parts) > 2 && join(parts, gap).width() > c.width {
		parts = parts[:len(parts)-1]
	}
	if over := join(parts, gap).width() - c.width; over > 0 {
		parts[0] = c.fit(parts[0], parts[0].width()-over)
	}
	return join(parts, gap)
}

// sourcesCell names a source of lock or idle that is failing, or else the one that decides.
func (c *console) sourcesCell(g *model.Capture, idle bool) span {
	for _, s := range g.Sources {
		failing := (s.Health == gate.Degraded && s.Failure != gate.SourceConflict) || slices.Contains(g.Doubting, s.ID)
		if (g.SensorOf(s).Kind == gate.IdleSensor) == idle && (failing || (s.ID == gate.SourceLogind && s.Failure != "")) {
			return state(c.theme.No, s.ID, theme.Bad)
		}
	}
	switch {
	case !idle:
		return state(c.theme.Yes, gate.SourceLogind, theme.Good)
	case g.IdleSource == "":
		return state(c.theme.Doubt, "unknown", theme.Warn)
	}
	return state(c.theme.Yes, g.IdleSource, theme.Good)
}

func (c *console) captureRows(int) []row {
	rows := c.banners(func(p *model.Problem) bool { return p.Area == model.AreaCapture })
	return append(rows, c.gateRows(&c.snap.Capture)...)
}

func (c *console) gateRows(g *model.Capture) (rows []row) {
	add := func(part, name string, cell span, detail string, words ...string) {
		rows = append(rows, row{
			id: part + " " + name, name: name, worst: cell, cells: []span{muted(part), plain(name), cell, muted(detail)},
			explain: func() (e explanation) {
				for _, paragraph := range words {
					e.add(say(theme.Plain, paragraph))
				}
				return e
			},
		})
	}
	add("gate", "capture", c.gateCell(g), fmt.Sprint("generation ", g.Generation), explainGate(g)...)
	for _, b := range g.BlockedBy {
		if words, wayOut := g.Explain(b); !calm(g) {
			add("block", string(b), state(c.theme.Paused, words, theme.Warn), blockDetail(g, b), "Capture is blocked: "+words+".", wayOut+keyFor(g, b))
		}
	}
	for _, p := range g.NotGated {
		add("recorder", fmt.Sprint(p.Name, " ", p.PID), state(c.theme.Alert, "NOT GATED", theme.Bad), "runs outside the gate", model.RecorderNotGated.Advice)
	}
	for _, r := range g.Recorders {
		add("recorder", fmt.Sprint("pid ", r.PID), c.recorderCell(r), r.Mode, "This `capture run` lets its command live only while the gate is open.")
	}
	if len(g.Recorders) == 0 && !calm(g) {
		add("recorder", "none", state(c.theme.Off, "none attached", theme.Muted), "interlock capture run -- CMD", "No recorder is attached, so pausing stops nothing. "+attachHint)
	}
	add("keeper", cmp.Or(string(g.Keeper.Role), "none"), c.keeperCell(g.Keeper), pidText(g.Keeper.PID),
		"One process watches the lock all the time. A console does so while no `interlock daemon` or `capture run` does.")
	for _, s := range g.Sources {
		if sensor := g.SensorOf(s); !calm(g) {
			add(string(sensor.Kind), s.ID, c.healthCell(s), sourceDetail(s), aboutSensor(sensor), aboutFailure[s.Failure])
		}
	}
	if g.Idle == gate.IdleDisabled && !calm(g) {
		add("idle", "detection", state(c.theme.Off, "disabled", theme.Muted), "", "Set enabled = true under [capture.idle] in config.toml to pause when you walk away.")
	}
	for _, t := range slices.Backward(g.Transitions) {
		cell := state(c.theme.Paused, "closed", theme.Plain)
		if t.Open {
			cell = state(c.theme.On, "opened", theme.Plain)
		}
		add("history", fmt.Sprint("gen ", t.Generation), cell, t.At.Local().Format(time.TimeOnly)+" "+t.Cause,
			"Each change starts a generation. A frame is published only within the generation in which it was taken.")
	}
	return rows
}

func explainGate(g *model.Capture) (words []string) {
	if len(g.BlockedBy) == 0 {
		words = []string{"Capture is allowed: the screen is unlocked and nothing holds it. Press p to pause."}
	} else {
		why, wayOut := g.Explain(g.BlockedBy[0])
		words = []string{"Capture is blocked: " + why + ". " + wayOut + keyFor(g, g.BlockedBy[0])}
	}
	if len(g.Recorders) == 0 && !calm(g) {
		words = append(words, "No recorder is attached. "+attachHint)
	}
	return words
}

func keyFor(g *model.Capture, b gate.Block) string {
	switch {
	case b == gate.Manual || b == gate.IdlePause || (b == gate.Locked && g.LockCause == gate.CauseLockerFailed):
		return " Here, press p."
	case b == gate.Privacy:
		return " Here, press P."
	case b == gate.Lockdown:
		return " Here, press U."
	case g.Latched && (b == gate.Locked || b == gate.LockUnknown):
		return " Here, press L."
	}
	return ""
}

func blockDetail(g *model.Capture, b gate.Block) string {
	for _, h := range g.Holds {
		switch {
		case h.Kind == b && !h.Until.IsZero():
			return "until " + clock(h.Until) + ", since " + clock(h.Since)
		case h.Kind == b && !h.Since.IsZero():
			return "since " + clock(h.Since)
		}
	}
	if n := len(g.Transitions); n > 0 && g.Transitions[n-1].Cause == string(b) {
		return "since " + clock(g.Transitions[n-1].At)
	}
	if b == gate.Locked || b == gate.LockUnknown {
		return string(g.LockCause)
	}
	return ""
}

func pidText(pid int) string {
	if pid == 0 {
		return ""
	}
	return fmt.Sprint("pid ", pid)
}

func (c *console) recorderCell(r model.Recorder) span {
	switch r.State {
	case model.RecorderRecording:
		return state(c.theme.On, string(r.State), theme.Live)
	case model.RecorderWaiting:
		return state(c.theme.Paused, string(r.State), theme.Plain)
	default:
		return state(c.theme.No, string(r.State), theme.Bad)
	}
}

func (c *console) keeperCell(k model.Keeper) span {
	switch k.State {
	case model.KeeperRunning:
		return state(c.theme.Yes, "watching", theme.Good)
	case model.KeeperMute:
		return state(c.theme.No, "silent", theme.Bad)
	default:
		return state(c.theme.Off, string(k.State), theme.Muted)
	}
}

func (c *console) healthCell(s gate.Source) span {
	switch s.Health {
	case gate.Healthy:
		return state(c.theme.Yes, string(s.Health), theme.Good)
	case gate.Absent:
		return state(c.theme.Off, string(s.Health), theme.Muted)
	default:
		return state(c.theme.No, string(s.Health), theme.Warn)
	}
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
	gate.ProcessesHidden:  "The keeper runs in a pid namespace of its own, as in a container, and cannot see your lockers. Start it outside.",
}
